"""Each shipped config is trained with defaults on simulated data. The real daemon then reads its own kind
of source and publishes to a broker, through a gap, a reset and an unplugging."""

import json
import os
import re
import struct
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest

from fusewise.config import load_config
from fusewise_training.train import train
from support.boards import csv_text, iio_tree
from support.broker import broker, listen, until
from support.device import FUSEWISE, Board

CONFIGS = sorted((Path(__file__).parents[2] / "device_configs").glob("*.toml"))


def simulate(config, lively, windows, seed):
    """Two classes: a faint ripple, or a large wave. For a gas trigger, whiffs of either size."""
    rng, length = np.random.default_rng(seed), config.window_samples
    time = np.arange(windows * length * (3 if config.trigger == "onset" else 1))[:, None] / length
    rows = rng.normal(0, 0.01, (len(time), len(config.channels)))
    if config.trigger == "onset":
        return (200 + 100 * rows + (300 if lively else 60) * (np.abs(time % 3 - 1) < 0.25)).round()
    phase = 4.6 * np.pi * time + rng.normal(0, 0.08, time.shape).cumsum(0)
    rows += (1 if lively else 0.02) * np.sin(phase + np.arange(len(config.channels)))
    return (rows + (100 + 50 * lively) * (config.sensors[0].kind == "gas")).round(3)


def witmotion(row):
    frames = [
        struct.pack("<BB4h", 0x55, kind, *(round(value * 32768 / scale) for value in values), 0)
        for kind, values, scale in ((0x51, row[:3], 16), (0x52, row[3:], 2000))
    ]
    return b"".join(frame + bytes([sum(frame) % 256]) for frame in frames)


def bme688(n, row):
    return "".join(
        f"{(n * 10 + k) * 1075}, 25, 99000, 40, {gas}, B0, {k}\r\n" for k, gas in enumerate(row)
    ).encode()


WIRE = {
    "mpu6050-serial": lambda n, row: ",".join(map(str, [n * 20, *row])).encode() + b"\n",
    "nano33-gestures": lambda n, row: ",".join(map(str, row)).encode() + b"\r\n" * (1 + (n % 119 == 118)),
    "witmotion": lambda _, row: witmotion(row),
    "mq-array": lambda _, row: "MQ2:{:.0f},MQ3:{:.0f},MQ7:{:.0f},MQ135:{:.0f}\r\n".format(*row).encode(),
    "bme688": bme688,
}


class Rig(threading.Thread):
    """Hardware that sends `rows` round and round, `rate_hz` a second. `n` counts samples since its reset."""

    rate_hz = 50

    def __init__(self, rows):
        super().__init__(daemon=True)
        self.rows, self.n, self.lose, self.plugged = rows, 5000, 0, True
        self.lock, self.stopped = threading.Lock(), threading.Event()

    def run(self):
        began, done = time.monotonic(), 0
        while not self.stopped.wait(0.004):
            due = int((time.monotonic() - began) * self.rate_hz)
            with self.lock:
                for index in range(done, due):
                    self.n, self.lose = self.n + 1, self.lose - 1
                    if self.plugged and self.lose < 0:
                        self.send(self.n, self.rows[index % len(self.rows)])
            done = due

    def gap(self):
        self.lose = 20

    def reset(self):
        self.n, self.lose = 0, 10

    def unplug(self):
        self.plugged = False

    def plug(self):
        self.n, self.plugged = 0, True


class Serial(Rig):
    rate_hz = 600

    def __init__(self, rows, wire, path):
        super().__init__(rows)
        self.wire, self.board = wire, Board(path)

    def send(self, n, row):
        os.set_blocking(self.board.master, False)
        with suppress(BlockingIOError):
            os.write(self.board.master, b"ets Jul 29\r\nrst:0x1\r\n" * (n == 11) + self.wire(n, row))

    def unplug(self):
        super().unplug()
        self.board.unplug()

    def plug(self):
        self.board.plug()
        super().plug()


