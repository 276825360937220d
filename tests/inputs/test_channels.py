"""No value is put under another channel's name. Where it cannot be known which is which, that is said."""

import json
import struct

import numpy as np
import pytest

from fusewise.ingest.columns import wanted_from
from fusewise.ingest.formats import make_decoder
from fusewise.ingest.frontend import FrontEnd
from fusewise.ingest.lines import TOPIC_ENDS
from fusewise.sources.headers import HeaderMemory
from support.boards import ACC, AXES, Rows, lines, make_config, noise, paced, play

ROWS = noise(20)
THREE = {"sensors": [ACC]}


def decode(text, columns=AXES, source=None, **changes):
    config = make_config({"columns": columns} | (source or {}), **changes)
    decoder = make_decoder(config.sources[0], wanted_from(config, 0))
    return decoder.feed(text if isinstance(text, bytes) else text.encode())[:, :-1], decoder


def printed(style, rows=ROWS):
    return "".join(style.format(*row, n=n) + "\r\n" for n, row in enumerate(rows.tolist()))


@pytest.mark.parametrize("end", ["", ","])
@pytest.mark.parametrize(
    ("start", "listed"),
    [
        ("10:20:30.{n:03} -> ", []),
        ("[10:20:30.{n:03}] ", []),
        ("10:20:30.{n:03},", []),
        ("10:20:30.{n:03},", ["time"]),
        ("2024-03-05 10:20:30.{n:03} ", []),
        ("03/05/2024,10:20:30.{n:03},", []),
        ("03/05/2024,10:20:30.{n:03},", ["time"]),
        ("03/05/2024,10:20:30.{n:03},", ["rtcDate", "rtcTime"]),
        ("I ({n}) imu: ", []),
        ("IMU,", []),
    ],
)
def test_a_time_before_the_values_or_a_comma_after_them_shifts_nothing(start, listed, end):
    rows, decoder = decode(printed(start + "{0},{1},{2}" + end), [*listed, *AXES[:3]], **THREE)
    np.testing.assert_array_equal(rows, ROWS[:, :3])
    assert not decoder.skipped


@pytest.mark.parametrize(
    ("style", "columns"),
    [
        ("{0},{1},{2},", ["millis", *AXES[:3]]),  # the time is missing, or the last value is
        ("{n},{0},{1},{2}", AXES[:3]),
        ("10:20:30.{n:03},{0},{1},", AXES[:3]),
        ("{0},,{1},{2}", AXES[:3]),
        ("temp={0} batt={1} rssi={2}", AXES[:3]),
        ("roll:{0} pitch:{1} yaw:{2}", AXES[:3]),
        ("gx:{0} gy:{1} gz:{2}", AXES[:3]),
        ('{{"c":{0},"a":{1},"b":{2}}}', AXES[:3]),
    ],
)
def test_values_that_could_be_anything_are_refused(style, columns):
    rows, decoder = decode(printed(style), columns, **THREE)
    assert (len(rows), decoder.skipped) == (0, len(ROWS))


@pytest.mark.parametrize("status", ["temp=25 batt=3.7 rssi=-41", "Offsets: 1, 2, 3", "3 ms, 4 V, 5 retries"])
@pytest.mark.parametrize("style", ["{0},{1},{2}", "ax={0} ay={1} az={2}"])
def test_status_lines_are_no_samples_however_many_come(status, style):
    text = printed(style, ROWS[:10]) + f"{status}\n" * 3 + printed(style, ROWS[10:])
    rows, decoder = decode(f"{status}\n{text}", AXES[:3], **THREE)
    np.testing.assert_array_equal(rows, ROWS[:, :3])
    assert decoder.skipped >= 3


@pytest.mark.parametrize(
    "style",
    [
        "gz={5} gy={4} gx={3} az={2} ay={1} ax={0}",
        "GyroX:{3},GyroY:{4},GyroZ:{5},AccZ:{2},AccY:{1},AccX:{0}",
        "Rotation X: {3}, Y: {4}, Z: {5}\nAcceleration X: {0}, Y: {1}, Z: {2}",
        "GYR,{3},{4},{5}\nACC,{0},{1},{2}",
        '[{{"n":"gx","v":{3}}},{{"n":"gy","v":{4}}},{{"n":"gz","v":{5}}},'
        '{{"n":"ax","v":{0}}},{{"n":"ay","v":{1}}},{{"n":"az","v":{2}}}]',
        '{{"gyro":{{"z":{5},"y":{4},"x":{3}}},"accel":[{0},{1},{2}]}}',
    ],
)
def test_named_values_go_by_what_their_names_mean(style):
    np.testing.assert_array_equal(decode(printed(style), [])[0], ROWS)


