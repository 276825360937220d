"""The model as a scikit-learn estimator over windows."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from fusewise.base.samples import Array, Windows
from fusewise.config import Config
from fusewise.config.inputs import Sensor, Source
from fusewise.config.kinds import FEATURES
from fusewise.errors import UserError
from fusewise.messages import class_name
from fusewise.model.loading import load_model, read_bundle
from fusewise.model.model import Readings
from fusewise_training import train
from fusewise_training.data.clips import Clip, check_enough
from fusewise_training.data.faults import FAULTS
from fusewise_training.features.training_set import assemble
from fusewise_training.fitting import shortlist


class TooFewSamplesError(UserError, ValueError):
    """A UserError to fusewise's callers, and the ValueError that scikit-learn expects."""


class FusewiseClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`x` is `[windows, channels, samples]`, or `[windows, channels]` where every sensor is `features`.
    With no `config`, it is a plain table, whose columns are taken as one such sensor.

    Rows are judged one by one, as scikit-learn expects, so there is no swapping: `architecture` is any name
    that `replay --pin` takes, and by default the one for healthy sensors. `architectures` is as for `train`.
    A gas channel's baseline is taken to be its first sample. After `fit`, `bundle_` holds the bytes of a
    bundle that a device can run with `config_`.
    """

    def __init__(
        self,
        config: Config | None = None,
        architecture: str | None = None,
        seed: int = 0,
        architectures: Sequence[str] | None = None,
    ) -> None:
        self.config, self.architecture, self.seed = config, architecture, seed
        self.architectures = architectures

    @classmethod
    def from_bundle(cls, config: Config, architecture: str | None = None) -> Self:
        """The config's bundle, ready to predict."""
        self = cls(config, architecture)
        self.config_, self.bundle_ = config, read_bundle(config)
        self.model_ = load_model(config, self.bundle_)
        if self.model_.manifest.normal:
            raise UserError(f"{config.bundle} scores a stream over time, not single windows; use `replay`")
        self.classes_ = np.unique(self.model_.classes)
        return self

    def fit(self, x: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows are in the order recorded. Without `groups`, inner folds are split in time."""
        shortlist.check_names(self.architectures)
        values, given = validate_data(self, x, y, dtype=np.float32, order="C", allow_nd=bool(self.config))
        check_classification_targets(given)
        config = self.config or _table_config(values.shape[1])
        windows, labels = _windows(config, values), _names(given)
        names = np.zeros(len(labels), int) if groups is None else np.asarray(groups)
        check_consistent_length(labels, names)
        cuts = [0, *np.flatnonzero((labels[1:] != labels[:-1]) | (names[1:] != names[:-1])) + 1, len(labels)]
        clips = [Clip(str(labels[a]), str(names[a]), windows).rows(slice(a, b)) for a, b in pairwise(cuts)]
        try:
            check_enough(config, clips, set(labels.tolist()))
        except UserError as error:
            raise TooFewSamplesError(str(error)) from error
        training_set = assemble(config, clips, 1, "default", self.seed, FAULTS)
        self.config_, self.bundle_ = (
            config,
            train.fit(training_set, self.architectures, "gain", self.seed).bundle,
        )
        self.model_ = load_model(config, self.bundle_)
        self.classes_ = np.sort(given[np.unique(labels, return_index=True)[1]])  # as `y` first spells each
        return self

    def read(self, x: ArrayLike) -> Readings:
        """Each window's features, and what the health graph makes of each sensor."""
        check_is_fitted(self, "model_")
        values = validate_data(self, x, reset=False, dtype=np.float32, order="C", allow_nd=bool(self.config))
        return self.model_.read(_windows(self.config_, values))

    def predict_proba(self, x: ArrayLike) -> Array:
        readings, model = self.read(x), self.model_
        choice = model.named(self.architecture) if self.architecture else model.default
        columns = np.array(model.classes)[:, None] == _names(self.classes_)
        return np.asarray(model.answer(choice, readings, ()).probabilities @ columns)

    def predict(self, x: ArrayLike) -> Array:
        best = self.predict_proba(x).argmax(1)
        return np.asarray(self.classes_[best])

    def score(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy, with `unknown` in any letter case as one class."""
        both = np.asarray(y), self.predict(x)
        true, predicted = (_names(each) if each.dtype.kind in "OU" else each for each in both)
        return float(accuracy_score(true, predicted, sample_weight=sample_weight))

    def __getstate__(self) -> dict[str, Any]:
        """onnxruntime's sessions cannot be pickled, so the model travels as its bundle."""
        return {name: value for name, value in super().__getstate__().items() if name != "model_"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "bundle_" in state:
            self.model_ = load_model(self.config_, self.bundle_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = bool(self.config)
        tags.input_tags.two_d_array = not self.config or self.config.window_samples == 1
        return tags


def _names(labels: Array) -> Array:
    """What the bundle calls each label."""
    return np.array([class_name(str(label)) for label in labels.ravel()])


def _table_config(width: int) -> Config:
    sensor = Sensor("table", FEATURES.name, tuple(f"x{column}" for column in range(width)))
    return Config("table", Path("table.fusewise"), (sensor,), (Source("-"),))


def _windows(config: Config, x: Array) -> Windows:
    values = np.atleast_3d(x)
    if values.shape[1:] != (wanted := (len(config.channels), config.window_samples)):
        raise ValueError(
            f"x must be [windows, {wanted[0]} channels, {wanted[1]} samples], not {values.shape}"
        )
    baseline = np.zeros_like(values[..., 0])
    baseline[:, config.signal.baselined] = values[:, config.signal.baselined, 0]
    present = np.ones((len(values), len(config.sensors)), np.float32)
    return Windows(values, present, baseline, np.arange(len(values), dtype=float))
