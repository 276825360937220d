"""Which motion sensors share a board, and so rotate together.

Sources and names give a first guess, which the data can override. If neither is clear, a sensor is alone.
"""

import re
from collections.abc import Sequence

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config, units
from fusewise.config.names import split_unit
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.clips import Clip

# Parts of a name that say what is measured, and not where.
_KIND = re.compile(
    r"accelerometer|acceleration|accel|accl?|gravity|gyroscope|gyro?|anglvel|angular|velocity|rotation"
    r"|magnetometer|magnetic|magn?|compass|linear"
    r"|\b(rot|rate|omega|lin|ang|vel|field|motion|imu|sensor|total|raw|axis|[agmw])\b"
)
_AXIS = re.compile(r"[agmw]?[xyz]\b")


def find_boards(config: Config, clips: Sequence[Clip]) -> tuple[int, ...]:
    """A number for each sensor, equal for those of one board. No board has two accelerometers."""
    settings = SETTINGS.boards
    sensors, places = config.sensors, _places(config)
    sources = [config.source_of(sensor) for sensor in sensors]
    vectors = [index for index, sensor in enumerate(sensors) if sensor.is_vector]
    accelerometers = [index for index in vectors if sensors[index].traits.gravity]

    def conflict(one: int, other: int) -> bool:
        named_apart = bool(places[one] and places[other]) and places[one] != places[other]
        return named_apart or sources[one] != sources[other]

    def by_name(index: int) -> int | None:
        near = [each for each in accelerometers if not conflict(index, each)]
        alike = [each for each in near if places[each] == places[index]]
        found = alike or (near if len(config.sources) > 1 else [])  # a shared source is evidence too
        return found[0] if len(found) == 1 else None

    def by_data(index: int) -> int | None:
        scores = {each: _agreement(config, clips, each, index) for each in accelerometers}
        best, *others = sorted(scores, key=lambda each: -scores[each])
        contrary = conflict(index, best) or by_name(index) not in (None, best)
        least = settings.min_contrary_agreement if contrary else settings.min_agreement
        least = max([least, *(scores[each] + settings.min_lead for each in others)])
        return best if scores[best] >= least else None

    boards: list[object] = list(range(len(sensors)))  # at first, each has its own
    for index in set(vectors) - set(accelerometers):
        shown = by_data(index) if accelerometers and sensors[index].traits.angular else None
        partner = by_name(index) if shown is None else shown
        boards[index] = (sources[index], places[index]) if partner is None else partner
    order = list(dict.fromkeys(boards[index] for index in [*vectors, *range(len(sensors))]))
    return tuple(map(order.index, boards))


def _places(config: Config) -> list[frozenset[str]]:
    """The words that say where each sensor is: those that all its channels have, or else its name's."""
    places = []
    for sensor in config.sensors:
        source = _words(config.sources[config.source_of(sensor)].name or "")
        shared = frozenset.intersection(*map(_words, sensor.channels))
        places.append((shared - source, _words(sensor.name) - source))
    vectors = [shared for (shared, _), sensor in zip(places, config.sensors, strict=True) if sensor.is_vector]
    everywhere = frozenset.intersection(*vectors) if vectors else frozenset()  # such as the c of c1 to c6
    return [shared - everywhere or named - everywhere for shared, named in places]


def _words(name: str) -> frozenset[str]:
    """`leftWrist_accX2` has left, wrist and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)|[\W_]", " ", split_unit(name)[0])
    words = _AXIS.sub(" ", _KIND.sub(" ", spaced.casefold())).split()
    return frozenset(word for word in words if not units.find(word))


def _agreement(config: Config, clips: Sequence[Clip], accelerometer: int, gyroscope: int) -> float:
    """How well the gyroscope predicts the rotation of gravity: on a rigid board, da/dt = a x w.

    It is the mean over windows of the correlation between the two sides, less its standard error.
    """
    settings = SETTINGS.boards
    slices, scores = config.signal.slices, []
    block = round(settings.block_s * config.signal.rate_hz)
    size = max(1, min(block, config.window_samples // settings.min_blocks))
    for values in (clip.windows.values for clip in clips):
        if (count := values.shape[2] // size) < settings.min_blocks:
            continue
        a, w = (
            values[:, slices[each], : count * size].reshape(-1, 3, count, size).mean(3, dtype=np.float64)
            for each in (accelerometer, gyroscope)
        )
        turn = np.cross(a, w, axis=1)
        scores.append(_correlation(np.diff(a), turn[..., 1:] + turn[..., :-1]))
    if not scores:
        return 0.0
    every = np.concatenate(scores)
    return float(every.mean() - every.std() / np.sqrt(len(every)))


def _correlation(one: Array, other: Array) -> Array:
    """[N] from two [N, 3, T]."""
    one, other = one - one.mean(2, keepdims=True), other - other.mean(2, keepdims=True)
    norms = np.sqrt(np.square(one).sum((1, 2)) * np.square(other).sum((1, 2)))
    return np.asarray((one * other).sum((1, 2)) / np.maximum(norms, 1e-30))
