"""Which of a file's columns are the config's channels."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fusewise.config import Config
from fusewise.config.inputs import Sensor, Source
from fusewise.config.names import is_time, key, split_unit
from fusewise.errors import UserError
from fusewise.ingest.columns import Column, wanted_from
from fusewise.ingest.scans import split_step
from fusewise.recordings.sheets import Sheet


class Part(NamedTuple):
    sheet: Sheet
    source: Source  # with the settings that decode the file
    wanted: dict[int, Column]  # for each channel that it holds, by index

    @property
    def unused(self) -> list[str]:
        """Its columns that are neither channels nor the time."""
        names = [split_step(c.name)[0] if self.source.scan else c.name for c in self.wanted.values()]
        used = {*map(key, [*names, self.source.time or "", self.source.scan or ""])}
        used.update(*(column.aliases for column in self.wanted.values()))
        return [name for name in self.source.columns if key(name) not in used and not is_time(name)]


class Matcher:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._owners = config.signal.channel_sensors
        self._own = [
            dict(zip(config.columns_of(index), wanted_from(config, index), strict=True))
            for index in range(len(config.sources))
        ]
        self._columns = {index: column for own in self._own for index, column in own.items()}
        names = Counter(name for c in self._columns.values() for name in {key(c.name), *c.aliases})
        self._shared = {name for name, count in names.items() if count > 1}
        self.known = {*map(key, config.channels), *names}
        self._titles = {sensor.name: self._titles_of(sensor) for sensor in config.sensors}
        self.source_names = {key(source.name) for source in config.sources if source.name}

    def _titles_of(self, sensor: Sensor) -> set[str]:
        """What a file that holds only this sensor may be called."""
        source = self._config.sources[self._config.source_of(sensor)]
        only = sum(other.kind == sensor.kind for other in self._config.sensors) == 1
        kinds = [sensor.kind, sensor.kind[:3], sensor.kind[:4], sensor.kind[:5]] if only else []
        return {key(title) for title in [sensor.name, source.name, *kinds] if title}

    def match(self, path: Path) -> Part:
        sheet, sources = Sheet(path, self.known), self._config.sources
        words = {key(path.stem), *words_of(path.stem), *self.source_names & set(map(key, path.parts[-3:-1]))}
        if not sheet.has_header:
            for source, own in zip(sources, self._own, strict=True):
                if not sources[1:] or key(source.name or "") in words:  # a capture of what that source prints
                    rows = sheet.read(source, list(own.values()), trial=True).values
                    if len(rows) and not np.isnan(rows).all(axis=0).any():
                        return Part(sheet, source, own)
        found = self._by_heading(sheet, words)
        source = sources[self._config.source_of(self._owners[min(found, default=0)])]
        keys = set(map(key, sheet.headings)) - {key(column.name) for column in found.values()}
        terse = "t" in (split_unit(h)[0] for h in sheet.headings) and not any(map(is_time, keys))
        time = source.time if not source.time or key(source.time) in keys else None
        scan = source.scan if source.scan and key(source.scan) in keys else None
        time = "t" if terse and time is None and "t" in keys else time
        return Part(
            sheet, replace(source, columns=tuple(sheet.headings), time=time, scan=scan, regex=None), found
        )

    def _by_heading(self, sheet: Sheet, words: set[str]) -> dict[int, Column]:
        keys, stem, found = [key(heading) for heading in sheet.headings], key(sheet.path.stem), {}
        for index, (channel, sensor) in enumerate(zip(self._config.channels, self._owners, strict=True)):
            column, scan = self._columns[index], self._config.sources[self._config.source_of(sensor)].scan
            bare, its_own = key(column.name), not words.isdisjoint(self._titles[sensor.name])
            aliases = sorted(alias for alias in column.aliases if len(alias.replace("axis", "")) > 1)
            names = [
                key(channel),
                *(name for name in [bare, *aliases] if its_own or name not in self._shared),
            ]
            names.append(key(channel).removeprefix(stem))
            if (
                its_own or (not _OTHER_SENSOR.search(stem) and column.aliases > {*aliases})
            ) and bare.endswith(tuple("xyz")):
                names += [bare[-1], bare[-1] + "axis"]
            if name := next((name for name in names if name and name in keys), None):
                heading = sheet.headings[keys.index(name)]
                if keys.count(name) > 1:
                    raise UserError(f"{sheet.path}: two columns are called {heading}; rename one")
                found[index] = Column(heading, column.unit)
            elif scan and key(scan) in keys and key(split_step(column.name)[0]) in keys:
                found[index] = column
        return found

    def sitting(self, part: Part) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """A key shared by the files of one take, whose paths differ only in sensor, source and rate."""
        titles = set().union(*(self._titles[self._owners[index].name] for index in part.wanted))
        path, stem = part.sheet.path, key(part.sheet.path.stem)
        named = stem in titles or any(key(self._config.channels[i]).startswith(stem) for i in part.wanted)
        folders = tuple(name for name in path.parent.parts if key(name) not in self.source_names)
        return folders, () if named else tuple(word for word in words_of(path.stem) if word not in titles)


# What apps call a file whose x, y and z are some sensor's.
_OTHER_SENSOR = re.compile("acc|gyr|magn|gravity|orientation|rotation|compass")


def words_of(stem: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"[\d.]+ ?hz", "", stem.casefold()))
