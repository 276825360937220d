"""A trained bundle on new recordings, through the device's own pipeline."""

from collections import Counter
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.messages import ANOMALY, NORMAL, Decision
from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise.recordings.cutting import cut_all
from fusewise.recordings.reading import Recording, describe, read_recordings
from fusewise_training.base.progress import log
from fusewise_training.data.holdout import hold_out
from fusewise_training.evaluation.scores import Scores, score_names
from fusewise_training.evaluation.state import summary
from fusewise_training.fitting.held_out import ends_apart
from fusewise_training.fitting.state import StateScores, has_state_score, score_state


class Trial(Scores):
    classes: list[str]  # the bundle's, then any that only the recordings have
    windows: int  # one for each decision, so they overlap if the hop is short
    novel: float  # shares of the windows
    degraded: float
    architectures: dict[str, float]
    caveats: list[str]
    state: StateScores | None = None  # where windows slide
    split: str = "group"  # or "folder", where the test folders may share a group with training
    unlearnt: tuple[str, ...] = ()  # the classes that only the recordings have


def _as_watched(recordings: list[Recording], caveats: list[str]) -> list[Recording]:
    """Relabel for a bundle of normal operation. If any label is `normal`, the others are anomalies."""
    labels = {each.label for each in recordings}
    rest = ANOMALY if NORMAL in map(str.casefold, labels) else NORMAL
    if others := sorted(label for label in labels if label.casefold() not in (NORMAL, ANOMALY)):
        caveats.append(f"The bundle knows only {NORMAL} and {ANOMALY}. Taken as {rest}: {', '.join(others)}.")
    return [replace(each, label=rest) if each.label in others else each for each in recordings]


def evaluate_bundle(config: Config, recordings: Path | str, pattern: str | None = None) -> Trial:
    """Score the config's bundle. Each file starts afresh, as in `replay`."""
    model = load_model(config)
    found = as_read = read_recordings(config, Path(recordings), pattern)
    caveats, weaknesses = list[str](), list[str]()
    if model.manifest.normal:
        found = as_read = _as_watched(found, caveats)
    if 0 < sum(each.held_out for each in found) < len(found):
        _, found, copies, weaknesses = hold_out(config, found)
        if not found:
            raise UserError(" ".join([f"{recordings}:", *weaknesses, *copies, "Record new ones to test on"]))
        caveats += ["Only the test folders were scored, since train learns from the others."]
        caveats += copies + weaknesses
    for line in describe(found):
        log.info("%s", line)
    spelling = {name.casefold(): name for name in model.classes}
    decisions, labels, groups, separate = [], [], [], []
    for _, stretches in groupby(found, lambda each: each.name):
        pipeline = Pipeline(config, model)
        for each, cuts in cut_all(config, stretches):
            predicted = [m for windows in cuts for m in pipeline.decide(windows) if isinstance(m, Decision)]
            separate.append(ends_apart(config, np.array([decision.time for decision in predicted])))
            decisions += predicted
            labels += [spelling.get(each.label.casefold(), each.label)] * len(predicted)
            groups += [each.group] * len(predicted)
    if not decisions:
        raise UserError(
            f"{recordings} holds no whole window; each needs {config.window_samples} samples in a row"
        )
    if unknown := sorted(set(labels) - set(model.classes)):
        caveats.append(f"The bundle never learnt {', '.join(unknown)}, so those windows count as wrong.")
    state = score_state(config, model, found, as_read)
    if has_state_score(config) and not state:
        caveats.append(summary("these recordings", None))
    classes = [*model.classes, *unknown]
    used = Counter(each.architecture for each in decisions).most_common()
    return Trial(
        **score_names(labels, [each.label for each in decisions], groups, classes, np.concatenate(separate)),
        classes=classes,
        windows=len(decisions),
        novel=float(np.mean([each.novel for each in decisions])),
        degraded=float(np.mean([each.degraded for each in decisions])),
        architectures={name: count / len(decisions) for name, count in used},
        caveats=caveats,
        state=state,
        split="folder" if weaknesses else "group",
        unlearnt=tuple(unknown),
    )
