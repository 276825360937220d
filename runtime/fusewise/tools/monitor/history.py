"""A device's recent decisions, and the gaps between them."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from fusewise.messages import Decision
from fusewise.tools.monitor.presence import SILENT_S

DECISIONS = 240  # kept for each device


class Entry(NamedTuple):
    decision: Decision
    faults: dict[str, str]  # of the sensors, at its time
    gap: str | None  # why there are no decisions just before it


class History:
    def __init__(self) -> None:
        self.entries: deque[Entry] = deque(maxlen=DECISIONS)
        self.faults: dict[str, str] = {}  # replaced, never changed: past entries share it
        self.no_data = self.unheard = False  # at some time since the last decision

    def add(self, decision: Decision) -> None:
        last = self.entries[-1].decision if self.entries else decision
        # A device that was only cut off makes up for that time from its outbox, and leaves no gap.
        stalled = self.unheard and decision.time - last.time > SILENT_S
        gap = "no data" if self.no_data else "not heard" if stalled else None
        self.entries.append(Entry(decision, self.faults, gap))
        self.no_data = self.unheard = False

    def with_gaps(self) -> Iterator[Entry]:
        """In the order in which they were made, which a late one may not have kept."""
        boots = list(dict.fromkeys(entry.decision.boot for entry in self.entries))
        last = None
        for entry in sorted(self.entries, key=lambda each: (boots.index(each[0].boot), each[0].seq)):
            gap = entry.gap
            if not last:
                gap = None
            elif entry.decision.boot != last.boot:
                gap = "restarted"
            elif (missing := entry.decision.seq - last.seq - 1) > 0:
                gap = f"{missing} missing"
            yield entry._replace(gap=gap)
            last = entry.decision
