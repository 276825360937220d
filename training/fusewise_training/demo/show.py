"""The demo: a simulated IMU whose gyroscope freezes, through a port, the daemon and a broker."""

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

from fusewise.config import Config, load_config
from fusewise.messages import Decision, Swap
from fusewise.model.loading import load_model
from fusewise.publishing.subscription import Heard, subscribe
from fusewise.replaying import replay
from fusewise_training.demo import simulation
from fusewise_training.fitting.playback import decisions
from fusewise_training.report.drills import Drill
from fusewise_training.train import train

SCRIPT = {"resting": 4, "walking": 8, "stairs": 7, "running": 7, "cycling": 7}  # windows of each
BROKEN = range(8, 26)
PEOPLE, WINDOWS_EACH, STRANGER = range(4), 13, 9
PATIENCE_S = 30
PARTS = 10  # in which a window is sent


def prepare(folder: Path, port: str, broker: int) -> Path:
    path = folder / "demo.toml"
    path.write_text(simulation.CONFIG.format(port=port) + f'\n[mqtt]\nurl = "mqtt://127.0.0.1:{broker}"\n')
    train(
        load_config(path),
        simulation.write_recordings(folder / "recordings", PEOPLE, WINDOWS_EACH),
        report=False,
    )
    return path


def perform(path: Path, write: Callable[[bytes], object], window_s: float, console: Console) -> Drill:
    """Stream a person whom training never saw, a window in `window_s`, and print what the broker brings."""
    config = load_config(path)
    samples = np.vstack([simulation.simulate(name, count, STRANGER) for name, count in SCRIPT.items()])
    first, last = BROKEN.start * simulation.WINDOW, BROKEN.stop * simulation.WINDOW
    samples[first:last, 3:] = samples[first - 1, 3:]
    recording = simulation.write_csv(path.with_name("stream.csv"), samples)
    fixed = decisions(list(replay(config, recording, pin=load_model(config).default.name)))
    truth = [name for name, count in SCRIPT.items() for _ in range(count)]
    drill = Drill("gyroscope frozen", truth, BROKEN, [], fixed, [])
    with _running(path, config) as wait:
        console.print(f"\n[bold]{'':6}{'truth':10}{'fusewise':12}{'fixed model':14}architecture")
        due = time.monotonic()
        for seq, window in enumerate(np.split(samples, len(truth))):
            if seq in (BROKEN.start, BROKEN.stop):
                console.print(f"[yellow]      the gyroscope {'freezes' if seq in BROKEN else 'comes back'}")
            for part in np.split(window, PARTS):
                time.sleep(max(0, (due := due + window_s / PARTS) - time.monotonic()))
                write(simulation.lines(part))
            sent = time.monotonic()
            while (heard := wait(sent)).topic != "decision":
                if heard.topic == "event" and b'"swap"' in heard.payload:
                    drill.swaps.append(swap := msgspec.json.decode(heard.payload, type=Swap))
                    console.print(f"[cyan]      swap to {swap.to} ({swap.reason})")
            drill.adaptive.append(decision := msgspec.json.decode(heard.payload, type=Decision))
            ours, theirs = (_marked(each.label, truth[seq], console) for each in (decision, fixed[seq]))
            console.print(f"{seq:4}  {truth[seq]:10}{ours}{theirs}  {decision.architecture}")
    return drill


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
def _running(path: Path, config: Config) -> Iterator[Callable[[float], Heard]]:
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


def _marked(label: str, true: str, console: Console) -> str:
    correct, wrong = ("+", "x") if console.options.ascii_only else ("✓", "✗")
    return f"[green]{correct} {label:10}[/]" if label == true else f"[red]{wrong} {label:10}[/]"
