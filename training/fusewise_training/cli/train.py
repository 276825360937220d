"""`fusewise train`."""

from pathlib import Path

import click


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.argument("recordings", type=click.Path(path_type=Path))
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
@click.option(
    "--pattern", help="Where paths hold the class and group, such as '{group}/{label}/{sensor}.csv'."
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The same seed gives the same model."
)
def train(
    config: Path,
    recordings: Path,
    features: str,
    architectures: str | None,
    recommender: str,
    pattern: str | None,
    seed: int,
) -> None:
    """Train on recordings, and write the bundle and a report."""
    from fusewise.config import load_config
    from fusewise_training import train as training

    settings = load_config(config)
    names = architectures.replace(",", " ").split() if architectures else None
    trained = training.train(
        settings,
        recordings,
        features=features,
        architectures=names,
        recommender=recommender,
        pattern=pattern,
        seed=seed,
    )
    for note in trained.notes:
        click.echo(note)
    click.echo(f"Held-out accuracy: {trained.accuracy:.1%} ({trained.parts.architectures[0].name})")
    click.echo(f"Bundle: {settings.bundle} ({len(trained.bundle) / 1e6:.1f} MB)")
