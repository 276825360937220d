"""Separating the test folders from the training recordings, with caveats about the test figure."""

from collections.abc import Sequence
from typing import NamedTuple

from fusewise.config import Config
from fusewise.recordings.reading import Recording
from fusewise_training.data.copies import without_copies


class Holdout(NamedTuple):
    training: list[Recording]
    tests: list[Recording]  # they share no samples with those
    copies: list[str]  # a note of what was left out, if anything was
    caveats: list[str]  # to be said wherever the test figure is given


def hold_out(config: Config, recordings: Sequence[Recording]) -> Holdout:
    kept, copies = without_copies(config, recordings)
    training, tests = [each for each in kept if not each.held_out], [each for each in kept if each.held_out]
    caveats = []
    people = [{each.group for each in side if each.grouped_by != "file"} for side in (training, tests)]
    if shared := sorted(people[0] & people[1]):
        caveats.append(
            f"The test figure is optimistic: the training and test folders both hold {', '.join(shared[:8])}"
            f"{', ...' * (len(shared) > 8)}. Test on other people or days for an honest one."
        )
    elif tests and any(each.grouped_by == "file" for each in kept):
        caveats.append(
            "The test figure may be optimistic: the recordings name no person or day, so the test folders "
            "may hold the same ones as training. A `group` column or --pattern would tell."
        )
    if not tests and any(each.held_out for each in recordings):
        caveats.append("There is no test figure: the test folders hold only copies of training samples.")
    return Holdout(training, tests, copies, caveats)
