"""The whole loop with real parts: a daemon on a pseudo-terminal, a broker, and the commands."""

import json
import signal
import subprocess
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest
from msgspec.structs import replace

from fusewise.config import load_config
from fusewise.daemon import local
from fusewise.daemon.clips import Clips
from fusewise.publishing.requests import ClipBody, Request
from fusewise.recordings.reading import read_recordings
from fusewise.teaching.store import LessonStore
from fusewise.tools.clips import save
from fusewise.tools.record.writer import CsvWriter
from fusewise.tools.requesting import Device as Reached
from fusewise_training.demo.simulation import WINDOW, lines, simulate, waving, write_csv
from support.boards import Sketch, fusewise
from support.broker import Mosquitto, broker, listen, needs, until
from support.device import FUSEWISE, Device


class Rig:
    def __init__(self, device, heard):
        self.device, self.heard, self.count = device, heard, 0

    def start(self, *options, **settings):
        self.device.start(*options, **settings).board.write(b"\n")

    def play(self, samples):
        """The decisions on them."""
        before, self.count = self.count, self.count + len(samples) // WINDOW
        self.device.board.write(lines(samples))
        return self.heard.wait("decision", self.count)[before:]

    def labels(self, samples):
        return {each["label"] for each in self.play(samples)}

    def request(self, action, **body):
        count = len(self.heard.on(f"response/{action}"))
        self.heard.client.publish(f"fusewise/demo/request/{action}", json.dumps(body), qos=1)
        return self.heard.wait(f"response/{action}", count + 1)[-1]

    def teach(self, *options):
        return fusewise("teach", self.device.config, *options)


@contextmanager
def rigged(trained, folder, requests=("teach", "clip")):
    with (
        broker(folder) as url,
        listen(url) as heard,
        Device(trained.config_path, folder, url, requests=list(requests)) as device,
    ):
        yield Rig(device, heard)


def test_a_new_class_is_taught_kept_and_forgotten(trained, tmp_path):
    with rigged(trained, tmp_path) as rig:
        rig.start()
        assert all(each["novel"] for each in rig.play(waving(5, 0))[1:])
        assert "doubtful" not in {path.name for path in tmp_path.rglob("*")} and not list(
            tmp_path.rglob("*.csv")
        )
        said = rig.teach("--label", "waving", "--seconds", "10")
        assert "waving (a new class)" in said.output
        after = rig.play(waving(4, 1))
        assert {(each["label"], each["novel"]) for each in after} == {("waving", False)}
        until(lambda: rig.heard.on("state")[-1]["state"] == "waving")
        assert rig.labels(simulate("walking", 3, 100)) == {"walking"}
        assert [each["seq"] for each in rig.heard.on("decision")] == list(range(12))
        assert rig.heard.on("info")[-1]["taught"] == ["waving"]
        [event] = [each for each in rig.heard.on("event") if each["event_type"] == "taught"]
        assert (event["change"], event["lessons"], event["labels"]) == ("learnt", [1], ["waving"])

        rig.device.kill()
        rig.start()
        assert rig.labels(waving(2, 2)) == {"waving"}
        rig.device.reload()
        rig.device.expect("Now running")
        assert rig.labels(waving(2, 3)) == {"waving"}
        assert "Lesson 1 forgotten" in rig.teach("--forget").output
        assert "waving" not in rig.labels(waving(2, 4))
        assert "waving" not in rig.heard.on("info")[-1]["classes"]
    assert "Traceback" not in rig.device.log


