"""How long the daemon may sleep between reads. Waking for every line costs far more than deciding does."""

import math

from fusewise.ingest.pacing import Meter

SAFE_BYTES, FULL_BYTES = 2400, 4000  # a serial port buffers 4,095
LATE_S = 0.05  # a busy system may wake the daemon this late, so a fast port is emptied sooner
SHORTEST_S = 0.002  # at high rates, a few lines' latency is better than a wake for each
SETTLING_S = 0.3  # how long a stream that has just begun is read as it arrives
SILENCE_S = 2.0


class ReadSchedule:
    """Allows sleep only while the stream arrives in real time; a faster one is read at once."""

    def __init__(self, period_s: float, hop_s: float) -> None:
        self._period_s, self._hop_s = period_s, hop_s
        self._last_read = self._began = self._decided = -math.inf
        self._bytes = Meter(1.0)
        self._burst = 0.0  # how many bytes have lately arrived at once
        self._faster_than_real_time = False

    @property
    def filling_s(self) -> float:
        """How long a port may be left before it must be emptied."""
        rate = max(self._bytes.rate, 1)
        room = min(SAFE_BYTES, max(FULL_BYTES - LATE_S * rate, SAFE_BYTES / 2))
        return max(room - self._burst, SAFE_BYTES / 4) / rate

    def first_nap_s(self, now: float) -> float:
        """What is left of that, since the port went on filling while the last read was worked on."""
        return max(0.0, self._last_read + self.filling_s - now)

    def arrived(self, size: int) -> None:
        """Note the size of a read that came straight from `select`, with no sleep before it."""
        self._burst = max(size, self._burst * 0.7)

    def wake_at(self, now: float, size: int, decisions: int, due: float) -> float:
        """Until when to sleep, having just taken `size` bytes, with the next window `due` seconds away."""
        if now - self._last_read > SILENCE_S:
            self._began = self._decided = now
        else:
            self._bytes.add(size, now - self._last_read)
        self._last_read = now
        if decisions:
            self._faster_than_real_time = now - self._decided < (decisions - 0.2) * self._hop_s
            self._decided = now
        # Of a board that sends in bursts, what was read may be a whole burst old.
        due -= max(0, self._burst / max(self._bytes.rate, 1) - 1.5 * self._period_s)
        if self._faster_than_real_time or due <= 0 or now - self._began < SETTLING_S:
            return now
        return now + max(due, SHORTEST_S)
