"""Each shipped config is trained on simulated data, then run by the real daemon on its own wire format."""

import itertools
import json
import re
import struct
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from fusewise.config import load_config
from fusewise_training.train import train
from support.boards import Sketch, csv_text, iio_tree
from support.broker import broker, listen, until
from support.device import FUSEWISE

CONFIGS = sorted((Path(__file__).parents[2] / "device_configs").glob("*.toml"))


def simulate(config, lively, windows, seed):
    """Two classes: a faint ripple, or a large wave. For a gas trigger, whiffs of either size."""
    rng, length = np.random.default_rng(seed), config.window_samples
    time = np.arange(windows * length * (3 if config.trigger == "onset" else 1))[:, None] / length
    rows = rng.normal(0, 0.01, (len(time), len(config.channels)))
    if config.trigger == "onset":
        return (200 + 100 * rows + (300 if lively else 60) * (np.abs(time % 3 - 1) < 0.25)).round()
    rows += (1 if lively else 0.02) * np.sin(4 * np.pi * time + np.arange(len(config.channels)))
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


def publish(client, rows, start):
    wrist = [[5000 + n * 20, *row[:6]] for n, row in enumerate(rows, start)]
    ankle = [
        {"millis": 9e6 + n * 20, "ax": row[6], "ay": row[7], "az": row[8]}
        for n, row in enumerate(rows, start)
    ]
    client.publish("nodes/wrist", csv_text(wrist[1:], wrist[0]))
    client.publish("nodes/ankle", json.dumps(ankle[::2]))


@pytest.mark.parametrize("shipped", CONFIGS, ids=lambda path: path.stem)
def test_it_trains_and_runs(shipped, tmp_path, monkeypatch):
    path, text = tmp_path / shipped.name, shipped.read_text()
    path.write_text(text)
    config = load_config(path)
    (tmp_path / "data").mkdir()
    for name, seed in [(name, seed) for name in ("calm", "lively") for seed in range(2)]:
        rows = simulate(config, name == "lively", 6, seed)
        (tmp_path / "data" / f"{name}.{seed}.csv").write_text(csv_text(rows, config.channels))
    train(config, tmp_path / "data", architectures=["aggregation"], faults=("noise",))
    rows = simulate(config, True, 6, 9).tolist()
    ready, count = threading.Event(), itertools.count()

    def say(_):
        return WIRE[shipped.stem](n := next(count), rows[n % len(rows)]) if ready.is_set() else b""

    with ExitStack() as stack:
        expected, transcript = "lively", None
        if shipped.stem in WIRE:
            sketch = Sketch(say, 400)
            text = re.sub(r"/dev/tty\w+", stack.enter_context(sketch).port, text)
            text = text.replace("warmup_s = 180", "warmup_s = 2")
        elif config.mqtt:
            url = stack.enter_context(broker(tmp_path))
            text, transcript = text.replace(config.mqtt.url, url), stack.enter_context(listen(url))
        else:
            for raw in iio_tree(tmp_path / "iio").glob("in_a*_raw"):
                raw.write_text("0")
            monkeypatch.setenv("FUSEWISE_IIO_ROOT", str(tmp_path / "iio"))
            expected = "calm"
        path.write_text(text)
        daemon = stack.enter_context(
            subprocess.Popen([*FUSEWISE, "run", path], stdout=subprocess.PIPE, text=True)
        )
        stack.callback(daemon.kill)
        if transcript is None:
            daemon.stdout.readline()  # it speaks once its ports are open
            ready.set()
            said = (re.search(r'"label":"(\w+)"', line) for line in daemon.stdout)
            labels = [match[1] for _, match in zip(range(2), filter(None, said), strict=False)]
        else:
            sent = iter(range(0, 10**9, 2))

            def decided():
                start = next(sent)
                publish(transcript.client, rows[start % len(rows) :][:2], start)
                return transcript.on("decision")[1:]

            transcript.wait("availability")
            labels = [decision["label"] for decision in until(decided)]
        assert labels[-1] == expected
