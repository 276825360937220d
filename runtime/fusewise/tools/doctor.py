"""What `doctor` looks at. Each check says what it found and, if that is wrong, how to mend it."""

import errno
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from fusewise.config import Config
from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.ingest.frontend import FrontEnd
from fusewise.publishing.client import make_client
from fusewise.sources import open_source
from fusewise.sources.iio import IioPort
from fusewise.sources.paths import POSIX
from fusewise.sources.reader import Reader, listen
from fusewise.tools import chips
from fusewise.tools.deploy import access
from fusewise.tools.deploy.facts import gather
from fusewise.tools.deploy.permission import try_publishing
from fusewise.tools.deploy.target import Facts

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Finding(NamedTuple):
    verdict: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str


def examine(config: Config, seconds: float) -> Iterator[Finding]:
    facts = msgspec.convert(gather(str(config.bundle.parent)), Facts)
    if reason := facts.unfit():
        yield Finding("FAIL", "platform", reason)
    else:
        yield Finding(
            "ok", "platform", "{} {}, 64-bit, Python {}.{}".format(facts.system, facts.machine, *facts.python)
        )
        yield _bundle(config)
    unit = access.installed_unit(config)
    yield _storage(config, unit)
    yield from _sources(config, seconds, unit)
    if POSIX and facts.system == "Linux":
        yield from _service(config, unit, facts)
    if config.mqtt:
        yield from _secrets(config.mqtt)
        yield _broker(config.mqtt, config.name)
    else:
        yield Finding("ok", "broker", "none in the config, so messages go to standard output")


def _bundle(config: Config) -> Finding:
    from fusewise.model.loading import load_model  # onnxruntime, which an unfit platform lacks

    try:
        model = load_model(config)
    except UserError as error:
        return Finding("FAIL", "bundle", str(error))
    return Finding("ok", "bundle", f"{model.digest} passes its self-test; {len(model.classes)} classes")


def _storage(config: Config, unit: Path | None) -> Finding:
    """A service keeps its state in a folder that systemd makes for it."""
    state = Path("/var/lib", unit.stem) if unit else config.state_folder
    folder = next(path for path in (state, *state.parents) if os.access(path, os.F_OK))
    free_mb = shutil.disk_usage(folder).free / 1e6
    if not unit and not os.access(folder, os.W_OK):
        text = (
            f"{folder} cannot be written, so `run` could keep no outbox. Give it --state with another folder"
        )
        return Finding("warn", "storage", text)
    if config.mqtt and free_mb < config.mqtt.outbox_mb:
        return Finding(
            "warn", "storage", f"{free_mb:.0f} MB free is less than outbox_mb. Make room in {folder}"
        )
    return Finding("ok", "storage", f"{free_mb:,.0f} MB free in {folder}")


