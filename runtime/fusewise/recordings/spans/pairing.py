"""Which recording each file of spans labels."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from fusewise.errors import UserError
from fusewise.recordings.sheets import SUFFIXES, warn_once
from fusewise.recordings.spans.files import holds_spans, read_spans
from fusewise.recordings.spans.names import HINT, OWN_SUFFIXES, WORKBOOKS, is_general, says_spans, subject
from fusewise.recordings.spans.span import Spans

Files = tuple[Path, ...]  # of one recording
_HASH = re.compile(r"[0-9a-f]{8}(?:[0-9a-f]{24})?-")  # that Label Studio puts before an upload's name


def pair(
    paths: list[Path], recordings: list[Files], apps: Collection[Path], unwanted: Collection[Path]
) -> dict[Files, Spans]:
    """The spans of each recording that has any. Strays are errors, but in the folders of `apps`.

    In `unwanted` folders, only spans that name their recording count.
    """
    pairs: dict[Files, Spans] = {}
    for path in paths:
        for spans in (held := read_spans(path)):
            if path.parent in unwanted and not (spans.targets or is_general(path.parent.name)):
                continue
            if files := _recording(spans, recordings, alone=len(held) == 1):
                _add(pairs, files, spans)
            elif spans.targets and spans.spans:
                raise spans.error(
                    spans.spans[0],
                    f"it labels {PurePosixPath(spans.targets[0]).name}, which is not among the recordings; "
                    "put that beside it, or take those spans out",
                )
            elif not spans.targets and not says_spans(path) and any(up in apps for up in path.parents[:2]):
                warn_once(f"{path}: is not used; if it labels the recording beside it, call it spans.csv")
            elif not spans.targets:
                raise UserError(
                    f"{path}: holds spans, but its name fits no recording in its folder; "
                    "for walk.csv, call it walk.spans.csv"
                )
    return pairs


def pair_alone(recording: Path, known: Collection[str]) -> dict[Files, Spans]:
    """For a file that is given by itself. Spans in its folder may well be for other files."""
    own: Files = (recording,)
    pairs: dict[Files, Spans] = {}
    beside = [
        path
        for path in sorted(recording.parent.glob("[!.~]*"))
        if path != recording and path.suffix.lower() in SUFFIXES + OWN_SUFFIXES + WORKBOOKS and path.is_file()
    ]
    found = [path for path in beside if _may_label(path, own) and holds_spans(path, known)]
    others = [path for path in beside if path not in found]
    for path in filter(says_spans, others):
        if _fold(subject(path)) in _names(own):
            warn_once(f"{path}: is not read as spans. {HINT}")
    recordings = [own, *((p,) for p in others if p.suffix.lower() in SUFFIXES and not says_spans(p))]
    for path in found:
        for spans in (held := read_spans(path)):
            if is_general(path.stem) and not spans.targets and recordings[1:]:
                warn_once(f"{path}: its name does not say which recording it labels, so it is not used")
            elif _recording(spans, recordings, alone=len(held) == 1) == own:
                _add(pairs, own, spans)
    return pairs


def _may_label(path: Path, files: Files) -> bool:
    """Going by its name, so that not every file in a large folder is opened."""
    export = path.suffix.lower() == ".json" or path.name.startswith(("project", "export"))
    return export or is_general(path.stem) or _fold(subject(path)) in _names(files)


def _add(pairs: dict[Files, Spans], files: Files, spans: Spans) -> None:
    other = pairs.get(files)
    if other and other.spans and spans.spans:
        both = " and ".join(
            " ".join([str(one.path), *(f"({t})" for t in one.targets)]) for one in (other, spans)
        )
        raise UserError(f"{both} both label {files[0]}; keep one, or give the recordings different names")
    if not (other and other.spans):
        pairs[files] = spans


def _recording(spans: Spans, recordings: list[Files], alone: bool) -> Files | None:
    """`alone` says that their file has spans for no other recording."""
    found = list(
        dict.fromkeys(one for target in spans.targets for one in _by_target(spans, target, recordings))
    )
    if not found and (not spans.targets or (alone and not is_general(spans.path.stem))):
        found = _by_name(spans.path, recordings)
    if found[1:] and (spans.spans or not spans.targets):
        remedy = "give the recordings different names" if spans.targets else "name it after one of them"
        raise UserError(f"{spans.path}: its spans may be for {found[0][0]} or for {found[1][0]}; {remedy}")
    return found[0] if len(found) == 1 else None


def _by_name(path: Path, recordings: list[Files]) -> list[Files]:
    near = [files for files in recordings if any(file.parent == path.parent for file in files)]
    if not near and is_general(path.parent.name):  # labels/walk.csv, for data/walk.csv
        near = [files for files in recordings if files[0].is_relative_to(path.parent.parent)]
    if is_general(path.stem):
        return near
    for name in (_fold(path.stem), _fold(subject(path))):
        if found := [files for files in near if name in _names(files)]:
            return found
    return [files for files in recordings if files[1:] and files[0].parent == path.parent / subject(path)]


def _by_target(spans: Spans, target: str, recordings: list[Files]) -> list[Files]:
    *folders, name = target.replace("\\", "/").split("/")
    found = [files for files in recordings if _fold(name) in _names(files)]
    if not found and "upload" in folders:
        bare = _as_uploaded(name[prefix.end() :] if (prefix := _HASH.match(name)) else name)
        found = [files for files in recordings if bare in (_as_uploaded(file.name) for file in files)]

    def likeness(files: Files) -> tuple[int, bool]:
        """How many folders its path ends with as the target's does, and whether it is under the spans'."""
        own = list(files[0].absolute().parent.parts)
        shared = sum(own[-count:] == folders[-count:] for count in range(1, len(folders) + 1))
        return shared, files[0].is_relative_to(spans.path.parent)

    best = max(map(likeness, found), default=None)
    return [files for files in found if likeness(files) == best]


def _names(files: Files) -> set[str]:
    """With a file for each sensor, also their folder's name, and `walk` for walk_acc and walk_gyro."""
    names = [name for file in files for name in (file.name, file.stem)]
    if files[1:]:
        words = [re.split(r"[-_. ]", file.stem) for file in files]
        shared = [word for word in words[0] if all(word in other for other in words)]
        names += [files[0].parent.name, *(mark.join(shared) for mark in "-_. ")]
    return set(map(_fold, names))


def _as_uploaded(name: str) -> str:
    """Label Studio turns spaces into underscores, and drops most punctuation."""
    return re.sub(r"[^-\w.]", "", _fold(name).replace(" ", "_"))


def _fold(name: str) -> str:
    return normalize("NFC", name).casefold()
