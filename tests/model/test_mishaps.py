"""The whole pipeline, through the real JSON encoder, under any run of mishaps."""

import json
import os
from functools import cache

import msgspec
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise_training.train import train
from support.boards import ACC, csv_text, make_config

RATE, STEP_S = 20, 0.25
EXAMPLES = int(os.environ.get("FUSEWISE_EXAMPLES", 4))  # for each set-up; raise it for a longer search
GAS = {"name": "nose", "kind": "gas", "channels": ["mq"]}
SENSOR_OF_SOURCE = {1: [["acc", "nose"]], 2: [["acc"], ["nose"]]}
STALE_S = 8.5  # twice the longest deadline, and a step
CLOCKS = {
    "millis": lambda seconds, _: round(seconds * 1e3),
    "micros": lambda seconds, _: round(seconds * 1e6) % 2**32,
    "seconds": lambda seconds, _: int(seconds),
    "stuck": lambda *_: 0,
    "rubbish": lambda _, rng: rng.integers(10**6),
}


def signal(times, size, rng):
    """Every four seconds, a second of shaking and a whiff of gas."""
    active = (times % 4 > 3)[:, None]
    shake = size * np.sin(19 * times[:, None] + np.arange(3)) * active + [0, 0, 1]
    return (np.hstack([shake, 200 + 200 * size * active]) + rng.normal(0, 0.01, (len(times), 4))).round(3)


def config_of(sources=1, timed=False, trigger=None, **changes):
    columns = [[*ACC["channels"], "mq"]] if sources == 1 else [ACC["channels"], ["mq"]]
    return make_config(
        rate_hz=RATE,
        sensors=[ACC, GAS],
        sources=[{"url": f"port{i}", "columns": ["millis"] * timed + own} for i, own in enumerate(columns)],
        window={"length_s": 1.0, "hop_s": 0.5} | ({"trigger": trigger} if trigger else {}),
        state={"hold_s": 0, "min_confidence": 0},  # so that a state is named whenever it can be
        **changes,
    )


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Two bundles with no class in common."""

    @cache
    def model(*classes):
        folder, rng = tmp_path_factory.mktemp("mishaps"), np.random.default_rng(0)
        config = config_of(bundle=str(folder / "b.fusewise"))
        for size, name in enumerate(classes, 1):
            for take in range(2):
                rows = signal(np.arange(24 * RATE) / RATE, size, rng)
                (folder / f"{name}.{take}.csv").write_text(csv_text(rows, config.channels))
        train(config, folder, architectures=["blend", "pool"], faults=["noisy"], report=False)
        return load_model(config)

    return [model("gentle", "rough"), model("soft", "hard")]


class Board:
    def __init__(self, columns, timed):
        self.columns, self.timed = columns, timed
        self.clock, self.booted, self.rate_hz = "millis", -100.0, RATE
        self.plugged, self.talking = True, True
        self.well_at = -np.inf  # when it last sent samples at its proper rate

    def say(self, start, stop, rng):
        times = np.arange(np.ceil(start * self.rate_hz), np.ceil(stop * self.rate_hz)) / self.rate_hz
        if not (self.plugged and self.talking and len(times)):
            return b""
        self.well_at = stop if self.rate_hz == RATE else self.well_at
        rows = signal(times, 1, rng)[:, self.columns].tolist()
        stamps = [[CLOCKS[self.clock](time - self.booted, rng)] * self.timed for time in times]
        return "".join(",".join(map(str, a + b)) + "\n" for a, b in zip(stamps, rows, strict=True)).encode()


class Device(RuleBasedStateMachine):
    """Plays the daemon's part, and checks all that a subscriber would hear."""

    boards_index = st.integers(0, 1)

    def __init__(self, config, models):
        super().__init__()
        self.config, self.models, self.rng = config, models, np.random.default_rng(0)
        timed = "millis" in config.sources[0].columns
        columns = [slice(4)] if len(config.sources) == 1 else [slice(3), slice(3, 4)]
        self.boards = [Board(own, timed) for own in columns]
        self.pipeline = Pipeline(config, models[0])
        self.now = self.decided_at = 0.0
        self.seq, self.state, self.faulty, self.sensors = 0, "unknown", set(), {}
        self.wait(4.5)

    def board(self, index):
        return self.boards[index % len(self.boards)]

    def hear(self, messages):
        for message in messages:
            said = json.loads(msgspec.json.encode(message))
            if message.topic == "decision":
                assert said["seq"] == self.seq and 0 <= said["confidence"] <= 1
                self.seq, self.decided_at = self.seq + 1, self.now
            elif message.topic == "state":
                self.state = said["state"]
            elif message.topic == "health":
                self.sensors = said["sensors"]
                assert all(since <= self.now for since in said["since"].values())
            elif "sensor" in said:
                assert (said["event_type"] == "sensor_recovered") == (said["sensor"] in self.faulty)
                self.faulty ^= {said["sensor"]}

    def check(self):
        state, health = self.pipeline.state(self.now), self.pipeline.health(self.now)
        assert self.state == state.state and self.state in ("unknown", *self.pipeline.model.classes)
        assert self.sensors in ({}, health.sensors)
        assert state.degraded == any(condition != "ok" for condition in health.sensors.values())
        assert all(health.sensors[sensor] != "ok" for sensor in self.faulty)
        for board, sensors in zip(self.boards, SENSOR_OF_SOURCE[len(self.boards)], strict=True):
            assert board.plugged or self.faulty >= set(sensors)
        if self.state != "unknown" and self.config.trigger != "burst":
            assert self.now - max(board.well_at for board in self.boards) < STALE_S
            assert self.config.trigger or self.now - self.decided_at < STALE_S
        if self.state != "unknown" and not any(board.plugged and board.talking for board in self.boards):
            assert self.now - self.heard_at < 2.5

    def step(self, lost=None):
        self.now += STEP_S
        for index, board in enumerate(self.boards):
            if (chunk := board.say(self.now - STEP_S, self.now, self.rng)) and board is not lost:
                self.heard_at = self.now
                self.hear(self.pipeline.feed(index, chunk, self.now))
        self.hear(self.pipeline.tick(self.now))
        self.check()

    @rule(seconds=st.sampled_from([0.25, 1, 3, 10]))
    def wait(self, seconds):
        for _ in range(round(seconds / STEP_S)):
            self.step()

    @rule(index=boards_index, steps=st.integers(1, 6))
    def lose_lines(self, index, steps):
        for _ in range(steps):
            self.step(lost=self.board(index))

    @rule(index=boards_index, clock=st.sampled_from(list(CLOCKS)))
    def reset_or_reflash(self, index, clock):
        self.board(index).clock, self.board(index).booted = clock, self.now

    @rule(index=boards_index, rate_hz=st.sampled_from([0.4, 3, RATE]))
    def change_pace(self, index, rate_hz):
        self.board(index).rate_hz = rate_hz

    @rule(index=boards_index)
    def fall_silent_or_speak(self, index):
        self.board(index).talking ^= True

    @rule(index=boards_index)
    def unplug_or_replug(self, index):
        board, source = self.board(index), index % len(self.boards)
        board.plugged, board.booted = not board.plugged, self.now
        if board.plugged:
            self.pipeline.front_end.reset(source)
        else:
            self.hear(self.pipeline.close(source, self.now))

    @rule(index=boards_index, noise=st.binary(max_size=40))
    @precondition(lambda self: all(board.plugged and board.talking for board in self.boards))
    def garble(self, index, noise):
        self.hear(self.pipeline.feed(index % len(self.boards), noise, self.now))

    @rule(which=st.integers(0, 1))
    def reload(self, which):
        self.pipeline.replace(self.models[which])
        self.hear(self.pipeline.restate(self.now))
        self.check()

    @rule()
    def recover(self):
        """Whatever came before, and whatever their clocks do now, boards that send again are heard."""
        for index, board in enumerate(self.boards):
            if not board.plugged:
                self.unplug_or_replug(index)
            board.talking, board.rate_hz = True, RATE
        self.wait(10)
        before = self.seq
        self.wait(14 if self.config.trigger in ("onset", "exposure") else 8)
        assert self.seq - before >= (1 if self.config.trigger else 14)
        assert not {"silent", "missing"} & set(self.pipeline.health(self.now).sensors.values())


@pytest.mark.parametrize("trigger", [None, "motion", "burst", "onset", "exposure"])
@pytest.mark.parametrize("sources", [1, 2])
@pytest.mark.parametrize("timed", [False, True])
def test_nothing_raises_and_no_state_outlives_its_data(models, timed, sources, trigger):
    config = config_of(sources, timed, trigger)
    seeded = settings(
        derandomize=True,
        max_examples=EXAMPLES,
        stateful_step_count=20,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Device(config, models), settings=seeded)
