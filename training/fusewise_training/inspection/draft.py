"""Decisions as a file of spans, for a person to correct."""

import csv
import io
from pathlib import Path

from fusewise.base.files import write_new
from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.recordings.spans.span import as_text
from fusewise_training.inspection.lanes import Stretch, touch


def draft_rows(config: Config, labels: list[Stretch]) -> list[tuple[float, float, str, str]]:
    """Start, end, label and note. A doubtful stretch has no label, so that a guess is not trained on."""
    window = config.window_samples * config.signal.period
    runs: list[list[Stretch]] = []
    for one in labels:
        if not one.doubt and not config.trigger and one.end - one.start < window - 0.002:
            one = one._replace(doubt="brief")
        if runs and one.doubt and runs[-1][-1].doubt and touch(runs[-1][-1], one):
            runs[-1].append(one)
        else:
            runs.append([one])
    rows = []
    for run in runs:
        longest = max(run, key=lambda one: one.end - one.start)
        note = f"{longest.doubt}, perhaps {longest.label}" if longest.doubt else ""
        rows.append((run[0].start, run[-1].end, "" if note else longest.label, note))
    return rows


def write_draft(path: Path, rows: list[tuple[float, float, str, str]]) -> None:
    """Write the rows as a new CSV file. An existing file is never replaced."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["start (elapsed s)", "end (elapsed s)", "label", "note"])
    for start, end, label, note in rows:
        # Four decimals, since a spreadsheet with decimal commas takes 1.234 for a thousand and more.
        times = (f"{time:.4f}".removesuffix("00") for time in (start, end))
        writer.writerow([*times, as_text(label), note])
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_new(path, text.getvalue().encode("utf-8-sig"))  # Excel needs the BOM to read it as UTF-8
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}; choose another file with --draft") from error
