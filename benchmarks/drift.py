"""Whether `drift` is raised when it should be: drift.py [gsad] [hapt] [--seed 0]

Everything goes through `train` and `replay` with defaults, and each stream starts a new device. Needs
FUSEWISE_DATA. `gsad` trains on each batch and replays every later one, shuffled: 45 pairs. `hapt` replays
each held-out person, who should raise no drift, and again with each activity left out of training.
`right` and `wrong` are the shares of windows after which `state` names the true class, or another.
"""

import argparse
import logging
import tempfile

import numpy as np
import pandas as pd

import public
from fusewise.messages import UNKNOWN, Decision, Drift, State
from fusewise.replaying import replay
from robustness import Device


def played(device, test):
    labels, states, alarms = [], [], []
    for message in replay(
        device.config, device.task.write_stream(device.folder / "stream.csv", test.windows)
    ):
        if isinstance(message, Decision):
            labels.append(message.label)
            states.append(states[-1] if states else UNKNOWN)
        elif isinstance(message, State) and states:
            states[-1] = message.state
        elif isinstance(message, Drift):
            alarms.append(len(labels))
    right = np.array(states) == test.labels
    return {
        "accuracy": 100 * np.mean(np.array(labels) == test.labels),
        "right": 100 * right.mean(),
        "wrong": 100 * np.mean(~right & (np.array(states) != UNKNOWN)),
        "drift": bool(alarms),
        "after": alarms[0] if alarms else np.nan,
    }


def gsad(folder, seed):
    rows = []
    for trained in range(1, 10):
        device = Device(public.gsad([trained], 10, seed), folder, seed)
        for tested in range(trained + 1, 11):
            test = public.gsad([], tested, seed).test
            rows.append({"trained": trained, "tested": tested, **played(device, test)})
    table = pd.DataFrame(rows)
    print(table.round(1).to_string(index=False))
    bands = pd.cut(table.accuracy, [-1, 75, 90, 100], labels=["under 75", "75 to 90", "over 90"])
    for band, own in table.groupby(bands, observed=True):
        print(
            f"accuracy {band}: drift on {own.drift.sum()} of {len(own)} pairs, "
            f"after a median of {own.after.median():.0f} windows; "
            f"right {own.right.mean():.1f}, wrong {own.wrong.mean():.1f}"
        )


def hapt(folder, seed):
    task = public.hapt()
    for unseen in (None, *np.unique(task.labels)):
        device, test = Device(task.rows(task.labels != unseen), folder, seed), task.test
        alarms = [played(device, test.rows(test.groups == each))["drift"] for each in np.unique(test.groups)]
        print(
            f"HAPT, {unseen or 'nothing'} unseen: drift for {sum(alarms)} of {len(alarms)} people; "
            f"with all in one stream: {played(device, test)['drift']}",
            flush=True,
        )


def main():
    parts = {"gsad": gsad, "hapt": hapt}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["gsad"], help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](folder, arguments.seed)


if __name__ == "__main__":
    main()
