"""A port is emptied while the daemon is busy, so that a slow processor loses no samples."""

import sys
import time

from fusewise_training.demo.simulation import WINDOW, lines
from support.broker import until
from support.device import Device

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
