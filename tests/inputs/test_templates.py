"""Lines as stock sketches and loggers print them, with the names that their values must get."""

import numpy as np
import pytest

from fusewise.config.inputs import Source
from fusewise.tools.probe.survey import survey
from support.boards import noise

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


@pytest.mark.parametrize("start", ["{ms}: ", "Sample {n}: "])
def test_a_count_before_a_colon_is_a_value(start):
    np.testing.assert_array_equal(surveyed(start + "{0}, {1}, {2}").rows[:, 1:], ROWS[:, :3])


def test_names_that_never_come_again_are_no_channels():
    assert surveyed("run{n}: {0}") is None
