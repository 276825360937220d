"""Fault drills: held-out windows through the device's pipeline, adaptive beside fixed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fusewise.messages import Decision, Message, Swap
from fusewise.model.choices import FROZEN
from fusewise.model.model import Model
from fusewise_training.data.batching import batches
from fusewise_training.data.clips import Clip
from fusewise_training.data.faults import faults_of
from fusewise_training.features.training_set import TrainingSet
from fusewise_training.fitting.playback import decisions, end_to_end, play
from fusewise_training.report.memoised import memoised

HEALTHY, UNPLUGGED = "healthy", "unplugged"
WINDOWS = 3400  # in all drills together
FEWEST, MOST = 40, 240  # in each
EPISODES = 12  # in each, unless that would make them shorter than SHORTEST windows
SHORTEST = 10
REPLAYED = 48  # windows


@dataclass(frozen=True)
class Drill:
    title: str
    truth: list[str]
    broken: range  # of the windows
    adaptive: list[Decision]
    fixed: list[Decision]
    swaps: list[Swap]

    def correct(self, decisions: Sequence[Decision]) -> list[bool]:
        return [each.label == true for each, true in zip(decisions, self.truth, strict=True)]

    def accuracy(self, decisions: Sequence[Decision]) -> float:
        """While the fault lasted, or throughout if there was none."""
        rows = self.broken or range(len(self.truth))
        return float(np.mean([decisions[row].label == self.truth[row] for row in rows]))


class Drills:
    """`clips` are in order of time, do not overlap, and were never seen by the `model`'s members.

    Every drill plays the same sample of their windows, in episodes. In each, a device starts afresh with a
    fault of one size.
    """

    def __init__(self, training_set: TrainingSet, model: Model, clips: Sequence[Clip]) -> None:
        self._training_set, self.model, self._config = training_set, model, end_to_end(training_set.config)
        self.faults = [*[UNPLUGGED] * (len(model.sensors) > 1), FROZEN, *training_set.faults]
        wanted = int(np.clip(WINDOWS // (len(self.faults) * len(model.sensors)), FEWEST, MOST))
        self.sample = sample(clips, wanted)
        count = len(self.sample)
        self.episodes = np.arange(count) * np.clip(count // SHORTEST, 1, EPISODES) // count  # of each window

    def run(self, sensor: int, fault: str) -> Drill | None:
        """None if such a sensor cannot have that fault."""
        if fault not in (HEALTHY, UNPLUGGED, FROZEN, *faults_of(self._config.sensors[sensor])):
            return None
        rng = np.random.default_rng([sensor, *fault.encode()])
        episodes = [
            self.damaged(
                [self.sample[row] for row in np.flatnonzero(self.episodes == each)], sensor, fault, rng
            )
            for each in np.unique(self.episodes)
        ]
        return self._play(sensor, fault, episodes, range(len(self.sample)))

    def replay(self, sensor: int, fault: str) -> Drill:
        """One episode, with the fault in its middle half."""
        clips = sample(self.sample, REPLAYED)
        first, stop = len(clips) // 4, max(1, 3 * len(clips) // 4)
        clips[first:stop] = self.damaged(clips[first:stop], sensor, fault, np.random.default_rng(sensor))
        return self._play(sensor, fault, [clips], range(first, stop))

    def damaged(self, clips: list[Clip], sensor: int, fault: str, rng: np.random.Generator) -> list[Clip]:
        """One-window clips, with a fault that keeps its size through all of them."""
        if fault == HEALTHY:
            return clips
        # As one long window, since a fault draws a new size for each window that it is given.
        values = np.dstack([clip.windows.values for clip in clips])
        lengths = [clip.windows.values.shape[2] for clip in clips]
        where = self._config.signal.slices[sensor]
        if fault == FROZEN:
            values[:, where] = values[:, where, :1]
        elif fault == UNPLUGGED:  # as a device fills a channel that has no samples
            rest = [clip.windows.baseline[:, where, None] for clip in clips]
            values[:, where] = np.dstack(rest).repeat(lengths, axis=2)
        else:
            long = clips[0].windows._replace(values=values)
            values = self._training_set.altered(long, fault, rng, only=sensor).values
        plugged = (np.arange(len(self.model.sensors)) != sensor) | (fault != UNPLUGGED)
        return [
            replace(clip, windows=clip.windows._replace(values=own, present=clip.windows.present * plugged))
            for clip, own in zip(clips, np.dsplit(values, np.cumsum(lengths)[:-1]), strict=True)
        ]

    def _play(self, sensor: int, fault: str, episodes: list[list[Clip]], broken: range) -> Drill:
        model = memoised(self.model)

        def played(episodes: list[list[Clip]], pin: str | None = None) -> list[Message]:
            return [each for own in episodes for each in play(self._config, model, batches(own), pin)]

        clips = [clip for own in episodes for clip in own]
        truth, adaptive = [clip.label for clip in clips], played(episodes)
        # Only a board's mounting carries over between a pinned model's labels; one episode is faster.
        fixed = played(episodes if self.model.manifest.boards else [clips], self.model.default.name)
        title = f"{self.model.sensors[sensor]} {fault.replace('_', ' ')}"
        swaps = [message for message in adaptive if isinstance(message, Swap)]
        return Drill(title, truth, broken, decisions(adaptive), decisions(fixed), swaps)


def sample(clips: Sequence[Clip], most: int) -> list[Clip]:
    """Single windows in order: one at random from each of `most` equal parts of the clips.

    An even stride could fall on the same place in every recording, such as its start.
    """
    places = [(clip, row) for clip in clips for row in range(len(clip))]
    edges = np.linspace(0, len(places), min(most, len(places)) + 1).round().astype(int)
    chosen = (places[index] for index in np.random.default_rng(0).integers(edges[:-1], edges[1:]))
    return [clip.rows(slice(row, row + 1)) for clip, row in chosen]
