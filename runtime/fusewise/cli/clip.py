"""`fusewise clip`."""

from pathlib import Path

import click

from fusewise.errors import UserError


@click.command()
@click.argument("config_path", metavar="CONFIG", type=Path)
@click.option("--seq", type=click.IntRange(0, 2**60), multiple=True, help="The window behind this decision.")
@click.option(
    "--seconds",
    type=click.FloatRange(0, 1e6, min_open=True),
    help="The last so many.  [default: 10, or 1.25 windows if longer]",
)
@click.option("--doubtful", is_flag=True, help="The windows that it has kept as novel or unsure.")
@click.option("-o", "--output", type=Path, help="The folder.  [default: clips, beside the config]")
@click.option("--state", type=Path, help="The device's state folder, if `run` was given one.")
def clip(
    config_path: Path,
    seq: tuple[int, ...],
    seconds: float | None,
    doubtful: bool,
    output: Path | None,
    state: Path | None,
) -> None:
    """Save a running device's recent signal as a recording. Nothing is ever overwritten."""
    from contextlib import closing

    from fusewise.config import load_config
    from fusewise.messages import Decision
    from fusewise.publishing.requests import ClipBody
    from fusewise.tools.clips import save
    from fusewise.tools.monitor.lines import clock, printable, sentence
    from fusewise.tools.record.writer import CsvWriter
    from fusewise.tools.requesting import running

    if bool(seq) + bool(seconds) + doubtful > 1:
        raise UserError("give one of --seq, --seconds and --doubtful")
    config, folder = load_config(config_path), output or config_path.parent / "clips"
    with running(config, state, "clip") as device:
        wanted = [ClipBody(seq=each) for each in seq] or [ClipBody(seconds=seconds)]
        if doubtful:
            decisions = device.ask("clip", ClipBody(doubtful=True), dict[str, list[Decision]])["decisions"]
            wanted = [ClipBody(seq=each.seq, boot=each.boot) for each in decisions]
            lines = [printable(f"{clock(each.time)}  {sentence(each)}") for each in decisions]
            click.echo("\n".join(lines) or "No window has been novel or unsure.", err=True)
        for body in wanted:
            writer = CsvWriter(config, folder, [config.name, "recent" if body.seq is None else str(body.seq)])
            try:
                with closing(writer):
                    save(device, body, config, writer)
            except OSError as error:
                raise UserError(f"{folder}: {error.strerror}; choose another folder with --output") from error
            if not writer.path:
                raise UserError(f"no signal has reached {config.name} in that time")
            click.echo(str(writer.path))
