"""Telling a file of spans from a recording by what it holds, and reading it."""

import csv
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from fusewise.errors import UserError
from fusewise.recordings.spans.names import WORKBOOKS, says_spans
from fusewise.recordings.spans.span import Spans
from fusewise.recordings.spans.studio import MARK, read_export
from fusewise.recordings.spans.tables import Row, Shape, are_spans, find_shape, read_rows, roles, rows_of
from fusewise.sources.exports import open_text

HEAD_CHARACTERS, HEAD_LINES = 1 << 14, 40  # by which a table is judged
_JSON_HINT = re.compile(rb'(?i)"(start|begin|from|onset)')


def holds_spans(path: Path, known: Collection[str] = ()) -> bool:
    """Whether it is a file of spans, valid or not. A table with one of the `known` channels is not."""
    suffix = path.suffix.lower()
    with suppress(OSError, UserError, csv.Error):  # the reader of recordings reports these
        if suffix in (".cbor", ".bmerawdata", *WORKBOOKS):
            return False
        if suffix == ".json" and not _JSON_HINT.search(path.read_bytes().replace(b"\0", b"")):
            return False
        text = _text(path, -1 if suffix == ".json" else HEAD_CHARACTERS)
        if MARK in text or (not text.strip() and "span" in path.name.lower() and says_spans(path)):
            return True
        if table := _table(text, HEAD_LINES):
            return are_spans(*table, says_spans(path), known)
    return False


def read_spans(path: Path) -> list[Spans]:
    """The spans in a file that `holds_spans`, grouped by the recording that they label."""
    try:
        if MARK in (text := _text(path)):
            return read_export(path, text)
        table = _table(text)
    except (OSError, csv.Error) as error:
        raise UserError(f"{path}: {error}") from error
    return read_rows(path, *table) if table else [Spans(path, [])]


def _text(path: Path, most: int = -1) -> str:
    with open_text(path) as file:
        return file.read(most).removeprefix("\ufeff")


def _table(text: str, most: int | None = None) -> tuple[Shape, list[Row]] | None:
    if re.match(r"\s*\[\s*\{", text):
        return _objects(text)
    lines = text.split("\n")[:most]
    shape = find_shape(lines[:HEAD_LINES])
    return (shape, list(rows_of(lines, shape))) if shape else None


def _objects(text: str) -> tuple[Shape, list[Row]] | None:
    """A JSON list of objects, as a table."""
    try:
        entries = msgspec.json.decode(text, type=list[dict[str, Any]])
    except msgspec.DecodeError:
        return None
    names = list(dict.fromkeys(name for entry in entries for name in entry))
    rows = [
        (f"entry {number}", ["" if entry.get(name) is None else str(entry[name]) for name in names])
        for number, entry in enumerate(entries, 1)
    ]
    return (Shape(0, ",", names), rows) if roles(names) else None
