"""The signal behind recent decisions. It is held in memory only, and leaves on request only."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct

from fusewise.config import Config
from fusewise.config.names import RECORDED_TIME
from fusewise.errors import UserError
from fusewise.messages import Decision, Message
from fusewise.publishing.requests import ClipBody, TeachBody
from fusewise.recordings.writing import csv_lines, sample_lines
from fusewise.teaching.doubtful import DoubtfulClips
from fusewise.windows.history import Clip, History

DEFAULT_S = 10.0  # or a little over a window, if that is longer
NORMAL_FACTOR = 6  # times that, for a lesson of what a machine normally does
PAGE_VALUES = 3500  # with the times, which keeps a message under 64 kB


class Page(Struct):
    """Unbroken rows of signal."""

    boot: str
    start: int  # counts rows since the daemon started
    rows: int
    time: float | None  # when the first was sampled
    gap: bool  # before the first
    more: bool  # ask again from `start + rows`
    csv: str  # a recording
    end: int = 0  # one past the last row that there is so far


class Clips:
    def __init__(self, config: Config, boot: str, wall: Callable[[float], float]) -> None:
        self._config, self._boot, self._wall = config, boot, wall
        self.history, self.doubtful = History(config), DoubtfulClips()
        self._least = max(config.state.min_confidence, 0.5)
        self._default_s = max(DEFAULT_S, 1.25 * config.signal.window_s)

    def watch(self, messages: Sequence[Message]) -> None:
        for each in messages:
            if isinstance(each, Decision) and (each.novel or each.confidence < self._least):
                clip = self.history.window(each.seq)
                if clip and clip.start >= self.doubtful.free:
                    self.doubtful.offer(each, clip)

    def answer(self, body: ClipBody, now: float) -> object:
        self._check_boot(body.boot)
        if body.doubtful:
            return {"decisions": [each.decision for each in self.doubtful.kept.values()]}
        history, most = self.history, max(1, PAGE_VALUES // (len(self._config.channels) + 1))
        if body.seq is not None:
            clip = self._window(body.seq)
            start, end = max(body.start or 0, clip.start), clip.start + len(clip.rows)
            rows, time = (
                clip.rows[start - clip.start :][:most],
                clip.time + (start - clip.start) * self._period,
            )
        else:
            start = (
                history.since(now - (body.seconds or self._default_s)) if body.start is None else body.start
            )
            start, end = min(max(start, history.oldest), history.end), history.end
            found = history.stretches(start, start + most)
            rows, time = (found[0].rows, found[0].time) if found else (np.empty((0, 0), np.float32), 0.0)
        gap = (
            len(rows) > 0 and body.seq is None and (history.begins(start) or body.start not in (None, start))
        )
        text = csv_lines([[RECORDED_TIME, *self._config.channels]]) + sample_lines(rows, 0, self._period)
        when = round(self._wall(time), 3) if len(rows) else None
        return Page(self._boot, start, len(rows), when, gap, start + len(rows) < end, text, end)

    def to_teach(self, body: TeachBody, now: float, normal: bool) -> list[Clip]:
        """The signal that a label is for."""
        self._check_boot(body.boot)
        if body.seq is not None:
            return list(map(self._window, sorted({body.seq} if isinstance(body.seq, int) else set(body.seq))))
        config, seconds = self._config, body.seconds or self._default_s * (NORMAL_FACTOR if normal else 1)
        found = self.history.examples(self.history.since(now - seconds), self.history.end)
        if not (
            whole := [clip for clip in found if config.trigger or len(clip.rows) >= config.window_samples]
        ):
            needed = "nothing set off the trigger" if config.trigger else "no whole window of signal came"
            length = (
                f"; a window is {config.signal.window_s:g} s" if seconds < 2 * config.signal.window_s else ""
            )
            raise UserError(f"{needed} in the last {seconds:g} s{length}")
        return whole

    @property
    def _period(self) -> float:
        return self._config.signal.period

    def _window(self, seq: int) -> Clip:
        if clip := self.doubtful.kept[seq].clip if seq in self.doubtful.kept else self.history.window(seq):
            return clip
        if seq >= self.history.windows:
            raise UserError(f"decision {seq} has not been made yet; this run has made {self.history.windows}")
        raise UserError(f"the signal behind decision {seq} is no longer held; only the last minutes are")

    def _check_boot(self, boot: str | None) -> None:
        if boot not in (None, self._boot):
            raise UserError("the device has restarted since then, and its recent signal is gone")
