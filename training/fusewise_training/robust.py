"""Our own rows of the catalogue."""

from collections.abc import Callable

from fusewise_training.architecture import Architecture
from fusewise_training.table import Layout

ROWS: dict[str, tuple[Callable[[Layout, int], Architecture], str]] = {}
