"""Fault drills: held-out windows through the device's pipeline, adaptive beside fixed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fusewise.base.samples import Windows
from fusewise.messages import Decision, Swap
from fusewise.model.choices import FROZEN
from fusewise.model.model import Model
from fusewise_training.data.augmentation import CLEAN
from fusewise_training.data.batching import batches
from fusewise_training.data.clips import Clip
from fusewise_training.data.faults import faults_of
from fusewise_training.features.training_set import TrainingSet
from fusewise_training.fitting.playback import decisions, end_to_end, play

WINDOWS = 3600  # in all drills together
FEWEST, MOST = 40, 240  # in each


@dataclass(frozen=True)
class Drill:
    title: str
    truth: list[str]
    broken: range  # of the windows
    adaptive: list[Decision]
    fixed: list[Decision]
    swaps: list[Swap]

    def accuracy(self, decisions: Sequence[Decision]) -> float:
        """While the fault lasted, or throughout if there was none."""
        rows = self.broken or range(len(self.truth))
        return float(np.mean([decisions[row].label == self.truth[row] for row in rows]))


class Drills:
    """`clips` are consecutive, do not overlap, and were never seen by the `model`'s members."""

    def __init__(self, training_set: TrainingSet, model: Model, clips: Sequence[Clip]) -> None:
        self._training_set, self.model, self._config = training_set, model, end_to_end(training_set.config)
        self.faults = [FROZEN, *training_set.faults]
        wanted = np.clip(WINDOWS // (len(self.faults) * len(model.sensors)), FEWEST, MOST)
        share = min(1, wanted / sum(map(len, clips)))
        ends = np.round(np.cumsum([len(clip) for clip in clips]) * share).astype(int)
        counts = np.diff(ends, prepend=0)
        self._clips = [clip.rows(slice(count)) for clip, count in zip(clips, counts, strict=True) if count]
        self.truth = [clip.label for clip in self._clips for _ in range(len(clip))]

    def run(self, sensor: int, fault: str, broken: range) -> Drill | None:
        """None if such a sensor cannot have that fault."""
        config = self._config
        if fault not in (FROZEN, *faults_of(config.sensors[sensor])):
            return None
        adaptive = play(config, self.model, self._stream(sensor, fault, broken))
        fixed = play(config, self.model, self._stream(sensor, fault, broken), self.model.default.name)
        title = f"{config.sensors[sensor].name}: {fault.replace('_', ' ')}"
        swaps = [message for message in adaptive if isinstance(message, Swap)]
        return Drill(title, self.truth, broken, decisions(adaptive), decisions(fixed), swaps)

    def _stream(self, sensor: int, fault: str, broken: range) -> Iterator[Windows]:
        """The same windows at each call, made a batch at a time."""
        where, at, rng = self._config.signal.slices[sensor], 0, np.random.default_rng(sensor)
        stuck = self._clips[0].windows.values[0, where, :1]
        for windows in batches(self._clips):
            changed = self._training_set.altered(
                windows, CLEAN if fault == FROZEN else fault, rng, only=sensor
            )
            if fault == FROZEN:
                changed.values[:, where] = stuck
            hit = np.isin(np.arange(at, at := at + len(windows.times)), broken)
            yield windows._replace(values=np.where(hit[:, None, None], changed.values, windows.values))
