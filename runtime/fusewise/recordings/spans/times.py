"""What the times of spans count: seconds from the start, the recording's own clock, or rows.

Each way of reading them is tried against the recording. If two make sense and differ, the user must say.
"""

import re
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.config.names import key, split_unit, time_unit
from fusewise.errors import UserError
from fusewise.ingest.cells import DAY, Ambiguous, Numbers, seconds
from fusewise.ingest.pacing import is_since_1970
from fusewise.recordings.spans.span import Span, Spans
from fusewise.recordings.timebase import Timebase

SLACK_S, SLACK_SHARE = 1.0, 0.02  # by the larger of these, a span may stick out of its recording
Kind = Literal["number", "m:s", "h:m:s", "time of day", "date", "zoned date"]
_COLONS = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_REMEDY = 'write seconds from its start, under the header "start (elapsed),end,label"'
_MEANINGS = {"elapsed": "time from its start", "clock": "its time column", "rows": "row numbers"}


class Moment(NamedTuple):
    kind: Kind
    value: float  # a number as it stands, and any other in seconds


class Reading(NamedTuple):
    basis: str  # one of _MEANINGS
    times: Array  # [spans, 2], in seconds from the start of the recording


def parse(cell: str, mark: str | None = None) -> Moment:
    """A cell as a number, a duration, a time of day or a date. ValueError if it is none of those."""
    if match := _COLONS.fullmatch(cell := cell.strip()):
        value = int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))
        return Moment("h:m:s" if match[1] else "m:s", value)
    if not re.search(r":|\d-\d", cell):
        if not np.isfinite(value := Numbers(mark).read(cell)):
            raise ValueError
        return Moment("number", value)
    with suppress(ValueError):
        return Moment("zoned date" if datetime.fromisoformat(cell).tzinfo else "date", seconds(cell))
    return Moment("time of day", seconds(cell))


