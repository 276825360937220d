"""The target's platform. Run on the target, so it suits any Python 3 and imports nothing of ours."""

import json
import os
import platform
import shutil
import struct
import sys
from pathlib import Path


def gather(home: str) -> "dict[str, object]":
    try:
        import grp

        groups, root = [group.gr_name for group in grp.getgrall()], os.geteuid() == 0
    except ImportError:  # Windows
        groups, root = [], False
    folder = Path(home)
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return {
        "system": platform.system(),
        "machine": platform.machine(),
        "bits": struct.calcsize("P") * 8,  # a 32-bit OS on a recent Pi still calls itself aarch64
        "python": sys.version_info[:2],
        "libc": platform.libc_ver(),
        "free": shutil.disk_usage(nearest).free,
        "root": root,
        "systemd": bool(shutil.which("systemctl")),
        "groups": groups,
        "environments": [marker.parent.name for marker in folder.glob("environments/*/complete")],
    }


if __name__ == "__main__":
    print(json.dumps(gather(sys.argv[1])))
