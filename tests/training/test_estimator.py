import pickle

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

from fusewise.base.samples import Block
from fusewise.config.decisions import StateSettings
from fusewise.messages import State
from fusewise.model.bundle import pack, unpack
from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise_training.demo import simulation
from fusewise_training.demo.simulation import WINDOW
from fusewise_training.estimator import FusewiseClassifier
from support.settings import override


def windows(samples):
    return samples.reshape(-1, WINDOW, 6).transpose(0, 2, 1)


def test_a_bundle_is_a_scikit_learn_estimator(trained):
    samples, labels = trained.stream()
    estimator = FusewiseClassifier.from_bundle(trained.config)
    assert estimator.score(windows(samples), labels) == 1
    assert estimator.predict_proba(windows(samples)).sum(1) == pytest.approx(1, abs=1e-5)
    with pytest.raises(ValueError, match="6 channels, 100 samples"):
        estimator.predict(samples)


def test_the_estimator_fits_arrays_and_keeps_their_labels(trained):
    x = np.concatenate([windows(trained.stream(3, person)[0]) for person in range(3)])
    y = np.tile(np.repeat([30, 4, 100, 2, 11], 3), 3)
    estimator = clone(FusewiseClassifier(trained.config)).fit(x, y, groups=np.repeat(range(3), 15))
    assert estimator.score(windows(trained.stream(3)[0]), y[:15]) > 0.9
    again = pickle.loads(pickle.dumps(estimator))
    np.testing.assert_array_equal(again.predict_proba(x), estimator.predict_proba(x))


def test_a_loaded_bundle_is_pickled_without_its_file_and_cloned_unfitted(trained, tmp_path):
    config = replace(trained.config, bundle=trained.copy(tmp_path).with_name(trained.bundle.name))
    estimator, x = FusewiseClassifier.from_bundle(config, "pool"), windows(trained.stream(2)[0])
    saved = pickle.dumps(estimator)
    config.bundle.unlink()
    np.testing.assert_array_equal(pickle.loads(saved).predict_proba(x), estimator.predict_proba(x))
    with pytest.raises(NotFittedError):
        pickle.loads(pickle.dumps(clone(estimator))).predict(x)


def test_scikit_learns_checks(monkeypatch):
    override(monkeypatch, "windows", folds=2)  # the checks fit some sixty times
    override(monkeypatch, "health", trees=4)
    override(monkeypatch, "recommender", reuse=2)
    expected = {"check_fit2d_1feature": "it has three rows of one class, and fitting needs five of each"}
    results = check_estimator(
        FusewiseClassifier(architectures=["vote-sensors"]), expected_failed_checks=expected, on_skip=None
    )
    assert [each["check_name"] for each in results if each["status"] == "xfail"] == list(expected)
    assert sum(each["status"] == "passed" for each in results) > 45


def test_unknown_in_any_letter_case_is_the_bundles_background():
    y = np.tile(["Unknown", "Walk", "UNKNOWN", "Walk"], 6)
    x = np.random.default_rng(0).normal(size=(24, 3)) + 9 * (y == "Walk")[:, None]
    estimator = FusewiseClassifier(architectures=["vote-sensors"]).fit(x, y)
    assert unpack(estimator.bundle_)[0].classes == ("Walk", "unknown")
    assert estimator.predict(x[:3]).tolist() == ["Unknown", "Walk", "Unknown"]
    assert estimator.score(x, y) == 1


def test_a_bundle_that_spells_it_otherwise_has_a_background_too(trained):
    manifest, graphs = unpack(trained.bundle.read_bytes())
    classes = tuple(name.replace("resting", "Unknown") for name in manifest.classes)
    config = replace(trained.config, state=StateSettings(class_hold_s={"Unknown": 0}))
    pipeline = Pipeline(config, load_model(config, pack(replace(manifest, classes=classes), graphs)))
    samples = simulation.simulate("resting", 4, 0)
    messages = pipeline.push(Block(0, np.arange(len(samples)) / simulation.RATE_HZ, samples))
    states = [(each.state, each.reason) for each in messages if isinstance(each, State)]
    assert states == [("unknown", "background")]
