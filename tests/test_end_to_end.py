"""The product as users meet it: installed from a wheel, and on real data through a port and a broker."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fusewise_training.demo import simulation
from fusewise_training.demo.show import pseudo_terminal
from fusewise_training.train import train
from support.broker import broker, listen
from support.settings import override

ROOT = Path(__file__).parents[1]
FUSEWISE = [sys.executable, "-m", "fusewise"]


def call(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, **options)


def test_the_demo_shows_a_swap_and_ends(tmp_path):
    result = call(*FUSEWISE, "demo", "--picture", tmp_path / "demo.png", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "swap to pool-without-gyro (gyro: frozen)" in result.stdout
    assert "swap to blend (gyro recovered)" in result.stdout
    assert "accuracy was 100% for fusewise" in result.stdout and "✗" in result.stdout
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_the_plain_install_runs_a_bundle_and_names_the_missing_extra(trained, tmp_path):
    assert call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env").returncode == 0
    python, command = tmp_path / "env/bin/python", tmp_path / "env/bin/fusewise"
    installed = call(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", ROOT)
    assert installed.returncode == 0, installed.stderr
    for heavy in ("sklearn", "scipy", "pandas"):
        assert call(python, "-c", f"import {heavy}").returncode == 1
    samples, labels = trained.stream()
    replayed = call(command, "replay", trained.config_path, simulation.write_csv(tmp_path / "s.csv", samples))
    assert [json.loads(line)["label"] for line in replayed.stdout.splitlines()] == labels
    assert "train" in call(command, "--help").stdout
    refused = call(command, "train", trained.config_path, trained.recordings)
    assert refused.returncode == 2 and "pip install '.[train]'" in refused.stderr


@pytest.mark.parametrize("module", ["fusewise.model.graph", "fusewise_training.export.classifiers"])
def test_telemetry_is_off_before_onnxruntime_is_imported(module):
    spy = f"""if True:
        import os, sys
        os.environ.pop("ORT_DISABLE_TELEMETRY", None)
        def hook(event, args):
            if event == "import" and args[0] == "onnxruntime":
                print(os.environ.get("ORT_DISABLE_TELEMETRY"))
        sys.addaudithook(hook)
        import {module}"""
    assert set(call(sys.executable, "-c", spy).stdout.split()) == {"1"}


def test_hapt_through_a_port_and_a_broker(data, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import public

    override(monkeypatch, "windows", max_overlap=1)  # quicker to train, and as large on the device
    override(monkeypatch, "recommender", reuse=4)
    task = public.hapt()
    windows, truth = task.test.windows.copy(), task.test.labels
    frozen = slice(700, 1000)
    windows[frozen, 3:] = windows[frozen.start, 3:, :1]
    with broker(tmp_path) as url, listen(url) as heard, pseudo_terminal() as (port, write):
        settings = task.config(tmp_path, port, f'[mqtt]\nurl = "{url}"\n')
        half = task.train.rows(np.isin(task.train.groups, np.unique(task.train.groups)[::2]))
        train(settings, half.write_recordings(tmp_path / "data"), report=False)
        config = tmp_path / "hapt.toml"
        with subprocess.Popen([*FUSEWISE, "run", config]) as daemon:
            try:
                heard.wait("availability")
                write(public.lines(windows).encode())
                live = heard.wait("decision", len(windows))
                sizes = dict(re.findall(r"(\w+):\s+(\d+) kB", Path(f"/proc/{daemon.pid}/status").read_text()))
            finally:
                daemon.terminate()
    assert daemon.returncode == 0
    # Libraries' code takes 44 MB of the 100. The kernel maps more of files that have just been installed.
    assert (int(sizes["VmHWM"]) - int(sizes["RssFile"])) * 1024 < 56e6

    replayed = call(*FUSEWISE, "replay", config, task.write_stream(tmp_path / "stream.csv", windows)).stdout
    keys = ["seq", "label", "architecture", "novel", "degraded"]
    assert [[d[k] for k in keys] for d in live] == [
        [json.loads(line)[k] for k in keys] for line in replayed.splitlines()
    ]
    assert [decision["seq"] for decision in live] == list(range(len(windows)))

    right = np.array([decision["label"] for decision in live]) == truth
    assert np.delete(right, frozen).mean() >= 0.93 and right[frozen].mean() >= 0.8
    swaps = [event for event in heard.on("event") if event["event_type"] == "swap"]
    assert any(0 <= swap["seq"] - frozen.start < 5 and "without-gyro" in swap["to"] for swap in swaps)
    assert any(0 <= swap["seq"] - frozen.stop < 5 and "without-gyro" not in swap["to"] for swap in swaps)
    assert sum(not frozen.start <= swap["seq"] < frozen.stop + 5 for swap in swaps) <= (len(live) - 300) / 100


def test_the_manuals_python_examples_run(tmp_path):
    (tmp_path / "device.toml").write_text(simulation.CONFIG.format(port="/dev/null"))
    simulation.write_recordings(tmp_path / "recordings", range(2), windows=4)
    simulation.write_csv(tmp_path / "walk.csv", simulation.simulate("walking", 3, 0))
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/commands.md").read_text(), re.S)
    result = call(sys.executable, "-c", "\n".join(examples), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("walking") == 3
    assert "ms a window" in call(*FUSEWISE, "speed", tmp_path / "device.toml").stdout
