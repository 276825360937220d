"""The laptop's commands, in a Python that lacks what Windows lacks and whose pipes are in a code page."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fusewise_training.demo.simulation import lines
from support.boards import Sketch
from support.broker import broker
from support.device import FUSEWISE


@pytest.fixture
def like_windows(tmp_path):
    folders = [str(Path(__file__).with_name("windows")), os.environ.get("PYTHONPATH")]
    path = os.pathsep.join(filter(None, folders))
    environment = os.environ | {"PYTHONPATH": path, "PYTHONIOENCODING": "cp1252"}
    return {"env": environment, "cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def call(like_windows):
    def call(*words, given=b"", command=FUSEWISE, status=0):
        done = subprocess.run([*command, *map(str, words)], input=given, timeout=120, **like_windows)
        assert done.returncode == status, done.stderr.decode("cp1252")
        return (done.stdout + done.stderr).decode("cp1252")

    return call


def test_the_stand_in_hides_what_it_should(call):
    assert "ModuleNotFoundError" in call("-c", "import termios", command=[sys.executable], status=1)
    pipe = "import select; select.select([0], [], [], 0)"
    assert "10038" in call("-c", pipe, command=[sys.executable], status=1)


def test_probe_record_doctor_and_run_on_a_serial_port(call, like_windows, trained, tmp_path):
    rows = lines(trained.stream(1)[0]).splitlines(keepends=True)
    with Sketch(lambda index: rows[index % len(rows)], 500) as sketch, broker(tmp_path) as url:
        assert (
            len(json.loads(call("probe", sketch.port, "--json", "--seconds=0.3").split("\n")[0])["columns"])
            == 6
        )
        config = trained.copy(tmp_path, sketch.port, f'[mqtt]\nurl = "{url}"\n')
        assert "Saved 100 samples" in call("record", config, "--label=a", "--seconds=2")
        found = [line.split()[:2] for line in call("doctor", config, "--seconds=1.5", status=2).splitlines()]
        assert [subject for verdict, subject in found if verdict == "FAIL"] == ["rate"]  # 500 Hz, not 50
        with subprocess.Popen(
            [*FUSEWISE, "run", trained.copy(tmp_path, sketch.port)], **like_windows
        ) as daemon:
            decided = any(b'"label"' in line for line in daemon.stdout)
            daemon.send_signal(signal.SIGINT)
            log = daemon.communicate()[1]
    assert (decided, daemon.returncode) == (True, 0), log.decode("cp1252")


def test_standard_input_and_names_outside_the_code_page(call):
    said = call("probe", "-", given="Ωgas,b\n".encode() + b"1,2\n3,4\n" * 5)
    assert "10 rows" in said
    assert "?gas" in said


def test_the_demo(call, trained):
    """With the bundle that is trained already, to save time."""
    script = f"""if True:
        import shutil, fusewise.cli, fusewise_training.demo.show as show
        show.train = lambda config, *_, **__: shutil.copy({str(trained.bundle)!r}, config.bundle)
        fusewise.cli.main(["demo"])"""
    assert "(gyro: frozen)" in call("-c", script, command=[sys.executable])
