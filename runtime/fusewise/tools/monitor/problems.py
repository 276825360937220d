"""What is wrong with a device now. Unlike events, these are known to a monitor that starts late."""

from typing import NamedTuple

from fusewise.messages import Anomaly, AnomalyEnded, Drift
from fusewise.tools.monitor import words
from fusewise.tools.monitor.device import Device


class Problem(NamedTuple):
    what: str
    relation: str  # the words before the time, such as "since"
    time: float | None


def problems(device: Device) -> list[Problem]:
    if absence := device.absence:
        return [Problem(absence, "last heard", device.presence.heard)]
    since = device.health.since if device.health else {}
    found = [Problem("no data", "since", device.state.time)] if device.state and device.no_data else []
    if device.state and device.alarmed:
        # A state is also sent again when a sensor fails, so without the event its time is only a bound.
        turns = [event for event in device.events if isinstance(event, Anomaly | AnomalyEnded)]
        began = turns[-1].time if turns and isinstance(turns[-1], Anomaly) else None
        found.append(Problem("anomaly", "since" if began else "since at least", began or device.state.time))
        found += [Problem(str(change), "", None) for change in device.health.changes] if device.health else []
    found += [
        Problem(f"{name}: {words.spaced(how)}", "since", since.get(name))
        for name, how in device.sensors.items()
        if how != "ok"
    ]
    if device.drifting:
        alarms = [event.time for event in device.events if isinstance(event, Drift)]
        found.append(Problem("drifting", "since", alarms[-1] if alarms else None))
    return found
