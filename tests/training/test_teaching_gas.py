"""A real nose in another place, taught from files that each begin in their smell."""

import numpy as np
import pandas as pd

from fusewise.config import load_config
from fusewise.messages import Decision
from fusewise.replaying import replay
from fusewise_training.train import train
from support.boards import fusewise

GASES = ["co2", "voc1", "voc2", "no2", "eth", "co"]
CONFIG = (
    'name = "nose"\nbundle = "nose.fusewise"\nrate_hz = 4\nsources = [{url = "-"}]\nwindow = {length_s = 2}\n'
)
SENSOR = '[[sensors]]\nname = "{0}"\nkind = "gas"\nchannels = ["{0}"]\n'


def smelt(folder):
    files = sorted(folder.glob("*.csv"), key=lambda path: int(path.stem.split(".")[1]))
    clips = [pd.read_csv(path)[GASES].assign(label=path.stem.split(".")[0].split("-")[0]) for path in files]
    return pd.concat(clips, ignore_index=True)


def test_ten_seconds_of_each_smell_make_a_nose_right_and_sure_again(data, briefly, tmp_path):
    (path := tmp_path / "nose.toml").write_text(CONFIG + "".join(map(SENSOR.format, GASES)))
    smelt(data / "ai_nose/kitchen").to_csv(tmp_path / "kitchen.csv", index=False)
    train(config := load_config(path), tmp_path / "kitchen.csv", report=False)
    outdoors = smelt(data / "ai_nose/outdoors")
    taught = outdoors.groupby("label").head(40)
    for label, rows in taught.groupby("label"):
        rows.to_csv(tmp_path / f"{label}.csv", index=False)
        fusewise("teach", path, tmp_path / f"{label}.csv")
    (rest := outdoors.drop(taught.index)).to_csv(tmp_path / "rest.csv", index=False)

    def right_and_familiar(lessons):
        said = [
            each
            for each in replay(config, tmp_path / "rest.csv", lessons=lessons)
            if isinstance(each, Decision)
        ]
        return np.mean(
            [one.label == true and not one.novel for one, true in zip(said, rest.label[4::8], strict=True)]
        )

    assert right_and_familiar(False) < 0.5 and right_and_familiar(True) > 0.93
