"""Replay HAPT on aarch64 under qemu, with the wheels that `deploy` would send, and compare the decisions.

Needs Debian 12 on x86-64, after `apt-get update`. Everything is unpacked in a temporary folder.
"""

import json
import os
import subprocess
import sys
import zipfile

import rig
from fusewise.tools.deploy.target import Facts
from fusewise.tools.deploy.wheels import gather_wheels

PI = Facts("Linux", "aarch64", 64, (3, 11), ("glibc", "2.36"), 0, False, True, [], [])
# onnxruntime crashes under qemu if it is shown the host's processors.
CORE = (
    "processor\t: {}\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n"
    "CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n"
)


def emulated_python(folder):
    def run(*command):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    for part in ("lists/partial", "cache/archives/partial", "root/proc", "wheels"):
        (folder / part).mkdir(parents=True)
    (folder / "status").touch()
    apt = [
        "apt-get",
        "-oAPT::Architecture=arm64",
        "-oAPT::Architectures=arm64",
        f"-oDir::Cache={folder}/cache",
    ]
    apt += [f"-oDir::State::Lists={folder}/lists", f"-oDir::State::status={folder}/status"]
    run(*apt, "update")
    run(*apt, "install", "--yes", "--download-only", "--no-install-recommends", "python3.11", "libstdc++6")
    run("apt-get", "download", "qemu-user-static")
    for package in list(folder.rglob("*.deb")):
        run("dpkg", "-x", package, "root")
    (folder / "root/proc/cpuinfo").write_text("".join(map(CORE.format, range(os.cpu_count()))))
    gather_wheels(PI, folder / "wheels", None)
    for wheel in (folder / "wheels").iterdir():
        zipfile.ZipFile(wheel).extractall(folder / "site")
    qemu = [folder / "root/usr/bin/qemu-aarch64-static", "-cpu", "cortex-a72", "-L", folder / "root"]
    return [*qemu, "-E", f"PYTHONPATH={folder}/site", folder / "root/usr/bin/python3.11"]


def compare(bench, folder):
    task = bench.task()
    windows = task.test.windows.copy()
    windows[300:500, 3:] = windows[300, 3:, :1]  # a frozen gyroscope
    replay = ["-m", "fusewise", "replay", bench.config(), task.write_stream(folder / "stream.csv", windows)]
    here, there = (
        [json.loads(line) for line in subprocess.check_output([*python, *replay]).splitlines()]
        for python in ([sys.executable], emulated_python(folder))
    )
    pairs = list(zip(here, there, strict=True))
    differing = {key: sum(a[key] != b[key] for a, b in pairs) for key in ("label", "architecture", "novel")}
    gap = max(abs(a["confidence"] - b["confidence"]) for a, b in pairs)
    print(f"{len(pairs)} windows on aarch64. Differing: {differing}; confidence by at most {gap:.4f}")
    assert len(pairs) == len(windows) and not differing["label"]


if __name__ == "__main__":
    rig.main(__doc__, [compare])
