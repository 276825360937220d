"""The machine being deployed to: this one, or one reached by the system's ssh."""

import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files

import msgspec

from fusewise.errors import UserError

SSH_FAILED, NOT_FOUND = 255, 127


class Facts(msgspec.Struct):
    system: str
    machine: str
    bits: int
    python: tuple[int, int]
    libc: tuple[str, str]
    free: int
    root: bool
    systemd: bool
    groups: list[str]
    environments: list[str]

    @property
    def glibc_minor(self) -> int:
        return int(self.libc[1].split(".")[1]) if self.libc[0] == "glibc" else 0

    def unfit(self) -> str | None:
        """Why fusewise cannot run here, and what to do about it."""
        if self.bits != 64:
            return "its system is 32-bit, and onnxruntime needs 64. Install the 64-bit Raspberry Pi OS"
        if self.python < (3, 11):
            return "its Python is {}.{}, and 3.11 is needed. Upgrade to Bookworm or later".format(
                *self.python
            )
        if self.system == "Linux" and (self.machine not in ("aarch64", "x86_64") or self.glibc_minor < 28):
            return (
                "onnxruntime needs aarch64 or x86_64 with glibc 2.28. Use Raspberry Pi OS, Debian or the like"
            )
        return None


class Target:
    def __init__(self, name: str, python: str, ssh: Sequence[str] = ()) -> None:
        self.name, self.python, self._ssh = name, python, ssh

    def facts(self, home: str) -> Facts:
        script = (files("fusewise.tools.deploy") / "facts.py").read_bytes()
        return msgspec.json.decode(self.ask([self.python, "-", home], script), type=Facts)

    def ask(self, command: Sequence[str], given: bytes = b"") -> str:
        """The last line of the output; a login script may print others before it."""
        done = subprocess.run(self._line(command), input=given, capture_output=True, check=False)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            said = said or f"{command[0]} ended with status {done.returncode}"
            remedy = {
                SSH_FAILED: f"Check that `ssh {self.name}` works",
                NOT_FOUND: "Install it there; --python names another Python",
            }.get(done.returncode, "Nothing was changed")
            raise UserError(f"{self.name}: {said.rstrip('.')}. {remedy}")
        return done.stdout.decode(errors="replace").strip().rpartition("\n")[2]

    def do(self, command: Sequence[str]) -> int:
        """Run a command on the user's terminal, where sudo can ask for a password. Gives its status."""
        flags = ["-t", "-oLogLevel=ERROR"] if sys.stdin.isatty() else []
        return subprocess.run(self._line(command, flags), check=False).returncode

    def _line(self, command: Sequence[str], flags: Sequence[str] = ()) -> list[str]:
        script = shlex.join(command)
        return [*self._ssh, *flags, "--", self.name, script] if self._ssh else ["sh", "-c", script]


@contextmanager
def reach(host: str | None, python: str, options: Sequence[str]) -> Iterator[Target]:
    if host is None:
        if sys.platform != "linux":
            raise UserError("deploy installs on Linux, so --local cannot work here. Use `fusewise run`")
        yield Target("this machine", python)
        return
    if not shutil.which("ssh"):
        raise UserError("deploy needs the ssh command. Install OpenSSH's client")
    ssh = ["ssh", *(f"-o{option}" for option in options), "-oConnectTimeout=15"]
    if sys.platform == "win32":
        yield Target(host, python, ssh)
        return
    # One shared connection, so that a password is asked for once. A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        ssh += [f"-oControlPath={folder}/ssh", "-oControlMaster=auto", "-oControlPersist=120"]
        try:
            yield Target(host, python, ssh)
        finally:
            subprocess.run([*ssh, "-O", "exit", "--", host], capture_output=True, check=False)
