"""Watching from a terminal or a pipe, until interrupted."""

import logging
import time
from collections.abc import Callable
from queue import Empty, Queue

from fusewise.config.outputs import Mqtt
from fusewise.messages import Message
from fusewise.publishing.subscription import Heard, subscribe
from fusewise.tools.monitor.fleet import Device, Fleet

log = logging.getLogger(__name__)


def print_lines(mqtt: Mqtt, device: str, line: Callable[[Device, Message, bool], str | None]) -> None:
    fleet = Fleet()
    queue: Queue[Heard] = Queue()
    with subscribe(mqtt, queue.put, device) as client:
        client.on_disconnect = lambda *_: log.warning("The broker was lost; reconnecting")
        log.info("Listening to %s", mqtt.url)
        try:
            while True:
                try:
                    heard = queue.get(timeout=0.5)  # on Windows, Ctrl-C does not end the wait
                except Empty:
                    continue
                message = fleet.hear(heard)
                if message and (text := line(fleet.devices[heard.device], message, heard.retained)):
                    print(text)
                if queue.empty():
                    print(end="", flush=True)
        finally:
            client.on_disconnect = None
            log.info("%(repeats)d duplicates, %(holes)d missing", fleet.totals())


def show_table(mqtt: Mqtt, device: str) -> None:
    from rich.live import Live

    from fusewise.tools.monitor.table import render

    fleet = Fleet()
    with subscribe(mqtt, fleet.hear, device) as client, Live(auto_refresh=False) as live:
        while True:
            live.update(render(fleet, live.console.height, client.is_connected()), refresh=True)
            time.sleep(0.5)
