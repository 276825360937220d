"""What `evaluate` found, as tables and plots."""

import numpy as np
from matplotlib.figure import Figure

from fusewise_training.evaluation.comparison import Comparison
from fusewise_training.evaluation.plots import plot_bars, plot_confusion, plot_ranges
from fusewise_training.evaluation.scores import Scores
from fusewise_training.evaluation.state import summary
from fusewise_training.evaluation.tables import TextTable, points
from fusewise_training.evaluation.trial import Trial

MEASURES = {
    "precision": "Precision",
    "recall": "Recall",
    "f_score": "F-score",
    "false_alarm_rate": "False alarms",
}
MOST_GROUPS = 12  # in a table; the JSON has all


def tables(result: Comparison | Trial) -> list[TextTable | str]:
    if isinstance(result, Trial):
        used = [[name, f"{share:.1%}"] for name, share in result.architectures.items()]
        return [
            *_details(result, "The bundle"),
            TextTable("Architectures used", ["Architecture", "Windows"], used),
            *result.caveats,
            f"Accuracy {result.accuracy:.1%} on {result.windows} windows, F-score {result.f_score:.1%}; "
            f"{result.novel:.1%} were called novel and {result.degraded:.1%} degraded.",
            *([summary("these recordings", result.state)] if result.state else []),
        ]
    rows = [
        [
            each.name,
            f"{each.accuracy:.1%} ± {100 * each.spread:.1f}",
            points(each.gain),
            f"{each.p_value:.3f}",
            *(f"{getattr(each, measure):.1%}" for measure in MEASURES),
        ]
        for each in result.architectures
    ]
    header = ["Architecture", "Accuracy", "Gain", "p", *MEASURES.values()]
    sources = [[name, f"{accuracy:.1%}"] for name, accuracy in result.sources.items()]
    best = result.architectures[0]
    return [
        TextTable(
            "Held-out scores (± over folds; gain in points over the best single classifier)", header, rows
        ),
        *_details(best, best.name),
        *(
            [TextTable("By source, with one forest", ["Sensors", "Accuracy"], sources)]
            if len(sources) > 1
            else []
        ),
        *result.caveats,
        f"The best single classifier is {result.best_single}, at {result.best_single_accuracy:.1%}.",
        result.verdict,
        *([summary(f"one held-out fold, with {result.state_of}", result.state)] if result.state_of else []),
    ]


def plots(result: Comparison | Trial) -> dict[str, Figure]:
    if isinstance(result, Trial):
        return {"confusion": plot_confusion(np.array(result.confusion), result.classes)}
    entries = result.architectures
    folds = {"Mean and range over folds": 100 * np.array([each.folds for each in entries]).T}
    ranges = plot_ranges(
        [each.name for each in entries], folds, "Accuracy, % (dashed: the best single classifier)"
    )
    ranges.axes[0].axvline(100 * result.best_single_accuracy, color="black", linestyle="--", linewidth=1)
    sources = {"": 100 * np.array(list(result.sources.values()))}
    return {
        "architectures": ranges,
        "sources": plot_bars(list(result.sources), sources, "Accuracy of one forest, %"),
        "confusion": plot_confusion(np.array(entries[0].confusion), result.classes),
    }


def _details(scores: Scores, who: str) -> list[TextTable]:
    classes = [[name, *(f"{its[m]:.1%}" for m in MEASURES)] for name, its in scores.per_class.items()]
    groups = sorted(scores.per_group.items(), key=lambda item: item[1])
    which = f" (the worst {MOST_GROUPS} of {len(groups)})" if len(groups) > MOST_GROUPS else ""
    worst = [[name, f"{accuracy:.1%}"] for name, accuracy in groups[:MOST_GROUPS]]
    return [
        TextTable(f"{who}, by class", ["Class", *MEASURES.values()], classes),
        TextTable(f"{who}, by group{which}", ["Group", "Accuracy"], worst),
    ]
