"""`fusewise train`."""

from pathlib import Path
from typing import Any

import click

from fusewise_training.cli.options import on_recordings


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
def train(config: Path, recordings: Path, architectures: str | None, **options: Any) -> None:
    """Train on recordings, and write the bundle and a report."""
    from fusewise.config import load_config
    from fusewise_training import train as training
    from fusewise_training.evaluation.summary import summary

    settings = load_config(config)
    names = architectures.replace(",", " ").split() if architectures else None
    trained = training.train(settings, recordings, architectures=names, **options)
    click.echo("\n".join(summary(trained)))
    click.echo(f"Report: {training.report_path(settings)}")
    click.echo(f"Bundle: {settings.bundle} ({len(trained.bundle) / 1e6:.1f} MB)")
