"""The device's meta-dataset: episodes of held-out windows, healthy or with injected faults."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusewise.adaptation.cusum import Cusum
from fusewise.adaptation.settings import ADAPTATION
from fusewise.adaptation.swapping import health_rows
from fusewise.base.samples import Array
from fusewise.model.choices import OK, SILENT, Choice, choose
from fusewise.model.manifest import BaselineStatistics, Option
from fusewise_training.architecture import Architecture
from fusewise_training.base.progress import in_parallel
from fusewise_training.base.settings import SETTINGS
from fusewise_training.features.training_set import TrainingSet
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.fitting.health.classifier import FaultClassifier
from fusewise_training.fitting.records import record_of

LENGTH = 2 * ADAPTATION.signature_windows  # windows


@dataclass(frozen=True)
class Episode:
    """As on the device, the signature knows only the windows before those that are scored."""

    rows: Array  # [W, D], for the signature
    healthy: bool  # no CUSUM raised an alarm
    choices: list[Choice | None]  # each option's mask; None where it cannot work
    answers: Array  # [options, windows, C]
    y: Array

    @property
    def accuracy(self) -> Array:
        usable = [choice is not None for choice in self.choices]
        return np.where(usable, (self.answers.argmax(2) == self.y).mean(1), np.nan)


def simulate_episodes(
    training_set: TrainingSet,
    cache: OutOfFoldCache,
    fault_classifier: FaultClassifier,
    baselines: Sequence[BaselineStatistics],
    architectures: Sequence[Architecture],
    options: Sequence[Option],
) -> list[Episode]:
    """Every window goes through the members, fusers and fault classifiers that never saw its group."""
    table, sensors = training_set.table, training_set.table.layout.sensors
    named = {architecture.name: architecture for architecture in architectures}
    records = {name: record_of(architecture, table.layout) for name, architecture in named.items()}
    members = {member for architecture in architectures for member in architecture.members}
    stretches = [slice(start, start + LENGTH) for start in range(0, len(table.y) - LENGTH + 1, LENGTH)]

    @functools.cache
    def choices(conditions: tuple[str, ...]) -> list[Choice | None]:
        return [choose(records[each.architecture], each.treatment, conditions, sensors) for each in options]

    def diagnose(fault_probabilities: Array, faults: Sequence[str]) -> tuple[str, ...]:
        cusums = [Cusum(baseline.cusum_settings, 1) for baseline in baselines]
        for row in fault_probabilities.tolist():
            for cusum, own, fault in zip(cusums, row, faults, strict=True):
                cusum.step(own, SILENT if fault == SILENT else None)
        return tuple(cusum.condition for cusum in cusums)

    def play(turn: int) -> list[Episode]:
        rng = np.random.default_rng([cache.seed, turn])
        faults = [_draw(len(sensors), [SILENT, *training_set.faults], rng) for _ in stretches]
        x = _inject(training_set, stretches, faults)
        fault_probabilities, _ = fault_classifier.predict(x)
        pasts = [
            slice(each.start, each.start + rng.integers(1, ADAPTATION.signature_windows + 1))
            for each in stretches
        ]
        found = [diagnose(fault_probabilities[past], its) for past, its in zip(pasts, faults, strict=True)]
        outputs = {member: cache.predict(member, x) for member in members}
        answers = []
        for index, option in enumerate(options):
            architecture = named[option.architecture]
            weights = np.ones((len(x), len(architecture.members)), np.float32)
            for stretch, conditions in zip(stretches, found, strict=True):
                if choice := choices(conditions)[index]:
                    weights[stretch] = choice.weights
            stacked = np.stack([outputs[member] for member in architecture.members], axis=1)
            answers.append(cache.fused(architecture, stacked, weights))
        every = np.stack(answers)
        futures = [slice(past.stop, stretch.stop) for past, stretch in zip(pasts, stretches, strict=True)]
        return [
            Episode(
                health_rows(fault_probabilities[past], its),
                set(its) == {OK},
                choices(its),
                every[:, future],
                table.y[future],
            )
            for past, future, given, its in zip(pasts, futures, faults, found, strict=True)
            if any(choices(its))
            and (
                set(its) != {OK} or set(given) == {OK} or rng.random() < SETTINGS.recommender.undetected_share
            )
        ]

    turns = range(int(np.clip(SETTINGS.recommender.episode_windows // len(table.y), 1, 8)))
    return [episode for some in in_parallel("Simulating faults", play, turns) for episode in some]


def _draw(sensors: int, kinds: Sequence[str], rng: np.random.Generator) -> list[str]:
    """Each sensor's fault. Neighbours tend to share a board, and so to fail together."""
    settings, draw = SETTINGS.recommender, rng.random()
    count = int(draw >= settings.healthy_share)
    if draw > 1 - settings.multiple_share:
        count = int(rng.integers(1, sensors + 1))
    first, shared = int(rng.integers(sensors)), str(rng.choice(kinds))
    faults = [OK] * sensors
    for sensor in range(first, first + count):
        faults[sensor % sensors] = shared if rng.random() < 0.7 else str(rng.choice(kinds))
    return faults


def _inject(training_set: TrainingSet, stretches: Sequence[slice], faults: Sequence[Sequence[str]]) -> Array:
    table = training_set.table
    owners = np.array(table.layout.owners)
    columns = [np.flatnonzero(owners == sensor) for sensor in range(len(table.layout.sensors))]
    x = table.x.copy()
    for stretch, its in zip(stretches, faults, strict=True):
        for own, fault in zip(columns, its, strict=True):
            if fault in table.altered:
                x[stretch, own] = table.altered[fault][stretch, own]
    return x
