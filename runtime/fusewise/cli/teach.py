"""`fusewise teach`."""

from pathlib import Path

import click

from fusewise.errors import UserError

EVERY = -1  # the value of a bare --forget


@click.command()
@click.argument("config_path", metavar="CONFIG", type=Path)
@click.argument("recordings", required=False, type=Path)
@click.option("--label", help="What the running device has just seen; or what all RECORDINGS are.")
@click.option("--background", is_flag=True, help="It was nothing of interest: the label `unknown`.")
@click.option(
    "--seconds",
    type=click.FloatRange(0, 1e6, min_open=True),
    help="For how long.  [default: 10, or 1.25 windows if longer; six times that for a machine]",
)
@click.option("--seq", type=click.IntRange(0, 2**60), multiple=True, help="Or in which decisions.")
@click.option(
    "--next",
    "ahead",
    type=click.FloatRange(0, 1e6, min_open=True),
    metavar="SECONDS",
    help="Or, for a machine: all of the next so many seconds are normal.",
)
@click.option("--pattern", help="Where the labels are in the paths of RECORDINGS, as for `train`.")
@click.option("--list", "listing", is_flag=True, help="Show the lessons.")
@click.option("--undo", is_flag=True, help="Take back the last lesson.")
@click.option(
    "--forget",
    type=click.IntRange(EVERY),
    is_flag=False,
    flag_value=EVERY,
    metavar="[NUMBER]",
    help="Return to the bundle as trained; or forget one lesson.",
)
@click.option("--pull", is_flag=True, help="Save the lessons as recordings, for the next `train`.")
@click.option("-o", "--output", type=Path, help="Their folder.  [default: recordings, beside the config]")
@click.option("--state", type=Path, help="The device's state folder, if `run` was given one.")
@click.option("--here", is_flag=True, help="Do not look for the device on its broker.")
def teach(
    config_path: Path,
    recordings: Path | None,
    label: str | None,
    background: bool,
    seconds: float | None,
    seq: tuple[int, ...],
    ahead: float | None,
    pattern: str | None,
    listing: bool,
    undo: bool,
    forget: int | None,
    pull: bool,
    output: Path | None,
    state: Path | None,
    here: bool,
) -> None:
    """Correct a device, or give it a new class, from a few seconds of signal.

    A running device learns at once, on this machine or through its broker. Otherwise lessons are kept for the
    next `run`, `replay` or `deploy`.
    """
    from fusewise.config import load_config
    from fusewise.messages import UNKNOWN
    from fusewise.publishing.requests import MAX_SEQS, TeachBody
    from fusewise.teaching.lesson import checked_label
    from fusewise.teaching.recorded import recorded_lesson
    from fusewise.teaching.teacher import Report
    from fusewise.tools import teach as tool
    from fusewise.tools.monitor.lines import printable
    from fusewise.tools.requesting import running

    if background and label is not None:
        raise UserError("give --label or --background, not both")
    label = UNKNOWN if background else label
    live = label is not None and not recordings
    if sum([live, bool(recordings), listing, undo, forget is not None, pull]) != 1:
        raise UserError("give one of RECORDINGS, --label, --background, --list, --undo, --forget and --pull")
    if bool(seconds) + bool(seq) + bool(ahead) > live or len(seq) > MAX_SEQS:
        raise UserError(
            f"--label on a running device takes one of --seconds, --next and up to {MAX_SEQS} --seq"
        )
    if (pattern and not recordings) or (output and not pull):
        raise UserError("--pattern goes with RECORDINGS, and --output with --pull")
    config, warnings, lesson = load_config(config_path), list[str](), None
    if recordings:
        made, warnings = recorded_lesson(
            config, recordings, pattern, None if label is None else checked_label(label)
        )
        lesson = made.encode()
    with running(config, state, "teach", not here) if live else tool.reach(config, state, not here) as device:
        if pull:
            paths = list(tool.pull(device, config, output or config_path.parent / "recordings"))
            click.echo(f"Saved {len(paths)} new recordings, from the lessons {device.where}", err=True)
            click.echo("".join(f"{path}\n" for path in paths), nl=False)
            return
        if lesson:
            report = tool.send(device, lesson)
        else:
            which = False if forget is None else forget == EVERY or forget
            body = TeachBody(
                label=label,
                seconds=seconds,
                next=ahead,
                seq=list(seq) or None,
                undo=undo,
                forget=which,
                list=listing,
            )
            report = device.ask("teach", body, Report)
    click.echo(f"{config.name}, {device.where}", err=True)
    for line in tool.words(report, "s" if config.window else "rows"):
        click.echo(printable(line))
    for warning in warnings + report.warnings:
        click.echo(printable(f"Warning: {warning}"), err=True)
