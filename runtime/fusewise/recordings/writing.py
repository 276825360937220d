"""Rows of signal as the text of a recording."""

import csv
import io
from collections.abc import Iterable, Sequence

import numpy as np

from fusewise.base.samples import Array

WORD_JOINER = "\u2060"  # unseen, and dropped again when a label is read


def _no_formula(text: str) -> str:
    """Guard text that a spreadsheet would run as a formula (CSV injection)."""
    return WORD_JOINER + text if text.startswith(("=", "+", "-", "@")) else text


def csv_lines(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def sample_lines(rows: Array, first: int, period: float, texts: Sequence[str] = ()) -> str:
    """CSV lines of a time, a row and the `texts`. The first time is `first` periods."""
    cells, texts = np.where(np.isnan(rows), "", rows.astype(str)).tolist(), list(map(_no_formula, texts))
    return csv_lines([round(at * period, 6), *values, *texts] for at, values in enumerate(cells, first))