@pytest.mark.parametrize(
    "style",
    [
        "left: {0} {1} {2}\nright: {3} {4} {5}",
        "Left\nX = {0}\nY = {1}\nZ = {2}\nRight\nX = {3}\nY = {4}\nZ = {5}",
        '{{"name":"left","ax":{0},"ay":{1},"az":{2}}}\n{{"name":"right","ax":{3},"ay":{4},"az":{5}}}',
        f"left{TOPIC_ENDS}{{0}},{{1}},{{2}}\nright{TOPIC_ENDS}{{3}},{{4}},{{5}}",
    ],
)
def test_two_subjects_are_not_merged_into_one_sensor(style):
    rows, decoder = decode(printed(style), AXES[:3], **THREE)
    assert len(rows) <= 2 and decoder.skipped >= 2 * len(ROWS) - 2


def test_a_batch_that_lists_one_sensor_after_the_other_is_paired_by_time():
    entries = [
        {"name": name, "time": 1e18 + n * 2e7, "values": dict(zip("xyz", row, strict=True))}
        for name, own in (("accelerometer", ROWS[:, :3]), ("gyroscope", ROWS[:, 3:]))
        for n, row in enumerate(own.tolist())
    ]
    np.testing.assert_array_equal(decode(json.dumps({"payload": entries}) + "\n")[0], ROWS)


def test_units_are_converted_live_as_in_files():
    header = "ax (mg),ay (mg),az (mg),gx (rad/s),gy (rad/s),gz (rad/s)\n"
    scaled = ROWS * ([1000] * 3 + [np.pi / 180] * 3)
    for text in (
        header + printed("{},{},{},{},{},{}", scaled),
        printed("A: {} {} {} mg G: {} {} {} rad/s", scaled),
    ):
        np.testing.assert_allclose(decode(text)[0], ROWS)
    rows, decoder = decode(header.replace("rad/s", "mg") + printed("{},{},{},{},{},{}"))
    assert not len(rows) and "mg cannot be converted to deg/s" in decoder.complaint


@pytest.mark.parametrize(
    "regex", [r"X(?P<ax>[^Y]+)Y(?P<ay>[^Z]+)Z(?P<az>[^*]+)", r"X([^Y]+)Y([^Z]+)Z([^*]+)"]
)
def test_a_regex_reads_what_the_grammar_cannot(regex):
    text = "1,2,3\n" + printed("X{0}Y{1}Z{2}*4F")
    rows, decoder = decode(text, AXES[:3], {"regex": regex}, **THREE)
    np.testing.assert_array_equal(rows, ROWS[:, :3])
    assert decoder.skipped == 1


def test_witmotion_over_bluetooth():
    counts = np.random.default_rng(0).integers(-32768, 32768, (30, 9))
    frames = [struct.pack("<BB9h", 0x55, 0x61, *row) for row in counts.tolist()]
    frames[10] = frames[10][:7] + frames[10][9:]
    frames.insert(20, b"\x55\x71" + bytes(18))
    rows, _ = decode(b"\x01\x02" + b"".join(frames), source={"format": "witmotion"})
    np.testing.assert_allclose(rows, np.delete(counts, 10, axis=0)[:, :6] / 32768 * ([16] * 3 + [2000] * 3))


def test_a_header_that_contradicts_the_columns_is_obeyed_after_a_restart_too(tmp_path):
    def start(config, header):
        front_end = FrontEnd(config, rows := Rows())
        memory = HeaderMemory(config, tmp_path, front_end.decoders)
        play(front_end, paced([header, *lines(ROWS[:, ::-1])]))
        memory.save()
        np.testing.assert_array_equal(rows.values, np.float32(ROWS))
        return front_end.warnings()

    assert "contradicts" in start(make_config(), b"gz,gy,gx,az,ay,ax\n")[0]
    assert "contradicts" in start(make_config(), b"")[0]
    assert not start(make_config({"columns": AXES[::-1]}), b"")


def test_a_header_that_moves_some_channels_and_lacks_others_stops_the_rows():
    rows, decoder = decode("ay,ax,temp\n" + printed("{0},{1},{2}"), AXES[:3], **THREE)
    assert not len(rows) and "its header has ay, ax, temp" in decoder.complaint


@pytest.mark.parametrize(
    "style",
    [
        "\t{0}\t{1}\t{2}",
        '{{"d":[{0},{1},{2}]}}',
        "ax={0} ay={1} az={2} ip=192.168.1.4",
        "ax={0} ay={1} az={2} 2024-03-05",
        "{n} ms: ax={0} ay={1} az={2}",
        "mode=run ax={0} ay={1} az={2}",
        "{n}\taz={2}\tay={1}\tax={0}",
    ],
)
def test_what_stands_around_the_values_hides_none_of_them(style):
    np.testing.assert_array_equal(decode(printed(style), AXES[:3], **THREE)[0], ROWS[:, :3])


def test_a_time_before_named_values_does_not_make_them_go_by_position():
    rows, _ = decode(printed("{n} az={2} ay={1} ax={0}"), ["millis", *AXES[:3]], **THREE)
    np.testing.assert_array_equal(rows, ROWS[:, :3])
