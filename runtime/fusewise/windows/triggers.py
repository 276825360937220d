"""Windows that are cut when something happens: a burst, a movement, an exposure to gas."""

import numpy as np

from fusewise.base.samples import Array, Pause
from fusewise.config import MIN_WINDOW_SAMPLES, Config
from fusewise.windows.history import History
from fusewise.windows.windower import Cuts, Sliding, Windower


def make_windower(config: Config, history: History | None = None) -> Windower:
    kinds = {None: Sliding, "burst": Burst, "motion": Motion, "onset": Exposure, "exposure": Exposure}
    windower = kinds[config.trigger](config)  # type: ignore[abstract]
    windower.history = history
    return windower


class Burst(Sliding):
    """The board sends a window's worth of rows for each gesture. One that lost a few still counts."""

    def _cut_last(self) -> Cuts:
        enough = self._end - self._next >= 0.6 * self.length
        return [self._one(self._next, self._next + self.length)] if enough else []


class Triggered(Windower):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._restart()

    def _restart(self) -> None:
        self._onset: int | None = None
        self._idle_at: int | None = 2 * self.length  # the row at which to report `idle`, if still so
        self._found = False

    def _holds_one_example(self) -> bool:
        """A stretch of about one window that never set the trigger off is taken as a ready-cut example."""
        return not self._found and self.length / 2 <= self._end <= 2 * self.length

    def _emit(self, start: int, stop: int) -> Cuts:
        self._onset, self._found, self._idle_at = None, True, stop + 2 * self.length
        return [self._one(start, stop)]

    def _idle(self, position: int) -> Cuts:
        if self._idle_at is None or position <= self._idle_at:
            return []
        time, self._idle_at = self._time - (self._end - self._idle_at) * self._period, None
        return [Pause(time, "idle")]


