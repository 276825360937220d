"""A first config, as commented TOML."""

import json
from pathlib import Path

import msgspec

from fusewise.base.files import write_new
from fusewise.config import MIN_WINDOW_SAMPLES, parse_config
from fusewise.config.inputs import Source, Window
from fusewise.errors import UserError
from fusewise.tools.probe.guessing import Guess

USUAL_RATES = (
    0.1, 0.2, 0.5, 1, 2, 5, 10, 12.5, 20, 25, 26, 50, 52, 62.5, 100, 102.4, 104, 119, 200,
    250, 500, 1000, 2000,
)  # fmt: skip
_CUTTING = {
    "burst": "the board sends one window for each gesture, then a blank line",
    "motion": "one window for each movement; remove this line to classify all the time",
}


def tidy_rate(measured: float) -> float:
    usual = min(USUAL_RATES, key=lambda rate: abs(rate / measured - 1))
    return usual if abs(usual / measured - 1) < 0.015 else float(f"{measured:.3g}")


def usual_window(guess: Guess, rate_hz: float, most_s: float = float("inf")) -> Window:
    """Two seconds of movement or a minute of gas, but enough samples, and no longer than `most_s`."""
    length = max(sensor.traits.window_s for sensor in guess.sensors)
    length = min(max(length, 8 / rate_hz), 4096 / rate_hz, most_s)
    length = float(f"{max(length, MIN_WINDOW_SAMPLES / rate_hz):.3g}")
    return Window(length, length / 4)


def told_left_out(guess: Guess) -> list[str]:
    """A line for each reason."""
    reasons = dict.fromkeys(guess.left_out.values())
    names = {why: ", ".join(name for name, own in guess.left_out.items() if own == why) for why in reasons}
    return ["".join(filter(str.isprintable, f"Left out {names[why]}: {why}.")) for why in reasons]


def starter(
    name: str, sources: list[Source], guess: Guess, rate_hz: float, rate_note: str, window: Window | None
) -> str:
    top: dict[str, object] = {"name": name, "bundle": f"{name}.fusewise"}
    notes = {"name": "the device's id in MQTT topics", "rate_hz": rate_note}
    sections = [_section("", top | ({"rate_hz": rate_hz} if window else {}), notes)]
    notes = {"time": "the board's own clock", "warmup_s": "the heater's; see the sensor's data sheet"}
    for source in sources:
        settings = msgspec.to_builtins(source).items()
        sections.append(
            _section(
                "[[sources]]", {k: v for k, v in settings if k != "baud" or source.scheme == "path"}, notes
            )
        )
    for sensor in guess.sensors:
        guessed = "kind" if sensor.traits.baseline else "unit"
        notes = {guessed: guess.notes.get(sensor.name, ""), "limits": "wide enough for either unit"}
        sections.append(_section("[[sensors]]", msgspec.to_builtins(sensor), notes))
    if guess.left_out:
        sections.append(
            "\n".join(f"# {_toml(column)} is left out: {why}." for column, why in guess.left_out.items())
        )
    if window:
        notes = {"trigger": _CUTTING.get(window.trigger or "", ""), "hop_s": "a decision this often"}
        sections.append(_section("[window]", msgspec.to_builtins(window), notes))
    sections.append(
        '# Without this, messages go to standard output.\n# [mqtt]\n# url = "mqtt://127.0.0.1:1883"'
    )
    return "\n\n".join(sections) + "\n"


def _section(title: str, values: dict[str, object], notes: dict[str, str]) -> str:
    lines = [title] if title else []
    for name, value in values.items():
        lines.append(f"{name} = {_toml(value)}" + (f"  # {notes[name]}" if notes.get(name) else ""))
    return "\n".join(lines)


def _toml(value: object) -> str:
    """Strings, numbers and lists of them are written the same in JSON."""
    whole = isinstance(value, float) and value.is_integer()
    return json.dumps(int(value) if whole else value, ensure_ascii=False).replace("\x7f", "\\u007f")  # type: ignore[call-overload]


def save(text: str, path: Path) -> None:
    try:
        parse_config(text, path.parent)
        write_new(path, text.encode())
    except FileExistsError as error:
        raise UserError(
            f"{path} exists and is kept; remove it, or choose another name with --output"
        ) from error
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}; choose another place with --output") from error
    except ValueError as error:
        raise UserError(f"no config fits these data: {error}") from error
