"""The fleet as the page is told of it."""

from typing import Any

from fusewise.tools.monitor.fleet import Device, Fleet
from fusewise.tools.monitor.lines import describe, mountings

CARDS, RIBBON = 60, 40  # devices listed at once, and decisions shown in each one's card


def snapshot(fleet: Fleet, chosen: str, search: str) -> dict[str, Any]:
    with fleet.lock:
        found = [device for device in fleet.by_urgency() if search.casefold() in device.name.casefold()]
        device = fleet.devices.get(chosen) or next(iter(found), None)
        return {
            "totals": fleet.totals(),
            "found": len(found),
            "cards": [_card(device) for device in found[:CARDS]],
            "detail": _detail(device) if device else None,
        }


def _card(device: Device) -> dict[str, Any]:
    plain = ("name", "status", "state", "confidence", "architecture", "sensors", "drifting")
    return {field: getattr(device, field) for field in plain} | {
        "classes": device.info.classes if device.info else [],
        "mountings": mountings(device),
        "labels": [decision.label for decision, _ in list(device.decisions)[-RIBBON:]],
    }


def _detail(device: Device) -> dict[str, Any]:
    return _card(device) | {
        "health": device.health,
        "bundle": device.info and device.info.bundle,
        "boot": device.info and device.info.boot,
        "repeats": device.sequence.duplicates,
        "holes": device.sequence.missing,
        "decisions": list(device.decisions),
        "events": [(event, *(describe(event) or ())) for event in device.events],
    }