def test_a_device_elsewhere_is_reached_through_its_broker(trained, tmp_path):
    with rigged(trained, tmp_path) as rig:
        rig.start("--state", tmp_path / ("far" * 40))  # too deep for a socket's address, too
        samples = waving(5, 0)
        rig.play(samples)
        config = load_config(rig.device.config)
        path = fusewise("clip", rig.device.config, "--seq", "3").output.strip().splitlines()[-1]
        np.testing.assert_allclose(read_recordings(config, path)[0].values, samples[300:400], atol=1e-4)
        doubtful = rig.request("clip", doubtful=True)["data"]["decisions"]
        assert len(doubtful) >= 4

        seqs = [each["seq"] for each in doubtful]
        assert rig.request("teach", label="waving", seq=seqs, boot=doubtful[0]["boot"])["status"] == "ok"
        assert rig.request("clip", doubtful=True)["data"]["decisions"] == []
        assert "at mqtt://" in (listed := rig.teach("--list").output) and "Lesson 1: waving" in listed
        assert "on this machine" in rig.teach("--list", "--state", tmp_path / ("far" * 40)).output
        rig.teach("--pull")
        assert {each.label for each in read_recordings(config, tmp_path / "recordings")} == {"waving"}
        assert "Saved 0 new" in rig.teach("--pull").output

        write_csv(tmp_path / "rowing.csv", rowing := waving(38, 0)[:, ::-1])  # several messages long
        assert "Lesson 2 learnt: rowing" in rig.teach(tmp_path / "rowing.csv").output
        rig.teach("--pull")
        pulled = {each.label: each.values for each in read_recordings(config, tmp_path / "recordings")}
        np.testing.assert_allclose(pulled["rowing"], rowing, atol=1e-6)
        assert "Lesson 2 forgotten" in rig.teach("--undo").output
        assert not LessonStore.of(config).files()
        for body, cause in [
            ({"label": " "}, "1 to 200 characters"),
            ({"label": "x", "seq": 99}, "not been made"),
            ({"label": "x", "seq": 1, "boot": "other"}, "restarted"),
            ({"label": "x", "seconds": 1e-6}, "no whole window"),
            ({"lesson": "AAAA"}, "not a lesson"),
            ({"lesson": "AAAA", "digest": "0", "start": 3}, "out of order"),
            ({"forget": 0}, "no lesson 0"),
            ({"seconds": 3}, "teach needs"),
        ]:
            response = rig.request("teach", **body, transaction=7)
            assert cause in response["error"] and response["transaction"] == 7


def test_no_signal_leaves_unless_the_config_allows_it(trained, tmp_path):
    with rigged(trained, tmp_path, ["unpin"]) as rig:
        rig.start("--state", tmp_path / "far")
        rig.play(waving(3, 0))
        for action, body in ("clip", '{"seq": 0}'), ("teach", '{"label": "x"}'):
            rig.heard.client.publish(f"fusewise/demo/request/{action}", body, qos=1)
        rig.request("unpin")
        assert not rig.heard.on("response/clip") + rig.heard.on("response/teach")
        assert 'add "clip" to [mqtt] requests' in fusewise("clip", rig.device.config, status=2).output
        assert (tmp_path / "far/demo.socket").stat().st_mode & 0o077 == 0
        assert not (tmp_path / "far/demo.lessons").exists()


