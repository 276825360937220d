"""Writing results."""

from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from fusewise.errors import UserError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write(path: Path, content: bytes) -> None:
    """The file is whole or as it was, whenever this is interrupted."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Choose a folder that you can write to") from error


def write_plot(path: Path, figure: "Figure") -> None:
    figure.savefig(buffer := BytesIO(), format="png", dpi=110)
    write(path, buffer.getvalue())
