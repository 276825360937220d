"""The ESP32 sketch, compiled for this machine against the mock headers in arduino/."""

import subprocess
from pathlib import Path

import numpy as np

from support.broker import needs

MOCKS, SKETCH = Path(__file__).with_name("arduino"), Path(__file__).parents[2] / "deploy/esp32_mpu6050"


@needs("g++")
def test_it_prints_true_values_or_nan_through_a_brown_out_and_a_loose_wire(tmp_path):
    build = ["g++", "-Wall", f"-I{MOCKS}", f"-I{SKETCH}", MOCKS / "main.cpp", "-o", tmp_path / "sketch"]
    subprocess.run(build, check=True)
    rows = np.loadtxt(subprocess.check_output(tmp_path / "sketch").splitlines(), delimiter=",", skiprows=1)
    millis, missing = rows[:, 0], np.isnan(rows[:, 1:]).all(axis=1)
    assert millis.tolist() == list(range(20, 4001, 20))
    assert np.unique(rows[~missing, 1:], axis=0).tolist() == [[0, 0, 1, 100, 0, 0]]
    for start, end in [(200, 1000), (1200, 2000), (2700, 4000)]:
        assert not missing[(start <= millis) & (millis < end)].any()
