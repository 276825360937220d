"""Accuracy when sensors fail, drift or meet something new: robustness.py [PART ...] [--seeds 3] [--tuning]

Everything adaptive goes through `train` and `replay` with defaults. Needs FUSEWISE_DATA; `peers` needs the
bench extra. `--tuning` keeps to the training people, and is what the defaults were chosen on.
"""

import argparse
import logging
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from scipy.spatial.transform import Rotation

import breakage
import public
from fusewise.base.samples import Windows
from fusewise.messages import Decision, SensorFault, State, Swap
from fusewise.model.loading import load_model
from fusewise.model.manifest import DROP, USE_SPECIALIST
from fusewise.model.model import Model
from fusewise.replaying import replay
from fusewise_training.data.faults import FAULTS
from fusewise_training.estimator import FusewiseClassifier
from fusewise_training.fitting.calibration import calibration_error
from fusewise_training.fitting.playback import decisions, play
from fusewise_training.train import train
from peers import fit_peers, rule


class Device:
    """Trained on a task's training people."""

    def __init__(self, task, folder, seed, **options):
        self.task, self.folder = task, Path(tempfile.mkdtemp(dir=folder))
        self.config = task.config(self.folder)
        train(
            self.config, task.train.write_recordings(self.folder / "data"), seed=seed, report=False, **options
        )

    def replay(self, windows):
        """Each field of the decisions as an array, and the swaps and alarms."""
        messages = list(replay(self.config, self.task.write_stream(self.folder / "stream.csv", windows)))
        decided = decisions(messages)
        assert len(decided) == len(windows)
        result = {
            key: np.array([getattr(each, key) for each in decided]) for key in Decision.__struct_fields__
        }
        states = ["unknown"]
        for message in messages:
            if isinstance(message, Decision):
                states.append(states[-1])
            elif isinstance(message, State):
                states[-1] = message.state
        result["state"] = np.array(states[1:])
        return result | {
            kind: sum(isinstance(message, kind) for message in messages) for kind in (Swap, SensorFault)
        }

    def labels(self, model, windows):
        """By another model, and without a file."""
        count = len(windows)
        cut = Windows(windows, np.ones((count, 2), "f4"), np.zeros((count, 6), "f4"), np.arange(count))
        return np.array([each.label for each in decisions(play(self.config, model, [cut]))])

    def fixed(self, windows):
        """The labels of everything that `--pin` takes."""
        model = FusewiseClassifier.from_bundle(self.config)
        readings = model.read(windows)
        return {
            name: model.classes_[model.model_.answer(choice, readings, ()).labels]
            for name, choice in model.model_.pinnable.items()
        }


def usual_device(task, folder, seed):
    return memo((task.name, seed), lambda: Device(task, folder, seed))


def streams(task, seed, kinds=breakage.KINDS, sensors=None):
    """For each sensor and kind: its name, the kind, the stream, and which of its windows are faulty."""
    rng, trained, tested = np.random.default_rng(seed), task.train.windows, task.test.windows
    for index, sensor in enumerate(task.sensors):
        where = slice(3 * index, 3 * index + 3)
        spread = np.sqrt(trained[:, where].var((0, 2)).mean())
        for kind, fault in kinds.items() if not sensors or sensor in sensors else ():
            yield sensor, kind, *breakage.break_stream(tested, where, fault, spread, rng)


def faults(task, folder, seed, note):
    device, truth = usual_device(task, folder, seed), task.test.labels
    said = device.replay(task.test.windows)
    right = said["label"] == truth
    note("healthy", right)
    note("healthy: calibration error x 100", calibration_error(said["confidence"], right))
    note("healthy: novel", said["novel"])
    note("healthy: swaps in 200 windows", said[Swap] / len(truth) * 2)
    hours = len(truth) * task.windows.shape[2] / task.rate_hz / 3600
    note("healthy: false sensor_fault in 2 hours", said[SensorFault] / hours / 50)
    healthy = device.fixed(task.test.windows)
    for name in ("blend", "vote-hardened"):
        note(f"healthy, fixed at {name}", healthy[name] == truth)
    errors = defaultdict(list)
    for sensor, kind, windows, faulty in streams(task, seed):
        family = "eight familiar kinds" if kind in breakage.FAMILIAR else "five never injected"
        answers = {"adaptive": device.replay(windows)["label"]} | device.fixed(windows)
        for name, labels in answers.items():
            errors[name].append(np.mean(labels != truth))
        scores = {name: (answers[name] == truth)[faulty] for name in ("adaptive", "blend", "vote-hardened")}
        scores["told which to drop"] = (healthy[f"pool-without-{sensor}"] == truth)[faulty]
        for name, score in scores.items():
            note(f"faulty, {family}: {name}", score)
            note(f"faulty, all kinds: {name}", score)
        note(f"  {sensor} {kind}: adaptive", scores["adaptive"])
    adaptive = np.mean(errors.pop("adaptive"))
    best = min(errors, key=lambda name: np.mean(errors[name]))
    note("half faulty: adaptive", 1 - adaptive)
    note("half faulty: the best fixed, in hindsight", 1 - np.mean(errors[best]))
    note("half faulty: fewer errors than the best fixed", 1 - adaptive / np.mean(errors[best]))
    rng = np.random.default_rng(seed)
    for _ in range(4):
        windows, faulty = breakage.break_stream(task.test.windows, slice(None), breakage.whole_board, 0, rng)
        said = device.replay(windows)
        wrong = said["label"] != truth
        note("board turned: wrong", wrong[faulty])
        note("board turned: wrong and not flagged", (wrong & ~said["novel"] & ~said["degraded"])[faulty])


