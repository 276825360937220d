"""When the ports may go unread. Waking for every line costs far more than deciding does."""

import math

from fusewise.inlet import Meter

SAFE_BYTES, FULL_BYTES = 3000, 4000  # a serial port buffers 4,095
SHORTEST_S = 0.004  # at high rates, a few lines' latency is better than a wake for each
WATCH_S = 0.3  # how long a stream that has just begun is read as it arrives
SILENCE_S = 2.0


class Pace:
    """Allows naps only while the stream keeps to the clock; one that is being replayed is read at once."""

    def __init__(self, hop_s: float) -> None:
        self._hop_s = hop_s
        self._heard = self._began = self._decided = -math.inf
        self._bytes = Meter(1.0)
        self._hasty = False

    @property
    def filling_s(self) -> float:
        """How long a port may be left before it must be emptied."""
        return SAFE_BYTES / max(self._bytes.rate, 1)

    def wake_at(self, now: float, size: int, decisions: int, due: float) -> float:
        """Until when to nap, having just taken `size` bytes, with the next window `due` seconds away."""
        if now - self._heard > SILENCE_S:
            self._began = self._decided = now
        else:
            self._bytes.add(size, now - self._heard)
        self._heard = now
        if decisions:
            self._hasty = now - self._decided < (decisions - 0.2) * self._hop_s
            self._decided = now
        if self._hasty or not due or now - self._began < WATCH_S:
            return now
        return now + max(due, SHORTEST_S)
