"""A new kind of sensor is one row in the table of kinds."""

import pytest

from fusewise.config import load_config
from fusewise.config.kinds import KINDS, Kind
from fusewise.messages import Decision, SensorFault
from fusewise_training.demo import simulation
from fusewise_training.train import train
from support.streams import GYRO, accuracy, during, only, run


def train_as(kind, folder):
    """The simulated IMU, with its gyroscope declared to be of this kind."""
    folder.mkdir()
    text = simulation.CONFIG.format(port="-").replace('"gyroscope"', f'"{kind}"')
    (folder / "device.toml").write_text(text)
    config = load_config(folder / "device.toml")
    data = simulation.write_recordings(folder / "data", range(2), 6)
    train(config, data, architectures=["blend", "pool"], faults=["noisy"], report=False)
    return config


@pytest.mark.parametrize(
    ("new", "known"),
    [
        (Kind("geophone", motion=True), "magnetometer"),
        (Kind("load_cell", baseline=True), "gas"),
        (Kind("spectrum", tabular=True), "features"),
    ],
    ids=lambda each: getattr(each, "name", each),
)
@pytest.mark.usefixtures("briefly")
def test_a_new_kind_trains_and_runs_as_a_known_one_with_its_traits(
    new, known, trained, tmp_path, monkeypatch
):
    monkeypatch.setitem(KINDS, new.name, new)
    config = train_as(new.name, tmp_path / "new")
    reference = train_as(known, tmp_path / "known")
    samples, labels = trained.stream()
    samples[during(20, 30), GYRO] = float("nan")
    messages = run(config, samples)
    assert accuracy(messages, labels) > 0.8
    assert [fault.sensor for fault in only(SensorFault, messages)] == ["gyro"]
    assert only(Decision, messages) == only(Decision, run(reference, samples))
