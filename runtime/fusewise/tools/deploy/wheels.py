"""The wheels that a device needs, gathered here because it may be offline."""

import base64
import hashlib
import importlib.metadata
import importlib.util
import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path

from packaging.requirements import Requirement

import fusewise
from fusewise.errors import UserError
from fusewise.tools.deploy.target import Facts


def gather_wheels(facts: Facts, folder: Path, store: Path | None) -> str:
    """Fill `folder`, from `store` if it has them all and else from the package index. Gives their digest."""
    if not importlib.util.find_spec("pip"):  # as in an environment that uv has made
        raise UserError(f"deploy needs pip to gather the device's wheels. Install it for {sys.executable}")
    store = store or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fusewise" / "wheels"
    tags = [f"manylinux_2_{minor}" for minor in range(facts.glibc_minor, 16, -1)] + ["manylinux2014"]
    needed = requirements_for(facts, importlib.metadata.requires("fusewise") or [])
    download = [
        *(sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"),
        *("--only-binary=:all:", "--python-version={}.{}".format(*facts.python), f"--dest={folder}"),
        *(f"--platform={tag}_{facts.machine}" for tag in tags),
        *("pip", *needed),  # Raspberry Pi OS Lite has no pip of its own
    ]
    if subprocess.run([*download, "--no-index", f"--find-links={store}"], capture_output=True).returncode:
        online = subprocess.run(download, capture_output=True, text=True, errors="replace")
        if online.returncode:
            said = online.stderr.strip().rpartition("\n")[2]
            raise UserError(
                f"pip cannot get the device's wheels: {said}. Go online, or give them by --wheels"
            )
        shutil.copytree(folder, store, dirs_exist_ok=True, copy_function=shutil.copyfile)
    own = _own_wheel(folder)
    names = sorted(wheel.name for wheel in folder.iterdir())
    return hashlib.sha256(repr((facts.python, names)).encode() + own.read_bytes()).hexdigest()[:12]


def requirements_for(facts: Facts, declared: Iterable[str]) -> list[str]:
    """The plain install's requirements for the device. pip would evaluate markers for this machine."""
    version = "{}.{}".format(*facts.python)
    device = {
        "os_name": "posix",
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": facts.machine,
        "python_version": version,
        "python_full_version": f"{version}.0",
        "extra": "",
    }
    return [
        line.partition(";")[0].strip()
        for line in declared
        if not (marker := Requirement(line).marker) or marker.evaluate(device)
    ]


def _own_wheel(folder: Path) -> Path:
    """The runtime as it is installed here, so that the device runs the very code that made its bundle."""
    distribution, package = importlib.metadata.distribution("fusewise"), Path(fusewise.__file__).parent
    stem = f"fusewise-{distribution.version}"
    contents = {
        f"fusewise/{path.relative_to(package).as_posix()}": path.read_bytes()
        for path in sorted(package.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    about = {
        "METADATA": distribution.read_text("METADATA") or "",
        "WHEEL": "Wheel-Version: 1.0\nGenerator: fusewise\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\nfusewise = fusewise.cli:main\n",
    }
    contents |= {f"{stem}.dist-info/{name}": text.encode() for name, text in about.items()}
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_checksum(data)},{len(data)}\n" for name, data in contents.items()]
    contents[record] = "".join([*lines, f"{record},,\n"]).encode()
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in contents.items():
            wheel.writestr(zipfile.ZipInfo(name), data)  # undated, so the same code gives the same bytes
    return path


def _checksum(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
