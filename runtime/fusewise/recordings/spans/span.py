"""Spans as their file gives them, before their times are understood."""

import re
from pathlib import Path
from typing import NamedTuple

from fusewise.errors import UserError

# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(r"[\W\d]|(true|false)$|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w*?\W?\d", re.I)


class Span(NamedTuple):
    where: str  # such as "line 3", for messages
    start: str
    end: str
    label: str  # empty for a stretch that is not to be trained on
    group: str = ""


class Spans(NamedTuple):
    """The spans that one file has for one recording."""

    path: Path
    spans: list[Span]
    targets: tuple[str, ...] = ()  # the recording's files as it names them; if none, its own name tells
    headings: tuple[str, str] = ("", "")  # over the starts and the ends, which may say what they count
    lengths: bool = False  # each `end` is a duration
    mark: str | None = None  # the decimal mark
    from_studio: bool = False

    def error(self, span: Span, message: str) -> UserError:
        return UserError(f"{self.path}: {span.where}: {message}")


def as_text(label: str) -> str:
    """With the apostrophe that keeps it text in a spreadsheet, if it needs one."""
    return f"'{label}" if _NOT_TEXT.match(label) else label


def from_text(cell: str) -> str:
    """The reverse of `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell
