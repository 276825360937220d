"""Features that each name one thing about one channel, so that an alarm can say what changed."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import spox.opset.ai.onnx.v21 as op
from scipy.signal import firwin
from spox import Var

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.model.manifest import FeatureRecord
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.graphs import build, floats, ints, mean, take, total
from fusewise_training.features.paper import steps
from fusewise_training.features.spectra import fourier_kernels
from fusewise_training.features.statistics import centred

Kind = Literal["level", "rise", "share", "spread", "noise", "impacts"]


class Scales(NamedTuple):
    """For each channel, from the training windows."""

    level: Array  # the usual size of its mean
    spread: Array  # its usual deviation within a window
    resolution: Array  # the least difference that it can show


def normal_graph(config: Config, scales: Scales) -> tuple[bytes, tuple[FeatureRecord, ...]]:
    """From `values[N, C, T]` and `baseline[N, C]`."""
    settings, signal, length = SETTINGS.normal, config.signal, config.window_samples
    kinds = [sensor.traits for sensor in signal.channel_sensors]
    everything = np.arange(len(kinds))
    fast = signal.rate_hz >= settings.min_spectrum_hz and length >= settings.min_spectrum_samples
    fast &= config.trigger != "exposure"  # whose windows may be shorter than a segment
    vibrating = np.flatnonzero([fast and not kind.multiplicative for kind in kinds])
    records: list[FeatureRecord] = []
    blocks: list[Var] = []

    def add(kind: Kind, channels: Array, floors: Array | float, block: Var) -> None:
        each = np.broadcast_to(floors, len(kinds))
        records.extend(FeatureRecord(channel, kind, float(each[channel])) for channel in channels.tolist())
        blocks.append(take(block, channels))

    def extract(values: Var, baseline: Var) -> Var:
        level = mean(values, 2)
        add("level", everything, _level_floors(config, scales), level)
        add(
            "rise",
            signal.baselined,
            settings.rise_floor * scales.level + scales.resolution,
            op.sub(level, baseline),
        )
        for group in _arrays(config):
            sizes = op.div(op.abs(take(level, group)), floats(scales.level[group] + scales.resolution[group]))
            logs = op.log(op.add(sizes, floats(settings.share_floor)))
            ordered, _ = op.top_k(logs, ints(len(group)), axis=1)
            middle = mean(take(ordered, range(len(group) // 4, len(group) - len(group) // 4)), 1, keep=True)
            records.extend(FeatureRecord(at, "share", settings.share_floor) for at in group.tolist())
            blocks.append(op.sub(logs, middle))
        if length > 1:
            ac = op.div(centred(values), floats(scales.resolution[:, None]))
            power, step, floor = (
                op.mul(ac, ac),
                steps(ac),
                np.where(np.isin(everything, vibrating), *settings.log_floors),
            )
            offset = floats(np.log(scales.resolution))
            add("spread", everything, floor, op.add(_log_amplitude(mean(power, 2)), offset))
            add("noise", everything, floor, op.add(_log_amplitude(mean(op.mul(step, step), 2)), offset))
        if len(vibrating):
            relative = op.div(power, op.add(mean(power, 2, keep=True), floats(1)))
            add(
                "impacts",
                vibrating,
                settings.log_floors[0],
                _log_amplitude(mean(op.mul(relative, relative), 2)),
            )
            rows = op.reshape(take(ac, vibrating), ints(-1, 1, 0))
            parts, bands = zip(*reversed(list(_spectra(rows, length, signal.rate_hz))), strict=True)
            edges = [(float(f"{low:.3g}"), float(f"{high:.3g}")) for own in bands for low, high in own]
            whole = _log_amplitude(op.concat([mean(part, 2) for part in parts], axis=1))  # rattles too
            vibration = mean(whole, 1, keep=True)  # a mount changes this much more than the spectrum's shape
            records.extend(
                FeatureRecord(at, "vibration", settings.log_floors[0]) for at in vibrating.tolist()
            )
            blocks.append(op.reshape(vibration, ints(-1, len(vibrating))))
            logs = _log_amplitude(op.concat([_steady(part) for part in parts], axis=1))
            logs = op.sub(logs, vibration)
            blocks.append(op.reshape(logs, ints(-1, len(vibrating) * len(edges))))
            records.extend(
                FeatureRecord(at, "band", settings.log_floors[0], band)
                for at in vibrating.tolist()
                for band in edges
            )
        return op.concat(blocks, axis=1)

    return build(extract, "features", values=("N", len(kinds), "T"), baseline=("N", len(kinds))), tuple(
        records
    )


def _arrays(config: Config) -> Iterator[Array]:
    """Sets of like channels, one from each of several sensors. Their ratios outlast a change of
    concentration, and are taken to the interquartile mean, which one dead sensor hardly moves."""
    own = [
        part
        for sensor, part in zip(config.sensors, config.signal.slices, strict=True)
        if sensor.traits.multiplicative
    ]
    channels = [list(range(part.start, part.stop)) for part in own]
    if len(channels) >= SETTINGS.normal.min_array and len(set(map(len, channels))) == 1:
        yield from np.array(channels).T


def _level_floors(config: Config, scales: Scales) -> Array:
    """A mount creeps by a degree or two, and a gas sensor's resting level by a tenth, with nothing amiss."""
    settings, floors = SETTINGS.normal, SETTINGS.normal.level_floor * scales.spread + scales.resolution / 10
    for sensor, own in zip(config.sensors, config.signal.slices, strict=True):
        if sensor.is_vector:
            floors[own] += settings.vector_floor * np.linalg.norm(scales.level[own])
        elif sensor.traits.baseline:
            floors[own] += settings.gas_floor * scales.level[own]
    return np.asarray(floors)


