"""Deploying through a real sshd into a temporary prefix. systemctl has a stand-in."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import msgspec
import pytest

from fusewise.config import load_config
from fusewise.config.outputs import Mqtt
from fusewise.tools.deploy.access import installed_unit
from fusewise.tools.deploy.facts import gather
from fusewise.tools.deploy.permission import try_publishing
from fusewise.tools.deploy.release import Release
from fusewise.tools.deploy.target import Facts
from fusewise.tools.deploy.wheels import requirements_for
from fusewise_training.demo.simulation import lines, waving, write_csv
from support.boards import fusewise
from support.broker import Mosquitto, example_settings, listen, login, needs, until
from support.device import FUSEWISE, Device
from support.sshd import sshd

DEVICE_PYTHON = (
    shutil.which("python3.11", path=os.defpath) or sys.executable
)  # as in Raspberry Pi OS Bookworm
STAND_INS = {
    "sudo": 'exec "$@"',
    "journalctl": 'cat "$HOME/journal"',
    "systemctl": """echo "$@" >> "$HOME/calls"
case $1 in
    show) echo ActiveState=active ;;
    restart) ! grep -q doomed "$HOME"/opt/*/current/device.toml ;;
esac""",
}


def deploy(*arguments, status=0, **environment):
    command = [*FUSEWISE, "deploy", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, input="", env=os.environ | environment)
    if "pip cannot get" in done.stderr:
        pytest.skip("no package index is in reach")
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


@needs("sshd")
@needs("mosquitto")
@needs("mosquitto_passwd")
def test_install_update_roll_back_and_uninstall(trained, tmp_path, pytestconfig):
    (tmp_path / "bin").mkdir()
    for name, script in STAND_INS.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    home, calls = tmp_path / "opt/demo", tmp_path / "calls"
    with (
        sshd(tmp_path, f"{tmp_path}/bin:/usr/bin:/bin") as (host, *options),
        Mosquitto(tmp_path, example_settings(tmp_path, ["demo", "monitor"])[0]) as server,
        listen(server.url, **login(tmp_path, "monitor")) as heard,
        Device(
            trained.config_path, tmp_path / "laptop", server.url, username="demo", password_env="PASS"
        ) as device,
    ):
        found = subprocess.check_output(["ssh", *options, host, "command -v systemctl"], text=True)
        assert found.strip() == str(tmp_path / "bin/systemctl")
        arguments = [device.config, host, *options, f"--prefix={home.parent}", f"--python={DEVICE_PYTHON}"]
        arguments += [f"--wheels={pytestconfig.cache.mkdir('wheels')}"]

        fusewise("teach", device.config, write_csv(tmp_path / "waving.csv", waving(3, 0)))
        said = deploy(*arguments, PASS="demo-secret")
        assert "restart fusewise-demo.service" in calls.read_text().splitlines()
        unit = (home / "fusewise-demo.service").read_text()
        assert installed_unit(load_config(home / "current/device.toml")) == home / "fusewise-demo.service"
        assert "demo-secret" not in said + unit + (home / "current/device.toml").read_text()
        assert (home / "current/credentials").stat().st_mode & 0o077 == 0
        installed = {path.name for path in home.glob("current/environment/lib/*/site-packages/*")}
        assert installed & {"onnxruntime", "sklearn", "scipy", "pandas"} == {"onnxruntime"}
        assert any(home.glob("current/environment/lib/*/site-packages/serial/__pycache__/serialposix.*"))

        # What systemd would do with the unit.
        (tmp_path / "copies").mkdir()
        for name, source in re.findall("LoadCredential=(.*?):(.*)", unit):
            shutil.copy(source, tmp_path / "copies" / name)
        start = re.search("ExecStart=(.*)", unit)[1].replace("${STATE_DIRECTORY}", str(tmp_path / "state"))
        device.process = subprocess.Popen(
            shlex.split(start), env={"CREDENTIALS_DIRECTORY": tmp_path / "copies"}
        )
        heard.wait("availability")
        device.board.write(b"\n" + lines(trained.stream(1)[0]))
        heard.wait("decision", 5)
        assert heard.on("info")[-1]["taught"] == ["waving"]
        write_csv(tmp_path / "rowing.csv", waving(3, 0)[:, ::-1])
        plain = [home / "current/environment/bin/fusewise", "teach", home / "current/device.toml"]
        subprocess.run([*plain, tmp_path / "rowing.csv", "--state", tmp_path / "state"], check=True)
        until(lambda: heard.on("info")[-1]["taught"] == ["waving", "rowing"])
        assert device.stop() == 0

        (kept := home / "current/model.state/kept").touch()  # as by a daemon that is no service
        assert "Installing" not in deploy(*arguments, PASS="demo-secret")
        assert kept.exists()
        assert "reload-or-restart fusewise-demo.service" in calls.read_text()

        good = (home / "current").resolve()
        device.table["mqtt"]["discovery_prefix"] = "doomed"
        device.save()
        assert "previous version is running again" in deploy(*arguments, PASS="demo-secret", status=1)
        assert [(home / "current").resolve()] == list(home.glob("releases/*")) == [good]

        device.table["mqtt"] |= {"discovery_prefix": "ha", "username": "monitor"}  # which may only read
        device.save()
        assert "access rules" in deploy(*arguments, PASS="monitor-secret", status=1)
        assert (home / "current").resolve() == good

        assert "check the username" in deploy(*arguments, "--no-service", PASS="wrong", status=1)
        assert (home / "current").resolve() == good

        device.table["mqtt"]["username"] = "demo"
        device.save()
        (tmp_path / "journal").write_text("The broker refused the connection: Not authorized")
        assert "will not take its messages" in deploy(*arguments, PASS="demo-secret", status=1)
        assert (home / "current").resolve() == good

        deploy(*arguments, "--uninstall")
        assert "stop fusewise-demo.service\ndisable fusewise-demo.service" in calls.read_text()
        assert not home.exists()
        until(lambda: any(message.topic == "availability" and not message.payload for message in heard))


