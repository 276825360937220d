"""CPU time of every decoder, source and setting-up command, on simulated data of two sizes.

    python benchmarks/input_speed.py [decoders] [files] [sources] [commands]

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
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from fusewise.config import parse_config
from fusewise.config.inputs import Source
from fusewise.ingest.frontend import FrontEnd
from fusewise.recordings.reading import stream
from fusewise.sources import open_source
from fusewise_training.demo import simulation

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.boards import iio_tree
from support.broker import broker, listen

AXES = simulation.CHANNELS
CONFIG = parse_config(simulation.CONFIG.format(port="/dev/none"), Path.cwd())
SIZES = (6_000, 60_000)  # rows: two minutes at 50 Hz, and twenty


def bare(row):
    return ",".join(map(str, row))


def frame(kind, values):
    body = struct.pack("<BB4h", 0x55, kind, *(int(value * 100) for value in values), 0)
    return body + bytes([sum(body) % 256])


FORMS = {
    "delimited": lambda n, row: bare(row),
    "delimited, with a clock": lambda n, row: "millis," + bare(AXES) if n == 0 else bare([n * 20, *row]),
    "delimited, 1% damaged": lambda n, row: bare(row)[: None if n % 100 else 20],
    "semicolons": lambda n, row: ";".join(map(str, row)),
    "named": lambda n, row: ",".join(f"{name}:{value}" for name, value in zip(AXES, row, strict=True)),
    "a line for each value": lambda n, row: "\r\n".join(f">{a}:{v}" for a, v in zip(AXES, row, strict=True)),
    "JSON": lambda n, row: json.dumps(dict(zip(AXES, row, strict=True))),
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


def cpu(work, *arguments):
    def once():
        began = time.process_time()
        work(*arguments)
        return time.process_time() - began

    return min(once() for _ in range(3))


def show(name, *figures):
    print(
        f"{name:28}"
        + "".join(f"{figure:>14{'' if isinstance(figure, str) else '.2f'}}" for figure in figures)
    )


def feed(config, chunks):
    front_end = FrontEnd(config)
    windows = sum(len(cut.times) for chunk in chunks for cut in front_end.feed(0, chunk, 0.0))
    assert windows


def by_hand(chunks):
    """What a script does: a float for each field, and an array for each window."""
    rows = [[float(field) for field in line.split(b",")] for line in b"".join(chunks).splitlines()]
    return [np.array(rows[start : start + 100], "f4").T for start in range(0, len(rows), 100)]


def decoders(_):
    show("bytes to windows, us a row", "4 kB reads", "ten times", "line by line")
    for name, form in FORMS.items():
        config = CONFIG
        if name == "WitMotion":
            sensors = (CONFIG.sensors[0], replace(CONFIG.sensors[1], unit="deg/s"))
            config = replace(CONFIG, sources=(Source("x", format="witmotion"),), sensors=sensors)
        lines = [printed(form, size) for size in SIZES]
        reads = [[data[at : at + 4095] for at in range(0, len(data), 4095)] for data in map(b"".join, lines)]
        times = [cpu(feed, config, chunks) / size * 1e6 for chunks, size in zip(reads, SIZES, strict=True)]
        show(name, *times, cpu(feed, config, lines[0]) / SIZES[0] * 1e6)
        if name == "delimited":
            show(
                "  by hand, with no checks",
                *(cpu(by_hand, r) / n * 1e6 for r, n in zip(reads, SIZES, strict=True)),
            )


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
    parts = {part.__name__: part for part in (decoders, files, sources, commands)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
