"""The steps of a deployment, as seen from the machine that starts it."""

import io
import logging
import tarfile
import tempfile
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from fusewise.errors import UserError
from fusewise.tools.deploy.access import GROUPS
from fusewise.tools.deploy.release import Release
from fusewise.tools.deploy.target import Facts, Target
from fusewise.tools.deploy.wheels import gather_wheels

log = logging.getLogger(__name__)

PACKAGES_MB, SPARE_MB = 300, 20
UNPACK = 'folder=$(mktemp -d /var/tmp/fusewise.XXXXXX) && echo "$folder" && tar -xmf - -C "$folder"'


def describe(release: Release, where: str, service: bool) -> str:
    steps = [
        f"Check that {where} is 64-bit, with Python 3.11 or later and {PACKAGES_MB + SPARE_MB} MB free",
        "Gather the wheels here and send them, unless it has them already",
        f"Copy to {release.home}: {', '.join(release.files)}",
        f"Test bundle {release.bundle} there; if that fails, change nothing",
        f"Switch {release.home}/current to the new version",
    ]
    if service:
        steps += [
            f"Enable and start {release.service}.service; if only the bundle is new, reload it with no gap",
            f"If it does not stay up, go back to the previous version\n\n{release.unit(list(GROUPS))}",
        ]
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))


def install(release: Release, target: Target, service: bool, wheels: Path | None) -> bool:
    facts = _check(target, release.home, service)
    payload = {f"release/{name}": data for name, data in release.files.items()}
    payload["release/unit.service"] = release.unit(facts.groups).encode()
    log.info("Gathering wheels for %s, Python %d.%d", facts.machine, *facts.python)
    with tempfile.TemporaryDirectory() as folder:
        digest = gather_wheels(facts, Path(folder), wheels)
        if fresh := digest not in facts.environments:
            payload |= {f"wheels/{wheel.name}": wheel.read_bytes() for wheel in Path(folder).iterdir()}
    needed = SPARE_MB + PACKAGES_MB * fresh + 3 * len(release.files["model.fusewise"]) // 10**6
    if facts.free < needed * 1e6:
        raise UserError(
            f"{target.name} has {facts.free // 10**6} MB free, and {needed} are needed. Make room"
        )
    log.info("Sending %.1f MB", sum(map(len, payload.values())) / 1e6)
    return _run(
        target, facts, payload, ["install", release.home, digest], release.service if service else None
    )


def uninstall(name: str, home: str, target: Target, service: str | None) -> bool:
    return _run(target, _check(target, home, bool(service)), {}, ["uninstall", home, name], service)


def _check(target: Target, home: str, service: bool) -> Facts:
    log.info("Checking %s", target.name)
    facts = target.facts(home)
    if facts.system != "Linux":
        raise UserError(f"{target.name} runs {facts.system}; deploy installs on Linux. Use `fusewise run`")
    if reason := facts.unfit():
        raise UserError(f"{target.name} cannot run fusewise: {reason}")
    if service and not facts.systemd:
        raise UserError(f"{target.name} has no systemd. Add --no-service, and start the daemon yourself")
    return facts


def _run(
    target: Target, facts: Facts, payload: dict[str, bytes], arguments: list[str], service: str | None
) -> bool:
    """Unpack the payload in a private folder on the target, and run the installer from it."""
    payload = payload | {"installer.py": (files("fusewise.tools.deploy") / "installer.py").read_bytes()}
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, data in payload.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o600
            tar.addfile(member, io.BytesIO(data))
    folder = target.ask(["sh", "-c", UNPACK], archive.getvalue())
    try:
        command = [target.python, "-I", f"{folder}/installer.py", *arguments]
        if service:
            command = ["sudo"] * (not facts.root) + [*command, service]
        return target.do(command) == 0
    finally:
        with suppress(UserError):
            target.ask(["rm", "-r", "--", folder])
