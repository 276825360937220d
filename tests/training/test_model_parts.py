import numpy as np
import pytest
from scipy.signal import welch
from scipy.spatial.transform import Rotation
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fusewise.config.inputs import Sensor
from fusewise.config.signal import Signal
from fusewise.model.confidence import temperature_scale
from fusewise.model.graph import Graph
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.graphs import build
from fusewise_training.features.extraction import feature_graph
from fusewise_training.features.spectra import log_spectrum
from fusewise_training.features.statistics import along_and_across
from fusewise_training.fitting.calibration import calibration_error, fit_inverse_temperature
from fusewise_training.members.discriminant import ShrinkageLda

SENSORS = [
    Sensor("acc", "accelerometer", ("a", "b", "c")),
    Sensor("gyro", "gyroscope", ("d", "e", "f")),
    Sensor("mag", "magnetometer", ("g",)),
    Sensor("nose", "gas", ("h", "i", "j")),
    Sensor("other", "generic", ("k", "l")),
    Sensor("given", "features", ("m", "n")),
]


@pytest.fixture(scope="module")
def features():
    signal = Signal(SENSORS, None, None)
    onnx, layout = feature_graph(signal, (0, 0, 1, 2, 3, 4), np.ones(14), 64, paper_only=False, seed=0)
    graph = Graph(onnx)
    return lambda values: graph(values.astype("f4"), values[..., 0].astype("f4")), layout


@pytest.mark.parametrize("length", [4, 64, 301])
@pytest.mark.parametrize("size", [0, 1e-9, 1, 1e12])
def test_features_of_every_kind_are_finite_at_any_length_and_size(features, length, size):
    extract, layout = features
    values = np.random.default_rng(0).uniform(-1, 1, (3, 14, length)) * size
    values[0] = values[0, :, :1]  # frozen
    x = extract(values)
    assert x.shape == (3, len(layout.owners)) and np.isfinite(x).all()


def test_only_joint_features_depend_on_another_sensor(features):
    extract, layout = features
    values = np.random.default_rng(0).normal(size=(2, 14, 64))
    changed = values.copy()
    changed[:, :3] += 1
    differ = np.flatnonzero((extract(values) != extract(changed)).any(0))
    assert {(layout.owners[c], layout.families[c]) for c in differ if layout.owners[c]} == {
        (1, family) for family in ("joint", "upright_moments", "upright_filter_bank", "upright_course")
    }


def test_the_parts_along_and_across_ignore_rotation():
    graph = Graph(build(lambda v: along_and_across(v, v), "signals", values=("N", 3, "T")))
    values = np.random.default_rng(0).normal(1, 1, (5, 3, 40))
    turned = Rotation.random(5, rng=0).as_matrix() @ values
    assert graph(turned.astype("f4")) == pytest.approx(graph(values.astype("f4")), abs=1e-4)


def test_the_linear_member_is_scikit_learns_discriminant():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 3
    x = (rng.normal(size=(3, 8))[y] * 0.5 + rng.normal(size=(600, 8))) @ rng.normal(size=(8, 8)) + 50
    ours = ShrinkageLda(shrinkage=0).fit(x.astype("f4"), y).predict_proba(x.astype("f4"))
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(x, y).predict_proba(x)
    assert temperature_scale(ours, 1 / SETTINGS.members.logit_scale) == pytest.approx(theirs, abs=5e-3)


@pytest.mark.parametrize("distortion", [0.1, 1, 5])
def test_calibration_undoes_over_and_under_confidence(distortion):
    rng = np.random.default_rng(0)
    true = rng.dirichlet([0.5] * 4, 6000) + 1e-3
    y = (true.cumsum(1) / true.sum(1, keepdims=True) < rng.random((6000, 1))).sum(1)
    said = temperature_scale(true, distortion)
    calibrated = temperature_scale(said, fit_inverse_temperature(said, y))
    assert calibration_error(calibrated.max(1), calibrated.argmax(1) == y) < 0.025
    assert (calibration_error(said.max(1), said.argmax(1) == y) > 0.1) == (distortion != 1)


@pytest.mark.parametrize("seed", range(3))
def test_invariant_features_ignore_how_the_board_is_turned(features, seed):
    extract, layout = features
    rng = np.random.default_rng(seed)
    values = rng.gamma(2, size=(4, 14, 64)) * rng.uniform(0.3, 2, (14, 1))
    turned = values.copy()
    turned[:, :6] = (Rotation.random(rng=rng).as_matrix() @ values[:, :6].reshape(4, 2, 3, 64)).reshape(
        4, 6, 64
    )
    same = np.isclose(extract(values), extract(turned), atol=2e-3, rtol=2e-3).all(0)
    assert same[sorted(layout.invariant)].all()
    assert set(layout.view("upright_filter_bank", "spectrum", sensors=[0, 1])) < layout.invariant
    assert same[list(layout.view("filter_bank", sensors=[0]))].mean() < 0.5


def test_the_spectrum_is_welchs():
    values = np.random.default_rng(0).normal(size=(3, 3, 640)) + np.sin(np.arange(640))
    ours = Graph(build(lambda v: log_spectrum(v, 32), "spectrum", values=("N", 3, "T")))(values.astype("f4"))
    centred = np.pad(values - values.mean(2, keepdims=True), [(0, 0), (0, 0), (16, 16)])
    theirs = welch(centred, nperseg=32, detrend=False, return_onesided=False)[1].sum(1)[:, :17]
    assert ours == pytest.approx(np.log(theirs) / 2, abs=1e-3)
