"""Finding out, before a device runs, whether the broker would pass its messages on."""

import select
import time
from typing import Literal

from fusewise.base.wakeup import Wakeup
from fusewise.config.outputs import Mqtt
from fusewise.publishing.client import make_client
from fusewise.publishing.link import Link, dropped
from fusewise.publishing.reconnector import Reconnector

Verdict = Literal["passed", "refused", "unreached"]


def try_publishing(mqtt: Mqtt, name: str) -> tuple[Verdict, str]:
    """Publish to a topic of the device's that nothing reads. The text follows "the broker"."""
    topic, wakeup, problems = f"fusewise/{name}/doctor", Wakeup(), list[str]()

    def connect(mqtt5: bool) -> Link:
        client = make_client(mqtt, "", mqtt5)
        client.will_set(topic, b"", qos=1, retain=True)  # like the daemon's, but an empty one is never kept
        return Link(client, bool)

    reconnector, link = Reconnector(connect, wakeup, problems.append), None
    while not problems:
        if link := reconnector.poll(time.monotonic()):
            try:
                if verdict := _try(link, topic):
                    return verdict
            finally:
                link.client.disconnect()
                link.close()
            reconnector.ended(link)
        select.select([wakeup], [], [], 0.02)
        wakeup.clear()
    return "refused" if link and link.rejected else "unreached", problems[0]


def _try(link: Link, topic: str) -> tuple[Verdict, str] | None:
    """None if the connection ended first."""
    sent, alive = False, True
    while alive and not link.refused:
        if sent and link.trusted and not link.in_flight:
            return "passed", "takes this device's messages"
        if link.accepted and not sent:
            link.listen([topic])
            link.send(topic, b"{}")
            sent = True
        sock = link.client.socket()
        alive = link.step(bool(sock and select.select([sock], [], [], 0.1)[0]))
    if link.refused or (sent and not link.stalled):  # some brokers refuse by hanging up
        return "refused", dropped(topic.removesuffix("doctor"), link.refused.get(topic, "it hangs up"))
    return None
