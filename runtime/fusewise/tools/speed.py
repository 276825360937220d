"""How long a decision takes on this machine."""

import time
from statistics import median

import numpy as np

from fusewise.base.samples import Windows
from fusewise.config import Config
from fusewise.model.model import Model
from fusewise.pipeline import Pipeline

ROUNDS = 50


def seconds_per_window(config: Config, model: Model) -> float:
    """The median for the windows of the bundle's self-test, one at a time, as they come on a device."""
    values, baseline = (signal.array() for signal in model.manifest.graphs["features"].inputs)
    known = Windows(values, np.ones((len(values), len(model.sensors))), baseline, np.zeros(len(values)))
    pipeline, spent = Pipeline(config, model), []
    for window in known.split(1) * ROUNDS:
        start = time.perf_counter()
        pipeline.decide(window)
        spent.append(time.perf_counter() - start)
    return median(spent)
