"""The fixed models that the demo is compared with.

Each is one of the bundle's own, kept to throughout. So it has had the same recordings and augmentation, and a
remounted board's signal is turned back for it too.
"""

from pathlib import Path
from typing import NamedTuple

from fusewise.config import Config
from fusewise.messages import Decision
from fusewise.model.loading import load_model
from fusewise.replaying import replay
from fusewise_training.demo import script
from fusewise_training.fitting.playback import decisions
from fusewise_training.report.drills import Drill

FOREST = "aggregation"  # one forest on all features, which is what most people would train


class Fixed(NamedTuple):
    forest: list[Decision]
    best: list[Decision]  # while the gyroscope is frozen


def fixed_models(config: Config, recording: Path) -> Fixed:
    def score(run: list[Decision]) -> int:
        return sum(run[seq].label == script.TRUTH[seq] for seq in script.FROZEN)

    names = [architecture.name for architecture in load_model(config).manifest.architectures]
    runs = {name: decisions(list(replay(config, recording, pin=name))) for name in names}
    return Fixed(runs[FOREST], max(runs.values(), key=score))


def verdict(drill: Drill, fixed: Fixed) -> str:
    ours, best, forest = map(drill.accuracy, (drill.adaptive, fixed.best, fixed.forest))
    return (
        f"While the gyroscope was frozen, accuracy was {ours:.0%} for fusewise, {best:.0%} for the best "
        f"fixed model ({fixed.best[0].architecture}, picked with hindsight) and {forest:.0%} for a fixed "
        "forest. All had the same training, and the data was simulated."
    )
