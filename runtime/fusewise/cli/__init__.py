"""The `fusewise` command. A subcommand's module is imported only when it is asked for."""

import errno
import io
import logging
import os
import sys
from pkgutil import resolve_name
from typing import Any

import click

from fusewise.errors import UserError

DEVICE_COMMANDS = (
    "clip",
    "deploy",
    "doctor",
    "monitor",
    "probe",
    "record",
    "replay",
    "run",
    "speed",
    "teach",
)
EXTRAS = {"demo": "demo", "study": "study"}  # every other added command needs `train`
TRAINING_PYTHON = (3, 14)  # what the added commands need


def _added_commands() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group="fusewise.commands")}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*DEVICE_COMMANDS, *_added_commands()])

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        target = f"fusewise.cli.{name}:{name}" if name in DEVICE_COMMANDS else _added_commands().get(name)
        return resolve_name(target) if target else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            super().invoke(ctx)
            return sys.stdout.flush()
        except UserError as error:
            message = str(error)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS):
                raise
            remedy = "Choose another place" if error.errno == errno.EROFS else "Make room on the disk"
            message = f"cannot write {error.filename or 'the output'}: {error.strerror}. {remedy}"
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the exit would try to flush it again
        except ModuleNotFoundError as error:
            name = ctx.invoked_subcommand or ""
            if name in DEVICE_COMMANDS:
                raise
            extra = EXTRAS.get(name, "train")
            message = (
                f"`{name}` needs {error.name}, from the {extra} extra. "
                f"In a checkout of fusewise: pip install '.[{extra}]'"
            )
        click.echo(f"fusewise: {message}", err=True)
        raise click.exceptions.Exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fusewise")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Sensor fusion that stays right when a sensor goes wrong.

    The usual path is probe, record, train, deploy, monitor; teach corrects a device where it runs. To see it
    work with no hardware, run demo.
    """
    if ctx.invoked_subcommand not in DEVICE_COMMANDS and sys.version_info < TRAINING_PYTHON:
        needed, found = ("{}.{}".format(*version) for version in (TRAINING_PYTHON, sys.version_info))
        raise UserError(f"`{ctx.invoked_subcommand}` needs Python {needed}, and this is {found}")
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe has a code page, not UTF-8
        sys.stdout.reconfigure(errors="replace")
    logging.basicConfig(format="%(message)s")
    for package in ("fusewise", "fusewise_training"):
        logging.getLogger(package).setLevel(logging.INFO)
