import http.client
import io
import json
import random
import re
import subprocess
import sys
import time
from urllib.parse import urlsplit

import msgspec
import pytest
from rich.console import Console

from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.messages import (
    Decision,
    Health,
    NoData,
    State,
    StateChanged,
    Swap,
)
from fusewise.publishing.subscription import Heard, subscribe
from fusewise.tools.monitor.device import Device
from fusewise.tools.monitor.fleet import Fleet
from fusewise.tools.monitor.lines import dated, json_lines, text_lines
from fusewise.tools.monitor.presence import Availability
from fusewise.tools.monitor.sequence import Sequence
from fusewise.tools.monitor.table import HEADINGS, render
from fusewise.tools.monitor.web import web_monitor
from support.broker import Mosquitto, broker, listen, needs
from support.stories import BACK_TO_NORMAL, HEALTH_0_1_0, health, moved_and_drifting, story, tell

MONITOR = [sys.executable, "-m", "fusewise", "monitor"]


def hear(fleet, message, name="waist", retained=False):
    """The lines that it makes."""
    payload = (
        message.availability.encode() if message.topic == "availability" else msgspec.json.encode(message)
    )
    said = fleet.hear(Heard(name, message.topic, payload, retained))
    return [line for each in said for line in text_lines(fleet.devices[name], each, retained)]


def table(fleet, width=200):
    console = Console(file=io.StringIO(), width=width)
    console.print(render(fleet, width, 30))
    return console.file.getvalue()


@pytest.fixture
def now(monkeypatch):
    """The monitor's clock, which is `now[0]`."""
    moment = [1e9]
    monkeypatch.setattr(time, "time", lambda: moment[0])
    return moment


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
        (State(2e9, "lying", None, 0.6), 0.6),
        (State(1e9, "lying", None, 0.6), None),
        (State(1e9, "walking", None, 0.6), 0.87),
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
        assert not fleet.hear(Heard("a", topic, payload, False))
    assert not fleet.devices


def test_changes_of_state_do_not_crowd_out_a_swap():
    device, swap = Device("waist"), Swap("b", 0, 0, "all", "other", "why")
    for event in [swap, *(StateChanged("b", seq, 0, "a", "b", None) for seq in range(500))]:
        device.take(event)
    assert (device.events[0], device.events[-1].seq, len(device.events)) == (swap, 499, 21)


def test_no_device_can_drive_the_terminal():
    fleet, lines = Fleet(), []
    for message in story(label="[red]\x1b[2J\x9b\n", sensor="\x1b]0;x\x07"):
        lines += hear(fleet, message, retained=isinstance(message, State))
    for text in ("".join(lines), table(fleet).replace("\n", "")):
        assert text.isprintable()
        assert r"[red]\x1b[2J" in text
        assert "swap: all → without-gyro" in text
    assert "1 duplicates, 2 missing" in table(fleet)


def test_remounting_and_drift_in_the_terminal():
    fleet = Fleet()

    def line(message):
        return "".join(hear(fleet, message)).partition("waist  ")[2]

    def row():
        return next(line for line in table(fleet).splitlines() if "●" in line)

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


