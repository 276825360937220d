"""When the ports may go unread. Waking for every line costs far more than deciding does."""

import math

EARLY_S = 0.003  # wake this long before a window is due
WATCH_S = 0.3  # how long a stream that has just begun is read as it arrives
SILENCE_S = 2.0
FULL_BUFFER = 4000


class Pace:
    """Allows naps only while the stream keeps to the clock; one that is being replayed is read at once."""

    def __init__(self, hop_s: float) -> None:
        self._hop_s = hop_s
        self._heard = self._began = self._decided = -math.inf
        self._hasty = False

    def wake_at(self, now: float, size: int, decisions: int, due: float) -> float:
        """Until when to sleep, having just read `size` bytes, with the next window `due` seconds away."""
        if now - self._heard > SILENCE_S:
            self._began = self._decided = now
        self._heard = now
        if decisions:
            self._hasty = now - self._decided < (decisions - 0.2) * self._hop_s
            self._decided = now
        if self._hasty or size > FULL_BUFFER or now - self._began < WATCH_S:
            return now
        return now + due - EARLY_S
