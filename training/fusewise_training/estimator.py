"""The model as a scikit-learn estimator over windows."""

from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted

from fusewise.config import Config
from fusewise.model.loading import load_model
from fusewise.model.model import Readings
from fusewise.samples import Array, Windows
from fusewise_training import train
from fusewise_training.dataset import assemble
from fusewise_training.examples import Clip, check_enough
from fusewise_training.meta.faults import FAULTS


class FusewiseClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`x` is `[windows, channels, samples]`, or `[windows, channels]` where every sensor is `features`.

    Rows are judged one by one, as scikit-learn expects, so there is no swapping: `architecture` is any name
    that `replay --pin` takes, and by default the one for healthy sensors. A gas channel's baseline is taken
    to be its first sample. After `fit`, `bundle_` holds the bytes of a bundle that a device can run.
    """

    def __init__(self, config: Config, architecture: str | None = None, seed: int = 0) -> None:
        self.config, self.architecture, self.seed = config, architecture, seed

    @classmethod
    def from_bundle(cls, config: Config, architecture: str | None = None) -> Self:
        """The config's bundle, ready to predict."""
        self = cls(config, architecture)
        self.model_ = load_model(config)
        self.classes_ = np.array(self.model_.classes)
        return self

    def fit(self, x: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows are in the order recorded. Without `groups`, inner folds are split in time."""
        windows, labels = self._windows(x), np.asarray(y)
        names = np.zeros(len(labels), int) if groups is None else np.asarray(groups)
        check_consistent_length(windows.values, labels, names)
        cuts = [0, *np.flatnonzero((labels[1:] != labels[:-1]) | (names[1:] != names[:-1])) + 1, len(labels)]
        clips = [Clip(str(labels[a]), str(names[a]), windows).rows(slice(a, b)) for a, b in pairwise(cuts)]
        self.classes_ = np.unique(labels)
        check_enough(self.config, clips, set(map(str, self.classes_)))
        dataset = assemble(self.config, clips, 1, "default", self.seed, FAULTS)
        self.bundle_ = train.fit(dataset, None, "gain", self.seed).bundle
        self.model_ = load_model(self.config, self.bundle_)
        return self

    def read(self, x: ArrayLike) -> Readings:
        """Each window's features, and what the health graph makes of each sensor."""
        check_is_fitted(self)
        return self.model_.read(self._windows(x))

    def predict_proba(self, x: ArrayLike) -> Array:
        readings, model = self.read(x), self.model_
        choice = model.named(self.architecture) if self.architecture else model.default
        order = [model.classes.index(str(name)) for name in self.classes_]
        return model.answer(choice, readings, ()).probabilities[:, order]

    def predict(self, x: ArrayLike) -> Array:
        best = self.predict_proba(x).argmax(1)
        return np.asarray(self.classes_[best])

    def _windows(self, x: ArrayLike) -> Windows:
        config = self.config
        values = np.atleast_3d(check_array(x, dtype=np.float32, order="C", allow_nd=True))
        if values.shape[1:] != (wanted := (len(config.channels), config.window_samples)):
            raise ValueError(
                f"x must be [windows, {wanted[0]} channels, {wanted[1]} samples], not {values.shape}"
            )
        gas = np.array([sensor.kind == "gas" for sensor in config.sensors for _ in sensor.channels])
        present = np.ones((len(values), len(config.sensors)), np.float32)
        return Windows(values, present, values[..., 0] * gas, np.arange(len(values), dtype=float))
