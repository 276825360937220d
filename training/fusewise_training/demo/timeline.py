"""A drill as a picture."""

from itertools import cycle, groupby

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fusewise_training.report.drills import Drill

CORRECT, WRONG, FAULT, QUIET = "#2a9d76", "#d1495b", "#f6c667", "#dde3ea"
CLASSES = ("#d9d4ec", "#c5dfe3", "#e9dccb", "#d3d9e0", "#e6d0df", "#d8e2c8")


def plot_timeline(drill: Drill) -> Figure:
    count = len(drill.truth)
    figure = Figure((10, 2.9), layout="constrained")
    axes = figure.subplots()

    def band(row: int, labels: list[str], colours: dict[str, str], named: bool = True) -> None:
        start = 0
        for label, run in groupby(labels):
            width = len(list(run))
            axes.barh(
                row, width, 0.76, start, color=colours.get(label, QUIET), edgecolor="white", linewidth=0.8
            )
            if named and width / count > len(label) / 135:
                axes.text(start + width / 2, row, label, ha="center", va="center", size=9, parse_math=False)
            start += width

    band(0, drill.truth, dict(zip(dict.fromkeys(drill.truth), cycle(CLASSES), strict=False)))
    band(1, [drill.title if row in drill.broken else "healthy" for row in range(count)], {drill.title: FAULT})
    used = [decision.architecture for decision in drill.adaptive]
    band(2, used, dict.fromkeys(set(used) - {drill.adaptive[0].architecture}, "#a9cdee"))
    for row, decisions in [(3, drill.adaptive), (4, drill.fixed)]:
        verdicts = [
            CORRECT if each.label == true else WRONG
            for each, true in zip(decisions, drill.truth, strict=True)
        ]
        band(row, verdicts, {CORRECT: CORRECT, WRONG: WRONG}, named=False)
        axes.text(count * 1.01, row, f"{drill.accuracy(decisions):.0%}", va="center", weight="bold")
    axes.set_yticks(range(5), ["Truth", "Sensors", "Architecture", "fusewise", "Fixed model"])
    axes.set(xlim=(0, count), ylim=(4.5, -0.5), xlabel="Window")
    axes.text(count * 1.01, 2.2, "accuracy\nin fault", va="center", size=8, color="#555")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    keys = [Patch(color=CORRECT, label="correct"), Patch(color=WRONG, label="wrong")]
    axes.legend(handles=keys, ncols=2, frameon=False, loc="upper right", bbox_to_anchor=(1, -0.13))
    return figure
