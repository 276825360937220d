import json
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from fusewise.config.inputs import Source
from fusewise.ingest.columns import Column
from fusewise.ingest.formats import make_decoder
from fusewise.ingest.text import MAX_LINE
from fusewise.tools.probe.survey import survey
from support.boards import AXES, in_chunks, noise

CAPTURES = Path(__file__).parent / "captures"
EXPECTED = json.loads((CAPTURES / "expected.json").read_text())
SOURCE = Source("capture")

STYLES = {
    "spaces": "{0} {1} {2}\n",
    "padded": "{0:8.3f} {1:8.3f} {2:8.3f}\r\n",
    "comma and space": "{0}, {1}, {2}\r\n",
    "comma and tab": "{0},\t{1},\t{2}\r\n",
    "trailing comma": "{0},{1},{2},\r\n",
    "trailing tab": "{0}\t{1}\t{2}\t\r\n",
    "semicolons": "{0};{1};{2}\n",
    "trailing semicolon": "{0};{1};{2};\n",
    "returns alone": "{0},{1},{2}\r",
    "newline then return": "{0},{1},{2}\n\r",
    "exponents": "{0:.3e},{1:.3E},{2:+.3f}\n",
    "a tuple": "({0}, {1}, {2})\r\n",
    "a list": "[{0}, {1}, {2}]\n",
    "a tag": "$IMU,{0},{1},{2}\n",
    "a tag and a colon": "ypr:\t{0}\t{1}\t{2}\n",
    "a tag and a tab": "ypr\t{0}\t{1}\t{2}\n",
    "console times": "12:01:59.123 -> {0},{1},{2}\n",
    "a date": "2026-03-04 12:01:59,{0},{1},{2}\n",
    "a time of day": "[12:01:59.5] x={0} y={1} z={2}\n",
    "equals": "x={0} y={1} z={2}\n",
    "spaced equals": "AcX = {0} | AcY = {1} | AcZ = {2}\r\n",
    "units after each": "X: {0} g  Y: {1} g  Z: {2} g\n",
    "units attached": "T={0}C H={1}% P={2}hPa\n",
    "digits in names": "MQ-135: {0} ppm, CO2: {1} ppm, Sensor 3: {2}\n",
    "digits in units": "Accel X: {0} m/s2\tAccel Y: {1} m/s2\tAccel Z: {2} m/s2\n",
    "units in brackets": "Accel (m/s^2): {0}, {1}, {2}\n",
    "a dotted name": "PM2.5: {0}, PM10: {1}, NO2: {2}\n",
    "names and spaces": "ax {0} ay {1} az {2}\n",
    "a title and a rule": "Readings:\nHeat: {0} °C\nDamp: {1} %\nLight: {2} lx\n--------\n",
    "a log prefix": "I (1234) imu: x={0}, y={1}, z={2}\n",
    "coloured": "\x1b[0;32mx={0}, y={1}, z={2}\x1b[0m\n",
    "teleplot with units": ">a:{0}§g\n>b:{1}§g\n>c:{2}|g\n",
    "teleplot with times": ">a:1627551892437:{0}\n>b:1627551892437:{1}\n>c:1627551892438:{2}\n",
    "JSON": '{{"node": "a", "ok": true, "x": {0}, "y": "{1}", "z": {2}}}\n',
    "a Python dict": "{{'x': {0}, 'y': {1}, 'z': {2}}}\n",
}


def decoder_of(source, names):
    return make_decoder(source, [*map(Column, names)])


def decode(decoder, chunks):
    return np.concatenate([decoder.feed(chunk) for chunk in chunks])[:, :-1]


def however_split(data, expected):
    found = survey(data, SOURCE)
    np.testing.assert_array_equal(found.rows, expected)
    for largest in (1, 7, 200):
        decoder = decoder_of(found.source, found.columns)
        rows = decode(decoder, in_chunks(data, np.random.default_rng(largest), largest))
        np.testing.assert_array_equal(np.where(np.isinf(rows), np.nan, rows), expected)
        assert decoder.skipped == found.skipped


@pytest.mark.parametrize("name", EXPECTED)
def test_a_capture_gives_its_rows_however_it_is_split(name):
    however_split((CAPTURES / name).read_bytes(), np.array(EXPECTED[name], float))


@pytest.mark.parametrize("style", STYLES)
def test_so_do_other_sketches(style):
    rows = noise(30, 3)
    however_split(b"Booting v1.2...\r\n" + "".join(STYLES[style].format(*row) for row in rows).encode(), rows)


@pytest.mark.parametrize(
    "style",
    [
        "\nAccelerometer:\n X = {0}\n Y = {1}\n Z = {2}\n\nGyroscope:\n X = {3}\n Y = {4}\n Z = {5}\n",
        "Accel X: {0}\nY: {1}\nZ: {2}\nGyro X: {3}\nY: {4}\nZ: {5}\n",
        "Accel (g)\n{0}\t{1}\t{2}\nGyro (dps)\n{3}\t{4}\t{5}\n",
        "ACC,{0},{1},{2}\nGYR,{3},{4},{5}\n",
        "A: {0}, {1}, {2}\nG: {3}, {4}, {5}\n",
        "acc: {0},{1},{2} gyro: {3},{4},{5}\n",
        "Accel: X={0} Y={1} Z={2} | Gyro: X={3} Y={4} Z={5}\n",
        "Accel [ {0}, {1}, {2} ], Gyro [ {3}, {4}, {5} ]\n",
        "{0},{1},{2} | {3},{4},{5}\n",
        '{{"type":"acc","x":{0},"y":{1},"z":{2}}}\n{{"type":"gyro","x":{3},"y":{4},"z":{5}}}\n',
        '{{"acc":[{0},{1},{2}]}}\n{{"gyro":[{3},{4},{5}]}}\n',
    ],
)
def test_two_sensors_are_never_taken_for_one(style):
    rows = noise(30)
    however_split(b"Ready\n" + "".join(style.format(*row) for row in rows).encode(), rows)


