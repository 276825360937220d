import json
import os
import select
import signal
import socket
import threading
from contextlib import closing

import pytest

from fusewise.base.wakeup import Wakeup
from fusewise.config.inputs import Source
from fusewise.ingest.lines import unwrap
from fusewise.sources import files, mqtt, open_source
from fusewise.sources.serial_ports import RelayedSerial
from support.boards import AXES, Sketch, csv_text, make_config, noise
from support.broker import broker, listen, until


def gather(port, enough):
    data = bytearray()
    until(lambda: data.extend(port.read()) or enough(bytes(data)))
    return bytes(data)


def to_the_end(port, error, match=None):
    data = bytearray()
    with pytest.raises(error, match=match):
        until(lambda: data.extend(port.read()))
    return bytes(data)


@pytest.mark.parametrize("opener", [open_source, RelayedSerial])
def test_a_serial_port_is_ours_alone_and_says_when_it_is_unplugged(opener):
    with Sketch(lambda _: b"1,2\n", 100) as sketch:
        opener(Source(sketch.port)).close()
        with closing(opener(Source(sketch.port))) as port:
            assert gather(port, lambda data: len(data) > 3).startswith(b"1,2\n")
            with pytest.raises(OSError, match="in use"):
                opener(Source(sketch.port))
            sketch.unplug()
            to_the_end(port, OSError)


@pytest.mark.parametrize(
    ("cause", "reason"),
    [
        ("PermissionError(13, 'Access is denied.', None, 5)", "in use"),
        ("FileNotFoundError(2)", "no such port"),
    ],
)
def test_a_windows_port_says_why_it_does_not_open(monkeypatch, cause, reason):
    def refuse(name, *_, **__):
        assert name == "COM10"
        raise OSError(f"could not open port {name!r}: {cause}")

    monkeypatch.setattr("serial.Serial", refuse)
    with pytest.raises(OSError, match=reason):
        RelayedSerial(Source(r"\\.\com10"))


def test_a_missing_port_is_an_error_to_wait_out(tmp_path):
    with pytest.raises(OSError, match="no such port"):
        open_source(Source(str(tmp_path / "ttyUSB0")))


def test_tcp_hands_over_the_last_bytes_before_it_reports_the_close(monkeypatch):
    monkeypatch.setattr(socket, "TCP_KEEPCNT", 9999, raising=False)  # an option that the system refuses
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = open_source(Source(f"tcp://127.0.0.1:{server.getsockname()[1]}"))
        with closing(port):
            with server.accept()[0] as peer:
                assert port.read() == b""
                peer.sendall(b"1,2\n" * 5000)
            assert to_the_end(port, OSError) == b"1,2\n" * 5000


def test_a_named_pipe_outlasts_its_writers(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with closing(open_source(Source(str(tmp_path / "pipe")))) as port:
        for line in (b"1\n", b"2\n"):
            (tmp_path / "pipe").write_bytes(line)
            assert (port.read(), port.read()) == (line, b"")


def test_a_file_is_played_whole_and_then_ends(tmp_path):
    (tmp_path / "walk.csv").write_text(text := csv_text(noise(20)))
    config = make_config({"url": str(tmp_path / "walk.csv")})
    with closing(open_source(config.sources[0], config)) as port:
        assert to_the_end(port, EOFError).split() == text.encode().split()


def test_a_file_keeps_to_its_own_times(tmp_path):
    (tmp_path / "walk.csv").write_text(csv_text([[n * 10, *[n] * 6] for n in range(100)], ["time_s", *AXES]))
    config = make_config({"url": str(tmp_path / "walk.csv"), "time": "time_s", "columns": []})
    with closing(open_source(config.sources[0], config)) as port:
        data = gather(port, lambda data: b"\n0," in data)
        select.select([port], [], [], 0.2)
        assert (data + port.read()).count(b"\n") < 6


def test_mqtt_messages_become_lines_and_a_retained_one_is_no_sample(tmp_path):
    with broker(tmp_path) as url, listen(url) as other:
        other.client.publish("nodes/a", b"old", qos=1, retain=True).wait_for_publish()
        with closing(open_source(Source(f"{url}/nodes/+"))) as port:
            data = gather(port, lambda data: other.client.publish("nodes/a", b"1,2") and data)
            other.client.publish("nodes/b", json.dumps({"a": [1, 2]}, indent=1))
            data += gather(port, lambda data: b"}" in data)
    first, *_, last = map(unwrap, data.decode().splitlines())
    assert (first.topic, first.text, last.topic, json.loads(last.text)) == ("a", "1,2", "b", {"a": [1, 2]})


def test_a_lost_broker_is_an_error_to_wait_out(tmp_path):
    with broker(tmp_path) as url:
        port = open_source(Source(f"{url}/nodes/a"))
    with closing(port):
        to_the_end(port, OSError)


def fail_with(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    "error", [ValueError("odd"), EOFError("odd"), SystemExit("odd"), BlockingIOError("odd")]
)
def test_whatever_ends_a_thread_is_an_error_to_wait_out(tmp_path, monkeypatch, error):
    (tmp_path / "walk.csv").write_text(csv_text(noise(20)))
    config = make_config({"url": str(tmp_path / "walk.csv")})
    monkeypatch.setattr(files, "DeviceClock", fail_with(error))
    with closing(open_source(config.sources[0], config)) as port:
        to_the_end(port, OSError, "odd")


@pytest.mark.parametrize(
    "part", ["fusewise.sources.mqtt.MqttPort._received", "paho.mqtt.client.Client.loop_misc"]
)
def test_a_failure_in_a_callback_or_in_paho_is_an_error_to_wait_out(tmp_path, monkeypatch, part):
    with broker(tmp_path) as url:
        with listen(url) as other:
            other.client.publish("nodes/a", b"1,2", qos=1, retain=True).wait_for_publish()
        monkeypatch.setattr(part, fail_with(KeyError("odd")))
        with closing(open_source(Source(f"{url}/nodes/a"))) as port:
            to_the_end(port, OSError, "odd")


def test_a_server_that_never_answers_is_not_a_quiet_broker(monkeypatch):
    monkeypatch.setattr(mqtt, "ANSWER_S", 0.05)
    monkeypatch.setattr(mqtt, "TICK_S", 0.05)
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        closing(open_source(Source(f"mqtt://127.0.0.1:{server.getsockname()[1]}/nodes/a"))) as port,
    ):
        to_the_end(port, OSError, "does not answer")


def test_closing_an_mqtt_source_ends_its_thread_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(mqtt, "TICK_S", 600)
    with broker(tmp_path) as url, listen(url) as other:
        before = set(threading.enumerate())
        with closing(open_source(Source(f"{url}/nodes/a"))) as port:
            gather(port, lambda data: other.client.publish("nodes/a", b"1,2") and data)
        assert until(lambda: set(threading.enumerate()) <= before, 10)


def test_the_bell_never_blocks_and_is_rung_by_signals_and_failed_work():
    wakeup = Wakeup()
    for _ in range(10_000):
        wakeup.wake()
    for _ in range(2):
        wakeup.clear()
    assert not select.select([wakeup], [], [], 0)[0]
    previous = signal.set_wakeup_fd(wakeup.write_fd), signal.signal(signal.SIGUSR1, lambda *_: None)
    try:
        signal.raise_signal(signal.SIGUSR1)
        assert select.select([wakeup], [], [], 10)[0]
    finally:
        signal.set_wakeup_fd(previous[0])
        signal.signal(signal.SIGUSR1, previous[1])
    assert isinstance(wakeup.after(fail_with(SystemExit())).exception(10), SystemExit)
