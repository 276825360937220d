"""CPU time of every decoder, source and setting-up command, on simulated data of two sizes.

    python benchmarks/input_speed.py [decoders] [calls] [files] [sources] [commands]

The `sources` part starts mosquitto on a loopback port.
"""

import json
import os
import resource
import select
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import tty
from contextlib import closing
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from fusewise.config import parse_config
from fusewise.config.inputs import Source
from fusewise.ingest.frontend import FrontEnd
from fusewise.recordings.reading import stream
from fusewise.sources import open_source
from fusewise.windows.history import History
from fusewise.windows.triggers import make_windower
from fusewise_training.demo import simulation

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.boards import iio_tree
from support.broker import broker, listen

AXES = simulation.CHANNELS
WIDE = tuple(f"ch{index}" for index in range(18))
CONFIG = parse_config(simulation.CONFIG.format(port="/dev/none"), Path.cwd())
SIZES = (6_000, 60_000)  # rows: two minutes at 50 Hz, and twenty


def bare(row):
    return ",".join(map(str, row))


def named(row, pair="{}:{}", between=",", names=AXES):
    return between.join(map(pair.format, names, row, strict=True))


def as_json(row, names=AXES, **more):
    return json.dumps(more | dict(zip(names, row, strict=True)))


def frame(kind, values):
    body = struct.pack("<BB4h", 0x55, kind, *(int(value * 100) for value in values), 0)
    return body + bytes([sum(body) % 256])


FORMS = {
    "delimited": lambda n, row: bare(row),
    "delimited, with a clock": lambda n, row: "millis," + bare(AXES) if n == 0 else bare([n * 20, *row]),
    "delimited, 1% damaged": lambda n, row: bare(row)[: None if n % 100 else 20],
    "semicolons": lambda n, row: ";".join(map(str, row)),
    "named": lambda n, row: named(row),
    "named, spaces": lambda n, row: named(row, "{}: {}", ", "),
    "named, padded": lambda n, row: named(row, "{}: {:8.4f}", " "),
    "named, extra keys": lambda n, row: f"seq:{n % 7},{named(row)},temp:{20 + n % 9 / 4}",
    "named, with a clock": lambda n, row: f"millis:{n * 20},{named(row)}",
    "named, 18 channels": lambda n, row: named(row * 3, names=WIDE),
    "named, 1% damaged": lambda n, row: named(row)[: None if n % 100 else 23],
    "a line for each value": lambda n, row: named(row, ">{}:{}", "\r\n"),
    "JSON": lambda n, row: as_json(row),
    "JSON, extra keys": lambda n, row: as_json(row, board="left", ok=True, temp=20 + n % 9 / 4),
    "JSON, with a clock": lambda n, row: as_json(row, millis=n * 20),
    "JSON, nested": lambda n, row: json.dumps(
        {"acc": row[:3], "gyro": dict(zip("xyz", row[3:], strict=True))}
    ),
    "JSON, 18 channels": lambda n, row: as_json(row * 3, WIDE),
    "JSON, 1% damaged": lambda n, row: as_json(row)[: None if n % 100 else 23],
    "WitMotion": lambda n, row: frame(0x51, row[:3]) + frame(0x52, row[3:]),
}
FILES = {
    "plain": (bare(AXES), FORMS["delimited"]),
    "time, label and group": (
        f"time,{bare(AXES)},label,group",
        lambda n, row: f"{n * 20},{bare(row)},walk,ann",
    ),
    "at 62.5 Hz": (f"time,{bare(AXES)}", lambda n, row: f"{n * 16},{bare(row)}"),
    "1% damaged": (bare(AXES), lambda n, row: FORMS["delimited, 1% damaged"](n + 1, row)),
    "decimal commas": (";".join(AXES), lambda n, row: ";".join(map(str, row)).replace(".", ",")),
    "ISO times": (f"time,{bare(AXES)}", lambda n, row: f"{np.datetime64(n * 20, 'ms')},{bare(row)}"),
}


