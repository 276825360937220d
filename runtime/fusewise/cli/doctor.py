from pathlib import Path

import click

from fusewise.errors import UserError

COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.option(
    "--seconds", type=click.FloatRange(1.5, 600), default=5.0, show_default=True, help="How long to listen."
)
def doctor(config: Path, seconds: float) -> None:
    """Check that this machine can run a config, and say how to mend what it cannot.

    It looks at the platform, the bundle, storage, each port and its rate, and the broker. On Linux it
    also judges whether the deployed service, which has groups of its own, may open the ports.
    """
    from fusewise.config import load_config
    from fusewise.tools.doctor import examine

    failed = []
    for verdict, subject, text in examine(load_config(config), seconds):
        click.echo(f"{click.style(verdict.ljust(4), COLOURS[verdict], bold=True)}  {subject:9} {text}")
        failed += [subject] * (verdict == "FAIL")
    if failed:
        raise UserError(f"{config} is not ready to run. Mend: {', '.join(dict.fromkeys(failed))}")
