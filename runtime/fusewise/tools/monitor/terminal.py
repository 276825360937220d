"""Watching from a terminal or a pipe, until interrupted."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty, Queue

from fusewise.config.outputs import Mqtt
from fusewise.messages import Message
from fusewise.publishing.subscription import Heard, subscribe
from fusewise.tools.monitor.device import Device
from fusewise.tools.monitor.fleet import Fleet
from fusewise.tools.monitor.lines import text_lines
from fusewise.tools.monitor.presence import Notice

log = logging.getLogger(__name__)

TICK_S = 0.5


def print_lines(mqtt: Mqtt, only: str, lines: Callable[[Device, Message, bool], Iterable[str]]) -> None:
    """A notice that has no place among the `lines` is logged."""
    fleet, checked = Fleet(), time.monotonic()
    queue: Queue[Heard] = Queue()

    def link(trouble: str) -> None:
        log.log(logging.WARNING if trouble else logging.INFO, "%s", trouble or f"Listening to {mqtt.url}")

    def tell(device: Device, message: Message, retained: bool = False) -> None:
        for text in (said := list(lines(device, message, retained))):
            print(text)
        if not said and isinstance(message, Notice):
            log.warning("%s", *text_lines(device, message, retained))

    with subscribe(mqtt, queue.put, only, link):
        try:
            while True:
                with suppress(Empty):
                    heard = queue.get(timeout=TICK_S)  # on Windows, Ctrl-C does not end the wait
                    for message in fleet.hear(heard):
                        tell(fleet.devices[heard.device], message, heard.retained)
                if queue.empty():
                    if time.monotonic() - checked >= TICK_S:
                        checked = time.monotonic()
                        for device, notice in fleet.check():
                            tell(device, notice)
                    print(end="", flush=True)
        finally:
            log.info("%(repeats)d duplicates, %(holes)d missing", fleet.totals())


def show_table(mqtt: Mqtt, only: str) -> None:
    from rich.live import Live

    from fusewise.tools.monitor.table import render

    fleet = Fleet()
    with subscribe(mqtt, fleet.hear, only, fleet.link), Live(auto_refresh=False) as live:
        while True:
            fleet.check()
            live.update(render(fleet, *live.console.size), refresh=True)
            time.sleep(TICK_S)
