"""What `inspect` and `probe` make of folders and boards that they have no config for."""

import json
import struct
from pathlib import Path

import cbor2
import numpy as np
import pytest

from fusewise.config import load_config
from fusewise.recordings.reading import read_recordings
from support.boards import AXES, Sketch, csv_text, fusewise, noise

pytestmark = pytest.mark.usefixtures("scratch")
UPRIGHT = np.array([0, 0, 1, 0, 0, 0])


def inspect(files, *options):
    for name, content in files.items():
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).write_bytes(content if isinstance(content, bytes) else content.encode())
    said = fusewise("inspect", "data", "-o", "device.toml", *options).output
    config = load_config("device.toml")
    return config, read_recordings(config, "data"), said


def imu(count, seed=0):
    return (noise(count, seed=seed) / 20 + UPRIGHT).round(3)


@pytest.mark.parametrize(
    ("name", "values", "rate_hz"),
    [
        ("pkt", lambda n: n + 7000, 50),
        ("k", lambda n: n % 16, 50),
        ("frame", lambda n: (n * 1.02).astype(int) % 256, 50),
        ("up", lambda n: n * 10 + n % 3, 100),
        ("u", lambda n: (n * 0.04).round(2) + 3, 25),
        ("when", lambda n: 1_709_634_030 + n // 20, 20),
    ],
)
def test_a_clock_or_counter_is_known_by_its_values_and_is_no_sensor(name, values, rate_hz):
    files = {
        f"{label}.csv": csv_text(np.c_[imu(500), values(np.arange(500))], [*AXES, name]) for label in "ab"
    }
    config, recordings, said = inspect(files)
    assert (config.channels, config.sources[0].time, config.rate_hz) == (AXES, name, rate_hz)
    assert f"Left out {name}" in said and len(recordings) == 2


def test_a_gas_that_rises_is_no_clock():
    rising = (400 + 300 * (1 - np.exp(-np.arange(200) / 150))).round()
    config, _, _ = inspect({"a.csv": csv_text(np.c_[rising, rising + noise(200, 1)[:, 0]], ["co2", "probe"])})
    assert config.channels == ["co2", "probe"]


def test_a_counter_in_a_config_is_warned_of_and_unused_columns_are_named(caplog):
    inspect({"a.csv": csv_text(np.c_[imu(200), np.arange(200), noise(200, 1)], [*AXES, "pkt", "temp"])})
    with Path("device.toml").open("a") as config:
        config.write('[[sensors]]\nname = "n"\nkind = "generic"\nchannels = ["pkt"]\n')
    Path("device.toml").write_text(Path("device.toml").read_text().replace('time = "pkt"', ""))
    said = fusewise("inspect", "data", "--config", "device.toml").output
    assert "pkt only counts" in caplog.text and "columns left out: temp" in said


@pytest.mark.parametrize("size", [0.02, 0.8])
def test_clips_of_a_machine_get_no_motion_trigger(size):
    def clip(hz, seed):
        return csv_text(
            imu(200, seed) / [5, 5, 1, 5, 5, 5]
            + size * np.sin(np.arange(200) * hz / 30)[:, None] * (1 - UPRIGHT)
        )

    config, _, _ = inspect(
        {f"{hz}hz/{n}.csv": clip(hz, n) for hz in (0, 20, 40) for n in range(5)}, "--rate", 200
    )
    assert (config.trigger, config.window.hop_s) == (None, 0.25)


def test_a_real_fan_gets_no_motion_trigger(data):
    root = data / "ceiling_fan/ceiling-fan"
    files = {path.relative_to(root): path.read_bytes() for path in sorted(root.glob("*/*"))[::8]}
    config, recordings, _ = inspect(files, "--rate", 200)
    assert len({one.label for one in recordings}) == 8
    assert config.trigger is None


def phyphox(rate_hz, names, unit):
    times = np.arange(8 * rate_hz) / rate_hz + 0.01
    rows = np.c_[times, imu(len(times))[:, :3] * 9.8].round(4)
    return csv_text(rows, ['"Time (s)"', *(f'"{name} ({unit})"' for name in names)])


META = {
    "meta/device.csv": '"property","value"\n"version","1.1"\n"depth","3"\n',
    "meta/time.csv": '"event","t"\n"START",0.0\n',
}
ACCELERATION = phyphox(200, [f"Acceleration {axis}" for axis in "xyz"], "m/s^2")
LOGGED = csv_text(
    [[1e18 + n * 5e6, n / 200, *row] for n, row in enumerate(imu(900)[:, :3])],
    ["time", "seconds_elapsed", *"zyx"],
)
LOCATION = ["altitude", "speed", "bearing", "latitude", "longitude", "horizontalAccuracy"]


@pytest.mark.parametrize(
    "export",
    [
        {"Raw Data.csv": ACCELERATION} | META,
        {
            "Accelerometer.csv": ACCELERATION,
            "Location.csv": phyphox(1, ["Latitude", "Speed", "Direction"], "°"),
        }
        | META,
        {
            "Accelerometer.csv": LOGGED,
            "Location.csv": csv_text(
                [[9e17 + n * 4e9, n * 4, *noise(1, seed=n)[0]] for n in range(9)],
                ["time", "seconds_elapsed", *LOCATION],
            ),
            "Metadata.csv": "version,device name,recording time\n3,Pixel 7,2024-03-05_10-20-30\n",
        },
    ],
    ids=["one sensor", "with GPS", "Sensor Logger"],
)
def test_an_apps_export_gives_its_motion_sensor_at_its_rate(export):
    config, recordings, _ = inspect(
        {f"{label}/{name}": text for label in "ab" for name, text in export.items()}
    )
    assert ([one.kind for one in config.sensors], config.rate_hz) == (["accelerometer"], 200)
    assert [one.label for one in recordings] == ["a", "b"]


@pytest.mark.parametrize("layout", ["{label}_{device}.csv", "{label}/{device}.csv", "{device}/{label}.csv"])
@pytest.mark.parametrize(("devices", "since"), [(("sp", "sw"), 1.7e12), (("phone", "watch"), 0)])
def test_two_devices_get_a_source_each(layout, devices, since):
    files = {
        layout.format(label=label, device=device): csv_text(
            np.c_[since + (start + seed if since else 0) + np.arange(500) * 20, imu(500, seed)],
            ["timestamp", *AXES],
        )
        for label, start in (("sit", 0), ("walk", 60_000))
        for seed, device in enumerate(devices)
    }
    config, recordings, _ = inspect(files)
    assert [source.name for source in config.sources] == [*devices]
    assert [one.label for one in recordings] == ["sit", "walk"]
    np.testing.assert_array_equal(recordings[0].values, np.float32(np.c_[imu(500, 0), imu(500, 1)]))


def test_a_real_phone_and_watch_are_two_devices_and_one_config_for_both_is_warned_of(data, caplog):
    fusewise("inspect", data / "phone_watch/s23", "-o", "both.toml")
    assert [one.name for one in load_config("both.toml").sensors] == [
        "sp_acc",
        "sp_gyro",
        "sw_acc",
        "sw_gyro",
    ]
    fusewise("inspect", data / "phone_watch/s23/s23_01_sp.csv", "-o", "one.toml")
    read_recordings(load_config("one.toml"), data / "phone_watch/s23")
    assert "recorded at the same time" in caplog.text


def test_edge_impulse_cbor():
    rows = imu(300)[:, :3] * 9.8
    axes = [{"name": f"acc{axis}", "units": "m/s2"} for axis in "XYZ"]
    upload = {
        "protected": {"ver": "v1"},
        "payload": {"interval_ms": 16, "sensors": axes, "values": rows.tolist()},
    }
    config, (recording,), _ = inspect({"wave.1.cbor": cbor2.dumps(upload)})
    assert (config.rate_hz, recording.label) == (62.5, "wave")
    np.testing.assert_array_equal(recording.values, np.float32(rows))
    Path("data/wave.1.cbor").write_bytes(cbor2.dumps(upload)[:-9])
    assert "wave.1.cbor" in fusewise("inspect", "data", status=2).stderr


def test_the_sensors_of_a_bosch_board_stay_apart():
    keys = ["sensor_index", "timestamp_since_poweron", "resistance_gassensor", "heater_profile_step_index"]
    block = [[n % 2, n * 500, 1000.0 * (1 + n % 2) + n, n // 2 % 10] for n in range(400)]
    text = json.dumps({"rawDataBody": {"dataColumns": [{"key": key} for key in keys], "dataBlock": block}})
    config, (recording,), _ = inspect({"air.bmerawdata": text})
    assert ([len(one.channels) for one in config.sensors], config.rate_hz) == ([10, 10], 0.1)
    assert recording.values[1].tolist() == [*range(1020, 1040, 2), *range(2021, 2041, 2)]


STEPS_MS = np.cumsum([700, 280, 1400, 4200, 700, 700, 700, 700, 700, 720] * 9)


def bosch(n):
    return b"%d, 25.1, 99000.0, 40.2, %d.5, B0, %d\r\n" % (STEPS_MS[n], 9000 * (1 + n % 10) + n, n % 10)


@pytest.mark.parametrize(
    "header",
    [
        b"",
        b"TimeStamp(ms), Temperature(deg C), Pressure(Pa), Humidity(%), "
        b"Gas resistance(ohm), Status, Gas index\r\n",
    ],
)
def test_a_heater_scan_with_uneven_steps_is_one_gas_sensor_or_is_waited_for(header):
    Path("part").write_bytes(header + b"".join(map(bosch, range(8))))
    assert "no whole scan" in fusewise("probe", "part", status=2).stderr
    Path("whole").write_bytes(header + b"".join(map(bosch, range(3, 45))))
    fusewise("probe", "whole")
    config = load_config("device.toml")
    assert ([(one.kind, len(one.channels)) for one in config.sensors], config.rate_hz) == (
        [("gas", 10)],
        0.0926,
    )
    assert len(read_recordings(config, "whole")[0].values) == 3


def test_the_refusal_points_to_the_regex_and_the_starter_config_keeps_it():
    Path("capture").write_text("".join("X{}Y{}Z{}\n".format(*row) for row in imu(50)))
    assert "--regex" in fusewise("probe", "capture", status=2).stderr
    fusewise("probe", "capture", "--regex", "X(?P<ax>.+)Y(?P<ay>.+)Z(?P<az>.+)")
    (recording,) = read_recordings(load_config("device.toml"), "capture")
    np.testing.assert_array_equal(recording.values, np.float32(imu(50)[:, :3]))


def test_witmotion_over_bluetooth_is_recognised_on_a_port():
    with Sketch(lambda n: struct.pack("<BB9h", 0x55, 0x61, n % 9, 0, 2048, *[n % 5] * 6), 100) as sketch:
        fusewise("probe", sketch.port, "--seconds", 0.5)
    assert load_config("device.toml").sources[0].format == "witmotion"


GASES = "MQ2,MQ3"


@pytest.mark.parametrize(
    ("header", "stamp", "rate_hz"),
    [
        (f"timestamp,{GASES}", lambda n: 1_709_634_030 + 50 * n, 0.02),
        (f"ts,{GASES}", lambda n: 1_709_634_030_000 + 20_000 * n, 0.05),
        (f"last_seen,{GASES}", lambda n: 1_709_634_030 + n, 1),
        (f"time,{GASES}", lambda n: 5 * n, 0.2),
        (f"time,{GASES}", lambda n: 2000 * n, 0.5),
        (f"Time (min),{GASES}", lambda n: round(n / 60, 5), 1),
        (f"at,{GASES}", lambda n: f"2024/3/5 9:{n // 60}:{n % 60}", 1),
        (f"time,{GASES}", lambda n: f"2024-3-5 9:8:{n // 50}:{n % 50 * 20}", 50),
        (f"at,{GASES}", lambda n: f"2024-03-05 10:{n // 6:02}:{n % 6}0 CET", 0.1),
        (
            f"epoc (ms),timestamp (+0100),{GASES}",
            lambda n: f"{1_709_634_030_000 + 40 * n},2024-03-05T10.20.30.0",
            25,
        ),
        (f"// Rate: 100.0Hz\nPacketCounter,SampleTimeFine,{GASES}", lambda n: f"{n},{100 * n}", 100),
        (f"hour,minute,second,{GASES}", lambda n: f"9,{n // 60},{n % 60}", 1),
    ],
)
def test_the_rate_is_right_however_the_time_is_written(header, stamp, rate_hz):
    values = (noise(300, 2) * 9 + 400).round()
    text = csv_text([[stamp(n), *row] for n, row in enumerate(values)], [header])
    config, (recording,), _ = inspect({"a.csv": text})
    assert (config.rate_hz, config.channels) == (rate_hz, ["MQ2", "MQ3"])
    np.testing.assert_allclose(recording.values, values)


def test_a_time_column_that_holds_no_times_costs_no_rows():
    config, (recording,), _ = inspect(
        {"a.csv": csv_text([["TIME", *row] for row in imu(200)], ["Time", *AXES])}
    )
    assert config.channels == AXES
    np.testing.assert_allclose(recording.values, imu(200), rtol=1e-6)


def test_a_total_beside_its_axes_leaves_them_a_vector():
    names = ["acceleration", "acceleration_x", "acceleration_y", "acceleration_z"]
    config, _, _ = inspect({"a.csv": csv_text(np.c_[noise(200, 1), imu(200)[:, :3]], names)})
    assert [one.channels for one in config.sensors if one.kind == "accelerometer"] == [tuple(names[1:])]


def test_two_classes_whose_clocks_overlap_are_not_two_devices():
    starts = {"coffee": 1_709_634_030, "tea": 1_709_634_032}  # a clock that is set anew at each boot
    header = ["time", "mq2", "mq3"]
    files = {
        f"{name}.csv": csv_text(np.c_[at + np.arange(300), noise(300, 2) + 400], header)
        for name, at in starts.items()
    }
    config, recordings, _ = inspect(files)
    assert (config.channels, [one.label for one in recordings]) == (header[1:], [*starts])
