"""Fetching signal from a running device, a page at a time."""

import csv
import logging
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

log = logging.getLogger(__name__)


def pages(device: Device, body: ClipBody) -> Iterator[Page]:
    """Each goes on from the one before, for ever. A page is empty if nothing more has come."""
    warned = False
    while True:
        page = device.ask("clip", body, Page)
        if body.start is not None and page.start > body.start and not warned:
            log.warning("The device dropped signal before it could be fetched, so the recording has gaps")
            warned = True
        yield page
        body = replace(body, start=page.start + page.rows, boot=page.boot, seconds=None)


def save(device: Device, body: ClipBody, config: Config, writer: CsvWriter) -> None:
    """Up to where the signal ended at the first page, since more may come faster than it is fetched."""
    end = None
    for page in pages(device, body):
        end = page.end if end is None else end
        writer.most = writer.rows + max(0, end - page.start)
        write(page, config, writer)
        if not page.more or page.start + page.rows >= end:
            return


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
