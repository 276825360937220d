"""Chooses where a device's messages go."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from fusewise.config import Config
from fusewise.publishing.printer import Printer
from fusewise.publishing.requests import Request

if TYPE_CHECKING:
    from fusewise.publishing.publisher import Publisher


def open_outlet(
    config: Config, folder: Path, report: Callable[[str], None], ask: Callable[[Request], None]
) -> "Printer | Publisher":
    if not config.mqtt:
        return Printer()
    from fusewise.publishing.publisher import Publisher  # paho, TLS and SQLite are slow to import

    return Publisher(config.name, config.mqtt, folder, report, ask)
