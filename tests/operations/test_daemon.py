import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from fusewise.daemon.schedule import ReadSchedule
from fusewise.publishing.spool import Spool
from fusewise_training.demo.simulation import lines, write_csv
from support.broker import Mosquitto, broker, free_port, listen, needs, until
from support.device import FUSEWISE, Device


@pytest.fixture
def stream(trained):
    """Ten windows, after the line break that a board's first, partial line ends with."""
    return b"\n" + lines(trained.stream(2)[0])


def printed(device, topic):
    whole = (device.folder / "out").read_text().split("\n")[:-1]
    return [message for message in map(json.loads, whole) if message["topic"] == topic]


def seqs(decisions):
    return [decision["seq"] for decision in decisions]


def test_every_topic_of_the_contract(trained, stream, tmp_path):
    with broker(tmp_path) as url, listen(url) as heard, Device(trained.config_path, tmp_path, url) as device:
        device.start().board.write(stream)
        assert seqs(heard.wait("decision", 10)) == list(range(10))
        process = psutil.Process(device.process.pid)
        assert [(link.status, link.raddr.port) for link in process.net_connections()] == [
            ("ESTABLISHED", int(url.rpartition(":")[2]))
        ]
        assert device.stop() == 0
        assert heard.wait("availability", 2) == ["online", "offline"]
    assert (heard.on("state")[-1]["state"], heard.on("state")[-1]["reason"]) == ("unknown", "stopped")
    assert {message.topic for message in heard} == {
        "availability",
        "info",
        "health",
        "state",
        "decision",
        "event",
    }
    assert heard.on("info")[0]["boot"] == heard.on("decision")[0]["boot"]
    assert "Traceback" not in device.log


def test_a_pipe_in_and_lines_out(trained, stream, tmp_path):
    config = trained.copy(tmp_path, port="-")
    done = subprocess.run([*FUSEWISE, "run", config], input=stream, capture_output=True, check=True)
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    assert seqs(message for message in messages if message["topic"] == "decision") == list(range(10))


def test_a_missing_port_is_waited_for(trained, stream, tmp_path):
    with Device(trained.config_path, tmp_path) as device:
        device.board.unplug()
        device.start()
        assert set(printed(device, "health")[0]["sensors"].values()) == {"silent"}
        for plugged in (1, 2):
            device.board.plug()
            device.expect("Reading", plugged)
            device.board.write(stream)
            until(lambda: len(printed(device, "decision")) == 10 * plugged)  # noqa: B023
            assert set(printed(device, "health")[-1]["sensors"].values()) == {"ok"}
            device.board.unplug()
            until(lambda: set(printed(device, "health")[-1]["sensors"].values()) == {"silent"})
        assert device.stop(signal.SIGINT) == 0
    told = [event["event_type"] for event in printed(device, "event") if event.get("sensor") == "gyro"]
    assert told == ["sensor_fault", "sensor_recovered"] * 2 + ["sensor_fault"]
    assert seqs(printed(device, "decision")) == list(range(20))
    assert "waiting for" in printed(device, "health")[-1]["last_error"]


def test_a_failed_thread_ends_the_daemon_with_its_error(trained, stream, tmp_path):
    sabotaged = """if True:
        from fusewise.publishing.publisher import Publisher
        Publisher._send_entries = lambda *_: 1 / 0
        from fusewise.cli import main
        main()"""
    with broker(tmp_path) as url:
        config = trained.copy(tmp_path, port="-", extra=f'[mqtt]\nurl = "{url}"\n')
        done = subprocess.run(
            [sys.executable, "-c", sabotaged, "run", config], input=stream, capture_output=True
        )
    assert done.returncode == 1 and b"ZeroDivisionError" in done.stderr


