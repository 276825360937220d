"""The demo: a simulated IMU, through a port, the daemon and a broker."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue

import msgspec
import numpy as np
from rich.console import Console

from fusewise.base.samples import Array
from fusewise.config import Config, load_config
from fusewise.messages import AnyEvent, Decision, Remounted, Swap, Taught
from fusewise.publishing.subscription import Heard, subscribe
from fusewise.tools.monitor.lines import printable, sentence
from fusewise.tools.monitor.words import swap_reason
from fusewise_training.demo import script, simulation
from fusewise_training.demo.comparison import Fixed
from fusewise_training.report.drills import Drill
from fusewise_training.train import train

PEOPLE, WINDOWS_EACH = range(4), 13
PATIENCE_S = 30
PARTS = 10  # in which a window is sent


def prepare(folder: Path, port: str, broker: int) -> Path:
    path = folder / "demo.toml"
    mqtt = f'\n[mqtt]\nurl = "mqtt://127.0.0.1:{broker}"\nrequests = ["teach", "clip"]\n'
    path.write_text(simulation.CONFIG.format(port=port) + mqtt)
    train(
        load_config(path),
        simulation.write_recordings(folder / "recordings", PEOPLE, WINDOWS_EACH),
        report=False,
    )
    return path


class Stage:
    """Sends a window in `window_s`, and prints what the broker brings. `wait` is as `running` gives it."""

    def __init__(
        self,
        write: Callable[[bytes], object],
        wait: Callable[[float], Heard],
        window_s: float,
        console: Console,
    ) -> None:
        self._write, self._wait, self._window_s, self._console = write, wait, window_s, console
        self._due = time.monotonic()
        self._swaps: list[Swap] = []

    def perform(self, samples: Array, fixed: Fixed) -> Drill:
        """The script. The drill ends where the board is turned, and its fixed model is the forest."""
        console, ours = self._console, []
        console.print(f"\n[bold]{'':6}{'truth':10}{'fusewise':12}{'best fixed':12}{'forest':14}architecture")
        for seq, window in enumerate(np.split(samples, len(script.TRUTH))):
            if seq in script.MISHAPS:
                self._say(script.MISHAPS[seq], "yellow")
            ours.append(decision := self._decide(window))
            true = script.TRUTH[seq]
            marks = "".join(
                _marked(each.label, true, console) for each in (decision, fixed.best[seq], fixed.forest[seq])
            )
            console.print(f"{seq:4}  {true:10}{marks}  {decision.architecture}")
        end = script.TURNED
        swaps = [swap for swap in self._swaps if swap.seq < end]
        return Drill(
            "gyroscope frozen", script.TRUTH[:end], script.FROZEN, ours[:end], fixed.forest[:end], swaps
        )

    def carry_on(self) -> None:
        """Until interrupted."""
        self._console.print(
            f"\nThe wearer carries on until Ctrl-C, at times {script.UNTRAINED}, which training never saw. "
            "In the page, select its doubtful clips and teach them as a new class."
        )
        for name, samples in script.rounds():
            self._say(f"the wearer is {name}" if name != "stairs" else "the wearer takes the stairs", "")
            for window in np.split(samples, len(samples) // simulation.WINDOW):
                self._decide(window)

    def _decide(self, window: Array) -> Decision:
        self._due = max(self._due, time.monotonic() - self._window_s)  # a long pause is not made up for
        for part in np.split(window, PARTS):
            self._due += self._window_s / PARTS
            time.sleep(max(0, self._due - time.monotonic()))
            self._write(simulation.lines(part))
        sent = time.monotonic()
        while (heard := self._wait(sent)).topic != "decision":
            event = msgspec.json.decode(heard.payload, type=AnyEvent) if heard.topic == "event" else None
            if isinstance(event, Swap):
                self._swaps.append(event)
                self._say(f"swap to {event.to} ({swap_reason(event.reason)})", "cyan")
            elif isinstance(event, Remounted | Taught):
                self._say(sentence(event) or "", "cyan")
        return msgspec.json.decode(heard.payload, type=Decision)

    def _say(self, text: str, style: str) -> None:
        self._console.print(f"      {printable(text)}", style=style, markup=False, emoji=False)


@contextmanager
def pseudo_terminal() -> Iterator[tuple[str, Callable[[bytes], object]]]:
    """The name of a port, and a function that sends to it."""
    import tty

    board, port = os.openpty()
    tty.setraw(port)
    with os.fdopen(board, "wb", buffering=0) as wire, os.fdopen(port, "rb"):
        yield os.ttyname(port), wire.write


@contextmanager
def loopback_server() -> Iterator[tuple[str, Callable[[bytes], object]]]:
    """The same as a board on Wi-Fi offers it, for Windows, which has no pseudo-terminals."""
    with socket.create_server(("127.0.0.1", 0)) as server, ExitStack() as stack:
        server.settimeout(PATIENCE_S)
        daemon = cache(lambda: stack.enter_context(server.accept()[0]))
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}", lambda data: daemon().sendall(data)


@contextmanager
def running(path: Path, config: Config) -> Iterator[Callable[[float], Heard]]:
    """Start the daemon. Gives a function that awaits its next message, until PATIENCE_S after a time."""
    assert config.mqtt
    messages: SimpleQueue[Heard] = SimpleQueue()
    log = path.with_suffix(".log")

    def wait(since: float) -> Heard:
        try:
            return messages.get(timeout=max(0, since + PATIENCE_S - time.monotonic()))
        except Empty:
            raise RuntimeError(f"the daemon does not answer:\n{log.read_text()}") from None

    command = [sys.executable, "-m", "fusewise", "run", str(path)]
    with (
        subscribe(config.mqtt, messages.put),
        log.open("w") as file,
        subprocess.Popen(command, stderr=file) as daemon,
    ):
        try:
            began = time.monotonic()
            while wait(began).payload != b"online":
                pass
            yield wait
        finally:
            daemon.terminate()
            daemon.wait()  # after Ctrl-C, Popen itself would wait only a moment


def _marked(label: str, true: str, console: Console) -> str:
    correct, wrong = ("+", "x") if console.options.ascii_only else ("✓", "✗")
    return f"[green]{correct} {label:10}[/]" if label == true else f"[red]{wrong} {label:10}[/]"