class Motion(Triggered):
    """Once a movement starts, the window is placed where it holds the most of it."""

    LAG_S = 0.1

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._lag = max(1, round(self.LAG_S / self._period))
        self._slack = self.length // 2  # how long before the onset a window may start
        self._late = self.length // 4  # and how long after
        scales = np.array([(sensor.motion or np.inf) ** -2 for sensor in config.sensors])
        self._weights = np.eye(len(scales))[config.signal.owners] * scales  # [C, S]

    def _restart(self) -> None:
        super()._restart()
        self._searched = 0
        self._free = -self.length  # the movement before this belongs to the last window

    @property
    def needed(self) -> int:
        if self._onset is None:
            return self._searched + self._lag - self._end
        return self._onset + self._late + self.length - self._end

    def _activity(self, start: int, stop: int) -> Array:
        """For each row, the largest change of any sensor over the lag, in thresholds: over 1 is motion."""
        rows = self._between(start - self._lag, stop)
        later, earlier = rows[self._lag :], rows[: -self._lag]
        change = np.nan_to_num(later - earlier)
        return np.sqrt((np.square(change) @ self._weights).max(axis=1))  # type: ignore[no-any-return]

    def _cut(self) -> Cuts:
        cuts: Cuts = []
        while self.needed <= 0:
            if self._onset is not None:
                cuts += self._place(self._onset)
                continue
            stop = min(self._end, self._searched + 4 * self.length)
            self._search(stop)
            cuts += self._idle(stop if self._onset is None else self._onset)
        if self._end > 2 * self.length:
            position = self._searched if self._onset is None else self._onset
            self._forget(min(position, self._end) - self._slack - 2 * self._lag)
        return cuts

    def _search(self, stop: int) -> None:
        """Motion must last two rows, so that one damaged number sets nothing off."""
        moving = self._activity(self._searched - 1, stop) > 1
        onsets = np.flatnonzero(moving[1:] & moving[:-1])
        self._onset = self._searched + int(onsets[0]) if len(onsets) else None
        self._searched = stop

    def _place(self, onset: int) -> Cuts:
        earliest = onset - self._slack
        activity = self._activity(earliest, onset + self._late + self.length)
        activity[: max(0, self._free - earliest)] = 0
        total = np.concatenate([[0], np.maximum(activity - 0.5, 0).cumsum()])
        held = total[self.length :] - total[: -self.length]
        best = np.flatnonzero(held >= 0.98 * held.max())
        start = earliest + int(best[len(best) // 2]) - self._lag // 2
        self._searched = self._free = max(start + self.length, onset) + 2 * self._lag
        return self._emit(start, start + self.length)

    def _cut_last(self) -> Cuts:
        if self._onset is None and self._searched < self._end:
            self._search(self._end)
        if self._onset is not None and (self._end - self._onset >= self._slack or self._holds_one_example()):
            return self._place(self._onset)
        start = (self._end - self.length) // 2
        return self._emit(start, start + self.length) if self._holds_one_example() else []


class Exposure(Triggered):
    """One window each time that a gas sensor leaves its baseline: of fixed length, or until it is back."""

    UPDATES = 60
    MIN_STREAK = 3  # updates in a row that make an onset or a recovery
    RECOVERED = 0.2  # of the peak: the rest of the way back can take many minutes
    MAX_LENGTHS = 10  # window lengths after which a level that has not come back is the new baseline

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        assert self._baseline
        self._tracker = self._baseline
        self._to_recovery = config.trigger == "exposure"
        self._lead = self.length // 10  # rows of rest that a window starts with

    def _restart(self) -> None:
        super()._restart()
        self._exposed_at: int | None = None
        self._streak = 0
        self._peak = 0.0  # the largest distance from the baseline in this exposure
        self._floor = 0.0  # the smallest distance since the last exposure

    @property
    def needed(self) -> int:
        return self._tracked + self._tracker.step - self._end

    def _cut(self) -> Cuts:
        cuts: Cuts = []
        while self.needed <= 0:
            distance = self._track(self._tracker)
            cuts += self._at_rest(distance) if self._exposed_at is None else self._exposed(distance)
        if self._end > 2 * self.length:
            oldest = self._tracked - self._lead - self.MIN_STREAK * self._tracker.step
            self._forget(oldest if self._onset is None else self._onset)
        return cuts

    def _at_rest(self, distance: float) -> Cuts:
        self._floor = min(self._floor, distance)
        self._streak = self._streak + 1 if distance > self._floor + 1 else 0
        if self._streak < self.MIN_STREAK:
            return self._idle(self._tracked)
        self._exposed_at = self._tracked - self.MIN_STREAK * self._tracker.step
        self._onset, self._streak, self._peak = max(0, self._exposed_at - self._lead), 0, distance
        return []

    def _exposed(self, distance: float) -> Cuts:
        self._peak = max(self._peak, distance)
        self._streak = self._streak + 1 if distance < max(0.7, self.RECOVERED * self._peak) else 0
        recovered, cuts = self._streak >= self.MIN_STREAK, []
        if self._onset is not None and self._tracked >= self._onset + self.length:
            cuts = self._emit(self._onset, self._onset + self.length)
        elif self._onset is not None and recovered and self._to_recovery:
            cuts = self._emit(self._onset, max(self._tracked, self._onset + MIN_WINDOW_SAMPLES))
        if self._onset is None and self._exposed_at is not None:
            if self._tracked - self._exposed_at > self.MAX_LENGTHS * self.length:
                self._tracker.reset()
                recovered = True
            if recovered:
                self._exposed_at, self._streak, self._floor = None, 0, distance
        return cuts

    def _cut_last(self) -> Cuts:
        start = self._onset
        if start is None or self._end - start < self.length / 2:
            if not self._holds_one_example():
                return []
            start = 0
        stop = start + self.length
        return self._emit(
            start, max(min(stop, self._end), start + MIN_WINDOW_SAMPLES) if self._to_recovery else stop
        )
