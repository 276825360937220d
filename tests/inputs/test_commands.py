import json
import os
import re
import resource
import shlex
import signal
import subprocess
import termios
from pathlib import Path

import numpy as np
import pytest

from fusewise.config import load_config
from fusewise.config.inputs import Source
from fusewise.recordings.reading import read_recordings
from fusewise.tools.probe.listening import measure_rate
from fusewise.tools.probe.survey import survey
from support.boards import AXES, Sketch, config_text, csv_text, fusewise, lines, noise
from support.broker import until
from support.device import FUSEWISE

CAPTURES = Path(__file__).parent / "captures"
RESTING = noise(1000) * [0.01, 0.01, 0.01, 0.5, 0.5, 0.5] + [0, 0, 1, 0, 0, 0]
LINES = lines(RESTING.round(3))


pytestmark = pytest.mark.usefixtures("scratch")


def sensors(path="device.toml"):
    return [(sensor.kind, sensor.unit, len(sensor.channels)) for sensor in load_config(path).sensors]


def test_probe_gives_rows_as_json_and_writes_nothing():
    found = json.loads(fusewise("probe", CAPTURES / "nan-and-ovf.txt", "--json").stdout)
    assert found["rows"] == json.loads((CAPTURES / "expected.json").read_text())["nan-and-ovf.txt"]
    assert (len(found["columns"]), found["skipped"], list(Path().iterdir())) == (6, 0, [])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("prose-with-units.txt", [("accelerometer", "m/s2", 3), ("gyroscope", "rad/s", 3)]),
        ("tag-and-counts.txt", [("accelerometer", "counts", 3), ("gyroscope", "counts", 3)]),
        ("witmotion.bin", [("accelerometer", "g", 3), ("gyroscope", "deg/s", 3)]),
        ("piped-table.txt", [("gas", None, 1)] * 4),
        ("name-equals-value.txt", [("gas", "kohm", 1)]),
    ],
)
def test_probe_guesses_sensors_and_units(name, expected):
    fusewise("probe", CAPTURES / name)
    assert sensors() == expected


@pytest.mark.parametrize(
    "capture", sorted(set(CAPTURES.glob("*.txt")) | {CAPTURES / "witmotion.bin"}), ids=lambda p: p.name
)
def test_the_starter_config_records_what_was_probed(capture):
    found = json.loads(fusewise("probe", capture, "--json", "--rate", 2000, "-o", "device.toml").stdout)
    subprocess.run([*FUSEWISE, "record", "device.toml", "--label", "a"], check=True, capture_output=True)
    config = load_config("device.toml")
    expected = np.array(found["rows"], np.float32)[:, [found["columns"].index(c) for c in config.channels]]
    np.testing.assert_array_equal(read_recordings(config, "recordings")[0].values, expected)


def test_probe_keeps_a_gas_channel_that_is_oddly_named_and_steady():
    Path("air").write_text(
        "".join(f"temp:21,co2:{400 + n % 3},voc:{n % 2},no2:0.87,eth:1.51\n" for n in range(20))
    )
    fusewise("probe", "air")
    assert sensors() == [("gas", None, 1)] * 4
    assert 'kind = "gas"  # guessed' in Path("device.toml").read_text()


def test_probe_never_overwrites():
    Path("device.toml").write_text("mine")
    fusewise("probe", CAPTURES / "bare-commas.txt")
    assert "exists" in fusewise("probe", CAPTURES / "bare-commas.txt", "-o", "device.toml", status=2).stderr
    assert Path("device.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "nothing came"), (b"hello\n" * 9, "no rows"), ((b"1," * 2000 + b"1\n") * 3, "limit is 1024")],
)
def test_probe_says_why_it_found_nothing(content, message):
    Path("capture").write_bytes(content)
    assert message in fusewise("probe", "capture", status=2).stderr


def test_probe_finds_the_baud_rate():
    def say(index):
        right = termios.tcgetattr(sketch.master)[4] == termios.B57600
        return LINES[index % 1000] if right else np.random.default_rng(index).bytes(20)

    with Sketch(say, 50) as sketch:
        fusewise("probe", sketch.port, "--seconds", 0.5)
    assert load_config("device.toml").sources[0].baud == 57600
    assert sensors() == [("accelerometer", "g", 3), ("gyroscope", "deg/s", 3)]


