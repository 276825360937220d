"""Whether a device is still there.

Its `availability` is not enough: a broker that was down when the device died goes on saying "online".
"""

from fusewise.messages import Message

SILENT_S = 25.0  # a running device sends its health every 10 s


class Availability(Message):
    topic = "availability"
    availability: str


class Notice(Message):
    """An event that the monitor itself has seen, at a time by its own clock."""

    topic = "notice"
    event_type: str  # offline, online, silent, heard, restarted, broker_lost or broker_back
    time: float
    heard: float | None = None  # when a silent device was last heard


class Presence:
    def __init__(self, now: float) -> None:
        self.online = True  # until the broker says otherwise
        self.heard: float | None = None
        self._listening_since = now  # since it was last heard live, or else first known of
        self._noticed = False  # the present silence has had its notice

    def silent(self, now: float) -> bool:
        return self.online and now - (self.heard or self._listening_since) > SILENT_S

    def hear(self, now: float) -> Notice | None:
        """A message has come straight from the device."""
        noticed, self._noticed = self._noticed, False
        self.heard = self._listening_since = now
        return Notice("heard", now) if noticed else None

    def recall(self, sent: float, now: float) -> None:
        """The broker had kept a message, which the device sent at this time by its own clock."""
        self.heard = max(self.heard or 0, min(sent, now))

    def notice_silence(self, now: float) -> Notice | None:
        """One notice for each silence. It is timed by the monitor's clock, since a device's may be wrong."""
        if self._noticed or not self.online or now - self._listening_since <= SILENT_S:
            return None
        self._noticed = True
        return Notice("silent", self._listening_since + SILENT_S, self.heard)
