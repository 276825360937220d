"""The monitor's page in a real browser, at the widths of a laptop and a phone."""

import re
import time

import pytest
from playwright.sync_api import expect

from fusewise.config.outputs import Mqtt
from fusewise.messages import Decision, Info, SensorFault, State, StateChanged, Swap
from fusewise.tools.monitor import presence
from fusewise.tools.monitor.presence import Availability
from fusewise.tools.monitor.web import web_monitor
from fusewise_training.demo.simulation import lines, simulate
from support.broker import Mosquitto, broker, listen, needs
from support.device import Device
from support.page import LAPTOP, PHONE, chromium, fits, opened
from support.stories import BACK_TO_NORMAL, HEALTH_0_1_0, MARKUP, health, moved_and_drifting, story, tell

pytestmark = needs("chromium")
browser = pytest.fixture(chromium, scope="module")
both_widths = pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])

THEN = re.compile(r"9 Sept? 2001, 01:46:40")  # a time of 1e9

# The contrast of each element's text with all that lies behind it, as WCAG defines it.
CONTRASTS = """(nodes) => nodes.map((node) => {
  const paint = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (paint.fillStyle of colours) paint.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = [];
  for (let at = node; at; at = at.parentElement) behind.unshift(getComputedStyle(at).backgroundColor);
  const ratio = luminance(behind) / luminance([getComputedStyle(node).color]);
  return Math.max(ratio, 1 / ratio);
})"""
CUT = """(nodes) => nodes.filter((node) =>
  node.scrollWidth > node.clientWidth + 1 || node.scrollHeight > node.clientHeight + 4).length"""


@pytest.fixture
def url(tmp_path, monkeypatch):
    monkeypatch.setattr(presence, "SILENT_S", 3600)  # so that a slow test silences nobody
    with broker(tmp_path) as url:
        yield url


@pytest.fixture
def page(browser, url, size):
    with web_monitor(Mqtt(url)) as address, opened(browser, address, size) as page:
        yield page


@pytest.mark.parametrize("size", [PHONE])
def test_all_that_a_device_says_is_shown_as_text(url, page):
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
    expect(page.locator("#health .warning")).to_have_text(MARKUP * 9)
    expect(page.locator(".answer")).to_have_text(MARKUP * 9)
    assert page.locator("main img").count() == 0
    assert page.title() == "fusewise monitor"

    assert fits(page)


@both_widths
def test_the_address_holds_the_search_and_the_device(url, page):
    for name, gyro in [("ankle", "frozen"), ("waist-2", "frozen"), ("waist", "ok")]:
        tell(url, name, [health(1e9, gyro=gyro)])
    page.fill("#search", " WAIST ")
    expect(page.locator(".card")).to_have_count(2)
    page.fill("#search", " waist ")
    expect(page.locator("#now h2")).to_have_text("waist")
    page.reload()
    expect(page.locator("#now h2")).to_have_text("waist")
    expect(page.locator("#search")).to_have_value(" waist ")
    page.fill("#search", "elbow")
    expect(page.locator("#empty")).to_contain_text("No device matches “elbow”")
    page.goto(page.url.partition("#")[0] + "#device=knee")
    expect(page.locator("#empty")).to_contain_text("No device is called “knee”")
    expect(page.locator("#detail")).to_be_hidden()

    page.locator(".card").last.focus()
    tell(url, "ankle", [health(1e9)])
    tell(url, "waist", [health(1e9, gyro="frozen")])
    expect(page.locator(".card .name")).to_have_text(["waist", "waist-2", "ankle"])
    expect(page.locator(".card").first).to_be_focused()


@both_widths
def test_many_long_names_can_be_told_apart(url, page):
    name = "the-long-name-of-a-device-in-the-north-hall-1"
    classes = [f"exercising on a cross trainer, at level {level}" for level in range(19)]
    decisions = [
        Decision("b", seq, 1e9 + seq, label, 0.9, "all", False, False, seq / 15)
        for seq, label in enumerate(classes)
    ]
    tell(
        url,
        name,
        [Info("b", "", classes, [], []), *decisions, State(2e9, classes[3], None, 0.6), health(1e9)],
    )
    expect(page.locator(".lane.class .title")).to_have_text(classes)
    expect(page.locator(".gauge b")).to_have_text("60%")
    assert not page.locator(".name, .state, .answer, .title, .chip").evaluate_all(CUT) and fits(page)

    page.locator(".lane.class .label").nth(7).click()
    expect(page.locator(".verdict")).to_have_text(f"{classes[7]}, 90% (anomaly score 0.47)")
    expect(page.locator(".verdict")).to_be_in_viewport()
    page.locator(".bars").press("ArrowRight")
    expect(page.locator(".verdict")).to_contain_text(classes[8])

    expect(page.locator(".scores .over")).to_have_count(3)
    at_one = page.locator(".scores i").nth(15).bounding_box()["y"]
    assert at_one == pytest.approx(page.locator(".threshold").bounding_box()["y"], abs=1)


