"""What the user should know of an IIO chip's range and rate. Only root can change them."""

import math
from collections.abc import Iterator

from fusewise.sources.iio import IioPort
from fusewise.sources.sysfs import UNITS, Channel

# By type of channel: the data sheets' unit, its size in the kernel's, and how much brisk movement reaches.
MOTION = {"accel": ("g", 9.80665, 3), "anglvel": ("deg/s", math.pi / 180, 300)}


def settings(port: IioPort) -> str:
    """Such as "accel ±2 g at 50 Hz"; empty if the chip tells neither."""
    told = {
        " ".join(filter(None, [channel.kind, size, f"at {channel.rate_hz:g} Hz" * bool(channel.rate_hz)]))
        for channel in port.channels
        if channel.kind in UNITS and ((size := _range(channel)) or channel.rate_hz)
    }
    return ", ".join(sorted(told))


def warnings(port: IioPort) -> Iterator[str]:
    """Ask after listening, so that readings that were clipped are known."""
    for kind in dict.fromkeys(channel.kind for channel in port.channels):
        channels = [channel for channel in port.channels if channel.kind == kind]
        first = channels[0]
        if clipped := [channel for channel in channels if channel.clipped]:
            names = ", ".join(channel.name for channel in clipped)
            yield f"readings of {names} were clipped at {_range(clipped[0])}. {_widen(clipped[0])}"
        elif kind in MOTION and (first.full_scale or math.inf) < MOTION[kind][1] * MOTION[kind][2]:
            yield f"{kind} clips at {_range(first)}, which brisk movement exceeds. {_widen(first)}"
    if slow := [channel for channel in port.channels if 0 < channel.rate_hz < port.rate_hz]:
        yield (
            f"the chip samples at {slow[0].rate_hz:g} Hz, so it cannot be read at {port.rate_hz:g}. "
            f"Lower rate_hz, or raise {slow[0].setting('sampling_frequency')} as root"
        )


def _range(channel: Channel) -> str:
    if not channel.full_scale:
        return ""
    if channel.kind not in MOTION:
        return f"±{channel.full_scale:g} {UNITS.get(channel.kind, '')}".strip()
    unit, size, _ = MOTION[channel.kind]
    reach = channel.full_scale / size  # the drivers' scales are rounded, so 8 g comes out as 7.99
    return f"±{round(reach, 1) if reach < 100 else 5 * round(reach / 5):g} {unit}"


def _widen(channel: Channel) -> str:
    file = channel.setting("scale")
    return f"For a wider range, write a larger scale to {file} as root" if file else "Its range is fixed"
