"""The scores of a training run, and what `train` prints about them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fusewise.model.loading import load_model
from fusewise_training.data.batching import batches
from fusewise_training.evaluation import state
from fusewise_training.evaluation.scores import Scores, score, score_names
from fusewise_training.evaluation.verdict import Verdict, verdict
from fusewise_training.evaluation.wording import counted, percent, score_line
from fusewise_training.fitting.held_out import apart
from fusewise_training.fitting.playback import decisions, end_to_end, play
from fusewise_training.fitting.trained import Trained


class Findings(NamedTuple):
    held_out: Scores  # of the architecture for healthy sensors, over all folds
    test: Scores | None  # of the bundle, on the test folders
    test_notes: list[str]
    unlearnt: list[str]  # the classes that only the test folders have
    verdict: Verdict


def findings(trained: Trained) -> Findings:
    training_set, table = trained.parts.training_set, trained.parts.training_set.table
    answers = trained.parts.cache.fused(trained.parts.architectures[0]).argmax(axis=1)
    separate = np.concatenate(apart(training_set.config, training_set.clips))
    held_out = Scores(
        **score(table.y, answers, table.groups, table.classes, training_set.group_names, separate)
    )
    unlearnt = sorted({clip.label for clip in training_set.tests} - set(table.classes))
    test, notes = _test_scores(trained, [*table.classes, *unlearnt]), list(trained.test_notes)
    if test and unlearnt and (known := np.array(test.confusion)[: len(table.classes)]).any():
        notes.append(
            f"On the classes that it learnt, the test accuracy is {percent(known.trace() / known.sum())}."
        )
    said = verdict(held_out, training_set.split.by, trained.at_chance, unlearnt)
    if test and test.interval[1] < held_out.interval[0]:
        worse = f"It does clearly worse on the test folders, at {percent(test.accuracy, test.interval)}."
        said.findings.insert(0, worse)
    return Findings(held_out, test, notes, unlearnt, said)


def summary(trained: Trained) -> Iterator[str]:
    found = findings(trained)
    yield from (note for note in trained.notes if note not in trained.test_notes)
    yield f"Held-out accuracy: {score_line(found.held_out)}"
    yield f"  Scored: {extent(found.held_out)}, with {trained.architecture}"
    if found.test:
        yield f"Accuracy on the test folders: {score_line(found.test)}"
    yield from found.test_notes
    for where, scores in state.held_out_states(trained).items():
        yield state.summary(where, scores)
    yield from ["", *found.verdict.sentences, ""]


def extent(scores: Scores) -> str:
    return f"{counted(scores.separate_windows, 'window')} from {counted(len(scores.per_group), 'group')}"


def _test_scores(trained: Trained, classes: list[str]) -> Scores | None:
    config, clips = trained.parts.training_set.config, trained.parts.training_set.tests
    if not clips:
        return None
    said = decisions(play(end_to_end(config), load_model(config, trained.bundle), batches(clips)))
    rows = [clip for clip in clips for _ in range(len(clip))]
    true, groups = [clip.label for clip in rows], [clip.group for clip in rows]
    separate = np.concatenate(apart(config, clips))
    return Scores(**score_names(true, [each.label for each in said], groups, classes, separate))