def printed(form, count):
    rows = simulation.simulate("walking", count // simulation.WINDOW, 0).tolist()
    said = (form(n, row) for n, row in enumerate(rows))
    return [line if isinstance(line, bytes) else line.encode() + b"\r\n" for line in said]


def in_turns(*rivals, rounds=7):
    """The least CPU time of each."""

    def once(work):
        began = time.process_time()
        work()
        return time.process_time() - began

    return np.min([[*map(once, rivals)] for _ in range(rounds)], axis=0)


def cpu(work, *arguments):
    return in_turns(partial(work, *arguments), rounds=3)[0]


def show(name, *figures):
    print(
        f"{name:28}"
        + "".join(f"{figure:>14{'' if isinstance(figure, str) else '.2f'}}" for figure in figures)
    )


def feed(config, chunks):
    front_end = FrontEnd(config)
    windows = sum(len(cut.times) for chunk in chunks for cut in front_end.feed(0, chunk, 0.0))
    assert windows


def delimited_script(lines, names):
    return [[float(field) for field in line.split(",")] for line in lines]


def named_script(lines, names):
    rows = []
    for line in lines:
        try:
            sample = dict(field.split(":") for field in line.split(","))
            rows.append([float(sample[name]) for name in names])
        except ValueError, KeyError:
            continue
    return rows


def spaced_script(lines, names):
    samples = (dict(field.split(": ") for field in line.split(", ")) for line in lines)
    return [[float(sample[name]) for name in names] for sample in samples]


def values_script(lines, names):
    rows, sample = [], {}
    for line in lines:
        name, value = line[1:].split(":")
        sample[name] = float(value)
        if name == names[-1]:
            rows.append([sample[name] for name in names])
    return rows


def json_script(lines, names):
    rows = []
    for line in lines:
        try:
            sample = json.loads(line)
            rows.append([sample[name] for name in names])
        except ValueError, KeyError:
            continue
    return rows


def nested_script(lines, names):
    return [sample["acc"] + [sample["gyro"][axis] for axis in "xyz"] for sample in map(json.loads, lines)]


def padded_script(lines, names):
    return [[float(field) for field in line.split()[1::2]] for line in lines]


SCRIPTS = {  # what one would write for a form: a list a sample, with no check of units, limits or times
    "delimited": delimited_script,
    "named, spaces": spaced_script,
    "named, padded": padded_script,
    "named": named_script,
    "a line for each value": values_script,
    "JSON, nested": nested_script,
    "JSON": json_script,
}


def by_hand(script, names, chunks):
    rows = script(b"".join(chunks).decode().splitlines(), names)
    return [np.array(rows[start : start + 100], "f4").T for start in range(0, len(rows), 100)]


def config_for(name):
    if name == "WitMotion":
        sensors = (CONFIG.sensors[0], replace(CONFIG.sensors[1], unit="deg/s"))
        return replace(CONFIG, sources=(Source("x", format="witmotion"),), sensors=sensors)
    if "18 channels" in name:
        sensors = (replace(CONFIG.sensors[0], name="array", kind="generic", unit=None, channels=WIDE),)
        return replace(CONFIG, sources=(Source("x"),), sensors=sensors)
    return CONFIG


def decoders(_):
    show("bytes to windows, us a row", "4 kB reads", "ten times", "line by line", "a script", "its ratio")
    for name, form in FORMS.items():
        config, lines = config_for(name), [printed(form, size) for size in SIZES]
        few, many = (
            [data[at : at + 4095] for at in range(0, len(data), 4095)] for data in map(b"".join, lines)
        )
        script = SCRIPTS.get(name) or SCRIPTS.get(name.split(",")[0].replace("delimited", ""))
        rivals = [partial(by_hand, script, config.channels, many)] if script else []
        ours, *theirs = in_turns(partial(feed, config, many), *rivals) / SIZES[1] * 1e6
        short, singly = (cpu(feed, config, chunks) / SIZES[0] * 1e6 for chunks in (few, lines[0]))
        show(name, short, ours, singly, *theirs, *(each / ours for each in theirs))


def calls(_):
    """What the daemon does each time that it wakes, with the history that it keeps."""

    def wake(chunks, seconds):
        front_end = FrontEnd(CONFIG, make_windower(CONFIG, History(CONFIG)))
        for index, chunk in enumerate(chunks):
            front_end.feed(0, chunk, now := index * seconds)
            front_end.tick(now)
            front_end.due(now)

    counts = (1, 10, 25)
    show("feed, tick and due, us", *(f"{count} lines" for count in counts))
    for name in ("delimited", "delimited, with a clock", "named", "JSON"):
        lines = printed(FORMS[name], SIZES[0])
        reads = [[b"".join(part) for part in batched(lines, count, strict=False)] for count in counts]
        show(name, *(cpu(wake, r, n / 50) / len(r) * 1e6 for r, n in zip(reads, counts, strict=True)))


def files(folder):
    def windows(path):
        front_end = FrontEnd(CONFIG)
        assert [cut for block in stream(CONFIG, path) for cut in front_end.push(block)]

    show("file to windows, us a row", "20 minutes", "ten times")
    for name, (header, form) in FILES.items():
        paths = {size * 10: folder / f"{size}.csv" for size in SIZES}
        for size, path in paths.items():
            path.write_bytes(header.encode() + b"\r\n" + b"".join(printed(form, size)))
        show(name, *(cpu(windows, path) / size * 1e6 for size, path in paths.items()))
        if name == "plain":
            load = lambda path: np.loadtxt(path, "f4", delimiter=",", skiprows=1)  # noqa: E731
            show("  np.loadtxt alone", *(cpu(load, path) / size * 1e6 for size, path in paths.items()))


def drain(port, count, send=lambda: None):
    """Microseconds of CPU for each line, those of the sender included."""
    began, left = time.process_time(), count
    threading.Thread(target=send, daemon=True).start()
    with closing(port):
        while left > 0 and select.select([port], [], [], 10)[0]:
            left -= port.read().count(b"\n")
    assert left <= 0
    return (time.process_time() - began) / count * 1e6


def sources(folder):
    def serial(lines):
        master, slave = os.openpty()
        tty.setraw(slave)
        with os.fdopen(master, "wb") as board:
            return drain(
                open_source(Source(os.ttyname(slave))),
                len(lines),
                lambda: (board.writelines(lines), board.flush()),
            )

    def tcp(lines):
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = open_source(Source(f"tcp://127.0.0.1:{server.getsockname()[1]}"))
            with server.accept()[0] as board:
                return drain(port, len(lines), lambda: board.sendall(b"".join(lines)))

    def file(lines):
        (folder / "paced.csv").write_bytes(b"".join(lines))
        config = replace(CONFIG, sources=(Source(str(folder / "paced.csv"), rate_hz=100_000),))
        return drain(open_source(config.sources[0], config), len(lines))

    def mqtt(lines):
        with broker(folder) as url, listen(url) as node:
            port = open_source(Source(f"{url}/node"))
            while not select.select([port], [], [], 0.1)[0]:
                node.client.publish("node", lines[0])
            return drain(port, len(lines), lambda: [node.client.publish("node", line) for line in lines])

    def iio(lines):
        return drain(open_source(Source("iio://mpu6050", rate_hz=100_000)), len(lines))

    os.environ["FUSEWISE_IIO_ROOT"] = str(iio_tree(folder / "iio").parent)
    show("source to bytes, us a row", "2 minutes", "ten times")
    for source in (serial, tcp, file, mqtt, iio):
        show(source.__name__, *(source(printed(FORMS["delimited"], size)) for size in SIZES))


def commands(folder):
    def run(*words, given=b""):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "fusewise", *map(str, words)]
        subprocess.run(command, input=given, cwd=folder, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])

    show("commands, seconds", "usual", "ten times")
    for name in ("delimited", "JSON"):
        show(
            f"probe, {name}",
            *(run("probe", "-", "--json", given=b"".join(printed(FORMS[name], n))) for n in SIZES),
        )
    (folder / "in.toml").write_text(simulation.CONFIG.format(port="-"))
    record = ("record", "in.toml", "--label", "a", "--seconds", 9999)
    show("record", *(run(*record, given=b"".join(printed(FORMS["delimited"], size))) for size in SIZES))
    hours = [simulation.write_recordings(folder / str(people), range(people), 90) for people in (4, 40)]
    show("inspect, 1 and 10 hours", *(run("inspect", recordings) for recordings in hours))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (decoders, calls, files, sources, commands)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
