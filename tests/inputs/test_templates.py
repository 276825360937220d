"""Lines as stock sketches and loggers print them, with the names that their values must get."""

import numpy as np
import pytest

from fusewise.config.inputs import Source
from fusewise.ingest.columns import Column
from fusewise.ingest.formats import make_decoder
from fusewise.tools.probe.survey import survey
from support.boards import fusewise, noise

ROWS = noise(30)


def surveyed(style, header=""):
    lines = (style.format(*row, ms=5000 + 20 * n, n=n) + "\r\n" for n, row in enumerate(ROWS.tolist()))
    return survey((header + "".join(lines)).encode(), Source("capture"))


def xyz(*subjects):
    return [f"{subject}_{axis}" for subject in subjects for axis in "xyz"]


def check(style, names):
    found = surveyed(style)
    assert found.columns == names
    np.testing.assert_array_equal(found.rows, ROWS[:, : len(names)])
    return found


@pytest.mark.parametrize(
    ("style", "names"),
    [
        ("MQ 2 = {0}, MQ 3 = {1}, MQ 135 = {2}", ["mq_2", "mq_3", "mq_135"]),
        ("PM 1.0: {0}\t\tPM 2.5: {1}\t\tPM 10: {2}", ["pm_1_0", "pm_2_5", "pm_10"]),
        ("Sensor 1 value: {0}\nSensor 2 value: {1}", ["sensor_1_value", "sensor_2_value"]),
        ("MQ2: {0}, Status: fine, MQ3: {1}", ["mq2", "mq3"]),
        ("CO: {0}  =  {1}V", ["co_0", "co_1"]),
        ("X: {0} Y: {1} Z: {2}\t\tX: {3} Y: {4} Z: {5} m/s^2", ["x", "y", "z", "x_2", "y_2", "z_2"]),
        ("Accel\tX: {0}\tY: {1}\tZ: {2}\tRotation\tX: {3}\tY: {4}\tZ: {5}", xyz("accel", "rotation")),
        ("Accel(x,y,z): {0}, {1}, {2}  Gyro(x,y,z): {3}, {4}, {5}", xyz("accel", "gyro")),
        ("Acc:\n X1 = {0}\n Y1 = {1}\n Z1 = {2}\nGyr:\n X1 = {3}\n Y1 = {4}\n Z1 = {5}", xyz("acc", "gyr")),
        ("lis2dh@19 [m/s^2]:    ({0:12}, {1:12}, {2:12})", xyz("lis2dh_19")),
    ],
)
def test_each_value_gets_a_name_of_its_own(style, names):
    check(style, names)


def test_a_unit_is_shared_by_the_axes_of_one_sensor_only():
    assert surveyed("X: {0} Y: {1} Z: {2}\tX: {3} Y: {4} Z: {5} g").units == ["", "", "", "g", "g", "g"]


@pytest.mark.parametrize("start", ["{ms}: ", "Sample {n}: "])
def test_a_count_before_a_colon_is_a_value(start):
    np.testing.assert_array_equal(surveyed(start + "{0}, {1}, {2}").rows[:, 1:], ROWS[:, :3])


def test_names_that_never_come_again_are_no_channels():
    assert surveyed("run{n}: {0}") is None


@pytest.mark.parametrize(
    ("style", "names"),
    [
        ("I ({ms}) ACC: x={0} y={1} z={2}\nI ({ms}) GYRO: x={3} y={4} z={5}", xyz("acc", "gyro")),
        ("I ({ms}) ACC: {0} {1} {2}\nI ({ms}) GYRO: {3} {4} {5}", xyz("acc", "gyro")),
        ("I (10:20:30.{n:03}) imu: x={0} y={1} z={2}", ["x", "y", "z"]),
        ("[00:00:05.{n:03},123] <inf> main: accel x={0} y={1} z={2}", xyz("accel")),
        ("10:20:30.000 -> [00:00:05.{n:03},123] <inf> main: x={0} y={1}", ["x", "y"]),
        ("[{ms:6}][I][main.cpp:42] loop(): ax={0} ay={1} az={2}", ["ax", "ay", "az"]),
        ("#{n} @ {ms} ms: x {0} , y {1} , z {2}", ["x", "y", "z"]),
        ('10:20:30.{n:03} MQT: tele/n1/SENSOR = {{"acc":{{"x":{0},"y":{1},"z":{2}}}}}', xyz("acc")),
    ],
)
def test_a_log_prefix_gives_the_time_and_the_subject_but_no_value(style, names):
    assert check(style, names).rate_hz() == pytest.approx(50 if "{ms" in style else 1000)


