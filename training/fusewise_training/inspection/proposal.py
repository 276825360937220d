"""A config that fits a folder of recordings, worked out from the files alone."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fusewise.base.samples import Array
from fusewise.config import MIN_WINDOW_SAMPLES, Config, parse_config
from fusewise.config.inputs import Sensor, Source, Window
from fusewise.config.kinds import FEATURES
from fusewise.config.names import axes, is_time, key
from fusewise.errors import UserError
from fusewise.recordings.reading import Recording, UnlabelledError, read_recordings
from fusewise.tools.probe.guessing import Guess, guess_sensors
from fusewise.tools.probe.starter import starter, tidy_rate, told_left_out, usual_window
from fusewise_training.inspection.files import PORT, File, by_device, study

GESTURE_S = 5.0  # files no longer than this hold one example each
SURGE = 1.6  # a gesture's liveliest quarter over its calmest; a machine or a gait is steadier


class Proposal(NamedTuple):
    text: str
    recordings: list[Recording]  # as that config reads them; none if no row has a label
    notes: list[str]  # what was assumed or left out


def propose(root: Path, name: str, pattern: str | None, rate_hz: float | None) -> Proposal:
    files, sources, guess, rates, notes = study(root), list[Source](), Guess([], {}, {}), [], []
    for device, own in by_device(files, root).items():
        found = _sensors(own)
        used = [
            file
            for file in own
            if {key(c) for one in found.sensors for c in one.channels} & {*map(key, file.found.columns)}
        ]
        rates += [
            _rate([file for file in used if key(one.channels[0]) in map(key, file.found.columns)])
            for one in found.sensors
        ]
        sources.append(replace(_source(used[0], found), url=PORT.format(len(sources)), name=device or None))
        guess = _joined(guess, found, device)
        if device:
            notes.append(
                f"Files such as {own[0].path.name} are taken to be from a device of their own, {device}."
            )
    bursts = [file.found.burst for file in files if file.found.burst]
    burst = int(np.median(bursts)) if len(bursts) > len(files) / 2 else None
    rate, note = (rate_hz, "as you gave it") if rate_hz else max(rates)
    if not rate:
        rate = burst or min(sensor.traits.rate_hz for sensor in guess.sensors)
        note = "ASSUMED, since the files have no time column; correct it, and window.length_s with it"
        notes.append(f"no file has a time column, so {rate:g} Hz is assumed; --rate corrects it")

    def attempt(window: Window | None) -> tuple[Config, Proposal]:
        text = starter(name, sources, guess, rate, note, window)
        try:
            config = parse_config(text, Path.cwd())
        except ValueError as error:
            raise UserError(f"{root}: no config fits these files: {error}") from error
        told = [line for line in notes if window or "assumed" not in line] + told_left_out(guess)
        return config, Proposal(text, labelled(config, root, pattern), told)

    if all(file.shuffled for file in files):
        guess = guess._replace(
            sensors=[Sensor(one.name, FEATURES.name, one.channels) for one in guess.sensors]
        )
        return attempt(None)[1]
    if burst:
        return attempt(Window(round(burst / rate, 4), trigger="burst"))[1]
    config, proposal = attempt(usual_window(guess, rate))
    window = _window(config, guess, proposal.recordings)
    return proposal._replace(text=starter(name, sources, guess, rate, note, window))


def labelled(config: Config, root: Path, pattern: str | None) -> list[Recording]:
    """As `read_recordings`, but an empty list if no row has a label yet."""
    try:
        return read_recordings(config, root, pattern)
    except UnlabelledError:
        return []


def _sensors(files: list[File]) -> Guess:
    """Channels that most files have, less those which do no more than tell recordings apart."""
    names: dict[str, str] = {}
    series: dict[str, list[Array]] = defaultdict(list)
    units: dict[str, str] = {}
    reasons: dict[str, list[str]] = defaultdict(list)
    beside_vectors: set[str] = set()
    for found in (file.found for file in files):
        for heading, why in found.left_out:
            reasons[names.setdefault(key(heading), heading)].append(why)
        for heading, unit, values in zip(found.columns, found.units, found.rows.T, strict=True):
            name = names.setdefault(key(heading), heading)
            if units.setdefault(name, unit) == unit:
                series[name].append(values[np.linspace(0, len(values) - 1, 200).astype(int)])
        if axes(found.columns):
            beside_vectors.update(map(key, found.columns))
    counts = Counter(names[key(heading)] for file in files for heading in file.found.columns)
    left_out = {name: whys[0] for name, whys in reasons.items() if len(whys) > counts[name] / 2}
    most = max(
        count for name, count in counts.items() if name not in left_out or len(left_out) >= len(counts)
    )
    vectors = axes(list(series))
    for name, parts in series.items():
        flat = np.mean([not np.fmax.reduce(part) > np.fmin.reduce(part) for part in parts])
        if counts[name] <= most / 2:
            left_out.setdefault(name, "most files lack it")
        elif beside_vectors and key(name) not in beside_vectors:
            left_out.setdefault(name, "its file has no sensor of movement")
        elif flat > 0.75 and name not in vectors:
            left_out.setdefault(name, "it is constant within a recording, so it can only tell which that is")
        elif flat > 0.15 and name not in vectors and max(len(np.unique(part)) for part in parts) > 50:
            left_out.setdefault(name, "it is frozen in many recordings, and a model would learn which")
    kept = [name for name in series if name not in left_out] or [
        name for name in series if name not in reasons
    ]
    kept = kept or list(series)
    length = min(sum(map(len, series[name])) for name in kept)
    rows = np.column_stack([np.concatenate(series[name])[:length] for name in kept])
    guess = guess_sensors(kept, [units[name] for name in kept], rows)
    return guess._replace(
        left_out={name: why for name, why in left_out.items() if name not in kept} | guess.left_out
    )


def _source(file: File, guess: Guess) -> Source:
    """A board that prints the channels; or the file's own columns, where reading it takes them."""
    source = file.found.source
    channels = tuple(channel for sensor in guess.sensors for channel in sensor.channels)
    if source.scan or not file.found.named:
        return source
    if source.time and not is_time(source.time):
        return replace(source, columns=(source.time, *channels))
    return replace(source, columns=channels, time=None if source.time else source.time)


