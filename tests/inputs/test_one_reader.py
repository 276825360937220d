"""The same bytes give the same windows as a stream and as a file."""

import json
from datetime import datetime, timedelta

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fusewise.ingest.frontend import FrontEnd
from fusewise.recordings.reading import stream
from support.boards import AXES, in_chunks, joined, make_config, noise, play

MIDNIGHT = datetime(2026, 3, 4, 23, 59, 58)
UNITS = {"g": 1, "m/s^2": 9.80665, "mg": 1000, "deg/s": 1, "rad/s": np.pi / 180}
CLOCKS = {  # the heading, and what it reads at a time
    "millis": lambda t: round(t * 1e3) + 5000,
    "micros": lambda t: (round(t * 1e6) - 2_000_000) % 2**32,
    "time": lambda t: f"{1.78e9 + t:.4f}",
    "timestamp": lambda t: (MIDNIGHT + timedelta(seconds=t)).isoformat(timespec="milliseconds"),
    "Date Time": lambda t: (MIDNIGHT + timedelta(seconds=t)).strftime("%d/%m/%Y %H:%M:%S.%f"),
}


def table(delimiter, end="", mark="."):
    def spell(names, units, rows):
        header = [f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=True)]
        cells = [
            [cell if isinstance(cell, str) else str(cell).replace(".", mark) for cell in row] for row in rows
        ]
        return [delimiter.join(row) + end for row in [header, *cells]]

    return spell


def named(joint, between):
    def spell(names, units, rows):
        said = (zip(names, row, units, strict=True) for row in rows)
        return [between.join(f"{name}{joint}{value} {unit}" for name, value, unit in row) for row in said]

    return spell


def objects(names, units, rows):
    return [
        json.dumps(dict(zip([f"{n} ({u})" for n, u in zip(names, units, strict=True)], row, strict=True)))
        for row in rows
    ]


TABLES = [table(","), table(", ", ","), table("\t"), table(";", mark=","), table("|"), objects]
TEMPLATES = [named(": ", ", "), named(" ", "  "), named(" = ", "\n")]


@st.composite
def captures(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    clock = draw(st.sampled_from([None, "console", *CLOCKS]))
    rate_hz = draw(st.sampled_from([25, 50, 51, 62.5, 100, 208])) if clock else 50
    times = np.arange(int(6 * rate_hz)) / rate_hz
    match draw(st.sampled_from(["even", "jitter", "bunches", "lost", "gap"])) if clock else None:
        case "jitter":
            times = times + rng.uniform(0, 0.3 / rate_hz, len(times))
        case "bunches":
            times = np.ceil(times / 0.12) * 0.12
        case "lost":
            times = times[rng.random(len(times)) > 0.02]
        case "gap":
            times = times + 4 * (times > 2.5)
    units = [draw(st.sampled_from(["g", "m/s^2", "mg"]))] * 3 + [
        draw(st.sampled_from(["deg/s", "rad/s"]))
    ] * 3
    values = (noise(len(times), seed=rng) * [UNITS[unit] for unit in units]).round(5)
    order = draw(st.permutations(range(6)))
    names, units, rows = [AXES[i] for i in order], [units[i] for i in order], values[:, order].tolist()
    if clock in CLOCKS:
        names, units = [clock, *names], ["", *units]
        rows = [[CLOCKS[clock](time), *row] for time, row in zip(times, rows, strict=True)]
    lines = draw(st.sampled_from(TABLES + TEMPLATES * (clock in (None, "console", "millis", "micros"))))(
        names, units, rows
    )
    if clock == "console":
        stamps = [
            (MIDNIGHT + timedelta(seconds=t)).strftime("%H:%M:%S.%f")[:-3] for t in [0, *times][-len(lines) :]
        ]
        lines = [
            "\n".join(f"{stamp} -> {part}" for part in line.split("\n"))
            for stamp, line in zip(stamps, lines, strict=True)
        ]
    for junk in draw(
        st.lists(st.sampled_from(["ets Jul 29 2019", "1,2", "temp=25 batt=3.7", "", "# note"]), max_size=3)
    ):
        lines.insert(rng.integers(3, len(lines)), junk)
    ending = draw(st.sampled_from(["\n", "\r\n"]))
    return "".join(f"{line}\n" for line in ["Ready", *lines]).replace("\n", ending).encode(), rng


@settings(derandomize=True, deadline=None, max_examples=100)
@given(captures(), st.sampled_from([30, 400, 20_000]))
def test_the_same_bytes_give_the_same_windows(tmp_path_factory, capture, largest):
    (data, rng), config = capture, make_config({"columns": []}, window={"length_s": 1, "hop_s": 0.3})
    (path := tmp_path_factory.getbasetemp() / "capture.txt").write_bytes(data)
    chunks = [(0, 0, chunk) for chunk in in_chunks(data, rng, largest)]
    live, front_end = joined(play(FrontEnd(config), chunks, to_the_end=True)), FrontEnd(config)
    stored = joined([cut for block in stream(config, path) for cut in front_end.push(block)])
    np.testing.assert_allclose(live.values, stored.values, atol=1e-4)
    np.testing.assert_array_equal(live.present, stored.present)
    assert len(live.times) >= 12 and live.present.min() > 0.8
    assert (
        0.3 < live.values.std(axis=(0, 2)).min() < live.values.std(axis=(0, 2)).max() < 1.3
    )  # in the config's units


def test_so_do_a_real_phones_bunched_stamps(data):
    channels = [f"{axis}_{sensor}" for sensor in ("acc", "gyro") for axis in "xyz"]
    sensors = [{"name": "imu", "kind": "generic", "channels": channels}]
    config = make_config({"columns": []}, rate_hz=100, sensors=sensors)
    for path in sorted(data.glob("phone_watch/s2[01]/*_sp.csv")):
        chunks = [(0, 0, chunk) for chunk in in_chunks(path.read_bytes(), np.random.default_rng(0), 700)]
        live, front_end = joined(play(FrontEnd(config), chunks, to_the_end=True)), FrontEnd(config)
        stored = joined([cut for block in stream(config, path) for cut in front_end.push(block)])
        np.testing.assert_allclose(live.values, stored.values, atol=1e-4, err_msg=path.name)