def clock_face(time: float) -> str:
    """Seconds as m:ss or h:mm:ss, which `parse` reads."""
    minutes, rest = divmod(round(time, 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    return (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{rest:06.3f}".rstrip("0").rstrip(".")


def place(spans: Spans, base: Timebase, duration: float, window_s: float) -> Array:
    """Each span's start and end `[n, 2]`, in seconds from the start of the recording."""
    moments = [_moments(spans, span) for span in spans.spans]
    readings = _readings(spans, moments, base, duration)
    slack = max(SLACK_S, min(SLACK_SHARE * duration, 60))

    def touching(one: Reading) -> Array:
        return np.array((one.times.max(1) >= 0) & (one.times.min(1) <= duration))

    def inside(one: Reading) -> Array:
        return touching(one) & ((one.times > -slack) & (one.times < duration + slack)).all(1)

    def useful(one: Reading) -> bool:
        """Seconds that are misread as milliseconds fit any recording, but hold no window."""
        return bool(np.ptp(one.times, axis=1).max() >= window_s or is_since_1970(base.first))

    likely = [one for one in readings if touching(one).mean() >= 0.5 and useful(one)] or readings[:1]
    fitting = [one for one in likely if inside(one).all()]
    if not fitting:
        best = max(likely, key=lambda one: inside(one).sum())
        span = spans.spans[int(inside(best).argmin())]
        raise spans.error(
            span,
            f"{span.start} to {span.end}, read as {_MEANINGS[best.basis]}, is not within {base.name}, "
            f"which lasts {duration:g} s ({clock_face(duration)}){base.described}; correct it"
            + ", or put the unit in the heading, as in start (ms)"
            * (not spans.from_studio),
        )
    if base.restarts and any(one.basis == "clock" for one in fitting):
        raise UserError(f"{spans.path}: the time column of {base.name} starts again part-way; {_REMEDY}")
    for other in fitting[1:]:
        if np.abs(other.times - fitting[0].times).max() > window_s / 10:
            raise _ambiguous(spans, base, fitting[0].basis, other.basis)
    for span, (start, end) in zip(spans.spans, fitting[0].times, strict=True):
        if end < start:
            raise spans.error(span, f"it ends at {span.end}, before it starts at {span.start}; correct that")
    return fitting[0].times


def _moments(spans: Spans, span: Span) -> tuple[Moment, Moment]:
    def one(cell: str) -> Moment:
        try:
            return parse(cell, spans.mark)
        except Ambiguous as error:
            raise spans.error(span, str(error)) from error
        except ValueError:
            raise spans.error(
                span, f"{cell!r:.40} is not a time; write seconds, mm:ss, or what the time column has"
            ) from None

    return one(span.start), one(span.end)


def _declared(spans: Spans) -> tuple[str | None, list[float | None]]:
    """The basis, and the units of starts and of ends, as far as the headings or an export's name say."""
    said = spans.path.stem.partition(".")[2] if spans.from_studio else spans.headings[0]
    words = {"elapsed": "elapsed", "clock": "clock", "rows": "row|sample|index|idx"}
    basis = next((name for name, word in words.items() if re.search(word, said, re.I)), None)
    units = []
    for heading in spans.headings:
        unit = re.sub("(?i)elapsed|clock|,", "", split_unit(heading)[1] or "").strip()
        suffix = re.search("(seconds|secs?|millis|min|[mun]?s)$", key(heading))
        units.append(time_unit("", unit or (suffix[0] if suffix else None)))
    return basis, [units[0], units[1] or units[0]]


def _readings(
    spans: Spans, moments: list[tuple[Moment, Moment]], base: Timebase, duration: float
) -> list[Reading]:
    """Every interpretation of the times that the cells allow, the plainest first."""
    basis, units = _declared(spans)
    values = np.array([[one.value for one in pair] for pair in moments])
    kinds = np.array([[one.kind for one in pair] for pair in moments])
    numbers = kinds == "number"

    def scaled(tick: float) -> Array:
        times: Array = values * np.where(numbers, [unit or tick for unit in units], 1)
        return times.cumsum(1) if spans.lengths else times

    own = set(kinds[:, : 1 if spans.lengths else 2].ravel().tolist())
    found = []
    if own <= {"number", "m:s", "h:m:s"} and (not spans.from_studio or basis == "elapsed"):
        found.append(Reading("elapsed", scaled(1)))
    if own == {"number"} and base.has_clock:
        found.append(Reading("clock", base.at(scaled(base.tick))))
        if is_since_1970(base.first):  # as a phone gives them, in whichever unit
            found += [Reading("clock", base.at(scaled(tick))) for tick in (1, 1e-3)]
    elif "number" not in own and base.has_clock:
        found += [Reading("clock", base.at(stamps)) for stamps in _stamps(own, scaled(1), base, duration)]
    by_row = basis == "rows" or (spans.from_studio and not (base.has_clock and (values % 1).any()))
    if own == {"number"} and by_row and not base.backwards:
        found.append(Reading("rows", base.at_row(scaled(1))))
    found = [one for one in found if basis in (None, one.basis)]
    if not found:
        raise spans.error(spans.spans[0], _unreadable(spans.spans[0], own, base))
    return found


def _stamps(kinds: set[str], times: Array, base: Timebase, duration: float) -> list[Array]:
    """What dates and times of day may be on the recording's clock."""
    clock = parse(base.written).kind if base.written else "zoned date" if is_since_1970(base.first) else ""
    if kinds == {clock} and "date" in clock:
        return [times]
    if not clock or "zoned date" in kinds or (clock == "zoned date" and not base.written):
        return []  # one of the two has no time zone, and a guess could be hours out
    if clock == "m:s":
        return [times] if kinds <= {"m:s", "h:m:s"} else []
    if duration > DAY - 120:
        return []
    # Each is the first such time of day, from a minute before the recording begins.
    begins = base.first + _offset(base.written) - 60
    if clock == "zoned date" and kinds == {"date"}:
        return [times - _offset(base.written)]
    scales = (1, 60) if kinds == {"m:s"} else (1,)  # 10:20 may be hours and minutes
    return [base.first - 60 + (times * scale - begins) % DAY for scale in scales]


def _offset(written: str) -> float:
    """Of a date's time zone, in seconds."""
    with suppress(ValueError):
        if offset := datetime.fromisoformat(written).utcoffset():
            return offset.total_seconds()
    return 0


def _unreadable(span: Span, kinds: set[str], base: Timebase) -> str:
    if not base.has_clock:
        return f"{base.name} has no time column in which to find {span.start}; {_REMEDY}"
    if len(kinds) > 1:
        return "the times are of different kinds; write them all in one way"
    zone = ", with a time zone in both or in neither" * ("number" not in kinds)
    return (
        f"{span.start} cannot be found in {base.name}{base.described}; "
        f"write times as it does{zone}, or {_REMEDY}"
    )


def _ambiguous(spans: Spans, base: Timebase, first: str, second: str) -> UserError:
    path, bases = spans.path, (first, second)
    if spans.from_studio:
        remedy = "call the export " + " or ".join(f"{path.stem}.{basis}{path.suffix}" for basis in bases)
    else:
        remedy = "give it the header " + " or ".join(f'"start ({basis}),end,label"' for basis in bases)
    return UserError(
        f"{path}: its times fit {base.name} both as {_MEANINGS[first]} and as {_MEANINGS[second]}"
        f"{base.described}; to say which, {remedy}"
    )
