"""Readings that no machine could cause, however broken. Only these blame a sensor."""

import numpy as np

from fusewise.base.samples import Array
from fusewise.config.signal import Signal
from fusewise.model.choices import OK
from fusewise.model.manifest import NormalRecord

CONDITIONS = (OK, "dead_axis", "wrong_scale")
RESTING_VALUES = 3  # different readings in a window: one, and a step to either side


def vibrating(record: NormalRecord) -> list[int]:
    """The channels that have a spectrum."""
    return [each.channel for each in record.features if each.kind == "vibration"]


def at_rest(values: Array) -> bool:
    """Whether no channel of `values[C, T]` moves more than rounding does, as when a machine stands still."""
    return all(len(np.unique(own)) <= RESTING_VALUES for own in values)


def screen(record: NormalRecord, signal: Signal, values: Array) -> tuple[Array, Array, Array]:
    """Three things about each window of `values[N, C, T]`.

    [N, S, K]  which of the CONDITIONS each sensor is in: one axis alone is flat, as it never was,
               or gravity has another size. A sensor that is flat altogether is the flat-line detector's.
    [N, S]     whether it has just stopped changing, and so may be about to be found frozen.
    [N, C]     whether each channel is flat.

    A coarse sensor goes flat when its machine stops, so none of these counts while nothing vibrates.
    """
    starts, length = [part.start for part in signal.slices], values.shape[2]
    changing = values != values[..., -1:]
    flat = ~changing.any(2) & (length > 1)
    stuck = np.where(flat, length, changing[..., ::-1].argmax(2)) >= np.array(record.stuck_samples)
    shaken = vibrating(record)
    for row in np.flatnonzero((stuck | flat)[:, shaken].any(1)):
        if at_rest(values[row, shaken]):
            stuck[row, shaken] = flat[row, shaken] = False
    dead_axis = np.logical_or.reduceat(stuck & flat, starts, axis=1) & ~np.logical_and.reduceat(
        flat, starts, axis=1
    )
    wrong_scale = np.zeros_like(dead_axis)
    for sensor, (least, most) in record.gravity.items():
        size = np.linalg.norm(values[:, signal.slices[sensor]].mean(2), axis=1)
        wrong_scale[:, sensor] = ((size < least) | (size > most)) & ~dead_axis[:, sensor]
    conditions = np.stack([~(dead_axis | wrong_scale), dead_axis, wrong_scale], axis=2).astype(np.float32)
    return conditions, np.logical_or.reduceat(stuck & ~flat, starts, axis=1), flat
