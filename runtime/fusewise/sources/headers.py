"""Remembering a header that contradicts `columns`. A board prints it once, so a restart misses it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from fusewise.config import Config
from fusewise.ingest.decoder import Decoder
from fusewise.sources.paths import is_file

FILE = "headers.json"


class _Header(msgspec.Struct):
    source: str
    columns: list[str]  # as the config had them; once they are corrected, the header is forgotten
    header: list[str]


class _Stored(msgspec.Struct):
    format: Literal[1]
    headers: list[_Header]


class HeaderMemory:
    def __init__(self, config: Config, folder: Path, decoders: Sequence[Decoder]) -> None:
        """Gives each decoder the header that was saved for its source."""
        self._path = folder / FILE
        self._sources = [
            (source.title, [*source.columns] or [*config.columns_of(index).values()], decoder)
            for index, (source, decoder) in enumerate(zip(config.sources, decoders, strict=True))
            if not is_file(source)
        ]
        self._kept: list[_Header] = []
        with suppress(OSError, ValueError, msgspec.DecodeError):
            self._kept = msgspec.json.decode(self._path.read_bytes(), type=_Stored).headers
            for kept in self._kept:
                for title, columns, decoder in self._sources:
                    if (title, columns) == (kept.source, kept.columns):
                        decoder.obey(kept.header)

    def save(self) -> None:
        """Writes only what has changed. Raises OSError, once for each change."""
        heard = [_Header(title, columns, one.contradiction) for title, columns, one in self._sources]
        if (headers := [one for one in heard if one.header]) != self._kept:
            self._kept, draft = headers, self._path.with_suffix(".new")
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.write_bytes(msgspec.json.encode(_Stored(1, headers)))
            draft.replace(self._path)
