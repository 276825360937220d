"""What `evaluate` found, as tables and plots."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from fusewise_training.evaluation.comparison import Comparison
from fusewise_training.evaluation.plots import plot_bars, plot_confusion, plot_ranges
from fusewise_training.evaluation.scores import Scores
from fusewise_training.evaluation.state import summary
from fusewise_training.evaluation.tables import TextTable, points
from fusewise_training.evaluation.trial import Trial
from fusewise_training.evaluation.verdict import verdict
from fusewise_training.evaluation.wording import percent, score_line, span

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
            f"Accuracy: {score_line(result)}",
            f"On {result.separate_windows:,} windows, F-score {percent(result.f_score, result.interval)}; "
            f"{result.novel:.1%} were called novel and {result.degraded:.1%} degraded.",
            *([summary("these recordings", result.state)] if result.state else []),
            "",
            *verdict(result, result.split, unlearnt=result.unlearnt).sentences,
        ]
    rows = [
        [
            each.name,
            percent(each.accuracy, each.interval),
            span(each.interval),
            points(each.gain),
            f"{each.p_value:.3f}",
            *(percent(getattr(each, measure), each.interval) for measure in MEASURES),
        ]
        for each in result.architectures
    ]
    header = ["Architecture", "Accuracy", "95% interval", "Gain", "p", *MEASURES.values()]
    sources = [[name, f"{accuracy:.1%}"] for name, accuracy in result.sources.items()]
    best = result.architectures[0]
    return [
        TextTable(
            "Held-out scores (gain is over the best single classifier; the last four are means over classes)",
            header,
            rows,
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
        "",
        f"The most accurate is {best.name}: {score_line(best)}.",
        *verdict(best, result.split).sentences,
    ]


def plots(result: Comparison | Trial, drawn: Callable[[str], str] = str) -> dict[str, Figure]:
    """`drawn` gives the text to draw for a name."""
    classes = [*map(drawn, result.classes)]
    if isinstance(result, Trial):
        return {"confusion": plot_confusion(np.array(result.confusion), classes)}
    entries = result.architectures
    folds = {"Mean and range over folds": 100 * np.array([each.folds for each in entries]).T}
    ranges = plot_ranges(
        [each.name for each in entries], folds, "Accuracy, % (dashed: the best single classifier)"
    )
    ranges.axes[0].axvline(100 * result.best_single_accuracy, color="black", linestyle="--", linewidth=1)
    sources = {"": 100 * np.array(list(result.sources.values()))}
    return {
        "architectures": ranges,
        "sources": plot_bars([*map(drawn, result.sources)], sources, "Accuracy of one forest, %"),
        "confusion": plot_confusion(np.array(entries[0].confusion), classes),
    }


def plotted_names(result: Comparison | Trial) -> list[str]:
    """The user's text that `plots` draws."""
    return [*result.classes, *(result.sources if isinstance(result, Comparison) else ())]


def _details(scores: Scores, who: str) -> list[TextTable]:
    classes = [
        [
            name,
            *(percent(scores.per_class[name][measure], its.interval) for measure in MEASURES),
            span(its.interval),
            f"{its.windows:,}",
        ]
        for name, its in scores.class_details.items()
    ]
    groups = sorted(scores.per_group.items(), key=lambda item: item[1])
    which = f" (the worst {MOST_GROUPS} of {len(groups)})" if len(groups) > MOST_GROUPS else ""
    worst = [
        [name, percent(accuracy), f"{scores.group_details[name].windows:,}"]
        for name, accuracy in groups[:MOST_GROUPS]
    ]
    return [
        TextTable(f"{who}, by class", ["Class", *MEASURES.values(), "Recall's interval", "Windows"], classes),
        TextTable(f"{who}, by group{which}", ["Group", "Accuracy", "Windows"], worst),
    ]
