"""Named values, from one line or several, gathered into rows."""

import math
import re
from functools import lru_cache

from fusewise.config.names import is_time, key
from fusewise.ingest.columns import Pick, Slots
from fusewise.ingest.lines import Line, Reading, numbered, words


class Subjects:
    """Sketches that print x, y and z for several sensors say whose they are in a title, a tag or a topic."""

    def __init__(self) -> None:
        self.title = ""  # said on an earlier line

    def entitle(self, line: str) -> None:
        self.title = "_".join(words(line[:40]))

    def qualify(self, reading: Reading, line: Line) -> Reading | None:
        """The reading with names such as gyro_x; None if it has no subject. Call it for every reading."""
        names, title = reading.names, self.title
        if names and names[0].rstrip("0123456789") not in ("x", "y", "z"):
            title, self.title = "", names[-1][:-2] if names[-1].endswith(("_x", "_y")) else ""
        elif not names or names[-1].startswith("z"):
            self.title = ""
        if not (subject := reading.tag or title or line.logger):
            return None
        return reading._replace(names=_qualified(subject, names, len(reading.values)), tag=subject)


@lru_cache(maxsize=64)
def _qualified(subject: str, names: tuple[str, ...], count: int) -> tuple[str, ...]:
    plain = (re.sub(r"^(?:values?|data)(?:_|$)|^v$|(?<=^[xyz])\d$", "", name, flags=re.I) for name in names)
    own = (name if is_time(name) else f"{subject}_{name}".removesuffix("_") for name in plain)
    return tuple(own if names else numbered(subject, count))


class Gatherer:
    """A sample ends when it is whole, when a name comes again, or when the first of `columns` does."""

    def __init__(self, slots: Slots, columns: tuple[str, ...]) -> None:
        self._slots = slots
        self._opener = next((p.slot for p in slots.picks(columns, table=True) if p.slot < slots.stamp), None)
        self._turns: dict[tuple[int, int], tuple[tuple[str, ...], int]] = {}  # recent tags, and a run length
        self.listed = set(map(key, columns))
        self.reset()

    def reset(self) -> None:
        self.partial: dict[int, float] = {}
        self._started = False

    def add(self, picks: list[Pick], values: list[float], stamp: float, rows: list[list[float]]) -> None:
        last = self._slots.stamp
        if picks[0].slot == last:
            stamp, picks = values[picks[0].place], picks[1:]
        if not picks:  # a time on a line of its own opens a sample
            if last in self.partial:
                self.flush(rows)
        elif self.partial and (picks[0].slot == self._opener or any(p.slot in self.partial for p in picks)):
            self.flush(rows)
        if not math.isnan(stamp):
            self.partial.setdefault(last, stamp)
        for place, slot, factor in picks:
            if slot in self.partial:
                self.flush(rows)
            self.partial[slot] = values[place] * factor
        if len(self.partial) - (last in self.partial) == last:
            self._started = True
            self.flush(rows)

    def blank(self, rows: list[list[float]]) -> None:
        if self._opener is None and not self._started:  # nothing else shows where the first sample ends
            self.flush(rows)

    def flush(self, rows: list[list[float]]) -> None:
        """End the sample. The first is dropped unless whole: the port may have been opened within it."""
        if len(self.partial) > (self._slots.stamp in self.partial):
            if self._started:
                rows.append([self.partial.get(slot, math.nan) for slot in range(self._slots.stamp + 1)])
            self._started, self.partial = True, {}

    def check_turns(self, slot: int, tag: str, memory: int) -> bool:
        """ValueError if two subjects take turns at one channel, in runs of up to `memory` readings.

        True if no other subject is remembered, so that further readings of this one need no check.
        """
        tags, run = self._turns.get((slot, memory), ((), 0))
        if tags[-1:] != (tag,):
            tags, run = (*tags[-7:], tag), 0
        self._turns[slot, memory] = (tags if run < memory else (tag,)), run + 1
        if len(set(tags)) < len(tags):
            name = self._slots.wanted[slot].name
            raise ValueError(f"{tags[-2]} and {tag} both give {name}; call the channel {tag}_{name}")
        return len(tags) == 1
