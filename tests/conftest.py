import fcntl
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from fusewise.config import load_config
from fusewise_training.demo import simulation

STRANGER = 100  # a simulated person who is not in the training data

# Files that take long, roughly the longest first, so that no worker is left with one at the end. The drills
# lead because they need `training` itself, and so their worker should be the one that trains it.
FIRST = [
    "training/test_drills.py",
    "test_end_to_end.py",
    "operations/test_deploy.py",
    "inputs/test_commands.py",
    "inputs/test_device_configs.py",
    "training/test_train.py",
    "model/test_mishaps.py",
    "training/test_estimator.py",
    "training/test_kinds.py",
    "training/test_report_page.py",
    "training/test_teaching_gas.py",
    "training/test_state_scores.py",
]


def pytest_collection_modifyitems(items):
    ranks = {Path(__file__).parent / name: rank for rank, name in enumerate(FIRST)}
    items.sort(key=lambda item: ranks.get(item.path, len(ranks)))


@dataclass
class Device:
    """A trained simulated IMU. Its folder is shared by all tests: use `copy` to change anything."""

    config_path: Path
    recordings: Path

    @property
    def config(self):
        return load_config(self.config_path)

    @property
    def bundle(self):
        return self.config.bundle

    def copy(self, folder, port="/dev/null", extra=""):
        """A config in `folder`, with its own copy of the bundle and `extra` TOML at its end."""
        (folder / self.bundle.name).write_bytes(self.bundle.read_bytes())
        path = folder / "device.toml"
        path.write_text(simulation.CONFIG.format(port=port) + extra)
        return path

    @staticmethod
    def stream(each=6, person=STRANGER):
        """Samples `[n, 6]` with `each` windows of every activity, and each window's true label."""
        samples = np.vstack([simulation.simulate(name, each, person) for name in simulation.ACTIVITIES])
        return samples, [name for name in simulation.ACTIVITIES for _ in range(each)]


@pytest.fixture(scope="session")
def training(tmp_path_factory):
    """What `train` gives, with every default. Each worker that asks pays for it, so prefer `trained`."""
    from fusewise_training.train import train

    folder = tmp_path_factory.mktemp("training")
    path = folder / "device.toml"
    path.write_text(simulation.CONFIG.format(port="/dev/null"))
    recordings = simulation.write_recordings(folder / "recordings", range(4), windows=14)
    return train(load_config(path), recordings, report=False)


@pytest.fixture(scope="session")
def trained(request, tmp_path_factory):
    """The files of that training, from whichever worker needs them first."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if hasattr(request.config, "workerinput") else own) / "trained"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            config = request.getfixturevalue("training").parts.training_set.config
            shutil.copytree(config.bundle.parent, folder)
    return Device(folder / "device.toml", folder / "recordings")


@pytest.fixture
def briefly(monkeypatch):
    """Every step of training runs, on fewer windows, folds, episodes and trees than the defaults."""
    from support.settings import override

    override(monkeypatch, "windows", max_overlap=2, folds=3)
    override(monkeypatch, "recommender", reuse=8)
    override(monkeypatch, "members", trees=10)


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("FUSEWISE_DATA")):
        pytest.skip("FUSEWISE_DATA is not set, so the public datasets are not at hand")
    return Path(folder)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The test runs in an empty folder."""
    monkeypatch.chdir(tmp_path)
