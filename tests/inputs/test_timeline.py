import csv
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from fusewise.messages import Decision, State
from fusewise.model.loading import load_model
from fusewise.recordings.entries import find_entries
from fusewise.recordings.loading import Piece
from fusewise.recordings.reading import read_recordings
from fusewise.replaying import replay
from fusewise_training.inspection import lanes
from fusewise_training.inspection.draft import draft_rows, write_draft
from fusewise_training.inspection.lanes import Stretch
from fusewise_training.inspection.timeline import COLUMNS, envelope
from support.boards import AXES, config_text, csv_text, fusewise, make_config, noise
from support.machine import learn, running

pytestmark = pytest.mark.usefixtures("scratch")

NAMES = ["坐下", "$5 or $6", "<b>&", "_under", "=1+1", "007", "a, long " * 20 + "one"]


@pytest.fixture
def day():
    Path("day.csv").write_text(csv_text(noise(1500)))
    Path("imu.toml").write_text(config_text())


def texts(path):
    return {element.text for element in ElementTree.parse(path).findall(".//{*}text")}


def test_hours_keep_their_peaks_and_gaps():
    values = np.zeros((1_000_000, 1), np.float32)
    values[[123_457, 900_001, 5], 0] = 9, -7, np.nan
    pieces = [Piece(0, values, {}, None), Piece(30_000, values[:1000], {}, None)]
    times, line = envelope(pieces, 0, 0.02, (0, 30_020))
    assert len(line) < 3 * COLUMNS and (np.nanmax(line), np.nanmin(line), np.isnan(line).sum()) == (9, -7, 2)
    assert times[np.nanargmax(line)] == pytest.approx(123_457 * 0.02, abs=30_020 / COLUMNS)


@pytest.mark.parametrize("options", [[], ["--config", "imu.toml"]])
def test_a_file_with_no_labels_and_no_bundle_is_drawn(day, options):
    Path("day.csv").write_text(csv_text([[*row, ""] for row in noise(500).tolist()], [*AXES, "label"]))
    assert "day.spans.csv" in fusewise("inspect", "day.csv", *options).stderr
    assert Path("day-timeline.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("path", ["normal", "normal/0.csv"])
def test_a_bundle_of_normal_gets_no_advice_on_classes(path):
    learn(Path.cwd(), [running(20), running(20, seed=1)])
    said = fusewise("inspect", path, "--config", "device.toml").output
    assert "samples" in said and not any(
        word in said for word in ("Training", "train", "fair score", "spans")
    )


def test_a_picture_is_named_after_its_recording_in_any_script(day):
    fusewise("inspect", Path("day.csv").rename("张伟 1.csv"), "--rate", 50)
    assert Path("张伟-1-timeline.png").exists()


def test_names_are_drawn_and_drafted_as_text(day):
    config = make_config()
    stretches = [Stretch(4 * at, 4 * at + 4, name) for at, name in enumerate(NAMES)]
    doubtful = [Stretch(28, 28.5, "blip"), Stretch(28.5, 30, "odd", "novel")]
    write_draft(Path("day.spans.csv"), draft_rows(config, stretches + doubtful))
    assert [one.label for one in read_recordings(config, "day.csv")] == NAMES
    rows = list(csv.reader(Path("day.spans.csv").read_text("utf-8-sig").splitlines()))
    assert [row[2] for row in rows[5:7]] == ["'=1+1", "'007"]
    assert rows[-1] == ["28.00", "30.00", "", "novel, perhaps odd"]
    fusewise("inspect", "day.csv", "--config", "imu.toml", "--timeline", "t.svg", "--plot", "c.svg")
    assert texts("t.svg") & texts("c.svg") >= set(NAMES[:-1])
    fusewise("inspect", "day.csv", "--from", "0:10", "--to", 20)


def test_lanes_are_what_replay_says_and_the_draft_is_read_back(trained):
    config, (samples, _) = trained.config, trained.stream()
    Path("day.csv").write_text(csv_text(samples, config.channels))
    messages = list(replay(config, "day.csv"))
    (entry,) = find_entries(config, Path("day.csv"))
    labels, states, _ = lanes.decided(config, load_model(config), entry.load(config))

    def at(lane, time):
        return next(one.label for one in lane if one.start <= time < one.end)

    for one in messages:
        if isinstance(one, Decision):
            assert at(labels, one.time - config.window.length_s / 2) == one.label
        elif isinstance(one, State):
            assert at(states, one.time) == one.state
    words = "inspect", "day.csv", "--config", trained.config_path, "--draft", "day.spans.csv"
    fusewise(*words, "--timeline", "t.svg")
    assert {"label", "state"} <= texts("t.svg")
    drafted = read_recordings(config, "day.csv")
    assert len(drafted) > 2 and all(at(labels, one.start + 0.01) == one.label for one in drafted)
    assert "exists and is kept" in fusewise(*words, status=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["day.csv", "--draft", "d.csv"], "--config"),
        (["day.csv", "--draft", "d.csv", "--config", "imu.toml"], "`fusewise train` writes it"),
        (["day.csv", "--from", "soon"], "not a time"),
        (["day.csv", "--from", "9:00"], "lasts only"),
        (["day.csv", "--timeline", "t.doc"], ".png, .svg or .pdf"),
        ([".", "--timeline", "t.png"], "several recordings"),
    ],
)
def test_mistakes(day, words, message):
    Path("night.csv").write_text(csv_text(noise(500, seed=1)))
    assert message in fusewise("inspect", *words, status=2).stderr
