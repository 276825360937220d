"""Two filters that run before interpolation. Their output does not depend on how the input is chunked."""

import math

import numpy as np

from fusewise.base.samples import Array


class LowPass:
    """An anti-aliasing filter: a Kaiser-windowed sinc, flat to 0.32 of the new rate and 50 dB down from 0.58.

    It is symmetric, so it shifts nothing, but a sample comes out only when REACH new periods have followed.
    """

    REACH = 6

    def __init__(self, ratio: float) -> None:
        """`ratio` is the old rate over the new."""
        self._half = half = math.ceil(self.REACH * ratio)
        taps = np.sinc(np.arange(-half, half + 1) * 0.9 / ratio) * np.kaiser(2 * half + 1, 5)
        self._taps = taps / taps.sum()
        self._times: Array = np.empty(0)  # of the samples that have not come out
        self._values: Array | None = None  # those, after the half kernel that went before them
        self._lead = half  # how much of that has yet to be made up, at the start

    def push(self, times: Array, values: Array, last: bool = False) -> tuple[Array, Array]:
        half, times = self._half, np.concatenate([self._times, times])
        held = np.concatenate([values[:0] if self._values is None else self._values, values], dtype=float)
        count = len(times) - (0 if last else half)
        if count <= 0:
            self._times, self._values = times, held
            return times[:0], values[:0]
        held = np.pad(held, ((self._lead, half * last), (0, 0)), "reflect", reflect_type="odd")
        self._times, self._values, self._lead = times[count:], held[count:], 0
        return times[:count], np.column_stack([self._convolve(channel) for channel in held.T])

    def _convolve(self, channel: Array) -> Array:
        """A missing sample stays missing. To its neighbours it counts as their own value."""
        missing = np.isnan(channel)
        result = np.convolve(np.where(missing, 0, channel), self._taps, "valid")
        if missing.any():
            result += np.convolve(missing, self._taps, "valid") * channel[self._half : -self._half]
        return result


class SlowChannels:
    """Repeats the last value of a channel that is sampled less often than rows come.

    This is sample and hold. A channel that has ever had PROOF consecutive values is not slow, and its gaps
    stay missing.
    """

    PROOF = 8

    def __init__(self, width: int) -> None:
        # The channels that may be slow, and the last rows that they were in.
        self.undecided: dict[int, Array] = {channel: np.empty(0, int) for channel in range(width)}
        self._latest = np.full(width, np.nan)
        self._count = 0

    def fill(self, values: Array) -> None:
        """Fill the gaps of slow channels, in place."""
        for channel, seen in list(self.undecided.items()):
            column = values[:, channel]
            if not len(seen) and len(column) >= self.PROOF and not np.isnan(column[: self.PROOF]).any():
                del self.undecided[channel]
                continue
            absent = np.isnan(column)
            rows = np.concatenate([seen, self._count + np.flatnonzero(~absent)])
            known = np.concatenate([np.full(len(seen), self._latest[channel]), column[~absent]])
            if not len(rows):
                continue
            proven = rows[self.PROOF - 1 :][rows[self.PROOF - 1 :] - rows[: 1 - self.PROOF] < self.PROOF]
            holes = self._count + np.flatnonzero(absent)
            holes = holes[(holes > rows[0]) & (holes < (proven[0] if len(proven) else math.inf))]
            before = rows.searchsorted(holes) - 1
            steps = np.diff(rows, prepend=rows[0])
            spacing = np.max([steps[np.maximum(before - back, 0)] for back in range(3)], axis=0)
            due = holes - rows[before] <= 2 * (spacing - 1)
            column[holes[due] - self._count] = known[before[due]]
            self.undecided[channel], self._latest[channel] = rows[-self.PROOF :], known[-1]
            if len(proven):
                del self.undecided[channel]
        self._count += len(values)
