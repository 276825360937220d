import json
import signal
import socket
import time
from collections import deque
from contextlib import closing, contextmanager

import pytest
from jinja2 import Template

from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.messages import Decision, Event, Health, Info, Mounting, State
from fusewise.publishing import link
from fusewise.publishing.client import make_client
from fusewise.publishing.publisher import Publisher
from fusewise.publishing.requests import parse_request
from fusewise.publishing.retained import Retained
from fusewise.tools.monitor.retire import retire
from fusewise_training.demo.broker import embedded_broker
from support.broker import Mosquitto, Proxy, broker, guarded, listen, needs, only_mqtt3, until

INFO = Info("boot", "abc", ["walking", "lying"], ["aggregation"], ["acc"])


def decisions(numbers):
    return [Decision("boot", seq, 1.0, "walking", 0.9, "aggregation", False, False) for seq in numbers]


@contextmanager
def publishing(url, folder, info=INFO, **settings):
    said, asked = [], []
    publisher = Publisher("waist", Mqtt(url, **settings), folder / "state", said.append, asked.append)
    publisher.said, publisher.asked = said, asked
    publisher.publish([info, State(1.0, "walking")])
    publisher.start()
    try:
        yield publisher
    finally:
        publisher.close()


def seqs(transcript):
    return [decision["seq"] for decision in transcript.on("decision")]


def test_the_contract_holds_on_the_embedded_broker(tmp_path):
    with embedded_broker() as port, listen(url := f"mqtt://127.0.0.1:{port}") as heard:
        with publishing(url, tmp_path) as publisher:
            publisher.publish(decisions(range(150)))
            heard.wait("decision", 150)
        assert heard.wait("availability", 2) == ["online", "offline"]
        assert seqs(heard) == list(range(150))


def test_only_the_retained_topics_greet_a_latecomer_until_retired(tmp_path):
    with broker(tmp_path) as url:
        with listen(url) as heard, publishing(url, tmp_path) as publisher:
            publisher.publish(decisions([0]))
            heard.wait("decision")
        with listen(url) as late:
            until(lambda: len(late) >= 3)
            assert {message.topic for message in late} == {"info", "state", "availability"}
        retire(Mqtt(url), "waist")
        with listen(url) as later:
            later.client.publish("fusewise/other/state", b"{}")
            until(lambda: later)
            assert [message.device for message in later] == ["other"]


@needs("mosquitto")
def test_a_login_that_may_only_read_is_told_that_it_cannot_retire(tmp_path):
    with guarded(tmp_path, "topic read fusewise/#") as server, pytest.raises(UserError, match="not cleared"):
        retire(Mqtt(server.url, username="waist"), "waist")


@needs("mosquitto")
def test_a_backlog_survives_a_restart_and_never_overwrites_state(tmp_path):
    with Mosquitto(tmp_path) as server:
        server.stop()
        with publishing(server.url, tmp_path) as publisher:
            publisher.publish([State(2.0, "stale"), *decisions(range(500))])
            until(lambda: publisher.backlog == 500 and publisher.said)
        assert "cannot be reached" in publisher.said[0]
        server.start()
        with listen(server.url) as heard, publishing(server.url, tmp_path) as publisher:
            publisher.publish(decisions(range(500, 510)))
            heard.wait("decision", 510)
            assert seqs(heard) == list(range(510))
            assert [state["state"] for state in heard.on("state")] == ["walking"]
            until(lambda: publisher.backlog == 0)


@needs("mosquitto")
def test_what_a_frozen_broker_took_to_its_grave_is_sent_again(tmp_path):
    with Mosquitto(tmp_path) as server, publishing(server.url, tmp_path) as publisher:
        with listen(server.url) as heard:
            heard.wait("availability")
        server.freeze()
        publisher.publish(decisions(range(300)))
        until(lambda: publisher.backlog == 300)
        server.kill()
        server.start()
        until(lambda: publisher.backlog == 0)
        with listen(server.url) as heard:  # the new broker had no retained messages
            assert heard.wait("state")[0]["state"] == "walking"
            assert heard.wait("availability") == ["online"]
        assert publisher.dropped == 0


@needs("mosquitto")
def test_a_broker_with_a_quota_gets_everything_in_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr(link, "ANSWER_S", 1.0)
    taken = deque([-1.0] * 100, 100)

    def within_quota(packet):
        """Like AWS IoT: a publish past 100 a second is neither passed on nor acknowledged."""
        allowed = packet[0] >> 4 != 3 or time.monotonic() - taken[0] > 1
        taken.extend([time.monotonic()] * allowed)
        return allowed

    with (
        Mosquitto(tmp_path) as server,
        closing(Proxy(server.port, within_quota)) as proxy,
        listen(server.url) as heard,
        publishing(proxy.url, tmp_path) as publisher,
    ):
        publisher.publish(decisions(range(220)))
        until(lambda: len(set(seqs(heard))) == 220)
    assert seqs(heard) == list(range(220))
    assert len(publisher.said) == 1 and "stopped acknowledging" in publisher.said[0]


