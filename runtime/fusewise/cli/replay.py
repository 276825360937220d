"""`fusewise replay`."""

import logging
import sys
from pathlib import Path

import click

log = logging.getLogger(__name__)


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--pin", metavar="NAME", help="Keep to this architecture, whatever the sensors do.")
@click.option("--events", is_flag=True, help="Print events too: they have an event_type.")
@click.option("--untaught", is_flag=True, help="Use the bundle as trained, without its lessons.")
@click.option("--state", type=Path, help="The folder with the lessons, if `run` was given one.")
def replay(
    config: Path, file: Path, pin: str | None, events: bool, untaught: bool, state: Path | None
) -> None:
    """Decide on a recording at full speed: one JSON decision a line."""
    import msgspec

    from fusewise import replaying
    from fusewise.config import load_config
    from fusewise.messages import Decision, Event, Health
    from fusewise.teaching.store import LessonStore

    encode, write = msgspec.json.Encoder().encode, sys.stdout.buffer.write
    shown = (Decision, Event) if events else Decision
    settings = load_config(config)
    for message in replaying.replay(settings, file, pin, not untaught and LessonStore.of(settings, state)):
        if isinstance(message, shown):
            write(encode(message) + b"\n")
    if isinstance(message, Health):
        for warning in message.warnings:
            log.warning(warning)
        if message.bad_lines:
            log.warning("%s: %d rows were skipped as damaged", file, message.bad_lines)