def test_sigterm_is_obeyed_while_nobody_reads_the_output(trained, tmp_path):
    (tmp_path / "lines").write_bytes(lines(trained.stream(200)[0]))
    with (
        (tmp_path / "lines").open() as given,
        subprocess.Popen(
            [*FUSEWISE, "run", trained.copy(tmp_path, "-")], stdin=given, stdout=subprocess.PIPE
        ) as daemon,
    ):
        until(lambda: "pipe_write" in Path(f"/proc/{daemon.pid}/wchan").read_text())
        daemon.terminate()
        assert daemon.wait(30) == 0


@pytest.mark.parametrize("command", ["run", "replay"])
def test_a_full_disk_is_named_without_a_traceback(trained, stream, tmp_path, command):
    recording = [write_csv(tmp_path / "s.csv", trained.stream(2)[0])] * (command == "replay")
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*FUSEWISE, command, trained.copy(tmp_path, "-"), *recording],
            input=stream,
            stdout=full,
            stderr=subprocess.PIPE,
        )
    assert done.returncode == 2
    assert done.stderr.endswith(b"cannot write the output: No space left on device. Make room on the disk\n")
    assert b"Traceback" not in done.stderr


@pytest.mark.parametrize("elsewhere", [False, True])
def test_the_second_run_of_a_config_refuses_and_the_first_goes_on(trained, stream, tmp_path, elsewhere):
    with broker(tmp_path) as url, listen(url) as heard, Device(trained.config_path, tmp_path, url) as device:
        device.start()
        heard.wait("health")
        options = ["--state", tmp_path / "another machine"] * elsewhere
        second = subprocess.run([*FUSEWISE, "run", device.config, *options], capture_output=True, timeout=60)
        assert second.returncode == 2 and b"Stop that one first" in second.stderr
        device.board.write(stream)
        boot = heard.wait("decision", 10)[-1]["boot"]
        assert heard.on("info")[0]["boot"] == heard.on("info")[-1]["boot"] == boot
        assert heard.on("availability")[-1] == "online"
        assert elsewhere or len(heard.on("info")) == 1


def test_a_bad_bundle_is_refused_now_and_after_a_restart(trained, stream, tmp_path):
    with Device(trained.config_path, tmp_path) as device:
        device.start().board.write(stream)
        device.reload()
        device.expect("Now running")
        device.bundle.write_bytes(device.bundle.read_bytes()[:-100])
        device.reload()
        device.expect("refused")
        device.board.write(stream)
        until(lambda: len(printed(device, "decision")) == 20)
        assert seqs(printed(device, "decision")) == list(range(20))
        good = printed(device, "info")[0]["bundle"]
        device.kill()
        device.start().expect(f"last good bundle, {good}")


def test_a_bad_bundle_with_no_predecessor_is_a_users_error(trained, tmp_path):
    config = trained.copy(tmp_path)
    (tmp_path / trained.bundle.name).write_text("not a bundle")
    done = subprocess.run([*FUSEWISE, "run", config], capture_output=True, text=True)
    assert done.returncode == 2
    assert trained.bundle.name in done.stderr


def test_requests_are_answered(trained, stream, tmp_path):
    allowed = ["pin", "unpin", "reload"]
    with (
        broker(tmp_path) as url,
        listen(url) as heard,
        Device(trained.config_path, tmp_path, url, requests=allowed) as device,
    ):

        def ask(action, **body):
            before = len(heard.on(f"response/{action}"))
            heard.client.publish(f"fusewise/{device.name}/request/{action}", json.dumps(body))
            return heard.wait(f"response/{action}", before + 1)[-1]

        device.start()
        heard.wait("availability")
        info = heard.on("info")[0]
        name = info["architectures"][-1]
        assert "nonsense" in ask("pin", architecture="nonsense")["error"]
        assert ask("pin", architecture=name, transaction=7) == {
            "status": "ok",
            "data": {"pinned": name},
            "transaction": 7,
        }
        assert ask("reload") == {"status": "ok", "data": {"bundle": info["bundle"]}}
        device.board.write(stream)
        assert {decision["architecture"] for decision in heard.wait("decision", 10)} == {name}
        assert ask("unpin")["status"] == "ok"
        until(lambda: not heard.on("health")[-1]["pinned"])
        device.bundle.unlink()
        assert ask("reload")["status"] == "error"


