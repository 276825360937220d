"""Listening to a source for long enough to know its baud rate, its layout and its pace."""

import logging
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from fusewise.config.inputs import Source
from fusewise.config.names import is_time
from fusewise.errors import UserError
from fusewise.ingest.columns import Column
from fusewise.ingest.formats import make_decoder
from fusewise.sources import open_source
from fusewise.sources.files import read_capture
from fusewise.sources.iio import IioPort
from fusewise.sources.paths import is_file
from fusewise.sources.reader import Reader, listen
from fusewise.sources.serial_ports import SerialPort, change_baud
from fusewise.tools import chips
from fusewise.tools.probe.survey import STUDIED, Survey, step_column, survey, witmotion_layout

log = logging.getLogger(__name__)

BAUDS: tuple[int, ...] = (115200, 9600, 57600, 230400, 460800, 921600, 38400, 19200, 250000, 500000)
BAUDS += (1000000, 2000000, 74880, 4800)
ENOUGH_S = 3.0
LONGEST_S = 45.0  # four samples at 0.1 Hz
SILENT_S = 15.0  # with not a byte
BOOT_S = 1.5  # for which a board that was just reset may print anything
MOST = 1 << 26  # bytes

Capture = list[tuple[float, bytes]]  # each chunk, and when it came by a clock that is fine on Windows too


def probe(source: Source, find_baud: bool, seconds: float | None) -> tuple[Survey, float | None]:
    """What the source holds, and its samples a second where that can be known."""
    try:
        source, capture, ended = (
            (source, [(0.0, _stored(source))], True)
            if is_file(source)
            else _capture(source, find_baud, seconds)
        )
    except OSError as error:
        raise UserError(
            f"{source.title}: {error.strerror or error}. `fusewise probe` alone lists the ports"
        ) from error
    data = b"".join(chunk for _, chunk in capture)
    cut_short = not ended or data.endswith((b"\n", b"\r")) or b"\r\n" in data  # a sketch ends every line
    found = survey(data if cut_short else data + b"\n", source)
    if not found:
        raise _nothing(source, data)
    if found.mixed:
        raise UserError(f"{source.title}: {found.mixed}")
    if step := step_column(found):
        raise UserError(
            f"{source.title}: {step} numbers a heater's steps, but no whole scan came; --seconds waits longer"
        )
    instant = ended and capture[-1][0] - capture[0][0] < 1
    return found, measure_rate(found, [] if instant else capture)


def _stored(source: Source) -> bytes:
    path = Path(source.url.removeprefix("file://"))
    with path.open("rb") as file:
        data = read_capture(path, binary=bool(witmotion_layout(file.read(STUDIED))))
    if len(data) > MOST:
        log.warning("Only the first %d MB were read", MOST >> 20)
    return data[:MOST]


def _capture(source: Source, find_baud: bool, seconds: float | None) -> tuple[Source, Capture, bool]:
    """The source with its baud rate, what it sent, and whether it ended."""
    port, capture = open_source(source), Capture()
    with closing(Reader(port)) as reader:
        if find_baud and isinstance(port, SerialPort):
            source, capture = _find_baud(reader, port, source, seconds)
        _listen(reader, source, capture, seconds)
    if isinstance(port, IioPort):
        if settings := chips.settings(port):
            log.info("%s: %s", source.title, settings)
        for warning in chips.warnings(port):
            log.warning("%s: %s", source.title, warning)
    if reader.problem and not capture:
        raise OSError(reader.problem)
    if reader.problem:
        log.warning("%s stopped early: %s", source.title, reader.problem)
    return source, capture, bool(reader.failure)


def _nothing(source: Source, data: bytes) -> UserError:
    if not data.strip():
        return UserError(f"{source.title}: nothing came. Check that it prints; --seconds waits longer")
    return UserError(
        f"{source.title}: no rows of numbers in {data[:80]!r}. If it does print them, say where with "
        "--regex, such as 'X(?P<ax>\\S+) Y(?P<ay>\\S+)'; --seconds waits longer"
    )


def _read(reader: Reader, capture: Capture, seconds: float) -> None:
    for _, chunk in listen([reader], seconds):
        capture.append((time.perf_counter(), chunk))
        if len(chunk) > 1 << 15:
            return


def _find_baud(
    reader: Reader, port: SerialPort, source: Source, seconds: float | None
) -> tuple[Source, Capture]:
    """At a wrong rate a board's lines arrive as rubbish. Silence says nothing, so it is waited out."""
    log.info("Listening to %s", source.title)
    for baud in BAUDS:
        change_baud(port, baud)
        capture: Capture = []
        began, least = time.perf_counter(), BOOT_S if baud == BAUDS[0] else 0.3
        while time.perf_counter() - began < (seconds or LONGEST_S) + 3 * BOOT_S and reader.port:
            _read(reader, capture, 0.1)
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


def _listen(reader: Reader, source: Source, capture: Capture, seconds: float | None) -> None:
    """Add to the capture until it holds enough."""
    began, told = time.perf_counter(), False
    with suppress(KeyboardInterrupt):
        while reader.port and reader.total < MOST:
            elapsed = time.perf_counter() - began
            if elapsed >= (seconds or (LONGEST_S if reader.total else SILENT_S)):
                return
            if not seconds and elapsed >= ENOUGH_S:
                found = survey(b"".join(chunk for _, chunk in capture), source) if capture else None
                if found and _is_enough(found, elapsed):
                    return
                if not told:
                    log.info("Few samples so far; listening for up to %.0f s (Ctrl-C stops)", LONGEST_S)
                told = True
            _read(reader, capture, 0.5)
    if reader.total >= MOST:
        log.warning("Only the first %d MB were read", MOST >> 20)


def _is_enough(found: Survey, elapsed: float) -> bool:
    """The longer it has taken, the fewer rows will do. A heater scan must be whole."""
    if elapsed < 2 * ENOUGH_S:
        least = 20
    elif found.source.scan:
        least = 3
    else:
        least = 8 if elapsed < 4 * ENOUGH_S else 4
    return len(found.rows) >= least and not step_column(found)


def _arrival_rate(found: Survey, capture: Capture) -> float | None:
    wanted = [name for name in found.columns if not is_time(name)] or found.columns
    decoder = make_decoder(found.source, [*map(Column, wanted)])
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
    """The rate by the board's own clock if it has one. Times of arrival settle that clock's unit."""
    arriving = _arrival_rate(found, capture)
    own = found.rate_hz(arriving)
    if own and arriving and 0.25 < own < 10 and np.nanmedian(np.diff(found.stamps)) in (0, 1, 2, 3):
        return arriving  # whole seconds are too coarse
    return own or arriving or found.stated_hz