@needs("mosquitto")
@pytest.mark.parametrize(
    ("setting", "remedy"),
    [
        ("allow_anonymous false", "username and password"),
        ("retain_available false", "retained messages"),
        ("max_qos 0", "QoS 1"),
    ],
)
def test_a_broker_that_would_refuse_the_daemon_fails_the_trial(tmp_path, setting, remedy):
    with Mosquitto(tmp_path, f"{Mosquitto.OPEN}{setting}\n") as server:
        verdict, text = try_publishing(Mqtt(server.url), "demo")
    assert verdict == "refused" and remedy in text
    assert try_publishing(Mqtt(server.url), "demo")[0] == "unreached"


def test_a_dry_run_shows_the_steps_and_runs_no_program(trained, tmp_path):
    said = deploy(trained.copy(tmp_path), "pi@nowhere.invalid", "--dry-run", PATH="")
    assert "/opt/fusewise/demo" in said
    assert "Type=notify" in said
    assert "RestartPreventExitStatus=2" in said
    assert "SupplementaryGroups=dialout plugdev i2c" in said


def test_a_windows_port_is_not_sent_to_a_device(trained, tmp_path):
    assert "Windows port" in deploy(trained.copy(tmp_path, "COM3"), "pi@nowhere.invalid", status=2, PATH="")


def test_a_bad_bundle_never_leaves_the_laptop(trained, tmp_path):
    config = trained.copy(tmp_path)
    (tmp_path / trained.bundle.name).write_text("not a bundle")
    assert "damaged" in deploy(config, "pi@nowhere.invalid", status=2, PATH="")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"bits": 32}, "32-bit"),
        ({"python": (3, 9)}, "Python is 3.9"),
        ({"libc": ("", "")}, "glibc"),
        ({}, "None"),
    ],
)
def test_an_unfit_target_is_told_why(tmp_path, change, reason):
    pi = {"system": "Linux", "machine": "aarch64", "libc": ("glibc", "2.36")}
    assert reason in str(msgspec.convert(gather(str(tmp_path)) | pi | change, Facts).unfit())


def test_a_device_is_sent_what_its_own_platform_needs(tmp_path):
    declared = ["numpy>=2", "a; platform_machine == 'aarch64'", "b; os_name == 'nt'", "c; extra == 'train'"]
    pi = msgspec.convert(gather(str(tmp_path)) | {"machine": "aarch64"}, Facts)
    assert requirements_for(pi, declared) == ["numpy>=2", "a"]


@needs("systemd-analyze")
def test_the_unit_is_valid_and_hardened(trained, tmp_path):
    python = tmp_path / "demo/current/environment/bin/python"
    python.parent.mkdir(parents=True)
    python.symlink_to(sys.executable)
    unit = tmp_path / "fusewise-demo.service"
    unit.write_text(Release(trained.copy(tmp_path), str(tmp_path)).unit(["dialout"]))
    for check in (["verify", "--recursive-errors=no"], ["security", "--offline=true", "--threshold=25"]):
        done = subprocess.run(["systemd-analyze", *check, unit], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
