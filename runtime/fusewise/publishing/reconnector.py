"""Reconnecting to the broker with exponential backoff, falling back from MQTT 5 to 3.1.1."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future

from fusewise.base.wakeup import Wakeup
from fusewise.errors import UserError
from fusewise.publishing.link import Link

RETRY_S = (0.25, 4.0)  # the first and the longest wait between attempts
TRIAL_S = 2.0  # some older brokers never answer an MQTT 5 CONNECT
UNSUPPORTED = ("Unsupported protocol version", "Malformed packet", "Protocol error")


class Reconnector:
    def __init__(
        self, connect: Callable[[bool], Link], wakeup: Wakeup, report: Callable[[str], None]
    ) -> None:
        """`connect` is told whether to speak MQTT 5. `report` gets what follows "the broker"."""
        self._connect, self._wakeup, self._report_broker = connect, wakeup, report
        self._attempt: Future[Link] | None = None
        self.due = 0.0  # of the next attempt
        self._wait_s, self._mqtt5 = RETRY_S[0], True
        self._speaks_mqtt5 = False

    @property
    def busy(self) -> bool:
        """An attempt is under way, or is about to be made in the older version."""
        return bool(self._attempt) or not self._mqtt5

    def poll(self, now: float) -> Link | None:
        """Start or finish an attempt to connect. Returns the link once its socket is open."""
        if now >= self.due:
            mqtt5, self._mqtt5, self.due = self._mqtt5, True, math.inf
            self._attempt = self._wakeup.after(lambda: self._connect(mqtt5))
        elif self._attempt and self._attempt.done():
            attempt, self._attempt = self._attempt, None
            try:
                link = attempt.result()
            except (OSError, UserError) as error:
                self._back_off(f"cannot be reached: {error}")
            else:
                link.connect_s = TRIAL_S if link.mqtt5 and not self._speaks_mqtt5 else link.connect_s
                return link
        return None

    def ended(self, link: Link) -> None:
        understood = link.accepted or (link.refusal and str(link.refusal) not in UNSUPPORTED)
        self._speaks_mqtt5 |= link.mqtt5 and link.accepted
        if link.mqtt5 and not (understood or self._speaks_mqtt5):
            self._mqtt5, self.due = False, 0.0
            return
        if link.accepted and not link.brief:
            self._wait_s = RETRY_S[0]
        self._back_off(link.ending)

    def _back_off(self, what: str) -> None:
        self._report_broker(what)
        self.due, self._wait_s = time.monotonic() + self._wait_s, min(self._wait_s * 2, RETRY_S[1])
