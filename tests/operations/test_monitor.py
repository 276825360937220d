import http.client
import io
import json
import random
import subprocess
import sys
from urllib.parse import urlsplit

import msgspec
import pytest
from rich.console import Console

from fusewise.config.outputs import Mqtt
from fusewise.messages import (
    Decision,
    Drift,
    DriftEnded,
    Health,
    Info,
    Mounting,
    Remounted,
    SensorFault,
    State,
    StateChanged,
    Swap,
)
from fusewise.publishing.subscription import Heard
from fusewise.tools.monitor.fleet import Availability, Device, Fleet
from fusewise.tools.monitor.lines import text_line
from fusewise.tools.monitor.sequence import Sequence
from fusewise.tools.monitor.table import HEADINGS, render
from fusewise.tools.monitor.web import web_monitor
from support.broker import broker, free_port, listen, needs, program

MONITOR = [sys.executable, "-m", "fusewise", "monitor"]
MARKUP = "<img src=x onerror=\"document.title='run'\">[bold]{{7*7}}"


def story(label="walking", sensor="gyro", architecture="without-gyro"):
    """Decisions 0, 1, 1 and 4: one duplicate and two missing."""
    decide = lambda seq, using: Decision("b", seq, 1e9 + seq, label, 0.87, using, False, False)  # noqa: E731
    return [
        Info("b", "abc", [label], ["all", architecture], ["acc", sensor]),
        State(1e9, label),
        decide(0, "all"),
        SensorFault("b", 1, 1e9, sensor, "frozen"),
        Swap("b", 1, 1e9, "all", architecture, f"{sensor} is frozen"),
        *(decide(seq, architecture) for seq in (1, 1, 4)),
        Health(1e9, architecture, False, {"acc": "ok", sensor: "frozen"}, {"port": 50.0}, 0, [label]),
    ]


def moved_and_drifting(sensor="gyro"):
    sensors = ["acc", sensor]
    mounting = dict.fromkeys(sensors, Mounting(89.6, True))
    health = Health(1e9, "all", False, dict.fromkeys(sensors, "ok"), {}, 0, [], drift=0.8, drifting=True)
    return [
        Remounted("b", 5, 1e9, sensors, 89.6, True),
        Drift("b", 6, 1e9, 1.25),
        State(1e9, "unknown", "drift"),
        msgspec.structs.replace(health, mounting=mounting),
    ]


BACK_TO_NORMAL = [Remounted("b", 7, 1e9, ["acc", "gyro"], 0, False), DriftEnded("b", 8, 1e9)]
HEALTH_0_1_0 = (
    b'{"time":1e9,"architecture":"all","pinned":false,"sensors":{"acc":"ok"},"rate_hz":{},"bad_lines":0,'
    b'"warnings":[]}'
)


def tell(url, name, messages):
    with listen(url, "nobody") as teller:
        for message in messages:
            teller.client.publish(
                f"fusewise/{name}/{message.topic}", msgspec.json.encode(message), 1
            ).wait_for_publish()


@pytest.mark.parametrize("seed", range(20))
def test_duplicates_and_missing_decisions_are_counted_in_any_order(seed):
    chance, sequence = random.Random(seed), Sequence()
    arrivals = [("a", 0), *((chance.choice("ab"), chance.randrange(60)) for _ in range(90))]
    assert sum(sequence.is_new(*arrival) for arrival in arrivals) == len(set(arrivals))
    assert sequence.duplicates == len(arrivals) - len(set(arrivals))
    made = sum(1 + max(seq for boot, seq in arrivals if boot == which) for which in "ab")
    assert sequence.missing == made - len(set(arrivals))


@pytest.mark.parametrize(
    ("then", "confidence"),
    [
        (State(2e9, "walking"), 0.87),
        (State(2e9, "unknown", "no_data"), None),
        (State(2e9, "lying"), None),
        (Availability("offline"), None),
    ],
)
def test_a_confidence_is_shown_only_beside_the_state_that_it_is_about(then, confidence):
    device = Device("waist")
    for message in [*story(), then]:
        device.take(message)
    assert device.confidence == confidence


def test_joining_late_is_no_hole():
    sequence = Sequence()
    sequence.is_new("a", 1000)
    assert sequence.missing == 0


@pytest.mark.parametrize(
    "payload", [b"", b"\xff", b"[]", b'{"time": 1e300, "state": "x"}', b'{"x":' + b"[" * 50_000]
)
def test_rubbish_is_ignored(payload):
    fleet = Fleet()
    for topic in ("decision", "state", "event", "health", "info", "availability", "response/clip"):
        assert fleet.hear(Heard("a", topic, payload, False)) is None
    assert not fleet.devices


def test_changes_of_state_do_not_crowd_out_a_swap():
    device, swap = Device("waist"), Swap("b", 0, 0, "all", "other", "why")
    for event in [swap, *(StateChanged("b", seq, 0, "a", "b", None) for seq in range(500))]:
        device.take(event)
    assert (device.events[0], device.events[-1].seq, len(device.events)) == (swap, 499, 21)


def test_no_device_can_drive_the_terminal():
    fleet, lines = Fleet(), []
    for message in story(label="[red]\x1b[2J\x9b\n", sensor="\x1b]0;x\x07"):
        heard = fleet.hear(Heard("waist", message.topic, msgspec.json.encode(message), True))
        lines.append(text_line(fleet.devices["waist"], heard, True) or "")
    console = Console(file=io.StringIO(), width=200)
    console.print(render(fleet, 30, True))
    table = console.file.getvalue()
    for text in ("".join(lines), table.replace("\n", "")):
        assert text.isprintable()
        assert r"[red]\x1b[2J" in text
        assert "swap: all → without-gyro" in text
    assert "1 duplicates, 2 missing" in table