@needs("mosquitto")
@pytest.mark.parametrize(
    ("passes", "rules", "queue"),
    [
        (bool, "topic readwrite other/#", 1000),
        (bool, "topic readwrite other/#", 0),
        (bool, "topic readwrite fusewise/waist/state\ntopic readwrite fusewise/waist/availability", 1000),
        (only_mqtt3, "topic readwrite other/#", 1000),
    ],
    ids=["none", "none, and it hangs up", "some", "none, under 3.1.1"],
)
def test_what_access_rules_would_drop_is_kept_until_they_are_mended(
    tmp_path, monkeypatch, passes, rules, queue
):
    monkeypatch.setattr(link, "ANSWER_S", 2.0)
    with (
        guarded(tmp_path, rules, queue) as server,
        closing(Proxy(server.port, passes)) as proxy,
        listen(server.url) as heard,
        publishing(proxy.url, tmp_path, username="waist", home_assistant=False) as publisher,
    ):
        publisher.publish(decisions(range(150)))
        until(lambda: publisher.backlog == 150 and publisher.said)
        assert "access rules must let this login read and write fusewise/waist/#" in publisher.said[0]
        (tmp_path / "rules").write_text("topic readwrite #\nuser waist\ntopic readwrite #\n")
        server.process.send_signal(signal.SIGHUP)
        heard.wait("decision", 150), heard.wait("info")
    assert seqs(heard) == list(range(150))


@needs("mosquitto")
@pytest.mark.parametrize("queue", [0, 1000])
def test_a_login_that_may_only_write_its_own_topics_is_enough(tmp_path, queue):
    with (
        guarded(tmp_path, "topic write fusewise/waist/#", queue) as server,
        listen(server.url) as heard,
        publishing(server.url, tmp_path, username="waist") as publisher,
    ):
        publisher.publish(decisions(range(150)))
        heard.wait("decision", 150)
    assert publisher.backlog == 0
    assert "drops homeassistant/device/waist/config" in publisher.said[0]


@needs("mosquitto")
@pytest.mark.parametrize(
    ("limit", "passes"),
    [("max_packet_size 1000\n", bool), ("", lambda packet: b"homeassistant/device" not in packet)],
    ids=["it hangs up", "it never answers"],
)
def test_discovery_that_the_broker_cannot_take_holds_nothing_up(tmp_path, monkeypatch, limit, passes):
    monkeypatch.setattr(link, "ANSWER_S", 1.0)
    with (
        Mosquitto(tmp_path, Mosquitto.OPEN + limit) as server,
        closing(Proxy(server.port, passes)) as proxy,
        listen(server.url) as heard,
        publishing(proxy.url, tmp_path) as publisher,
    ):
        publisher.publish(decisions(range(20)))
        heard.wait("decision", 20), heard.wait("state")
    assert "will not take homeassistant/device/waist/config" in publisher.said[-1]


@pytest.mark.parametrize(
    "reply", [b"HTTP/1.1 400 Bad Request\r\n\r\n" * 9, b"\x30\x01\x00", b"\x90\x01\x00", b""]
)
def test_a_server_that_is_no_broker_is_tried_again(tmp_path, reply):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        with publishing(f"mqtt://127.0.0.1:{server.getsockname()[1]}", tmp_path) as publisher:
            for _ in range(3):  # one round tries both versions of MQTT
                with server.accept()[0] as peer:
                    peer.recv(999)
                    peer.sendall(reply)
    assert "hung up" in publisher.said[0]


def test_home_assistant_is_told_again_when_it_restarts(tmp_path):
    with broker(tmp_path) as url, listen(url) as heard:
        found = []
        heard.client.message_callback_add("homeassistant/#", lambda *call: found.append(call[2]))
        heard.client.subscribe("homeassistant/device/+/config")
        with publishing(url, tmp_path):
            until(lambda: found and heard.on("availability"))
            heard.client.publish("homeassistant/status", "online")
            until(lambda: len(found) == 2 and len(heard.on("state")) == 2)
    assert found[0].topic == "homeassistant/device/waist/config"
    assert json.loads(found[0].payload)["components"]["state"]["options"] == ["walking", "lying"]


@pytest.mark.parametrize(
    ("order", "loser"),
    [("oy", "young"), ("o-y", "young"), ("oy-", "young"), ("yo", "old"), ("y-", "young"), ("o" * 30, None)],
)
def test_of_two_devices_with_one_name_exactly_one_gives_way(order, loser):
    """They connect in this order, and then in turn. At `-` the broker forgets everything."""
    devices = {"o": ("old", 1.0), "y": ("young", 2.0)}
    sides, kept = {key: Retained("waist", Mqtt("mqtt://host")) for key in devices}, None
    for now, key in enumerate(order + "oy" * 9 * bool(loser)):
        if key == "-":
            kept = None
            continue
        (boot, started), side = devices[key], sides[key]
        side.update(Health(now, "", False, {}, {}, 0, [], boot=boot, started=started))
        side.connected()
        try:
            if kept:
                side.found("fusewise/waist/health", kept)
        except UserError:
            assert boot == loser
            return
        kept = side.payloads["fusewise/waist/health"]
    assert not loser


