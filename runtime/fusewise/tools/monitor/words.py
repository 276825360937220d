"""The codes in messages, as people read them."""

import re

CONDITIONS = {
    "silent": "it sends nothing",
    "missing": "many samples are lost",
    "frozen": "its values do not change",
    "wrong_unit": "it is not in the config's unit",
    "offset": "its values are shifted",
    "wrong_scale": "its values are too large or too small",
    "turned": "it seems to point another way",
    "dead_axis": "one channel is flat",
    "saturated": "its values are clipped",
    "remounted": "its new mounting is being worked out",
}
REASONS = {  # for a state of `unknown`
    "novel": "unlike anything it has learnt",
    "unsure": "no class is likely enough",
    "drift": "the signal has drifted",
    "no_healthy_sensor": "no sensor is healthy",
    "no_data": "no data is coming",
    "learning": "learning what is normal here",
    "idle": "waiting for its trigger",
    "stopped": "the device was stopped",
}
SWAPS = {"signature changed": "it suits the signal better", "reload": "the bundle was reloaded"}
NOTICES = {
    "offline": "went offline",
    "online": "is online again",
    "silent": "fell silent",
    "heard": "is heard again",
    "restarted": "has restarted",
    "broker_lost": "the monitor lost the broker",
    "broker_back": "the monitor has the broker again",
}


def spaced(code: str) -> str:
    return code.replace("_", " ")


def condition(code: str) -> str:
    return f"{spaced(code)}: {CONDITIONS[code]}" if code in CONDITIONS else spaced(code)


def reason(code: str | None) -> str:
    return REASONS.get(code or "", spaced(code or ""))


def swap_reason(text: str) -> str:
    """Most are such as "left_acc: dead_axis", in which the sensor's name must stay as it is."""
    return SWAPS.get(text) or re.sub(r"(?<=: )\w+(?=,|$)", lambda code: spaced(code[0]), text)
