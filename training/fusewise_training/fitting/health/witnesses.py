"""A sensor that is merely odd is blamed only if another one looks as usual.

If all are odd together, something new is happening, such as rest after training on walking alone.
"""

from collections.abc import Sequence

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise.base.samples import Array
from fusewise.model.choices import UNLIKE
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.graphs import floats, ints, largest, smallest, take, total
from fusewise_training.features.paper import END
from fusewise_training.features.statistics import LEVEL_COLUMN, SPREAD_COLUMN
from fusewise_training.features.training_set import TrainingSet

MERELY_ODD = ("offset", "wrong_scale", "turned", UNLIKE)  # a new activity can look like these conditions


class Witnesses:
    """For one sensor: who can vouch for the activity, when it can vouch itself, and what it cannot read."""

    def __init__(self, training_set: TrainingSet, sensor: int, rows: Array, nearest: Array) -> None:
        """`nearest` has the distances of healthy rows from the nearest class."""
        settings, sensors, boards = SETTINGS.health, training_set.config.sensors, training_set.boards
        alike = [
            index
            for index, other in enumerate(sensors)
            if index != sensor
            and other.traits.motion == sensors[sensor].traits.motion
            and not other.traits.multiplicative
        ]
        self.peers = [index for index in alike if boards[index] == boards[sensor]] or alike
        self.typical_below = float(np.quantile(nearest, 0.97)) + settings.witness_margin
        diagnostics = training_set.table.layout.view("diagnostics", sensors=[sensor])
        self.columns = [diagnostics[LEVEL_COLUMN], diagnostics[SPREAD_COLUMN]]
        level, spread = training_set.table.x[rows[:, None], self.columns].T
        # As logarithms: the least and greatest size of its mean, and its greatest deviation.
        margin = np.log(settings.impossible_factor)
        self.least, self.most = (
            [-np.inf] * 2,
            [max(level.max(), spread.max()) + margin, spread.max() + margin],
        )
        if sensors[sensor].traits.gravity and np.median(level) > np.median(
            spread
        ):  # gravity is not filtered out
            low, high = np.quantile(level, [0.01, 0.99])
            self.least[0], self.most[0] = low - settings.gravity_tolerance, high + settings.gravity_tolerance


def need_witnesses(
    rows: Var, features: Var, witnesses: Sequence[Witnesses | None], conditions: Sequence[str]
) -> Var:
    """In `rows[N, S, K + C]`, give the probability of an oddity back to "ok" unless it is borne out."""
    known = [each or next(filter(None, witnesses)) for each in witnesses]  # fills the place of a gas sensor
    peers = np.array([np.isin(range(len(known)), each.peers) for each in known])
    probabilities, distances = (
        op.slice(rows, ints(a), ints(b), ints(2)) for a, b in ((0, len(conditions)), (len(conditions), END))
    )
    slack = op.sub(floats([each.typical_below for each in known]), smallest(distances, 2))
    sizes = take(features, [each.columns for each in known])
    least, most = floats([each.least for each in known]), floats([each.most for each in known])
    impossible = largest(op.cast(op.or_(op.less(sizes, least), op.greater(sizes, most)), to=np.float32), 2)
    # A peer that reads what no motion could give also rules out a new activity.
    telling = op.unsqueeze(op.max([op.sigmoid(op.mul(slack, floats(5))), impossible]), ints(1))
    exempt = floats([each is None for each in witnesses])
    borne_out = op.unsqueeze(
        op.max([largest(op.mul(telling, floats(peers)), 2), impossible, exempt]), ints(2)
    )
    excused = op.mul(
        op.mul(probabilities, floats(np.isin(conditions, MERELY_ODD))), op.sub(floats(1), borne_out)
    )
    returned = op.mul(total(excused, 2, keep=True), floats(np.arange(len(conditions)) == 0))
    return op.concat([op.add(op.sub(probabilities, excused), returned), distances], axis=2)
