"""A port is emptied while the daemon is busy, so that a slow processor loses no samples."""

import fcntl
import json
import os
import subprocess
import sys
import time
import tty
from contextlib import suppress
from pathlib import Path

from fusewise_training.demo.simulation import WINDOW, lines
from support.broker import until
from support.device import FUSEWISE, Device

# The daemon, with a first window that takes two seconds of short steps, as a search on a slow device does.
SLOW = """
import time
from fusewise.pipeline import Pipeline
decide = Pipeline.decide
def slowly(pipeline, windows):
    until = time.monotonic() + 2 * (pipeline.seq == 0)
    while time.monotonic() < until:
        sum(range(1000))
    return decide(pipeline, windows)
Pipeline.decide = slowly
from fusewise.cli import main
main()
"""

# Many messages, printed while the timer runs.
PRINTING = """
from fusewise.daemon.draining import Drainer
from fusewise.messages import State
from fusewise.publishing.printer import Printer
with Drainer([]).slices(0):
    Printer().publish([State(0.0, "walking" * 50, None)] * 500)
"""


def test_the_port_is_emptied_during_slow_work_and_what_came_is_decided(trained, tmp_path):
    samples = trained.stream(1)[0]
    first, rest = lines(samples[:WINDOW]), lines(samples[WINDOW : 4 * WINDOW])
    with Device(trained.config_path, tmp_path) as device:
        device.start(command=[sys.executable, "-c", SLOW]).board.write(b"\n" + first)
        until(lambda: not device.board.unread())
        time.sleep(0.5)
        device.board.write(rest)
        until(lambda: not device.board.unread())

        def decisions():
            return (tmp_path / "out").read_text().count('"label"')

        assert len(rest) > 4095 and decisions() == 0
        until(lambda: decisions() == 4)


def test_a_board_that_is_unplugged_while_the_log_is_blocked_is_read_again(trained, tmp_path):
    reader, writer = os.pipe()
    with (
        Device(trained.config_path, tmp_path) as device,
        os.fdopen(reader, "rb") as log,
        os.fdopen(writer, "wb"),
    ):
        buffered = os.environ | {"PYTHONUNBUFFERED": ""}
        device.process = subprocess.Popen(
            [*FUSEWISE, "run", device.config], stdout=subprocess.DEVNULL, stderr=writer, env=buffered
        )
        until(lambda: b"Ready" in log.readline())
        os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
        device.reload()
        until(lambda: "pipe_write" in Path(f"/proc/{device.process.pid}/wchan").read_text())
        device.board.unplug()
        time.sleep(0.5)
        device.board.plug()
        os.set_blocking(reader, False)
        said = bytearray()
        until(lambda: said.extend(log.read() or b"") or b"Reading" in said or b"Traceback" in said)
        assert b"unplugged" in said and b"Traceback" not in said


def test_the_timer_cuts_no_line_short_on_a_slow_terminal():
    master, slave = os.openpty()
    tty.setraw(slave)
    said = b""
    with subprocess.Popen([sys.executable, "-u", "-c", PRINTING], stdout=slave), suppress(OSError):
        os.close(slave)
        while chunk := os.read(master, 4096):
            said += chunk
            time.sleep(0.02)
    os.close(master)
    assert len([*map(json.loads, said.splitlines())]) == 500
