"""`teach RECORDINGS --label`: which rows of a file get the label."""

import numpy as np
import pytest

from fusewise.teaching.recorded import recorded_lesson
from support.boards import AXES, make_config, noise


def taught_rows(path, labels):
    """Where each stretch of the lesson starts and ends, for 100 rows under each of the `labels`."""
    rows = zip(noise(100 * len(labels)), np.repeat(labels, 100), strict=True)
    lines = [",".join([*map(str, values), label]) for values, label in rows]
    path.write_text("\n".join([",".join([*AXES, "label"]), *lines]) + "\n")
    lesson, _ = recorded_lesson(make_config(), path, label="waving")
    assert lesson.labels == ["waving"]
    return [(each.start, each.start + len(each)) for each in lesson.stretches]


@pytest.mark.parametrize("empty", ["", " "])
def test_rows_with_no_label_are_left_out_and_the_others_are_joined(tmp_path, empty):
    assert taught_rows(tmp_path / "day.csv", ["a", "b", empty, "a"]) == [(0, 200), (300, 400)]


def test_a_file_with_no_label_is_taken_whole(tmp_path):
    assert taught_rows(tmp_path / "day.csv", ["", ""]) == [(0, 200)]