@needs("mosquitto")
def test_decisions_outlive_an_outage_and_a_kill(trained, stream, tmp_path):
    with Mosquitto(tmp_path) as server, Device(trained.config_path, tmp_path, server.url) as device:
        server.stop()
        device.start().board.write(stream)
        state = device.bundle.with_suffix(".state")

        def saved():
            for path in state.glob("*.outbox*"):
                (tmp_path / path.name).write_bytes(path.read_bytes())
            with suppress(sqlite3.Error), closing(Spool(tmp_path / f"{device.name}.outbox", 1e6)) as copy:
                return sum(entry.topic == "decision" for entry in copy.read(0, 1000))

        until(lambda: saved() == 10)
        device.kill()
        with listen(server.start().url) as heard:
            device.start().board.write(stream)
            decisions = heard.wait("decision", 20)
            device.kill()
            assert heard.wait("availability", 2) == ["online", "offline"]  # the will
    assert seqs(decisions) == [*range(10), *range(10)]
    assert decisions[0]["boot"] != decisions[10]["boot"]


def test_systemd_is_told_ready_with_no_port_and_no_broker(trained, tmp_path):
    address = f"fusewise-test-{os.getpid()}"
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        Device(trained.config_path, tmp_path, f"mqtt://127.0.0.1:{free_port()}") as device,
    ):
        systemd.bind(f"\0{address}")
        systemd.settimeout(60)
        device.board.unplug()
        device.start(NOTIFY_SOCKET=f"@{address}")
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
        assert device.stop() == 0


@pytest.mark.parametrize(("speed", "naps"), [(1, True), (5, False)])
def test_only_a_stream_that_keeps_to_the_clock_is_napped_on(speed, naps):
    schedule = ReadSchedule(period_s=0.02, hop_s=1)
    wakes = [
        schedule.wake_at(now := line / 50 / speed, 40, line % 50 == 0, 0.5) > now for line in range(1, 200)
    ]
    assert set(wakes[50:]) == {naps}


@pytest.mark.parametrize("work_s", [0, 0.03, 0.08])
def test_the_time_spent_deciding_counts_against_the_next_nap(work_s):
    """45 kB a second, as from six channels at 1 kHz."""
    schedule = ReadSchedule(period_s=0.001, hop_s=1)
    for read in range(1, 200):
        schedule.wake_at(now := read / 20, 2250, 0, 0.5)
    unread = (work_s + schedule.first_nap_s(now + work_s)) * 45_000
    assert unread == pytest.approx(max(4000 - 0.05 * 45_000, work_s * 45_000))  # room for waking 50 ms late


@pytest.mark.parametrize("burst", [1, 5, 25, 50])
def test_no_nap_outlasts_a_window_or_overfills_the_port(burst):
    """Lines of 60 bytes at 50 Hz, in windows of 150, on a simulated clock."""
    schedule, taken, now, wake_at, wakes = ReadSchedule(period_s=0.02, hop_s=3), 0, 0, 0, 0
    while taken < 3000:
        if wake_at > now:
            now = wake_at
            assert (min(schedule.filling_s, 1.5) * 50 + burst) * 60 < 4095
        else:
            now = (taken + burst) / 50
            schedule.arrived(burst * 60)
        sent = int(now * 50 + 1e-6) // burst * burst
        if decisions := sent // 150 - taken // 150:
            assert now - sent // 150 * 3 < 0.003
        due = min(1.5, (149 - sent % 150) * 0.02 * 0.98)
        wake_at = schedule.wake_at(now, (sent - taken) * 60, decisions, due) if sent > taken else now
        taken, wakes = sent, wakes + 1
    assert wakes < 20 * 9
