"""Recordings as `train`, `inspect` and `replay` read them."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from fusewise.base.samples import END, Array, Block
from fusewise.base.words import counted
from fusewise.config import Config
from fusewise.config.names import key
from fusewise.errors import UserError
from fusewise.ingest.pacing import is_counter, is_since_1970
from fusewise.messages import UNKNOWN
from fusewise.recordings.entries import find_entries
from fusewise.recordings.labels import commonest, identity, tidy, usual_spellings
from fusewise.recordings.loading import Piece, load
from fusewise.recordings.matching import Matcher
from fusewise.recordings.origins import GroupedBy, Origin, differ_only_in_numbers
from fusewise.recordings.sheets import warn_once
from fusewise.recordings.takes import find_takes, list_files

log = logging.getLogger(__name__)

BLOCK_VALUES = 200_000  # in the windows that one block of `stream` completes, roughly


class UnlabelledError(UserError):
    """The recordings can be read, but no row has a label."""


@dataclass(frozen=True, eq=False)
class Recording:
    """One unbroken stretch of one class and one group."""

    name: str  # its file, or its folder where there is a file for each sensor
    label: str
    group: str
    grouped_by: GroupedBy
    held_out: bool
    values: Array = field(repr=False)  # float32 [n, C] at the config's rate and units; NaN where missing
    labelled_by: str = "column"
    start: float = 0.0  # seconds into the file
    rate_hz: float | None = None  # by the file's own time column
    after_gap: bool = False
    whole: bool = False  # it is all of its file
    stretches: tuple[Array, ...] = field(default=(), repr=False)  # all its file's rows, parted at the gaps
    place: tuple[int, int] = (0, 0)  # which of those it is in, and its first row there
    unused: tuple[str, ...] = ()  # its file's columns that were left out


def read_recordings(config: Config, path: Path | str, pattern: str | None = None) -> list[Recording]:
    """Every recording in a folder or a file, in order of path and then of time."""
    root = Path(path)
    entries = find_entries(config, root, pattern)
    spanned = {entry.take[0].sheet.path.parent for entry in entries if entry.spans}
    recordings, spans = [], []
    for entry in entries:
        take, origin, pieces = entry.take, entry.origin, entry.load(config)
        found = split_into_recordings(config, pieces, origin)
        if take[0].sheet.path.parent in spanned and found and found[0].labelled_by in ("file name", "folder"):
            warn_once(f"{take[0].sheet.path}: has no spans, so all of it is taken to be {origin.label}")
        # Rows between spans are unlabelled on purpose.
        if unnamed := [one for one in found if (not one.group if one.label else not entry.spans)]:
            rows = sum(len(recording.values) for recording in unnamed)
            log.warning("%s: left out %d rows whose label or group is empty", take[0].sheet.path, rows)
        named = [recording for recording in found if recording.label and recording.group]
        unused = tuple(name for part in take for name in part.unused if key(name) not in ("label", "group"))
        recordings += [replace(one, unused=unused) for one in named]
        if pieces and is_since_1970(start := pieces[0].origin):
            spans.append(
                (start, start + pieces[-1].start + len(pieces[-1].values) * config.signal.period, origin.name)
            )
    longest = max(recordings, key=lambda one: len(one.values), default=None)
    for channel, values in zip(config.channels, longest.values.T if longest else (), strict=False):
        if len(values) > 30 and is_counter(values[:2000]):
            log.warning(
                "%s only counts, so a model would learn when each class was recorded; remove it", channel
            )
    if both := simultaneous(spans):
        log.warning(
            "%s and %s were recorded at the same time, but are taken to be of one device in turn; "
            "if they are two, `fusewise inspect` writes a config with a source for each",
            *both[0],
        )
    if not recordings:
        raise UnlabelledError(f"{root}: no row has a label; fill in the label column, or write spans")
    labels = usual_spellings([one.label for one in recordings if identity(one.label) != UNKNOWN])
    groups = usual_spellings([one.group for one in recordings if one.grouped_by != "file"])
    return [
        replace(one, label=labels.get(one.label, UNKNOWN), group=groups.get(one.group, one.group))
        for one in recordings
    ]


def simultaneous(spans: list[tuple[float, float, str]]) -> list[tuple[str, str]]:
    """Of recordings that each have a start, an end and a name, the pairs that cover much the same time.

    Those that start at the very same instant had their times made up.
    """
    return [
        (first, second)
        for (start, end, first), (later, until, second) in pairwise(sorted(spans))
        if later > start and min(end, until) - later > 0.5 * (max(end, until) - start)
    ]


def split_into_recordings(config: Config, pieces: list[Piece], origin: Origin) -> list[Recording]:
    """One file's pieces, split at each change of label or group. Rows with an empty label are included."""
    stretches = tuple(piece.values for piece in pieces) if config.window else ()
    found = [one for index, piece in enumerate(pieces) for one in _split(config, piece, index, origin)]
    return [replace(one, whole=len(found) == 1, stretches=stretches) for one in found]


