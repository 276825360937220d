"""A real sshd on loopback, for this user and one throwaway key."""

import getpass
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.broker import free_port, listening, program, until


@contextmanager
def sshd(folder, path):
    """Gives the arguments that take `fusewise deploy` there. `path` is the PATH of its sessions."""
    port = free_port()
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd.conf").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPidFile none\n"
        f"SetEnv HOME={folder} PATH={path}\n"
    )
    command = [program("sshd"), "-D", "-f", folder / "sshd.conf", "-E", folder / "sshd.log"]
    if (
        os.geteuid() == 0 and not Path("/run/sshd").exists()
    ):  # root's sshd needs it, so it gets a /run of its own
        if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
            pytest.skip("sshd needs /run/sshd")
        script = 'mount -t tmpfs tmpfs /run && mkdir /run/sshd && exec "$@"'
        command = ["unshare", "--mount", "sh", "-c", script, "sh", *command]
    with subprocess.Popen(command) as server:
        try:
            until(lambda: server.poll() is not None or listening(port))
            assert server.poll() is None, (folder / "sshd.log").read_text()
            options = [f"Port={port}", f"IdentityFile={folder}/user", f"UserKnownHostsFile={folder}/known"]
            options += ["IdentitiesOnly=yes", "IdentityAgent=none", "BatchMode=yes"]
            yield [f"{getpass.getuser()}@127.0.0.1", *(f"-o{option}" for option in options)]
        finally:
            server.terminate()