@pytest.mark.parametrize("state", ["device.state", "far"])
def test_recording_leaves_no_gap_in_decisions(trained, tmp_path, state):
    with rigged(trained, tmp_path) as rig:
        rig.start("--state", tmp_path / state)
        command = [*FUSEWISE, "record", rig.device.config, "--label", "walking", "--seconds", "4"]
        samples, at = simulate("walking", 200, 100), 0
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as recorder:
            while recorder.poll() is None:
                rig.play(samples[at : (at := at + WINDOW)])
                time.sleep(0.2)
            path, said = recorder.communicate()
        assert "from demo" in said
        [recording] = read_recordings(load_config(rig.device.config), path.strip())
        first = np.abs(samples - recording.values[0]).sum(1).argmin()
        np.testing.assert_allclose(recording.values, samples[first : first + 200], atol=1e-4)
        assert [each["seq"] for each in rig.heard.on("decision")] == list(range(at // WINDOW))


# Ends the process with SIGKILL at the nth call of os.fsync after the second lesson was begun.
DYING = """
import os, signal, sys
from fusewise.cli import main
from fusewise.teaching.store import LessonStore
add, fsync, left = LessonStore.add, os.fsync, [int(os.environ["LEFT"])]
def counted(descriptor):
    left[0] -= 1
    if not left[0]:
        os.kill(os.getpid(), signal.SIGKILL)
    fsync(descriptor)
def adding(self, lesson):
    os.fsync = counted if self.files() else fsync
    return add(self, lesson)
LessonStore.add = adding
main()
"""


@pytest.mark.parametrize(("call", "kept"), [(1, ["waving"]), (2, ["waving", "rowing"])])
def test_a_kill_in_the_middle_of_a_lesson_leaves_it_whole_or_absent(trained, tmp_path, call, kept):
    with rigged(trained, tmp_path) as rig:
        rig.start(command=[FUSEWISE[0], "-c", DYING], LEFT=str(call))
        rig.play(waving(5, 0))
        rig.teach("--label", "waving")
        rig.play(waving(3, 0)[:, ::-1])
        said = fusewise("teach", rig.device.config, "--label", "rowing", "--seq", "6", status=2)
        assert "stopped before it answered" in said.output
        assert rig.device.process.wait() == -signal.SIGKILL
        rig.start()
        assert rig.labels(waving(2, 1)) == {"waving"}
        assert rig.heard.on("info")[-1]["taught"] == kept
        assert rig.heard.on("health")[-1]["last_error"] is None


def test_lessons_from_before_the_start_are_taken_over_once(trained, tmp_path):
    with rigged(trained, tmp_path, []) as rig:
        rig.teach(write_csv(tmp_path / "waving.csv", waving(5, 0)))
        for expected in ["waving"], []:
            rig.start("--state", tmp_path / "service")
            assert ("waving" in rig.labels(waving(2, 1))) == bool(expected)
            rig.teach("--forget", "--state", tmp_path / "service")
            rig.device.stop()
        other = replace(load_config(rig.device.config), name="other")
        assert not LessonStore.of(other).files()


def test_a_clip_ends_though_signal_comes_faster_than_it_is_fetched(trained, tmp_path, caplog):
    clips, config = Clips(trained.config, "boot", float), trained.config
    clips.history.add(np.zeros((30_000, 6)), 600, fresh=True)

    def slowly(action, body):
        response = Request(action).response(clips.answer(body, clips.history.end / 50))
        assert clips.history.end < 100_000
        clips.history.add(np.ones((600, 6)), (clips.history.end + 600) / 50, fresh=False)
        return response

    with closing(CsvWriter(config, tmp_path, ["recent"])) as writer:
        save(Reached("", slowly), ClipBody(seconds=25), config, writer)
    [recording] = read_recordings(config, writer.path)
    assert len(recording.values) == 1250 and not recording.values.any() and not caplog.text
    with closing(CsvWriter(config, tmp_path, ["all"])) as writer:
        save(Reached("", slowly), ClipBody(seconds=1000), config, writer)
    assert caplog.text.count("has gaps") == 1


@needs("mosquitto")
def test_recording_outlasts_a_restart_of_the_broker_and_stops_at_once_without_one(trained, tmp_path):
    def saved():
        return sum(path.read_text().count("\n") for path in tmp_path.glob("recordings/*.csv"))

    def grows():
        device.board.write(lines(samples[:10]))
        time.sleep(0.1)
        return saved() > before

    samples, before = simulate("walking", 1, 100), 0
    with (
        Mosquitto(tmp_path) as server,
        Device(trained.config_path, tmp_path, server.url, requests=["clip"]) as device,
    ):
        device.start("--state", tmp_path / "far").expect("Connected")
        command = [*FUSEWISE, "record", device.config, "--label", "walking", "--seconds", "600"]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as recorder:
            try:
                until(grows, 20)
                server.freeze()  # so that a request is lost
                time.sleep(0.5)
                server.kill()
                before = saved()
                server.start()
                until(grows, 25)
                server.kill()
                time.sleep(0.5)
                recorder.send_signal(signal.SIGINT)
                assert "Saved" in recorder.communicate(timeout=10)[1]
            finally:
                recorder.kill()


def test_the_folder_of_a_stopped_service_does_not_hinder_recording(trained, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(local, "exchange", refuse)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with Sketch(lambda at: b"0,0,1,0,0,%d\n" % (at % 3), 50) as board:
        path = trained.copy(tmp_path, board.port)
        assert "sudo" not in fusewise("record", path, "--label", "still", "--seconds", "0.2").output
    assert "Use sudo" in fusewise("record", path, "--label", "still", status=2).output
