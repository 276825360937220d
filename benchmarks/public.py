"""Public datasets as a user's config and recordings, with people held out."""

import os
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from fusewise.config import load_config
from fusewise_training.studies.published import Archive

DSA_UNITS = ("torso", "right_arm", "left_arm", "right_leg", "left_leg")


@dataclass(frozen=True)
class Task:
    """Windows `[N, C, T]` in the order recorded. `sensors` maps a name to its kind, unit and width."""

    name: str
    sensors: dict
    rate_hz: float | None
    windows: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    tested: np.ndarray

    def rows(self, rows):
        parts = {key: getattr(self, key)[rows] for key in ("windows", "labels", "groups", "tested")}
        return replace(self, **parts)

    @property
    def train(self):
        return self.rows(~self.tested)

    @property
    def test(self):
        return self.rows(self.tested)

    def for_tuning(self):
        """The training people alone, with every third of them held out."""
        train = self.train
        return replace(train, tested=np.isin(train.groups, np.unique(train.groups)[1::3]))

    def channels(self, sensor=None):
        return [
            f"{name}_{i}"
            for name, (*_, width) in self.sensors.items()
            for i in range(width)
            if sensor in (None, name)
        ]

    def config(self, folder, port="/dev/null", extra=""):
        text = f'name = "{self.name}"\nbundle = "{self.name}.fusewise"\n'
        text += f"rate_hz = {self.rate_hz}\n" if self.rate_hz else ""
        text += f'[[sources]]\nurl = "{port}"\ncolumns = {self.channels()}\n'
        for name, (kind, unit, _) in self.sensors.items():
            text += f'[[sensors]]\nname = "{name}"\nkind = "{kind}"\nchannels = {self.channels(name)}\n'
            text += f'unit = "{unit}"\n' if unit else ""
        text += f"[window]\nlength_s = {self.windows.shape[2] / self.rate_hz}\n" if self.rate_hz else ""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{self.name}.toml").write_text(text + extra)
        return load_config(folder / f"{self.name}.toml")

    def write_recordings(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        for group in np.unique(self.groups):
            own = self.rows(self.groups == group)
            body = (
                lines(window[None], f",{label},{group}")
                for window, label in zip(own.windows, own.labels, strict=True)
            )
            (folder / f"{group}.csv").write_text(
                ",".join([*self.channels(), "label", "group"]) + "\n" + "".join(body)
            )
        return folder

    def write_stream(self, path, windows=None):
        path.write_text(
            ",".join(self.channels()) + "\n" + lines(self.windows if windows is None else windows)
        )
        return path


def lines(windows, ending=""):
    rows = windows.transpose(0, 2, 1).reshape(-1, windows.shape[1])
    return (",".join(["%.6g"] * rows.shape[1]) + ending + "\n") * len(rows) % tuple(rows.ravel().tolist())


def root():
    return Path(os.environ.get("FUSEWISE_DATA") or sys.exit("skipped: FUSEWISE_DATA is not set"))


def imu(acceleration="g", rotation="rad/s", prefix=""):
    return {f"{prefix}acc": ("accelerometer", acceleration, 3), f"{prefix}gyro": ("gyroscope", rotation, 3)}


def cut(samples, length):
    return samples[: len(samples) // length * length].reshape(-1, length, samples.shape[1]).transpose(0, 2, 1)


def task(name, sensors, rate_hz, pieces, tested):
    """From `(windows, label, group)` triples."""
    windows, labels, groups = zip(*pieces, strict=True)
    counts = [len(each) for each in windows]
    groups = np.repeat(groups, counts)
    windows = np.concatenate(windows).astype(np.float32)
    return Task(name, sensors, rate_hz, windows, np.repeat(labels, counts), groups, np.isin(groups, tested))


@cache
def hapt():
    """The six activities; people whose id is divisible by 3 are held out."""
    folder = root() / "hapt"
    names = (folder / "activity_labels.txt").read_text().lower().split()[1::2]
    index, pieces = np.loadtxt(folder / "RawData/labels.txt", int), []
    for experiment, user in np.unique(index[:, :2], axis=0):
        files = (
            folder / f"RawData/{sensor}_exp{experiment:02}_user{user:02}.txt" for sensor in ("acc", "gyro")
        )
        samples = np.hstack([np.loadtxt(file) for file in files])
        for label, first, last in index[(index[:, 0] == experiment) & (index[:, 2] <= 6), 2:]:
            pieces.append((cut(samples[first - 1 : last], 150), names[label - 1], f"u{user:02}"))
    return task("hapt", imu(), 50, pieces, [f"u{user:02}" for user in range(3, 31, 3)])


@cache
def dsa(units=1):
    """The accelerometers and gyroscopes of the first so many units; p2, p5 and p8 are held out."""
    columns = [9 * unit + axis for unit in range(units) for axis in range(6)]
    sensors = {
        k: v for unit in DSA_UNITS[:units] for k, v in imu("m/s2", prefix=f"{unit}_" * (units > 1)).items()
    }
    pieces = []
    for folder in sorted(
        (root() / "dsa/data").glob("a*/p*"), key=lambda folder: folder.name + folder.parent.name
    ):
        samples = np.vstack(
            [np.loadtxt(file, delimiter=",", usecols=columns) for file in sorted(folder.iterdir())]
        )
        pieces.append(
            (cut(samples[samples.any(1)], 75), folder.parent.name, folder.name)
        )  # zeros are padding
    return task("dsa", sensors, 25, pieces, ["p2", "p5", "p8"])


def utd_mhad():
    """Each gesture's first 3 s, a short one padded with its last sample; even people are held out."""
    from scipy.io import loadmat

    pieces = []
    for file in sorted((root() / "utd_mhad/Inertial").glob("*.mat")):
        gesture, person, *_ = file.name.split("_")
        samples = loadmat(file)["d_iner"][:150]
        pieces.append((cut(np.pad(samples, [(0, 150 - len(samples)), (0, 0)], "edge"), 150), gesture, person))
    pieces.sort(key=lambda piece: piece[2])
    return task("utd", imu(rotation="deg/s"), 50, pieces, ["s2", "s4", "s6", "s8"])


@cache
def gsad_batch(batch):
    return Archive(root()).gsad(batch)


def gsad(trained, tested, seed):
    """Each batch is a group, and is shuffled, since the files are sorted by gas."""
    pieces = []
    for batch in [*trained, tested]:
        rows, gases = gsad_batch(batch)
        order = np.random.default_rng([seed, batch]).permutation(len(rows))
        pieces += [(rows[i].reshape(1, 128, 1), f"gas{gases[i]}", f"batch{batch:02}") for i in order]
    sensors = {f"s{index}": ("features", None, 8) for index in range(1, 17)}
    return task("gsad", sensors, None, pieces, [f"batch{tested:02}"])
