"""A live table with a column that says which sensor each row is from."""

import numpy as np
import pytest

from fusewise.config.inputs import Source
from fusewise.errors import UserError
from fusewise.ingest.columns import Column
from fusewise.ingest.formats import make_decoder
from fusewise.ingest.layout import find_layout
from fusewise.recordings.reading import read_recordings
from support.boards import ACC, make_config


def decoded(subjects, size, column="sensor"):
    decoder = make_decoder(Source("-", columns=("n", column, *"xyz")), [Column(axis) for axis in "xyz"])
    data = "".join(f"{n},{subject},{n}.5,0.2,0.3\n" for n, subject in enumerate(subjects)).encode()
    rows = np.concatenate([decoder.feed(data[at : at + size]) for at in range(0, len(data), size)])
    return rows[:, 0].astype(int).tolist(), decoder.complaint


@pytest.mark.parametrize("size", [1, 300, 10**6])
@pytest.mark.parametrize(("one", "other"), [("ACC", "GYRO"), (1, 2)])
def test_rows_are_skipped_for_as_long_as_sensors_take_turns(one, other, size):
    rows, complaint = decoded([one] * 100 + [other, one] * 100 + [one] * 100, size)
    assert rows == [*range(108), *range(322, 400)]
    assert f"rows of {one} and {other} take turns" in complaint


@pytest.mark.parametrize("subjects", [["ACC"] * 300, [1] * 150 + [2] * 150, range(300)])
def test_one_sensor_or_a_counter_loses_no_row(subjects):
    assert decoded(subjects, 2000, "id") == (list(range(300)), "")


def test_padding_does_not_make_two_sensors_of_one():
    assert decoded(["1", " 1"] * 150, 2000) == (list(range(300)), "")
    lines = ["id,x,y,z", *["1,0.1,0.2,0.3", " 1,0.1,0.2,0.3"] * 50]
    assert not find_layout(lines).mixed


@pytest.mark.parametrize("first", ["7", "{n}"], ids=["constant", "counting"])
@pytest.mark.parametrize("header_every", [20, 1000])
def test_turns_are_seen_behind_another_such_column_and_across_headers(first, header_every):
    names = ("id", "sensor", *"xyz")
    decoder = make_decoder(Source("-", columns=names), [Column(axis) for axis in "xyz"])
    lines = (
        (",".join(names) + "\n") * (n % header_every == 0) + f"{first.format(n=n)},{n % 2},0.1,0.2,0.3\n"
        for n in range(200)
    )
    assert len(decoder.feed("".join(lines).encode())) == 7
    assert "rows of 0 and 1 take turns" in decoder.complaint


@pytest.mark.parametrize("delimiter", [",", ", ", ";", "\t"])
def test_a_skipped_row_is_not_read_in_another_dialect(delimiter):
    names = (*"xyz", "sensor")
    decoder = make_decoder(Source("-", columns=names), [Column(axis) for axis in "xyz"])
    rows = (names if n % 26 == 0 else ("0.1", "0.2", "0.3", f'"{"AG"[n % 2]}"') for n in range(200))
    assert len(decoder.feed("".join(delimiter.join(row) + "\r\n" for row in rows).encode())) == 7


def test_a_recording_whose_sensors_begin_to_take_turns_late_is_refused(tmp_path):
    rows = (f"{'AG'[n > 2000 and n % 2]},0.{n},0.2,0.3\n" for n in range(3000))
    config = make_config(sensors=[ACC])
    (path := tmp_path / "walk.csv").write_text(",".join(["sensor", *config.channels]) + "\n" + "".join(rows))
    with pytest.raises(UserError, match="rows of A and G take turns"):
        read_recordings(config, path)


@pytest.mark.parametrize("tags", [("A", "G"), ("acc", "gyro")])
@pytest.mark.parametrize("delimiter", ", ")
def test_a_tag_that_names_the_wanted_sensor_lets_no_other_through(tags, delimiter):
    names = ("sensor", "ax", "ay", "az")
    decoder = make_decoder(Source("-", columns=names), [Column(name) for name in names[1:]])
    rows = (names if n % 51 == 0 else (tags[n % 2], f"{n % 2}.5", "0.2", "0.3") for n in range(500))
    read = decoder.feed("".join(delimiter.join(row) + "\n" for row in rows).encode())
    assert not (read[8:, 0] > 1).any()
