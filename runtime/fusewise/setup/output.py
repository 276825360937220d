"""Standard output, which may be a file on a full disk, or a pipe in a Windows code page."""

import os
import sys

import click

from fusewise.errors import UserError


def show(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    _echo(text.encode(encoding, "replace").decode(encoding))


def show_json(data: bytes) -> None:
    """In UTF-8, whatever the code page."""
    _echo(data)


def _echo(line: str | bytes) -> None:
    try:
        click.echo(line)
    except BrokenPipeError:  # click ends quietly at this one
        raise
    except OSError as error:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), sys.stdout.fileno())  # or Python would try the rest again as it exits
        raise UserError(f"standard output: {error.strerror}") from error
