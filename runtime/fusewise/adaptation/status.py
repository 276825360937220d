"""The published status of each sensor: its condition, since when, and whether it counts as faulty."""

from collections.abc import Sequence

from fusewise.adaptation.health import HealthState
from fusewise.model.choices import MISSING, OK, SILENT


class SensorStatus:
    """Joins what the windows show with outages, during which there may be no windows at all."""

    def __init__(self, count: int) -> None:
        self.observed = self.current = HealthState((OK,) * count, (False,) * count)
        self.outage: Sequence[str | None] = (None,) * count
        self.since: list[float] = []  # empty until `start`

    def start(self, now: float) -> None:
        self.since = self.since or [now] * len(self.outage)

    def update(self, now: float) -> list[tuple[int, bool]]:
        """Take up changes to `observed` and `outage`. Gives each sensor whose `faulty` has flipped."""
        self.start(now)
        before = self.current
        self.current = after = HealthState(
            tuple(out or seen for out, seen in zip(self.outage, self.observed.conditions, strict=True)),
            tuple(bool(out) or seen for out, seen in zip(self.outage, self.observed.faulty, strict=True)),
        )
        for index, pair in enumerate(zip(before.conditions, after.conditions, strict=True)):
            if pair[0] != pair[1] and set(pair) != {SILENT, MISSING}:  # a dropout is one condition throughout
                self.since[index] = now
        return [
            (index, faulty) for index, faulty in enumerate(after.faulty) if faulty != before.faulty[index]
        ]
