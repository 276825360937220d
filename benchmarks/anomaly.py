"""Watching machines with only normal data, beside three peers: anomaly.py [PART ...]

Needs FUSEWISE_DATA. fusewise has its defaults throughout, and is judged by `state`. Each peer scores spectral
features, averaged over 10 s, with the same rule for its threshold: twice as far from the median of held-out
scores as their 95th percentile. "At best" gives it the threshold that hindsight would pick.
"""

import logging
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.signal import welch
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

from field import write, write_config
from field_tasks import DATA, TASKS, Stream, Task, _other_side, fan_run
from fusewise.messages import ANOMALY, NORMAL, Anomaly, Decision, SensorFault, State
from fusewise.normal import chart, modes
from fusewise.replaying import replay
from fusewise.teaching.recorded import recorded_lesson
from fusewise.tools.teach import reach, send
from fusewise_training.export.graphs import mean
from fusewise_training.normal import features, threshold
from fusewise_training.train import train_normal

FAN = Task([("acc", "accelerometer", 3, "g")], 200, 400, 100)  # the window and hop that `probe` writes
SKAB = Task([(f"s{index}", "generic", 1, "counts") for index in range(8)], 1, 10, 1)
PEERS = {
    "K-means": lambda x: KMeans(min(32, len(x) // 20), random_state=0).fit(x),
    "Gaussian mixture": lambda x: GaussianMixture(1 + len(x) // 300, reg_covar=0.01, random_state=0).fit(x),
    "Isolation forest": lambda x: IsolationForest(random_state=0).fit(x),
}


def saved(task, values, path):
    return write(task, Stream(values, None, ""), path)


class Ours:
    def __init__(self, task, normal, home):
        self.task, self.home = task, Path(tempfile.mkdtemp(dir=home))
        (self.home / "normal").mkdir()
        self.config = write_config(task, self.home / "device.toml")
        for index, values in enumerate(normal):
            saved(task, values, self.home / f"normal/{index}.csv")
        self.modes = len(train_normal(self.config, self.home / "normal", report=False).seconds)

    def teach(self, values):
        path = saved(self.task, values, self.home / "lesson.csv")
        with reach(self.config, None, remote=False) as device:
            send(device, recorded_lesson(self.config, path, label=NORMAL)[0].encode())

    def alarms(self, values):
        """For each window."""
        self.said, found = list(replay(self.config, saved(self.task, values, self.home / "run.csv"))), []
        for message in self.said:
            if isinstance(message, Decision):
                found.append(bool(found and found[-1]))
            elif isinstance(message, State) and found:
                found[-1] = message.state == ANOMALY
        return np.array(found)

    def count(self, kind):
        return sum(isinstance(each, kind) for each in self.said)


class Peer:
    def __init__(self, make, task, normal):
        self.make, self.task, self.normal = make, task, list(normal)
        self.fit()

    def fit(self):
        xs, held = [self.features(each) for each in self.normal], []
        for fold in range(4):
            own = [np.arange(len(x)) * 4 // len(x) == fold for x in xs]
            self.fit_on(np.vstack([x[~rows] for x, rows in zip(xs, own, strict=True)]))
            held += [self.smoothed(x[rows]) for x, rows in zip(xs, own, strict=True)]
        self.fit_on(np.vstack(xs))
        self.middle, high = np.quantile(np.concatenate(held), [0.5, 0.95])
        self.spread = 2 * (high - self.middle)

    def fit_on(self, x):
        self.scaler = StandardScaler().fit(x)
        self.model = self.make(self.scaler.transform(x))

    def features(self, values):
        """Levels, deviations and, for vibration, a 64-point log spectrum of each channel."""
        x = np.lib.stride_tricks.sliding_window_view(values, self.task.window, 0)[:: self.task.hop]
        if self.task.rate < 10:
            return np.hstack([x.mean(2), x.std(2)])
        return np.hstack([x.std(2), np.log(welch(x, nperseg=64)[1] + 1e-12).reshape(len(x), -1)])

    def smoothed(self, x):
        z = self.scaler.transform(x)
        raw = (
            self.model.transform(z).min(1) if isinstance(self.model, KMeans) else -self.model.score_samples(z)
        )
        span = max(1, (10 * self.task.rate - self.task.window) // self.task.hop + 1)
        return pd.Series(raw).rolling(span, min_periods=1).mean().to_numpy()

    def teach(self, values):
        self.normal.append(values)
        self.fit()

    def scores(self, values):
        return (self.smoothed(self.features(values)) - self.middle) / self.spread

    def alarms(self, values):
        return self.scores(values) > 1


def watchers(task, normal, home):
    yield "fusewise", Ours(task, normal, home)
    yield from ((name, Peer(make, task, normal)) for name, make in PEERS.items())


def listed(values):
    return " ".join(f"{100 * each:.1f}" for each in values)


def fan(home, trained=60_000):
    """Its runs are bursts of 1 s with gaps between them, so every longer window has a seam."""

    def run(name):
        bursts = fan_run(name).reshape(-1, 200, 3)
        return (bursts - bursts.mean(1, keepdims=True)).reshape(-1, 3)

    normal = [run(f"{speed}_0_weight") for speed in ("off", "low", "med", "high")]
    unbalanced = [run(f"{speed}_1_weight") for speed in ("low", "med", "high")]
    later = [run("low-deploy"), run("low_0_weight-moving")]
    for name, watcher in watchers(FAN, [each[:trained] for each in normal], home):
        found = [watcher.alarms(each) for each in unbalanced]
        delays = [
            (int(each.argmax()) * FAN.hop + FAN.window) / FAN.rate if each.any() else None for each in found
        ]
        print(f"{name}: unbalanced at low, medium, high {listed(map(np.mean, found))}, after {delays} s")
        print("  from 60 s into each", listed(watcher.alarms(each[12_000:]).mean() for each in unbalanced))
        if isinstance(watcher, Ours):
            alarms = [each for each in watcher.said if isinstance(each, Anomaly)]
            print(
                f"  {watcher.modes} modes; {len(alarms)} alarms at high:",
                *alarms[0].changes if alarms else (),
            )
        else:
            limit = max(np.quantile(watcher.scores(each[trained:]), 0.99) for each in normal)
            print("  at best", listed((watcher.scores(each) > limit).mean() for each in unbalanced))
        print(
            "  the rest of off, low, medium, high",
            listed(watcher.alarms(each[trained:]).mean() for each in normal),
        )
        before = listed(watcher.alarms(each[12_000:]).mean() for each in later)
        for each in later:
            watcher.teach(each[:12_000])
        print(
            f"  later runs {before}; after 60 s of each",
            listed(watcher.alarms(each[12_000:]).mean() for each in later),
        )
        print("  unbalanced then", listed(watcher.alarms(each).mean() for each in unbalanced), flush=True)


def f1(said, truth):
    return 2 * (said & truth).sum() / (said.sum() + truth.sum()), said[~truth].mean()


def skab(home):
    """Its protocol: each run's first 400 rows train, every later row is scored, and the counts are pooled."""
    said, scores, truth, faults, changes, drills = {}, {}, [], 0, 0, []
    for index, path in enumerate(sorted(DATA.glob("skab/[ov]*/*.csv"))):
        table = pd.read_csv(path, sep=";")
        values, tested = table.iloc[:, 1:9].to_numpy(), table.iloc[401 - SKAB.window :, 1:9].to_numpy()
        truth.append(table.anomaly.to_numpy()[400:] > 0)
        for name, watcher in watchers(SKAB, [values[:400]], home):
            said.setdefault(name, []).append(watcher.alarms(tested))
            if isinstance(watcher, Peer):
                scores.setdefault(name, []).append(watcher.scores(tested))
            else:
                faults, changes = faults + watcher.count(SensorFault), changes + watcher.count(Anomaly)
                drills += broken(watcher, values[:400], [index % 8])
    truth = np.concatenate(truth)
    for name, own in said.items():
        print("SKAB, {}: F1 {:.3f}, false alarms {:.1%}".format(name, *f1(np.concatenate(own), truth)))
        if name in scores:
            own = np.concatenate(scores[name])
            print(
                f"  at best, with 13.5% false: F1 {f1(own > np.quantile(own[~truth], 0.865), truth)[0]:.3f}"
            )
    print(f"  fusewise: {changes} alarms and {faults} sensor faults in {len(said['fusewise'])} runs")
    print(
        "  a sensor frozen or unplugged, simulated: {} trials, {} told, {} machine alarms".format(
            *np.sum(drills, 0)
        )
    )


def broken(watcher, normal, channels):
    """The channels freeze, or are unplugged, from a quarter of the way in."""
    for value in (normal[len(normal) // 4, channels], np.nan):
        values = normal.copy()
        values[len(normal) // 4 :, channels] = value
        alarmed = watcher.alarms(values).any()
        yield 1, watcher.count(SensorFault) > 0, alarmed


def others(home):
    """No default was chosen on these: a nose's clean air, and legs on a treadmill and an exercise bike."""
    nose = TASKS["nose-elsewhere"]()
    cases = [("nose", replace(nose, hop=4), each, ["background"]) for each in nose.train + nose.test]
    leg = _other_side(27, 27)
    cases += [("leg", leg, each, ["c10", "c15"]) for each in leg.train + leg.test]
    rows = []
    for data, task, stream, labels in cases:
        runs = [stream.values[stream.labels == each] for each in labels]
        normal = [np.split(run, [2 * len(run) // 3]) for run in runs]
        odd = [stream.values[stream.labels == each] for each in sorted(set(stream.labels) - set(labels))]
        for name, watcher in watchers(task, [first for first, _ in normal], home):
            shares = [
                [watcher.alarms(each).mean() for each in own] for own in ([rest for _, rest in normal], odd)
            ]
            rows.append((data, name, *(100 * np.mean(each) for each in shares)))
    table = pd.DataFrame(rows, columns=["data", "method", "normal alarmed", "others alarmed"])
    print(table.groupby(["data", "method"], sort=False).mean().round(1))


def lengths(home):
    """The fan and SKAB again, in other windows, and the fan from shorter recordings."""
    with patch.dict(PEERS, clear=True):
        for window, hop in (100, 25), (200, 50), (200, 200), (800, 200):
            with patch.multiple(FAN, window=window, hop=hop):
                print(f"{window / FAN.rate:g} s windows, every {hop / FAN.rate:g} s")
                fan(home)
        print("trained on 120 s of each run")
        fan(home, 24_000)
        for window in (5, 20, 60):
            with patch.object(SKAB, "window", window):
                print(f"{window} s windows")
                skab(home)


def ablation(home):
    """The fan and SKAB again, each time without one learnt part."""
    parts = {
        "one mode": patch.object(modes, "MAX_MODES", 1),
        "no averaging": patch.object(chart, "smoothing", lambda *_: 1.0),
        "a plain mean of the segments": patch.object(features, "_steady", lambda power: mean(power, 2)),
        "no room for what wanders": patch.multiple(modes, MAX_SLACK=1.0, STRENGTH_SLACK=0.0),
        "the least threshold, not a held-out one": patch.object(threshold, "MARGIN", 0.0),
    }
    for name, without in parts.items():
        print(f"\n{name}")
        with without, patch.dict(PEERS, clear=True):
            fan(home)
            skab(home)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        for trial in sys.argv[1:] or ("fan", "skab", "others"):
            {"fan": fan, "skab": skab, "others": others, "lengths": lengths, "ablation": ablation}[trial](
                folder
            )
