"""What a file's path says: its class, its group, and whether it belongs to a test set."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.recordings.takes import Take

log = logging.getLogger(__name__)

GroupedBy = Literal["column", "pattern", "file"]
_TEST = r"(test|testing|hold[-_ ]?out|held[-_ ]?out)([-_ ]?(set|data))?"
_TRAIN = r"(train|training|val|valid|validation)([-_ ]?(set|data))?"
_COLLECTION = r"(.*[-_ ])?(all|data(set)?|recordings?|samples|raw|csv|json|export|files|logs)"


class Origin(NamedTuple):
    name: str
    label: str
    labelled_by: str  # where the label came from, such as "folder"
    group: str
    grouped_by: GroupedBy
    held_out: bool


class _Label(msgspec.Struct):
    label: str | None = None


class _Entry(msgspec.Struct):
    path: str
    label: _Label | None = None
    category: str = ""


class _Listing(msgspec.Struct):
    files: list[_Entry]


def compile_pattern(pattern: str) -> re.Pattern[str]:
    pieces, seen = [], set()
    for piece in re.split(r"(\{\w*\}|\*)", pattern.replace("\\", "/").removeprefix("./")):
        name = piece[1:-1] if re.fullmatch(r"\{\w*\}", piece) else None
        if name is not None and name not in ("group", "label", "sensor"):
            raise UserError(
                f"the pattern {pattern} has {piece}; it may have {{group}}, {{label}}, {{sensor}} and *"
            )
        if name:
            pieces.append(f"(?P={name})" if name in seen else f"(?P<{name}>[^/]+?)")
            seen.add(name)
        else:
            pieces.append("[^/]*" if piece == "*" else re.escape(piece))
    return re.compile(f"(?:.*/)?{''.join(pieces)}", re.IGNORECASE)


def matching(files: list[Path], root: Path, pattern: str) -> list[Path]:
    wanted = compile_pattern(pattern)
    found = [path for path in files if wanted.fullmatch(_relative(path, root).as_posix())]
    if not found:
        raise UserError(f"{root}: no file fits the pattern {pattern}; one is {_relative(files[0], root)}")
    if left := sorted(set(files) - set(found)):
        log.warning("%d files do not fit the pattern and are left out, such as %s", len(left), left[0])
    return found


def origins(config: Config, takes: list[Take], root: Path, pattern: str | None) -> list[Origin]:
    paths = [_relative(take[0].sheet.path, root) for take in takes]
    folders = {part for path in paths for part in path.parts[:-1]}
    prefix = "(.*[-_ ])?" if any(re.fullmatch(f".*[-_ ]{_TRAIN}", name, re.I) for name in folders) else ""
    tests = {name for name in folders if re.fullmatch(prefix + _TEST, name, re.I)}
    splits = tests | {name for name in folders if re.fullmatch(prefix + _TRAIN, name, re.I)}
    devices = (
        "|".join(source.name for source in config.sources if source.name and config.sources[1:]) or "(?!)"
    )
    splits |= {name for name in folders if re.fullmatch(devices, name, re.I)}
    classes = [_class_folder([part for part in path.parts[:-1] if part not in splits]) for path in paths]
    by_folder = len(set(classes)) > 1 or _is_one_class(classes[0] or "", [path.name for path in paths])
    listed = _listings(root)
    found = []
    for take, path, folder in zip(takes, paths, classes, strict=True):
        name = (path.parent if take[1:] and _own_folder(path, paths) else path).as_posix()
        label, by = path.name.partition(".")[0], "file name"
        if take[1:]:  # the files' names differ in their source, or end in the time at which they were made
            label = re.sub(rf"(?i)^({devices})[-_ ]|[-_ ]({devices})$|_\d+-\d\d-\d\dT\d\d$", "", label)
        if folder and (by_folder or take[1:]):
            label, by = folder, "folder"
        entry = listed.get(take[0].sheet.path.absolute())
        if entry and entry.label and entry.label.label:
            label, by = entry.label.label, "info.labels"
        match = compile_pattern(pattern).fullmatch(path.as_posix()) if pattern else None
        said = match.groupdict() if match else {}
        label, by = (said["label"], "pattern") if "label" in said else (label, by)
        held_out = not tests.isdisjoint(path.parts[:-1]) or bool(entry and entry.category == "testing")
        found.append(
            Origin(
                name, label, by, said.get("group", name), "pattern" if "group" in said else "file", held_out
            )
        )
    return found


def _relative(path: Path, root: Path) -> Path:
    return Path(path.name) if path == root else path.relative_to(root)


def _own_folder(path: Path, paths: list[Path]) -> bool:
    return len(path.parts) > 1 and sum(other.parent == path.parent for other in paths) == 1


def _class_folder(folders: list[str]) -> str | None:
    """The innermost, unless it is numbered like a take or a date and the one around it is not."""
    if len(folders) > 1 and re.search(r"\d", folders[-1]) and not re.search(r"\d", folders[-2]):
        return folders[-2]
    return folders[-1] if folders else None


def _is_one_class(folder: str, files: list[str]) -> bool:
    """Whether the only folder names its files' class, rather than collecting files that name their own."""
    if re.fullmatch(_COLLECTION, folder, re.I):
        return False
    if differ_only_in_numbers(name.partition(".")[0] for name in files):
        return True
    like_a_take = bool(re.search(r"\d", folder))  # such as day1
    labelled = all(re.match(r"\D[^.]*\..+\.", name) for name in files)  # LABEL.MORE.csv, as `record` writes
    return not (like_a_take or labelled)


def differ_only_in_numbers(names: Iterable[str]) -> bool:
    """As take1 and take2 do."""
    distinct = set(names)
    return len(distinct) > 1 and len({re.sub(r"[\W\d_]", "", name).casefold() for name in distinct}) == 1


def _listings(root: Path) -> dict[Path, _Entry]:
    entries: dict[Path, _Entry] = {}
    for path in sorted(root.rglob("info.labels") if root.is_dir() else root.parent.glob("info.labels")):
        try:
            listing = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Listing)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise UserError(f"{path}: {error}; export it again, or remove it to go by file names") from error
        entries |= {path.absolute().parent / entry.path: entry for entry in listing.files}
    return entries
