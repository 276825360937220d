"""Made-up boards and configs for the tests of everything up to windows."""

import os
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path

import numpy as np
import tomli_w
from click.testing import CliRunner

from fusewise.base.samples import END, Pause, Windows
from fusewise.cli import main
from fusewise.config import parse_config

AXES = ["ax", "ay", "az", "gx", "gy", "gz"]
ACC = {"name": "acc", "kind": "accelerometer", "channels": AXES[:3], "unit": "g"}
GYRO = {"name": "gyro", "kind": "gyroscope", "channels": AXES[3:], "unit": "deg/s"}


def config_text(source=None, **changes):
    """A 50 Hz IMU with windows of a second. A change to None removes that key."""
    table = {
        "name": "imu",
        "bundle": "imu.fusewise",
        "rate_hz": 50,
        "sources": [{"url": "/dev/ttyNONE", "columns": AXES} | (source or {})],
        "sensors": [ACC, GYRO],
        "window": {"length_s": 1.0},
    }
    return tomli_w.dumps({key: value for key, value in (table | changes).items() if value is not None})


def make_config(source=None, **changes):
    return parse_config(config_text(source, **changes), Path.cwd())


def fusewise(*words, status=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def noise(count, width=6, seed=0):
    return np.random.default_rng(seed).normal(size=(count, width)).round(3)


def lines(rows):
    return [",".join(map(str, row)).encode() + b"\r\n" for row in np.asarray(rows).tolist()]


def csv_text(rows, header=AXES):
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])


def in_chunks(data, rng, largest=200):
    edges = np.cumsum(rng.integers(1, largest + 1, len(data)))
    edges = [0, *edges[edges < len(data)].tolist(), len(data)]
    return [data[a:b] for a, b in zip(edges, edges[1:], strict=False)]  # noqa: RUF007


def play(front_end, timed, to_the_end=False):
    """Feed (time, source, bytes) in order of time, ticking as a daemon does."""
    cuts = []
    for now, source, chunk in sorted(timed, key=lambda item: item[0]):
        cuts += front_end.feed(source, chunk, now) + front_end.tick(now)
    return cuts + (front_end.push(END) if to_the_end else [])


class Rows:
    """Stands where the windower would, and keeps the rows of the grid."""

    needed = 0

    def __init__(self):
        self.values = None

    def push(self, rows, _time):
        self.values = np.float32(rows if self.values is None else np.concatenate([self.values, rows]))
        return []

    def finish(self):
        return []


def paced(chunks, rate_hz=50, start=0.0, source=0):
    return [(start + index / rate_hz, source, chunk) for index, chunk in enumerate(chunks)]


def joined(cuts):
    return Windows(*map(np.concatenate, zip(*(cut for cut in cuts if isinstance(cut, Windows)), strict=True)))


def reasons(cuts):
    return [cut.reason for cut in cuts if isinstance(cut, Pause)]


class Sketch:
    """A pseudo-terminal on which `say(index)` is printed `rate_hz` times a second, listened to or not."""

    def __init__(self, say, rate_hz):
        self.say, self._rate_hz, self._stopped = say, rate_hz, threading.Event()
        self.master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self.master, False)
        self.port = os.ttyname(self._slave)
        self._thread = threading.Thread(target=self._run, daemon=True)

    def _run(self):
        began, sent = time.monotonic(), 0
        while not self._stopped.wait(0.005):
            due = int((time.monotonic() - began) * self._rate_hz)
            with suppress(BlockingIOError):
                os.write(self.master, b"".join(map(self.say, range(sent, due))))
            sent = due

    def unplug(self):
        if not self._stopped.is_set():
            self._stopped.set()
            self._thread.join()
            os.close(self.master)
            os.close(self._slave)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.unplug()


def iio_tree(root, name="mpu6050", rate_hz=None):
    """A made-up /sys/bus/iio/devices, with an ADS1115 before this chip, whose rate is optional."""
    adc = {"name": "ads1015", "in_voltage0_raw": 32767, "in_voltage0_scale": 0.0625}
    adc |= {"in_voltage0_sampling_frequency": 128, "scan_elements/in_voltage0_type": "le:s16/16>>0"}
    files = {"name": name, "in_accel_scale": 0.000598, "in_anglvel_scale": 0.001064724}
    files |= {"sampling_frequency": rate_hz} if rate_hz else {}
    files |= {"in_temp_raw": -2000, "in_temp_offset": 12420, "in_temp_scale": 2.941176}
    files |= {f"in_accel_{axis}_raw": raw for axis, raw in zip("xyz", (100, -200, 16384), strict=True)}
    files |= {f"in_anglvel_{axis}_raw": raw for axis, raw in zip("xyz", (1, 2, 3), strict=True)}
    for folder, contents in {"iio:device0": adc, "iio:device1": files}.items():
        for file, value in contents.items():
            (root / folder / file).parent.mkdir(parents=True, exist_ok=True)
            (root / folder / file).write_text(f"{value}\n")
    return root / "iio:device1"