def _split(config: Config, piece: Piece, index: int, origin: Origin) -> Iterator[Recording]:
    for rows in _runs(piece, ordered=bool(config.window)):
        first = rows.start if isinstance(rows, slice) else rows[0]
        said = {name: commonest(cells[rows][:99]) for name, cells in piece.texts.items()}
        yield Recording(
            name=origin.name,
            label=tidy(said.get("label", origin.label)),
            group=said.get("group", origin.group),
            grouped_by="column" if "group" in said else origin.grouped_by,
            held_out=origin.held_out,
            values=piece.values[rows],
            labelled_by="column" if "label" in said and origin.labelled_by != "spans" else origin.labelled_by,
            start=piece.start + first / config.signal.rate_hz,
            rate_hz=piece.rate_hz,
            after_gap=index > 0 and config.trigger != "burst" and first == 0,
            place=(index, first),
        )


def _runs(piece: Piece, ordered: bool) -> list[slice] | list[Array]:
    """The rows of each run of one label and group; or, where rows stand alone, all rows of each."""
    changes = np.zeros(len(piece.values), bool)
    for cells in piece.texts.values():
        changes[1:] |= cells[1:] != cells[:-1]
    firsts = [0, *np.flatnonzero(changes).tolist()]
    codes: dict[tuple[str, ...], int] = {}
    kinds = [
        codes.setdefault(tuple(identity(cells[row]) for cells in piece.texts.values()), len(codes))
        for row in firsts
    ]
    if not ordered:
        by_row = np.repeat(kinds, np.diff([*firsts, len(changes)]))
        return np.split(by_row.argsort(kind="stable"), np.bincount(by_row).cumsum()[:-1])
    edges = [row for row, change in zip(firsts, np.diff(kinds, prepend=-1), strict=True) if change]
    return [slice(*pair) for pair in pairwise([*edges, len(changes)])]


def describe(recordings: list[Recording], unused: bool = True) -> list[str]:
    """Lines that tell the user how the recordings were read: their classes, groups, rates and gaps."""

    def listed(names: set[str]) -> str:
        return ", ".join(sorted(names)[:12]) + (", ..." if len(names) > 12 else "")

    labels, groups = {one.label for one in recordings}, {one.group for one in recordings}
    by_file = all(one.grouped_by == "file" for one in recordings)
    samples, count = sum(len(one.values) for one in recordings), len({one.name for one in recordings})
    lines = [
        f"{counted(count, 'recording')}, {samples:,} samples",
        f"{counted(len(labels), 'class')}, "
        f"by {listed({one.labelled_by for one in recordings})}: {listed(labels)}",
        f"{counted(len(groups), 'group')}, by {listed({one.grouped_by for one in recordings})}"
        + ("" if by_file else f": {listed(groups)}"),
    ]
    if differ_only_in_numbers(one.label for one in recordings if one.labelled_by == "file name"):
        lines.append("if the numbered files are takes of one class, put each class's files in a folder")
    if rates := {f"{one.rate_hz:.3g}" for one in recordings if one.rate_hz}:
        lines.append(
            f"by their time columns they are at {listed(rates)} Hz; all are brought to the config's rate"
        )
    if unused and (names := {name for one in recordings for name in one.unused}):
        lines.append(f"columns left out: {', '.join(sorted(names))!s:.600}")
    if gaps := sum(one.after_gap for one in recordings):
        lines.append(f"{counted(gaps, 'gap')}, which no window spans")
    if held_out := {one.name for one in recordings if one.held_out}:
        lines.append(f"{counted(len(held_out), 'recording')} in test folders, held out")
    return lines


def stream(config: Config, path: Path | str) -> Iterator[Block]:
    """The samples of a file or folder for `FrontEnd.push`, whatever their labels. Times start at zero."""
    offset = end = 0.0
    for take in find_takes(config, list_files(Path(path), Matcher(config).known)):
        for piece in load(config, take):
            start = max(offset + piece.start, end)
            yield from blocks_of(config, piece.values, start)
            end = start + len(piece.values) * config.signal.period
        offset = end


def blocks_of(config: Config, values: Array, start: float) -> Iterator[Block]:
    """One unbroken stretch of all channels, as its sources would bring it."""
    size = max(1, BLOCK_VALUES // (len(config.channels) * config.window_samples)) * config.hop_samples
    columns = [list(config.columns_of(source)) for source in range(len(config.sources))]
    for first in range(0, len(values), size):
        rows = values[first : first + size]
        times = start + np.arange(first, first + len(rows)) * config.signal.period
        for source, own in enumerate(columns):
            yield Block(source, times, rows[:, own] if columns[1:] else rows)
    yield END
