"""The report in a real browser, with fifty classes and awkward names."""

import re
import warnings

import numpy as np
import pytest
from click.testing import CliRunner

from fusewise.cli import main
from fusewise.config import load_config
from fusewise.model.loading import load_model
from support.broker import needs, program

LONG, CHINESE, MARKUP, UNLEARNT = "long_" * 24, "慢慢地走路", "<img src=x onerror=alert(1)>", "只在测试里"
CLASSES = [LONG, CHINESE, MARKUP, *(f"class {n}" for n in range(47))]
SENSORS = {"left_" * 12: "a", "right": "b", "third": "c"}


def fusewise(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The first two classes look alike."""
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    text = 'name = "many"\nbundle = "many.fusewise"\n[[sources]]\nurl = "-"\n'
    for name, column in SENSORS.items():
        text += f'[[sensors]]\nname = "{name}"\nkind = "features"\nchannels = ["{column}1", "{column}2"]\n'
    (folder / "device.toml").write_text(text, encoding="utf-8")
    centres = rng.uniform(5, 50, (51, 6))
    centres[1] = centres[0]
    for side, people, classes in [("train", "pqr", CLASSES), ("test", "s", [*CLASSES, UNLEARNT])]:
        lines = [
            f"{person},{name},{','.join(map(str, row))}"
            for person in people
            for name, centre in zip(classes, centres, strict=False)
            for row in rng.normal(centre, 0.3, (4, 6))
        ]
        (folder / "data" / side).mkdir(parents=True)
        rows = "\n".join(["group,label,a1,a2,b1,b2,c1,c2", *lines])
        (folder / "data" / side / "all.csv").write_text(rows, encoding="utf-8")
    result = fusewise("train", folder / "device.toml", folder / "data", "--architectures", "vote-sensors")
    assert result.exit_code == 0 and f"{UNLEARNT}, which training never saw" in result.stdout
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@needs("chromium")
@pytest.mark.parametrize("width", [1280, 360])
def test_names_and_scores_are_in_view_together(folder, browser, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((folder / "many.report.html").as_uri())
    text = page.locator("body").inner_text()
    assert load_model(load_config(folder / "device.toml")).digest in text
    assert re.search(r"Trained \d{4}-\d\d-\d\d", text) and "600 windows from 3 groups" in text
    verdict = page.locator(".verdict").inner_text()
    assert f"{CHINESE} is taken for {LONG}" in verdict and UNLEARNT in verdict
    assert "Not in the training data" in page.locator(".classes tr", has_text=UNLEARNT).inner_text()
    assert page.locator(".groups").first.locator("tbody tr").count() == 3

    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert MARKUP in page.locator(".confusion").inner_text() and not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") == width
    spilt = "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth).map(cell => cell.innerText)"
    assert page.locator(".list th, .list td").evaluate_all(spilt) == []
    for table in (page.locator(".confusion"), page.locator(".drills")):
        table.evaluate("table => table.parentElement.scrollTo(1e5, 1e5)")
        cells = table.locator("tr").last.locator("th, td")
        name, last = cells.first.bounding_box(), cells.last.bounding_box()
        assert 0 <= name["x"] < name["x"] + name["width"] <= last["x"] + 1 <= width - last["width"]
    page.close()


def test_evaluate_names_what_was_never_learnt_and_draws_no_boxes(folder, monkeypatch):
    from matplotlib.font_manager import fontManager

    monkeypatch.setattr(fontManager, "ttflist", [f for f in fontManager.ttflist if f.name == "DejaVu Sans"])
    with warnings.catch_warnings(action="error", category=UserWarning):
        result = fusewise("evaluate", folder / "device.toml", folder / "data", "--bundle", "--out", folder)
    assert f"Record next: {UNLEARNT}" in result.stdout and "95% interval" in result.stdout
    assert "only 1 group" in result.stdout
    assert f"in the plots is {CHINESE}" in result.stderr
    assert max(len(line) for line in result.stdout.splitlines() if line.strip().startswith("long_")) < 130
