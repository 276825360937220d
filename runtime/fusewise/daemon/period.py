"""A learning period: for a while, all that a watched machine does is normal."""

from collections.abc import Sequence

from fusewise.config import Config
from fusewise.messages import Decision, Message
from fusewise.teaching.lesson import kept_windows
from fusewise.windows.history import Clip, History


class LearningPeriod:
    """It keeps windows from all through it: with too many, it drops every other and halves its pace."""

    def __init__(self, config: Config, history: History, seconds: float, now: float) -> None:
        self._config, self._history = config, history
        self._left_s, self._ends = seconds, now + seconds
        self._most, self._stride, self._count, self._free = kept_windows(config, 1, normal=True), 1, 0, 0
        self.clips: list[Clip] = []

    def watch(self, messages: Sequence[Message], now: float) -> bool:
        """Whether it is over. Only signal counts as time, unless windows wait for a trigger."""
        for decision in (each for each in messages if isinstance(each, Decision) and self._left_s > 1e-6):
            self._left_s -= self._config.hop_s * self._config.sliding
            if (clip := self._history.window(decision.seq)) and clip.start >= self._free:
                self.clips += [clip] * (self._count % self._stride == 0)
                self._count, self._free = self._count + 1, clip.start + len(clip.rows)
            if len(self.clips) > self._most:
                self.clips, self._stride = self.clips[::2], 2 * self._stride
        return self._left_s <= 1e-6 if self._config.sliding else now >= self._ends
