"""Does the monitor keep up? 500 simulated devices decide once a second, watched in all three ways at once."""

import json
import os
import subprocess
import tempfile
import threading
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
import numpy as np

from rig import cpu_s, megabytes

# isort: split
from fusewise.messages import Decision, Health, State, Swap
from support.broker import Mosquitto, listen, until
from support.device import FUSEWISE

DEVICES, SECONDS = 500, 30


def said(second, device):
    now, label = time.time(), ("walking", "sitting")[(second + device) // 7 % 2]
    yield Decision("boot", second, now, label, 0.9, "aggregation", False, False)
    if (second + device) % 10 == 0:
        yield State(now, label)
        yield Swap("boot", second, now, "aggregation", "aggregation", "simulated")
        yield Health(now, "aggregation", False, {"acc": "ok", "gyro": "ok"}, {"port": 50.0}, 0, [])


def measure(stack, server):
    def monitor(*options, **pipes):
        process = stack.enter_context(subprocess.Popen([*FUSEWISE, "monitor", server.url, *options], **pipes))
        stack.callback(process.terminate)
        return process

    def read_lines():
        for line in map(json.loads, views["json"].stdout):
            if line["topic"] == "decision":
                delays.append(time.time() - line["time"])

    def read_screen():
        with suppress(OSError):
            while True:
                frames.append(os.read(screen, 65536))

    screen, terminal = os.openpty()
    views = {
        "table": monitor(
            stdout=terminal, env=os.environ | {"LINES": "50", "COLUMNS": "120", "TERM": "xterm"}
        ),
        "json": monitor("--json", stdout=subprocess.PIPE, stderr=subprocess.PIPE),
        "web": monitor("--web", "--port=0", stderr=subprocess.PIPE, text=True),
    }
    delays, frames, pages = [], [], []
    for reader in (read_lines, read_screen):
        threading.Thread(target=reader, daemon=True).start()
    views["json"].stderr.readline()
    address = views["web"].stderr.readline().split()[-1] + f"fleet.json?device=d{DEVICES - 1}"
    until(lambda: frames)
    client = stack.enter_context(listen(server.url, "nobody")).client
    before, start = {name: cpu_s(process) for name, process in views.items()}, time.monotonic()
    for second in range(SECONDS):
        for device in range(DEVICES):
            for message in said(second, device):
                client.publish(f"fusewise/d{device}/{message.topic}", msgspec.json.encode(message), qos=1)
        time.sleep(max(0, start + second + 1 - time.monotonic()))
        pages.append(json.load(urllib.request.urlopen(address)))
    assert len(delays) == DEVICES * SECONDS
    assert pages[-1]["totals"] == {"ok": DEVICES, "degraded": 0, "offline": 0, "repeats": 0, "holes": 0}
    assert len(pages[-1]["detail"]["decisions"]) == SECONDS
    assert b"500 ok" in b"".join(frames[-20:])
    print(f"{DEVICES} devices: all {len(delays)} decisions shown, p99 {np.percentile(delays, 99):.2f} s late")
    for name, process in views.items():
        share = (cpu_s(process) - before[name]) / SECONDS
        print(f"  {name}: {share:.0%} of a core, {megabytes(process):.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(Path(scratch)) as server, ExitStack() as stack:
        measure(stack, server)
