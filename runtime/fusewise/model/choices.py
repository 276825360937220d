"""From the sensors' conditions to a mask over an architecture's members."""

from collections.abc import Sequence
from typing import NamedTuple

from fusewise.base import samples
from fusewise.model.manifest import (
    DROP,
    KEEP,
    USE_FAULT_AUGMENTED,
    USE_SPECIALIST,
    ArchitectureRecord,
    Treatment,
)

OK = "ok"
UNLIKE = "unlike_training"
REMOUNTED = "remounted"  # healthy, but its signal is turned back by a guess that has not settled
SOUND = (OK, REMOUNTED)
AMBIGUOUS = (UNLIKE, "turned")  # a new activity can look like either
SILENT, MISSING, FROZEN, WRONG_UNIT = DEAD = (samples.SILENT, samples.MISSING, "frozen", "wrong_unit")
FAULTY = "faulty"  # the `specialist_for` of a fault-augmented member, which saw every kind of fault
WITHOUT = "without"
UPRIGHT = "upright"  # the architecture that ignores how boards are mounted


class Choice(NamedTuple):
    """An architecture under a mask."""

    name: str
    architecture: ArchitectureRecord
    treatment: Treatment
    weights: tuple[float, ...]


def choose(
    architecture: ArchitectureRecord, treatment: Treatment, conditions: Sequence[str], sensors: Sequence[str]
) -> Choice | None:
    """None where the architecture cannot work under these conditions."""
    roles = [_role(architecture, treatment, sensor, condition) for sensor, condition in enumerate(conditions)]
    weights = tuple(
        float(all(roles[sensor] == (member.specialist_for or OK) for sensor in member.sensors))
        for member in architecture.members
    )
    if not any(weights) or not (architecture.maskable or all(weights)):
        return None
    name = architecture.name
    for role in sorted(set(roles) - {OK}):
        who = "+".join(sensor for sensor, its in zip(sensors, roles, strict=True) if its == role)
        name += f"-without-{who}" if role == WITHOUT else f"-with-{role}-{who}"
    if name == architecture.name:
        treatment = KEEP
    elif set(roles) <= {OK, WITHOUT}:
        treatment = DROP
    return Choice(name, architecture, treatment, weights)


def pinnable(architectures: Sequence[ArchitectureRecord], sensors: Sequence[str]) -> dict[str, Choice]:
    """Each architecture whole, and with any one sensor left out."""
    cases = [[SILENT if sensor == out else OK for sensor in sensors] for out in (None, *sensors)]
    choices = (choose(architecture, KEEP, case, sensors) for case in cases for architecture in architectures)
    return {choice.name: choice for choice in choices if choice}


def _role(architecture: ArchitectureRecord, treatment: Treatment, sensor: int, condition: str) -> str:
    """Which members may read this sensor: the ordinary ones (OK), a specialist's condition, or WITHOUT."""
    if condition in DEAD:
        return WITHOUT
    if condition in SOUND or treatment == KEEP:
        return OK
    wanted = {USE_SPECIALIST: (condition, FAULTY), USE_FAULT_AUGMENTED: (FAULTY,), DROP: ()}[treatment]
    offered = {member.specialist_for for member in architecture.members if sensor in member.sensors}
    return next((role for role in wanted if role in offered), WITHOUT)
