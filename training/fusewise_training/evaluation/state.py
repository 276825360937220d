"""The scores of `state`, in words."""

from fusewise_training.evaluation.wording import counted, listed, percent, span
from fusewise_training.fitting.state import MIN_WINDOWS, StateScores, has_state_score
from fusewise_training.fitting.trained import Trained

LONGEST_LIST = 60  # characters; groups whose names take more are only counted
TOO_SHORT = f"not scored, since no unbroken stretch is {MIN_WINDOWS} windows long"


def held_out_states(trained: Trained) -> dict[str, StateScores | None]:
    """The scores, keyed by a phrase for the data that they are from. Empty unless windows slide."""
    training_set = trained.parts.training_set
    if not has_state_score(training_set.config):
        return {}
    fold = f"one held-out fold of {len(trained.parts.cache.tests)}"
    return {fold: trained.state} | ({"the test folders": trained.test_state} if training_set.tests else {})


def summary(where: str, state: StateScores | None) -> str:
    if not state:
        return f"State on {where}: {TOO_SHORT}."
    correct, wrong, unknown = shares(state)
    delay = "" if state.delay_s is None else f"; median delay {state.delay_s:.1f} s"
    return (
        f"State on {where}: correct {correct} of the time (95% interval {span(state.interval)}), "
        f"wrong {wrong}, unknown {unknown}\n"
        f"  Activities missed: {state.missed} of {state.activities}{delay}; "
        f"false changes: {state.false_changes}\n"
        f"  Scored: {extent(state)}"
    )


def shares(state: StateScores) -> list[str]:
    """Correct, wrong and unknown."""
    return [percent(share, state.interval) for share in (state.accuracy, state.wrong, state.unknown)]


def extent(state: StateScores) -> str:
    played, available = (f"{60 * hours:,.1f}" for hours in (state.hours, state.available_hours))
    minutes = played if played == available else f"{played} of {available}"
    stretches = f" in {state.stretches} stretches that each start as unknown" * (state.stretches > 1)
    if len(groups := listed(state.groups)) > LONGEST_LIST:
        groups = counted(len(state.groups), "group")
    return f"{minutes} labelled minutes{stretches}, from {groups}"
