"""The report on a bundle of normal operation: its modes, and the score on held-out stretches."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.normal.modes import MIN_WINDOWS, Modes, absolute
from fusewise_training.normal.fit import TrainedNormal
from fusewise_training.report.page import stamps, template

COLUMNS = 600  # of a drawn score
TOP = 1.5  # the highest score that is drawn
ENOUGH_S = 120.0  # of a mode, and 20 windows, for its variety to show
PEAK = 0.35  # 3 dB as a logarithm of amplitude, by which a band must stand out to be named
MOST_FILES = 50  # that are drawn


class Mode(NamedTuple):
    seconds: float
    files: list[str]
    movement: dict[str, str]  # for each sensor


class Trace(NamedTuple):
    name: str
    seconds: float
    points: str  # of the score, in a box that is COLUMNS wide and TOP high
    modes: list[tuple[int, int]]  # each run's mode, and its length


def render_normal(trained: TrainedNormal) -> str:
    names = list(dict.fromkeys(trained.files.tolist()))
    return template("normal.html").render(
        config=trained.config,
        **stamps(trained.bundle),
        sentences=list(summary(trained)),
        modes=list(_modes(trained)),
        traces=[_trace(trained, name) for name in names[:MOST_FILES]],
        undrawn=len(names[MOST_FILES:]),
        columns=COLUMNS,
        top=TOP,
    )


def summary(trained: TrainedNormal) -> Iterator[str]:
    seconds, unit = trained.seconds, "s" if trained.config.rate_hz else "rows"
    lengths = ", ".join(f"{each:.0f}" for each in seconds)
    yield f"Found {len(seconds)} mode{'s' * (len(seconds) > 1)} of normal, in {lengths} {unit}."
    yield (
        f"On held-out stretches the score's median is {np.median(trained.scores):.2f} and its peak "
        f"{trained.scores.max():.2f}; over 1 is an anomaly. No fault was tried."
    )
    enough = max(ENOUGH_S, 4 * MIN_WINDOWS * trained.config.signal.window_s)
    if short := [str(index + 1) for index, each in enumerate(seconds) if each < enough]:
        which = ", ".join(short)
        yield f"There is under {enough:.0f} {unit} of mode {which}. Record more, or expect false alarms."
    yield "Whatever the recordings lack, such as starting up or another mounting, alarms until it is taught."


def _modes(trained: TrainedNormal) -> Iterator[Mode]:
    config, features = trained.config, trained.record.features
    for index, (seconds, means) in enumerate(
        zip(trained.seconds, Modes.of(trained.record).means, strict=True)
    ):
        movement = {}
        for sensor, own in zip(config.sensors, config.signal.slices, strict=True):
            columns = [at for at, each in enumerate(features) if own.start <= each.channel < own.stop]
            if bands := [at for at in columns if features[at].band_hz]:
                size = np.linalg.norm(np.exp([means[at] for at in columns if features[at].kind == "spread"]))
                logs = absolute(trained.record, means)[bands]
                peak = np.mean(features[bands[logs.argmax()]].band_hz or 0)
                tone = f"strongest near {peak:.3g} Hz" if logs.max() - np.median(logs) > PEAK else "no peak"
                movement[sensor.name] = f"{size:.3g} {sensor.unit or ''} RMS, {tone}"
            else:
                level = np.mean([means[at] for at in columns if features[at].kind == "level"])
                movement[sensor.name] = f"about {level:.4g} {sensor.unit or ''}"
        yield Mode(
            float(seconds), list(dict.fromkeys(trained.files[trained.modes == index].tolist())), movement
        )


def _trace(trained: TrainedNormal, name: str) -> Trace:
    """Each column shows its highest score, so that no peak is lost."""
    scores, modes = trained.scores[trained.files == name], trained.modes[trained.files == name]
    firsts: Array = np.unique(np.arange(COLUMNS) * len(scores) // COLUMNS)
    peaks = np.maximum.reduceat(scores, firsts).clip(max=TOP)
    places = np.linspace(0, COLUMNS, len(firsts))
    points = " ".join(f"{x:.0f},{TOP - y:.3f}" for x, y in zip(places, peaks, strict=True))
    shown = modes[firsts]
    edges = [0, *(np.flatnonzero(np.diff(shown)) + 1).tolist(), len(shown)]
    runs = [(int(shown[first]), last - first) for first, last in pairwise(edges)]
    return Trace(name, len(scores) * trained.step_s, points, runs)
