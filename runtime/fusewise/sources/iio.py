"""A chip on Linux's IIO bus, found by name: iio://mpu6050. It is polled, and speaks as a line of JSON."""

import errno
import json
import time

from fusewise.config.inputs import Source
from fusewise.config.names import key
from fusewise.sources.relay import Relay
from fusewise.sources.sysfs import Channel, find_chip

SLOWEST_CLOCK = 1.05  # a chip's sampling period is taken to be at most this much longer than it says
REFRESH_S = 1.0  # how often its settings are read again


class IioPort(Relay):
    def __init__(self, source: Source, rate_hz: float) -> None:
        self._folder, self.rate_hz = find_chip(source.url), rate_hz
        paths = [*sorted(self._folder.glob("in_*_raw")), *sorted(self._folder.glob("in_*_input"))]
        channels = {channel.name: channel for channel in map(Channel, paths)}
        listed = set(map(key, source.columns))
        self.channels = [one for name, one in channels.items() if not listed or key(name) in listed]
        if not self.channels:
            text = f"it has none of the columns; its channels are {', '.join(channels) or 'none'}"
            raise OSError(errno.ENODEV, text)
        self._last: dict[Channel, tuple[float | None, float]] = {}  # each value, and when it was read
        super().__init__(self._poll)

    def _poll(self) -> None:
        due, refresh_at, period = time.monotonic(), 0.0, 0.0
        while not self._closed.wait(max(0, due - time.monotonic())):
            now = time.monotonic()
            if now >= refresh_at:
                refresh_at, period = now + REFRESH_S, self._period()
            values = {channel.heading: self._next_sample(channel) for channel in self.channels}
            if all(value is None for value in values.values()):
                raise OSError(errno.EIO, f"{self._folder} gives no values")
            self._send(json.dumps({"time_s": time.monotonic(), **values}).encode() + b"\n")
            due = max(due + period, now)

    def _period(self) -> float:
        """Between polls, which go no faster than the chip now samples."""
        for channel in self.channels:
            channel.refresh()
        return 1 / min([self.rate_hz, *(channel.rate_hz for channel in self.channels if channel.rate_hz > 0)])

    def _next_sample(self, channel: Channel) -> float | None:
        """A value that has not changed may be the last sample again, since the chip keeps its own time.

        So it is read once more when the chip must have sampled. If it is still the same, that is what the
        chip measured, and it is passed on: a frozen chip must look frozen.
        """
        now, value = time.monotonic(), channel.read()
        if channel.rate_hz > 0 and value is not None:
            last, read_at = self._last.get(channel, (None, 0))
            early = read_at + SLOWEST_CLOCK / channel.rate_hz - now
            if value == last and early > 0:
                self._closed.wait(early)
                value = channel.read()
            self._last[channel] = value, time.monotonic()
        return value
