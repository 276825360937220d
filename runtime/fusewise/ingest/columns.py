"""Which of the values that arrive are the wanted ones, and what turns them into the wanted unit."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config, units
from fusewise.config.names import RECORDED_TIME, axes, is_time, key, split_unit, time_unit


class Column(NamedTuple):
    name: str
    unit: str | None = None
    aliases: frozenset[str] = frozenset()  # keys of other names that can only mean this one
    text: bool = False  # a label, which is read as an index into the decoder's `texts`


class Pick(NamedTuple):
    """One incoming value: where it goes in a decoded row, and the factor that converts its unit."""

    place: int  # among the values that arrive
    slot: int  # in a decoded row
    factor: float


class Arrangement:
    """Applies picks to many samples at once. A slot with no pick is NaN."""

    def __init__(self, picks: Iterable[tuple[int, int, float]], size: int) -> None:
        self._places, self._factors = np.zeros(size, int), np.full(size, np.nan)
        for place, slot, factor in picks:
            self._places[slot], self._factors[slot] = place, factor

    def rows(self, table: Array) -> Array:
        rows: Array = table.take(self._places, axis=1)
        rows *= self._factors
        return rows


def wanted_from(config: Config, source: int) -> list[Column]:
    """A source's channels. `AccX` stands for `ax` if it has one accelerometer, and `X` if one sensor."""
    names = config.columns_of(source)
    sensors = [sensor for sensor in config.sensors if config.source_of(sensor) == source]
    vectors = [sensor.kind for sensor in sensors if sensor.is_vector]
    found, wanted = axes(list(names.values())), []
    for index, name in names.items():
        sensor, subjects = config.signal.channel_sensors[index], []
        if name in found and sensor.is_vector and vectors.count(sensor.kind) == 1:
            subjects = [*sensor.traits.spellings, *["", "axis"] * (len(vectors) == 1)]
        aliases = {alias for one in subjects for alias in (one + found[name][1], found[name][1] + one)}
        wanted.append(Column(name, sensor.unit, frozenset(aliases)))
    return wanted


class Slots:
    """A decoded row has a slot for each wanted column, and a last one for the timestamp."""

    def __init__(self, wanted: Sequence[Column], time: str | None) -> None:
        """`time` names the timestamp: None for any usual name, "" for none."""
        self.wanted, self.time, self.stamp = wanted, time, len(wanted)
        self.tick: float | None = None  # the seconds in one unit of the timestamp, where anything says
        self._named = {key(column.name): slot for slot, column in enumerate(wanted)}
        self._aliased = {alias: slot for slot, column in enumerate(wanted) for alias in column.aliases}
        self._known: dict[tuple[tuple[str, ...], tuple[str, ...]], list[Pick]] = {}

    def picks(self, names: tuple[str, ...], found: tuple[str, ...] = (), table: bool = False) -> list[Pick]:
        """`found` has the units that are not in the names. ValueError if one cannot be converted."""
        if table:
            return self._pick(names, found, table)
        if (picks := self._known.get((names, found))) is None:
            if len(self._known) > 64:
                self._known.clear()
            picks = self._known[names, found] = self._pick(names, found, table)
        return picks

    def _pick(self, names: tuple[str, ...], found: tuple[str, ...], table: bool) -> list[Pick]:
        keys = list(map(key, names))
        exact = {self._named[name] for name in keys if name in self._named}
        if not table and not exact.isdisjoint(self._aliased.values()):  # its own name beats any other
            self._aliased = {alias: slot for alias, slot in self._aliased.items() if slot not in exact}
            self._known.clear()
        slots = [
            self._named.get(name, None if self._aliased.get(name) in exact else self._aliased.get(name))
            for name in keys
        ]
        units_of = [
            split_unit(name)[1] or unit for name, unit in zip(names, found or [""] * len(names), strict=True)
        ]
        free = [place for place, slot in enumerate(slots) if slot is None]
        clocks = [place for place in free if self.time and keys[place] == key(self.time)]
        clocks += [place for place in free if names[place] == RECORDED_TIME]
        if self.time is None or (table and self.time):
            clocks += [place for place in free if is_time(names[place])]
        picks = [Pick(place, self.stamp, 1) for place in clocks[:1]]
        if picks:
            self.tick = time_unit(names[clocks[0]], units_of[clocks[0]])
        for place, slot in enumerate(slots):
            if slot is not None:
                try:
                    picks.append(Pick(place, slot, units.factor(units_of[place], self.wanted[slot].unit)))
                except ValueError as error:
                    raise ValueError(f"column {names[place]}: {error}; correct either") from error
        return picks
