"""A wrong gain, and a gyroscope's offset, are undone."""

import numpy as np
import pytest

from fusewise.adaptation.repair import GAINS, Repair
from fusewise.messages import Decision, SensorFault, SensorRecovered, State
from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise_training.demo.simulation import simulate
from support.streams import ACC, GYRO, accuracy, during, only, push, run


@pytest.mark.parametrize(
    ("sensor", "channels", "gain", "offset", "condition"),
    [
        ("acc", ACC, 4, 0, "wrong_scale"),
        ("acc", ACC, 0.3, 0, "wrong_scale"),
        ("gyro", GYRO, 5, 0, "wrong_scale"),
        ("gyro", GYRO, 1, [1.5, -2, 1], "offset"),
    ],
)
def test_the_repaired_signal_is_used_and_the_fault_still_told(
    trained, sensor, channels, gain, offset, condition
):
    samples, labels = trained.stream()
    healthy = only(Decision, run(trained.config, samples))
    samples[during(8, 22), channels] = samples[during(8, 22), channels] * gain + offset
    messages = run(trained.config, samples)
    assert accuracy(messages, labels) == 1
    assert [(each.sensor, each.condition) for each in only(SensorFault, messages)] == [(sensor, condition)]
    assert only(SensorRecovered, messages) and "unknown" not in [each.state for each in only(State, messages)]
    during_fault = only(Decision, messages)[10:22]
    assert all(each.degraded for each in during_fault)
    assert np.mean([each.architecture == f"blend-with-repaired-{sensor}" for each in during_fault]) > 0.6
    assert [each.confidence for each in during_fault] == pytest.approx(
        [each.confidence for each in healthy[10:22]], abs=0.05
    )


def test_a_repair_leaves_the_callers_windows_and_a_pin_alone(trained):
    samples = np.float32(trained.stream()[0] * [4, 4, 4, 1, 1, 1])
    before = samples.copy()
    assert (
        "repaired"
        in only(Decision, push(Pipeline(trained.config, load_model(trained.config)), samples))[
            -1
        ].architecture
    )
    assert np.array_equal(samples, before)
    assert {each.architecture for each in only(Decision, run(trained.config, samples, "blend"))} == {"blend"}


@pytest.mark.parametrize("pinned", [None, "blend"], ids=["adapting", "changed while pinned"])
@pytest.mark.parametrize(
    ("channels", "gains", "offsets"),
    [(ACC, (4, 0.3), (0, 0)), (GYRO, (1, 1), ([1.5, -2, 1], [-2, 1, 1.5]))],
    ids=["gain", "offset"],
)
def test_a_repair_follows_a_fault_that_changes(trained, channels, gains, offsets, pinned):
    names = ["resting", "stairs", "cycling", "running", "walking", "walking", "walking", "walking"]
    samples = np.vstack([simulate(name, 8, 100 + index) for index, name in enumerate(names)])
    for rows, gain, offset in zip((during(2, 36), during(36, 64)), gains, offsets, strict=True):
        samples[rows, channels] = samples[rows, channels] * gain + offset
    pipeline = Pipeline(trained.config, load_model(trained.config))
    for first, last, pin in ((0, 34, None), (34, 38, pinned), (38, 64, None)):
        pipeline.pin(pin)
        messages = push(pipeline, samples[during(first, last)], during(first, last).start)
    late = only(Decision, messages)[-16:]
    assert all("repaired" in each.architecture and each.label == "walking" for each in late)
    assert np.mean([each.novel for each in late]) < 0.2


def test_few_gains_are_tried_once_one_fits(trained):
    config, model, tried = trained.config, load_model(trained.config), []
    summarise = model.graphs[name := model.manifest.boards[0].summary]
    model.graphs[name] = lambda values: tried.append(len(values)) or summarise(values)
    repair = Repair(model, config.signal, model.manifest.boards[0], 0, "wrong_scale")
    windows = np.float32(simulate("walking", 30, 100)).reshape(30, -1, 6).transpose(0, 2, 1)
    for window in windows:
        tried.clear()
        repaired = repair.step(window * np.float32([4, 4, 4, 1, 1, 1])[:, None], 1)
    assert repaired == pytest.approx(windows[-1], rel=0.08)
    assert sum(tried) < len(GAINS) / 4
