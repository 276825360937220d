"""`fusewise demo --web`."""

import re
import signal
import subprocess
import sys
from itertools import takewhile

import psutil
import pytest
from playwright.sync_api import expect

from support.broker import needs
from support.page import chromium, opened

browser = pytest.fixture(chromium, scope="module")

# With a bundle that is trained already, and no pauses until the first untrained activity is over.
HURRIED = """
import shutil, sys, click, fusewise.cli
from fusewise_training.demo import script, show
show.train = lambda config, *_, **__: shutil.copy(sys.argv[1], config.bundle)
click.launch = lambda _: None
hurried = len(script.TRUTH) + sum(windows for _, windows in script.ROUND[:2])
decide, count = show.Stage._decide, iter(range(10**6))
def deciding(self, window):
    assert self._window_s == 2, "a window is sent in as long as it lasts"
    if next(count) < hurried:
        self._due -= 2
    return decide(self, window)
show.Stage._decide = deciding
fusewise.cli.main(["demo", "--web"])
"""


@needs("chromium")
def test_it_repairs_a_remounting_can_be_taught_and_stays_until_interrupted(trained, browser):
    command = [sys.executable, "-u", "-c", HURRIED, trained.bundle]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            address = next(line for line in demo.stdout if "http://" in line).split()[-1]
            with opened(browser, address) as page:
                expect(page.locator("#events .remounted")).to_contain_text("corrected from now on")
                expect(page.locator(".clip").nth(5)).to_be_visible()
                page.locator(".clip input").last.check()
                page.select_option("#doubtful select", "new")
                page.fill("#doubtful .fresh", "[/waving]")
                page.press("#doubtful .fresh", "Enter")
                expect(page.locator("#doubtful .done")).to_contain_text("(a new class)")
            said = "".join(takewhile(lambda line: "learnt: [/waving]" not in line, demo.stdout))
            [daemon] = [each for each in psutil.Process(demo.pid).children() if "run" in each.cmdline()]
        finally:
            demo.send_signal(signal.SIGTERM)
    assert demo.returncode == 0 and not daemon.is_running()
    assert re.search(r"100% for fusewise, (100|9\d)% for the best fixed model", " ".join(said.split()))
