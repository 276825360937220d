"""The field test: fusewise with its defaults beside two peers, in per cent: field.py [TASK ...] [--seeds 3]

Needs FUSEWISE_DATA; `--peers` scores those instead, and needs the bench extra. `--ablation` also scores the
same bundles with one part taken out or replaced by a rule. `false` counts changes to a wrong state.
Each test stream starts a new device. `label` is judged against the middle of its window, and `state`
against the window's last sample. `misled` is how often `state` names a wrong class, or, where windows are
separate trials, how often a label is wrong with a confidence of 0.5 or more and is not `novel`.
"""

import argparse
import json
import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy.spatial.transform import Rotation
from sklearn.ensemble import RandomForestClassifier

from field_tasks import TASKS
from fusewise.config import load_config
from fusewise.config.decisions import StateSettings
from fusewise.messages import Decision
from fusewise.model.bundle import pack, unpack
from fusewise.model.manifest import USE_SPECIALIST
from fusewise.replaying import replay
from fusewise_training.data.augmentation import REMOUNTED
from fusewise_training.train import train
from peers import minirocket, rule, with_copies


def channels(task):
    return {
        name: [f"{name}_{axis}" for axis in ("xyz" if width == 3 else range(width))]
        for name, _, width, _ in task.sensors
    }


def write(task, stream, path, **more):
    columns = [name for own in channels(task).values() for name in own]
    pd.DataFrame(stream.values, columns=columns).assign(**more).to_csv(path, index=False, float_format="%.6g")
    return path


def write_config(task, path):
    text = 'name = "field"\nbundle = "field.fusewise"\n' + (f"rate_hz = {task.rate}\n" if task.rate else "")
    text += '[[sources]]\nurl = "-"\n'
    for name, kind, _, unit in task.sensors:
        own = json.dumps(channels(task)[name])
        text += f'[[sensors]]\nname = "{name}"\nkind = "{kind}"\nunit = "{unit}"\nchannels = {own}\n'
    if task.rate:
        text += f"[window]\nlength_s = {task.window / task.rate}\nhop_s = {task.hop / task.rate}\n"
    path.write_text(text)
    return load_config(path)


def starts(task, stream):
    return np.arange(0, len(stream.labels) - task.window + 1, task.hop)


def trained(task, home, seed):
    (home / "recordings").mkdir(parents=True)
    config = write_config(task, home / "device.toml")
    for index, stream in enumerate(task.train):
        write(task, stream, home / f"recordings/{index}.csv", label=stream.labels, group=stream.group)
    train(config, home / "recordings", seed=seed, report=False)
    return config


def ours(task, home, seed):
    return scored(task, trained(task, home, seed), home)


def ablation(task, home, seed):
    config = trained(task, home, seed)
    manifest, graphs = unpack(config.bundle.read_bytes())
    default = manifest.architectures[0].name

    def changed(pin=None, **fields):
        config.bundle.write_bytes(pack(replace(manifest, **fields), graphs))
        return scored(task, config, home, pin)

    found = {
        "the default pinned": changed(default),
        "no turning back": changed(boards=()),
        "a rule": changed(**rule(manifest, USE_SPECIALIST)),
    }
    for name in ("blend", "pool", "upright", "trees"):  # an array has no upright members
        has = any(each.name == name for each in manifest.architectures)
        found[f"fixed at {name}"] = changed(name, boards=()) if has else found["fixed at blend"]
    if task.continuous:
        found["nothing about the present"] = changed(present=None)
        found["no learnt dwell"] = changed(dwell_s=None)
        found["every novel window unknown"] = changed(strange_above=())
    found[""] = changed()
    if task.continuous:
        for name, hold_s in (("a hold", (task.window + task.hop) / task.rate), ("no filter", 0)):
            found[name] = scored(task, replace(config, state=StateSettings(hold_s)), home)
    return {f"{name}: {key}".lstrip(": "): value for name, own in found.items() for key, value in own.items()}


