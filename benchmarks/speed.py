"""Speed beside the alternatives, and on large inputs: speed.py [PART ...]

Needs FUSEWISE_DATA; `default` and `training` need the bench extra. Rivals take turns; the best run counts.
"""

import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

import public
from fusewise.base.samples import Windows
from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise_training.members.fitted import fit_member
from fusewise_training.train import train
from peers import with_copies

FUSEWISE = [sys.executable, "-m", "fusewise"]
# As in peers.py, and on all cores. One fixed ridge is much faster to fit than aeon's own classifier.
MINIROCKET = """import sys, numpy
from aeon.transformations.collection.convolution_based import MiniRocket
from sklearn import linear_model, pipeline, preprocessing
data = numpy.load(sys.argv[1])
steps = MiniRocket(n_jobs=-1, random_state=0), preprocessing.StandardScaler(copy=False)
pipeline.make_pipeline(*steps, linear_model.RidgeClassifier(1000, copy_X=False)).fit(data["x"], data["y"])"""
# A child's peak memory starts at its parent's, so a small Python starts each command and reports on it.
METER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[2:], stdout=open(sys.argv[1], "w"), check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)"""


def measure(*command, out=os.devnull, **environment):
    """Wall seconds, CPU seconds and peak megabytes."""
    metered = list(map(str, [sys.executable, "-c", METER, out, *command]))
    result = subprocess.run(metered, capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == 0, result.stderr
    return np.array(result.stdout.split(), float)


def best(rounds, *rivals):
    return np.min([[rival() for rival in rivals] for _ in range(rounds)], axis=0)


@cache
def recordings(folder):
    return public.hapt().train.write_recordings(folder / "recordings")


def replay(folder):
    from skl2onnx import to_onnx

    task = public.hapt()
    config = task.config(folder / "paper")
    parts = train(config, recordings(folder), features="paper", report=False).parts
    member = next(each for each in parts.architectures if each.name == "aggregation").members[0]
    forest, path = fit_member(member, parts.cache.table, 0).estimator, folder / "forest.onnx"
    path.write_bytes(to_onnx(forest, parts.cache.table.x[:1], options={"zipmap": False}).SerializeToString())
    ours = [*FUSEWISE, "replay", folder / "paper/hapt.toml", "--pin", "aggregation"]
    theirs = [sys.executable, Path(__file__).with_name("careful.py"), path]
    windows = np.tile(task.test.windows, (10, 1, 1))
    short, long = (
        task.write_stream(folder / "short.csv", windows[:1]),
        task.write_stream(folder / "long.csv", windows),
    )
    runs = [
        partial(measure, *command, stream, out=folder / name, OPENBLAS_NUM_THREADS="1")
        for name, command in [("ours", ours), ("theirs", theirs)]
        for stream in (short, long)
    ]
    start, whole, their_start, their_whole = best(5, *runs)[:, 1]
    said = [
        [json.loads(line)["label"] for line in (folder / name).read_text().splitlines()]
        for name in ("ours", "theirs")
    ]
    agree = np.mean(np.array(said[0]) == np.array(parts.cache.table.classes)[np.array(said[1], int)])
    each, their_each = 1e6 * (whole - start) / len(windows), 1e6 * (their_whole - their_start) / len(windows)
    print(f"replay, the paper's features and forest, {len(windows)} windows; labels agree on {agree:.2%}")
    print(f"  CPU a window: {each:.0f} us against careful.py's {their_each:.0f} us: {their_each / each:.2f}x")
    print(f"  CPU with start-up: {whole:.2f} s against {their_whole:.2f} s: {their_whole / whole:.2f}x")


def default(folder):
    from aeon.classification.convolution_based import MiniRocketClassifier

    task = public.hapt()
    config, healthy = task.config(folder / "default"), task.test.windows[:400]
    train(config, recordings(folder), report=False)
    model = load_model(config)
    rocket = MiniRocketClassifier(random_state=0).fit(task.train.windows, task.train.labels)
    turn = np.kron(np.eye(2), Rotation.random(rng=0).as_matrix())
    cases = {
        "healthy": healthy,
        "remounted": turn @ healthy,
        "a gyroscope's offset repaired": healthy + np.repeat([0, 3], 3)[:, None] * healthy[:, 3:].std(),
        "an accelerometer's gain repaired": healthy * np.repeat([4, 1], 3)[:, None],
    }

    def spent(work, singles):
        start = time.process_time()
        for one in singles:
            work(one)
        return 1e6 * (time.process_time() - start) / len(singles)

    print("the default model with adaptation, window by window")
    for name, values in cases.items():
        x = np.ascontiguousarray(values, "f4")
        present, baseline = np.ones((len(x), 2), "f4"), np.zeros(x.shape[:2], "f4")
        singles = Windows(x, present, baseline, np.arange(len(x)) * 3.0).split(1)
        with threadpool_limits(1):
            ours, theirs = best(
                5,
                lambda singles=singles: spent(Pipeline(config, model).decide, singles),
                partial(spent, lambda one: rocket.predict(one.values), singles),
            )
        print(f"  {name}: {ours:.0f} us, MiniRocket {theirs:.0f} us: {theirs / ours:.1f}x")


def training(folder):
    task = public.hapt()
    config = task.config(folder / "timed")
    x, y = with_copies(config, task.train.windows, task.train.labels, 0)
    np.savez(folder / "augmented.npz", x=x, y=y)
    np.savez(folder / "plain.npz", x=task.train.windows, y=task.train.labels)
    rocket = partial(measure, sys.executable, "-c", MINIROCKET)
    rocket(folder / "plain.npz")  # fills the cache of its compiled code
    ours, augmented, plain = best(
        2,
        lambda: measure(*FUSEWISE, "train", folder / "timed/hapt.toml", recordings(folder)),
        lambda: rocket(folder / "augmented.npz"),
        lambda: rocket(folder / "plain.npz"),
    )
    print(f"train on HAPT, with the report: {ours[0]:.1f} s ({ours[1]:.1f} s of CPU, {ours[2]:.0f} MB)")
    for name, theirs in [("with our augmentation", augmented), ("with none", plain)]:
        print(
            f"  MiniRocket's fit in a new process, {name}: {theirs[0]:.1f} s "
            f"({theirs[1]:.1f} s of CPU, {theirs[2]:.0f} MB): {theirs[0] / ours[0]:.2f}x"
        )


def simulated(sensors, classes, count):
    """Two-second windows at 50 Hz from five groups; each class is a mix of tones."""
    rng = np.random.default_rng(0)
    labels = np.arange(count) * 5 * classes // count
    tones, sizes = rng.uniform(0.05, 1, (2, classes, 3 * sensors, 1))
    time_axis = np.arange(count * 100).reshape(count, 1, 100)
    windows = sizes[labels % classes] * np.sin(tones[labels % classes] * time_axis) + rng.normal(
        0, 0.3, (count, 3 * sensors, 100)
    )
    layout = {
        name: kind for unit in range(sensors // 2) for name, kind in public.imu(prefix=f"u{unit}").items()
    }
    groups = labels // classes
    return public.Task("sim", layout, 50, windows.astype("f4"), labels % classes, groups, groups < 0)


def scaling(folder):
    print(f"--help: {best(5, lambda: measure(*FUSEWISE, '--help'))[0, 0]:.2f} s")
    cases = {
        "2 sensors, 5 classes, 1 hour": (2, 5, 1800),
        "32 sensors": (32, 5, 1800),
        "50 classes": (2, 50, 1800),
        "10 hours": (2, 5, 18000),
    }
    for title, size in cases.items():
        task, here = simulated(*size), Path(tempfile.mkdtemp(dir=folder))
        task.config(here)
        config, data = here / "sim.toml", task.write_recordings(here / "data")
        (here / "dense.toml").write_text(config.read_text() + "hop_s = 0.1\n")
        runs = {
            "train": ["train", config, data],
            "recommend": ["recommend", config, data],
            "evaluate the bundle": ["evaluate", config, data, "--bundle"],
            "replay": ["replay", config, data],
            "replay one window": ["replay", config, task.write_stream(here / "one.csv", task.windows[:1])],
            "replay 6 minutes, 95% overlap": [
                "replay",
                here / "dense.toml",
                task.write_stream(here / "s.csv", task.windows[:180]),
            ],
        }
        print(title)
        for name, arguments in runs.items():
            wall, cpu, megabytes = measure(*FUSEWISE, *arguments)
            print(f"  {name:32}{wall:6.1f} s {cpu:6.1f} s of CPU {megabytes:5.0f} MB", flush=True)


if __name__ == "__main__":
    logging.disable(logging.INFO)
    parts = {part.__name__: part for part in (replay, default, training, scaling)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
