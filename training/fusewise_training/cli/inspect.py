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
@click.option(
    "--timeline", type=Path, help="Where to draw all of one recording.  [default: NAME-timeline.png]"
)
@click.option("--from", "start", metavar="TIME", help="Start the timeline here: seconds, or mm:ss.")
@click.option("--to", "end", metavar="TIME", help="End the timeline here.")
@click.option("--draft", type=Path, help="Write the bundle's decisions as spans, for you to correct.")
def inspect(
    root: Path,
    config_path: Path | None,
    output: Path | None,
    rate: float | None,
    pattern: str | None,
    picture: Path | None,
    timeline: Path | None,
    start: str | None,
    end: str | None,
    draft: Path | None,
) -> None:
    """Show classes, groups, durations, rates and gaps, and plot each class.

    One recording is also drawn whole, with its labels and the decisions of the config's bundle.
    """
    from rich.console import Console

    from fusewise.config import load_config, parse_config
    from fusewise.recordings.reading import describe
    from fusewise.tools.probe.guessing import safe_name
    from fusewise_training.base.files import write
    from fusewise_training.inspection import summary, whole
    from fusewise_training.inspection.proposal import labelled, propose

    if config_path and (output or rate):
        raise UserError("--output and --rate are for making a config; leave them out, or leave out --config")
    if draft and not config_path:
        raise UserError("--draft needs a trained bundle; name its config with --config")
    for option, path in (("--output", output), ("--draft", draft)):
        if path and path.exists():
            raise UserError(f"{path} exists and is kept; remove it, or choose another name with {option}")
    view = whole.parse_view(start, end)
    if config_path:
        config = load_config(config_path)
        recordings, notes = labelled(config, root, pattern), list[str]()
    else:
        name = safe_name((output or root.absolute()).stem, "device")
        text, recordings, notes = propose(root, name, pattern, rate)
        config = parse_config(text, Path.cwd())
    entry = whole.only_entry(config, root, pattern, recordings)
    if not entry and (timeline or start or end or draft):
        raise UserError(f"{root} holds several recordings; for a timeline or a draft, name one of them")
    normal = bool(config_path) and whole.is_normal(config)
    if not entry and not recordings:
        if normal:
            raise UserError(f"{root} holds several recordings with no labels; to see its score, name one")
        raise UserError(
            f"{root}: no row has a label; inspect one file to see it whole, and write its spans. "
            "Recordings of normal operation need none for `train --normal`"
        )
    if output:
        write(output, text.encode())
    sensors = ", ".join(f"{sensor.name} ({sensor.kind})" for sensor in config.sensors)
    found = ["no row has a label yet"] * (not normal)
    found = describe(recordings, unused=bool(config_path)) if recordings else found
    click.echo("\n".join([*found, f"sensors: {sensors}", *notes]))
    stem = safe_name(root.absolute().stem, "recordings", ascii_only=False)
    if recordings:
        Console().print("", summary.table(config, recordings), "")
        for line in [] if normal else summary.advice(recordings):
            click.echo(line)
        picture = picture or Path(f"{stem}-classes.png")
        letters = summary.plot(config, recordings, picture)
        click.echo("\n".join([f"Plotted each class in {picture}", *letters.key()]), err=True)
    else:  # there is only the one picture
        timeline = timeline or picture
    if entry:
        timeline = timeline or Path(f"{stem}-timeline.png")
        for line in whole.show(config, entry, timeline, view, draft, decide=bool(config_path)):
            click.echo(line, err=True)
    if output:
        options = f' --pattern "{pattern}"' if pattern else ""  # double quotes suit every shell
        click.echo(f"Wrote {output}.\nNext: fusewise train {output} {root}{options}", err=True)
