import os
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from fusewise.cli import main
from fusewise.sources import reader
from fusewise.tools import doctor as checks
from fusewise.tools.deploy import access
from fusewise.tools.deploy.release import Release
from fusewise_training.demo.simulation import lines
from support.broker import Mosquitto, broker, example_settings, free_port, login, needs
from support.device import Device


def doctor(device):
    done = CliRunner().invoke(main, ["doctor", str(device.config), "--seconds=1.5"])
    return done.exit_code, {" ".join(line.split()[:2]): line for line in done.stdout.splitlines()}


def send(board, rows, rate_hz, monkeypatch):
    """The doctor's clock moves one period for each row, so that a loaded machine measures the same."""
    now, source = [0.0], cycle(rows)

    def select(readers, *_):
        board.write(next(source))
        now[0] += 1 / rate_hz
        return real(readers, [], [], 60)

    real, clock = reader.select.select, SimpleNamespace(monotonic=lambda: now[0], perf_counter=lambda: now[0])
    monkeypatch.setattr(reader, "select", SimpleNamespace(select=select))
    monkeypatch.setattr(reader, "time", clock)
    monkeypatch.setattr(checks, "time", clock)


@pytest.fixture
def rows(trained):
    return lines(trained.stream(1)[0]).splitlines(keepends=True)


def test_a_sound_device_passes(trained, rows, tmp_path, monkeypatch):
    with broker(tmp_path) as url, Device(trained.config_path, tmp_path, url) as device:
        send(device.board, rows, 50, monkeypatch)
        status, found = doctor(device)
    parts = ("platform", "bundle", "storage", "port", "rate", "broker")
    assert "if deployed here" in found.pop("warn service")  # a pseudo-terminal is its owner's alone
    assert (status, list(found)) == (0, [f"ok {part}" for part in parts])


def test_a_deployed_device_is_judged_as_its_service(trained, rows, tmp_path, monkeypatch):
    """Whoever runs this can open the port, and that must not count."""
    (tmp_path / "demo/releases").mkdir(parents=True)
    monkeypatch.setattr(access, "DROP_INS", tmp_path)
    with Device(trained.config_path, tmp_path / "demo/releases/1") as device:
        send(device.board, rows, 50, monkeypatch)
        port = device.board.path.resolve()
        device.table["sources"][0]["url"] = str(port)
        device.save()
        port.chmod(0o660)
        unit = Release(device.config, str(tmp_path)).unit(["dialout", "plugdev", "video"])
        (tmp_path / "demo/fusewise-demo.service").write_text(unit)
        status, found = doctor(device)
        assert (status, "ok port" in found) == (2, True)
        assert f"group {port.group()}, and the service is in dialout, plugdev." in found["FAIL service"]
        assert "/var/lib" in found["ok storage"]

        (tmp_path / "fusewise-demo.service.d").mkdir()
        (tmp_path / "fusewise-demo.service.d/more.conf").write_text(f"SupplementaryGroups={port.group()}\n")
        status, found = doctor(device)
        assert (status, "ok service" in found) == (0, True)
        port.chmod(0o640)
        assert "crw-r-----" in doctor(device)[1]["FAIL service"]


def test_the_service_is_kept_out_of_homes_and_closed_folders(tmp_path, monkeypatch):
    assert "cannot see /home" in access.refusal(Path("/home/pi/walk.csv"), [])
    assert access.refusal(Path(os.devnull), []) is None
    monkeypatch.setattr(access, "HIDDEN", ())
    tmp_path.chmod(0o700)
    (tmp_path / "port").symlink_to(os.devnull)
    assert "may not enter" in access.refusal(tmp_path / "port", [])


def test_a_wrong_rate_is_measured(trained, rows, tmp_path, monkeypatch):
    with Device(trained.config_path, tmp_path) as device:
        send(device.board, rows, 24, monkeypatch)
        assert "24 Hz, not 50" in (said := doctor(device)[1]["warn rate"]) and "resampled" in said


def test_unusable_lines_point_to_probe(trained, tmp_path, monkeypatch):
    with Device(trained.config_path, tmp_path) as device:
        send(device.board, [b"1,2\n"], 50, monkeypatch)
        assert "fusewise probe" in doctor(device)[1]["FAIL rate"]


def test_every_fault_is_reported_at_once(trained, tmp_path):
    with Device(trained.config_path, tmp_path, f"mqtt://127.0.0.1:{free_port()}") as device:
        device.board.unplug()
        device.bundle.unlink()
        status, found = doctor(device)
    assert status == 2
    assert "fusewise train" in found["FAIL bundle"]
    assert "Plug it in" in found["FAIL port"]
    assert "cannot be reached" in found["FAIL broker"]


@needs("mosquitto")
@needs("mosquitto_passwd")
def test_access_rules_that_silently_drop_everything_are_found(trained, tmp_path):
    with (
        Mosquitto(tmp_path, example_settings(tmp_path, ["other"])[0]) as server,
        Device(trained.config_path, tmp_path, server.url, **login(tmp_path, "other")) as device,
    ):
        device.board.unplug()
        assert "access rules" in doctor(device)[1]["FAIL broker"]
