"""Plots, as figures to save or embed. None needs a display."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fusewise.base.samples import Array
from fusewise_training.evaluation.wording import cell

COLOURS = ("#1f6fb2", "#e08a1e", "#8a8f98")


def plot_confusion(counts: Array, classes: Sequence[str]) -> Figure:
    """From counts [true, predicted]. Cells are in per cent of their row, since windows may overlap."""
    side = 2.2 + 0.36 * len(classes) + 0.06 * max(map(len, classes))
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / totals.clip(min=1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for true, predicted in np.argwhere(counts).tolist():
        colour = "white" if shares[true, predicted] > 0.55 else "black"
        axes.text(
            predicted, true, cell(shares[true, predicted]), ha="center", va="center", color=colour, size=8
        )
    axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(classes)), classes, parse_math=False)
    axes.set(xlabel="Decision, in % of the true class", ylabel="True class")
    return figure


def plot_bars(names: Sequence[str], series: Mapping[str, Array], axis: str) -> Figure:
    """A bar for each name in each series."""
    figure, axes = _rows(names, axis, 0.1 + 0.2 * len(series))
    height = 0.8 / len(series)
    for index, (label, values) in enumerate(series.items()):
        at = np.arange(len(names)) - 0.4 + (index + 0.5) * height
        axes.bar_label(
            axes.barh(at, values, height, label=label, color=COLOURS[index]), fmt="%.2f", padding=3
        )
    axes.margins(x=0.1)
    if len(series) > 1:
        figure.legend(loc="outside upper center", ncols=len(series), frameon=False)
    return figure


def plot_ranges(names: Sequence[str], series: Mapping[str, Array], axis: str) -> Figure:
    """For each column of each `[measurements, names]`: the mean, on a line from the least to the most."""
    figure, axes = _rows(names, axis, 0.12 + 0.14 * len(series))
    for index, (label, values) in enumerate(series.items()):
        at = np.arange(values.shape[1]) + 0.3 * (index - (len(series) - 1) / 2)
        axes.hlines(at, values.min(axis=0), values.max(axis=0), color=COLOURS[index], alpha=0.6)
        axes.plot(values.mean(axis=0), at, "o", color=COLOURS[index], label=label)
    axes.grid(axis="x", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(series), frameon=False)
    return figure


def _rows(names: Sequence[str], axis: str, pitch: float) -> tuple[Figure, Axes]:
    figure = Figure((7.5, 1.1 + pitch * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel=axis, ylim=(len(names) - 0.5, -0.5))
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
