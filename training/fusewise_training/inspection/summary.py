"""What a folder holds, class by class: as a table, and as a picture."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from rich.table import Table
from rich.text import Text

from fusewise.config import Config
from fusewise.recordings.cutting import cut
from fusewise.recordings.reading import Recording
from fusewise.samples import Array

MOST_SENSORS = 6
MOST_CLASSES = 60
MOST_POINTS = 1500
WIDTH, HEIGHT, MARGIN = 3.2, 1.15, 0.6  # inches: of one plot, and around them all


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
            f"{sum(len(windows.times) for one in own for windows in cut(config, one)):,}",
        )
    return result


def advice(recordings: list[Recording]) -> list[str]:
    classes = by_class([one for one in recordings if not one.held_out])
    sizes = {label: sum(len(one.values) for one in own) for label, own in classes.items()}
    lonely = [label for label, own in classes.items() if len({one.group for one in own}) < 2]
    scarce = [label for label, size in sizes.items() if size < max(sizes.values()) / 5]
    lines = ["Training needs at least two classes."] if len(classes) < 2 else []
    if lonely:
        lines.append(
            f"Only one group shows {', '.join(lonely[:8])}: record another day or person for a fair score."
        )
    if scarce:
        lines.append(f"There is much less of {', '.join(scarce[:8])} than of the largest class.")
    return lines


def plot(config: Config, recordings: list[Recording], path: Path) -> None:
    """A row for each class and a column for each sensor, all on the sensor's one scale."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    classes, sensors = list(by_class(recordings).items())[:MOST_CLASSES], config.sensors[:MOST_SENSORS]
    rows = max(config.window_samples * (1 if config.trigger else 5), 50)
    examples = [_middle(max(own, key=lambda one: len(one.values)).values, rows) for _, own in classes]
    width, height = WIDTH * len(sensors) + 3 * MARGIN, HEIGHT * len(classes) + 2 * MARGIN
    with rc_context(
        {"text.parse_math": False, "font.size": 8, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure = Figure((width, height))
        edges = {"left": 2.7 * MARGIN / width, "right": 1 - 0.1 / width}
        edges |= {"bottom": 0.8 * MARGIN / height, "top": 1 - MARGIN / height}
        grid = figure.subplots(len(classes), len(sensors), squeeze=False, gridspec_kw=edges)
        for column, sensor in enumerate(sensors):
            channels = [config.channels.index(channel) for channel in sensor.channels[:10]]
            low = min(np.nanmin(example[:, channels], initial=np.inf) for example in examples)
            high = max(np.nanmax(example[:, channels], initial=-np.inf) for example in examples)
            span = max(map(len, examples)) / (config.rate_hz or 1)
            for axes, example in zip(grid[:, column], examples, strict=True):
                every = -(-len(example) // MOST_POINTS)
                times = np.arange(len(example))[::every] / (config.rate_hz or 1)
                axes.plot(times, example[::every, channels], linewidth=0.8)
                axes.set_xlim(0, span)
                if low < high:
                    axes.set_ylim(low - (high - low) / 20, high + (high - low) / 20)
                    axes.set_yticks([low, high], [f"{low:.3g}", f"{high:.3g}"])
                if axes is not grid[-1, column]:
                    axes.set_xticks([])
            top = grid[0, column]
            top.set_title(sensor.name + f" ({sensor.unit})" * bool(sensor.unit), pad=20, weight="bold")
            top.legend(
                sensor.channels[:3],
                loc="lower center",
                bbox_to_anchor=(0.5, 0.97),
                ncols=3,
                frameon=False,
                fontsize=6,
            )
            grid[-1, column].set_xlabel("seconds" if config.rate_hz else "rows")
        for axes, (label, _) in zip(grid[:, 0], classes, strict=True):
            axes.set_ylabel(label[:18], rotation=0, ha="right", va="center", weight="bold")
        figure.savefig(path, dpi=100)


def _middle(values: Array, rows: int) -> Array:
    start = max(0, (len(values) - rows) // 2)
    return values[start : start + rows]
