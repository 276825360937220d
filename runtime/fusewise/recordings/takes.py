"""Which files there are, and which belong together."""

import logging
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from fusewise.config import Config
from fusewise.config.names import key
from fusewise.errors import UserError
from fusewise.recordings.matching import Matcher, Part
from fusewise.recordings.sheets import SUFFIXES, warn_once
from fusewise.recordings.spans.files import holds_spans
from fusewise.recordings.spans.names import HINT, OWN_SUFFIXES, WORKBOOKS, says_spans

log = logging.getLogger(__name__)

Take = list[Part]  # the files of one sitting: one, or one for each sensor or source
Sitting = tuple[tuple[str, ...], tuple[str, ...]]  # the folder, and the words that their names share


def list_files(root: Path, known: Collection[str] = ()) -> list[Path]:
    """The files that may hold samples. `known` has the keys of the channels' names."""
    return sort_files(root, known)[0]


def sort_files(root: Path, known: Collection[str] = ()) -> tuple[list[Path], list[Path]]:
    """The files that may hold samples, and those that hold spans."""
    if root.is_file():
        if holds_spans(root, known):
            raise UserError(f"{root}: holds spans and no samples; give its recording, or their folder")
        return [root], []
    if not root.is_dir():
        raise UserError(f"{root}: no such file or folder")
    visible = [
        path
        for path in sorted(root.rglob("*"))
        if path.is_file()
        and not any(part.startswith((".", "__MACOSX", "~$")) for part in path.relative_to(root).parts)
        and not (path.parent.name == "meta" and path.stem in ("device", "time"))  # phyphox's notes
        and path.name != "info.labels"  # Edge Impulse's
    ]
    files, spans = [], []
    for path in visible:
        suffix = path.suffix.lower()
        if suffix in SUFFIXES + OWN_SUFFIXES and holds_spans(path, known):
            spans.append(path)
        elif suffix in SUFFIXES:
            files.append(path)
        elif suffix in WORKBOOKS + OWN_SUFFIXES and says_spans(path):
            warn_once(f"{path}: is not read. {HINT}")
    if not files:
        raise UserError(f"{root}: no recordings here; they are CSV files, such as `fusewise record` makes")
    return files, spans


def find_takes(config: Config, files: list[Path]) -> list[Take]:
    matcher, count = Matcher(config), len(config.channels)
    takes: list[Take] = []
    sittings: dict[Sitting, Take] = defaultdict(list)
    others = []
    for part in map(matcher.match, files):
        if len(part.wanted) == count:
            takes.append([part])
        elif part.wanted:
            sittings[matcher.sitting(part)].append(part)
        else:
            others.append(part)
    takes += _join(config, sittings)
    exports = app_folders(takes)
    for part in others:
        path = part.sheet.path
        if exports.intersection(path.parents[:2]):  # apps save notes and other sensors beside the data
            if says_spans(path) and path.stem != "Annotation":  # Sensor Logger's notes
                warn_once(f"{path}: is not read. {HINT}")
            continue
        if takes and not part.sheet.layout.form:
            log.warning("%s: holds no samples; skipped", path)
        else:
            raise _lacking(config, [part])
    return sorted(takes, key=lambda take: take[0].sheet.path)


_APP_FILES = {"accelerometer", "gyroscope", "magnetometer", "rawdata"}


def app_folders(takes: list[Take]) -> set[Path]:
    """The folders that a phone app has exported, with a file for each sensor."""
    return {
        take[0].sheet.path.parent for take in takes if key(take[0].sheet.path.stem) in _APP_FILES or take[1:]
    }


def _join(config: Config, sittings: dict[Sitting, Take]) -> list[Take]:
    def covers(parts: Take) -> bool:
        return sorted(index for part in parts for index in part.wanted) == list(range(len(config.channels)))

    folders: dict[tuple[str, ...], list[Take]] = defaultdict(list)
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
    sheet, held = parts[0].sheet, {index for part in parts for index in part.wanted}
    missing = [channel for index, channel in enumerate(config.channels) if index not in held]
    if not sheet.layout.form:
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
        + f". {HINT}"
        * says_spans(sheet.path)
    )
