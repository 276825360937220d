"""Made-up numbers in shapes that people's boards and apps produce, read through the commands."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from fusewise.config import load_config
from fusewise.ingest.frontend import FrontEnd
from fusewise.recordings.reading import read_recordings
from support.boards import Rows, fusewise, paced, play
from support.broker import Mosquitto, listen, needs, until
from support.device import FUSEWISE

FIELD = Path(__file__).parent / "field"
EXPECTED = json.loads((FIELD / "expected.json").read_text())


def fed(how):
    return [name for name, expected in EXPECTED.items() if expected["fed"] == how]


pytestmark = pytest.mark.usefixtures("scratch")


def check_rows(rows, expected, **tolerance):
    assert len(rows) == expected["samples"]
    found = {"first": rows[0], "last": rows[-1], "lowest": rows.min(axis=0), "highest": rows.max(axis=0)}
    for name, values in found.items():
        np.testing.assert_allclose(values, expected[name], **{"rtol": 1e-6} | tolerance, err_msg=name)


def check_config(config, expected):
    assert not expected["rate_hz"] or config.rate_hz == pytest.approx(expected["rate_hz"], rel=0.02)
    for kind, unit in expected.get("sensors", {}).items():
        assert any(one.kind == kind and unit in (None, one.unit) for one in config.sensors)
    if "sensors" in expected:
        assert "generic" not in [sensor.kind for sensor in config.sensors]
    assert not [
        name for name in config.channels for word in expected.get("never", []) if word in name.lower()
    ]


def probed_rows(found, expected):
    """The columns that matter, known by their first two values."""
    rows = np.array(found["rows"], float)
    ends = zip(expected["first"], expected["last"], strict=True)
    return rows[:, [[*zip(rows[0], rows[-1], strict=True)].index(pair) for pair in ends]]


@pytest.mark.parametrize("name", fed("stream"))
def test_a_stream_is_probed_and_its_starter_config_reads_it_live_and_as_a_file(name):
    expected = EXPECTED[name]
    found = json.loads(fusewise("probe", FIELD / name, "--json", "-o", "device.toml").stdout)
    check_rows(probed_rows(found, expected), expected)
    check_config(config := load_config("device.toml"), expected)
    assert found["skipped"] == 0
    used = np.array(found["rows"], np.float32)[:, [found["columns"].index(c) for c in config.channels]]
    play(FrontEnd(config, live := Rows()), paced([(FIELD / name).read_bytes()]), to_the_end=True)
    np.testing.assert_array_equal(live.values, used)
    np.testing.assert_array_equal(read_recordings(config, FIELD / name)[0].values, used)


@pytest.mark.parametrize("name", fed("recording"))
def test_a_recording_is_read_by_its_starter_config(name):
    fusewise("inspect", FIELD / name, "-o", "device.toml")
    check_config(config := load_config("device.toml"), EXPECTED[name])
    (recording,) = read_recordings(config, FIELD / name)
    check_rows(recording.values, EXPECTED[name], atol=0.01 if "also_rate_hz" in EXPECTED[name] else 0)


@needs("mosquitto")
@pytest.mark.parametrize("name", fed("mqtt"))
def test_messages_are_probed(name, tmp_path):
    """Slow ones are sent ten times as fast, and the rate that goes by their arrival is given."""
    expected = EXPECTED[name]
    messages = [line.split("\t") for line in (FIELD / name).read_text().splitlines()]
    speed = 10 if float(messages[-1][0]) > 5 else 1
    given = ["--rate", str(expected["rate_hz"])] * (speed > 1)
    with (
        Mosquitto(tmp_path, Mosquitto.OPEN + "log_type subscribe\n") as broker,
        listen(url := broker.url) as node,
    ):
        command = [*FUSEWISE, "probe", f"{url}/{expected['topic']}", "--json", "-o", "device.toml", *given]
        seconds = str(float(messages[-1][0]) / speed + 2.5)
        with subprocess.Popen([*command, "--seconds", seconds], stdout=subprocess.PIPE) as probe:
            until(lambda: expected["topic"] in broker.log.read_text())
            began = time.monotonic()
            for when, topic, payload in messages:
                time.sleep(max(0, began + float(when) / speed - time.monotonic()))
                node.client.publish(topic, payload)
            found = json.loads(probe.communicate()[0])
    check_rows(probed_rows(found, expected), expected)
    check_config(load_config("device.toml"), expected)
