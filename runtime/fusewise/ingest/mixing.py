"""Noticing that the rows of one table are from several sensors, as in `time,sensor,x,y,z`."""

from collections.abc import Collection
from itertools import pairwise


class MixedRowError(Exception):
    """No ValueError, since that would have the line tried again in another dialect, and counted twice."""


def mixing_complaint(subjects: Collection[str]) -> str:
    """Empty, unless a few sensors take turns in these consecutive rows."""
    turns = sum(before != after for before, after in pairwise(subjects))
    if turns <= max(5, len(subjects) / 4, 3 * len(set(subjects))):
        return ""
    return (
        f"rows of {' and '.join(sorted(set(subjects))[:2])} take turns, and would be merged; put all "
        "values in one row, give each its own file or source, or pick one's lines with a regex"
    )
