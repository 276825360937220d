"""When the ports may go unread. Waking for every line costs far more than deciding does."""

import math

from fusewise.ingest.stream import Meter

SAFE_BYTES, FULL_BYTES = 2400, 4000  # a serial port buffers 4,095
SHORTEST_S = 0.002  # at high rates, a few lines' latency is better than a wake for each
WATCH_S = 0.3  # how long a stream that has just begun is read as it arrives
SILENCE_S = 2.0


class Pace:
    """Allows naps only while the stream keeps to the clock; one that is being replayed is read at once."""

    def __init__(self, period_s: float, hop_s: float) -> None:
        self._period_s, self._hop_s = period_s, hop_s
        self._heard = self._began = self._decided = -math.inf
        self._bytes = Meter(1.0)
        self._lump = 0.0  # how many bytes have lately arrived at once
        self._hasty = False

    @property
    def filling_s(self) -> float:
        """How long a port may be left before it must be emptied."""
        return max(SAFE_BYTES - self._lump, SAFE_BYTES / 4) / max(self._bytes.rate, 1)

    def arrived(self, size: int) -> None:
        """Note a read that was waited for, rather than napped over."""
        self._lump = max(size, self._lump * 0.7)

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
        # Of a board that sends in bursts, what was read may be a whole burst old.
        due -= max(0, self._lump / max(self._bytes.rate, 1) - 1.5 * self._period_s)
        if self._hasty or due <= 0 or now - self._began < WATCH_S:
            return now
        return now + max(due, SHORTEST_S)
