"""Lines that are read in bulk give just what the grammar makes of each."""

import random

import numpy as np
import pytest

from fusewise.base.samples import Windows
from fusewise.config import parse_config
from fusewise.config.inputs import Source
from fusewise.ingest import shapes, text
from fusewise.ingest.bulk import read_rows
from fusewise.ingest.columns import Column
from fusewise.ingest.formats import make_decoder
from fusewise.ingest.frontend import FrontEnd
from support.boards import in_chunks

CONFIG = """
name = "rig"
bundle = "rig.fusewise"
rate_hz = 50
[window]
length_s = 0.2
[[sources]]
url = "/dev/none"
[[sensors]]
name = "acc"
kind = "accelerometer"
unit = "g"
channels = ["ax", "ay", "az"]
"""
REGULAR = {  # ? is a value, ~ a padded one, @ a clock and ^ a small count
    "named": "ax:?,ay:?,az:?\r\n",
    "reordered, with others": "seq=^ az=? temp=? ax=? ay=?\n",
    "units with digits": "Accel X: ? m/s2\tY: ? m/s2\tZ: ? m/s2\n",
    "a clock": "millis:@, ax:?, ay:?, az:?\n",
    "padded": "ax: ~ ay: ~ az: ~\n",
    "a tag": "IMU: ax=? ay=? az=?\n",
    "a topic": "rig/acc\x1fx:?,y:?,z:?\n",
    "returns alone": "ax:?,ay:?,az:?\r",
    "a line for each value": ">ax:?\r\n>ay:?\r\n>az:?\r\n",
    "a line for the clock": "time: @\nAccel X: ?\nY: ?\nZ: ?\n",
    "JSON": '{"ax": ?, "ay": ?, "az": ?}\n',
    "nested JSON": '{"ms":@,"board":"left","ok":true,"acc":[?,?,?],"more":{"t2":"?"}}\r\n',
}
OTHERS = {
    "delimited": "?,?,?\r\n",
    "delimited, with spaces": "?, ? ,?\n",
    "a prefix": "I (@) imu: ax=?, ay=?, az=?\n",
    "an uptime": "[@] ax=? ay=? az=?\n",
    "nodes": '{"id": ^, "ax": ?, "ay": ?, "az": ?}\n',
    "a number that may be a label's": "Sensor ^ ax=? ay=? az=?\n",
    "a title": "Accel:\nX = ?\nY = ?\nZ = ?\n\n",
    "a batch": '[{"ax": ?, "ay": ?, "az": ?}, {"ax": ?, "ay": ?, "az": ?}]\n',
}
FORMS = REGULAR | OTHERS
ODD = [
    "-0",
    "0",
    "-0.0",
    "+1",
    "01",
    ".5",
    "1.",
    "1e-05",
    "1E2",
    "1e-0",
    "1e999",
    "nan",
    "null",
    "",
    "-",
    "1.2.3",
]
JUNK = [*'\r\n,:=[{" \t-.e07\x0c°', "null,", "\nGyro:\n", "\nOther: ax=1 ay=1 az=1\n", "\nax,az,ay\n"]


def stream(form, rng, damage, samples=200):
    def spelt(mark, index):
        if mark == "~":
            return spelt("?", index).rjust(7)
        if mark == "?":
            return rng.choice(ODD) if rng.random() < damage / 3 else str(round(rng.gauss(0, 1), 3))
        return {"@": str(900 + 20 * index), "^": str(index // 9 % 20)}.get(mark, mark)

    said = []
    for index in range(samples):
        own = rng.choice([*FORMS.values()]) if rng.random() < damage / 3 else form
        sample = "".join(spelt(mark, index) for mark in own)
        if rng.random() < damage:
            at = rng.randrange(len(sample))
            sample = (
                sample[:at] + rng.choice(["", rng.choice(JUNK)]) + sample[at + rng.choice([0, 1, 1, 9]) :]
            )
        said.append(sample)
    return "".join(said).encode()


def outcome(config, chunks):
    """After each chunk, the rows and the bad lines; and all the windows."""
    front_end, decoder = FrontEnd(config), FrontEnd(config).decoders[0]
    rows = [
        (decoder.feed(chunk).tobytes(), decoder.breaks, decoder.skipped, decoder.tick) for chunk in chunks
    ]
    cuts = [cut for chunk in chunks for cut in front_end.feed(0, chunk, 0.0) if isinstance(cut, Windows)]
    windows = [b"".join(part.tobytes() for part in parts) for parts in list(zip(*cuts, strict=True))[:2]]
    return rows, decoder.first_complaint, windows, front_end.bad_lines


@pytest.mark.parametrize("name", FORMS)
def test_mutated_streams_give_the_same_in_bulk_and_line_by_line(name, monkeypatch, tmp_path):
    config = parse_config(CONFIG, tmp_path)
    monkeypatch.setattr(shapes, "LEARN_EVERY", 20)
    for seed, (damage, largest) in enumerate([(0.02, 4000), (0.05, 40), (0.05, 600), (0.3, 2000)]):
        data = stream(FORMS[name], random.Random(f"{name}{seed}"), damage)
        chunks = list(in_chunks(data, np.random.default_rng(seed), largest))
        in_bulk = outcome(config, chunks)
        with monkeypatch.context() as patch:
            patch.setattr(shapes.ShapeFinder, "end", lambda *_: None)
            patch.setattr(text.Table, "block", lambda *_: [])
            assert in_bulk == outcome(config, chunks)


@pytest.mark.parametrize("name", REGULAR)
def test_regular_lines_soon_need_no_grammar(name, monkeypatch, tmp_path):
    decoder = FrontEnd(parse_config(CONFIG, tmp_path)).decoders[0]
    data = stream(REGULAR[name], random.Random(0), 0)
    count = len(decoder.feed(data[:500]))
    monkeypatch.setattr(text, "read_line", None)
    count += sum(len(decoder.feed(chunk)) for chunk in in_chunks(data[500:], np.random.default_rng(0), 300))
    assert count == 200


def test_half_a_sample_is_dropped_when_the_port_is_opened_anew():
    decoder = make_decoder(Source("x"), [Column("a"), Column("b")])
    decoder.feed(b"a:1\nb:2\n" * 5 + b"a:3\n")
    decoder.reset()
    assert decoder.feed(b"b:4\na:5\nb:6\n")[:, :2].tolist() == [[5, 4]]


def test_numbers_are_read_to_the_last_bit():
    rng = random.Random(0)
    cells = [f"{rng.gauss(0, 1) * 10 ** rng.randint(-30, 30):.{rng.randint(1, 25)}g}" for _ in range(2000)]
    cells += ["-0", "-0.0", "9007199254740993", "18446744073709551617", "1e-400", "2.2250738585072011e-308"]
    assert read_rows(cells, 1).tobytes() == np.array([*map(float, cells)]).tobytes()


@pytest.mark.parametrize(
    "lines", [["1,2,3", "4"], ["1,2,null,3,4"], ["1,null", "2,3"], ["1,2", ""], ["1,2]"]]
)
def test_rows_of_another_width_are_refused(lines):
    assert read_rows(lines, 2) is None
