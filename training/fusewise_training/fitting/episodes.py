"""The device's meta-dataset: episodes of held-out windows in trouble, as the device would meet them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from fusewise.adaptation.cusum import Cusum
from fusewise.adaptation.health import HealthState
from fusewise.adaptation.mounting import MountingMonitor
from fusewise.adaptation.settings import ADAPTATION
from fusewise.adaptation.swapping import member_evidence, signature_rows
from fusewise.base.samples import Array, Windows
from fusewise.model.choices import SILENT, Choice, choose
from fusewise.model.graph import Graph
from fusewise.model.manifest import BaselineStatistics, Option
from fusewise.model.model import extract
from fusewise_training.architecture import Architecture
from fusewise_training.base.progress import in_parallel
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data import troubles
from fusewise_training.data.clips import joined
from fusewise_training.features.training_set import TrainingSet
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.fitting.health.classifier import FaultClassifier
from fusewise_training.fitting.mounting import BoardModel
from fusewise_training.fitting.records import record_of


@dataclass(frozen=True)
class Episode:
    """As on the device, the signature knows no window after the first that is scored."""

    trouble: str
    rows: Array  # [W, D], for the signature
    choices: list[Choice | None]  # each option's mask; None where it cannot work
    answers: Array  # [options, windows, C]
    y: Array

    @property
    def accuracy(self) -> Array:
        usable = [choice is not None for choice in self.choices]
        return np.where(usable, (self.answers.argmax(2) == self.y).mean(1), np.nan)


@dataclass(frozen=True)
class Simulator:
    """Every window goes through the members, fusers and monitors that never saw its group."""

    training_set: TrainingSet
    cache: OutOfFoldCache
    fault_classifier: FaultClassifier
    baselines: Sequence[BaselineStatistics]
    boards: Sequence[BoardModel]
    architectures: Sequence[Architecture]  # the default first
    options: Sequence[Option]

    def episodes(self) -> list[Episode]:
        folds = range(len(self.cache.tests))
        return [each for some in in_parallel("Simulating trouble", self._fold, folds) for each in some]

    def _fold(self, fold: int) -> list[Episode]:
        training_set, cache = self.training_set, self.cache
        rng = np.random.default_rng([cache.seed, fold])
        extractor = Graph(training_set.graph, arena=True, few_shapes=True)
        signal, records = training_set.config.signal, tuple(board.record for board in self.boards)
        source = troubles.Troubles(signal, training_set.spread, training_set.boards, training_set.faults)
        graphs = {name: Graph(onnx) for board in self.boards for name, onnx in board.graphs(fold).items()}
        played = []
        for rows, stretch in self._stretches(fold, rng):
            kind, windows = source.draw(stretch, rng)
            moved = [tuple[int, ...]()] * len(rows)
            if kind == troubles.REMOUNTED:  # a search is slow, and finds nothing in the other kinds
                windows, mountings = MountingMonitor(signal, records, graphs, 1).follow(windows)
                moved = [each.provisional for each in mountings]
            past = int(rng.integers(1, min(ADAPTATION.signature_windows, len(rows)) + 1))
            unchanged = np.array_equal(windows.values, stretch.values)
            x = cache.table.x[rows] if unchanged else extract(extractor, windows)
            played.append((kind, rows, past, x, windows.present[0], moved[past - 1]))

        x = np.concatenate([each[3] for each in played])
        stops = np.cumsum([len(each[1]) for each in played]).tolist()
        fault_probabilities, distances = self.fault_classifier.read(fold, x)
        named = {architecture.name: architecture for architecture in self.architectures}
        used = {member for option in self.options for member in named[option.architecture].members}
        outputs = {member: cache.fitted[member][fold].probabilities(x) for member in used}
        stacked = {
            name: np.stack([outputs[member] for member in named[name].members], axis=1)
            for name in {option.architecture for option in self.options}
        }
        evidence = member_evidence(distances, stacked[self.architectures[0].name])
        choices = functools.cache(self._choices)
        conditions, seen = [], []
        for (_, rows, past, _, present, remounted), stop in zip(played, stops, strict=True):
            seen.append(slice(stop - len(rows), stop - len(rows) + past))
            conditions.append(self._diagnose(fault_probabilities[seen[-1]], present, remounted))
        answers = np.empty((len(self.options), len(x), distances.shape[2]), np.float32)
        for index, option in enumerate(self.options):
            own = stacked[option.architecture]
            masks = [
                choice.weights if (choice := choices(its)[index]) else (1,) * own.shape[1]
                for its in conditions
            ]
            weights = np.array(masks, np.float32).repeat(np.diff(stops, prepend=0), axis=0)
            answers[index] = cache.fusers(named[option.architecture])[fold](own, weights)
        return [
            Episode(
                kind,
                signature_rows(fault_probabilities[before], evidence[before], its),
                choices(its),
                answers[:, before.stop - 1 : stop],
                cache.table.y[rows[past - 1 :]],
            )
            for (kind, rows, past, *_), before, its, stop in zip(played, seen, conditions, stops, strict=True)
            if any(choices(its))
        ]

    def _stretches(self, fold: int, rng: np.random.Generator) -> list[tuple[Array, Windows]]:
        """Rows of the fold that follow each other and have one length, and their windows."""
        training_set, settings = self.training_set, SETTINGS.recommender
        config, overlap, test = (
            training_set.config,
            training_set.overlap,
            np.flatnonzero(self.cache.tests[fold]),
        )
        windows = [
            clip.windows.rows(slice(at, at + 1)) for clip in training_set.clips for at in range(len(clip))
        ]
        wanted = min(
            settings.episode_windows,
            settings.reuse * len(windows) // overlap,
            settings.episode_values // (len(config.channels) * config.window_samples),
        )
        found = []
        for first in rng.integers(len(test), size=1 + wanted * len(test) // len(windows) // settings.length):
            rows = test[(first + overlap * np.arange(settings.length)) % len(test)]
            own = np.array(list(next(groupby(rows, lambda row: windows[row].values.shape))[1]))
            found.append((own, joined([windows[row] for row in own])))
        return found

    def _diagnose(
        self, fault_probabilities: Array, present: Array, remounted: Sequence[int]
    ) -> tuple[str, ...]:
        cusums = [Cusum(baseline.cusum_settings, 1) for baseline in self.baselines]
        for row in fault_probabilities.tolist():
            for cusum, own, share in zip(cusums, row, present, strict=True):
                cusum.step(own, None if share else SILENT)
        return (
            HealthState(tuple(cusum.condition for cusum in cusums), (False,) * len(cusums))
            .remounted(remounted)
            .conditions
        )

    def _choices(self, conditions: tuple[str, ...]) -> list[Choice | None]:
        layout = self.cache.table.layout
        records = {each.name: record_of(each, layout) for each in self.architectures}
        return [
            choose(records[each.architecture], each.treatment, conditions, layout.sensors)
            for each in self.options
        ]
