"""`fusewise train`."""

from pathlib import Path
from typing import Any

import click

from fusewise.errors import UserError
from fusewise_training.cli.options import on_recordings

DEFAULTS = "default", "gain"


@click.command()
@on_recordings
@click.option(
    "--features",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="`paper` keeps to the papers' features.",
)
@click.option("--architectures", metavar="A,B", help="These, or `all`, instead of the shortlist.")
@click.option(
    "--recommender",
    type=click.Choice(["gain", "paper"]),
    default="gain",
    help="Predict each architecture's gain, or name the winner as the first paper does.",
)
@click.option("--force", is_flag=True, help="Replace the bundle even with one that is at chance level.")
@click.option("--normal", is_flag=True, help="All recordings show normal operation: watch for anything else.")
def train(config: Path, recordings: Path, architectures: str | None, normal: bool, **options: Any) -> None:
    """Train on recordings, and write the bundle and a report."""
    from fusewise.config import load_config
    from fusewise_training import train as training
    from fusewise_training.evaluation.summary import summary
    from fusewise_training.report import normal as report

    settings = load_config(config)
    if normal:
        if architectures or options["pattern"] or (options["features"], options["recommender"]) != DEFAULTS:
            raise UserError("--normal takes no --features, --architectures, --recommender or --pattern")
        watching = training.train_normal(settings, recordings)
        bundle, lines = watching.bundle, list(report.summary(watching))
    else:
        names = architectures.replace(",", " ").split() if architectures else None
        trained = training.train(settings, recordings, architectures=names, **options)
        bundle, lines = trained.bundle, list(summary(trained))
    click.echo("\n".join(lines))
    click.echo(f"Report: {training.report_path(settings)}")
    click.echo(f"Bundle: {settings.bundle} ({len(bundle) / 1e6:.1f} MB)")
