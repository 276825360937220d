"""The fleet as a terminal table."""

import heapq
import textwrap

from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from fusewise.messages import StateChanged
from fusewise.tools.monitor.fleet import Device, Fleet
from fusewise.tools.monitor.lines import clock, mountings, printable, sentence

COLOURS = {"ok": "green", "degraded": "yellow", "offline": "red"}
HEADINGS = ("Device", "State", "Confidence", "Architecture", "Sensors", "Duplicates", "Missing")
SHRINKING = ("Architecture", "Sensors")  # the columns that a narrow terminal cuts short first
WORDS = {"repeats": "duplicates", "holes": "missing"}  # what people read for these JSON keys
RECENT = 6


def render(fleet: Fleet, height: int, connected: bool) -> Group:
    """As many devices as fit, those in trouble first, and the latest swaps and faults."""
    columns = (Column(heading, no_wrap=heading not in SHRINKING) for heading in HEADINGS)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    with fleet.lock:
        devices, totals = fleet.by_urgency(), fleet.totals()
        shown = devices[: max(1, height - RECENT - 7)]
        for device in shown:
            table.add_row(*map(_one_line, _row(device)))
        events = [(event, device.name) for device in devices for event in device.events]
    events = [(event, name) for event, name in events if not isinstance(event, StateChanged)]
    counts = ", ".join(f"{n} {WORDS.get(key, key)}" for key, n in totals.items())
    summary = Text.assemble(("fusewise  ", "bold"), counts)
    if len(shown) < len(devices):
        summary.append(f"; showing {len(shown)} of {len(devices)}", "dim")
    if not connected:
        summary.append("  broker lost; reconnecting", "bold red")
    recent = [
        Text.assemble((clock(event.time), "dim"), printable(f" {name}  {sentence(event)}"), no_wrap=True)
        for event, name in heapq.nlargest(RECENT, events, key=lambda pair: pair[0].time)
    ]
    return Group(summary, "", table, "", *recent)


def _one_line(cell: Text) -> Text:
    cell.no_wrap = True
    return cell


def _row(device: Device) -> list[Text]:
    state = device.state
    shown = "" if not state else f"{state.state} ({state.reason})" if state.reason else state.state
    faults = ", ".join(f"{name}: {how}" for name, how in device.sensors.items() if how != "ok")
    faults = faults or textwrap.shorten(" ".join(device.health.warnings if device.health else []), 60)
    faults = ", ".join(filter(None, ["drifting" * device.drifting, faults]))
    sensors = Text(printable(faults), "yellow") if faults else Text(f"{len(device.sensors)} ok", "green")
    for mounting in mountings(device):
        sensors.append(printable(f"; {mounting}"), "cyan")
    return [
        Text.assemble(("● ", COLOURS[device.status]), printable(device.name)),
        Text(printable(shown), "bold") if device.online else Text("offline", "red"),
        Text("" if device.confidence is None else f"{device.confidence:4.0%}"),
        Text(printable(device.architecture)),
        sensors,
        Text(str(device.sequence.duplicates)),
        Text(str(device.sequence.missing), "red" if device.sequence.missing else ""),
    ]
