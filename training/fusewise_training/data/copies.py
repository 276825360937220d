"""Removing duplicated samples, so that none leaks from training into a test.

Rolling hashes of short runs of rows find candidates, and a comparison within rounding confirms them.
Equal rows count as a copy only if they hold too much information to be equal by chance, so flat,
coarsely quantised and periodic signals are left alone.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from scipy.fft import next_fast_len

from fusewise.adaptation.flatline import rounding
from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.recordings.reading import Recording

MIN_BITS = 64  # of information that two runs must share to count as copies
ROW_BITS = 4  # the most that one row counts for
RUN = MIN_BITS // ROW_BITS  # the fewest rows that can prove a copy
BLOCK = 8192  # rows in which a period is looked for; it must fit four times
PERIODIC = 0.7  # the autocorrelation of a channel's changes that shows one
VARIED = 16  # distinct readings that make a copy of a recording which is equal from end to end
FOUR_DIGITS = 5e-4  # the relative error of a number that was saved with four significant digits


def without_copies(config: Config, recordings: Sequence[Recording]) -> tuple[list[Recording], list[str]]:
    """The recordings with each sample only where it first occurs, and a note if any was left out.

    Test folders come last, so that a sample stays on the training side.
    """
    ordered = sorted(recordings, key=lambda each: each.held_out)
    files = [list(own) for _, own in groupby(ordered, lambda each: each.name)]
    rows = _Rows(files)
    lengths = [len(each.values) for each in ordered]
    sources = rows.repeated_runs()
    others = _repeated_recordings(ordered) if config.window else _repeated_rows(rows.values, lengths)
    sources = np.where(sources < 0, others, sources)
    ends, kept = np.cumsum(lengths), []
    told: dict[str, str] = {}
    for index, (each, own) in enumerate(zip(ordered, np.split(sources, ends[:-1]), strict=True)):
        if own.max() < 0:
            kept.append(each)
            continue
        original = ordered[ends.searchsorted(own.max(), "right")]
        clash = f" ({each.label} there is {original.label})" * (each.label != original.label)
        told.setdefault(each.name, f"{each.name} duplicates {original.name}{clash}")
        if config.window and not each.held_out:  # the rest of it is from the same session as the original
            each = ordered[index] = replace(each, group=original.group, grouped_by=original.grouped_by)
        kept += _parts(config, each, own < 0)
    examples = "; ".join(list(told.values())[:3]) + f"; and {len(told) - 3} more" * (len(told) > 3)
    note = f"{(sources >= 0).sum():,} samples are copies of others, and were left out: {examples}."
    return kept, [note] if told else []


def _parts(config: Config, recording: Recording, keep: Array) -> Iterator[Recording]:
    if not config.window:  # each row is a window
        yield from [replace(recording, values=recording.values[keep])] * bool(keep.any())
        return
    stretch, first = recording.place
    for start, stop in np.flatnonzero(np.diff(keep, prepend=False, append=False)).reshape(-1, 2).tolist():
        yield replace(
            recording,
            values=recording.values[start:stop],
            start=recording.start + start / config.signal.rate_hz,
            place=(stretch, first + start),
            whole=False,
        )


class _Rows:
    """The rows of all files, end to end."""

    def __init__(self, files: Sequence[Sequence[Recording]]) -> None:
        self.values = np.concatenate([each.values for own in files for each in own])
        self._edges = np.cumsum([0, *(sum(len(each.values) for each in own) for own in files)])
        parts = np.split(self.values, self._edges[1:-1])
        self._steps = np.array([_steps(values) for values in parts])
        self._spans = np.array([np.fmax.reduce(values) - np.fmin.reduce(values) for values in parts])
        self._bits = np.concatenate(
            [
                _detail(block, steps)
                for own, steps in zip(files, self._steps, strict=True)
                for each in own
                for block in np.array_split(each.values, 1 + len(each.values) // BLOCK)
            ]
        )

    def repeated_runs(self) -> Array:
        """For each row, an earlier row that it copies, or -1."""
        sources = np.full(len(self.values), -1)
        for later, earlier in _candidates(self.values):
            for row, shift in self._plausible(later, later - earlier):
                if sources[row] < 0:
                    run = np.arange(row - self._reach(row, shift, -1) + 1, row + self._reach(row, shift, 1))
                    ours, theirs = self._bits[run], self._bits[run - shift]
                    shared = np.minimum(ours, theirs)
                    if shared.sum() >= MIN_BITS:
                        sources[run] = run - shift
        return sources

    def _file(self, rows: Array | int) -> Array:
        return np.asarray(self._edges.searchsorted(rows, "right") - 1)

    def _equal(self, rows: Array, others: Array) -> Array:
        """Whether either could be the other, saved with fewer digits."""
        ours, theirs = self._file(rows), self._file(others)
        values, step = self.values[rows], np.maximum(self._steps[ours], self._steps[theirs])
        sizes, spans = abs(values), self._spans[ours]
        slack = 0.51 * step + FOUR_DIGITS * np.minimum(sizes, spans)
        return np.asarray(~(np.abs(values - self.values[others]) > slack).any(1))

    def _plausible(self, rows: Array, shifts: Array) -> Iterator[tuple[int, int]]:
        """Those candidates whose next RUN rows with any detail are equal too."""
        detailed = np.flatnonzero(self._bits)
        places = detailed.searchsorted(rows)
        keep = np.flatnonzero(places + RUN <= len(detailed))
        for ahead in range(RUN):
            at = detailed[places[keep] + ahead]
            keep = keep[self._equal(at, at - shifts[keep])]
        return zip(detailed[places[keep]].tolist(), shifts[keep].tolist(), strict=True)

    def _reach(self, row: int, shift: int, direction: int) -> int:
        """How many rows from this one equal those `shift` before them, up to the end of either file."""
        ends = self._edges[self._file(np.array([row, row - shift])) + (direction > 0)]
        most = int(np.abs(ends - [row, row - shift]).min()) + (direction < 0)
        count = 0
        while count < most:
            rows = row + direction * np.arange(count, min(most, count + min(count + 64, 2**14)))
            if not (equal := self._equal(rows, rows - shift)).all():
                return count + int(equal.argmin())
            count += len(rows)
        return count


def _steps(values: Array) -> Array:
    """Each channel's rounding step. A constant channel could be a rounding of anything."""
    return np.array([rounding(column[~np.isnan(column)]) or np.inf for column in values.T], np.float32)


