import csv
import json
import re
from datetime import datetime, timedelta

import numpy as np
import pytest

from fusewise.errors import UserError
from fusewise.recordings.cutting import cut
from fusewise.recordings.reading import describe, read_recordings, stream
from support.boards import ACC, AXES, GYRO, csv_text, make_config, noise

CONFIG = make_config()
ROWS = (noise(120) * [1, 1, 1, 900, 900, 900]).round(3)
CLEAN = csv_text(ROWS)
MIDNIGHT = datetime(2026, 3, 4, 23, 59, 59)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def read(folder, text, config=CONFIG):
    return read_recordings(config, write(folder, {"walk.csv": text}))


def timed(spell, heading="time", rows=ROWS, step=0.02):
    return csv_text(
        [[spell(index * step), *row] for index, row in enumerate(rows.tolist())], [heading, *AXES]
    )


def moment(form):
    return lambda seconds: (MIDNIGHT + timedelta(seconds=seconds)).strftime(form)


def below_header(extra):
    return CLEAN.replace("gz\n", f"gz\n{extra}\n")


SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "grouped thousands": csv_text([[f'"{value:,}"' for value in row] for row in ROWS.tolist()]),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "padding": CLEAN.replace(",", " , "),
    "byte-order mark and CR LF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "capitals": CLEAN.upper(),
    "columns reversed": csv_text(ROWS[:, ::-1], AXES[::-1]),
    "an index column": csv_text([[n, *row] for n, row in enumerate(ROWS.tolist())], ["", *AXES]),
    "title rows": "Walk test,,,,,\nRate,50\n\n" + CLEAN,
    "a row of units": below_header("g,g,g,deg/s,deg/s,deg/s"),
    "empty rows": CLEAN.replace("1\n", "1\n\n,,,,,\n"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "the header again": CLEAN + csv_text([]),
    "a comment": CLEAN + "# end\n",
    "no header": CLEAN.partition("\n")[2],
    "true minus signs": CLEAN.replace("-", "−"),
    "seconds": timed(lambda t: round(t, 2)),
    "milliseconds": timed(lambda t: round(5000 + t * 1e3), "timestamp"),
    "seconds since 1970": timed(lambda t: f"{1.78e9 + t:.3f}"),
    "nanoseconds since 1970": timed(lambda t: 1783339083837483300 + round(t * 1e9)),
    "micros that wrap": timed(lambda t: round(t * 1e6 - 1e6) % 2**32, "micros"),
    "a count called time": timed(lambda t: round(t * 50)),
    "ISO 8601": timed(moment("%Y-%m-%dT%H:%M:%S.%fZ")),
    "day first": timed(moment("%d/%m/%Y %H:%M:%S.%f"), "Date Time"),
    "American": timed(moment("%m/%d/%Y %I:%M:%S.%f %p")),
    "time of day": timed(moment("%H:%M:%S.%f")),
    "whole seconds only": timed(moment("%Y-%m-%d %H:%M:%S")),
    "times of arrival": timed(lambda t: round(round(t * 50) // 10 * 0.2 + round(t * 50) % 10 * 1e-4, 4)),
    "newest first": timed(lambda t: round(9 - t, 2), rows=ROWS[::-1]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, form):
    (recording,) = read(tmp_path, SAVED[form])
    np.testing.assert_array_equal(recording.values, np.float32(ROWS))
    np.testing.assert_array_equal(next(stream(CONFIG, tmp_path / "walk.csv")).values, np.float32(ROWS))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("gz", "temp"), r"no column for gz; its header has ax, ay, az, gx, gy, temp"),
        (CLEAN.replace("gz", "gz,AX").replace("\n", ",1\n").replace("AX,1", "AX"), "two columns are called"),
        (CLEAN.replace(",-", ",minus "), r"line 2: 'minus 0.132' under ay is not a number"),
        (CLEAN.replace("ax", "ax (rad/s)"), r"rad/s cannot be converted to g"),
        (csv_text(ROWS * 1000), r"data row 1: ax cannot be 126.*correct the sensor's unit"),
        (csv_text([[1, 1, 1, '"1,234"', 1, 1]] * 9), r"line 2: is the comma in '1,234' a decimal mark"),
        (timed(lambda t: round(t * 30, 2)), r"does not suit 50 Hz"),
        (csv_text([]), "holds no samples"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=rf"walk\.csv.*{message}"):
        read(tmp_path, text)


def test_a_damaged_row_is_skipped_and_told_and_an_empty_cell_is_missing(tmp_path, caplog):
    (recording,) = read(tmp_path, below_header("1,2,3,4,5,6\n1,2,3\n9812,0,0,0,0,0\n#DIV/0!,,3,4,5,6"))
    np.testing.assert_array_equal(recording.values[1:], np.float32([[np.nan, np.nan, 3, 4, 5, 6], *ROWS]))
    assert "line 3: expected 6 values (ax, ay, az, gx, gy, gz), got 3" in caplog.text
    assert "ax cannot be 9812" in caplog.text


def test_boot_noise_costs_a_row(tmp_path):
    (tmp_path / "a.csv").write_bytes(below_header('@"ets Jul 29').encode().replace(b"@", b"\xff\xfe,"))
    np.testing.assert_array_equal(read_recordings(CONFIG, tmp_path)[0].values, np.float32(ROWS))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["café", 'fan 12"', 'say "hi"', "Größe, “x”"])
def test_labels_and_units_survive_any_encoding(tmp_path, encoding, label):
    header = [*(f"{name} (m/s²)" for name in AXES[:3]), *AXES[3:], "label"]
    with (tmp_path / "a.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file).writerows([header, *([*row, label] for row in ROWS * ([9.80665] * 3 + [1] * 3))])
    (recording,) = read_recordings(CONFIG, tmp_path)
    assert recording.label == label
    np.testing.assert_allclose(recording.values, ROWS, rtol=1e-6)


def test_replay_takes_a_broken_sensor_that_training_refuses(tmp_path):
    write(tmp_path, {"a.csv": csv_text(ROWS + np.array([0, 0, 0, 1e6, 0, 0]))})
    assert np.isnan(next(stream(CONFIG, tmp_path)).values).mean(axis=0).tolist() == [0, 0, 0, 1, 0, 0]


def test_declared_units_are_converted(tmp_path):
    header = [f"{name} (m/s²)" for name in AXES[:3]] + [f"{name} [rad/s]" for name in AXES[3:]]
    (recording,) = read(tmp_path, csv_text(ROWS * ([9.80665] * 3 + [np.pi / 180] * 3), header))
    np.testing.assert_allclose(recording.values, ROWS, rtol=1e-6)


@pytest.mark.parametrize("rate_hz", [20, 62.5, 200])
def test_other_rates_are_resampled(tmp_path, rate_hz):
    wave = np.tile(np.sin(np.arange(int(4 * rate_hz) + 1) / rate_hz * 3)[:, None], 6)
    (recording,) = read(tmp_path, timed(lambda t: round(t * 1000), rows=wave, step=1 / rate_hz))
    np.testing.assert_allclose(recording.values[:, 0], np.sin(np.arange(201) / 50 * 3), atol=0.005)


def test_a_few_missing_rows_are_filled_and_more_are_a_gap(tmp_path):
    rows = timed(lambda t: round(t, 2), rows=noise(300)).splitlines(keepends=True)
    first, second = read(tmp_path, "".join(rows[:21] + rows[24:121] + rows[201:]))
    assert (len(first.values), len(second.values), second.start, second.after_gap) == (120, 100, 4, True)
    np.testing.assert_allclose(cut(CONFIG, first)[0].present[:, 0], [0.94, 1])


def test_no_recording_spans_a_change_of_label_or_group(tmp_path):
    said = (
        [("walk", "ann")] * 30
        + [("Walk ", "ANN")]
        + [("walk", "bo")] * 40
        + [("", "bo")] * 9
        + [("sit", "bo")] * 40
    )
    text = csv_text(
        [[*row, *names] for row, names in zip(ROWS, said, strict=True)], [*AXES, "Label", "Group"]
    )
    found = [(one.label, one.group, one.grouped_by, len(one.values)) for one in read(tmp_path, text)]
    assert found == [("walk", "ann", "column", 31), ("walk", "bo", "column", 40), ("sit", "bo", "column", 40)]


def test_unknown_is_the_background_in_any_letter_case(tmp_path):
    found = read_recordings(
        CONFIG, write(tmp_path, {f"{n}.csv": CLEAN for n in ("UNKNOWN.1", "Unknown", "Up")})
    )
    assert [one.label for one in found] == ["unknown", "unknown", "Up"]


def test_shuffled_rows_of_features_are_gathered_by_class(tmp_path):
    config = make_config(
        sensors=[{"name": "all", "kind": "features", "channels": AXES}], window=None, rate_hz=None
    )
    text = csv_text([[*row, "ab"[n % 2]] for n, row in enumerate(ROWS)], [*AXES, "label"])
    first, second = read(tmp_path, text, config)
    np.testing.assert_array_equal(cut(config, second)[0].values[:, :, 0], np.float32(ROWS[1::2]))
    assert (first.label, second.label) == ("a", "b")


@pytest.mark.parametrize(
    ("names", "pattern", "expected"),
    [
        (["sit.1.csv", "walk.x.2.csv"], None, ["sit sit.1.csv", "walk walk.x.2.csv"]),
        (["all/sit.csv", "all/walk.csv"], None, ["sit all/sit.csv", "walk all/walk.csv"]),
        (["sit/1.csv", "sit/2.csv"], None, ["sit sit/1.csv", "sit sit/2.csv"]),
        (["sit/ann.csv", "sit/bo.csv"], None, ["sit sit/ann.csv", "sit sit/bo.csv"]),
        (["mode2/a1.csv", "mode2/a2.csv"], None, ["mode2 mode2/a1.csv", "mode2 mode2/a2.csv"]),
        (["test/up/a.csv", "train/up/b.csv"], None, ["up test/up/a.csv held", "up train/up/b.csv"]),
        (["day1/sit.csv", "day1/up.csv"], None, ["sit day1/sit.csv", "up day1/up.csv"]),
        (["ann/sit.1.csv", "ann/up.1.csv"], None, ["sit ann/sit.1.csv", "up ann/up.1.csv"]),
        (["ann/sit.csv", "ann/up.csv"], "{label}.csv", ["sit ann/sit.csv", "up ann/up.csv"]),
        (["test/sit/1.csv", "train/walk/1.csv"], None, ["sit test/sit/1.csv held", "walk train/walk/1.csv"]),
        (
            ["a_testing/sit.csv", "a_training/up.csv"],
            None,
            ["sit a_testing/sit.csv held", "up a_training/up.csv"],
        ),
        (["drop_test/1.csv", "sit/1.csv"], None, ["drop_test drop_test/1.csv", "sit sit/1.csv"]),
        (["sit/day1/a.csv", "up/day1/a.csv"], None, ["sit sit/day1/a.csv", "up up/day1/a.csv"]),
        (["ann/sit_1.csv", "bo/up_1.csv"], "{group}/{label}_*.csv", ["sit ann", "up bo"]),
    ],
)
def test_what_paths_say(tmp_path, names, pattern, expected):
    found = read_recordings(CONFIG, write(tmp_path, dict.fromkeys(names, CLEAN)), pattern)
    assert [f"{one.label} {one.group}" + " held" * one.held_out for one in found] == expected


@pytest.mark.parametrize(("names", "told"), [(["take1", "take2"], True), (["sit1", "up2"], False)])
def test_numbered_files_that_became_classes_are_pointed_out(tmp_path, names, told):
    found = read_recordings(CONFIG, write(tmp_path, {f"{name}.csv": CLEAN for name in names}))
    assert any("takes of one class" in line for line in describe(found)) == told


@pytest.mark.parametrize(
    "names", [("walk/Accelerometer.csv", "walk/Gyroscope.csv"), ("walk.acc.csv", "walk.gyro.csv")]
)
def test_a_file_for_each_sensor_is_joined_by_time(tmp_path, names):
    def axes(times):
        return csv_text([[t, t + 2, t + 1, t] for t in times.round(4)], ["Time (s)", "z", "y", "x"])

    files = {
        names[0]: axes(np.arange(400) / 100),
        names[1]: axes(0.03 + np.arange(100) / 25),
        "walk/Annotation.csv": "",
    }
    (recording,) = read_recordings(CONFIG, write(tmp_path, files))
    assert recording.label == "walk"
    np.testing.assert_allclose(
        recording.values, (0.03 + np.arange(199) / 50)[:, None] + [0, 1, 2] * 2, atol=1e-3
    )


def test_a_take_that_lacks_a_sensor_is_refused(tmp_path):
    write(tmp_path, {"walk/acc.csv": csv_text(ROWS[:, :3], "xyz"), "sit.csv": CLEAN})
    with pytest.raises(UserError, match=r"acc\.csv: no column for gx, gy, gz"):
        read_recordings(CONFIG, tmp_path)


def test_sensors_that_take_turns_in_one_file_are_not_missing(tmp_path):
    rows = [[n / 100, *([1, 2, 3, "", "", ""] if n % 2 else ["", "", "", 4, 5, 6])] for n in range(200)]
    (recording,) = read(tmp_path, csv_text(rows, ["time", *AXES]))
    assert recording.values[2:99].tolist() == [[1, 2, 3, 4, 5, 6]] * 97


def test_sources_are_told_apart_by_prefix_or_by_file(tmp_path):
    sensors = [
        ACC | {"name": side, "channels": [f"{side}.{axis}" for axis in AXES[:3]]}
        for side in ("left", "right")
    ]
    config = make_config(sources=[{"url": side, "name": side} for side in ("left", "right")], sensors=sensors)
    rows = noise(60)
    files = {"a/left.csv": csv_text(rows[:, :3], AXES[:3]), "a/right.csv": csv_text(rows[:, 3:], AXES[:3])}
    for recording in read_recordings(
        config, write(tmp_path, files | {"b.csv": csv_text(rows, config.channels)})
    ):
        np.testing.assert_array_equal(recording.values, np.float32(rows))


def test_edge_impulse_json_with_its_labels(tmp_path):
    axes = [{"name": name, "units": "m/s2"} for name in ("accX", "accY", "accZ")]
    upload = {"payload": {"interval_ms": 10, "sensors": axes, "values": [[0, 0, 9.80665]] * 199}}
    labels = {"files": [{"path": "x.1.json", "category": "testing", "label": {"label": "still"}}]}
    write(tmp_path, {"x.1.json": json.dumps(upload), "info.labels": json.dumps(labels)})
    config = make_config({"columns": []}, sensors=[ACC | {"channels": ["accX", "accY", "accZ"]}])
    (recording,) = found = read_recordings(config, tmp_path)
    np.testing.assert_allclose(recording.values, [[0, 0, 1]] * 100, rtol=1e-6)
    assert recording.held_out
    assert "1 class, by info.labels: still" in describe(found)


def test_a_file_a_little_short_of_a_window_is_padded(tmp_path):
    config = make_config(sensors=[ACC, GYRO], window={"length_s": 3})
    assert cut(config, read(tmp_path, CLEAN, config)[0])[0].values.shape == (1, 6, 150)


def test_fuzzed_files_are_read_or_refused_with_a_message(tmp_path):
    rng, junk = (
        np.random.default_rng(0),
        ['"', ",", ";", "\n", "e99", ":", "nan", "#", " ", "\0", "-", "9" * 30, "inf"],
    )
    outcomes = []
    for form in [*SAVED] * 6:
        text = SAVED[form][: rng.integers(3000)]
        for place in rng.integers(len(text) + 1, size=rng.integers(8)):
            text = text[:place] + junk[rng.integers(len(junk))] + text[place + rng.integers(5) :]
        try:
            outcomes.append(
                [np.isfinite(w.values).all() for one in read(tmp_path, text) for w in cut(CONFIG, one)]
            )
        except UserError as error:
            assert str(tmp_path) in str(error)
    assert len(outcomes) > 60
    assert all(map(all, outcomes))


def test_utf_8_is_not_taken_for_windows_1252(tmp_path):
    (tmp_path / "a.csv").write_bytes(csv_text(ROWS).replace("-", "−").encode())
    np.testing.assert_array_equal(read_recordings(CONFIG, tmp_path)[0].values, np.float32(ROWS))


@pytest.mark.parametrize("below", ["", "-,-,-,-,-,-,-\n"])
def test_a_first_row_with_no_time_does_not_decide_how_times_are_read(tmp_path, below):
    rows = [[f"10:20:{n / 50:05.2f}" if n else "", *row] for n, row in enumerate(ROWS)]
    (tmp_path / "a.csv").write_text(csv_text(rows, ["time", *AXES]).replace("\n", "\n" + below, 1))
    np.testing.assert_array_equal(read_recordings(CONFIG, tmp_path)[-1].values[-20:], np.float32(ROWS[-20:]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_long_file_whose_first_accent_comes_late(tmp_path, encoding):
    rows = noise(9000)
    labelled = [[*row, "café" if index >= 8000 else "tea"] for index, row in enumerate(rows.tolist())]
    (tmp_path / "a.csv").write_text(csv_text(labelled, [*AXES, "label"]), encoding)
    tea, coffee = read_recordings(CONFIG, tmp_path)
    assert (tea.label, coffee.label) == ("tea", "café")
    np.testing.assert_array_equal(np.vstack([tea.values, coffee.values]), np.float32(rows))
