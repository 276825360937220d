"""Label Studio's exports of a time series project: JSON, JSON-MIN, CSV and TSV."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec

from fusewise.errors import UserError
from fusewise.recordings.labels import tidy
from fusewise.recordings.sheets import SUFFIXES
from fusewise.recordings.spans.span import Span, Spans

MARK = "timeserieslabels"  # the key of a region's labels, in every kind of export


class _Region(msgspec.Struct):
    start: float | str
    end: float | str
    timeserieslabels: list[str]


def read_export(path: Path, text: str) -> list[Spans]:
    """One for each recording, with the regions of all its annotations."""
    by_files: dict[tuple[str, ...], list[Span]] = defaultdict(list)
    try:
        for number, task in enumerate(_tasks(text), 1):
            spans = by_files[_files(task)]
            for index, found in enumerate(_regions(task), 1):
                where = f"task {task.get('id', number)}, region {index}"
                region = msgspec.convert(found, _Region)
                if len(labels := [tidy(label) for label in region.timeserieslabels]) > 1:
                    raise UserError(f"{path}: {where}: it is both {labels[0]} and {labels[1]}; keep one")
                spans.append(Span(where, str(region.start), str(region.end), "".join(labels)))
    except (msgspec.DecodeError, csv.Error, ValueError, RecursionError) as error:
        raise UserError(f"{path}: {error}; export it from Label Studio again") from error
    return [Spans(path, spans, files, mark=".", from_studio=True) for files, spans in by_files.items()]


def _tasks(text: str) -> list[dict[str, Any]]:
    if text.lstrip().startswith(("[", "{")):
        found = msgspec.json.decode(text, type=list[dict[str, Any]] | dict[str, Any])
        return found if isinstance(found, list) else [found]
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # one cell holds all of a task's regions
    lines = text.splitlines(keepends=True)
    return [
        {name: msgspec.json.decode(cell) if MARK in str(cell) else cell for name, cell in row.items() if name}
        for row in csv.DictReader(lines, delimiter=max(",;\t", key=lines[0].count))
    ]


def _regions(item: Any) -> Iterator[dict[str, Any]]:
    """A task's submitted regions, wherever this kind of export nests them."""
    if isinstance(item, list):
        for inner in item:
            yield from _regions(inner)
    elif isinstance(item, dict) and MARK in item and "start" in item:
        yield item
    elif isinstance(item, dict) and not item.get("was_cancelled"):
        yield from _regions([v for k, v in item.items() if k not in ("predictions", "prediction", "drafts")])


def _files(task: dict[str, Any]) -> tuple[str, ...]:
    """The paths in a task's data, whether they are uploads, local files or addresses."""
    data = task["data"] if isinstance(task.get("data"), dict) else task
    paths = []
    for value in data.values():
        if isinstance(value, str) and any(suffix in value.lower() for suffix in SUFFIXES):
            address = urlsplit(value, allow_fragments=False)
            paths.append(parse_qs(address.query).get("d", [unquote(address.path)])[0])
    return tuple(path for path in paths if path.lower().endswith(SUFFIXES))
