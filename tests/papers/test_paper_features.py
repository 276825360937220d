import numpy as np
import pytest
from scipy.signal import lfilter

from fusewise.model.graph import Graph
from fusewise_training.export.graphs import build
from fusewise_training.features.paper import gas, motion
from fusewise_training.meta.signature import signature

MOTION = Graph(build(motion, "features", values=("N", 3, "T")))
GAS = Graph(build(gas, "features", values=("N", 2, "T"), baseline=("N", 2)))
SIGNATURE = Graph(build(signature, "signature", rows=("N", "K", 4)))


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("length", [2, 3, 150])
def test_motion_matches_numpy(length):
    windows = noise(5, 3, length) + 2
    for w, got in zip(windows.astype(float), MOTION(windows), strict=True):
        size, r = np.linalg.norm(w, axis=0), np.corrcoef(w)
        rest = [r[0, 1], r[1, 2], r[2, 0], size.mean(), size.std(), size.sum(), np.abs(np.diff(size)).mean()]
        np.testing.assert_allclose(got, [*w.mean(1), *w.std(1), *w.max(1), *rest], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("level", [0, 9.81, -16384.3])
def test_a_frozen_sensor_has_no_spread_and_no_correlation(level):
    got = MOTION(np.full((1, 3, 150), level, np.float32))[0]
    assert np.isfinite(got).all()
    assert not got[[3, 4, 5, 9, 10, 11, 13, 15]].any()


@pytest.mark.parametrize("length", [2, 60, 20_000])
def test_gas_matches_numpy(length):
    values, baseline = noise(3, 2, length).cumsum(2) + 500, noise(3, 2) + 500
    got = GAS(values, baseline).reshape(6, 8)
    for x, base, row in zip(values.reshape(6, -1).astype(float), baseline.ravel(), got, strict=True):
        averages = np.array([lfilter([a], [1, a - 1], np.diff(x)) for a in (0.001, 0.01, 0.1)])
        expected = [max(x - base, key=abs), x.max() / base, *averages.max(1), *averages.min(1)]
        np.testing.assert_allclose(row, expected, rtol=1e-3, atol=1e-6)


def test_a_dead_gas_sensor_gives_zeros():
    assert not GAS(np.zeros((1, 2, 9), np.float32), np.zeros((1, 2), np.float32)).any()


@pytest.mark.parametrize("count", [1, 2, 10, 333])
def test_signature_matches_numpy(count):
    rows = noise(3, count, 4)
    parts = [rows.mean(1), rows.std(1), rows.max(1), rows.min(1), *np.percentile(rows, [25, 50, 75], axis=1)]
    np.testing.assert_allclose(SIGNATURE(rows), np.hstack(parts), atol=1e-5)