@needs("mosquitto")
def test_a_broker_that_comes_late_is_waited_for_but_a_refusal_is_not(tmp_path):
    server = Mosquitto(tmp_path)
    with pytest.raises(UserError, match="cannot be reached"), subscribe(Mqtt(server.url), print):
        pass
    with subprocess.Popen([*MONITOR, server.url], stderr=subprocess.PIPE, text=True) as monitor:
        try:
            assert "cannot be reached" in monitor.stderr.readline()
            with server:
                assert any("Listening" in line for line in monitor.stderr)
            assert "was lost" in monitor.stderr.readline()
        finally:
            monitor.terminate()
    with Mosquitto(tmp_path, "listener {port} 127.0.0.1\nallow_anonymous false\n") as closed:
        done = subprocess.run([*MONITOR, closed.url], capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.count("refused") == 1


def test_what_the_broker_has_kept_is_no_sign_of_life(now):
    fleet, kept = Fleet(), [Availability("online"), State(1e9 - 500, "walking"), health(1e9 - 90)]
    lines = [line for message in kept for line in hear(fleet, message, retained=True)]
    for text in (lines[-1], table(fleet, 80)):
        assert f"waist  silent, last heard {dated(1e9 - 90)}" in text
    assert "0 ok, 0 degraded, 1 silent" in table(fleet) and "2 ok" not in table(fleet)

    ahead = health(2e9)
    assert not hear(fleet, ahead)  # its clock was merely wrong
    assert fleet.devices["waist"].status == "ok"
    now[0] += 30
    hear(fleet, ahead, retained=True)  # as after the broker's restart
    assert fleet.devices["waist"].status == "silent" and not fleet.check()
    assert f"fell silent (last heard {dated(1e9)})" in table(fleet)
    assert hear(fleet, health(2e9 + 30))[0].endswith("waist  is heard again")
    now[0] += 1
    hear(fleet, Availability("offline"))
    assert f"offline, last heard {dated(1e9 + 30)}" in table(fleet) and "went offline" in table(fleet)


def test_a_standing_fault_is_dated_and_outlasts_the_events(now):
    fleet, expected = Fleet(), f"waist  gyro: dead axis, since {dated(9e8)}"
    assert hear(fleet, health(1e9, since=9e8, gyro="dead_axis"), retained=True)[0].endswith(expected)
    for seq in range(100):
        hear(fleet, Swap("b", seq, 1e9, "a", "b", "left_acc: wrong_scale, gyro recovered"))
    assert expected in table(fleet, 80) and "(left_acc: wrong scale, gyro recovered)" in table(fleet)


def test_only_an_outage_is_a_gap(now):
    device = Device("waist")

    def gap_before(boot, seq, after_s):
        now[0] += after_s
        device.take(Decision(boot, seq, now[0], "x", 1, "all", False, False))
        return list(device.history.with_gaps())[-1].gap

    assert gap_before("a", 7, 0) is None
    assert gap_before("a", 8, 20) is None  # as between triggered windows
    device.take(NoData("a", 9, now[0]))
    assert gap_before("a", 9, 5) == "no data"
    assert gap_before("a", 11, 2) == "1 missing"
    assert gap_before("a", 10, 0) is None  # it came late
    assert gap_before("a", 12, 60) == "not heard"
    device.take(Availability("offline"))
    device.take(Availability("online"))
    assert gap_before("a", 13, 1) is None  # it came from the outbox
    assert gap_before("b", 0, 1) == "restarted"


def test_an_anomaly_score_is_passed_on_where_there_is_one():
    fleet, fields = Fleet(), ("b", 0, 1e9, "normal", 0.9, "all", False, False)
    assert hear(fleet, Decision(*fields, anomaly=1.5))[0].endswith("anomaly 1.50)")
    for payload in (b',"anomaly":1.5}', b"}"):
        sent = msgspec.json.encode(Decision(*fields)).replace(b',"anomaly":null}', payload)
        [heard] = fleet.hear(Heard("waist", "decision", sent, False))
        assert ('"anomaly":null' in next(json_lines(fleet.devices["waist"], heard, False))) == (
            payload == b"}"
        )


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


def test_a_narrow_terminal_keeps_headings_whole_and_long_names_apart():
    fleet = Fleet()
    for name in ("waist", "the-long-name-of-a-device-in-hall-1", "the-long-name-of-a-device-in-hall-2"):
        hear(fleet, Health(1, "pool-without-gyro", False, {"gyro": "unlike_training"}, {}, 0, []), name)
        hear(fleet, State(1, f"exercising on a cross trainer {name[-1]}"), name)
    headings, _, first, second, third = table(fleet, 80).splitlines()[2:7]
    assert set(headings.split()) == set(HEADINGS) - {"Duplicates"} and "● waist " in third
    assert re.search(r"● the\S*…\S*-1 +exer.*….*er 1 ", first) and "-2 " in second
