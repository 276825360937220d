"""Scores of `state`, which is what people and automations see, on recordings as they were made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from msgspec import Struct

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.messages import UNKNOWN, Decision, State
from fusewise.model.model import Model
from fusewise.pipeline import Pipeline
from fusewise.recordings.reading import Recording, blocks_of
from fusewise_training.fitting.intervals import Interval, interval, units_of

MIN_WINDOWS = 3  # end to end in a stretch; a shorter one shows only how the state starts
MAX_DECISIONS, MAX_VALUES = 10_000, 2**27  # in all that is played, and in all of its windows
EXCERPTS = 20  # evenly spaced, where there is more than that
UNLABELLED, BARRED = -1, -2  # in place of the index of a row's recording


class StateScores(Struct):
    """Judged at each decision, against the label of its last sample. The first three add up to one."""

    accuracy: float
    wrong: float  # it names another class
    unknown: float
    activities: int  # runs of one label, other than the background class
    missed: int  # of those, how many `state` never names while they last
    delay_s: float | None  # the median, from the start of the others
    false_changes: int  # to a class that no sample of that window has
    hours: float  # of labelled signal that was played
    available_hours: float  # the same, with what was too short or too much to play
    stretches: int  # unbroken ones; in each, the state starts as `unknown`
    groups: list[str]
    interval: Interval  # 95%, of the accuracy


@dataclass(frozen=True)
class _Stretch:
    """Unbroken rows of one file."""

    file: int
    values: Array
    owners: Array  # for each row, the index of its recording, UNLABELLED or BARRED

    def parts(self) -> Iterator[_Stretch]:
        """Each is barred throughout, or not at all."""
        edges = np.flatnonzero(np.diff(self.owners == BARRED)) + 1
        for first, stop in pairwise([0, *edges, len(self.owners)]):
            yield _Stretch(self.file, self.values[first:stop], self.owners[first:stop])


def has_state_score(config: Config) -> bool:
    """A triggered or one-row window is its own state."""
    return config.sliding


def score_state(
    config: Config, model: Model, recordings: Sequence[Recording], as_read: Sequence[Recording] = ()
) -> StateScores | None:
    """Play the files of these recordings, unlabelled rows included. None if there is nothing to score.

    Whatever else `as_read` holds of those files may have been trained on, and is a gap to the model.
    """
    if not has_state_score(config):
        return None
    stretches = _playable(config, _stretches(recordings, as_read))
    stretches = _playable(config, _excerpts(config, stretches))
    spelling = {name.casefold(): name for name in model.classes}
    # UNLABELLED indexes the last of these.
    labels = np.array([*(spelling.get(one.label.casefold(), one.label) for one in recordings), ""], object)
    truths, states, played = list[str](), list[str](), list[Array]()
    delays, false_changes, groups = list[int | None](), 0, list[str]()
    for owners, ends, said in _play(config, model, stretches):
        truth = labels[owners]
        labelled = truth[ends] != ""
        truths += truth[ends][labelled].tolist()
        states += said[labelled].tolist()
        groups += [recordings[owner].group for owner in owners[ends][labelled]]
        played.append(owners[owners != UNLABELLED])
        delays += _delays(truth, ends, said)
        changed = labelled & (said != UNKNOWN) & (said != np.append(UNKNOWN, said[:-1]))
        for end, state in zip(ends[changed] + 1, said[changed], strict=True):
            false_changes += state not in truth[max(0, end - config.window_samples) : end]
    if not truths:
        return None
    correct, found = np.equal(truths, states), [delay for delay in delays if delay is not None]
    unknown, rows, period = ~correct & np.equal(states, UNKNOWN), np.concatenate(played), config.signal.period
    true, group = (np.unique(each, return_inverse=True)[1] for each in (truths, groups))
    return StateScores(
        accuracy=float(correct.mean()),
        wrong=float(np.mean(~correct & ~unknown)),
        unknown=float(unknown.mean()),
        activities=len(delays),
        missed=len(delays) - len(found),
        delay_s=float(np.median(found)) * period if found else None,
        false_changes=false_changes,
        hours=len(rows) * period / 3600,
        available_hours=sum(len(one.values) for one in recordings) * period / 3600,
        stretches=len(played),
        groups=sorted({recordings[index].group for index in np.unique(rows)}),
        interval=interval(correct, true, units_of(true, group), len(rows) / config.window_samples),
    )


def _stretches(recordings: Sequence[Recording], as_read: Sequence[Recording]) -> list[_Stretch]:
    files = {id(one.stretches): one.stretches for one in recordings}
    owners = {file: [np.full(len(rows), UNLABELLED, np.int32) for rows in own] for file, own in files.items()}
    for owner, one in [*((BARRED, one) for one in as_read), *enumerate(recordings)]:
        if id(one.stretches) in files:
            stretch, first = one.place
            owners[id(one.stretches)][stretch][first : first + len(one.values)] = owner
    return [_Stretch(file, *pair) for file in files for pair in zip(files[file], owners[file], strict=True)]


def _playable(config: Config, stretches: Sequence[_Stretch]) -> list[_Stretch]:
    """Parted at the barred rows. Parts that are too short, or have no label, are barred too."""
    parts = [part for stretch in stretches if len(stretch.owners) for part in stretch.parts()]
    for part in parts:
        if len(part.owners) < MIN_WINDOWS * config.window_samples or part.owners.max() == UNLABELLED:
            part.owners[:] = BARRED
    return parts


def _excerpts(config: Config, stretches: Sequence[_Stretch]) -> Sequence[_Stretch]:
    """Bar the rows between the excerpts, if there is too much to play."""
    length = config.window_samples
    most = min(MAX_DECISIONS, MAX_VALUES // (length * len(config.channels))) * config.hop_samples
    excerpt = max(most // EXCERPTS, 4 * MIN_WINDOWS * length)  # long ones, at the cost of having fewer
    open_rows = [each.owners for each in stretches if each.owners[0] != BARRED]
    total, at = sum(map(len, open_rows)), 0
    if total > most:
        spacing = -(-total // max(1, most // excerpt))
        for owners in open_rows:
            owners[np.arange(at, at := at + len(owners)) % spacing >= excerpt] = BARRED
    return stretches


def _play(
    config: Config, model: Model, stretches: Sequence[_Stretch]
) -> Iterator[tuple[Array, Array, Array]]:
    """For each stretch that is played: its owners, each window's last row, and the state it led to."""
    period = config.signal.period
    for _, same_file in groupby(stretches, lambda each: each.file):
        own = list(same_file)
        while own and own[-1].owners[0] == BARRED:
            own.pop()
        pipeline, first = Pipeline(config, model, wall=lambda seconds: seconds / period), 0  # times in rows
        for stretch in own:
            blocks = blocks_of(config, stretch.values, first * period)
            if stretch.owners[0] != BARRED:
                ends, states = list[int](), [UNKNOWN]
                for message in (message for block in blocks for message in pipeline.push(block)):
                    if isinstance(message, Decision):
                        ends.append(round(message.time) - first)
                        states.append(states[-1])
                    elif isinstance(message, State):
                        states[-1] = message.state
                yield stretch.owners, np.array(ends, int), np.array(states[1:], object)
            elif len(config.signal.baselined):  # a gas baseline follows the whole file, as in training
                for block in blocks:
                    pipeline.front_end.push(block)
            first += len(stretch.values) + config.window_samples


def _delays(truth: Array, ends: Array, said: Array) -> Iterator[int | None]:
    """For each activity between the first decision and the last, the rows until it was named, or None."""
    for first, stop in pairwise([0, *np.flatnonzero(truth[1:] != truth[:-1]) + 1, len(truth)]):
        if truth[first] not in ("", UNKNOWN) and len(ends) and ends[0] < stop and first <= ends[-1]:
            within = slice(*ends.searchsorted([first, stop]))
            states, label = said[within], truth[first]
            right = states == label
            named = ends[within].compress(right)
            yield int(named[0]) + 1 - int(first) if len(named) else None
