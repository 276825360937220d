"""Messages that must name the cause, or a next step that works."""

import errno
import importlib.util
import os
import shlex
from pathlib import Path

import pytest

from fusewise.errors import UserError
from fusewise.ingest.frontend import FrontEnd
from fusewise.sources.headers import HeaderMemory
from fusewise.tools.deploy.target import Target
from fusewise.tools.deploy.wheels import gather_wheels
from support.boards import AXES, csv_text, fusewise, make_config, noise


def test_the_command_that_inspect_suggests_keeps_the_pattern(scratch):
    Path("data").mkdir()
    for seed, name in enumerate(["ann_sit", "ann_run"]):
        Path(f"data/{name}.csv").write_text(csv_text(noise(500, seed=seed)))
    said = fusewise("inspect", "data", "-o", "imu.toml", "--pattern", "{group}_{label}.csv").stderr
    suggested = shlex.split(said.partition("Next: ")[2])
    assert suggested == ["fusewise", "train", "imu.toml", "data", "--pattern", "{group}_{label}.csv"]


def test_a_read_only_disk_is_not_said_to_be_full(monkeypatch):
    def refuse(_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), "walk.csv")

    with monkeypatch.context() as patch:  # pytest needs the real dup2 back at once
        patch.setattr("fusewise.config.load_config", refuse)
        patch.setattr(os, "dup2", lambda descriptor, _: os.close(descriptor))
        said = fusewise("speed", "imu.toml", status=2).stderr
    assert "Read-only file system. Choose another place" in said


def test_deploy_says_that_pip_is_missing(monkeypatch, tmp_path):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(UserError, match="deploy needs pip"):
        gather_wheels(None, tmp_path, tmp_path)


def test_a_command_that_fails_silently_on_the_target_is_named():
    with pytest.raises(UserError, match="this machine: false ended with status 1"):
        Target("this machine", "python3").ask(["false"])


def test_a_state_folder_that_is_made_for_a_header_is_private(tmp_path):
    front_end = FrontEnd(config := make_config())
    memory = HeaderMemory(config, tmp_path / "state", front_end.decoders)
    front_end.feed(0, csv_text(noise(2), AXES[::-1]).encode(), 0)
    memory.save()
    assert (tmp_path / "state").stat().st_mode & 0o777 == 0o700
