"""Run on the target by its own Python, so it imports nothing of ours.

    installer.py install|uninstall HOME ENVIRONMENT-or-NAME [SERVICE]

HOME holds `environments/`, `releases/`, `state/` and the link `current`. A release is complete, tested and on
disk before that link is moved to it, so an interruption leaves the old version or the new, never a mix.
"""

import compileall
import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
import tomllib
import venv
from contextlib import suppress
from pathlib import Path

PARCEL = Path(__file__).parent
SETTLE_S = 3  # how long a started service must stay up
REJECTIONS = ("refused the connection", "Its access rules must")  # log text that shows a broker's refusal
# Two thirds of the packages' source. The rest is compiled at once, since the service may not write there.
NEVER_IMPORTED = re.compile(
    r"site-packages/(google|pygments|numpy/(.*tests|f2py)|onnxruntime/(quantization|tools|transformers))/"
)
SELF_TEST = """
import sys
import fusewise.daemon.loop, fusewise.publishing.publisher
from fusewise.config import load_config
from fusewise.errors import UserError
from fusewise.model.loading import load_model
from fusewise.tools.deploy.permission import try_publishing
try:
    load_model(config := load_config(sys.argv[1]))
except UserError as error:
    sys.exit(str(error))
if config.mqtt:
    verdict, text = try_publishing(config.mqtt, config.name)
    if verdict == "refused":
        sys.exit(f"the broker {config.mqtt.url} {text}")
    if verdict != "passed":
        print(f"The broker {config.mqtt.url} {text}. The device will keep trying")
"""


class Failed(Exception):
    pass


def say(text: str) -> None:
    with suppress(OSError):  # nobody may be listening any more
        print(text, file=sys.stderr, flush=True)


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
    if done.returncode:
        said = (done.stderr or done.stdout).strip()[-2000:]
        raise Failed(said or f"{Path(command[0]).name} ended with status {done.returncode}")
    return done.stdout


def install(home: Path, digest: str, service: str | None = None) -> None:
    (home / "releases").mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        current = home / "current"
        old = current.resolve() if current.exists() else None
        try:
            new = prepare(home, digest)
            try:
                activate(home, new, service, gently=old is not None and settings(old) == settings(new))
            except (Failed, OSError) as failure:
                raise Failed(f"{failure}\n{roll_back(home, old, service)}") from None
        finally:
            tidy(home)


def prepare(home: Path, digest: str) -> Path:
    environment = home / "environments" / digest
    python = environment / "bin" / "python"
    try:
        if not (environment / "complete").exists():
            say("Installing the packages")
            venv.create(environment, clear=True, symlinks=True)
            wheels = sorted((PARCEL / "wheels").glob("*.whl"))
            pip = next(wheel for wheel in wheels if wheel.name.startswith("pip-"))
            wheels.remove(pip)
            options = "--no-index", "--no-cache-dir", "--no-compile"
            run(python, "-I", pip / "pip", "--isolated", "install", *options, *wheels)
            compileall.compile_dir(environment / "lib", quiet=2, rx=NEVER_IMPORTED)
            os.sync()
            (environment / "complete").touch()
        release = Path(tempfile.mkdtemp(dir=home / "releases", prefix=time.strftime("%Y%m%d-%H%M%S-")))
        (release / "credentials").mkdir(mode=0o700)
        (release / "model.lessons").mkdir()
        (release / "model.state").symlink_to(lasting_state(home))
        for path in filter(Path.is_file, (PARCEL / "release").rglob("*")):
            shutil.copyfile(path, release / path.relative_to(PARCEL / "release"))
        (release / "environment").symlink_to(environment)
        release.chmod(0o755)
        say("Testing the bundle, and any broker, from the device")
        if warning := run(python, "-I", "-c", SELF_TEST, release / "device.toml").strip():
            say(warning)
    except (Failed, OSError) as failure:
        raise Failed(f"the new version failed its check: {failure}\nNothing was changed.") from None
    return release


def lasting_state(home: Path) -> Path:
    """The state folder for --no-service, outside any release. One inside the current release is moved."""
    state, inside = home / "state", home / "current" / "model.state"
    if inside.is_dir() and not inside.is_symlink() and not state.exists():
        inside.rename(state)
        inside.symlink_to(state)
    state.mkdir(mode=0o700, exist_ok=True)
    return state


