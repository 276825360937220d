"""What a few labelled seconds are worth, in per cent: teaching.py [TRIAL ...] [--seeds 3] [--keep FOLDER]

Needs FUSEWISE_DATA. Each test stream is a new device. It is taught by `teach CONFIG RECORDINGS`, and then
replays the rest of the stream; no scored window shares a sample with a lesson. The forest is trained again
on all training windows and the same examples, with the better of two weights for those, picked in hindsight.
"""

import argparse
import logging
import shutil
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from field import starts, statistics, trained, windows, write, write_config
from field_tasks import TASKS, Stream, _other_side
from fusewise.adaptation import correction
from fusewise.messages import Decision, Drift, SensorFault, State
from fusewise.replaying import replay
from fusewise.teaching.recorded import recorded_lesson
from fusewise.tools.teach import reach, send
from fusewise_training.fitting.calibration import calibration_error

TASKS = TASKS | {"torso": partial(_other_side, 0, 0)}


@cache
def task_of(name, without=None):
    task = TASKS[name]()
    if name == "hapt-uncut":  # a person's two recordings are one stream
        groups = dict.fromkeys(each.group for each in task.test)
        task.test = [concatenated([each for each in task.test if each.group == group]) for group in groups]
    if without:
        task.train = [replace(s, labels=np.where(s.labels == without, "", s.labels)) for s in task.train]
    return task


def concatenated(streams):
    values, labels = (np.concatenate([getattr(s, part) for s in streams]) for part in ("values", "labels"))
    return Stream(values, labels, streams[0].group)


def first(task, stream, label, seconds):
    """The rows of the first so many seconds of a class, in runs that hold a window."""
    rows, runs, left = np.flatnonzero(stream.labels == label), [], round(seconds * task.rate)
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
        if len(run[:left]) >= task.window:
            runs.append(run[:left])
            left -= len(runs[-1])
    return runs


def each_class(amount, share=1.0):
    """Seconds of each class, or random rows where a row is a window; or of a random share of the classes."""

    def choose(task, stream, rng):
        labels = sorted(set(stream.labels) - {""})
        for label in rng.permutation(labels)[: round(share * len(labels))]:
            if task.rate:
                yield from ((label, run) for run in first(task, stream, label, amount))
            else:
                rows = rng.permutation(np.flatnonzero(stream.labels == label))[:amount]
                yield from ((label, row[None]) for row in rows)

    return choose


def mislabelled(choose):
    """Every tenth lesson names another class."""

    def wrongly(task, stream, rng):
        labels = set(stream.labels) - {""}
        for label, rows in choose(task, stream, rng):
            wrongly.count += 1
            yield rng.choice(sorted(labels - {label})) if wrongly.count % 10 == 0 else label, rows

    wrongly.count = 0
    return wrongly


def in_windows(choose):
    """Each window is a lesson of its own."""
    return lambda task, stream, rng: (
        (label, rows[at : at + task.window])
        for label, rows in choose(task, stream, rng)
        for at in range(0, len(rows) - task.window + 1, task.window)
    )


