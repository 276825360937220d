"""What a source's path names, on POSIX and on Windows."""

import os
import re
from importlib.util import find_spec

from fusewise.config.inputs import Source

POSIX = find_spec("termios") is not None  # on Windows, `select` takes nothing but sockets


def com_port(source: Source) -> str | None:
    r"""COM10 for `COM10` or `\\.\COM10`; None for anything but a Windows port."""
    match = re.fullmatch(r"(?:\\\\\.\\)?(COM\d+)\\?", source.url, re.IGNORECASE)
    return match[1].upper() if match else None


def is_file(source: Source) -> bool:
    """A Windows port is known by its name: to examine it is to open it, which resets many boards."""
    return not com_port(source) and os.path.isfile(source.url.removeprefix("file://"))  # noqa: PTH113
