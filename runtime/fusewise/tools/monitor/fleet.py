"""What is known about every device, from its messages."""

import threading
import time
from typing import Any

import msgspec
from msgspec.json import Decoder

from fusewise.messages import AnyEvent, Decision, Health, Info, Message, State
from fusewise.publishing.subscription import Heard
from fusewise.tools.monitor.device import Device
from fusewise.tools.monitor.presence import Availability, Notice

MOST_DEVICES, MOST_BYTES = 10_000, 65_536
URGENCY = ("alarm", "degraded", "silent", "offline", "ok")


DECODERS: dict[str, Decoder[Any]] = {kind.topic: Decoder(kind) for kind in (Decision, State, Info, Health)}
DECODERS["event"] = Decoder(AnyEvent)


class Fleet:
    """Hold `lock` while reading it from any thread but the subscription's."""

    def __init__(self) -> None:
        self.devices: dict[str, Device] = {}
        self.trouble = ""  # with the broker
        self.lock = threading.Lock()

    def hear(self, heard: Heard) -> list[Message]:
        """Take in a message. Gives it back parsed, after any notices that it leads to.

        Anyone may publish, so the malformed are ignored.
        """
        message = _parse(heard)
        with self.lock:
            if heard.topic == "availability" and not heard.payload:  # cleared: the device has been retired
                self.devices.pop(heard.device, None)
            if message is None or (heard.device not in self.devices and len(self.devices) >= MOST_DEVICES):
                return []
            if heard.device not in self.devices:
                self.devices[heard.device] = Device(heard.device)
            return [*self.devices[heard.device].take(message, heard.retained), message]

    def check(self) -> list[tuple[Device, Notice]]:
        """Gives the silences that have just been noticed."""
        with self.lock:
            return [(device, notice) for device in self.devices.values() for notice in device.check()]

    def link(self, trouble: str) -> None:
        """What is wrong with the broker now; nothing, if it is reached."""
        with self.lock:
            if bool(trouble) != bool(self.trouble):
                for device in self.devices.values():
                    device.note(Notice("broker_lost" if trouble else "broker_back", time.time()))
            self.trouble = trouble

    def by_urgency(self) -> list[Device]:
        return sorted(self.devices.values(), key=lambda device: (URGENCY.index(device.status), device.name))

    def totals(self) -> dict[str, int]:
        """Alarmed and silent devices are counted only when there are some."""
        statuses = [device.status for device in self.devices.values()]
        counted = ["alarm", "ok", "degraded", "silent", "offline"]
        counted = [each for each in counted if each in statuses or each not in ("alarm", "silent")]
        return {
            **{status: statuses.count(status) for status in counted},
            "repeats": sum(device.sequence.duplicates for device in self.devices.values()),
            "holes": sum(device.sequence.missing for device in self.devices.values()),
        }


def _parse(heard: Heard) -> Message | None:
    if heard.topic == "availability" and heard.payload in (b"online", b"offline"):
        return Availability(heard.payload.decode())
    if heard.topic not in DECODERS or len(heard.payload) > MOST_BYTES:
        return None
    try:
        message: Message = DECODERS[heard.topic].decode(heard.payload)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    times = [getattr(message, "time", 0), *getattr(message, "since", {}).values()]
    return (
        message
        if all(0 <= each < 1e11 for each in times) and 0 <= getattr(message, "seq", 0) < 2**53
        else None
    )
