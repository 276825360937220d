"""What a page that was started for teaching may ask of a device."""

import csv
import io
from typing import Any

import msgspec
from msgspec.structs import replace

from fusewise.daemon.clips import Page
from fusewise.errors import UserError
from fusewise.messages import Decision
from fusewise.publishing.requests import ClipBody, TeachBody
from fusewise.recordings.writing import csv_lines
from fusewise.teaching.teacher import Report
from fusewise.tools.monitor.relay import Relay, Unanswered

MOST_PAGES = 250  # of one clip


class _Doubtful(msgspec.Struct):
    decisions: list[Decision]


def answer(relay: Relay, device: str, what: str, payload: bytes) -> object:
    """`payload` is the JSON of a request's body. UserError holds a sentence for the page."""
    try:
        match what:
            case "doubtful":
                return relay.ask(device, "clip", ClipBody(doubtful=True), _Doubtful).decisions
            case "signal":
                return _signal(relay, device, msgspec.json.decode(payload, type=ClipBody))
            case "teach":
                return _teach(relay, device, msgspec.json.decode(payload, type=TeachBody))
    except (ValueError, msgspec.DecodeError, csv.Error, RecursionError) as error:
        raise UserError(f"That cannot be done: {error}.") from None
    raise UserError("There is no such request.")


def _teach(relay: Relay, device: str, body: TeachBody) -> Report:
    try:
        return relay.ask(device, "teach", body, Report)
    except Unanswered as error:
        if body.list:
            raise
        raise UserError(
            f"{error} The change may or may not have been made: look at its lessons before you try again."
        ) from None


def _signal(relay: Relay, device: str, body: ClipBody) -> dict[str, Any]:
    """The window behind a decision: each channel's values, and the whole as a recording."""
    if body.seq is None or body.boot is None:
        raise UserError("A decision is named by its boot and its seq.")
    pages = [relay.ask(device, "clip", body, Page)]
    while (last := pages[-1]).more:
        if len(pages) >= MOST_PAGES:
            raise UserError("This window is too long for the page. Fetch it with `fusewise clip`.")
        pages.append(relay.ask(device, "clip", replace(body, start=last.start + last.rows), Page))
    header, rows = _joined(pages)
    times, *columns = zip(*rows, strict=True)
    return {
        "seconds": float(times[-1]),
        "channels": [
            {"name": name, "values": [float(cell) if cell else None for cell in column]}
            for name, column in zip(header[1:], columns, strict=True)
        ],
        "csv": csv_lines([header, *rows]),
    }


def _joined(pages: list[Page]) -> tuple[list[str], list[list[str]]]:
    """Each page counts its time from 0, so the rows are timed afresh."""
    header, *rows = filter(None, csv.reader(io.StringIO(pages[0].csv)))
    period = float(rows[-1][0]) / (len(rows) - 1) if len(rows) > 1 else 0
    for page in pages[1:]:
        rows += list(csv.reader(io.StringIO(page.csv)))[1:]
    return header, [[str(round(index * period, 6)), *row[1:]] for index, row in enumerate(rows)]
