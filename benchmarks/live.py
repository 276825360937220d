"""The live daemon beside hand-written scripts, each on a pseudo-terminal and publishing to mosquitto."""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager, nullcontext
from pathlib import Path

import joblib
import numpy as np
from scipy.spatial.transform import Rotation
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier

import live_peers
import public
import rig
from rig import cpu_s, megabytes, proc

# isort: split
from fusewise.config import load_config
from fusewise.config.outputs import Mqtt
from fusewise.publishing.subscription import subscribe
from fusewise_training.train import train_normal
from support.broker import Mosquitto, listen, until
from support.device import Board, Device

SECONDS = 60
MACHINE = """name = "pump"
bundle = "pump.fusewise"
rate_hz = 8000
sources = [{url = "-", columns = ["x", "y", "z"]}]
sensors = [{name = "acc", kind = "accelerometer", channels = ["x", "y", "z"], unit = "g"}]
window = {length_s = 1}
"""


def forest(bench, kind):
    pickled, exported = bench.kept / "forest.joblib", bench.kept / "forest.onnx"
    if not exported.exists():
        train = bench.task().train
        rows = np.vstack([live_peers.features(window.T) for window in train.windows])
        fitted = RandomForestClassifier(100, random_state=0).fit(rows, np.unique_inverse(train.labels)[1])
        joblib.dump(fitted, pickled)
        exported.write_bytes(to_onnx(fitted, rows[:1], options={"zipmap": False}).SerializeToString())
    return pickled if kind == "tutorial" else exported


@contextmanager
def peer(bench, kind, folder, server, length=150, hop=150):
    model, board = forest(bench, kind), Board(folder / kind)
    command = [sys.executable, live_peers.__file__, kind, model, board.path, server.port, length, hop]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"Ready\n"
            yield process, board
        finally:
            process.kill()
            board.unplug()


@contextmanager
def arrivals(server):
    """When each device's decisions, and its swaps, reached a subscriber."""
    times = defaultdict(list)

    def hear(heard):
        kind = "swap" if b'"swap"' in heard.payload else heard.topic
        times[heard.device, kind].append(time.monotonic())

    with subscribe(Mqtt(server.url), hear):
        yield times


