"""One file of samples. It goes through the decoder that a live source does."""

import logging
import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.config.inputs import Source
from fusewise.errors import UserError
from fusewise.ingest.columns import Column
from fusewise.ingest.formats import text_decoder
from fusewise.ingest.layout import HEAD, Layout, find_layout
from fusewise.sources.exports import read_text

log = logging.getLogger(__name__)

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".cbor", ".bmerawdata")
SLICE = 1 << 17  # characters that are decoded at a time
TOLERATED = 0.25  # the share of damaged rows above which a file is refused


class Decoded(NamedTuple):
    rows: Array  # float64 [n, wanted + 1], as from a decoder
    tick: float | None
    texts: list[str]  # what the indices in a column of labels stand for
    breaks: list[int]  # the rows before which a blank line stood


class Sheet:
    def __init__(self, path: Path, known: Collection[str] = ()) -> None:
        """`known` holds the keys of names that may stand in the header."""
        self.path = path
        try:
            self._text = text = read_text(path)
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}") from error
        head = text[: 4 * SLICE].split("\n", HEAD)[:HEAD]
        self.layout = find_layout("\n".join(head).splitlines()[:HEAD], None, known) or Layout(
            "", [], [], False
        )
        self.has_header = self.layout.named and self.layout.form == "delimited"
        self.headings = self.layout.headings if self.layout.named else []
        self.stated_hz = stated_rate("\n".join([*head[: self.layout.first], path.stem]))

    def read(self, source: Source, wanted: Sequence[Column], trial: bool = False) -> Decoded:
        """A `trial` reads only the start, and minds no damage. Else it reads once, and lets the text go."""
        try:
            decoder = text_decoder(source, wanted)
        except ValueError as error:
            raise UserError(f"{self.path}: {error}") from error
        text, at, blocks, breaks, count = self._text, 0, [np.empty((0, len(wanted) + 1))], [], 0
        self._text = text if trial else ""
        decoder.expect(self.layout.mark, self.has_header)
        decoder.lines = skip = 0 if source.regex else self.layout.first
        while at < len(text) and not (trial and at):
            end = text.find("\n", at + SLICE) + 1 or len(text)
            blocks.append(decoder.read(text[at:end].splitlines()[skip : skip + 100 if trial else None]))
            breaks += [count + row for row in decoder.breaks]
            at, count, skip = end, count + len(blocks[-1]), 0
        if decoder.ambiguity:
            raise UserError(f"{self.path}: {decoder.ambiguity}")
        if (damaged := decoder.skipped) and not trial:
            first = f"{self.path}: {decoder.first_complaint}"
            if not count or (
                self.layout.form == "delimited" and damaged > max(5, TOLERATED * (count + damaged))
            ):
                raise UserError(f"{first}, and {damaged} rows are like it; correct or remove them")
            warn_once(f"{first}; skipped {damaged} such")
        return Decoded(np.concatenate(blocks), decoder.tick, list(decoder.table.texts), breaks)


def stated_rate(title: str) -> float | None:
    """The rate that a file's title or name gives, if it gives just one."""
    rates = {float(rate) for rate in re.findall(r"(?<![\d.])(\d+(?:\.\d+)?) ?Hz", title, re.IGNORECASE)}
    return rates.pop() or None if len(rates) == 1 else None


warn_once = lru_cache(maxsize=256)(log.warning)  # `inspect` reads some files twice
