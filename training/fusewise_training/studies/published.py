"""Public datasets, read in their published layouts from a folder, or downloaded into it."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from fusewise.base.samples import Array
from fusewise.errors import UserError

UCI = "https://archive.ics.uci.edu/static/public"
ADDRESSES = {
    "dsa": f"{UCI}/256/daily+and+sports+activities.zip",
    "hapt": f"{UCI}/341/smartphone+based+recognition+of+human+activities+and+postural+transitions.zip",
    "utd_mhad": "https://personal.utdallas.edu/~kehtar/UTD-MAD/Inertial.zip",
    "gsad": f"{UCI}/270/gas+sensor+array+drift+dataset+at+different+concentrations.zip",
    "gfe": f"{UCI}/317/grammatical+facial+expressions.zip",
    "ucr": "https://timeseriesclassification.com/aeon-toolkit/{part}.zip",
}

Windows = tuple[Array, Array]  # values[N, channels, T] and labels[N]


@dataclass(frozen=True)
class Archive:
    """A folder with one subfolder for each dataset, named as in `ADDRESSES`."""

    root: Path
    download: bool = False

    def files(self, dataset: str, pattern: str, part: str = "") -> list[Path]:
        """The dataset's files of this name, at any depth, nearest the top first."""
        folder = self.root / dataset / part
        if self.download and not folder.exists():
            _fetch(ADDRESSES[dataset].format(part=part), folder)
        if found := sorted(folder.rglob(pattern), key=lambda path: (len(path.parts), path)):
            return found
        remedy = "remove the folder and pass" if folder.exists() else "pass"
        raise UserError(f"{folder}: no {pattern} here. Unpack the dataset there, or {remedy} --download")

    def dsa(self) -> Windows:
        """The first 3 s of each 5 s segment; 45 channels at 25 Hz."""
        paths = self.files("dsa", "s[0-9][0-9].txt")
        values = np.stack([_numbers(path, delimiter=",", max_rows=75).T for path in paths])
        return values, np.array([path.parents[1].name for path in paths])

    def hapt(self) -> Windows:
        """3 s windows of all twelve classes; acceleration, then rotation, at 50 Hz."""
        index = self.files("hapt", "labels.txt")[0]
        stretches = _numbers(index).astype(int)
        windows, labels = [], []
        for experiment, user in np.unique(stretches[:, :2], axis=0):
            names = (f"{sensor}_exp{experiment:02}_user{user:02}.txt" for sensor in ("acc", "gyro"))
            values = np.hstack([_numbers(index.parent / name) for name in names])
            for label, first, last in stretches[stretches[:, 0] == experiment, 2:]:
                for start in range(first - 1, last - 149, 150):
                    windows.append(values[start : start + 150].T)
                    labels.append(label)
        return np.stack(windows), np.array(labels)

    def utd_mhad(self) -> Iterator[tuple[Array, str]]:
        """Each trial's first 3 s, [6, T], and its gesture. Some trials are shorter."""
        for path in self.files("utd_mhad", "a*_inertial.mat"):
            yield loadmat(path)["d_iner"][:150].T.astype(np.float32), path.name.split("_")[0]

    def gsad(self, batch: int) -> tuple[Array, Array]:
        """[N, 16, 8] features and the gas's number. A concentration beside it is dropped."""
        path = self.files("gsad", f"batch{batch}.dat")[0]
        rows = _numbers(path, converters=lambda field: re.sub(r"^\d+:|;.*", "", field))
        return rows[:, 1:].reshape(-1, 16, 8), rows[:, 0].astype(int)

    def gfe(self, expression: str) -> Iterator[tuple[Array, Array]]:
        """For each signer, [frames, 100, 3] landmarks and whether the expression is on."""
        for path in self.files("gfe", f"?_{expression}*_datapoints.txt"):
            targets = self.files("gfe", f"{path.name[0]}_{expression}*_targets.txt")[0]
            yield _numbers(path, skiprows=1)[:, 1:].reshape(-1, 100, 3), _numbers(targets)[:, 0].astype(int)

    def ucr(self, name: str) -> tuple[Array, Array]:
        """Training and test rows together, and their classes."""
        halves = [self.files("ucr", f"{name}_{half}.t[sx][vt]", name)[0] for half in ("TRAIN", "TEST")]
        rows = np.concatenate([_numbers(path) for path in halves])
        return rows[:, 1:], rows[:, 0].astype(int)


def _numbers(path: Path, **options: object) -> Array:
    try:
        return np.asarray(np.loadtxt(path, np.float32, ndmin=2, **options))  # type: ignore[call-overload]
    except (OSError, ValueError) as error:
        raise UserError(f"{path}: not in the published layout: {error}") from error


def _fetch(address: str, folder: Path) -> None:
    """The folder appears only when it is whole."""
    from zipfile import BadZipFile

    import pooch

    partial = folder.with_name(f"{folder.name}.partial")
    try:
        pooch.retrieve(address, None, "download.zip", partial, processor=pooch.Unzip(extract_dir="files"))
        (partial / "files").rename(folder)
    except (OSError, BadZipFile) as error:
        raise UserError(f"{address}: {error}. Download it by hand and unpack it in {folder}") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