def _detail(values: Array, steps: Array) -> Array:
    """Roughly the bits of information in each row, beyond what a rounded smooth or periodic curve has."""
    bits = np.zeros(len(values), np.float32)
    if len(values) > 2:
        change = np.nan_to_num(np.diff(values, axis=0)).astype(float) / steps
        turns = change[1:] * change[:-1] < 0
        bends = np.log2(np.maximum(np.abs(np.diff(change, axis=0)) / 2.5, 1))
        fresh = ~_periodic(values, change, steps)[1:-1]
        surprise = (turns + bends) * fresh
        bits[1:-1] = surprise.max(1).clip(max=ROW_BITS)
    return bits


def _periodic(values: Array, change: Array, steps: Array) -> Array:
    """[n, C]: the readings that a periodic channel gives again, within rounding, one period away."""
    count, change = len(change), change - change.mean(0)
    lags = np.arange(1, max(2, count // 4))
    size = next_fast_len(2 * count, real=True)
    sums = np.fft.irfft(np.abs(np.fft.rfft(change, size, axis=0)) ** 2, size, axis=0)
    correlations = sums[lags] / (count - lags[:, None]) * count / (sums[0] + 1e-30)
    again = np.zeros(values.shape, bool)
    for channel in np.flatnonzero(correlations.max(0) > PERIODIC):
        lag, column = lags[correlations[:, channel].argmax()], values[:, channel]
        later, earlier, slack = column[lag:], column[:-lag], 1.5 * steps[channel]
        close = abs(later - earlier) < slack
        again[lag:, channel] = close
        again[:-lag, channel] |= close
    return again


def _candidates(values: Array) -> Iterator[tuple[Array, Array]]:
    """Rows whose fingerprint has occurred before, and where it first did.

    The exact changes from row to row find exact copies. Their signs, and the signs of their own changes,
    mostly survive rounding. Rows that change nothing are skipped.
    """
    signal = np.zeros(len(values))
    for column, weight in zip(values.T, np.linspace(1, 2, values.shape[1]) ** 0.5, strict=True):
        signal += weight * np.nan_to_num(column)
    rows = np.flatnonzero(np.diff(signal))
    changes = np.diff(signal)[rows]
    exact = changes.astype(np.float32).view(np.uint32) + np.diff(rows, prepend=0).astype(np.uint32)
    kinds: list[tuple[Array, int]] = [(exact, RUN), (changes > 0, 32), (np.diff(changes) > 0, 32)]
    for symbols, length in kinds:
        keys = np.zeros(max(0, len(symbols) - length + 1), np.uint64)
        for place in range(length):  # a polynomial hash, which wraps around
            keys *= np.uint64(0x9E3779B97F4A7C15)
            keys += symbols[place : place + len(keys)]
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        again = np.flatnonzero(first[which] < np.arange(len(keys)))
        yield rows[again], rows[first[which[again]]]


def _repeated_recordings(recordings: Sequence[Recording]) -> Array:
    """For each row, its twin in an equal earlier recording, or -1. This finds those too short for a run."""
    firsts: dict[bytes, int] = {}
    sources, at = [], 0
    for values in (each.values for each in recordings):
        first = firsts.setdefault(hashlib.sha256(values.tobytes()).digest(), at)
        copied = first < at and sum(len(np.unique(column)) - 1 for column in values.T) >= VARIED
        sources.append(np.arange(first, first + len(values)) if copied else np.full(len(values), -1))
        at += len(values)
    return np.concatenate(sources)


def _repeated_rows(values: Array, lengths: Sequence[int]) -> Array:
    """A copy of tabular data may be shuffled. For each row, an earlier one that it equals, or -1."""
    values = np.nan_to_num(values)
    spread = np.subtract(*np.quantile(values, [0.75, 0.25], axis=0))
    bits = np.log2(np.maximum(spread / _steps(values), 1)).sum()
    _, first, which = np.unique(values, axis=0, return_index=True, return_inverse=True)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    pairs, counts = np.unique(np.column_stack([which, owners]), axis=0, return_counts=True)
    common = np.isin(which, pairs[counts > 2, 0])  # a row that one recording keeps giving, such as all zeros
    if bits < 2 * np.log2(len(values)) + 8 or common.mean() > 0.5:  # some rows would be equal by chance
        return np.full(len(values), -1)
    return np.where((first[which] < np.arange(len(values))) & ~common, first[which], -1)
