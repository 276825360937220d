"""Scores of `state`, which is what people and automations see, on recordings as they were made."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from msgspec import Struct

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.messages import UNKNOWN, Decision, State
from fusewise.model.model import Model
from fusewise.pipeline import Pipeline
from fusewise.recordings.reading import Recording, blocks_of


class StateScores(Struct):
    """Judged at each decision, against the label of its last sample. The first three add up to one."""

    accuracy: float
    wrong: float  # it names another class
    unknown: float
    activities: int  # runs of one label in which a decision falls
    missed: int  # of those, how many `state` never names
    delay_s: float | None  # the median, from the start of the others
    false_changes: int  # to a class that is neither going on nor was in that window
    hours: float  # of labelled signal


def score_state(config: Config, model: Model, recordings: Sequence[Recording]) -> StateScores | None:
    """Each file starts a new device, and is played whole. None if no window slides to a labelled sample."""
    if not config.window or config.trigger:
        return None
    spelling = {name.casefold(): name for name in model.classes}
    truths, states, delays, false_changes = list[str](), list[str](), list[float | None](), 0
    for _, same_file in groupby(recordings, lambda one: id(one.stretches)):
        own = list(same_file)
        for index, (ends, said) in enumerate(_play(config, model, own[0].stretches)):
            labels = np.full(len(own[0].stretches[index]), "", object)
            for one in own:
                if one.place[0] == index:
                    label, first = spelling.get(one.label.casefold(), one.label), one.place[1]
                    labels[first : first + len(one.values)] = label
                    if (within := (first <= ends) & (ends < first + len(one.values))).any():
                        named = ends[within & (said == label)]
                        delays.append((named[0] + 1 - first) * config.signal.period if len(named) else None)
            now, labelled = labels[ends], labels[ends] != ""
            for at in np.flatnonzero(
                labelled & (said != np.roll(said, 1)) & (said != now) & (said != UNKNOWN)
            ):
                false_changes += said[at] not in labels[max(0, ends[at] - config.window_samples) : ends[at]]
            truths, states = truths + now[labelled].tolist(), states + said[labelled].tolist()
    if not truths:
        return None
    correct, found = np.equal(truths, states), [delay for delay in delays if delay is not None]
    unknown = ~correct & np.equal(states, UNKNOWN)
    return StateScores(
        accuracy=float(correct.mean()),
        wrong=float(np.mean(~correct & ~unknown)),
        unknown=float(unknown.mean()),
        activities=len(delays),
        missed=len(delays) - len(found),
        delay_s=float(np.median(found)) if found else None,
        false_changes=false_changes,
        hours=sum(len(one.values) for one in recordings) * config.signal.period / 3600,
    )


def _play(config: Config, model: Model, stretches: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
    """For each stretch: the last row of each window, and the state once it has been decided."""
    pipeline, start = Pipeline(config, model), 0.0
    for values in stretches:
        states, state = list[str](), UNKNOWN
        for block in blocks_of(config, values, start):
            for message in pipeline.push(block):
                if isinstance(message, Decision):
                    states.append(state)
                elif isinstance(message, State) and states:
                    states[-1] = state = message.state
        start += (len(values) + config.window_samples) * config.signal.period
        yield (
            np.arange(len(states)) * config.hop_samples + config.window_samples - 1,
            np.array(states, object),
        )
