"""Messages as lines, for people and for programs."""

import time
from collections.abc import Iterator

import msgspec

from fusewise.messages import (
    Anomaly,
    AnomalyEnded,
    Decision,
    Drift,
    DriftEnded,
    Health,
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
from fusewise.tools.monitor import words
from fusewise.tools.monitor.device import Device
from fusewise.tools.monitor.presence import Availability, Notice
from fusewise.tools.monitor.problems import problems


def printable(text: str) -> str:
    """With control characters spelt out, so that no device can drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def clock(when: float | None) -> str:
    return time.strftime("%H:%M:%S", time.localtime(when))


def dated(when: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(when))


def standing(device: Device) -> list[str]:
    """A line for each of the device's current problems."""
    return [f"{what}, {how} {dated(when)}" if when else what for what, how, when in problems(device)]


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
            if (score := getattr(message, "anomaly", None)) is not None:
                flags += f", anomaly {score:.2f}"
            return (
                f"#{message.seq} {message.label}",
                f"{message.confidence:.0%}, {message.architecture}{flags}",
            )
        case Swap():
            return f"swap: {message.previous} → {message.to}", words.swap_reason(message.reason)
        case SensorFault():
            return f"{message.sensor} is faulty", words.condition(message.condition)
        case SensorRecovered():
            return f"{message.sensor} has recovered", ""
        case StateChanged():
            return f"state: {message.previous} → {message.to}", words.reason(message.reason)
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
        case Anomaly():
            return "anomaly", "; ".join(map(str, message.changes))
        case AnomalyEnded():
            return "the anomaly has ended", ""
        case Taught():
            which = f"lesson{'s' * (len(message.lessons) > 1)} {', '.join(map(str, message.lessons))}"
            return f"{which} {message.change}: {', '.join(message.labels)}", " ".join(message.warnings)
        case Notice():
            heard = f"last heard {dated(message.heard)}" if message.heard else ""
            return words.NOTICES[message.event_type], heard
        case Availability():
            return message.availability, ""
    return None


def sentence(message: Message) -> str | None:
    parts = describe(message)
    return parts and (f"{parts[0]} ({parts[1]})" if parts[1] else parts[0])


def text_lines(device: Device, message: Message, retained: bool) -> Iterator[str]:
    """A live change comes as an event; of the state and the health, only what is found on arrival is told."""
    when, texts = getattr(message, "time", None), [sentence(message)]
    if retained and isinstance(message, State):
        texts = [f"state: {message.state}" + f" ({words.reason(message.reason)})" * bool(message.reason)]
    elif retained and isinstance(message, Health):
        when, texts = None, [*standing(device)]
    for text in filter(None, texts):
        yield printable(f"{dated(when)}  {device.name}  {text}")


def json_lines(device: Device, message: Message, _retained: bool) -> Iterator[str]:
    """Only what devices say."""
    if not isinstance(message, Notice):
        fields = {"device": device.name, "topic": message.topic, **msgspec.to_builtins(message)}
        if isinstance(message, Decision):
            fields |= {"repeats": device.sequence.duplicates, "holes": device.sequence.missing}
        yield msgspec.json.encode(fields).decode()
