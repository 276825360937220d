"""A simulated machine with an accelerometer and a gyroscope, and a device that watches it."""

import numpy as np
from msgspec.structs import replace

from fusewise.base.samples import Block
from fusewise.config import load_config
from fusewise.messages import Decision, Event, State
from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise_training.train import train_normal

RATE, ACC, GYRO = 100, slice(0, 3), slice(3, 6)
OFF, SLOW, FAST = 0, 11, 19  # turns a second
CHANNELS = ["ax", "ay", "az", "gx", "gy", "gz"]
CONFIG = f"""\
name = "fan"
bundle = "fan.fusewise"
rate_hz = {{rate}}
sources = [{{{{ url = "/dev/null", columns = {CHANNELS} }}}}]
sensors = [
    {{{{ name = "acc", kind = "accelerometer", unit = "g", channels = {CHANNELS[ACC]} }}}},
    {{{{ name = "gyro", kind = "gyroscope", unit = "rad/s", channels = {CHANNELS[GYRO]} }}}},
]
{{window}}
"""


def running(seconds, speed=SLOW, seed=0, rate=RATE):
    """Samples `[n, 6]`: gravity, noise, and the speed with its second harmonic."""
    rng = np.random.default_rng([seed, round(100 * speed)])
    angle = 2 * np.pi * speed * np.arange(round(seconds * rate))[:, None] / rate + rng.uniform(0, 6, 6)
    shaking = (0.06 * np.sin(angle) + 0.02 * np.sin(2 * angle)) * bool(speed)
    return shaking + rng.normal(0, 0.01, angle.shape) + [0, 0, 1, 0, 0, 0]


def humming(seconds, channel=1, hz=35, size=0.03, seed=9, rate=RATE):
    """The slow machine, with a tone that it should not have."""
    samples = running(seconds, seed=seed, rate=rate)
    samples[:, channel] += size * np.sin(2 * np.pi * hz * np.arange(len(samples)) / rate)
    return samples


def broken(samples, how, sensor=ACC):
    samples = samples.copy()
    own = samples[:, sensor]
    own[:] = {
        "frozen": own[0],
        "silent": np.nan,
        "dead_axis": own * (np.arange(own.shape[1]) % 3 > 0),
        "wrong_scale": own * 2,
    }[how]
    return samples


def save(path, samples, channels=CHANNELS):
    np.savetxt(path, samples, "%.6g", ",", header=",".join(channels), comments="")
    return path


def learn(folder, runs, length_s=1, hop_s=1, rate=RATE, more=""):
    """Writes the folder's device.toml and recordings, and trains on them."""
    (folder / "normal").mkdir(parents=True)
    window = f"[window]\nlength_s = {length_s}\nhop_s = {hop_s}\n{more}"
    (folder / "device.toml").write_text(CONFIG.format(rate=rate, window=window))
    for index, samples in enumerate(runs):
        save(folder / f"normal/{index}.csv", samples)
    return train_normal(load_config(folder / "device.toml"), folder / "normal", report=False)


class Watch:
    """A pipeline, and all that it has said. `settings` replace the config's sections."""

    def __init__(self, trained, **settings):
        self.config = replace(trained.config, **settings)
        self.pipeline = Pipeline(self.config, load_model(self.config, trained.bundle))
        self.said, self._count = [], 0

    def play(self, *runs):
        """The states that it passes through meanwhile."""
        before, samples = len(self.said), np.vstack(runs).astype(np.float32)
        times = (self._count + np.arange(len(samples))) / self.config.signal.rate_hz
        self._count += len(samples)
        self.said += self.pipeline.push(Block(0, times, samples))
        states = [each.state for each in self.said[before:] if isinstance(each, State)]
        return [each for at, each in enumerate(states) if states[at - 1 : at] != [each]]

    @property
    def state(self):
        return self.pipeline.state(0).state

    @property
    def scores(self):
        return np.array([each.anomaly for each in self.all(Decision)])

    def all(self, kind=Event):
        return [each for each in self.said if isinstance(each, kind)]
