"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

FOLDER = click.Path(file_okay=False, path_type=Path)


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


seed_option = click.option("--seed", type=click.IntRange(0, 10**6), default=0, help="Same seed, same result.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")
on_recordings = together(
    click.argument("config", type=click.Path(path_type=Path)),
    click.argument("recordings", type=click.Path(path_type=Path)),
    click.option("--pattern", help="Where paths hold the class and group: '{group}/{label}/{sensor}.csv'."),
    seed_option,
)
