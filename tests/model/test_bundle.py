import hashlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from fusewise.config import load_config
from fusewise.errors import UserError
from fusewise.messages import Decision, SensorFault, Swap
from fusewise.model.bundle import pack, unpack
from fusewise.model.loading import load_model
from support.gauges import LOADS, gauges
from support.streams import accuracy, only, run


def rezipped(data, **changes):
    """With some files replaced, or left out for None."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | changes).items():
            if content is not None:
                new.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('unit = "g"', 'unit = "m/s2"', "acc.unit"),
        ("rate_hz = 50", "rate_hz = 100", "rate_hz"),
        ("length_s = 2.0", "length_s = 3.0", "window.length_s"),
        ("channels = ['gx', 'gy', 'gz']", "channels = ['gy', 'gx', 'gz']", "gyro.channels"),
    ],
)
def test_a_bundle_for_another_config_is_refused_by_name(trained, tmp_path, old, new, named):
    path = trained.copy(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UserError, match=f"demo.fusewise does not match the config: .*{named}"):
        load_model(load_config(path))


def test_damage_anywhere_is_refused_or_harmless(trained):
    data, rng = trained.bundle.read_bytes(), np.random.default_rng(0)
    whole, refused = unpack(data), 0
    for place in [*rng.integers(len(data), size=30), *rng.integers(len(data) - 2500, len(data), size=120)]:
        damaged = data[:place] + bytes([data[place] ^ 1 << rng.integers(8)]) + data[place + 1 :]
        try:
            assert unpack(damaged) == whole  # such as in a file's date
        except Exception:
            refused += 1
            with pytest.raises(UserError, match=r"demo\.fusewise "):
                load_model(trained.config, damaged)
    assert refused > 30


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda data: b"", "is damaged"),
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: rezipped(data, **{"health.onnx": None}), "is damaged"),
        (lambda data: rezipped(data, **{"health.onnx": b"other"}), "health.onnx does not match its checksum"),
        (lambda data: rezipped(data, **{"manifest.json": json.dumps({"format": 99})}), "has format 99"),
        (lambda data: rezipped(data, padding=bytes(130 << 20)), "unpacks to more than 128 MB"),
    ],
)
def test_a_damaged_bundle_is_refused(trained, damage, said):
    with pytest.raises(UserError, match=said):
        load_model(trained.config, damage(trained.bundle.read_bytes()))


def test_a_graph_that_computes_something_else_fails_the_self_test(trained):
    manifest, graphs = unpack(trained.bundle.read_bytes())
    record = manifest.graphs["features"]
    wrong = replace(record, output=replace(record.output, data=(record.output.array() + 1).tobytes()))
    with pytest.raises(UserError, match=r"fails its self-test \(features.onnx"):
        load_model(
            trained.config, pack(replace(manifest, graphs=manifest.graphs | {"features": wrong}), graphs)
        )


def test_a_graph_cannot_read_another_file(trained, tmp_path, monkeypatch):
    import onnx

    manifest, graphs = unpack(trained.bundle.read_bytes())
    monkeypatch.chdir(tmp_path)
    name = manifest.architectures[0].joint
    onnx.save(onnx.load_from_string(graphs[name]), "g", save_as_external_data=True, convert_attribute=True)
    graphs[name] = Path("g").read_bytes()
    record = replace(manifest.graphs[name], sha256=hashlib.sha256(graphs[name]).hexdigest())
    with pytest.raises(UserError, match="cannot be run"):
        load_model(trained.config, pack(replace(manifest, graphs=manifest.graphs | {name: record}), graphs))


def test_a_hold_for_a_class_that_does_not_exist_is_refused(trained, tmp_path):
    config = load_config(trained.copy(tmp_path, extra="[state]\nclass_hold_s = { walkin = 5 }\n"))
    with pytest.raises(UserError, match="class_hold_s names walkin, but the classes"):
        load_model(config)


def test_a_bundle_of_format_1_still_runs():
    """Made from simulated data by the first release. It must open in every later one."""
    config = load_config(Path(__file__).with_name("format1.toml"))
    rows = np.array([[0.1, 0.0], [0.0, 0.2], [5.1, 4.9], [4.8, 5.2]])
    assert [decision.label for decision in only(Decision, run(config, rows))] == [
        "low",
        "low",
        "high",
        "high",
    ]


def test_a_bundle_of_format_1_still_adapts():
    config = load_config(Path(__file__).with_name("format1-gauges.toml"))
    assert load_model(config).manifest.format == 1 and load_model(config).recommender
    samples = np.vstack([gauges(load, 10, seed=9) for load in LOADS])
    samples[40:160, 1] += np.random.default_rng(0).normal(0, 2, 120)
    messages = run(config, samples)
    assert accuracy(messages, np.repeat(list(LOADS), 10)) == 1
    assert [(each.sensor, each.condition) for each in only(SensorFault, messages)] == [("right", "noisy")]
    assert only(Swap, messages)[0].to.startswith("pool-") and only(Swap, messages)[-1].to == "blend"