def _sources(config: Config, seconds: float, unit: Path | None) -> Iterator[Finding]:
    with ExitStack() as stack:
        ports, readers = {}, [stack.enter_context(closing(Reader())) for _ in config.sources]
        for index, source in enumerate(config.sources):
            try:
                ports[index] = readers[index].port = open_source(source, config)
            except (OSError, UserError) as error:
                yield Finding("FAIL", "port", f"{source.title}: {_explain(error, unit)}")
            else:
                yield Finding("ok", "port", f"{source.title} opens")
        if not ports:
            return
        front_end = FrontEnd(config)
        slowest = min(source.rate_hz or config.signal.rate_hz for source in config.sources)
        for index, chunk in listen(readers, max(seconds, min(60, 5 / slowest))):
            front_end.feed(index, chunk, time.monotonic())
    rates, warnings = front_end.rates(), front_end.warnings()
    for index, port in ports.items():
        source = config.sources[index]
        rate, expected = rates[source.title], source.rate_hz or config.rate_hz
        if isinstance(port, IioPort):
            if settings := chips.settings(port):
                yield Finding("ok", "chip", f"{source.title}: {settings}")
            yield from (Finding("warn", "chip", f"{source.title}: {text}") for text in chips.warnings(port))
        if problem := readers[index].problem:
            yield Finding("FAIL", "rate", f"{source.title} was lost: {problem}")
        elif not readers[index].total:
            mqtt = source.scheme in ("mqtt", "mqtts")
            suspects = (
                "the node, and the broker's access rules" if mqtt else "the board's sketch and its cable"
            )
            yield Finding("FAIL", "rate", f"{source.title} sends nothing. Check {suspects}")
        elif readers[index].ended:
            yield Finding(
                "warn", "rate", f"{source.title} ended, so its rate is unknown. A live source goes on"
            )
        elif not rate:
            text = f"{source.title} sends no steady samples. Check baud and columns with `fusewise probe`"
            yield Finding("FAIL", "rate", text)
        elif expected and config.window and config.trigger != "burst" and abs(rate / expected - 1) > 0.1:
            text = f"{source.title} sends {rate:.4g} Hz, not {expected:g}. Mend the board, or rate_hz"
            usable = front_end.is_resampled(index)
            yield Finding("warn" if usable else "FAIL", "rate", text + "; it is resampled" * usable)
        else:
            yield Finding("ok", "rate", f"{source.title} sends {rate:.4g} Hz")
    yield from (Finding("FAIL", "samples", warning) for warning in warnings if "rate_hz" not in warning)


def _service(config: Config, unit: Path | None, facts: Facts) -> Iterator[Finding]:
    """The ports as the service finds them. Before a deployment, only a port that it will lack is named."""
    groups = access.groups_of(unit) if unit else [name for name in access.GROUPS if name in facts.groups]
    for source in config.sources:
        if source.scheme != "path" or not os.access(source.url, os.F_OK):
            continue
        path = Path(source.url)
        reason = access.refusal(path, groups)
        if unit and reason:
            yield Finding("FAIL", "service", f"cannot open {source.title}: {reason}")
        elif unit:
            yield Finding("ok", "service", f"may open {source.title}")
        elif reason and path.is_char_device():
            yield Finding("warn", "service", f"if deployed here, it could not open {source.title}: {reason}")


def _explain(error: Exception, unit: Path | None) -> str:
    number, reason = getattr(error, "errno", None), getattr(error, "strerror", None) or str(error)
    if number == errno.EACCES and unit:
        return "permission denied to you, which says nothing of the service. Run doctor with sudo"
    if number == errno.ENOENT:
        from serial.tools.list_ports import comports

        found = ", ".join(port.device for port in comports()) or "none"
        return f"no such port. Plug it in, or mend the url. Serial ports here: {found}"
    if number in (errno.EBUSY, errno.EAGAIN):
        return "in use. Stop the fusewise service, or whatever else has it open"
    if isinstance(error, UserError) or number in (errno.EACCES, errno.ENODEV):  # these hold their remedy
        return reason
    return f"{reason}. Check the url, and that the source is on"


def _secrets(mqtt: Mqtt) -> Iterator[Finding]:
    for path in filter(None, (mqtt.password_file, mqtt.key_file)):
        with suppress(OSError):  # the broker's check will name it
            if POSIX and path.stat().st_mode & 0o004 and path.parent.stat().st_mode & 0o001:
                yield Finding("warn", "secrets", f"anyone here can read {path}. Run `chmod o-r` on it")
    if mqtt.username and not mqtt.tls and mqtt.address[0] not in LOOPBACK:
        yield Finding("warn", "secrets", "the login crosses the network unencrypted. Use mqtts://")


def _broker(mqtt: Mqtt, name: str) -> Finding:
    try:
        make_client(mqtt)
    except UserError as error:
        return Finding("FAIL", "broker", str(error))
    verdict, text = try_publishing(mqtt, name)
    return Finding("ok" if verdict == "passed" else "FAIL", "broker", f"{mqtt.url} {text}")
