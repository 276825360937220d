"""Figures and names as people read them, alike in the terminal and in the report."""

from collections.abc import Sequence
from math import ceil, floor

from fusewise.base.words import counted as counted
from fusewise_training.architecture import Member
from fusewise_training.evaluation.scores import Scores
from fusewise_training.features.table import Layout
from fusewise_training.fitting.intervals import Interval

NARROW = 0.1  # a score with a wider interval gets no decimal
MOST_NAMED = 4  # in a sentence
KINDS = {  # of classifier, by how a member's name starts
    "linear": "a linear classifier",
    "trees": "a forest",
    "extra trees": "a forest",
    "forest": "a forest",
    "boosted-forests": "boosted forests",
    "cart": "a decision tree",
    "tree": "a decision tree",
    "logistic": "logistic regression",
}


def percent(share: float, interval: Interval = (0, 1)) -> str:
    """With no more digits than the interval supports, and "100%" only if nothing was wrong."""
    if interval[1] - interval[0] < NARROW or 0.995 <= share < 1:
        return f"{min(share, 0.999):.1%}" if share < 1 - 1e-9 else "100%"
    return f"{share:.0%}"


def span(interval: Interval) -> str:
    """Rounded outwards, so that it is never empty."""
    return f"{floor(100 * interval[0] + 1e-9)}–{ceil(100 * interval[1] - 1e-9)}%"


def cell(share: float) -> str:
    """For a confusion matrix, in per cent."""
    return "" if not share else "<1" if share < 0.005 else f"{100 * share:.0f}"


def score_line(scores: Scores) -> str:
    return (
        f"{percent(scores.accuracy, scores.interval)} (95% interval {span(scores.interval)}); "
        f"mean over classes {percent(scores.recall, scores.recall_interval)} ({span(scores.recall_interval)})"
    )


def listed(names: Sequence[str], most: int = MOST_NAMED) -> str:
    """As in "a, b and c" or "a, b and 7 more"."""
    *first, last = [*names[:most], f"{len(names) - most} more"] if len(names) > most else names
    return f"{', '.join(first)} and {last}" if first else last


def classifier_name(member: Member, layout: Layout) -> str:
    """As in "a forest on all sensors". A member's own name lists every sensor that it reads."""
    kind = next((text for start, text in KINDS.items() if member.name.startswith(start)), member.name)
    sensors = [layout.sensors[index] for index in layout.sensors_of(member.view)]
    return f"{kind} on {'all sensors' if len(sensors) == len(layout.sensors) > 1 else listed(sensors)}"