def paced(bench, folder, name, hop_s, burst):
    """All get the same lines at the same moments. The gyroscope is frozen for the middle third."""
    task = bench.task(name)
    length, hop, total = task.windows.shape[2], round(hop_s * task.rate_hz), SECONDS * task.rate_hz
    healthy, frozen = (b"".join(bench.windows(name, how)).splitlines(keepends=True) for how in (False, True))
    lines = healthy[: total // 3] + frozen[total // 3 : 2 * total // 3] + healthy[2 * total // 3 : total]
    with (
        Mosquitto(folder) as server,
        arrivals(server) as times,
        Device(bench.config(name), folder, server.url) as device,
        peer(bench, "careful", folder, server, length, hop) as careful,
        peer(bench, "bare", folder, server, length, hop) as bare,
    ):
        device.table["window"]["hop_s"] = hop_s
        device.save()
        device.start().expect("Connected")
        time.sleep(0.5)
        runners = {"hapt": (device.process, device.board), "careful": careful, "bare": bare}
        before = {who: cpu_s(process) for who, (process, _) in runners.items()}
        written, fullest, start = [], 0, time.monotonic()
        for first in range(0, total, burst):
            time.sleep(max(0, start + (first + burst) / task.rate_hz - time.monotonic()))
            written += [time.monotonic()] * burst
            for _, board in runners.values():
                board.write(b"".join(lines[first : first + burst]))
            fullest = max(fullest, device.board.unread())
        ends = written[length - 1 : total : hop]
        until(lambda: all(len(times[who, "decision"]) == len(ends) for who in runners))
        cpu = {who: (cpu_s(process) - before[who]) / SECONDS * 1000 for who, (process, _) in runners.items()}
        print(f"{task.rate_hz} Hz, {hop_s} s hop, lines {burst} at a time:", end=" ")
        print(f"{len(ends)} windows, {len(times['hapt', 'swap'])} swaps, {megabytes(device.process):.0f} MB")
        print(f"  the port's buffer held at most {fullest} of its 4,095 bytes")
        for who, title in zip(runners, ("fusewise", "careful", "bare"), strict=True):
            median, worst = np.percentile((np.array(times[who, "decision"]) - ends) * 1000, [50, 99])
            print(
                f"  {title:9} CPU {cpu[who]:5.2f} ms/s (fusewise takes {cpu['hapt'] / cpu[who]:.2f} of it); "
                f"latency {median:.1f} ms, p99 {worst:.1f}"
            )


def slow(bench, folder):
    paced(bench, folder, "default", 3.0, 1)


def fast(bench, folder):
    paced(bench, folder, "fast", 1.0, 1)


def short_hop(bench, folder):
    paced(bench, folder, "default", 0.2, 1)


def bursts(bench, folder):
    paced(bench, folder, "default", 3.0, 25)


def eventful(bench, folder, speed=1000, slowed=False):
    """A minute of HAPT at `speed` lines a second. The board is turned after a third, and taught after two."""
    values, hop = np.hstack(bench.task().test.windows[: SECONDS * speed // 150]), 50
    third = values.shape[1] // 3
    values[:, third:] = np.kron(np.eye(2), Rotation.random(rng=0).as_matrix()) @ values[:, third:]
    lines = public.lines(values[None]).encode().splitlines(keepends=True)
    with (
        Mosquitto(folder) as server,
        arrivals(server) as times,
        listen(server.url) as heard,
        Device(bench.config(), folder, server.url, requests=["teach"]) as device,
    ):
        device.table["window"]["hop_s"] = hop / 50
        device.save()
        device.start().expect("Connected")
        written, fullest, start = [], 0, time.monotonic()
        with tenth_speed(device.process) if slowed else nullcontext():
            for first in range(0, len(lines), 5):
                time.sleep(max(0, start + first / speed - time.monotonic()))
                written += [time.monotonic()] * 5
                device.board.write(b"".join(lines[first : first + 5]))
                fullest = max(fullest, device.board.unread())
                if first == 2 * third // 5 * 5:
                    body = {"label": "new", "seq": list(range(first // hop - 30, first // hop - 20))}
                    heard.client.publish("fusewise/hapt/request/teach", json.dumps(body))
            ends = written[149 : len(lines) : hop]
            until(lambda: len(times["hapt", "decision"]) == len(ends))
        assert {"remounted", "taught"} <= {event["event_type"] for event in heard.on("event")}
    median, high, worst = np.percentile((np.array(times["hapt", "decision"]) - ends) * 1000, [50, 99, 100])
    print(f"{len(ends)} windows through a remounting and a lesson{', at a tenth of the speed' * slowed}:")
    print(
        f"  latency {median:.1f} ms, p99 {high:.1f}, worst {worst:.1f}; the port held at most {fullest} bytes"
    )


def slow_pi(bench, folder):
    """More lines than 115,200 baud can carry."""
    eventful(bench, folder, speed=250, slowed=True)


@contextmanager
def tenth_speed(process):
    """Emulates a slower processor: the process shares a core with a busy one of nine times its weight."""
    core = {max(os.sched_getaffinity(0))}
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            os.sched_setaffinity(rival.pid, core)
            for thread in Path(f"/proc/{process.pid}/task").iterdir():
                os.sched_setaffinity(int(thread.name), core)
                os.setpriority(os.PRIO_PROCESS, int(thread.name), os.nice(0) + 10)
            yield
        finally:
            rival.kill()


def machine(_, folder):
    """Three axes at 8 kHz, simulated, against a bundle of normal operation. Lines come every 4 ms."""
    rate, seconds, rng = 8000, 30, np.random.default_rng(0)
    phase = 2 * np.pi * np.arange(2 * seconds * rate)[:, None] / rate * [49.7, 49.7, 1210]
    samples = (0.2 * np.sin(phase) + rng.normal(0, 0.05, phase.shape) + [0, 0, 1]).round(3)
    lines = [b"%.3f,%.3f,%.3f\n" % tuple(row) for row in samples.tolist()]
    (folder / "normal.csv").write_bytes(b"x,y,z\n" + b"".join(lines[: seconds * rate]))
    (folder / "pump.toml").write_text(MACHINE)
    train_normal(load_config(folder / "pump.toml"), folder / "normal.csv")
    with (
        Mosquitto(folder) as server,
        arrivals(server) as times,
        Device(folder / "pump.toml", folder, server.url) as device,
    ):
        device.start().expect("Connected")
        device.board.write(b"\n")
        before, start = cpu_s(device.process), time.monotonic()
        for first in range(0, seconds * rate, 32):
            time.sleep(max(0, start + first / rate - time.monotonic()))
            device.board.write(b"".join(lines[(at := seconds * rate + first) : at + 32]))
        until(lambda: len(times["pump", "decision"]) == seconds)
        share = (cpu_s(device.process) - before) / (time.monotonic() - start)
        print(f"three axes at 8 kHz: {share:.1%} of a core, {megabytes(device.process, 'VmHWM'):.0f} MB")


def full_speed(bench, folder):
    """The paper's features and forest, from a pseudo-terminal that is never empty."""
    windows = bench.windows()

    def cost(process, board, who, sent):
        before, start = cpu_s(process), time.monotonic()
        board.write(b"".join(sent))
        until(lambda: len(times[who, "decision"]) == len(sent))
        return np.array([cpu_s(process) - before, times[who, "decision"][-1] - start]) / len(sent) * 1e6

    with Mosquitto(folder) as server, arrivals(server) as times:
        with Device(bench.config("paper"), folder, server.url) as device:
            device.start("--pin=aggregation").expect("Connected")
            ours = cost(device.process, device.board, "hapt", windows * 5)
        with peer(bench, "tutorial", folder, server) as (script, board):
            theirs = cost(script, board, "tutorial", windows[:200])
    for what, mine, other in zip(("CPU", "elapsed"), ours, theirs, strict=True):
        print(f"full speed, {what}: {mine:.0f} µs a window; the tutorial {other:.0f} ({other / mine:.0f}×)")


def start_up(bench, folder):
    ours, theirs = [], []
    forest(bench, "tutorial")
    with Mosquitto(folder) as server, Device(bench.config(), folder, server.url) as device:
        for _ in range(9):
            start = time.monotonic()
            device.start().expect("Connected")
            ours.append((time.monotonic() - start, cpu_s(device.process)))
            device.stop()
            start = time.monotonic()
            with peer(bench, "tutorial", folder, server) as (script, _):
                theirs.append((time.monotonic() - start, cpu_s(script)))
    for what, mine, other in zip(("elapsed", "CPU"), np.median(ours, 0), np.median(theirs, 0), strict=True):
        print(f"start-up, {what}: {mine:.2f} s against the tutorial's {other:.2f} ({mine / other:.2f} of it)")


def drain(bench, folder):
    """A day's decisions are made offline. They are then delivered by a fresh start of the daemon."""
    windows, count = bench.windows(), 28_800
    with Mosquitto(folder) as server, Device(bench.config("paper"), folder, server.url) as device:
        server.stop()
        device.start("--pin=aggregation").board.write(
            b"".join(windows[i % len(windows)] for i in range(count))
        )
        until(lambda: not device.board.unread())
        device.stop()
        size = sum(path.stat().st_size for path in Path(folder).glob("*/*.outbox"))
        with arrivals(server.start()) as times:
            device.start()
            until(lambda: len(times["hapt", "decision"]) == count, 120)
            took = times["hapt", "decision"][-1] - times["hapt", "decision"][0]
    print(
        f"drain: a day's {count} decisions ({size / 1e6:.1f} MB) in {took:.1f} s, {count / took:.0f} a second"
    )


def writes(bench, folder):
    """Bytes sent to the disk. Offline, windows come slowly enough for each to need its own commit."""
    windows, count = bench.windows(), 140
    with Mosquitto(folder) as server, Device(bench.config(), folder, server.url) as device:
        device.start().expect("Connected")
        cost = []
        for seconds in (0.1, 0.6):
            before = proc(device.process, "io", "write_bytes")
            for window in windows[:count]:
                device.board.write(window)
                time.sleep(seconds)
            cost.append(proc(device.process, "io", "write_bytes") - before)
            server.stop()
    day = cost[1] / count * 28_800 / 1e6
    print(f"bytes written: {cost[0]} online; offline {cost[1] / count:.0f} a decision, {day:.0f} MB a day")


if __name__ == "__main__":
    rig.main(
        __doc__,
        [slow, fast, short_hop, bursts, eventful, slow_pi, machine, full_speed, start_up, drain, writes],
    )
