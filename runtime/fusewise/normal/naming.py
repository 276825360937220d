"""Saying what has changed: which sensor, which band, up or down."""

import math

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.messages import Change
from fusewise.model.manifest import NormalRecord
from fusewise.normal.modes import absolute

MOST = 3
SHARE = 0.6  # of the largest deviation, from which a feature is named
DECIBELS = 20 / math.log(10)  # in one unit of a logarithm of amplitude


def changes(config: Config, record: NormalRecord, z: Array, amounts: Array) -> list[Change]:
    """The largest first. Neighbouring bands that moved the same way are one change, and a sensor names each
    thing once, for the channel that shows it most."""
    relative, amounts = amounts, absolute(record, amounts)
    z = z * (amounts * relative >= relative**2 / 2)  # a band may only seem to move, because the others did
    named, found = np.abs(z) > SHARE * np.abs(z).max(), list[Change]()
    while named.any() and len(found) < MOST:
        first = last = peak = int((np.abs(z) * named).argmax())
        own, up = record.features[peak], z[peak] > 0
        series = [(each.channel, each.kind) == (own.channel, own.kind) for each in record.features]
        alike = np.append(series & named & ((z > 0) == up), False)
        while alike[first - 1]:
            first -= 1
        while alike[last + 1]:
            last += 1
        named[first : last + 1] = False
        sensor, level = config.signal.channel_sensors[own.channel], own.kind in ("level", "rise")
        low, high = record.features[first].band_hz, record.features[last].band_hz
        change = Change(
            sensor.name,
            config.channels[own.channel],
            own.kind,
            "up" if up else "down",
            float(f"{abs(amounts[peak]) * (1 if level else DECIBELS):.3g}"),
            (sensor.unit or "") if level else "dB",
            low and high and (low[0], high[1]),
        )
        if not any(_same(change, other) for other in found):
            found.append(change)
    return found


def _same(one: Change, other: Change) -> bool:
    apart = (
        one.band_hz
        and other.band_hz
        and (one.band_hz[0] > other.band_hz[1] or other.band_hz[0] > one.band_hz[1])
    )
    return (one.sensor, one.what, one.direction) == (other.sensor, other.what, other.direction) and not apart
