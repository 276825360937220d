"""One recording as a picture: every sensor over time, below lanes of labels."""

from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MultipleLocator

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.messages import UNKNOWN
from fusewise.recordings.loading import Piece
from fusewise.recordings.spans.times import clock_face
from fusewise_training.inspection.lanes import Stretch
from fusewise_training.inspection.lettering import Lettering, lettered, save, width

WIDTH, LEFT, RIGHT = 20.0, 0.9, 1.2  # inches: of the picture, and of its margins
SENSOR, LANE, KEY_ROW = 1.6, 0.38, 0.2  # inches of height
COLUMNS = 1900  # about one for each pixel
LETTERS = 300  # that fit along a lane
MOST_CLASSES, KEY_COLUMNS, MOST_NAMED_CHANNELS = 60, 6, 10  # in the keys
DOUBT, BACKGROUND = "#111111", "#e4e4e4"
CHANNEL_KEY = {"fontsize": 7, "handlelength": 1, "labelspacing": 0.3, "frameon": False}
# Seconds between numbered ticks, and between the lines that part them.
STEPS = {0.1: 0.02, 0.5: 0.1, 1: 0.2, 2: 0.5, 5: 1, 10: 2, 15: 5, 30: 5, 60: 10, 120: 30, 300: 60, 600: 120}
STEPS |= {900: 300, 1800: 300, 3600: 600, 7200: 1800, 21_600: 3600, 86_400: 21_600, 604_800: 86_400}
View = tuple[float, float]