class Nodes(Rig):
    def __init__(self, rows, client):
        super().__init__(rows)
        self.client = client

    def send(self, n, row):
        self.client.publish("nodes/wrist", ",".join(map(str, [n * 20, *row[:6]])))
        if n % 2:
            ankle = {"millis": 9e6 + n * 20, "ax": row[6], "ay": row[7], "az": row[8]}
            self.client.publish("nodes/ankle", json.dumps(ankle))


class Chip(Rig):
    """A gap or a reset is a spell in which every read fails. Unplugged, its folder is gone."""

    def __init__(self, rows, root):
        super().__init__(rows)
        self.folder, self.away = iio_tree(root, rate_hz=50), root / "away"
        names = [f"in_{kind}_{axis}_raw" for kind in ("accel", "anglvel") for axis in "xyz"]
        self.files = dict(zip(names, [0.000598] * 3 + [0.001064724] * 3, strict=True))

    def send(self, _, row):
        for (name, scale), value in zip(self.files.items(), row, strict=True):
            (self.folder / "next").write_text(f"{round(value / scale)}\n")
            (self.folder / "next").replace(self.folder / name)

    def gap(self):
        super().gap()
        for name in self.files:
            (self.folder / name).write_text("")

    reset = gap

    def unplug(self):
        super().unplug()
        self.folder.rename(self.away)

    def plug(self):
        self.away.rename(self.folder)
        super().plug()


@pytest.mark.parametrize("shipped", CONFIGS, ids=lambda path: path.stem)
@pytest.mark.usefixtures("briefly")
def test_it_trains_and_runs_through_a_gap_a_reset_and_an_unplugging(shipped, tmp_path, monkeypatch):
    path, text = tmp_path / shipped.name, shipped.read_text()
    path.write_text(text)
    config = load_config(path)
    (tmp_path / "data").mkdir()
    for name, seed in [(name, seed) for name in ("calm", "lively") for seed in range(2)]:
        rows = simulate(config, name == "lively", 10, seed)
        (tmp_path / "data" / f"{name}.{seed}.csv").write_text(csv_text(rows, config.channels))
    train(config, tmp_path / "data", faults=["noisy"], report=False)  # the other faults only take time
    rows = simulate(config, True, 30, 9).tolist()

    with ExitStack() as stack:
        url = stack.enter_context(broker(tmp_path))
        heard = stack.enter_context(listen(url))
        if shipped.stem in WIRE:
            rig = Serial(rows, WIRE[shipped.stem], tmp_path / "port")
            stack.callback(rig.board.unplug)
        elif config.mqtt:
            rig = Nodes(rows, heard.client)
        else:
            rig = Chip(rows, tmp_path / "iio")
            monkeypatch.setenv("FUSEWISE_IIO_ROOT", str(tmp_path / "iio"))
        text = re.sub(r"/dev/tty\w+", str(tmp_path / "port"), text).replace("# [mqtt]\n# url", "[mqtt]\nurl")
        path.write_text(text.replace("mqtt://127.0.0.1:1883", url))
        rig.start()
        stack.callback(lambda: (rig.stopped.set(), rig.join()))
        daemon = stack.enter_context(subprocess.Popen([*FUSEWISE, "run", path]))
        stack.callback(daemon.kill)

        def conditions():
            return set(heard.wait("health")[-1]["sensors"].values())

        def well():
            return heard.on("state")[-1]["state"] == "lively" and conditions() == {"ok"}

        for mishap in (None, rig.gap, rig.reset, rig.unplug):
            with rig.lock:
                mishap and mishap()
            if mishap == rig.unplug:
                until(lambda: conditions() == {"silent"} and heard.on("state")[-1]["reason"] == "no_data")
                with rig.lock:
                    rig.plug()
            heard.wait("decision", len(heard.on("decision")) + 3)
            until(well)
        daemon.terminate()
        assert daemon.wait(60) == 0
    decisions = heard.on("decision")
    assert [decision["seq"] for decision in decisions] == list(range(len(decisions)))
    assert "calm" not in {state["state"] for state in heard.on("state")}
