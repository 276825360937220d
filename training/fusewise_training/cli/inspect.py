"""`fusewise inspect`: what a folder of recordings holds, and a config for it."""

from pathlib import Path

import click

from fusewise.errors import UserError


@click.command()
@click.argument("root", metavar="RECORDINGS", type=Path)
@click.option(
    "--config", "config_path", type=Path, help="Read them as this config does, instead of guessing."
)
@click.option("-o", "--output", type=Path, help="Write a starter config that fits them.")
@click.option(
    "--rate", type=click.FloatRange(0, 100_000, min_open=True), help="Samples a second, if no file says."
)
@click.option("--pattern", help="What the paths mean, such as {group}/{label}/{sensor}.csv.")
@click.option("--plot", "picture", type=Path, help="Where to draw the classes.  [default: NAME-classes.png]")
def inspect(
    root: Path,
    config_path: Path | None,
    output: Path | None,
    rate: float | None,
    pattern: str | None,
    picture: Path | None,
) -> None:
    """Show classes, groups, durations, rates and gaps, and plot each class."""
    from rich.console import Console

    from fusewise.config import load_config, parse_config
    from fusewise.recordings.reading import describe, read_recordings
    from fusewise.tools.probe.guessing import safe_name
    from fusewise_training.base.files import write
    from fusewise_training.inspection import summary
    from fusewise_training.inspection.proposal import propose

    if config_path and (output or rate):
        raise UserError("--output and --rate are for making a config; leave them out, or leave out --config")
    if output and output.exists():
        raise UserError(f"{output} exists and is kept; remove it, or choose another name with --output")
    if config_path:
        config = load_config(config_path)
        recordings, notes = read_recordings(config, root, pattern), list[str]()
    else:
        name = safe_name((output or root.absolute()).stem, "device")
        text, recordings, notes = propose(root, name, pattern, rate)
        config = parse_config(text, Path.cwd())
        if output:
            write(output, text.encode())
    sensors = ", ".join(f"{sensor.name} ({sensor.kind})" for sensor in config.sensors)
    click.echo("\n".join([*describe(recordings, unused=bool(config_path)), f"sensors: {sensors}", *notes]))
    Console().print("", summary.table(config, recordings), "")
    for line in summary.advice(recordings):
        click.echo(line)
    picture = picture or Path(f"{safe_name(root.absolute().stem, 'recordings')}-classes.png")
    try:
        summary.plot(config, recordings, picture)
    except ValueError as error:  # a format that matplotlib does not know
        raise UserError(f"{picture}: {error}; choose another file with --plot") from error
    click.echo(f"Plotted each class in {picture}", err=True)
    if output:
        click.echo(f"Wrote {output}.\nNext: fusewise train {output} {root}", err=True)