def rendered(component, payload):
    return Template(component["value_template"]).render(value=payload, value_json=json.loads(payload))


def test_home_assistant_follows_sensors_by_name_and_forgets_those_that_are_gone(tmp_path):
    with broker(tmp_path) as url, listen(url) as heard:
        found = []
        heard.client.message_callback_add("homeassistant/#", lambda *call: found.append(call[2].payload))
        heard.client.subscribe("homeassistant/device/+/config")
        with publishing(url, tmp_path, Info("old", "abc", ["walking"], [], ["gyro", "acc"])):
            heard.wait("state")
        with publishing(url, tmp_path):
            until(
                lambda: (
                    json.loads(found[-1])["components"].get("sensor_gyro") == {"platform": "binary_sensor"}
                )
            )
    old, health = json.loads(found[0])["components"], '{"sensors": {"acc": "frozen", "mag": "ok"}}'
    assert [rendered(old[f"sensor_{name}"], health) for name in ("acc", "gyro")] == ["ON", "None"]
    event = '{"event_type":"no_data"}'
    assert [rendered(old["event"], each) for each in (event, event[:-1] + ',"late":true}')] == [event, ""]


def test_home_assistant_shows_drift_and_mounting(tmp_path):
    mounting = {"acc": Mounting(89.6, False), "gyro": Mounting(180, True)}
    health = Health(1, "pool", False, {}, {}, 0, [], drift=0.8349, drifting=True, mounting=mounting)
    with broker(tmp_path) as url, listen(url) as heard:
        found = []
        heard.client.message_callback_add("homeassistant/#", lambda *call: found.append(call[2].payload))
        heard.client.subscribe("homeassistant/device/+/config")
        with publishing(url, tmp_path) as publisher:
            publisher.publish([health])
            until(lambda: found and any(each["architecture"] == "pool" for each in heard.on("health")))
    entities, sent = json.loads(found[0])["components"], heard.on("health")[-1]

    def shown(payload):
        return [rendered(entities[key], json.dumps(payload)) for key in ("drift", "drift_score", "mounting")]

    assert shown(sent) == ["ON", "0.83", "acc turned 90°, gyro turned 180° and mirrored"]
    assert shown(sent | {"drift": 1.2, "drifting": False, "mounting": {}}) == ["OFF", "1.2", "as trained"]
    assert shown({"sensors": {}}) == ["OFF", "None", "as trained"]  # as version 0.1.0 sends it
    many = {f"sensor{index}": sent["mounting"]["gyro"] for index in range(16)}
    assert len(shown({"mounting": many})[2]) == 255
    attributes = Template(entities["mounting"]["json_attributes_template"]).render(value_json=sent)
    assert json.loads(attributes) == {"sensors": sent["mounting"]}
    assert set(entities["event"]["event_types"]) == {
        kind.__struct_config__.tag for kind in Event.__subclasses__()
    }


@pytest.mark.parametrize("allowed", [(), ("unpin",), ("pin", "unpin")])
def test_only_live_and_allowed_requests_are_passed_on(tmp_path, allowed):
    with broker(tmp_path) as url, listen(url) as heard:
        ask = lambda action, **how: heard.client.publish(f"fusewise/waist/request/{action}", b"{}", 1, **how)  # noqa: E731
        ask("unpin", retain=True).wait_for_publish()
        with publishing(url, tmp_path, requests=allowed) as publisher:
            heard.wait("availability")
            for action in ("reload", "pin", "unpin"):
                ask(action)
            heard.client.publish("homeassistant/status", "online", 1)  # answered after all of those
            heard.wait("state", 2)
    assert tuple(request.action for request in publisher.asked) == allowed


@pytest.mark.parametrize(
    "payload",
    [b"", b"{}", b"[]", b"\xff", b'{"architecture": 1}', b'{"path": "x"}', b"[" * 1000, b" " * 2000],
)
def test_a_bad_request_has_a_problem(payload):
    assert parse_request("pin", payload).problem


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "mqtt://me:hunter2@host"},
        {"url": "host"},
        {"url": "http://host"},
        {"url": "mqtt://host:port"},
        {"url": "mqtt://host?password=hunter2"},
        {"url": "mqtt://a..b"},
        {"url": "mqtt://host", "ca_file": "ca.crt"},
        {"url": "mqtt://host", "password_env": "hunter2"},
    ],
)
def test_bad_settings_are_refused_without_repeating_a_secret(settings):
    with pytest.raises(ValueError) as refusal:
        make_client(Mqtt(**settings))
    assert "hunter2" not in str(refusal.value)
