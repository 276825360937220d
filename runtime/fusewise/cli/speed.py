"""`fusewise speed`."""

from pathlib import Path

import click


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
def speed(config: Path) -> None:
    """Measure how long this machine takes to load the bundle and to decide."""
    import platform
    import time

    from fusewise.config import load_config
    from fusewise.model.loading import load_model
    from fusewise.tools.speed import seconds_per_window

    settings, start = load_config(config), time.perf_counter()
    model = load_model(settings)
    click.echo(f"Loading and testing the bundle: {time.perf_counter() - start:.2f} s on {platform.machine()}")
    seconds = seconds_per_window(settings, model)
    click.echo(f"Deciding, with warm caches: {1000 * seconds:.2f} ms a window")
    if settings.rate_hz:
        click.echo(
            f"At the config's hop that is {seconds * settings.rate_hz / settings.hop_samples:.3%} of a core"
        )
