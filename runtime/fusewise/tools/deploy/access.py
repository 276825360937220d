"""What the service may open. It has a user and groups of its own, so trying as ourselves proves nothing."""

import re
import stat
from contextlib import suppress
from pathlib import Path

from fusewise.config import Config

# Groups that own serial ports and sensor buses, where they exist. plugdev is given FTDI adapters and the
# ESP32's own USB port by OpenOCD's udev rules.
GROUPS = ("dialout", "plugdev", "i2c", "uucp")
HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # by the unit's ProtectHome and PrivateTmp
DROP_INS = Path("/etc/systemd/system")
READ, WRITE, SEARCH = 4, 2, 1


def installed_unit(config: Config) -> Path | None:
    """The unit of the service that runs this config, if this is the copy that `deploy` installed."""
    unit = config.bundle.parent.resolve().parent.parent / f"fusewise-{config.name}.service"
    return unit if unit.exists() else None


def groups_of(unit: Path) -> list[str]:
    """The unit's supplementary groups, with any that `systemctl edit` has added."""
    groups: list[str] = []
    for file in [unit, *sorted(DROP_INS.glob(f"{unit.name}.d/*.conf"))]:
        for names in re.findall(r"^SupplementaryGroups *=(.*)", file.read_text(encoding="utf-8"), re.M):
            groups = groups + names.split() if names.strip() else []
    return groups


def refusal(path: Path, groups: list[str]) -> str | None:
    """Why a service in these groups could not open a port or a file, and the remedy. None if it could."""
    real = path.resolve()
    for hidden in HIDDEN:
        if path.is_relative_to(hidden) or real.is_relative_to(hidden):
            return f"it cannot see {hidden}. Give url a path elsewhere"
    try:
        for folder in [*reversed(path.parents), *reversed(real.parents)]:
            if not _permits(folder, SEARCH, groups):
                return f"it may not enter {folder}. Run `sudo chmod o+x {folder}`"
        if real.is_file():
            return (
                None if _permits(real, READ, groups) else f"it may not read it. Run `sudo chmod o+r {real}`"
            )
        if _permits(real, READ | WRITE, groups):
            return None
        return (
            f"it is {stat.filemode(real.stat().st_mode)} with the group {_group(real)}, and the service is "
            f"in {', '.join(groups) or 'no group'}. Give the port to dialout, with mode 0660, by a udev rule"
        )
    except OSError:  # it is missing, or hidden from us; opening it has said which
        return None


def _permits(path: Path, wanted: int, groups: list[str]) -> bool:
    mode = path.stat().st_mode  # the service's user owns nothing here
    return (mode >> 3 if _group(path) in groups else mode) & wanted == wanted


def _group(path: Path) -> str:
    with suppress(KeyError):
        return path.group()
    return str(path.stat().st_gid)