def draw(
    config: Config,
    pieces: list[Piece],
    lanes: dict[str, list[Stretch]],
    scores: Array | None,
    view: View,
    title: str,
    path: Path,
) -> Lettering:
    lengths = Counter[str]()
    for one in (one for lane in lanes.values() for one in lane):
        lengths[one.label] += round(1000 * (one.end - one.start))
    names = sorted(name for name, _ in lengths.most_common(MOST_CLASSES))
    colours = _colours(sorted(lengths))
    heights = [LANE * len(lanes)] * bool(lanes) + [SENSOR] * (len(config.sensors) + (scores is not None))
    below = 0.65 + KEY_ROW * (len(names) // KEY_COLUMNS + 1) * bool(lanes)
    height = sum(heights) * 1.05 + below + 0.6
    edges = {
        "left": LEFT / WIDTH,
        "right": 1 - RIGHT / WIDTH,
        "bottom": below / height,
        "top": 1 - 0.6 / height,
    }
    with lettered(
        [*lengths, title, *config.channels, *(one.name for one in config.sensors)], path
    ) as letters:
        figure = Figure((WIDTH, height))
        spec = edges | {"hspace": 0.07, "height_ratios": heights}
        rows = figure.subplots(len(heights), squeeze=False, sharex=True, gridspec_kw=spec)[:, 0]
        _time_axis(list(rows), view, bool(config.rate_hz))
        for axes, sensor in zip(rows[-len(config.sensors) :], config.sensors, strict=True):
            for channel in sensor.channels:
                line = envelope(pieces, config.channels.index(channel), config.signal.period, view)
                axes.plot(*line, lw=0.6, alpha=0.8)
            if len(sensor.channels) <= MOST_NAMED_CHANNELS:
                named = [letters.short(channel, 14) for channel in sensor.channels]
                axes.legend(axes.lines, named, loc="upper left", bbox_to_anchor=(1, 1), **CHANNEL_KEY)
            axes.set_ylabel(letters.short(sensor.name, 18) + f" ({sensor.unit})" * bool(sensor.unit))
        if scores is not None:
            _scores(rows[int(bool(lanes))], scores)
        if lanes:
            _lanes(rows[0], lanes, colours, letters, view)
            keys = [(Patch(color=colours[name]), letters.short(name, 42)) for name in names]
            if any(one.doubt for lane in lanes.values() for one in lane):
                keys.append((Patch(color=DOUBT), "underlined: doubtful"))
            figure.legend(*zip(*keys, strict=True), loc="lower center", ncols=KEY_COLUMNS, frameon=False)
        figure.suptitle(letters.short(title, 200), x=LEFT / WIDTH, y=1 - 0.1 / height, ha="left", size=10)
        save(figure, path)
    return letters


def envelope(pieces: list[Piece], channel: int, period: float, view: View) -> tuple[Array, Array]:
    """A line through each column's least and greatest value, so that no peak is lost. Gaps break it."""
    size = max(1, int((view[1] - view[0]) / period / COLUMNS))
    times, values = [], []
    for piece in pieces:
        first, last = (int(max(0, (edge - piece.start) / period)) for edge in view)
        if len(own := piece.values[first : last + 2, channel]):
            starts = np.arange(0, len(own), size)
            extremes = np.column_stack([np.fmin.reduceat(own, starts), np.fmax.reduceat(own, starts)])
            times += [piece.start + (first + starts.repeat(2) + (size - 1) / 2) * period, [np.nan]]
            values += [extremes.ravel(), [np.nan]]
    return np.hstack([[], *times]), np.hstack([[], *values])


def _scores(axes: Axes, scores: Array) -> None:
    axes.plot(*scores.T, lw=0.8, color=DOUBT)
    axes.axhline(1, color="#a82a41", lw=0.8, ls="--")
    axes.set(
        ylabel="anomaly", ylim=(0, float(np.clip(1.1 * np.fmax.reduce(scores[:, 1], initial=0), 1.5, 5)))
    )


def _colours(names: list[str]) -> dict[str, str]:
    """Light enough for black text, and none grey but the background's."""
    order = [at for first in (1, 0) for at in range(first, 20, 2) if at // 2 != 7]
    palette = [to_hex(tuple(0.2 + 0.8 * np.array(colormaps["tab20"](at)))) for at in order]
    return {name: palette[at % len(palette)] for at, name in enumerate(names)} | {UNKNOWN: BACKGROUND}


def _lanes(
    axes: Axes, lanes: dict[str, list[Stretch]], colours: dict[str, str], letters: Lettering, view: View
) -> None:
    for row, lane in enumerate(lanes.values()):
        shown = [
            one._replace(start=max(one.start, view[0]), end=min(one.end, view[1]))
            for one in lane
            if one.end > view[0] and one.start < view[1]
        ]
        bars = [(one.start, one.end - one.start) for one in shown]
        axes.broken_barh(bars, (row - 0.42, 0.7), facecolors=[colours[one.label] for one in shown], lw=0)
        doubts = [bar for bar, one in zip(bars, shown, strict=True) if one.doubt]
        axes.broken_barh(doubts, (row + 0.28, 0.12), color=DOUBT, lw=0.3)
        for one in shown:
            name = one.doubt if one.label == UNKNOWN and one.doubt else one.label
            room = int(LETTERS * (one.end - one.start) / (view[1] - view[0]))
            if room >= min(6, width(name)):
                middle = (one.start + one.end) / 2
                axes.text(middle, row - 0.05, letters.short(name, room), ha="center", va="center", size=7)
    axes.set_yticks(range(len(lanes)), list(lanes), weight="bold")
    axes.set_ylim(len(lanes) - 0.5, -0.5)


def _time_axis(rows: list[Axes], view: View, timed: bool) -> None:
    """Numbered as spans may be written: seconds, and m:ss or h:mm:ss once there are minutes."""
    length = view[1] - view[0]
    steps = STEPS if timed else {10.0**power * n: 10.0**power for power in range(9) for n in (1, 2, 5)}
    step = next((step for step in steps if length / step <= 30), max(steps))
    plain = not timed or view[1] <= 120
    rows[0].set_xlim(view)
    rows[0].xaxis.set_major_locator(MultipleLocator(step))
    rows[0].xaxis.set_minor_locator(MultipleLocator(steps[step]))
    rows[0].xaxis.set_major_formatter(FuncFormatter(lambda at, _: f"{at:.10g}" if plain else clock_face(at)))
    rows[0].tick_params(top=True, labeltop=True)
    unit = "seconds" if plain else "m:ss" if view[1] < 3600 else "m:ss or h:mm:ss"
    rows[-1].set_xlabel(f"{unit} from the start" if timed else "rows, from 0")
    for axes in rows:
        axes.set_axisbelow(True)
        axes.grid(axis="x", color="0.75", lw=0.6)
        axes.grid(axis="x", which="minor", color="0.92", lw=0.5)
