"""A gyroscope takes gravity only from its own board, and a board is worn as one."""

from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from fusewise.base.samples import Windows
from fusewise.model.graph import Graph
from fusewise_training.data.augmentation import AUGMENTED
from fusewise_training.data.boards import find_boards
from fusewise_training.data.clips import Clip
from fusewise_training.features.signals import gravity_references
from fusewise_training.features.training_set import assemble
from support.boards import make_config


def config_of(*sensors, sources=()):
    """Each is `name`, or `name=prefix` to name its channels too. Names with a g are gyroscopes."""
    tables = []
    for index, (name, _, prefix) in enumerate(sensor.partition("=") for sensor in sensors):
        channels = [prefix + axis if prefix else f"c{3 * index + n}" for n, axis in enumerate("xyz")]
        tables.append(
            {"name": name, "kind": "gyroscope" if "g" in name else "accelerometer", "channels": channels}
        )
    named = [{"url": name, "name": name} for name in sources] or [{"url": "-"}]
    return make_config(sensors=tables, sources=named, window={"length_s": 4})


def clip(*sensors, label="a"):
    values = np.float32(np.concatenate(sensors, axis=1))
    return Clip(label, "g", Windows(values, np.ones((20, len(sensors))), values[..., 0] * 0, np.arange(20)))


def limb(seed):
    """The accelerometer and gyroscope, each [20, 3, 200], of a board that sways."""
    rng = np.random.default_rng(seed)
    angles = 0.6 * np.sin(np.arange(4001)[:, None] / 50 * rng.uniform(1, 3, 3) + rng.uniform(0, 6, 3))
    poses = Rotation.from_rotvec(angles)
    both = poses[1:].inv().apply([0, 0, 1]), (poses[:-1].inv() * poses[1:]).as_rotvec() * 50
    return [(each + rng.normal(0, 0.1, each.shape)).reshape(20, 200, 3).transpose(0, 2, 1) for each in both]


def accelerometers(config, clips=()):
    names, ups = (
        [each.name for each in config.sensors],
        gravity_references(config.sensors, find_boards(config, clips)),
    )
    return {names[index]: names[up] for index, up in enumerate(ups) if up != index}


@pytest.mark.parametrize(
    ("sensors", "sources", "expected"),
    [
        ("acc=a gyro=g", "", {"gyro": "acc"}),
        ("accel=accel_ gyro=anglvel_", "", {"gyro": "accel"}),
        ("wrist_acc ankle_gyro", "", {}),
        ("acc ankle_gyro", "", {}),
        ("wrist_acc ankle_acc wrist_gyro", "", {"wrist_gyro": "wrist_acc"}),
        ("acc1 acc2 gyro1 gyro2", "", {"gyro1": "acc1", "gyro2": "acc2"}),
        ("acc=ankleAcc acc2=wristAcc gyro=wristGyr", "", {"gyro": "acc2"}),
        ("left right gyro", "", {}),
        ("acc=hip.a gyro=arm.g", "hip arm", {}),
        ("acc1=hip.a acc2=arm.a gyro=arm.g", "hip arm", {"gyro": "acc2"}),
    ],
)
def test_sources_and_names_pair_sensors_in_any_order(sensors, sources, expected):
    for order in permutations(sensors.split()):
        assert accelerometers(config_of(*order, sources=sources.split())) == expected


def test_the_data_pairs_what_names_do_not():
    (a, w), (b, _), (_, stray) = limb(0), limb(1), limb(2)
    assert accelerometers(config_of("left", "other", "gyro"), [clip(b, a, w)]) == {"gyro": "other"}
    assert accelerometers(config_of("acc", "gyro", "acc2"), [clip(b, w, a)]) == {"gyro": "acc2"}
    assert accelerometers(config_of("left", "other", "gyro"), [clip(a, b, stray)]) == {}
    assert accelerometers(config_of("left", "other", "gyro"), [clip(a, a, w)]) == {}


def test_features_and_wear_follow_the_same_boards():
    config, same = config_of("hip_acc", "arm_gyro", "arm_acc"), limb(0)[0]
    clips = [clip(same, same, same, label=label) for label in "ab"]
    training_set = assemble(config, clips, 1, "default", 0, ())
    windows = clips[0].windows
    hip, gyro, arm = np.split(
        training_set.altered(windows, AUGMENTED, np.random.default_rng(0)).values, 3, axis=1
    )
    assert np.array_equal(gyro, arm) and not np.allclose(gyro, hip, atol=0.05)

    graph, own = Graph(training_set.graph), list(training_set.table.layout.view(sensors=[1]))
    before = graph(windows.values, windows.baseline)[:, own]
    for tilted, borrowed in [(0, False), (6, True)]:
        after = graph(windows.values + np.eye(9, dtype="f4")[tilted, :, None], windows.baseline)[:, own]
        assert (after != before).any() == borrowed