def test_remounting_and_drift_in_the_terminal():
    fleet = Fleet()

    def line(message):
        heard = fleet.hear(Heard("waist", message.topic, msgspec.json.encode(message), False))
        return (text_line(fleet.devices["waist"], heard, False) or "").partition("waist  ")[2]

    def row():
        console = Console(width=200, record=True, file=io.StringIO())
        console.print(render(fleet, 24, connected=True))
        return next(line for line in console.export_text().splitlines() if "●" in line)

    assert list(filter(None, map(line, moved_and_drifting() + BACK_TO_NORMAL))) == [
        "acc, gyro remounted (turned 90° and mirrored; corrected from now on)",
        "drift: the signal is no longer like training (score 1.25)",
        "acc, gyro mounted as in training again",
        "drift has ended",
    ]
    assert "unknown (drift)" in row() and "drifting; acc, gyro turned 90° and mirrored" in row()
    assert fleet.devices["waist"].status == "degraded"
    assert fleet.hear(Heard("waist", "health", HEALTH_0_1_0, False))
    assert fleet.devices["waist"].status == "ok" and "1 ok" in row() and "turned" not in row()


def test_json_lines_from_the_command(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with broker(tmp_path) as url, subprocess.Popen([*MONITOR, url, "--json"], **pipes) as monitor:
        try:
            assert "Listening" in monitor.stderr.readline()
            with listen(url, "nobody") as teller:
                for topic in ("request/clip", "response/clip", "response/teach"):
                    teller.client.publish(f"fusewise/waist/{topic}", '{"status": "ok"}', 1).wait_for_publish()
            tell(url, "waist", story())
            lines = [json.loads(monitor.stdout.readline()) for _ in story()]
        finally:
            monitor.terminate()
        assert monitor.stderr.read() == "1 duplicates, 2 missing\n"
    assert monitor.returncode == 0
    assert [line["topic"] for line in lines] == [message.topic for message in story()]
    assert {"device": "waist", "seq": 4, "repeats": 1, "holes": 2}.items() <= lines[-2].items()


def test_an_absent_broker_is_one_message():
    done = subprocess.run([*MONITOR, f"mqtt://127.0.0.1:{free_port()}"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "cannot be reached" in done.stderr


def test_the_server_gives_only_its_own_files_under_its_own_name(tmp_path):
    with broker(tmp_path) as url, web_monitor(Mqtt(url)) as address:
        assert urlsplit(address).hostname == "127.0.0.1"
        for path, host, status in [
            ("/", "localhost", 200),
            ("/../web.py", "localhost", 404),
            ("/", "a.example", 403),
        ]:
            connection = http.client.HTTPConnection(urlsplit(address).netloc)
            connection.request("GET", path, headers={"Host": host})
            assert connection.getresponse().status == status
            connection.close()


@needs("chromium")
def test_the_page_in_a_browser(tmp_path):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with broker(tmp_path) as url, web_monitor(Mqtt(url)) as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(address)
        expect(page.get_by_text("Waiting for a device")).to_be_visible()

        tell(url, "waist", story())
        expect(page.locator("#now .bad")).to_have_text("gyro · frozen")
        expect(page.locator(".answer")).to_have_text("walking")
        expect(page.locator(".gauge")).to_contain_text("87%")
        expect(page.locator("#events .swap")).to_contain_text("gyro is frozen")
        expect(page.locator("#totals")).to_contain_text("2 missing")
        expect(page.locator(".bars i")).to_have_count(3)
        expect(page.locator(".marker")).to_have_count(1)

        tell(url, "waist", moved_and_drifting())
        expect(page.locator("#now .chip")).to_have_text(
            ["drifting", "acc", "gyro", "acc, gyro turned 90° and mirrored"]
        )
        expect(page.locator("#health")).to_contain_text("Drift score0.80")
        expect(page.locator("#health .warning")).to_contain_text("has drifted")
        expect(page.locator("#events .remounted")).to_contain_text("acc, gyro remounted")
        expect(page.locator("#events .drift")).to_contain_text("score 1.25")
        tell(url, "waist", BACK_TO_NORMAL)
        with listen(url, "nobody") as teller:
            teller.client.publish("fusewise/waist/health", HEALTH_0_1_0, 1).wait_for_publish()
        expect(page.locator("#now .chip")).to_have_text(["acc"])
        expect(page.locator("#events .drift_ended")).to_contain_text("drift has ended")

        tell(url, f"z{MARKUP}", story(MARKUP * 9, MARKUP, MARKUP) + moved_and_drifting(MARKUP)[:1])
        page.locator(".card", has_text=MARKUP).click()
        expect(page.locator(".warning")).to_have_text(MARKUP * 9)
        expect(page.locator(".answer")).to_have_text(MARKUP * 9)
        assert page.locator("main img").count() == 0
        assert page.title() == "fusewise monitor"

        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.fill("#search", "WAI")
        expect(page.locator(".card")).to_have_count(1)
        assert not errors
        assert all(request.startswith(address) for request in requests)
        page.context.browser.close()


def test_a_narrow_terminal_keeps_names_and_headings_whole():
    fleet = Fleet()
    fleet.devices["waist"] = device = Device("waist")
    device.take(Health(1, "pool-without-gyro", False, {"gyro": "unlike_training"}, {}, 0, []))
    console = Console(width=80, record=True)
    console.print(render(fleet, 24, connected=True))
    headings, _, row = console.export_text().strip().splitlines()[2:]
    assert tuple(headings.split()) == HEADINGS and "● waist " in row
