"""What devices might say to a monitor."""

import msgspec

from fusewise.messages import (
    Decision,
    Drift,
    DriftEnded,
    Health,
    Info,
    Mounting,
    Remounted,
    SensorFault,
    State,
    Swap,
)
from support.broker import listen

MARKUP = "<img src=x onerror=\"document.title='run'\">[bold]{{7*7}}"


def story(label="walking", sensor="gyro", architecture="without-gyro"):
    """Decisions 0, 1, 1 and 4: one duplicate and two missing."""
    decide = lambda seq, using: Decision("b", seq, 1e9 + seq, label, 0.87, using, False, False)  # noqa: E731
    return [
        Info("b", "abc", [label], ["all", architecture], ["acc", sensor]),
        State(1e9, label),
        decide(0, "all"),
        SensorFault("b", 1, 1e9, sensor, "frozen"),
        Swap("b", 1, 1e9, "all", architecture, f"{sensor} is frozen"),
        *(decide(seq, architecture) for seq in (1, 1, 4)),
        Health(1e9, architecture, False, {"acc": "ok", sensor: "frozen"}, {"port": 50.0}, 0, [label]),
    ]


def moved_and_drifting(sensor="gyro"):
    sensors = ["acc", sensor]
    mounting = dict.fromkeys(sensors, Mounting(89.6, True))
    health = Health(1e9, "all", False, dict.fromkeys(sensors, "ok"), {}, 0, [], drift=0.8, drifting=True)
    return [
        Remounted("b", 5, 1e9, sensors, 89.6, True),
        Drift("b", 6, 1e9, 1.25),
        State(1e9, "unknown", "drift"),
        msgspec.structs.replace(health, mounting=mounting),
    ]


BACK_TO_NORMAL = [Remounted("b", 7, 1e9, ["acc", "gyro"], 0, False), DriftEnded("b", 8, 1e9)]
HEALTH_0_1_0 = (
    b'{"time":1e9,"architecture":"all","pinned":false,"sensors":{"acc":"ok"},"rate_hz":{},"bad_lines":0,'
    b'"warnings":[]}'
)


def health(time, since=None, **sensors):
    sensors = {"acc": "ok", "gyro": "ok"} | sensors
    return Health(time, "all", False, sensors, {}, 0, [], since=dict.fromkeys(sensors, since or time))


def tell(url, name, messages, retain=False):
    with listen(url, "nobody") as teller:
        for message in messages:
            plain = message.topic == "availability"
            payload = message.availability if plain else msgspec.json.encode(message)
            teller.client.publish(f"fusewise/{name}/{message.topic}", payload, 1, retain).wait_for_publish()