def _log_amplitude(power: Var) -> Var:
    """`power` is in units of the resolution. Rounding alone gives a twelfth, so less means nothing."""
    return op.mul(op.log(op.add(power, floats(1 / 12))), floats(0.5))


def _steady(power: Var) -> Var:
    """The mean of `power[N, bins, segments]`, in which a segment noisier than its neighbours counts less.

    A click, or a seam between two bursts, fills the valleys of the segments that it touches, and in a plain
    mean those hide the rest. A weight is the inverse of a variance, which is the fourth power of the floor,
    against the quietest within half a segment. So a loud stretch that lasts counts in full.
    """
    quiet = op.mul(mean(_log_amplitude(power), 1, keep=True), floats(-4))
    quietest, _ = op.max_pool(quiet, kernel_shape=[5], pads=[2, 2])
    return total(op.mul(power, op.softmax(op.sub(quiet, quietest), axis=2)), 2)


def _spectra(rows: Var, length: int, rate_hz: float) -> Iterator[tuple[Var, Array]]:
    """The power `[N, bins, segments]`, with each bin's edges in Hz, from the highest frequencies down.

    A long window is decimated again and again, so that low frequencies get narrow bins.
    """
    settings, top = SETTINGS.normal, 1.0  # the share of the bins that lie below the spectrum before
    while True:
        segment = min(settings.segment, 2 ** int(np.log2(length / 1.5)))
        last = length < settings.decimation * settings.segment / 2
        bins = np.arange(
            1 if last else segment // (2 * settings.decimation), round(top * segment / 2) + (top == 1)
        )
        parts = op.conv(rows, fourier_kernels(segment, bins), strides=[segment // 4])
        squares = op.mul(parts, parts)
        power = op.add(take(squares, range(len(bins))), take(squares, range(len(bins), 2 * len(bins))))
        yield power, (bins[:, None] + [-0.5, 0.5]).clip(max=segment / 2) * rate_hz / segment
        if last:
            return
        factor = settings.decimation // 2  # half of what would be needed, which leaves room for the filter
        low_pass = firwin(8 * factor + 1, 1 / factor) * np.sqrt(factor)
        rows = op.conv(rows, floats(low_pass[None, None]), strides=[factor])
        length, rate_hz, top = (length - len(low_pass)) // factor + 1, rate_hz / factor, 0.5