def played(task, config, stream, lessons):
    rows, state, alarms = [], "unknown", 0
    for message in replay(config, write(task, stream, config.bundle.with_name("rest.csv")), lessons=lessons):
        if isinstance(message, Decision):
            rows.append([message.label, message.confidence, message.novel, state])
        elif isinstance(message, State) and rows:
            rows[-1][-1] = state = message.state
        alarms += isinstance(message, Drift | SensorFault)
    at = starts(task, stream)
    table = pd.DataFrame(rows, columns=["label", "confidence", "novel", "state"])
    middle, now = stream.labels[at + task.window // 2], stream.labels[at + task.window - 1]
    return table.assign(middle=middle, now=now, alarms=alarms / len(table))


def teach(task, config, stream, lessons):
    """In one file, so that a gas sensor's baseline is as the device had it."""
    labels = np.full(len(stream.labels), "", object)
    for label, rows in lessons:
        labels[rows] = label
    path = write(task, stream, config.bundle.with_name("lessons.csv"), label=labels)
    shutil.rmtree(config.state_folder, ignore_errors=True)
    with reach(config, None, remote=False) as device:
        send(device, recorded_lesson(config, path)[0].encode())


def forests(task, stream, lessons, rest, seed):
    x, y = windows(task, task.train, 4000)
    own, labels = windows(
        task, [Stream(stream.values[rows], np.full(len(rows), name), "") for name, rows in lessons]
    )
    at = starts(task, rest)
    new = statistics(
        task, np.nan_to_num(rest.values[at[:, None] + np.arange(task.window)].transpose(0, 2, 1))
    )
    for weight in (1, len(y) / len(labels)):  # as any other window; as much as all of training
        weights = np.repeat([1, weight], [len(y), len(labels)])
        forest = RandomForestClassifier(random_state=seed)
        yield forest.fit(statistics(task, np.vstack([x, own])), np.r_[y, labels], weights).predict(new)


def trial(home, seed, peer, name, choose, scored="all", without=None):
    """`scored` is "all", the "taught" classes or the "others"."""
    task, folder = task_of(name, without), home / f"{name}-{without}-{seed}"
    config = write_config(task, folder / "device.toml") if folder.exists() else trained(task, folder, seed)
    rng, tables = np.random.default_rng(seed), []
    for stream in task.test:
        lessons = list(choose(task, stream, rng))
        used = np.concatenate([rows for _, rows in lessons])
        rest = Stream(np.delete(stream.values, used, 0), np.delete(stream.labels, used), stream.group)
        teach(task, config, stream, lessons)
        table, before = played(task, config, rest, True), played(task, config, rest, False)
        table = table.assign(before=before.label, state_before=before.state, novel_before=before.novel)
        for index, said in enumerate(forests(task, stream, lessons, rest, seed) if peer else ()):
            table[f"forest{index}"] = said
        tables.append(table.assign(taught=table.middle.isin(stream.labels[used])))
    table = pd.concat(tables)
    table = table[table.middle != ""]
    others = table[~table.taught]
    table = {"all": table, "taught": table[table.taught], "others": others}[scored]
    right, now = table.label == table.middle, table[table.now != ""]
    scores = {"untaught": (table.before == table.middle).mean(), "taught": right.mean()}
    if peer:
        scores["forest"] = max((table[f"forest{index}"] == table.middle).mean() for index in (0, 1))
    if task.continuous:
        scores |= {
            "state before": (now.state_before == now.now).mean(),
            "state": (now.state == now.now).mean(),
        }
    if scored == "taught":
        scores["harm"] = (others.before == others.middle).mean() - (others.label == others.middle).mean()
    return scores | {
        "novel before": table.novel_before.mean(),
        "novel": table.novel.mean(),
        "calibration error": calibration_error(table.confidence.to_numpy(), right.to_numpy()),
        "alarms in 100": table.alarms.mean(),
    }


def new_class(name, label):
    return (
        name,
        lambda task, stream, _: [(label, run) for run in first(task, stream, label, 30)],
        "taught",
        label,
    )


TRIALS = {
    "other-arm": ("other-arm", each_class(9)),
    "other-leg": ("other-leg", each_class(9)),
    "torso": ("torso", each_class(9)),
    **{f"gas-{count}": ("gas-aged", each_class(count)) for count in (1, 3, 5)},
    "nose": ("nose-elsewhere", each_class(10)),
    "hapt": ("hapt-uncut", each_class(9)),
    "hapt-half": ("hapt-uncut", each_class(9, 0.5), "others"),
    "torso-half": ("torso", each_class(9, 0.5), "others"),
    "gas-half": ("gas-aged", each_class(3, 0.5), "others"),
    "gas-half-taught": ("gas-aged", each_class(3, 0.5), "taught"),
    "nose-half": ("nose-elsewhere", each_class(10, 0.5), "others"),
    "hapt-wrong-windows": ("hapt-uncut", mislabelled(in_windows(each_class(9)))),
    "hapt-wrong-classes": ("hapt-uncut", mislabelled(each_class(9))),
    **{f"hapt-new-c{label}": new_class("hapt-uncut", f"c{label}") for label in range(1, 7)},
    **{f"torso-new-c{label}": new_class("torso", f"c{label}") for label in (4, 9, 13, 18)},
}


def nearest_lesson(self, placed, probabilities, _):
    """The simplest rule: a window that is like a taught one gets its label."""
    labels = np.eye(probabilities.shape[1])[self.labels[placed.remoteness.argmin(1)]]
    return np.where(placed.remoteness.min(1, keepdims=True) <= 1, labels, probabilities)


WITHOUT = {
    "regression": patch.object(correction.Correction, "corrected", nearest_lesson),
    "prototypes": patch.object(correction, "PROTOTYPE_RIDGE", 1e6),
    "guard": patch.object(correction, "GUARD", 1),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", default=list(TRIALS), help=", ".join(TRIALS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-forest", action="store_true")
    parser.add_argument("--without", choices=WITHOUT, help="a part to leave out")
    parser.add_argument("--keep", type=Path, help="a folder in which bundles are kept for the next run")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, WITHOUT.get(arguments.without, nullcontext()):
        home, peer = arguments.keep or Path(folder), not arguments.no_forest
        for name in arguments.trials:
            runs = [trial(home, seed, peer, *TRIALS[name]) for seed in range(arguments.seeds)]
            means = 100 * pd.DataFrame(runs).mean()
            print(f"{name:20}", "  ".join(f"{key} {value:.1f}" for key, value in means.items()), flush=True)


if __name__ == "__main__":
    main()
