"""Listening to a source for long enough to know its baud rate, its layout and its pace."""

import logging
import math
import select
import time
from contextlib import closing

import numpy as np
from msgspec.structs import replace

from fusewise.config.inputs import Source
from fusewise.config.names import time_unit
from fusewise.errors import UserError
from fusewise.ingest.formats import make_decoder
from fusewise.recordings.timing import timeline
from fusewise.sources import Port, open_source
from fusewise.sources.iio import IioPort
from fusewise.sources.paths import is_file
from fusewise.sources.serial_ports import SerialPort, change_baud
from fusewise.tools import chips
from fusewise.tools.probe.survey import Survey, survey

log = logging.getLogger(__name__)

BAUDS = (
    115200,
    9600,
    57600,
    230400,
    460800,
    921600,
    38400,
    19200,
    250000,
    500000,
    1000000,
    2000000,
    74880,
    4800,
)
ENOUGH_S = 3.0
LONGEST_S = 45.0  # four samples at 0.1 Hz
SILENT_S = 15.0  # with not a byte
BOOT_S = 1.5  # for which a board that was just reset may print anything
MOST = 1 << 26  # bytes

Capture = list[tuple[float, bytes]]  # each chunk, and when it came by a clock that is fine on Windows too


def probe(source: Source, find_baud: bool, seconds: float | None) -> tuple[Survey, float | None]:
    """What the source holds, and its samples a second where that can be known."""
    try:
        with closing(open_source(source)) as port:
            if find_baud and isinstance(port, SerialPort):
                source, capture = _find_baud(port, source, seconds)
            else:
                capture = []
            stored = is_file(source)
            ended = _listen(port, source, capture, math.inf if stored else seconds)
    except OSError as error:
        raise UserError(
            f"{source.title}: {error.strerror or error}. `fusewise probe` alone lists the ports"
        ) from error
    if isinstance(port, IioPort):
        if settings := chips.settings(port):
            log.info("%s: %s", source.title, settings)
        for warning in chips.warnings(port):
            log.warning("%s: %s", source.title, warning)
    data = b"".join(chunk for _, chunk in capture)
    cut_short = not ended or data.endswith((b"\n", b"\r")) or b"\r\n" in data  # a sketch ends every line
    found = survey(data if cut_short else data + b"\n", source)
    if not found:
        raise _nothing(source, data)
    instant = stored or (ended and capture[-1][0] - capture[0][0] < 1)
    return found, measure_rate(found, [] if instant else capture)


def _nothing(source: Source, data: bytes) -> UserError:
    what = f"no rows of numbers in {data[:80]!r}" if data.strip() else "nothing came"
    return UserError(
        f"{source.title}: {what}. Check that it prints a line for each sample; --seconds waits longer"
    )


def _read(port: Port, capture: Capture, seconds: float) -> None:
    until = time.perf_counter() + seconds
    while (left := until - time.perf_counter()) > 0 and select.select([port], [], [], left)[0]:
        if chunk := port.read():
            capture.append((time.perf_counter(), chunk))
            if len(chunk) > 1 << 15:
                return


def _find_baud(port: SerialPort, source: Source, seconds: float | None) -> tuple[Source, Capture]:
    """At a wrong rate a board's lines arrive as rubbish. Silence says nothing, so it is waited out."""
    log.info("Listening to %s", source.title)
    for baud in BAUDS:
        change_baud(port, baud)
        capture: Capture = []
        began, least = time.perf_counter(), BOOT_S if baud == BAUDS[0] else 0.3
        while time.perf_counter() - began < (seconds or LONGEST_S) + 3 * BOOT_S:
            _read(port, capture, 0.1)
            if not capture and time.perf_counter() - began > (seconds or SILENT_S) + BOOT_S:
                raise _nothing(source, b"")
            data = b"".join(chunk for _, chunk in capture)[-2048:]
            legible = sum(32 <= byte < 127 or byte in b"\t\r\n" for byte in data[-100:]) > 0.9 * len(
                data[-100:]
            )
            found = survey(data, source)
            if found and (legible or found.form == "WitMotion"):
                return replace(source, baud=baud), capture
            if data and not legible and time.perf_counter() - capture[0][0] > least + 2 * (len(data) < 44):
                break
        else:
            return replace(source, baud=baud), capture
        log.info("Nothing legible at %d baud", baud)
    raise UserError(f"{source.title}: nothing legible at any usual baud rate; give the sketch's with --baud")


def _listen(port: Port, source: Source, capture: Capture, seconds: float | None) -> bool:
    """Add to the capture until it holds enough. True if the source ended."""
    began, told = time.perf_counter(), False
    try:
        while (size := sum(len(chunk) for _, chunk in capture)) < MOST:
            elapsed = time.perf_counter() - began
            if elapsed >= (seconds or (LONGEST_S if size else SILENT_S)):
                return False
            if not seconds and elapsed >= ENOUGH_S:
                found = survey(b"".join(chunk for _, chunk in capture), source) if size else None
                if found and len(found.rows) >= (20 if elapsed < 2 * ENOUGH_S else 4):
                    return False
                if not told:
                    log.info("Few samples so far; listening for up to %.0f s (Ctrl-C stops)", LONGEST_S)
                told = True
            _read(port, capture, 0.5)
    except KeyboardInterrupt:
        return False
    except EOFError:
        return True
    except OSError as error:
        if not capture:
            raise
        log.warning("%s stopped early: %s", source.title, error.strerror or error)
        return True
    log.warning("Only the first %d MB were read", MOST >> 20)
    return False


def _arrival_rate(found: Survey, capture: Capture) -> float | None:
    decoder = make_decoder(replace(found.source, time=""), found.columns)
    arrivals = np.array([(when, count) for when, chunk in capture if (count := len(decoder.feed(chunk)))])
    if len(arrivals) < 2:
        return None
    times, counts = arrivals[len(arrivals) // 10 :].T  # the first reads may hold a backlog
    waits = np.diff(times)
    if found.burst:
        within = waits / counts[1:] < 5 * np.median(waits / counts[1:])
        return float(counts[1:][within].sum() / waits[within].sum())
    return float(np.polyfit(times - times[0], counts.cumsum(), 1)[0])


def measure_rate(found: Survey, capture: Capture) -> float | None:
    """The board's own clock is the better witness; the time of arrival tells what it counts in."""
    name, arriving = found.source.time, _arrival_rate(found, capture)
    if not name:
        return arriving
    column = found.columns.index(name)
    tick = time_unit(f"{name} ({found.units[column]})" if found.units[column] else name)
    try:
        line = timeline(found.rows[:, column], tick, arriving and 1 / arriving, 1)
    except ValueError:
        return arriving
    return 1 / line.period if line else arriving
