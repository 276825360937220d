"""What keeps the daemon's memory small."""

import subprocess
import sys

import numpy as np
import pytest

from fusewise.base.statistics import median
from fusewise_training.demo.simulation import simulate, waving, write_csv
from support.boards import fusewise

REPLAY = """import sys
from fusewise.config import load_config
from fusewise.replaying import replay
said = [getattr(each, "label", "") for each in replay(load_config(sys.argv[1]), sys.argv[2])]
print("waving" in said, "numpy.ma" in sys.modules)"""


@pytest.mark.parametrize("shape", [(1,), (2,), (7,), (4, 3), (5, 3)])
def test_the_median_is_numpys(shape):
    values = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(median(values), np.median(values, axis=0))


def test_lessons_and_repairs_import_no_masked_arrays(trained, tmp_path):
    path = trained.copy(tmp_path)
    fusewise("teach", path, write_csv(tmp_path / "waving.csv", waving(5, 0)))
    offset = simulate("walking", 12, 1) + np.repeat([0, 3], 3) * simulate("walking", 12, 1)[:, 3:].std()
    stream = write_csv(tmp_path / "stream.csv", np.vstack([offset, waving(4, 1)]))
    assert subprocess.check_output([sys.executable, "-c", REPLAY, path, stream], text=True) == "True False\n"