@pytest.mark.parametrize("name", ["prose-with-units.txt", "teleplot.txt", "name-equals-value.txt"])
def test_opening_within_a_sample_pairs_no_line_with_the_next_sample(name):
    data = (CAPTURES / name).read_bytes()
    for cut in range(data.index(b"\n") - 3, data.index(b"\n") + 12):
        np.testing.assert_array_equal(survey(data[cut:], SOURCE).rows, EXPECTED[name][1:])


@pytest.mark.parametrize(
    "message",
    [
        "[[1, 2], [3, 4]]",
        '[{"ax": 1, "ay": 2}, {"ay": 4, "ax": 3}]',
        '{"node": 7, "samples": [[1, 2], [3, 4]]}',
        '{"ax": [1, 3], "ay": [2, 4]}',
        "1,2\n3,4",
        "1,0;2,0\n3,0;4,0",
        "ay,ax\n2,1\n4,3",
    ],
)
def test_batches(message):
    assert decode(decoder_of(SOURCE, ["ax", "ay"]), [message.encode() + b"\n"]).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("many", [1, 20])
def test_a_short_line_and_a_long_one_never_shift_channels(many):
    decoder = decoder_of(SOURCE, ["a", "b", "c"])
    assert decode(decoder, [b"1,2,3\n" * many + b"4,5\n6,7,8,9\n1,2,3\n"]).tolist() == [[1, 2, 3]] * (
        many + 1
    )
    assert decoder.skipped == 2


def test_a_heater_scan_is_one_sample():
    steps = [(scan, step) for scan in range(5) for step in range(10) if (scan, step) != (2, 4)][3:]
    data = "".join(
        f"{n * 140}, 25.1, 99000.0, 40.2, {100 * scan + step}.5, B0, {step}\r\n"
        for n, (scan, step) in enumerate(steps)
    )
    found = survey(data.encode(), SOURCE)
    expected = 100.0 * np.arange(1, 5)[:, None] + np.arange(10) + 0.5
    expected[1, 4] = np.nan
    assert found.columns[-10:] == [f"gas_{step}" for step in range(10)]
    np.testing.assert_array_equal(found.rows[:, -10:], expected)


def witmotion(kind, *counts):
    frame = struct.pack("<BB4h", 0x55, kind, *counts, 0)
    return frame + bytes([sum(frame) % 256])


def test_a_damaged_witmotion_frame_costs_one_sensor_one_sample():
    acc, gyro, angle = witmotion(0x51, 2048, 0, 0), witmotion(0x52, 0, 0, -16384), witmotion(0x53, 1, 2, 3)
    decoder = decoder_of(Source("x", format="witmotion"), ["gz", "ax"])
    rows = decode(decoder, [acc + gyro + angle + acc[:-1] + gyro + angle + acc + gyro])
    np.testing.assert_array_equal(rows, [[-1000, 1], [-1000, np.nan], [-1000, 1]])
    assert decoder.skipped == 1


@pytest.mark.parametrize("name", EXPECTED)
def test_fuzzed_captures_never_crash_and_decode_alike_however_split(name):
    data, rng = (CAPTURES / name).read_bytes(), np.random.default_rng(len(name))
    found = survey(data, SOURCE)
    junk = [
        b"\r",
        b"\n",
        b",",
        b":",
        b"[",
        b"{",
        b'"',
        b"e999",
        b"nan",
        b"\0",
        b"\xff",
        b"_",
        b"-",
        b" ",
        b"\t",
        b"U",
    ]
    for _ in range(25):
        damaged = bytearray(data)
        for place in rng.integers(len(data), size=rng.integers(1, 60)):
            insert = junk[rng.integers(len(junk))] if rng.random() < 0.7 else rng.bytes(rng.integers(4))
            damaged[place : place + rng.integers(4)] = insert
        survey(bytes(damaged), SOURCE)
        whole, split = (decoder_of(found.source, found.columns) for _ in range(2))
        chunks = in_chunks(bytes(damaged), rng, 80)
        np.testing.assert_array_equal(decode(whole, [bytes(damaged)]), decode(split, chunks))
        assert whole.skipped == split.skipped


@pytest.mark.parametrize("form", ["text", "witmotion"])
def test_memory_is_bounded_whatever_comes(form):
    decoder, rng = decoder_of(Source("x", format=form), AXES), np.random.default_rng(0)
    floods = [b"1" * 20_000] * 100 + [b"\n", b"[" * 60_000 + b"\n"] + [rng.bytes(4096) for _ in range(30)]
    floods += [b"k%d:1\n" % index for index in range(3000)]
    tracemalloc.start()
    for chunk in floods:
        decoder.feed(chunk)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 500_000
    assert peak < 4_000_000  # Python 3.14 parses deeper into the brackets than 3.11


def test_a_line_past_the_limit_is_refused_by_name():
    decoder = decoder_of(SOURCE, ["a"])
    assert decode(decoder, [b"0" * MAX_LINE, b"01\n2\n"]).tolist() == [[2]]
    assert str(MAX_LINE) in decoder.complaint
