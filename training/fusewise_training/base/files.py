"""Writing files so that each is whole, or as it was."""

import os
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from fusewise.errors import UserError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_all(files: Mapping[Path, bytes]) -> None:
    """Files that belong together: none is replaced until all are safely on the disk."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            if path.exists() and not path.is_file():  # a pipe or a device must not be replaced by a file
                path.write_bytes(content)
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = path.with_name(f".{path.name}.new")
            with drafts[path].open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # or a power cut after the rename could leave an empty file
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise UserError(
            f"cannot write {path}: {error.strerror}. Make room, or choose a place that you can write to"
        ) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def write(path: Path, content: bytes) -> None:
    write_all({path: content})


def png(figure: Figure) -> bytes:
    figure.savefig(buffer := BytesIO(), format="png", dpi=110)
    return buffer.getvalue()


def write_plot(path: Path, figure: Figure) -> None:
    write(path, png(figure))
