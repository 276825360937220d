"""Writing files so that a power cut leaves the old contents or the new."""

import os
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """Folders that it makes are private."""
    for folder in reversed(path.parents[:2]):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    for folder in path.parents[:2]:
        sync_folder(folder)


def sync_folder(folder: Path) -> None:
    """Make the names in it last. Windows has no such call."""
    if hasattr(os, "O_DIRECTORY"):
        descriptor = os.open(folder, os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
