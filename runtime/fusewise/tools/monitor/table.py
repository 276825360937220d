"""The fleet as a terminal table."""

import heapq
import textwrap
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.measure import Measurement
from rich.table import Column, Table
from rich.text import Text

from fusewise.messages import Event, StateChanged
from fusewise.tools.monitor.device import Device
from fusewise.tools.monitor.fleet import Fleet
from fusewise.tools.monitor.lines import dated, mountings, printable, sentence, standing
from fusewise.tools.monitor.presence import Notice
from fusewise.tools.monitor.words import spaced

COLOURS = {"ok": "green", "alarm": "bold red", "degraded": "yellow", "silent": "red", "offline": "red"}
HEADINGS = ("Device", "State", "Confidence", "Architecture", "Sensors", "Duplicates", "Missing")
SHRINKING = ("Device", "State", "Architecture", "Sensors")  # the columns that a narrow terminal cuts short
WORDS = {"repeats": "duplicates", "holes": "missing"}  # what people read for these JSON keys
WIDE = 100  # a narrower terminal shows duplicates only as a total
STANDING, RECENT = 5, 6  # lines under the table


@dataclass
class _Name:
    """Cut in the middle where it must be, since similar names tend to differ at their ends."""

    text: str
    style: str = ""
    mark: tuple[str, str] = ("", "")  # goes before it, in a style of its own

    def __rich_measure__(self, _console: Console, _options: ConsoleOptions) -> Measurement:
        return Measurement(1, cell_len(self.mark[0] + printable(self.text)))

    def __rich_console__(self, _console: Console, options: ConsoleOptions) -> RenderResult:
        text, room = printable(self.text), max(1, options.max_width - len(self.mark[0]))
        if cell_len(text) > room:
            text = f"{set_cell_size(text, (room - 1) // 2)}…{set_cell_size(text[::-1], room // 2)[::-1]}"
        yield Text.assemble(self.mark, (text, self.style), no_wrap=True)


def render(fleet: Fleet, width: int, height: int) -> Group:
    """As many devices as fit, those in trouble first; what is wrong now; and the latest events."""
    headings = [each for each in HEADINGS if width >= WIDE or each != "Duplicates"]
    columns = (Column(heading, no_wrap=heading not in SHRINKING) for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    with fleet.lock:
        devices, totals = fleet.by_urgency(), fleet.totals()
        wrong = _standing(devices)
        events = [(event, device.name) for device in devices for event in device.events if _is_news(event)]
        shown = devices[: max(1, height - min(RECENT, len(events)) - len(wrong) - 8)]
        for device in shown:
            cells = dict(zip(HEADINGS, _row(device), strict=True))
            table.add_row(*(cells[heading] for heading in headings))
    counts = ", ".join(f"{n} {WORDS.get(key, key)}" for key, n in totals.items())
    summary = Text.assemble(("fusewise  ", "bold"), counts)
    if len(shown) < len(devices):
        summary.append(f"; showing {len(shown)} of {len(devices)}", "dim")
    recent = [
        _line((dated(event.time), "dim"), printable(f" {name}  {sentence(event)}"))
        for event, name in heapq.nlargest(RECENT, events, key=lambda pair: pair[0].time)
    ]
    return Group(summary, Text(fleet.trouble, "bold red"), table, "", *wrong, *recent)


def _is_news(event: Event | Notice) -> bool:
    """Whether to list an event. Changes of state are too many, and broker trouble has its own line."""
    if isinstance(event, Notice):
        return not event.event_type.startswith("broker")
    return not isinstance(event, StateChanged)


def _line(*parts: str | tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def _standing(devices: list[Device]) -> list[Text]:
    found = [(device, text) for device in devices if device.status != "ok" for text in standing(device)]
    lines = [
        Text.assemble(printable(f"{device.name}  "), (printable(text), COLOURS[device.status]))
        for device, text in found[:STANDING]
    ]
    if len(found) > STANDING:
        lines.append(_line((f"and {len(found) - STANDING} more; --device NAME shows one device's", "dim")))
    return [*lines, Text()] if lines else []


def _sensors(device: Device) -> Text:
    faults = ", ".join(f"{name}: {spaced(how)}" for name, how in device.sensors.items() if how != "ok")
    faults = faults or textwrap.shorten(" ".join(device.health.warnings if device.health else []), 60)
    faults = ", ".join(filter(None, ["drifting" * device.drifting, faults]))
    sensors = (printable(faults), "yellow") if faults else (f"{len(device.sensors)} ok", "green")
    return _line(sensors, *((printable(f"; {mounting}"), "cyan") for mounting in mountings(device)))


def _state(device: Device) -> RenderableType:
    if absence := device.absence:
        return _line((absence, "red"))
    if device.state and device.state.reason:
        return _line((printable(f"{device.state.state} ({spaced(device.state.reason)})"), "bold"))
    return _Name(device.state.state if device.state else "", "bold")


def _row(device: Device) -> list[RenderableType]:
    return [
        _Name(device.name, mark=("● ", COLOURS[device.status])),
        _state(device),
        Text("" if device.confidence is None else f"{device.confidence:4.0%}"),
        _Name(device.architecture),
        Text() if device.absence else _sensors(device),
        Text(str(device.sequence.duplicates)),
        Text(str(device.sequence.missing), "red" if device.sequence.missing else ""),
    ]
