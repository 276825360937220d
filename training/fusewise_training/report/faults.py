"""The table of fault drills: which differences are beyond noise, and whether swapping helps."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import stats

from fusewise.base.samples import Array
from fusewise_training.base.progress import in_parallel
from fusewise_training.evaluation.wording import counted, percent
from fusewise_training.fitting.intervals import paired
from fusewise_training.meta.labelling import ALPHA
from fusewise_training.report.drills import HEALTHY, Drill, Drills


class Cell(NamedTuple):
    adaptive: float  # accuracies
    fixed: float
    sign: int  # 1 where adaptive is better beyond noise, -1 where it is worse, and otherwise 0


@dataclass(frozen=True)
class FaultTable:
    columns: list[str]
    rows: dict[str, list[Cell | None]]  # by sensor; None where it cannot have the fault
    verdict: str


def fault_table(drills: Drills) -> FaultTable:
    sensors, episodes = drills.model.sensors, drills.episodes
    cases = [(0, HEALTHY), *product(range(len(sensors)), drills.faults)]
    healthy, *rest = in_parallel("Running the fault drills", lambda case: drills.run(*case), cases)
    assert healthy
    faulty = {
        (sensors[at], fault): drill for (at, fault), drill in zip(cases[1:], rest, strict=True) if drill
    }
    played = [healthy, *faulty.values()]
    well, *others = (
        Cell(drill.accuracy(drill.adaptive), drill.accuracy(drill.fixed), sign)
        for drill, sign in zip(played, signs([_leads(drill) for drill in played], episodes), strict=True)
    )
    cells = dict(zip(faulty, others, strict=True))
    rows = {name: [well, *(cells.get((name, fault)) for fault in drills.faults)] for name in sensors}
    return FaultTable([HEALTHY, *drills.faults], rows, _verdict(healthy, played[1:], others, episodes))


def signs(leads: list[Array], episodes: Array) -> list[int]:
    """For each drill's leads of 1, 0 or -1 in each window, the sign of their sum if it is beyond noise.

    A lead must hold both across episodes and across windows, allowing for how many drills are tested.
    """

    def p_value(own: Array) -> float:
        wins, losses = (own > 0).sum(), (own < 0).sum()
        by_window = 2 * stats.binom.cdf(min(wins, losses), wins + losses, 0.5)
        return float(min(1, max(paired(own, episodes), by_window)))

    adjusted = stats.false_discovery_control([p_value(own) for own in leads])
    return [int(np.sign(own.sum()) * (p < ALPHA)) for own, p in zip(leads, adjusted, strict=True)]


def _leads(drill: Drill) -> Array:
    return np.subtract(drill.correct(drill.adaptive), drill.correct(drill.fixed), dtype=int)


def _verdict(healthy: Drill, faulty: list[Drill], cells: list[Cell], episodes: Array) -> str:
    leads = np.sum([_leads(drill) for drill in faulty], axis=0)
    adaptive, fixed = (percent(float(each)) for each in np.mean(cells, axis=0)[:2])
    if not signs([leads], episodes)[0]:
        answer = "These drills cannot tell whether swapping helps"
    else:
        answer = "Swapping helps" if leads.sum() > 0 else "Swapping does harm"
    worst = min(faulty, key=lambda drill: drill.accuracy(drill.adaptive))
    better, worse = (sum(cell.sign == sign for cell in cells) for sign in (1, -1))
    clear = f"Of {counted(len(cells), 'drill')}, it is clearly better in {better} and worse in {worse}."
    return (
        f"{answer}: with a fault, fusewise averages {adaptive} and a fixed model {fixed}. "
        f"{clear if better or worse else 'No one drill shows a clear difference.'} "
        f"fusewise scores {percent(healthy.accuracy(healthy.adaptive))} with healthy sensors, "
        f"and least with {worst.title}: {percent(worst.accuracy(worst.adaptive))}."
    )
