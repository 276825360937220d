"""Fetching signal from a running device, a page at a time."""

import csv
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.daemon.clips import Page
from fusewise.errors import UserError
from fusewise.publishing.requests import ClipBody
from fusewise.tools.record.writer import CsvWriter
from fusewise.tools.requesting import Device


def pages(device: Device, body: ClipBody) -> Iterator[Page]:
    """Each goes on from the one before, for ever. A page is empty if nothing more has come."""
    while True:
        yield (page := device.ask("clip", body, Page))
        body = replace(body, start=page.start + page.rows, boot=page.boot, seconds=None)


def write(page: Page, config: Config, writer: CsvWriter) -> None:
    if page.time is None:
        return
    if page.gap:
        writer.finish()
    writer.push(_rows(page, config), page.time + (page.rows - 1) * config.signal.period)


def _rows(page: Page, config: Config) -> Array:
    header, *lines = csv.reader(page.csv.splitlines())
    if header[1:] != config.channels:
        raise UserError(
            f"the running {config.name} has other channels than this config: {', '.join(header[1:])}"
        )
    return np.array([[cell or "nan" for cell in line[1:]] for line in lines], np.float32)
