"""What the live benchmarks and the fault script share: bundles trained on HAPT, and a process's costs."""

import argparse
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np

import public
from fusewise_training.train import train

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for `support`: brokers and pseudo-terminals


class Bench:
    def __init__(self, kept):
        self.kept = kept
        kept.mkdir(parents=True, exist_ok=True)

    def config(self, name="default"):
        """A trained config. "fast" is HAPT's samples read as 1 kHz, in windows of a second."""
        config = (task := self.task(name)).config(self.kept / name)
        if not config.bundle.exists():
            how = {"features": "paper", "architectures": ["aggregation"]} if name == "paper" else {}
            train(config, task.train.write_recordings(self.kept / name / "recordings"), **how)
        return self.kept / name / "hapt.toml"

    @staticmethod
    @cache
    def task(name="default"):
        hapt = public.hapt()
        if name != "fast":
            return hapt
        pieces = []
        for group in np.unique(hapt.groups):
            for label in np.unique(hapt.labels):
                own = hapt.windows[(hapt.groups == group) & (hapt.labels == label)]
                pieces.append((public.cut(np.hstack(own).T, 1000), label, group))
        return public.task("hapt", hapt.sensors, 1000, pieces, hapt.groups[hapt.tested])

    def windows(self, name="default", frozen=False):
        """The held-out people's windows, each as the bytes that a board would send."""
        windows = self.task(name).test.windows.copy()
        if frozen:
            windows[:, 3:] = windows[0, 3:, :1]
        return [public.lines(window[None]).encode() for window in windows]


def cpu_s(process):
    return time.clock_gettime(~process.pid << 3 | 2)  # Linux's clock of that process, to the nanosecond


def proc(process, file, key):
    text = Path(f"/proc/{process.pid}/{file}").read_text()
    return int(text.partition(f"\n{key}:")[2].split()[0])


def megabytes(process, key="VmRSS"):
    return proc(process, "status", key) * 1024 / 1e6


def main(description, parts):
    """Run the parts named on the command line, or all. Each takes a Bench and an empty folder."""
    names = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(names))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the bundles between runs")
    arguments = parser.parse_args()
    if strangers := set(arguments.parts) - set(names):
        parser.error(f"no such part: {', '.join(strangers)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.keep or Path(scratch))
        for name in arguments.parts or names:
            names[name](bench, Path(tempfile.mkdtemp(dir=scratch)))
            sys.stdout.flush()
