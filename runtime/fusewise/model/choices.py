"""From the sensors' conditions to the members that may speak."""

from collections.abc import Sequence
from typing import NamedTuple

from fusewise.base import samples
from fusewise.model.manifest import Design, Treatment

OK = "ok"
UNLIKE = "unlike_training"
AMBIGUOUS = (UNLIKE, "turned")  # a new activity can look like either
SILENT, MISSING, FROZEN, WRONG_UNIT = DEAD = (samples.SILENT, samples.MISSING, "frozen", "wrong_unit")
FAULTY = "faulty"  # what a member trained on every kind of fault stands in for
WITHOUT = "without"


class Choice(NamedTuple):
    """An architecture under a mask."""

    name: str
    design: Design
    treatment: Treatment
    weights: tuple[float, ...]


def choose(
    design: Design, treatment: Treatment, conditions: Sequence[str], sensors: Sequence[str]
) -> Choice | None:
    """None where the architecture cannot work under these conditions."""
    roles = [_role(design, treatment, sensor, condition) for sensor, condition in enumerate(conditions)]
    weights = tuple(
        float(all(roles[sensor] == (seat.stands_in_for or OK) for sensor in seat.sensors))
        for seat in design.seats
    )
    if not any(weights) or not (design.maskable or all(weights)):
        return None
    name = design.name
    for role in sorted(set(roles) - {OK}):
        who = "+".join(sensor for sensor, its in zip(sensors, roles, strict=True) if its == role)
        name += f"-without-{who}" if role == WITHOUT else f"-with-{role}-{who}"
    if name == design.name:
        treatment = "keep"
    elif set(roles) <= {OK, WITHOUT}:
        treatment = "drop"
    return Choice(name, design, treatment, weights)


def pinnable(designs: Sequence[Design], sensors: Sequence[str]) -> dict[str, Choice]:
    """Each architecture whole, and with any one sensor left out."""
    cases = [[SILENT if sensor == out else OK for sensor in sensors] for out in (None, *sensors)]
    choices = (choose(design, "keep", case, sensors) for case in cases for design in designs)
    return {choice.name: choice for choice in choices if choice}


def _role(design: Design, treatment: Treatment, sensor: int, condition: str) -> str:
    if condition in DEAD:
        return WITHOUT
    if condition == OK or treatment == "keep":
        return OK
    wanted = {"mend": (condition, FAULTY), "harden": (FAULTY,), "drop": ()}[treatment]
    offered = {seat.stands_in_for for seat in design.seats if sensor in seat.sensors}
    return next((role for role in wanted if role in offered), WITHOUT)