def ablation(task, folder, seed, note):
    """What is left with fewer kinds injected, or none, or with the papers' features."""
    variants = {
        "no fault training": {"faults": ()},
        "without turned, spiky, dead_axis": {"faults": set(FAULTS) - {"turned", "spiky", "dead_axis"}},
        "paper features": {"features": "paper"},
    }
    for name, options in variants.items():
        device, truth = Device(task, folder, seed, **options), task.test.labels
        note(f"{name}: healthy", device.replay(task.test.windows)["label"] == truth)
        for _, kind, windows, faulty in streams(task, seed):
            family = "eight familiar kinds" if kind in breakage.FAMILIAR else "five never injected"
            note(f"{name}: faulty, {family}", (device.replay(windows)["label"] == truth)[faulty])


def rules(task, folder, seed, note):
    """The recommender beside the simplest rules that could replace it."""
    device, truth = usual_device(task, folder, seed), task.test.labels
    learnt = load_model(device.config)
    models = {"the recommender": learnt}
    for name, treatment in (("always the fault's specialist", USE_SPECIALIST), ("always drop", DROP)):
        models[name] = Model(
            replace(learnt.manifest, **rule(learnt.manifest, treatment)), learnt.graphs, "rule"
        )
        models[name].recommender = None
    for _, kind, windows, faulty in streams(task, seed):
        family = "eight familiar kinds" if kind in breakage.FAMILIAR else "five never injected"
        for name, model in models.items():
            note(f"{name}: faulty, {family}", (device.labels(model, windows) == truth)[faulty])


def remounting(task, folder, seed, note):
    """Each held-out person wears the board at another random angle."""
    device, test, rng = usual_device(task, folder, seed), task.test, np.random.default_rng(seed)
    model, windows = load_model(device.config), test.windows.copy()
    people = [test.groups == person for person in np.unique(test.groups)]
    for own in people:
        turn = Rotation.random(rng=rng).as_matrix()
        windows[own] = (turn @ windows[own].reshape(own.sum(), 2, 3, -1)).reshape(own.sum(), 6, -1)
    alone = [device.replay(windows[own])["label"] == test.labels[own] for own in people]
    note("a new device for each person", np.concatenate(alone))
    note("one device, handed on", device.replay(windows)["label"] == test.labels)
    unrepaired = Model(replace(model.manifest, boards=()), model.graphs, "unrepaired")
    note("not turned back", device.labels(unrepaired, windows) == test.labels)
    note("not turned back, fixed at upright", device.fixed(windows)["upright"] == test.labels)


def rest(task, folder, seed, note):
    """Trained on the three kinds of walking alone. Each held-out person starts a new device."""
    moving = np.char.startswith(task.labels, "walking")
    device = Device(task.rows(task.tested | moving), folder, seed)
    for person in np.unique(task.test.groups):
        said = device.replay(task.windows[own := task.groups == person])
        note("rest: `state` names a class", (said["state"] != "unknown")[~moving[own]])
        note("rest: degraded", said["degraded"][~moving[own]])
        note("people with a sensor_fault", said[SensorFault] > 0)


def peers(task, folder, seed, note):
    truth = task.test.labels
    fitted = fit_peers(task.config(Path(folder)), task.train.windows, task.train.labels, seed)
    for name, predict in fitted.items():
        note(f"{name}: healthy", predict(task.test.windows) == truth)
        for _, kind, windows, faulty in streams(task, seed):
            family = "eight familiar kinds" if kind in breakage.FAMILIAR else "five never injected"
            note(f"{name}: faulty, {family}", predict(windows[faulty]) == truth[faulty])
        windows, faulty = breakage.break_stream(
            task.test.windows, slice(None), breakage.whole_board, 0, np.random.default_rng(seed)
        )
        note(f"{name}: board turned, wrong", predict(windows[faulty]) != truth[faulty])


