"""Messages as lines, for people and for programs."""

import time

import msgspec

from fusewise.messages import (
    Decision,
    Drift,
    DriftEnded,
    Message,
    Mounting,
    NoData,
    Remounted,
    SensorFault,
    SensorRecovered,
    State,
    StateChanged,
    Swap,
    Taught,
)
from fusewise.tools.monitor.fleet import Availability, Device


def printable(text: str) -> str:
    """With control characters spelt out, so that no device can drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def clock(when: float | None) -> str:
    return time.strftime("%H:%M:%S", time.localtime(when))


def turned(how: Mounting | Remounted) -> str:
    return f"turned {how.angle:.0f}°" + " and mirrored" * how.mirrored


def mountings(device: Device) -> list[str]:
    """A phrase for each set of sensors that were turned alike, as those of one board are."""
    names: dict[str, list[str]] = {}
    for name, how in device.mounting.items():
        names.setdefault(turned(how), []).append(name)
    return [f"{', '.join(own)} {how}" for how, own in names.items()]


def describe(message: Message) -> tuple[str, str] | None:
    """What happened, and why."""
    match message:
        case Decision():
            flags = ", novel" * message.novel + ", degraded" * message.degraded
            return (
                f"#{message.seq} {message.label}",
                f"{message.confidence:.0%}, {message.architecture}{flags}",
            )
        case Swap():
            return f"swap: {message.previous} → {message.to}", message.reason
        case SensorFault():
            return f"{message.sensor} is faulty", message.condition
        case SensorRecovered():
            return f"{message.sensor} has recovered", ""
        case StateChanged():
            return f"state: {message.previous} → {message.to}", message.reason or ""
        case NoData():
            return "no data", ""
        case Remounted() if message.angle or message.mirrored:
            return f"{', '.join(message.sensors)} remounted", f"{turned(message)}; corrected from now on"
        case Remounted():
            return f"{', '.join(message.sensors)} mounted as in training again", ""
        case Drift():
            return "drift: the signal is no longer like training", f"score {message.score:.2f}"
        case DriftEnded():
            return "drift has ended", ""
        case Taught():
            what = "taught" if message.change == "learnt" else f"{len(message.lessons)} lessons forgotten"
            return f"{what}: {', '.join(message.labels)}", " ".join(message.warnings)
        case Availability():
            return message.availability, ""
    return None


def sentence(message: Message) -> str | None:
    parts = describe(message)
    return parts and (f"{parts[0]} ({parts[1]})" if parts[1] else parts[0])


def text_line(device: Device, message: Message, retained: bool) -> str | None:
    # A live change of state comes as an event too; only the state found on arrival needs a line.
    text = f"state: {message.state}" if retained and isinstance(message, State) else sentence(message)
    return text and printable(f"{clock(getattr(message, 'time', None))}  {device.name}  {text}")


def json_line(device: Device, message: Message, _retained: bool) -> str:
    fields = {"device": device.name, "topic": message.topic, **msgspec.to_builtins(message)}
    if isinstance(message, Decision):
        fields |= {"repeats": device.sequence.duplicates, "holes": device.sequence.missing}
    return msgspec.json.encode(fields).decode()
