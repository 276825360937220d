"""A command that cannot write leaves the folder as it found it, and says why."""

import errno
import os
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from fusewise.cli import main
from fusewise_training.base.files import write
from fusewise_training.demo import simulation


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "room", "named"),
    [
        ("train {config} {data}", 0, "demo.fusewise"),
        ("train {config} {data}", 1, "demo.report.html"),
        ("evaluate {config} {data} --bundle --out .", 1, "confusion.png"),
        ("inspect {data} -o new.toml", 0, "new.toml"),
        ("inspect {data} --plot confusion.png", 0, "confusion.png"),
    ],
)
def test_a_full_disk_is_named_and_changes_nothing(trained, tmp_path, monkeypatch, command, room, named):
    """There is `room` for so many files."""
    config, data = trained.copy(tmp_path), simulation.write_recordings(tmp_path / "data", [0], windows=1)
    if command.startswith("train"):
        (tmp_path / "demo.fusewise").write_text("old")
    for name in ("demo.report.html", "evaluation.json", "confusion.png"):
        (tmp_path / name).write_text("old")
    before, turns = contents(tmp_path), iter(range(room))

    def fsync(_):
        if next(turns, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr("fusewise_training.train.load_training_set", lambda *_: None)
    fitted = SimpleNamespace(bundle=trained.bundle.read_bytes(), at_chance=False)
    monkeypatch.setattr("fusewise_training.train.fit", lambda *_: fitted)
    monkeypatch.setattr("fusewise_training.report.page.render", lambda _: "new")
    arguments = [word.format(config=config, data=data) for word in command.split()]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 2 and f"{named}: No space left on device" in result.stderr
    assert contents(tmp_path) == before


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe, b"plot")
        assert reader.read() == b"plot" and pipe.is_fifo()
