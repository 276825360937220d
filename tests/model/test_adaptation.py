from types import SimpleNamespace

import numpy as np
import pytest

from fusewise.adaptation.cusum import Cusum
from fusewise.adaptation.debounce import Debouncer
from fusewise.adaptation.flatline import FlatlineDetector
from fusewise.adaptation.swapping import Swapper
from fusewise.config.decisions import StateSettings
from fusewise.config.inputs import Sensor
from fusewise.config.signal import Signal
from fusewise.model.choices import choose
from fusewise.model.manifest import (
    ArchitectureRecord,
    BaselineStatistics,
    CusumSettings,
    MemberRecord,
    Option,
)
from fusewise.model.model import Readings

HEALTHY, NOISY, TURNED = [1, 0, 0], [0, 1, 0], [0, 0, 1]
TOLERANCES = {"noisy": CusumSettings(1, 4), "turned": CusumSettings(3, 8)}

POOL = ArchitectureRecord(
    "pool",
    (
        MemberRecord("a", "", (0,)),
        MemberRecord("b", "", (1,)),
        MemberRecord("a", "", (0,), "noisy"),
        MemberRecord("a", "", (0,), "faulty"),
    ),
    "",
    maskable=True,
)
JOINT = ArchitectureRecord("joint", (MemberRecord("ab", "", (0, 1)),), "", maskable=True)


def conditions_after(rows, pace=1):
    cusum, seen = Cusum(TOLERANCES, pace), []
    for row in rows:
        cusum.step(*((HEALTHY, row) if isinstance(row, str) else (row,)))
        seen.append(cusum.condition + "!" * cusum.faulty)
    return seen


def test_a_plain_fault_is_acted_on_at_once_and_announced_when_it_lasts():
    assert conditions_after([HEALTHY, *[NOISY] * 4, HEALTHY, HEALTHY]) == [
        "ok",
        *["noisy"] * 3,
        "noisy!",
        "noisy!",
        "ok",
    ]


def test_a_condition_that_misleads_needs_more_evidence():
    assert conditions_after([TURNED, TURNED, HEALTHY, TURNED, TURNED, TURNED]) == [*["ok"] * 5, "turned"]


def test_overlapping_windows_do_not_count_twice():
    assert conditions_after([NOISY] * 10, pace=0.1) == [*["ok"] * 9, "noisy"]


def test_a_sensor_that_comes_and_goes_stays_out():
    assert conditions_after(["silent", HEALTHY, "silent", HEALTHY, HEALTHY]) == [*["silent!"] * 4, "ok"]


@pytest.mark.parametrize("seed", range(20))
def test_whatever_came_before_a_healthy_sensor_is_cleared(seed):
    rng = np.random.default_rng(seed)
    past = ["frozen" if rng.random() < 0.1 else rng.dirichlet([0.3] * 3).tolist() for _ in range(60)]
    assert conditions_after([*past, HEALTHY, HEALTHY, HEALTHY])[-1] == "ok"


@pytest.mark.parametrize(
    ("treatment", "conditions", "name", "weights"),
    [
        ("mend", ("ok", "ok"), "pool", (1, 1, 0, 0)),
        ("keep", ("noisy", "ok"), "pool", (1, 1, 0, 0)),
        ("mend", ("noisy", "ok"), "pool-with-noisy-a", (0, 1, 1, 0)),
        ("mend", ("unlike_training", "ok"), "pool-with-faulty-a", (0, 1, 0, 1)),
        ("harden", ("noisy", "noisy"), "pool-with-faulty-a-without-b", (0, 0, 0, 1)),
        ("drop", ("noisy", "ok"), "pool-without-a", (0, 1, 0, 0)),
        ("keep", ("ok", "frozen"), "pool-without-b", (1, 0, 0, 0)),
    ],
)
def test_conditions_become_a_mask_and_a_name(treatment, conditions, name, weights):
    choice = choose(POOL, treatment, conditions, "ab")
    assert (choice.name, choice.weights) == (name, weights)


