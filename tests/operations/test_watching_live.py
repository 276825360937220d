"""A watched machine with real parts: a daemon on a pseudo-terminal, a broker, and the monitor's page."""

import pytest
from playwright.sync_api import expect

from fusewise.config.outputs import Mqtt
from fusewise.tools.monitor.web import web_monitor
from fusewise_training.demo.simulation import lines
from support.boards import fusewise
from support.broker import broker, listen, needs, until
from support.device import Device
from support.machine import RATE, humming, learn, running
from support.page import PHONE, chromium, fits, opened

browser = pytest.fixture(chromium, scope="module")


@pytest.fixture
def rig(tmp_path):
    learn(tmp_path / "trained", [running(60)])
    with (
        broker(tmp_path) as url,
        listen(url) as heard,
        Device(tmp_path / "trained/device.toml", tmp_path, url, requests=["teach", "clip"]) as device,
    ):

        def play(samples):
            count = len(heard.on("decision")) + len(samples) // RATE
            device.board.write(lines(samples))
            heard.wait("decision", count)

        yield url, heard, device, play


def events(heard):
    return [each["event_type"] for each in heard.on("event")]


def test_a_learning_period_begins_again_if_interrupted_and_happens_once(rig):
    _, heard, device, play = rig
    device.table["anomaly"] = {"learn_s": 30}
    device.save()
    for seconds in (20, 29):
        device.kill()
        device.start().board.write(b"\n")
        play(humming(seconds))
        until(lambda: heard.on("state")[-1]["reason"] == "learning")
    play(humming(1))
    until(lambda: "taught" in events(heard))
    play(humming(20, seed=1))
    until(lambda: heard.on("state")[-1]["state"] == "normal")
    assert "anomaly" not in events(heard)

    device.kill()
    device.start().board.write(b"\n")
    play(humming(15, channel=4))
    until(lambda: "anomaly" in events(heard))
    assert "Traceback" not in device.log


def test_calling_off_a_learning_period_says_only_that(tmp_path):
    learn(tmp_path / "trained", [running(60)])
    with Device(tmp_path / "trained/device.toml", tmp_path) as device:
        device.start()
        assert "next 600 s" in fusewise("teach", device.config, "--label", "normal", "--next", 600).output
        said = fusewise("teach", device.config, "--undo").output
        assert "called off" in said and "no lessons" not in said
        assert "no lessons" in fusewise("teach", device.config, "--list").output


@needs("chromium")
def test_the_page_shows_an_alarm_and_teaches_it_away(rig, browser):
    url, _, device, play = rig
    device.start().board.write(b"\n")
    with web_monitor(Mqtt(url), teach=True) as address, opened(browser, address, PHONE) as page:
        expect(page.locator(".gauge")).to_contain_text("anomaly score")
        play(running(20, seed=1))
        play(humming(40))
        expect(page.locator("#now .pill")).to_have_text("alarm")
        expect(page.locator("#totals")).to_contain_text("1 alarm")
        expect(page.locator("#now .problems")).to_contain_text("acc ay: 33.6 to 36.7 Hz up")
        expect(page.locator("#lessons option")).to_have_text(["normal"])
        assert fits(page)
        page.locator("#lessons").get_by_role("button", name="Teach").click()
        expect(page.locator(".answer")).to_have_text("normal")