def novelty(task, folder, seed, note):
    """Every class of a few, and every sixth of many, starting at another for each seed."""
    classes = np.unique(task.labels)
    for left_out in classes if len(classes) <= 6 else classes[2 * seed :: 6]:
        device = Device(task.rows(task.tested | (task.labels != left_out)), folder, seed)
        said, new = device.replay(task.test.windows), task.test.labels == left_out
        novel = said["novel"]
        note("left-out class: novel", novel[new])
        note("left-out class: `state` names a class", said["state"][new] != "unknown")
        note("known classes: novel", novel[~new])
        note(f"  {left_out} left out: novel", novel[new])


def drift(_task, folder, seed, note):
    from sklearn.ensemble import RandomForestClassifier

    for batch in range(2, 11):
        settings = {"all earlier": range(1, batch), "the previous": [batch - 1], "batch 1": [1]}
        for name, trained in settings.items():
            task = public.gsad(trained, batch, seed)
            device = memo(("gsad", seed, *trained), lambda task=task: Device(task, folder, seed))
            right = device.replay(task.test.windows)["label"] == task.test.labels
            note(f"trained on {name}", right)
            note(
                f"trained on {name}, batches {'2-7 (tuned on)' if batch <= 7 else '8-10 (not tuned on)'}",
                right,
            )
            note(f"  trained on {name}, batch {batch}", right)
            forest = memo(
                ("forest", seed, *trained),
                lambda t=task.train: RandomForestClassifier(random_state=seed).fit(
                    t.windows[..., 0], t.labels
                ),
            )
            note(
                f"trained on {name}: a forest", forest.predict(task.test.windows[..., 0]) == task.test.labels
            )


def memo(key, make, kept={}):  # noqa: B006
    if key not in kept:
        kept[key] = make()
    return kept[key]


def untuned(task, folder, seed, note):
    device, truth = Device(task, folder, seed), task.test.labels
    said = device.replay(task.test.windows)
    note("healthy", said["label"] == truth)
    note("healthy: swaps in 200 windows", said[Swap] / len(truth) * 2)
    for _, _, windows, faulty in streams(task, seed, breakage.FAMILIAR, list(task.sensors)[:2]):
        note("faulty, eight familiar kinds, first unit", (device.replay(windows)["label"] == truth)[faulty])


def smellnet(_task, folder, seed, note):
    """The first six channels, each a sensor, in 60 s windows."""
    from fusewise.config import parse_config
    from fusewise_training.evaluation.trial import evaluate_bundle

    text = 'name = "nose"\nbundle = "nose.fusewise"\nrate_hz = 1\n'
    text += '[[sources]]\nurl = "-"\n[window]\nlength_s = 60\n'
    for name in ("NO2", "C2H5OH", "VOC", "CO", "Alcohol", "LPG"):
        text += f'[[sensors]]\nname = "{name}"\nkind = "gas"\nchannels = ["{name}"]\n'
    config, root = parse_config(text, Path(folder)), public.root() / "smellnet"
    train(config, root / "offline_training", seed=seed, report=False)
    for split in ("offline_testing", "online_nuts", "online_spices"):
        trial = evaluate_bundle(config, root / split)
        note(f"{split}: accuracy", trial.accuracy)
        note(f"{split}: novel", trial.novel)
        note(f"{split}: degraded", trial.degraded)


MOTION = {"HAPT": public.hapt, "DSA torso": public.dsa}
PARTS = {
    "faults": (faults, MOTION),
    "remounting": (remounting, MOTION),
    "rest": (rest, {"HAPT": public.hapt}),
    "novelty": (novelty, MOTION),
    "drift": (drift, {"GSAD": None}),
    "peers": (peers, MOTION),
    "rules": (rules, MOTION),
    "ablation": (ablation, MOTION),
    "untuned": (untuned, {"UTD-MHAD": public.utd_mhad, "DSA, ten sensors": lambda: public.dsa(5)}),
    "smellnet": (smellnet, {"SmellNet": None}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    logging.disable(logging.INFO)
    folder = tempfile.TemporaryDirectory()
    for part in arguments.parts:
        measure, tasks = PARTS[part]
        for title, load in tasks.items():
            task = load and (load().for_tuning() if arguments.tuning else load())
            figures = defaultdict(lambda: defaultdict(list))
            for seed in range(arguments.seeds):
                measure(
                    task,
                    folder.name,
                    seed,
                    lambda name, x, s=seed, f=figures: f[name][s].append(100 * np.mean(x)),
                )
            print(f"\n{title}, {part}: the mean in per cent, then each seed")
            for name, by_seed in sorted(figures.items(), key=lambda item: item[0].startswith(" ")):
                means = [np.mean(values) for values in by_seed.values()]
                print(f"{name:62}{np.mean(means):6.2f}  ", *(f"{mean:6.1f}" for mean in means), flush=True)


if __name__ == "__main__":
    main()
