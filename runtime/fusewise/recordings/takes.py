"""Which files there are, which of their columns are the config's channels, and which belong together."""

import logging
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from fusewise.config import Config
from fusewise.config.inputs import Sensor
from fusewise.config.names import key
from fusewise.errors import UserError
from fusewise.recordings.sheets import SUFFIXES, CsvSheet, Sheet, open_sheet

log = logging.getLogger(__name__)


class Part(NamedTuple):
    sheet: Sheet
    columns: dict[int, int]  # for each channel that it holds, by index, the column


Take = list[Part]  # the files of one sitting: one, or one for each sensor


def list_files(root: Path) -> list[Path]:
    if root.is_file():
        return [root]
    if not root.is_dir():
        raise UserError(f"{root}: no such file or folder")
    files = [
        path
        for path in sorted(root.rglob("*"))
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith((".", "__MACOSX", "~$")) for part in path.relative_to(root).parts)
    ]
    if not files:
        raise UserError(f"{root}: no recordings here; they are CSV files, such as `fusewise record` makes")
    return files


class Matcher:
    """Finds the config's channels among a file's headings."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._owners = config.signal.channel_sensors
        self._full = [key(channel) for channel in config.channels]
        bare = {i: key(name) for s in range(len(config.sources)) for i, name in config.columns_of(s).items()}
        self._bare = [bare[index] for index in range(len(bare))]
        self._shared = {name for name, count in Counter(self._bare).items() if count > 1}
        self.known = {*self._full, *self._bare}
        self._titles = {sensor.name: self._titles_of(sensor) for sensor in config.sensors}

    def _titles_of(self, sensor: Sensor) -> set[str]:
        """What a file that holds only this sensor may be called."""
        source = self._config.sources[self._config.source_of(sensor)]
        only = sum(other.kind == sensor.kind for other in self._config.sensors) == 1
        kinds = [sensor.kind, sensor.kind[:3], sensor.kind[:4], sensor.kind[:5]] if only else []
        return {key(title) for title in [sensor.name, source.name, *kinds] if title}

    def match(self, sheet: Sheet) -> dict[int, int]:
        if not sheet.headings and isinstance(sheet, CsvSheet) and len(self._config.sources) == 1:
            listed = list(self._config.sources[0].columns) or self._config.channels
            sheet.headings = listed if len(listed) == sheet.width else []
        keys = [key(heading) for heading in sheet.headings]
        places = {name: column for column, name in enumerate(keys)}
        stem, found = key(sheet.path.stem), {}
        words = {stem, *_words(sheet.path.stem)}
        for index, (full, bare, sensor) in enumerate(zip(self._full, self._bare, self._owners, strict=True)):
            its_own = not words.isdisjoint(self._titles[sensor.name])
            names = [full, *([bare] if its_own or bare not in self._shared else []), full.removeprefix(stem)]
            names += [bare[-1:]] if its_own and bare.endswith(("x", "y", "z")) else []
            if name := next((name for name in names if name and name in places), None):
                if keys.index(name) != places[name]:
                    raise UserError(
                        f"{sheet.path}: two columns are called {sheet.headings[places[name]]}; rename one"
                    )
                found[index] = places[name]
        return found

    def sitting(self, part: Part) -> tuple[Path, tuple[str, ...]]:
        """The same for files that differ only in the name of their sensor."""
        titles = set().union(*(self._titles[self._owners[index].name] for index in part.columns))
        path = part.sheet.path
        named = key(path.stem) in titles or any(
            self._full[i].startswith(key(path.stem)) for i in part.columns
        )
        return path.parent, () if named else tuple(word for word in _words(path.stem) if word not in titles)


def _words(stem: str) -> list[str]:
    return re.findall(r"[^\W_]+", stem.casefold())


def find_takes(config: Config, files: list[Path]) -> list[Take]:
    matcher, count = Matcher(config), len(config.channels)
    takes: list[Take] = []
    sittings: dict[tuple[Path, tuple[str, ...]], Take] = defaultdict(list)
    others = []
    for path in files:
        sheet = open_sheet(path, matcher.known)
        part = Part(sheet, {} if sheet.empty else matcher.match(sheet))
        if len(part.columns) == count:
            takes.append([part])
        elif part.columns:
            sittings[matcher.sitting(part)].append(part)
        else:
            others.append(part)
    takes += _join(config, sittings)
    exports = {
        take[0].sheet.path.parent for take in takes if key(take[0].sheet.path.stem) in _APP_FILES or take[1:]
    }
    for part in others:
        path = part.sheet.path
        if exports.intersection(path.parents[:2]):  # apps save notes and other sensors beside the data
            continue
        if takes and (part.sheet.empty or not any(map(_has_numbers, part.sheet.sample))):
            log.warning("%s: holds no samples; skipped", path)
        else:
            raise _lacking(config, [part])
    return sorted(takes, key=lambda take: take[0].sheet.path)


_APP_FILES = {"accelerometer", "gyroscope", "magnetometer"}


def _has_numbers(row: list[str]) -> bool:
    return any(re.match(r"\s*-?\d", cell) for cell in row)


def _join(config: Config, sittings: dict[tuple[Path, tuple[str, ...]], Take]) -> list[Take]:
    def covers(parts: Take) -> bool:
        return sorted(index for part in parts for index in part.columns) == list(range(len(config.channels)))

    folders: dict[Path, list[Take]] = defaultdict(list)
    for (folder, _), parts in sittings.items():
        folders[folder].append(parts)
    takes = []
    for groups in folders.values():
        everything = [part for parts in groups for part in parts]
        for parts in [everything] if covers(everything) else groups:
            if not covers(parts):
                raise _lacking(config, parts)
            takes.append(parts)
    return takes


def _lacking(config: Config, parts: Take) -> UserError:
    sheet, held = parts[0].sheet, {index for part in parts for index in part.columns}
    missing = [channel for index, channel in enumerate(config.channels) if index not in held]
    if sheet.empty:
        return UserError(f"{sheet.path}: holds no samples")
    if not missing:
        return UserError(
            f"{sheet.path}: it and {parts[1].sheet.path.name} hold the same channels; remove one"
        )
    found = (
        f"its header has {', '.join(sheet.headings[:20])!s:.300}" if sheet.headings else "it has no header"
    )
    return UserError(
        f"{sheet.path}: no column for {', '.join(missing[:8])}; {found}. "
        "Name the columns as the config's channels; `fusewise inspect` writes a config that fits"
    )