@pytest.mark.parametrize(
    ("style", "names"),
    [
        ("IMU: ax={0} ay={1} az={2}", ["ax", "ay", "az"]),
        ("L: ax={0} ay={1}\nR: ax={2} ay={3}", ["l_ax", "l_ay", "r_ax", "r_ay"]),
        (
            'home/a {{"co":{0},"voc":{1}}}\nhome/b {{"co":{2},"voc":{3}}}',
            ["home_a_co", "home_a_voc", "home_b_co", "home_b_voc"],
        ),
        ("$GAS,{0},{1}*{n:02X}", ["c1", "c2"]),
    ],
)
def test_a_tag_is_said_of_the_whole_line(style, names):
    check(style, names)


@pytest.mark.parametrize("first", ["ax", "imu_ax"])
def test_a_config_may_have_the_tag_in_a_name_or_not(first):
    decoder = make_decoder(Source("capture"), [*map(Column, [first, "ay", "az"])])
    assert decoder.feed(b"IMU: ax=1 ay=2 az=3\n")[:, :-1].tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [('"id":"l"', '"id":"r"', ["l_co", "r_co"]), ('"node":1', '"node":2', ["id1_co", "id2_co"])],
)
def test_nodes_that_share_a_stream_are_kept_apart(first, second, names):
    found = surveyed("{{" + first + ',"co":{0}}}\n{{' + second + ',"co":{1}}}')
    np.testing.assert_array_equal(found.rows[:, [*map(found.columns.index, names)]], ROWS[:, :2])


def test_an_id_that_counts_messages_is_no_node():
    np.testing.assert_array_equal(surveyed('{{"id":{n},"co":{0}}}').rows[:, 1], ROWS[:, 0])


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [("time,sensor,x,y,z\n", "ACC", "GYRO"), ("", "ACC", "GYRO"), ("time,id,x,y,z\n", 1, 2)],
)
def test_a_table_whose_rows_take_turns_is_refused(header, first, second, tmp_path):
    rows = (f"{20 * n},{first},0.1,0.2,1.{n}\n{20 * n},{second},5.5,6.5,7.{n}\n" for n in range(200))
    (path := tmp_path / "walk.csv").write_text(header + "".join(rows))
    for command in ("probe", "inspect"):
        said = fusewise(command, path, "-o", tmp_path / "device.toml", status=2).output
        assert f"rows of {first} and {second} take turns" in said


BOOT = (
    "ets Jul 29 2019 12:21:46\nconfigsip: 0, SPIWP:0xee\nmode:DIO, clock div:1\nload:0x3fff0030,len:1344\n"
    "ho 0 tail 12 room 4\nentry 0x400805f0\nCalibrating, keep still\n"
)


@pytest.mark.parametrize(
    ("style", "names"),
    [
        ("{0}", ["c1"]),
        ("{0},{1},{2},{3}", ["c1", "c2", "c3", "c4"]),
        ("acc:{0} {1} {2}\ngyr:{3} {4} {5}", xyz("acc", "gyr")),
    ],
)
def test_boot_messages_name_no_columns_however_few_rows_follow(style, names):
    found = survey(
        (BOOT + "".join(style.format(*row) + "\n" for row in ROWS[:5])).encode(), Source("capture")
    )
    assert found.columns == names
    np.testing.assert_array_equal(found.rows, ROWS[:5, : len(names)])


def test_a_status_line_in_a_log_costs_no_row():
    decoder = make_decoder(Source("capture"), [*map(Column, "xyz")])
    assert len(decoder.feed((b"I (9) imu: x=1 y=2 z=3\n" * 5 + b"I (9) wifi: connected\n") * 4)) == 20