def test_an_architecture_that_needs_a_dead_sensor_is_not_eligible():
    assert choose(JOINT, "keep", ("ok", "silent"), "ab") is None
    rigid = ArchitectureRecord("stack", POOL.members[:2], "", maskable=False)
    assert choose(rigid, "drop", ("noisy", "ok"), "ab") is None


def test_the_recommender_must_insist_before_a_healthy_device_swaps():
    def names(leads):
        advice = iter(leads)

        def recommender(rows):
            return np.array([[0, next(advice, leads[-1])]])

        recommender.input_width = 4
        model = SimpleNamespace(
            sensors=["a", "b"],
            architectures={"joint": JOINT, "pool": POOL},
            default=choose(JOINT, "keep", ("ok", "ok"), "ab"),
            recommender=recommender,
            manifest=SimpleNamespace(
                options=[Option("joint", "keep"), Option("pool", "keep")], swap_margin=0.04
            ),
        )
        readings = Readings(None, np.array([[HEALTHY, HEALTHY]]), np.zeros((1, 2, 3)), np.ones((1, 1, 3)))
        swapper = Swapper(model)
        chosen = [swapper.step(readings, 0, ("ok", "ok")).name for _ in range(40)]
        return [name for name, before in zip(chosen, [None, *chosen], strict=False) if name != before]

    assert names([0.05]) == ["joint"]
    assert names([0.5, 0, 0.5, 0]) == ["joint"]
    assert names([0.5, 0.5, 0.01]) == ["joint", "pool"]
    assert names([0.5, 0.5, -0.01]) == ["joint", "pool", "joint"]


def test_a_gas_sensor_may_be_flat_for_minutes_but_not_for_ever():
    flatline = FlatlineDetector(
        Signal([Sensor("mq", "gas", ("mq",))], None, None),
        [BaselineStatistics({}, 300, 0, True, {}, (0.5, 2))],
        hop_s=60,
    )
    assert [row[0] for row in flatline.classify(np.ones((7, 1, 60)))] == ["resting"] * 5 + ["frozen"] * 2
    assert flatline.classify(np.array([[[1, 1.1]], [[0, 0]]])) == [[None], ["frozen"]]  # it never read zero


def test_a_gyroscope_that_can_rest_flat_is_frozen_only_while_the_device_moves():
    sensors = [Sensor("acc", "accelerometer", ("a",)), Sensor("gyro", "gyroscope", ("g",))]
    baselines = [
        BaselineStatistics({}, None, 0.02, False, {1: 0.1}, (0, 1)),
        BaselineStatistics({}, None, 0, True, {0: 0.05}, (0, 1)),
    ]
    still, moving, alive = [[0, 0.02], [0, 0]], [[0, 0.9], [0, 0]], [[0, 0.02], [0, 0.01]]
    verdicts = FlatlineDetector(Signal(sensors, None, None), baselines, 1).classify(
        np.array([still, moving, still, alive, still])
    )
    assert [row[1] for row in verdicts] == ["resting", "frozen", "frozen", None, "resting"]


def states(text, **settings):
    debouncer = Debouncer(StateSettings(hold_s=2, **settings), usual_s=2)
    return "".join(debouncer.step((letter, None), 1)[0][0] for letter in text)


def test_a_blip_does_not_change_the_state():
    assert states("aaabaabbb") == "uaaaaaabb"


def test_a_soak_is_not_finished():
    assert states("wwffffwwfffffff", class_hold_s={"f": 6}) == "uwwwwwwwwwwwwff"


def test_a_hold_for_unknown_may_be_in_any_letter_case():
    debouncer = Debouncer(StateSettings(class_hold_s={"Unknown": 4}), usual_s=2)
    debouncer.force(("a", None))
    assert [debouncer.step(("unknown", "novel"), 1)[0] for _ in range(4)] == ["a", "a", "a", "unknown"]


def test_a_blip_does_not_restart_a_long_hold():
    assert states("wwffffxfff", class_hold_s={"f": 6}) == "uwwwwwwwwf"


def test_a_state_does_not_outlive_its_support():
    assert states("aabcbcbcbc") == "uaaaaaaauu"