def scored(task, config, home, pin=None):
    rows = []
    for index, stream in enumerate(task.test):
        answers, state, path = [], "unknown", home / f"stream{index}.csv"
        for message in replay(config, path if path.exists() else write(task, stream, path), pin):
            if isinstance(message, Decision):
                answers.append([message.label, message.confidence >= 0.5 and not message.novel, state])
            elif hasattr(message, "state") and answers:
                answers[-1][2] = state = message.state
        at = starts(task, stream)
        assert len(answers) == len(at), f"{len(answers)} decisions for {len(at)} windows"
        truths = zip(stream.labels[at + task.window // 2], stream.labels[at + task.window - 1], strict=True)
        rows += [(*answer, *truth) for answer, truth in zip(answers, truths, strict=True)]
    table = pd.DataFrame(rows, columns=["label", "sure", "state", "middle", "now"])
    past, now = table[table.middle != ""], table[table.now != ""]
    scores = {"label": (past.label == past.middle).mean()}
    if task.continuous:
        scores["state"] = (now.state == now.now).mean()
        scores["misled"] = (wrong := (now.state != now.now) & (now.state != "unknown")).mean()
        scores["false"] = (wrong & (table.state != table.state.shift())[now.index]).mean()
    else:
        scores["misled"] = ((past.label != past.middle) & past.sure).mean()
    return scores


def windows(task, streams, most=None):
    """[windows, channels, samples], and their labels."""
    found = [
        (stream.values[at : at + task.window].T, label)
        for stream in streams
        for at in starts(task, stream)
        if (label := stream.labels[at + task.window // 2])
    ]
    x, y = zip(*found[:: 1 + len(found) // most if most else 1], strict=True)
    return np.nan_to_num(np.array(x, "f4")), np.array(y)


def statistics(task, x):
    """What anyone would write in a few lines."""
    if task.sensors[0][2] == 3:
        x = np.hstack([x, np.linalg.norm(x.reshape(len(x), -1, 3, x.shape[2]), axis=2)])
    if x.shape[2] == 1:
        return x[..., 0]
    first, second = np.array_split(x, 2, axis=2)
    return np.hstack([x.mean(2), x.std(2), x.min(2), x.max(2), second.mean(2) - first.mean(2)])


def training_sets(task, config, seed, most=None):
    """As recorded; with fusewise's augmentation, its faults too, or its remounting; and turned at random."""
    x, y = windows(task, task.train, most)
    yield x, y
    yield with_copies(config, x, y, seed, faults=False)
    yield with_copies(config, *windows(task, task.train, most and most // 2), seed)
    if task.sensors[0][2] == 3:
        yield with_copies(config, x, y, seed, faults=False, version=REMOUNTED)
        turns = Rotation.random(2 * len(x), random_state=seed).as_matrix()[:, None].astype("f4")
        turned = turns @ np.vstack([x, x]).reshape(2 * len(x), -1, 3, x.shape[2])
        yield np.vstack([x, turned.reshape(-1, *x.shape[1:])]), np.tile(y, 3)


def peers(task, home, seed):
    """Each peer's best over the training sets, picked in hindsight."""
    config, (new, truth) = write_config(task, home / "device.toml"), windows(task, task.test)
    forest, sets = RandomForestClassifier(random_state=seed), training_sets(task, config, seed)
    scores = {
        "forest": max(forest.fit(statistics(task, x), y).score(statistics(task, new), truth) for x, y in sets)
    }
    if task.window >= 9:
        tested, sets = windows(task, task.test, 4000), training_sets(task, config, seed, 4000)
        scores["minirocket"] = max(minirocket(seed).fit(*each).score(*tested) for each in sets)
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help=", ".join(TASKS))
    parser.add_argument("--seeds", type=int, default=3)
    for other in (peers, ablation):
        parser.add_argument(
            f"--{other.__name__}", dest="score", action="store_const", const=other, default=ours
        )
    arguments, table = parser.parse_args(), {}
    logging.disable(logging.WARNING)
    for name in arguments.tasks:
        task, runs = TASKS[name](), []
        for seed in range(arguments.seeds):
            with tempfile.TemporaryDirectory() as home:
                runs.append(arguments.score(task, Path(home), seed))
        table[name] = 100 * pd.DataFrame(runs).mean()
        print(f"{name:16}", "  ".join(f"{key} {value:.1f}" for key, value in table[name].items()), flush=True)
    print("\nThe mean over tasks\n", pd.DataFrame(table).mean(axis=1).round(1).to_string(), sep="")


if __name__ == "__main__":
    main()
