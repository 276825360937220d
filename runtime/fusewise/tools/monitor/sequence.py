"""Counting a device's duplicate and missing decisions."""

BOOTS = 4  # backlog from earlier runs may still arrive
GAPS = 1000  # remembered for each boot, in case they are filled late


class Sequence:
    def __init__(self) -> None:
        self.duplicates = self.missing = 0
        self._next: dict[str, int] = {}
        self._gaps: dict[str, list[range]] = {}

    def is_new(self, boot: str, seq: int) -> bool:
        if boot not in self._next:
            # Decisions from before we began to listen are not missing. A later boot, though, begins at 0.
            self._next[boot], self._gaps[boot] = 0 if self._next else seq, []
            for old in list(self._next)[:-BOOTS]:
                del self._next[old], self._gaps[old]
        expected, gaps = self._next[boot], self._gaps[boot]
        if seq >= expected:
            if seq > expected:
                self.missing += seq - expected
                gaps[:] = [*gaps[-GAPS:], range(expected, seq)]
            self._next[boot] = seq + 1
            return True
        for index, gap in enumerate(gaps):
            if seq in gap:
                gaps[index : index + 1] = filter(None, [range(gap.start, seq), range(seq + 1, gap.stop)])
                self.missing -= 1
                return True
        self.duplicates += 1
        return False
