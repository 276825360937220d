"""Teaching from the page: a daemon on a pseudo-terminal, a broker, the monitor and a browser."""

import http.client
import json
import re
import signal
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import msgspec
import numpy as np
import pytest
from playwright.sync_api import expect

from fusewise.config import load_config
from fusewise.config.outputs import Mqtt
from fusewise.daemon import clips
from fusewise.errors import UserError
from fusewise.messages import Decision, Info
from fusewise.publishing.requests import parse_request
from fusewise.publishing.subscription import subscribe
from fusewise.recordings.reading import read_recordings
from fusewise.tools.monitor import relay
from fusewise.tools.monitor.fleet import Fleet
from fusewise.tools.monitor.teaching import answer
from fusewise.tools.monitor.web import web_monitor
from fusewise_training.demo.simulation import CHANNELS, WINDOW, lines, simulate, waving
from support.broker import broker, listen, needs, until
from support.device import FUSEWISE, Device
from support.page import LAPTOP, PHONE, chromium, fits, opened
from support.stories import MARKUP, tell

browser = pytest.fixture(chromium, scope="module")

# A daemon that sends a window in four pages, and is killed while it writes a lesson about "fatal".
DAEMON = """
import os, signal
from fusewise.cli import main
from fusewise.daemon import clips
from fusewise.teaching.store import LessonStore
clips.PAGE_VALUES, add = 180, LessonStore.add
def adding(self, lesson):
    if lesson.stretches[0].label == "fatal":
        os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
    return add(self, lesson)
LessonStore.add = adding
main()
"""
DECISION = Decision("b", 0, 1e9, "walking", 0.4, "all", True, False)


def introduce(url, name="waist", requests=("teach", "clip")):
    tell(url, name, [Info("b", "abc", ["walking"], ["all"], ["acc"], [], list(requests)), DECISION])


def teach(panel, choice, name=None):
    panel.get_by_label("Class", exact=True).select_option(label=choice)
    if name:
        panel.get_by_label("Name of the new class").fill(name)
    panel.get_by_role("button", name="Teach").click()


def requests_in(heard):
    return [each for each in heard if each.topic.startswith("request/")]


