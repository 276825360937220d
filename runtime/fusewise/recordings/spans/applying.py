"""Spans turned into a label for each row, as a label column gives them."""

import numpy as np

from fusewise.base.samples import Array
from fusewise.base.words import counted
from fusewise.config import Config
from fusewise.recordings.labels import identity
from fusewise.recordings.loading import Piece
from fusewise.recordings.sheets import warn_once
from fusewise.recordings.spans.span import Span, Spans
from fusewise.recordings.spans.times import place
from fusewise.recordings.timebase import Timebase

OVERLAP_S = 1.0  # two labels may overlap by this much, as regions that are drawn with a mouse do
Placed = tuple[float, float, Span]


def apply(config: Config, spans: Spans, pieces: list[Piece], base: Timebase) -> list[Piece]:
    """A row has the label of the span that it is in, counting the span's start but not its end."""
    if any(cell.strip() for piece in pieces for cell in set(piece.texts.get("label", ()))):
        warn_once(f"{spans.path}: its spans take the place of the label column of {base.name}")
    period = config.signal.period
    placed = _placed(config, spans, base, pieces[-1].start + len(pieces[-1].values) * period)
    clashes = _clashes(spans, placed, period)
    result = []
    for piece in pieces:
        # A quarter of a row later, so that rounding cannot move a row that is just on an edge.
        times = piece.start + (np.arange(len(piece.values)) + 0.25) * period
        texts = piece.texts | {"label": _column(times, [(a, b, s.label) for a, b, s in placed] + clashes)}
        if any(span.group for span in spans.spans):
            texts["group"] = _column(times, [(a, b, span.group) for a, b, span in placed])
        result.append(piece._replace(texts=texts))
    return result


def _placed(config: Config, spans: Spans, base: Timebase, duration: float) -> list[Placed]:
    """The spans that have a label and a length, in seconds, in order of their starts."""
    spans = spans._replace(spans=[span for span in spans.spans if span.label])
    if not spans.spans:
        warn_once(f"{spans.path}: has no labelled span for {base.name}, so none of that is trained on")
        return []
    window_s = config.window_samples * config.signal.period
    times = place(spans, base, duration, window_s).tolist()
    placed = [(start, end, span) for (start, end), span in zip(times, spans.spans, strict=True)]
    least = config.signal.period if config.trigger in ("onset", "exposure") else window_s
    if short := [span for start, end, span in placed if end - start < least - config.signal.period / 2]:
        warn_once(
            f"{spans.path}: {short[0].where}: the span is too short for a window of {window_s:g} s; "
            f"{counted(len(short), 'span')} in all"
        )
    return sorted((one for one in placed if one[1] > one[0]), key=lambda one: one[0])


def _clashes(spans: Spans, placed: list[Placed], period: float) -> list[tuple[float, float, str]]:
    """The short stretches that have two labels, and so get none."""
    clashes, running = [], list[Placed]()
    for start, end, span in placed:
        running = [one for one in running if one[1] > start + period / 100]
        for _, until, other in running:
            if identity(other.label) == identity(span.label):
                continue
            if (overlap := min(end, until) - start) > max(OVERLAP_S, period) + period / 100:
                raise spans.error(
                    span,
                    f"{span.label} overlaps {other.label} of {other.where} by {overlap:.4g} s; "
                    "end one where the other starts",
                )
            clashes.append((start, start + overlap, ""))
            if len(clashes) == 1:
                warn_once(f"{spans.path}: {span.where}: it overlaps {other.where}; such rows are left out")
        running.append((start, end, span))
    return clashes


def _column(times: Array, stretches: list[tuple[float, float, str]]) -> Array:
    cells = np.full(len(times), "", object)
    for start, end, text in stretches:
        cells[times.searchsorted(start) : times.searchsorted(end)] = text
    return cells
