"""The device's MQTT discovery message for Home Assistant."""

from collections.abc import Iterable
from typing import Any

from fusewise.messages import ANOMALY, EVENT_TYPES, NORMAL, UNKNOWN, Info

# Such as "acc turned 90°, gyro turned 90°". Home Assistant refuses a state of over 255 characters.
MOUNTING = (
    "{% set text %}{% for name, how in value_json.get('mounting', {}).items() %}"
    "{{ name }} turned {{ how.angle | round | int }}°{{ ' and mirrored' if how.mirrored else '' }}"
    "{{ '' if loop.last else ', ' }}{% else %}as trained{% endfor %}{% endset %}{{ text[:255] }}"
)
# Such as "acc z: 24 to 27 Hz up by 6.1 dB".
CHANGES = (
    "{% set text %}{% for each in value_json.get('changes', []) %}{{ each.sensor }} {{ each.channel }}: "
    "{{ each.band_hz | join(' to ') ~ ' Hz' if each.band_hz else each.what }} {{ each.direction }} by "
    "{{ each.amount }} {{ each.unit }}{{ '' if loop.last else '; ' }}{% else %}nothing{% endfor %}"
    "{% endset %}{{ text[:255] }}"
)
# Such as "learnt walking", with any warning or error.
OUTCOME = (
    "{% set data = value_json.get('data', {}) %}{% set text %}{{ value_json.get('error', '') }}"
    "{% if data.get('change') %}{{ data.change }} "
    "{{ data.lessons | map(attribute='seconds') | map('join', ', ') | join(', ') }}. "
    "{{ data.warnings | join(' ') }}{% endif %}{% endset %}{{ text[:255] | trim or this.state }}"
)


def discovery_topic(prefix: str, name: str) -> str:
    return f"{prefix}/device/{name}/config"


def discovery(name: str, info: Info, earlier: Iterable[Info] = ()) -> dict[str, Any]:
    """Entities that only an `earlier` run had are removed, by naming them with nothing but their platform."""
    device = f"fusewise_{name}"
    components = {
        key: {**part, "unique_id": f"{device}_{key}"} for key, part in _entities(name, info).items()
    }
    for key, part in (each for other in earlier for each in _entities(name, other).items()):
        components.setdefault(key, {"platform": part["platform"]})
    return {
        "device": {"identifiers": [device], "name": name, "model": "fusewise", "sw_version": info.bundle},
        "origin": {"name": "fusewise"},
        "availability_topic": f"fusewise/{name}/availability",
        "components": components,
    }


def _entities(name: str, info: Info) -> dict[str, dict[str, Any]]:
    base = f"fusewise/{name}"

    def entity(platform: str, title: str, topic: str, value: str, **more: Any) -> dict[str, Any]:
        template = {"value_template": f"{{{{ {value} }}}}"}
        return {"platform": platform, "name": title, "state_topic": f"{base}/{topic}", **template, **more}

    # Home Assistant reads "None" as unknown, so a class of that name is shown with a mark.
    options = [f"{label}." if label == "None" else label for label in info.classes if label != UNKNOWN]
    state = f"{{'{UNKNOWN}': 'None', 'None': 'None.'}}.get(value_json.state, value_json.state)"
    attributes = ", ".join(
        f"'{key}': value_json.get('{key}')" for key in ("reason", "confidence", "degraded")
    )
    timely = "'' if 'late' in value_json else value"  # an empty payload fires no automation
    diagnostic: dict[str, Any] = {"entity_category": "diagnostic"}
    components = {
        "state": entity(
            "sensor", "State", "state", state, device_class="enum", options=options,
            json_attributes_topic=f"{base}/state",
            json_attributes_template=f"{{{{ {{{attributes}}} | tojson }}}}",
        ),
        "event": entity("event", "Event", "event", timely, event_types=EVENT_TYPES),
        # Off until asked for: Home Assistant would store a row for every window.
        "confidence": entity(
            "sensor", "Confidence", "decision", "(value_json.confidence * 100) | round",
            unit_of_measurement="%", state_class="measurement", enabled_by_default=False,
        ),
        "architecture": entity("sensor", "Architecture", "health", "value_json.architecture", **diagnostic),
        "backlog": entity("sensor", "Backlog", "health", "value_json.backlog", **diagnostic),
        # A retained `health` may be from a version that lacks these fields.
        "drift": entity(
            "binary_sensor", "Drift", "health", "'ON' if value_json.get('drifting') else 'OFF'",
            device_class="problem", **diagnostic,
        ),
        "drift_score": entity(
            "sensor", "Drift score", "health",
            "value_json.drift | round(2) if 'drift' in value_json else 'None'",
            state_class="measurement", **diagnostic,
        ),
        "anomaly_score": entity(
            "sensor", "Anomaly score", "health", "value_json.get('anomaly', 'None')",
            state_class="measurement", suggested_display_precision=2, **({} if info.normal else diagnostic),
        ),
        "mounting": entity(
            "sensor", "Mounting", "health", "", value_template=MOUNTING,
            json_attributes_topic=f"{base}/health",
            json_attributes_template="{{ {'sensors': value_json.get('mounting', {})} | tojson }}",
            **diagnostic,
        ),
    }  # fmt: skip
    for sensor in info.sensors:  # a name has only letters, digits, _ and -, so it is safe in a template
        faulty = f"{{'ok': 'OFF', none: 'None'}}.get(value_json.sensors.get('{sensor}'), 'ON')"
        components[f"sensor_{sensor}"] = entity(
            "binary_sensor", sensor, "health", faulty, device_class="problem", **diagnostic
        )
    if info.normal:
        del components["drift"], components["drift_score"], components["mounting"]
        problem = f"{{'{ANOMALY}': 'ON', '{NORMAL}': 'OFF'}}.get(value_json.state, 'None')"
        components["problem"] = entity("binary_sensor", "Problem", "state", problem, device_class="problem")
        components["changes"] = entity("sensor", "What changed", "health", "", value_template=CHANGES)
    if "teach" not in info.requests:
        return components
    # The controls show no value of their own, so that the same class can be taught twice.
    control = {"command_topic": f"{base}/request/teach", "entity_category": "config"}
    label = "{{ {'label': {'None.': 'None'}.get(value, value)} | tojson }}"
    choice, said = {"command_template": label, **control}, "response/teach"

    def button(title: str, payload: str) -> dict[str, Any]:
        return {"platform": "button", "name": title, "payload_press": payload, **control}

    components["teach_undo"] = button("Undo the last lesson", '{"undo": true}')
    components["teach_outcome"] = entity(
        "sensor", "Last lesson", said, "", value_template=OUTCOME, **diagnostic
    )
    if info.normal:
        return components | {"teach_normal": button("That was normal", f'{{"label": "{NORMAL}"}}')}
    return components | {
        "teach": entity("select", "That was", said, "'None'", options=options, **choice),
        "teach_new": entity("text", "That was something new", said, "''", max=200, **choice),
        "teach_background": button("That was nothing", f'{{"label": "{UNKNOWN}"}}'),
    }
