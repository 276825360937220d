"""The fleet as the page is told of it."""

from typing import Any

from fusewise.tools.monitor import words
from fusewise.tools.monitor.device import Device
from fusewise.tools.monitor.fleet import Fleet
from fusewise.tools.monitor.lines import describe, mountings
from fusewise.tools.monitor.problems import problems

CARDS, RIBBON = 60, 40  # devices listed at once, and decisions shown in each one's card


def snapshot(fleet: Fleet, chosen: str, search: str) -> dict[str, Any]:
    """The detail is of the `chosen` device and no other or, with none chosen, of the best match."""
    search = search.strip().casefold()
    fleet.check()
    with fleet.lock:
        found = [device for device in fleet.by_urgency() if search in device.name.casefold()]
        found.sort(key=lambda device: device.name.casefold() != search)
        device = fleet.devices.get(chosen) if chosen else next(iter(found), None)
        return {
            "trouble": fleet.trouble,
            "totals": fleet.totals(),
            "found": len(found),
            "cards": [_card(device) for device in found[:CARDS]],
            "detail": _detail(device) if device else None,
        }


def _card(device: Device) -> dict[str, Any]:
    plain = ("name", "status", "absence", "state", "confidence", "architecture", "sensors", "drifting")
    return {field: getattr(device, field) for field in plain} | {
        "watching": device.watching,
        "score": device.score,
        "heard": device.presence.heard,
        "classes": device.info.classes if device.info else [],
        "mountings": mountings(device),
        "labels": [entry.decision.label for entry in list(device.history.entries)[-RIBBON:]],
    }


def _detail(device: Device) -> dict[str, Any]:
    return _card(device) | {
        "reason": words.reason(device.state.reason) if device.state else "",
        "problems": problems(device),
        "health": device.health,
        "bundle": device.info and device.info.bundle,
        "boot": device.info and device.info.boot,
        "repeats": device.sequence.duplicates,
        "holes": device.sequence.missing,
        "decisions": list(device.history.with_gaps()),
        "lapse": device.absence or ("no data" if device.no_data else None),  # the gap that is still open
        "events": [(event, *(describe(event) or ())) for event in device.events],
    }
