"""Accuracy on other people's files, from the starter config that `inspect` writes and with all defaults.

    FUSEWISE_DATA=... python benchmarks/input_accuracy.py [gestures] [foods]

Every score is on whole files that `train` never saw.
"""

import logging
import os
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold

from fusewise.config import parse_config
from fusewise.messages import Decision
from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise.recordings.reading import read_recordings
from fusewise.replaying import replay
from fusewise_training.inspection.proposal import propose
from fusewise_training.train import train

DATA = Path(os.environ["FUSEWISE_DATA"])
RESTS = ("level", "held", "eased")
TREMOR = np.array([0.05] * 3 + [1.0] * 3)  # m/s2 and deg/s
FOOD_SETS = 3


def trained_on(files, folder):
    for file in files:
        (folder / "data" / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder / "data" / file.parent.name)
    config = parse_config(propose(folder / "data", "bench", None, None)[0], folder)
    train(config, folder / "data")
    return config


def decisions(messages):
    return [message for message in messages if isinstance(message, Decision)]


def rest(kind, before, after, rng):
    """1.5 to 3 s of a simulated resting hand: level, held as the gesture ended, or easing to the next."""
    count = rng.integers(150, 300)
    ending, beginning = (np.r_[9.81 * row[:3] / np.linalg.norm(row[:3]), 0, 0, 0] for row in (before, after))
    share = np.linspace(0, 1, count)[:, None]
    poses = {
        "level": np.array([0, 0, 9.81, 0, 0, 0]),
        "held": ending,
        "eased": ending + share * (beginning - ending),
    }
    return poses[kind] + rng.normal(0, TREMOR, (count, 6))


def streamed(config, gestures, kind, rng):
    """Gestures with exactly one decision, and that right; and decisions that belong to no gesture."""
    parts, ends = [rest(kind, gestures[0].values[0], gestures[0].values[0], rng)], []
    for gesture, following in zip(gestures, gestures[1:] + gestures[-1:], strict=True):
        values = np.nan_to_num(gesture.values)
        ends.append((sum(map(len, parts)) + len(values)) / config.rate_hz)
        parts += [values, rest(kind, values[-1], following.values[0], rng)]
    pipeline, said = Pipeline(config, load_model(config)), defaultdict(list)
    for index, row in enumerate(np.vstack(parts)):
        line = ",".join(f"{value:.2f}" for value in row).encode() + b"\r\n"
        for decision in decisions(pipeline.feed(0, line, index / config.rate_hz)):
            distance = np.abs(np.array(ends) - decision.time)
            said[distance.argmin() if distance.min() < 0.75 else None].append(decision.label)
    return sum(said[index] == [gesture.label] for index, gesture in enumerate(gestures)), len(said[None])


def gestures():
    files = np.array(sorted((DATA / "apps/edge_impulse_csv").glob("*.csv")))
    labels = [file.name.partition(".")[0] for file in files]
    right, stray, rng = Counter(), Counter(), np.random.default_rng(0)
    for training, test in StratifiedKFold(5, shuffle=True, random_state=0).split(files, labels):
        with tempfile.TemporaryDirectory() as folder:
            config = trained_on(files[training], Path(folder))
            for index in test:
                right["files"] += [d.label for d in decisions(replay(config, files[index]))] == [
                    labels[index]
                ]
            held_out = [read_recordings(config, file)[0] for file in files[rng.permutation(test)]]
            for kind in RESTS:
                hits, extra = streamed(config, held_out, kind, rng)
                right[kind], stray[kind] = right[kind] + hits, stray[kind] + extra
    print(f"Gestures, one file each: {right['files'] / len(files):.1%} of {len(files)}")
    for kind in RESTS:
        print(f"Streamed with {kind} rests: {right[kind] / len(files):.1%}, {stray[kind]} stray decisions")


def foods():
    """Sets of four foods, drawn at random. Each of six folds holds out one recording of every food."""
    names = sorted(path.name for path in (DATA / "smellnet/offline_training").iterdir())
    for chosen in np.random.default_rng(0).permutation(names)[: 4 * FOOD_SETS].reshape(-1, 4):
        files = [sorted(DATA.glob(f"smellnet/offline_*/{name}/*.csv")) for name in chosen]
        windows, whole, later = [], [], []
        for fold in range(6):
            with tempfile.TemporaryDirectory() as folder:
                config = trained_on([f for own in files for f in own if f != own[fold]], Path(folder))
                for name, own in zip(chosen, files, strict=True):
                    said = [decision.label for decision in decisions(replay(config, own[fold]))]
                    windows += [label == name for label in said]
                    whole.append(Counter(said).most_common(1)[0][0] == name)
                    for file in sorted(DATA.glob(f"smellnet/online_*/{name}/*.csv")):
                        later += [decision.label == name for decision in decisions(replay(config, file))]
        print(f"{', '.join(chosen)}: {np.mean(windows):.1%} of windows, {sum(whole)} of {len(whole)} files")
        print(f"  those of them recorded again in a later period: {np.mean(later):.1%} of windows")


if __name__ == "__main__":
    logging.disable(logging.INFO)
    for name in sys.argv[1:] or ["gestures", "foods"]:
        {"gestures": gestures, "foods": foods}[name]()