@both_widths
def test_trouble_from_before_the_start_is_dated_and_legible(browser, url, size):
    tell(url, "dead", [Availability("online"), State(9e8, "walking", None, 1), health(1e9)], retain=True)
    tell(url, "gone", [Availability("offline"), health(1e9)], retain=True)
    with web_monitor(Mqtt(url)) as address, opened(browser, f"{address}#device=dead", size) as page:
        expect(page.locator("#now .pill")).to_have_text("silent")
        expect(page.locator(".problems")).to_have_text(re.compile(f"silent, last heard {THEN.pattern}"))
        expect(page.locator(".gauge b")).to_have_text("–")

        tell(url, "fine", [health(1e9)])
        events = [
            *(Swap("b", seq, 2e9, "a", "b", "gyro: unlike_training") for seq in range(70)),
            SensorFault("b", 70, 2e9, "acc", "wrong_scale"),
            StateChanged("b", 70, 2e9, "walking", "unknown", "no_healthy_sensor"),
        ]
        decision = Decision("b", 70, 2e9, "walking", 1, "all", False, False)
        tell(url, "waist", [health(time.time(), since=1e9, gyro="dead_axis"), decision, *events])
        page.locator(".card", has_text="waist").click()
        expect(page.locator("#events .state_changed")).to_contain_text("no sensor is healthy")
        for part in (".problems", ".faulty"):
            expect(page.locator(part)).to_have_text(re.compile(f"dead axis,? since {THEN.pattern}"))
        assert "_" not in page.inner_text("#events") and "18 May 2033" in page.inner_text("#events")
        assert not page.locator(".scores").count()

        assert set(page.locator(".card .pill").all_inner_texts()) == {"ok", "degraded", "silent", "offline"}
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert min(page.locator(".pill, #link, .chip, .warning, .faulty").evaluate_all(CONTRASTS)) >= 4.5


@needs("mosquitto")
def test_outages_of_a_real_device_and_its_broker(browser, trained, tmp_path, monkeypatch):
    server = Mosquitto(tmp_path)
    with (
        web_monitor(Mqtt(server.url)) as address,
        opened(browser, address, PHONE) as page,
        Device(trained.config_path, tmp_path, server.url) as device,
    ):

        def walk(bars):
            device.board.write(b"\n" + lines(simulate("walking", 3, 100)))
            expect(page.locator(".bars i")).to_have_count(bars)

        expect(page.locator("#empty")).to_have_text("Waiting for the broker")
        with server:
            device.start()
            expect(page.locator("#link")).to_have_text("Live")
            walk(3)
            device.board.unplug()
            expect(page.locator(".problems")).to_contain_text("no data, since")
            expect(page.locator(".gauge b")).to_have_text("–")
            expect(page.locator(".bars .gap")).to_have_text(["no data"])
            device.kill()
            expect(page.locator(".bars .gap")).to_have_text(["offline"])
            device.board.plug()
            device.start()
            walk(6)
            expect(page.locator(".bars .gap").first).to_contain_text("restarted")
            expect(page.locator("#events")).to_contain_text(re.compile("is online again.*went offline"))
            server.freeze()  # so that it sends no will
            device.kill()

        page.set_viewport_size(PHONE | {"height": 400})
        page.locator("#health").scroll_into_view_if_needed()
        expect(page.locator("#alert")).to_contain_text("not live")
        expect(page.locator("#alert")).to_be_in_viewport()
        monkeypatch.setattr(presence, "SILENT_S", 1.0)
        with server:
            expect(page.locator("#link")).to_have_text("Live")
            expect(page.locator("#now .pill")).to_have_text("silent")
            expect(page.locator("#events .silent").first).to_contain_text("last heard")
            expect(page.locator("#events .broker_lost")).to_have_count(1)