@pytest.mark.parametrize("rate_hz", [0.1, 2, 104, 2000])
@pytest.mark.parametrize("tick", [None, 1e-3, 1e-6])
def test_the_true_rate_is_measured(rate_hz, tick):
    times = np.arange(max(4, int(3 * rate_hz))) / rate_hz
    rows = RESTING[np.arange(len(times)) % 1000].round(3)
    printed = lines(np.column_stack([(times + 7) // tick, rows]) if tick else rows)
    reads = np.ceil(times / 0.016) * 0.016  # a USB adapter hands bytes over every 16 ms
    capture = [
        (when, b"".join(printed[n] for n in np.flatnonzero(reads == when))) for when in np.unique(reads)
    ]
    found = survey(b"".join(printed), Source("board"))
    assert found.columns == ["time"] * bool(tick) + AXES
    assert measure_rate(found, capture) == pytest.approx(rate_hz, rel=0.01)


def recorder(port, *options):
    Path("device.toml").write_text(config_text({"url": port}))
    command = [*FUSEWISE, "record", "device.toml", "--label", "on, off", *map(str, options)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def test_record_takes_the_seconds_asked_for_and_never_overwrites():
    with Sketch(lambda index: LINES[index % 1000], 500) as sketch:
        for _ in range(2):
            assert "Saved 100 samples" in recorder(sketch.port, "--seconds", 2).communicate()[1]
    found = read_recordings(load_config("device.toml"), "recordings")
    assert [(one.label, len(one.values)) for one in found] == [("on, off", 100)] * 2
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", found[0].group)


@pytest.mark.parametrize("how", ["unplugged", signal.SIGINT, signal.SIGKILL])
def test_record_keeps_what_it_got(how):
    with Sketch(lambda index: LINES[index % 1000], 200) as sketch:
        process = recorder(sketch.port, "--seconds", 9999)
        until(lambda: any(path.read_text().count("\n") > 30 for path in Path().glob("recordings/*")))
        sketch.unplug() if how == "unplugged" else process.send_signal(how)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (-how if how == signal.SIGKILL else 0)
    assert len(read_recordings(load_config("device.toml"), "recordings")[0].values) >= 30


def with_room_for(size, *words, stdout=subprocess.PIPE):
    """No file may grow past `size` bytes. Writes are cut short and then fail, as on a full disk."""
    done = subprocess.run(
        [*FUSEWISE, *map(str, words)],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # Python would cache a file that was cut short
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )
    assert (done.returncode, "Error" in done.stderr) == (2, False), done.stderr
    return done.stderr


@pytest.mark.parametrize("size", [0, 100])
def test_probe_on_a_full_disk_leaves_no_config(size):
    assert "device.toml: File too large" in with_room_for(size, "probe", CAPTURES / "bare-commas.txt")
    assert list(Path().iterdir()) == []


def test_probe_says_when_its_output_fills_the_disk():
    with Path("rows.json").open("w") as file:
        said = with_room_for(0, "probe", CAPTURES / "bare-commas.txt", "--json", stdout=file)
    assert "the output: File too large" in said


def test_record_on_a_full_disk_keeps_whole_rows_or_no_file():
    with Sketch(lambda index: LINES[index % 1000], 200) as sketch:
        Path("device.toml").write_text(config_text({"url": sketch.port}))
        assert "Nothing was saved" in with_room_for(50, "record", "device.toml", "--label", "a")
        assert list(Path("recordings").iterdir()) == []
        said = with_room_for(10_000, "record", "device.toml", "--label", "a")
    (found,) = read_recordings(load_config("device.toml"), "recordings")
    assert f"The first {len(found.values)} samples are in" in said
    assert next(Path("recordings").iterdir()).read_text().endswith("\n")


def test_record_refuses_a_label_that_a_spreadsheet_would_run():
    Path("device.toml").write_text(config_text())
    assert "must start with a letter" in fusewise("record", "device.toml", "--label", "=1+1", status=2).stderr


def test_inspect_leaves_out_what_only_identifies_a_recording():
    for index, label in enumerate(["tea", "tea", "$coffee$", "$coffee$"]):
        rows = np.column_stack([noise(300, 4, index) + 100, np.full(300, index)])
        Path(f"smells/{label}").mkdir(parents=True, exist_ok=True)
        Path(f"smells/{label}/{index}.csv").write_text(
            csv_text(rows, ["MQ2", "MQ3", "Pressure", "Temp", "Unit"])
        )
    shown = fusewise("inspect", "smells", "-o", "nose.toml", "--rate", 2).stdout
    assert re.search(r"tea +2 +2 +300 ", shown)
    config = load_config("nose.toml")
    assert (config.channels, config.window.length_s) == (["MQ2", "MQ3"], 60)
    assert Path("smells-classes.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("folder", "classes", "rate_hz", "trigger", "units"),
    [
        ("apps/arduino_capture", 2, 119, "burst", ["g", "deg/s"]),
        ("apps/edge_impulse_csv", 4, 100, "motion", ["m/s2", "deg/s"]),
        ("apps/edge_impulse_json", 5, 62.5, None, ["m/s2"]),
        ("apps/phyphox", 2, 100, None, ["m/s2", "rad/s"]),
        ("apps/sensor_logger", 2, 100, None, ["m/s2", "rad/s"]),
        ("smellnet", 50, 1, None, [None] * 6),
    ],
)
def test_inspect_fits_a_config_to_real_exports(data, folder, classes, rate_hz, trigger, units):
    assert f"{classes} classes" in fusewise("inspect", data / folder, "-o", "app.toml").stdout
    config = load_config("app.toml")
    assert (config.rate_hz, config.trigger, [one.unit for one in config.sensors]) == (rate_hz, trigger, units)


SHAKEN = RESTING + np.sin(np.arange(1000) * 0.2 * np.pi)[:, None] * [1, 0.5, 0.2, 200, 50, 90]
AIR = noise(1000, 3) + np.array([200, 150, 300])


def imu_line(n, command):
    row = (SHAKEN if re.search("shaking| run | teach ", command) else RESTING)[n % 1000].tolist()
    return b"millis:%d,ax:%.3f,ay:%.3f,az:%.3f,gx:%.2f,gy:%.2f,gz:%.2f\r\n" % (n * 20, *row)


def gas_line(n, command):
    """It runs in another room, whose air is much like the coffee that it recorded."""
    smell = [2, 1.2, 1.5] if "coffee" in command else 1
    room = [1.9, 1.2, 1.5] if re.search(" run | teach ", command) else 1
    return b"millis:%d,MQ2:%.1f,MQ3:%.1f,MQ7:%.1f\r\n" % (n * 1000, *(AIR[n % 1000] * smell * room))


@pytest.mark.parametrize(
    ("job", "line", "rate_hz", "untaught"),
    [
        ("A wearable", imu_line, 50, "shaking"),
        ("A machine", imu_line, 50, "anomaly"),
        ("A gas array", gas_line, 1, "coffee"),
    ],
)
def test_the_tutorial(job, line, rate_hz, untaught):
    """Its commands as written, but for the port. The board runs fast, and has a clock that says `rate_hz`."""
    sections = (Path(__file__).parents[2] / "docs/tutorial.md").read_text().split("\n## ")
    text = sections[1] + next(each for each in sections if each.startswith(job))
    commands = "".join(re.findall(r"```sh\n(.*?)```", text, re.S)).splitlines()
    lessons, said = [each for each in commands if " teach " in each], Path("said")
    *before, run = commands[: -len(lessons)]
    doing = ""

    def words():
        return shlex.split(doing.replace("/dev/ttyUSB0", sketch.port))[1:]

    def hear(text, count):
        start = said.stat().st_size
        until(lambda: said.read_text()[start:].count(text) >= count)

    with Sketch(lambda n: line(n, doing), min(2000, 500 * rate_hz)) as sketch:
        for doing in before:  # noqa: B007  (the board reads it)
            done = subprocess.run([*FUSEWISE, *words()], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
        doing = run
        with said.open("w") as out:
            daemon = subprocess.Popen([*FUSEWISE, *words()], stdout=out)
        try:
            hear(f'"label":"{untaught}"', 10)
            for doing in lessons:  # noqa: B007
                hear('"label":', 40)
                fusewise(*words())
                hear(f'"label":"{words()[-1]}"', 5)
        finally:
            daemon.send_signal(signal.SIGINT)
            assert daemon.wait(30) == 0
    assert load_config("device.toml").rate_hz == rate_hz