def _joined(guess: Guess, more: Guess, device: str) -> Guess:
    name, channel = (f"{device}_", f"{device}.") if device else ("", "")
    sensors = [
        replace(one, name=name + one.name, channels=tuple(channel + own for own in one.channels))
        for one in more.sensors
    ]
    notes = {name + sensor: note for sensor, note in more.notes.items()}
    return Guess(guess.sensors + sensors, guess.notes | notes, guess.left_out | more.left_out)


def _rate(files: list[File]) -> tuple[float, str]:
    """One sensor's rate, and a note of where that is from; 0 if nothing says."""
    measured, stated = [file.rate_hz for file in files], [file.found.stated_hz for file in files]
    guessed = any(not file.found.tick and not file.dated for file in files)
    timed = "from the time column" + ", whose unit is guessed; check it" * guessed
    for rates, note in ((measured, timed), (stated, "as the files' titles say")):
        if known := [rate for rate in rates if rate]:
            return tidy_rate(float(np.quantile(known, 0.5, method="lower"))), note
    return 0, ""


def _window(config: Config, guess: Guess, recordings: list[Recording]) -> Window:
    rate, seconds = config.signal.rate_hz, defaultdict(list)
    if not recordings:
        return usual_window(guess, rate)
    for recording in recordings:
        seconds[recording.label].append(len(recording.values) / rate)
    typical = float(np.median([length for lengths in seconds.values() for length in lengths]))
    clips = typical <= max(GESTURE_S, 2 * usual_window(guess, rate).length_s)
    if not clips or not all(one.whole for one in recordings):
        return usual_window(guess, rate, most_s=min(max(lengths) for lengths in seconds.values()) / 2)
    length = round(max(round(typical * rate), MIN_WINDOW_SAMPLES) / rate, 4)
    return (
        Window(length, trigger="motion") if _are_gestures(config, recordings) else Window(length, length / 4)
    )


def _are_gestures(config: Config, recordings: list[Recording]) -> bool:
    """Whether the clips of all classes but a resting one would set the motion trigger off, and most surge."""
    thresholds = np.array([sensor.motion or np.inf for sensor in config.signal.channel_sensors])
    lag, moved, surges = max(1, round(0.1 * config.signal.rate_hz)), defaultdict(list), []
    for one in recordings[:: max(1, len(recordings) // 500)]:
        later, earlier = one.values[lag:], one.values[:-lag]
        steps = abs(later - earlier) / thresholds
        change = np.nan_to_num(steps).max(axis=1)
        moved[one.label].append(len(change) >= 4 and change.max() > 1)
        if moved[one.label][-1]:
            quarters = [part.mean() for part in np.array_split(change, 4)]
            surges.append(max(quarters) > SURGE * min(quarters))
    still = sum(np.mean(own) < 0.5 for own in moved.values())
    return bool(still <= 1 and still < len(moved) and np.mean(surges) > 0.5)
