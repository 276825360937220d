"""Chips under Linux IIO, in a made-up sysfs tree."""

import json
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from fusewise.base.samples import Windows
from fusewise.cli import main
from fusewise.config.inputs import Source
from fusewise.ingest.frontend import FrontEnd
from fusewise.sources import iio, open_source
from fusewise.tools import chips
from fusewise.tools.doctor import examine
from support.boards import ACC, iio_tree, joined, make_config
from support.broker import until

ACCEL = ["accel_x", "accel_y", "accel_z"]


@pytest.fixture
def chip(tmp_path, monkeypatch):
    monkeypatch.setenv("FUSEWISE_IIO_ROOT", str(tmp_path))
    return iio_tree(tmp_path, rate_hz=50)


def config_for(rate_hz):
    sensor = ACC | {"channels": ACCEL, "unit": "m/s2"}
    source = {"url": "iio://mpu6050", "columns": ACCEL}
    return make_config(source, rate_hz=rate_hz, sensors=[sensor], window={"length_s": 0.4})


def samples(port, count):
    data = bytearray()
    until(lambda: data.extend(port.read()) or data.count(b"\n") >= count)
    return [json.loads(line) for line in data.splitlines()]


def put(path, value):
    """At one stroke, as sysfs changes."""
    path.with_name("new").write_text(f"{value}\n")
    path.with_name("new").replace(path)


def test_a_chip_is_found_by_name_and_scaled_and_missed_when_it_goes(chip):
    with closing(open_source(Source("iio://mpu6050", rate_hz=100))) as port:
        sample = samples(port, 1)[0]
        np.testing.assert_allclose([sample["accel_z (m/s2)"], sample["temp"]], [9.7976, 30647], rtol=1e-4)
        chip.rename(chip.with_name("gone"))
        with pytest.raises(OSError):
            samples(port, 1000)


@pytest.mark.parametrize("name", ["ads1015", "ads1115"])
def test_an_ads1115_is_found_by_the_kernels_name_and_by_its_own(chip, name):
    with closing(open_source(Source(f"iio://{name}"))) as port:
        assert samples(port, 1)[0]["voltage0 (mV)"] == pytest.approx(2048, abs=0.1)
    assert chips.settings(port) == "voltage ±2048 mV at 128 Hz"
    assert "voltage0 were clipped" in next(chips.warnings(port))


def test_a_missing_chip_is_told_its_overlay(chip):
    with pytest.raises(OSError, match=r"found: ads1015, mpu6050.*dtoverlay=i2c-sensor,bme680"):
        open_source(Source("iio://bme680"))
    with pytest.raises(OSError, match="no ads1015 has 1-0049 in its path"):
        open_source(Source("iio://ads1115/1-0049"))
    for name in chip.parent.glob("*/name"):
        name.unlink()
    with pytest.raises(OSError, match=r"called ads1015 .*dtoverlay=ads1115"):
        open_source(Source("iio://ads1115"))
    with pytest.raises(OSError, match=r"dtoverlay=i2c-sensor,mpu6050$") as missing:
        open_source(Source("iio://mpu6050"))
    example = Path(__file__).parents[2] / "device_configs/iio-mpu6050.toml"
    assert str(missing.value).split()[-1] in example.read_text(encoding="utf-8")


@pytest.mark.parametrize("rate_hz", [200, 1000])
def test_no_sample_is_sent_twice(chip, monkeypatch, rate_hz):
    """The chip says 200 Hz, but its clock is 3% slow. Each reading is the number of its sample."""
    put(chip / "sampling_frequency", 200)
    monkeypatch.setattr(Path, "read_bytes", lambda _: b"%d" % (time.monotonic() * 194))
    with closing(open_source(Source("iio://mpu6050", rate_hz=rate_hz))) as port:
        rows = np.array([list(sample.values()) for sample in samples(port, 100)])
    assert (np.diff(rows, axis=0) > 0).all()


def test_a_frozen_chip_gives_flat_windows_no_faster_than_it_samples(chip):
    config, cuts, count = config_for(100), [], 0
    front_end, began = FrontEnd(config), time.monotonic()
    with closing(open_source(config.sources[0], config)) as port:
        while not any(isinstance(cut, Windows) for cut in cuts):
            chunk = until(port.read)
            count += chunk.count(b"\n")
            cuts += front_end.feed(0, chunk, time.monotonic())
    assert count <= 1 + 50 * (time.monotonic() - began)
    assert not np.ptp(joined(cuts).values, axis=2).any()


def test_a_new_range_is_followed(chip, monkeypatch):
    monkeypatch.setattr(iio, "REFRESH_S", 0.01)
    with closing(open_source(Source("iio://mpu6050", rate_hz=50))) as port:
        samples(port, 1)
        put(chip / "in_accel_scale", 0.002392)
        until(lambda: samples(port, 1)[-1]["accel_z (m/s2)"] > 39)
    assert chips.settings(port) == "accel ±8 g at 50 Hz, anglvel ±2000 deg/s at 50 Hz"
    assert list(chips.warnings(port)) == []


def test_probe_and_doctor_tell_the_range_and_the_rate(chip, caplog):
    assert CliRunner().invoke(main, ["probe", "iio://mpu6050", "--json", "--seconds=0.5"]).exit_code == 0
    found = "\n".join(" ".join(finding) for finding in examine(config_for(100), 0.2))
    for said in (caplog.text, found):
        assert "accel ±2 g at 50 Hz" in said
        assert "accel clips at ±2 g" in said
        assert str(chip / "in_accel_scale") in said
    assert "samples at 50 Hz, so it cannot be read at 100" in found
