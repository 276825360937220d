"""One file of samples. It goes through the decoder that a live source does."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from fusewise.base.samples import Array
from fusewise.base.words import counted
from fusewise.config.inputs import Source
from fusewise.errors import UserError
from fusewise.ingest.cells import looks_timed
from fusewise.ingest.columns import Column
from fusewise.ingest.decoder import Decoder
from fusewise.ingest.formats import text_decoder
from fusewise.ingest.layout import HEAD, Layout, find_layout
from fusewise.ingest.lines import delimiters, split
from fusewise.sources.exports import open_text

log = logging.getLogger(__name__)

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".cbor", ".bmerawdata")
SLICE = 1 << 17  # characters that are decoded at a time
TOLERATED = 0.25  # the share of damaged rows above which a file is refused


class Decoded(NamedTuple):
    values: Array  # float32 [n, wanted]
    stamps: Array | None  # float64 [n]; None if no row has one
    tick: float | None
    texts: list[str]  # what the indices in a column of labels stand for
    breaks: list[int]  # the rows before which a blank line stood


class Sheet:
    def __init__(self, path: Path, known: Collection[str] = ()) -> None:
        """`known` holds the keys of names that may stand in the header."""
        self.path = path
        with self._open(None) as file:
            self._encoding = file.encoding  # finding it may take a pass over the whole file
            self._head = "".join(islice(file, HEAD)).splitlines()
            self._whole = not file.read(1)  # so it need not be opened again
        self.layout = find_layout(self._head, None, known) or Layout("", [], [], False)
        self.has_header = self.layout.named and self.layout.form == "delimited"
        self.headings = self.layout.headings if self.layout.named else []
        self.stated_hz = stated_rate("\n".join([*self._head[: self.layout.first], path.stem]))

    def _open(self, encoding: str | None) -> TextIO:
        try:
            return open_text(self.path, encoding)
        except OSError as error:
            raise UserError(f"{self.path}: {error.strerror}") from error

    def written_times(self) -> list[str]:
        """The cells of its first rows that are dates or times of day."""
        lines = self._head[self.layout.first :][:5]
        cells = [cell for line in lines for mark in delimiters(line) for cell in split(line, mark)]
        quoted = [text for line in lines for text in re.findall(r'"([^"]*)"', line)]  # as in JSON
        return [cell.strip() for cell in cells + quoted if looks_timed(cell)]

    def _slices(self, skip: int, trial: bool) -> Iterator[list[str]]:
        if trial or self._whole:
            yield self._head[skip : skip + 100 if trial else None]
            return
        with self._open(self._encoding) as file:
            yield "".join(islice(file, HEAD)).splitlines()[skip:]
            while text := file.read(SLICE) + file.readline():
                yield text.removesuffix("\n").split("\n")

    def read(
        self, source: Source, wanted: Sequence[Column], trial: bool = False, one_sensor: bool = False
    ) -> Decoded:
        """Decode the wanted columns. A `trial` reads only the first lines, and reports no damage.

        With `one_sensor`, rows in which sensors take turns count as damaged.
        """
        try:
            decoder = text_decoder(source, wanted)
        except ValueError as error:
            raise UserError(f"{self.path}: {error}") from error
        decoder.expect(self.layout.mark, self.has_header, one_sensor)
        decoder.lines = 0 if source.regex else self.layout.first
        values, stamps, breaks, count = bytearray(), list[Array](), [], 0  # a bytearray grows in place
        for lines in self._slices(decoder.lines, trial):
            rows = decoder.read(lines)
            with np.errstate(over="ignore"):
                values += rows[:, :-1].astype(np.float32).tobytes()
            if stamps or not np.isnan(rows[:, -1]).all():
                stamps += [np.full(0 if stamps else count, np.nan), rows[:, -1].copy()]
            breaks += [count + row for row in decoder.breaks]
            count += len(rows)
        if not trial:
            self._report(decoder, count)
        timed = np.concatenate(stamps) if stamps else None
        table = np.frombuffer(values, np.float32).reshape(count, len(wanted))
        return Decoded(table, timed, decoder.tick, list(decoder.table.texts), breaks)

    def _report(self, decoder: Decoder, count: int) -> None:
        if decoder.ambiguity:
            raise UserError(f"{self.path}: {decoder.ambiguity}")
        if damaged := decoder.skipped:
            first, tabular = f"{self.path}: {decoder.first_complaint}", self.layout.form == "delimited"
            if not count or (tabular and damaged > max(5, TOLERATED * (count + damaged))):
                raise UserError(f"{first}, and {damaged} rows are like it; correct or remove them")
            warn_once(f"{first}; skipped {counted(damaged, 'unreadable line')} in all")


def stated_rate(title: str) -> float | None:
    """The rate that a file's title or name gives, if it gives just one."""
    rates = {float(rate) for rate in re.findall(r"(?<![\d.])(\d+(?:\.\d+)?) ?Hz", title, re.IGNORECASE)}
    return rates.pop() or None if len(rates) == 1 else None


warn_once = lru_cache(maxsize=256)(log.warning)  # `inspect` reads some files twice
