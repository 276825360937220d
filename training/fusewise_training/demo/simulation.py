"""A simulated waist-worn IMU: made-up people doing five things, with no hardware."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from fusewise.base.samples import Array

RATE_HZ = 50
WINDOW = 100  # samples
CHANNELS = ("ax", "ay", "az", "gx", "gy", "gz")

# Strides a second, lean in degrees, then the size of the movement on each channel, in g and rad/s.
ACTIVITIES = {
    "resting": (0.3, 35, (0.004, 0.004, 0.004, 0.01, 0.01, 0.01)),
    "walking": (0.9, 5, (0.12, 0.08, 0.22, 0.35, 0.5, 0.6)),
    "stairs": (0.8, 12, (0.17, 0.13, 0.2, 0.9, 0.4, 0.3)),
    "running": (1.4, 10, (0.35, 0.2, 0.8, 0.9, 1.2, 1.4)),
    "cycling": (1.2, 25, (0.07, 0.12, 0.06, 0.25, 0.15, 0.5)),
}

CONFIG = f"""\
name = "demo"
bundle = "demo.fusewise"
rate_hz = {RATE_HZ}

[[sources]]
url = "{{port}}"
columns = {list(CHANNELS)}

[[sensors]]
name = "acc"
kind = "accelerometer"
channels = {list(CHANNELS[:3])}
unit = "g"

[[sensors]]
name = "gyro"
kind = "gyroscope"
channels = {list(CHANNELS[3:])}
unit = "rad/s"

[window]
length_s = {WINDOW / RATE_HZ}
hop_s = {WINDOW / RATE_HZ}
"""


def simulate(activity: str, windows: int, person: int) -> Array:
    """[windows * WINDOW, 6]. Each person has a pace, a vigour, a gait and a way of wearing the strap."""
    index = list(ACTIVITIES).index(activity)
    stride_hz, lean, sizes = ACTIVITIES[activity]
    rng = np.random.default_rng([person, index, windows])
    count = windows * WINDOW
    wander = np.interp(np.arange(count) / WINDOW, np.arange(windows + 1), rng.normal(0, 0.04, windows + 1))
    phase = 2 * np.pi * np.cumsum(stride_hz * (rng.normal(1, 0.05) + wander)) / RATE_HZ
    gait = np.random.default_rng(index).uniform(0, 2 * np.pi, (3, 6)) + rng.normal(0, 0.2, (3, 6))
    waves = sum(np.sin((k + 1) * phase[:, None] + gait[k]) * share for k, share in enumerate((0.8, 1, 0.4)))
    motion = (
        (waves + rng.normal(0, 0.2, (count, 6))) * sizes * rng.normal(1, 0.12, 6) * (1 + 2 * wander[:, None])
    )
    motion[:, :3] += Rotation.from_euler("y", lean + rng.normal(0, 4), degrees=True).apply([0, 0, 1])
    strap = Rotation.from_rotvec(np.random.default_rng(person).normal(0, 4, 3), degrees=True)
    samples = np.hstack([strap.apply(motion[:, :3]), strap.apply(motion[:, 3:])])
    return np.asarray(samples + rng.normal(0, 0.003, (count, 6))).round(4)


def lines(samples: Array) -> bytes:
    """As a sketch would print them."""
    return "".join(",".join(f"{value:.4f}" for value in row) + "\r\n" for row in samples.tolist()).encode()


def write_csv(path: Path, samples: Array) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(",".join(CHANNELS).encode() + b"\r\n" + lines(samples))
    return path


def write_recordings(folder: Path, people: Iterable[int], windows: int) -> Path:
    """One file for each person, with `label` and `group` columns."""
    folder.mkdir(parents=True, exist_ok=True)
    for person in people:
        parts = [",".join([*CHANNELS, "label", "group"]).encode() + b"\r\n"]
        for activity in ACTIVITIES:
            ending = f",{activity},person{person}\r\n".encode()
            parts.append(lines(simulate(activity, windows, person)).replace(b"\r\n", ending))
        (folder / f"person{person}.csv").write_bytes(b"".join(parts))
    return folder


def waving(windows: int, seed: int) -> Array:
    """[windows * WINDOW, 6] of an activity that is not among ACTIVITIES: quick, wide swings."""
    rng = np.random.default_rng(seed)
    phase = 2 * np.pi * (2.6 * np.arange(windows * WINDOW) / RATE_HZ + rng.random())[:, None] + np.arange(6)
    swings = np.sin(phase) * [0.9, 0.1, 0.3, 0.2, 3.0, 0.5] + rng.normal(0, 0.05, phase.shape)
    return np.asarray(swings + np.array([0, 0.7, 0.7, 0, 0, 0])).round(4)
