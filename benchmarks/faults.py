"""Break the broker, the port, the daemon and the clock, and check that the promises hold."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from itertools import cycle, islice

from paho.mqtt.client import CallbackAPIVersion, Client

import rig
from faults_tap import tap
from rig import megabytes

# isort: split
from fusewise.config import load_config
from fusewise.config.outputs import Mqtt
from fusewise.publishing.subscription import subscribe
from support.broker import Mosquitto, example_settings, listen, login, until
from support.device import Device

# The daemon, with a wall clock that SIGUSR1 moves by hours.
JUMPY = """
import itertools, signal, time
real, offsets, offset = time.time, itertools.cycle([5, -7, 30, 0, -2]), [0]
signal.signal(signal.SIGUSR1, lambda *_: offset.append(next(offsets)))
time.time = lambda: real() + 3600 * offset[-1]
from fusewise.cli import main
main()
"""


def firsts(decisions, boot=None):
    """Each `seq` once, in the order in which it first came."""
    return list(dict.fromkeys(each["seq"] for each in decisions[:] if boot in (None, each["boot"])))


def feed(device, windows, count, gap_s=0.05):
    """Gives when each window was written."""
    times = []
    for window in islice(windows, count):
        device.board.write(window)
        times.append(time.monotonic())
        time.sleep(gap_s)
    return times


def outages(bench, folder):
    windows, chance, made = cycle(bench.windows()), random.Random(0), 0
    with (
        Mosquitto(folder) as server,
        tap(server) as (url, acknowledged),
        Device(bench.config(), folder, url) as device,
    ):
        device.start()
        for turn in range(20):
            until(lambda: len(firsts(acknowledged)) == made)  # noqa: B023
            (server.freeze if turn % 2 else server.kill)()
            made += len(feed(device, windows, chance.randint(2, 30)))
            until(lambda: not device.board.unread())
            device.board.unplug()
            time.sleep(35 if turn == 1 else chance.random())  # once, for longer than the keepalive
            device.board.plug()
            device.expect("Reading", turn + 2)
            made += len(feed(device, windows, chance.randint(2, 30)))
            if turn % 4 == 3:
                server.kill()  # while frozen, with messages unread
            (server.thaw if turn % 4 == 1 else server.start)()
        until(lambda: len(firsts(acknowledged)) >= made)
        assert firsts(acknowledged) == list(range(made))
        assert device.stop() == 0
    print(f"20 broker kills or freezes and 20 unplugs: all {made} decisions acknowledged, in order")


def restarts(bench, folder):
    windows, heard, made = cycle(bench.windows()), [], 0
    subscriber = Client(CallbackAPIVersion.VERSION2, "archive", clean_session=False)
    subscriber.username_pw_set("monitor", "monitor-secret")
    subscriber.reconnect_delay_set(1, 1)
    subscriber.on_message = lambda _client, _data, message: heard.append(json.loads(message.payload))
    with (
        Mosquitto(folder, example_settings(folder, ["hapt", "monitor"])[0]) as server,
        Device(bench.config(), folder, server.url, **login(folder, "hapt")) as device,
    ):
        subscriber.connect("127.0.0.1", server.port)
        subscriber.subscribe("fusewise/+/decision", qos=1)
        subscriber.loop_start()
        device.start()
        for turn in range(10):
            if turn == 5:  # away for more than the 1,000 messages that mosquitto would queue by default
                subscriber.disconnect()
                subscriber.loop_stop()
            device.expect("Connected", turn + 1)
            made += len(feed(device, windows, 200, 0.002))
            server.stop()
            made += len(feed(device, windows, 200, 0.002))
            server.start()
        subscriber.reconnect()
        subscriber.loop_start()
        until(lambda: len(firsts(heard)) >= made)
        subscriber.disconnect()
    assert firsts(heard) == list(range(made))
    print(f"10 clean restarts: a persistent subscriber got all {made} in order, {len(heard) - made} twice")


def kills(bench, folder):
    windows, chance = cycle(bench.windows()), random.Random(0)
    bundles = cycle(load_config(bench.config(name)).bundle.read_bytes() for name in ("paper", "default"))
    with (
        Mosquitto(folder) as server,
        tap(server) as (url, acknowledged),
        Device(bench.config(), folder, url) as device,
    ):
        for during in ("an outage", "a freeze", "an update"):
            worst = 0.0
            for turn in range(6):
                seen = len(acknowledged)
                device.start()
                written = feed(device, windows, 1)
                boot = until(lambda: acknowledged[seen:])[0]["boot"]  # noqa: B023
                {"an outage": server.kill, "a freeze": server.freeze, "an update": bool}[during]()
                written += feed(device, windows, chance.randint(25, 45))
                if during == "an update":  # every other time, the file is only half there
                    bundle = next(bundles)
                    device.bundle.write_bytes(bundle[: len(bundle) // (1 + turn % 3 // 2)])
                    device.reload()
                    written += feed(device, windows, chance.randint(1, 12), 0.01)
                killed = time.monotonic()
                device.kill()
                server.kill()
                server.start()
                device.start().expect("Connected")
                assert device.stop() == 0
                kept = firsts(acknowledged, boot)
                assert kept == list(range(len(kept)))
                worst = max(worst, killed - [*written, killed][len(kept)])
            assert worst < 1, worst
            print(f"kill -9 during {during}, 6 times: it restarted, and lost at most the last {worst:.2f} s")


def swaps(bench, folder):
    healthy, frozen, made = cycle(bench.windows()), cycle(bench.windows(frozen=True)), 0
    with (
        Mosquitto(folder) as server,
        listen(server.url) as heard,
        Device(bench.config(), folder, server.url) as device,
    ):
        device.start()
        for turn in range(100):
            device.reload()
            for _ in range(8):
                made += len(feed(device, frozen, 6, 0.001) + feed(device, healthy, 12, 0.001))
            device.expect("Now running", turn + 1)
        assert [decision["seq"] for decision in heard.wait("decision", made)] == list(range(made))
        count = sum(event["event_type"] == "swap" for event in heard.on("event"))
        peak = megabytes(device.process, "VmHWM")
    assert count >= 1000 and peak < 150, (count, peak)
    print(f"100 reloads, {count} swaps: all {made} decisions once and in order; a peak of {peak:.0f} MB")


def clock(bench, folder):
    windows, runs = bench.windows()[:100] + bench.windows(frozen=True)[:50] + bench.windows()[100:200], []
    for jumping in (False, True):
        with (
            Mosquitto(folder) as server,
            listen(server.url) as heard,
            Device(bench.config(), folder, server.url) as device,
        ):
            device.start(command=[sys.executable, "-c", JUMPY])
            for index, window in enumerate(windows):
                device.board.write(window[:999])
                if jumping and index % 10 == 5:
                    device.process.send_signal(signal.SIGUSR1)
                time.sleep(0.01)
                device.board.write(window[999:])
            times = [decision["time"] for decision in heard.wait("decision", len(windows))]
            runs.append([each | {"time": 0, "boot": 0} for each in heard.on("decision") + heard.on("event")])
    assert max(times) - min(times) > 36 * 3600
    assert runs[0] == runs[1]
    print(f"25 jumps of the wall clock, by 2 to 37 hours: the same {len(runs[0])} decisions and events")


def week(bench, folder):
    """Every hour holds a minute with a frozen gyroscope. In each of the first six, a class is taught for 9 s.
    Clips are fetched every day."""
    windows, task = bench.windows(), bench.task()
    hour = b"".join([*islice(cycle(windows), 1180), *bench.windows(frozen=True)[:20]])
    labels, heard, sizes = task.test.labels[:1180].tolist(), Counter(), []
    with (
        Mosquitto(folder) as server,
        subscribe(Mqtt(server.url), lambda message: heard.update([message.topic])),
        Device(bench.config(), folder, server.url) as device,
    ):
        command = [os.environ.get("DEVICE_PYTHON", sys.executable), "-m", "fusewise"]
        device.start(command=command)
        sent, lessons = 0, list(dict.fromkeys(labels))

        def play(data):
            nonlocal sent
            device.board.write(data)
            sent += data.count(b"\n") // 150
            until(lambda: heard["decision"] == sent)
            sizes.append(megabytes(device.process))

        def ask(name, *words):
            subprocess.run([*command, name, device.config, *map(str, words)], check=True, capture_output=True)

        for hours in range(168):
            play(hour)
            if hours < len(lessons):
                play(b"".join(windows[(first := labels.index(lessons[hours])) : first + 4]))
                ask("teach", "--label", lessons[hours], *(f"--seq={sent - back}" for back in (3, 2, 1)))
            if hours % 24 == 0:
                ask("clip", "--seconds", 60, "--output", folder / f"{hours}.csv")
        peak = megabytes(device.process, "VmHWM")
    taught = sizes[2 * len(lessons) :]
    assert max(taught) - taught[0] < 5, sizes
    print(f"a week, {sent} decisions: {sizes[0]:.1f} MB after an hour, {taught[0]:.1f} with the lessons,")
    print(f"  {min(taught):.1f} to {max(taught):.1f} from then on; a peak of {peak:.1f}")


if __name__ == "__main__":
    rig.main(__doc__, [outages, restarts, kills, swaps, clock, week])
