"""How long the ports may go unread. Waking for every line costs far more than deciding does."""

SAFE_BYTES = 3000  # a serial port buffers 4,095
LONGEST_S = 1.0
SHORTEST_S = 0.002
EARLY_S = 0.004  # wake this long before a window is due, and earlier still after a long nap
WARY_S = 5.0  # how long a stream that ran ahead of the clock is read as it arrives


class Pace:
    """Naps only while the stream keeps to the clock; a replayed or catching-up one is read at once."""

    def __init__(self, now: float) -> None:
        self._read_at = self._expected = now
        self._wary_until = now + 1
        self._bytes_per_s = 0.0

    def nap(self, now: float, size: int, due: float, decided: bool) -> float:
        """Seconds to sleep after reading `size` bytes, with a window `due` seconds away."""
        elapsed, self._read_at = now - self._read_at, now
        # A moving average over about a second, so that one burst does not pass for a torrent.
        self._bytes_per_s = (self._bytes_per_s * max(0, 1 - elapsed) + size / max(1, elapsed)) or 1
        ahead = self._expected - (now if decided else now + due)
        self._expected = now + due
        if size > SAFE_BYTES + 1000 or ahead > 0.02 + 0.05 * elapsed:
            self._wary_until = now + WARY_S
        if now < self._wary_until:
            return 0
        nap = min(due * 0.98 - EARLY_S, SAFE_BYTES / self._bytes_per_s, LONGEST_S)
        return nap if nap >= SHORTEST_S else 0