def settings(release: Path) -> object:
    """Everything that a running daemon would not pick up by reloading its bundle."""
    paths = [release / "device.toml", *release.glob("*.service"), *release.glob("credentials/*")]
    return (release / "environment").resolve(), {path.name: path.read_bytes() for path in paths}


def activate(home: Path, release: Path, service: str | None, gently: bool = False) -> None:
    link = home / "next"
    link.unlink(missing_ok=True)
    link.symlink_to(release)
    os.sync()
    link.replace(home / "current")
    if service:
        unit = f"{service}.service"
        shutil.copyfile(release / "unit.service", link)
        os.sync()
        link.replace(home / unit)
        run("systemctl", "enable", home / unit)
        run("systemctl", "daemon-reload")
        say("Handing the bundle to the service" if gently else "Starting the service")
        start(unit, "reload-or-restart" if gently else "restart")
    os.sync()


def start(unit: str, how: str) -> None:
    status, since = (
        ("systemctl", "show", "--property=ActiveState,MainPID", unit),
        f"--since=@{int(time.time())}",
    )
    log = ""
    try:
        run("systemctl", how, unit)
        started = run(*status)
        time.sleep(SETTLE_S)
        if run(*status) != started or "ActiveState=active" not in started.split():
            raise Failed("the service started, then stopped")
    finally:  # the start of its log names a missing port or broker, or why it failed
        with suppress(Failed, OSError):
            log = run(
                "journalctl", f"--unit={unit}", "--boot", since, "--lines=20", "--output=cat", "--quiet"
            )
            say(textwrap.indent(log.rstrip(), "  | "))
    if any(words in log for words in REJECTIONS):
        raise Failed("the service runs, but its broker will not take its messages")


def withdraw(service: str) -> None:
    """Stopped first: disabling removes the link by which systemd knows the unit."""
    unit = f"{service}.service"
    if "not-found" not in run("systemctl", "show", "--property=LoadState", unit):
        run("systemctl", "stop", unit)
        run("systemctl", "disable", unit)
        run("systemctl", "daemon-reload")


def roll_back(home: Path, old: Path | None, service: str | None) -> str:
    try:
        if old:
            say("Rolling back")
            activate(home, old, service)
            return "The previous version is running again."
        (home / "current").unlink(missing_ok=True)
        if service:
            withdraw(service)
    except (Failed, OSError) as failure:
        return f"The new version was withdrawn, but then: {failure}"
    return "The new version was withdrawn."


def tidy(home: Path) -> None:
    keep = {(home / "current").resolve(), (home / "current" / "environment").resolve()}
    for folder in [*home.glob("releases/*"), *home.glob("environments/*")]:
        if folder.resolve() not in keep:
            (folder / "complete").unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)


def uninstall(home: Path, name: str, service: str | None = None) -> None:
    if not (home / "releases").is_dir():
        raise Failed(f"nothing is installed in {home}. Check the config's name, and --prefix")
    if service:
        withdraw(service)
        say(f"Any unsent messages and lessons stay in /var/lib/private/{service}")
    config = home / "current" / "device.toml"
    if config.exists() and "mqtt" in tomllib.loads(config.read_text(encoding="utf-8")):
        try:
            run(home / "current/environment/bin/fusewise", "monitor", config, f"--forget={name}")
        except (Failed, OSError):
            say(f"The broker still lists the device. Clear it with: fusewise monitor BROKER --forget {name}")
    for folder in ("releases", "environments"):
        shutil.rmtree(home / folder, ignore_errors=True)
    for path in [home / "current", home / "next", home / "lock", *home.glob("fusewise-*.service")]:
        path.unlink(missing_ok=True)
    if any(home.glob("state/*.lessons/*.lesson")):
        say(f"The device's lessons stay in {home / 'state'}")
    else:
        shutil.rmtree(home / "state", ignore_errors=True)
    with suppress(OSError):  # whatever else is there is not ours
        home.rmdir()


if __name__ == "__main__":
    os.umask(0o022)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a dropped ssh connection must not prevent a rollback
    action, folder, *arguments = sys.argv[1:]
    try:
        {"install": install, "uninstall": uninstall}[action](Path(folder), *arguments)
    except (Failed, OSError) as failure:
        sys.exit(f"fusewise: {failure}")