@needs("chromium")
def test_the_whole_loop(trained, tmp_path, browser):
    with (
        broker(tmp_path) as url,
        listen(url) as heard,
        Device(trained.config_path, tmp_path, url, requests=["teach", "clip"]) as device,
        web_monitor(Mqtt(url), teach=True) as address,
        opened(browser, address) as page,
    ):

        def start():
            device.start(command=[FUSEWISE[0], "-c", DAEMON]).board.write(b"\n")

        def play(samples):
            before = len(heard.on("decision"))
            device.board.write(lines(samples))
            return {
                each["label"] for each in heard.wait("decision", before + len(samples) // WINDOW)[before:]
            }

        decision, doubtful, lessons = map(page.locator, ("#decision", "#doubtful", "#lessons"))
        start()
        play(samples := np.vstack([simulate("walking", 3, 100), waving(5, 0)]))
        expect(page.locator(".bars i")).to_have_count(8)
        assert "key" not in page.url

        page.locator(".bars i").nth(1).click()
        expect(decision.locator(".channel b")).to_have_text(list(CHANNELS))
        with page.expect_download() as download:
            decision.get_by_text("Download CSV").click()
        download.value.save_as(path := tmp_path / download.value.suggested_filename)
        [recording] = read_recordings(load_config(device.config), path)
        np.testing.assert_allclose(recording.values, samples[WINDOW : 2 * WINDOW], atol=1e-4)
        assert path.read_text().splitlines()[-1].startswith("1.98,")
        teach(decision, "running")
        expect(decision.locator(".warning").first).to_contain_text("contradicts training")
        decision.get_by_role("button", name="Undo").click()
        expect(decision).to_contain_text("Lesson 1 forgotten")

        page.set_viewport_size(PHONE)
        count = sum(each["novel"] for each in heard.on("decision"))
        expect(doubtful.locator(".sketch:has(svg)")).to_have_count(count)
        doubtful.get_by_text("Select all").click()
        doubtful.get_by_role("checkbox").first.uncheck()
        assert fits(page)
        teach(doubtful, "A new class…", MARKUP)
        expect(doubtful.locator(".done")).to_contain_text(f"{MARKUP} (a new class)")
        expect(doubtful.locator(".clip")).to_have_count(1)
        assert play(waving(2, 1)) == {MARKUP}

        play(waving(3, 0)[:, ::-1])
        lessons.get_by_role("spinbutton").fill("0.1")
        page.set_viewport_size(LAPTOP)
        teach(lessons, "A new class…", " ")
        expect(lessons.locator(".outcome")).to_contain_text("demo says:")
        lessons.get_by_role("spinbutton").fill("600")
        teach(lessons, "Background (unknown)")
        expect(lessons.locator("li b")).to_contain_text(["2. unknown", f"1. {MARKUP}"])
        page.once("dialog", lambda dialog: dialog.accept())
        lessons.get_by_role("button", name="Forget").first.click()
        expect(lessons.locator("li")).to_have_count(1)

        teach(lessons, "A new class…", "fatal")
        expect(lessons.locator(".outcome")).to_contain_text(re.compile("demo is offline.*may or may not"))
        assert device.process.wait() == -signal.SIGKILL
        expect(doubtful).to_contain_text("demo is offline")
        start()
        expect(lessons.locator("li b")).to_contain_text([f"1. {MARKUP}"])
        assert play(waving(2, 2)) == {MARKUP}
        decision.get_by_text("Later").click()
        expect(decision.locator(".error")).to_contain_text("its recent signal is gone")
        teach(decision, "walking")
        expect(decision.locator(".outcome")).to_contain_text("has restarted")
        expect(lessons.locator("li")).to_have_count(1)
        assert page.locator("main img").count() == 0


@needs("chromium")
def test_the_page_says_why_it_cannot_teach(tmp_path, browser, monkeypatch):
    monkeypatch.setattr(relay, "PATIENCE_S", {"clip": 0.2, "teach": 0.2})
    with broker(tmp_path) as url, listen(url) as heard:
        with web_monitor(Mqtt(url)) as address:
            introduce(url)
            with opened(browser, address) as page:
                page.locator(".bars i").click()
                expect(page.locator("#decision")).to_contain_text(re.compile("walking, 40%.*--web --teach"))
        with web_monitor(Mqtt(url), teach=True) as address:
            introduce(url, requests=["clip"])
            with opened(browser, address.partition("#")[0]) as page:
                expect(page.locator("#lessons")).to_contain_text("lacks the key")
                assert not requests_in(heard)
                page.goto(address)
                expect(page.locator("#lessons")).to_contain_text('Add "teach" to requests')
                page.reload()
                expect(page.locator("#doubtful")).to_contain_text("waist did not answer")
        assert {each.topic for each in requests_in(heard)} == {"request/clip"}


def post(address, path="/teach?device=waist", body='{"undo": true}', **changes):
    """As the page would, but for the `changes` to its headers. Gives the status, or else the answer."""
    parts = urlsplit(address)
    headers = {
        "Host": parts.netloc,
        "Origin": f"http://{parts.netloc}",
        "Authorization": f"Bearer {parts.fragment.removeprefix('key=')}",
        "Content-Type": "application/json",
    } | changes
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request("POST", path, body, {name: value for name, value in headers.items() if value})
    with connection.getresponse() as response:
        return json.load(response) if response.status == 200 else response.status


@contextmanager
def answering(url, data):
    """A stand-in for the device `waist`, which gives this to every request."""

    def hear(heard):
        if heard.topic.startswith("request/"):
            request = parse_request(heard.topic.removeprefix("request/"), heard.payload)
            for payload in (b"\xff", b'{"transaction": "other", "error": "no"}', request.response(data)):
                client.publish(f"fusewise/waist/response/{request.action}", payload)

    with subscribe(Mqtt(url), hear, "waist") as client:
        yield


def test_only_our_own_page_with_its_key_can_send(tmp_path):
    with (
        broker(tmp_path) as url,
        listen(url) as heard,
        web_monitor(Mqtt(url)) as read_only,
        web_monitor(Mqtt(url), teach=True) as address,
        answering(url, {"change": None, "lessons": []}),
    ):
        introduce(url)
        port = urlsplit(address).port
        assert post(read_only) == post(f"{read_only}#{urlsplit(address).fragment}") == 403
        for changes in [
            {"Origin": None},
            {"Origin": "null"},
            {"Origin": "http://a.example"},
            {"Origin": f"http://127.0.0.1:{port + 1}"},
            {"Host": f"a.example:{port}", "Origin": f"http://a.example:{port}"},
            {"Host": "127.0.0.1.a.example", "Origin": "http://127.0.0.1.a.example"},
            {"Content-Type": "text/plain"},
            {"Authorization": None},
            {"Authorization": "Bearer é"},
        ]:
            assert post(address, **changes) == 403, changes
        assert post(address, body="", **{"Content-Length": "99999"}) == 413
        for path, body in [
            ("/reload?device=waist", "{}"),
            ("/teach?device=%23", '{"list": true}'),
            ("/teach?device=waist", "[]"),
            ("/signal?device=waist", '{"seq": 1}'),
        ]:
            assert "error" in post(address, path, body)
        until(lambda: "data" in post(address, body='{"list": true}'))
        heard.wait("request/teach")
        assert [json.loads(each.payload).get("list") for each in requests_in(heard)] == [True]


@pytest.mark.parametrize(
    "data",
    [
        None,
        *(clips.Page("b", 0, 1, 0, False, False, text) for text in ("", "t,x\n", "t,x\n0,y\n", "t,x\n0\n")),
    ],
)
def test_a_malformed_clip_is_an_error_in_words(data):
    class Answered(relay.Relay):
        client = type("Client", (), {"publish": lambda *_, **__: None})()

        def obstacle(self, *_):
            return None

        def _await(self, *_):
            return relay.Response("", msgspec.to_builtins(data))

    with pytest.raises(UserError, match="cannot be"):
        answer(Answered(Fleet()), "waist", "signal", b'{"boot": "b", "seq": 0}')


@contextmanager
def other_site():
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


# All that a page elsewhere can try. Gives what it could read.
ATTEMPTS = """async ([base, key]) => {
  const target = `${base}teach?device=waist`, body = '{"undo": true}';
  const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
  const read = (...request) => fetch(...request).then((response) => response.text(), () => "");
  const loaded = (frame) => new Promise((done) => { frame.onload = done; });
  document.body.innerHTML = `<iframe name=sink></iframe><form method=post target=sink enctype=text/plain
    action="${target}"><input name='{"label": "x' value='"}'></form>`;
  const posted = loaded(document.querySelector("iframe"));
  document.forms[0].submit();
  await posted;
  const frame = Object.assign(document.createElement("iframe"), { src: `${base}#key=${key}` });
  await loaded(document.body.appendChild(frame));
  const socket = new WebSocket(target.replace("http", "ws"));
  return [
    await new Promise((done) => { socket.onopen = () => done("open"); socket.onerror = () => done(""); }),
    await read(target, { method: "POST", headers, body }),
    await read(target, { method: "POST", headers, body, mode: "no-cors" }),
    await read(`${base}fleet.json`),
  ];
}"""


@needs("chromium")
def test_no_other_site_or_name_gets_anything_sent_even_with_the_key(tmp_path, browser):
    with (
        broker(tmp_path) as url,
        listen(url) as heard,
        web_monitor(Mqtt(url), teach=True) as address,
        other_site() as elsewhere,
        browser.new_page() as page,
    ):
        introduce(url)
        page.goto(elsewhere)
        assert not any(page.evaluate(ATTEMPTS, address.split("#key=")))
        assert not any(frame.locator("#cards").count() for frame in page.frames)
        assert page.goto(address.replace("127.0.0.1", "rebound.test")).status == 403
        tell(url, "waist", [DECISION])
        heard.wait("decision", 2)
        assert not requests_in(heard)


def test_the_command_prints_the_key_and_needs_the_page(tmp_path):
    refused = subprocess.run([*FUSEWISE, "monitor", "--teach"], capture_output=True, text=True)
    assert refused.returncode == 2 and "add --web" in refused.stderr
    with broker(tmp_path) as url:
        command = [*FUSEWISE, "monitor", url, "--web", "--teach", "--port=0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as monitor:
            try:
                assert post(monitor.stderr.readline().split()[-1]) == {"error": "waist is offline."}
            finally:
                monitor.terminate()
