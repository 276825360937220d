"""What a folder holds, class by class: as a table, and as a picture."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from rich.table import Table
from rich.text import Text

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.config.inputs import Sensor
from fusewise.recordings.cutting import cut_all
from fusewise.recordings.reading import Recording
from fusewise_training.inspection.lettering import Lettering, lettered, save

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SENSORS = 6
MOST_CLASSES = 60
MOST_POINTS = 1500
WIDTH, HEIGHT = 3.4, 1.0  # inches, of one class and sensor


def by_class(recordings: list[Recording]) -> dict[str, list[Recording]]:
    classes = defaultdict(list)
    for recording in recordings:
        classes[recording.label].append(recording)
    return dict(sorted(classes.items()))


def table(config: Config, recordings: list[Recording]) -> Table:
    result = Table("class", box=None, pad_edge=False)
    for heading in ("recordings", "groups", "seconds", "Hz", "gaps", "missing", "windows"):
        result.add_column(heading, justify="right")
    for label, own in by_class(recordings).items():
        samples = sum(len(one.values) for one in own)
        rates = sorted({float(f"{one.rate_hz:.3g}") for one in own if one.rate_hz})
        missing = sum(int(np.isnan(one.values).sum()) for one in own) / samples / len(config.channels)
        result.add_row(
            Text(label),
            str(len({one.name for one in own})),
            str(len({one.group for one in own})),
            f"{samples / config.rate_hz:,.0f}" if config.rate_hz else "-",
            "-".join(f"{rate:g}" for rate in sorted({*rates[:1], *rates[-1:]})) or "-",
            str(sum(one.after_gap for one in own)),
            f"{missing:.1%}",
            f"{sum(len(windows.times) for _, cuts in cut_all(config, own) for windows in cuts):,}",
        )
    return result


def advice(recordings: list[Recording]) -> list[str]:
    classes = by_class([one for one in recordings if not one.held_out])
    sizes = {label: sum(len(one.values) for one in own) for label, own in classes.items()}
    lonely = [label for label, own in classes.items() if len({one.group for one in own}) < 2]
    scarce = [label for label, size in sizes.items() if size < max(sizes.values()) / 5]
    lines = (
        ["Training needs two classes or more; or, if all of this is normal operation, --normal."]
        if len(classes) < 2
        else []
    )
    if not classes:
        lines = ["All of these are test recordings, so there is nothing to train on."]
    if lonely:
        lines.append(
            f"Only one group shows {', '.join(lonely[:8])}: record another day or person for a fair score."
        )
    if scarce:
        lines.append(f"There is much less of {', '.join(scarce[:8])} than of the largest class.")
    return lines


def plot(config: Config, recordings: list[Recording], path: Path) -> Lettering:
    """A lane for each class and a column for each sensor, all on that sensor's one scale."""
    from matplotlib.figure import Figure

    classes = dict(list(by_class(recordings).items())[:MOST_CLASSES])
    sensors = config.sensors[:MOST_SENSORS]
    rows = max(config.window_samples * (1 if config.trigger else 5), 50)
    examples = [_middle(max(own, key=lambda one: len(one.values)).values, rows) for own in classes.values()]
    width, height = WIDTH * len(sensors) + 1.6, HEIGHT * len(classes) + 1.3
    edges = {"left": 1.5 / width, "right": 1 - 0.1 / width, "bottom": 0.5 / height, "top": 1 - 0.8 / height}
    with lettered(list(classes), path) as letters:
        figure = Figure((width, height))
        (columns,) = figure.subplots(1, len(sensors), squeeze=False, gridspec_kw=edges | {"wspace": 0.08})
        for axes, sensor in zip(columns, sensors, strict=True):
            channels = [config.channels.index(channel) for channel in sensor.channels[:10]]
            _lanes(axes, sensor, [example[:, channels] for example in examples], config)
        columns[0].set_yticks(
            0.5 - np.arange(len(classes)), [letters.short(label, 18) for label in classes], weight="bold"
        )
        save(figure, path)
    return letters


def _lanes(axes: Axes, sensor: Sensor, examples: list[Array], config: Config) -> None:
    everything = np.concatenate(examples)
    low, high = np.fmin.reduce(everything, axis=None), np.fmax.reduce(everything, axis=None)
    for lane, example in enumerate(examples):
        rows = np.arange(0, len(example), -(-len(example) // MOST_POINTS))
        axes.set_prop_cycle(None)
        axes.plot(
            rows * config.signal.period, 0.05 + 0.9 * (example[rows] - low) / (high - low or 1) - lane, lw=0.8
        )
    axes.legend(
        sensor.channels[:3],
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        frameon=False,
        fontsize=7,
        handlelength=0.8,
        columnspacing=0.8,
        handletextpad=0.4,
    )
    axes.set_title(f"{sensor.name}: {low:.4g} to {high:.4g} {sensor.unit or ''}", pad=24, weight="bold")
    axes.hlines(-np.arange(len(examples) - 1), 0, 1, "0.8", lw=0.6, transform=axes.get_yaxis_transform())
    axes.set(
        ylim=(1 - len(examples), 1), yticks=[], xlabel="seconds" if config.rate_hz else "rows", xmargin=0
    )


def _middle(values: Array, rows: int) -> Array:
    start = max(0, (len(values) - rows) // 2)
    return values[start : start + rows]
