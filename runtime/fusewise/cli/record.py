"""`fusewise record`: one labelled recording."""

from pathlib import Path

import click

from fusewise.errors import UserError


@click.command()
@click.argument("config_path", metavar="CONFIG", type=Path)
@click.option("--label", help="The class that you are about to show it.")
@click.option(
    "--normal", is_flag=True, help="Or a machine running as it should, for five minutes by default."
)
@click.option("--group", help="The person, day or unit; scores are on groups held out.  [default: the date]")
@click.option(
    "--seconds", type=click.FloatRange(0, 1e7, min_open=True), help="[default: 60, or five windows if longer]"
)
@click.option(
    "--countdown", type=click.FloatRange(0, 3600), help="Seconds to get ready.  [default: 3 on a terminal]"
)
@click.option("-o", "--output", type=Path, help="The folder.  [default: recordings, beside the config]")
@click.option("--state", type=Path, help="The state folder of the running device, if `run` was given one.")
@click.option("--here", is_flag=True, help="Do not look for the device on its broker.")
def record(
    config_path: Path,
    label: str | None,
    normal: bool,
    group: str | None,
    seconds: float | None,
    countdown: float | None,
    output: Path | None,
    state: Path | None,
    here: bool,
) -> None:
    """Record one class into a new CSV file. Nothing is ever overwritten.

    If the device is running, it gives the signal and goes on deciding. That may be through its broker,
    unless a board is plugged in here.
    """
    import re
    import signal
    from contextlib import ExitStack, closing
    from datetime import date

    from rich.console import Console

    from fusewise.config import load_config
    from fusewise.messages import NORMAL
    from fusewise.sources.paths import is_file
    from fusewise.tools.record.following import follow, plugged_in
    from fusewise.tools.record.recorder import Recorder
    from fusewise.tools.record.writer import CsvWriter
    from fusewise.tools.requesting import NotOurs, NotRunning, running

    if normal == (label is not None):
        raise UserError("give --label with the class; or, for `train --normal`, give --normal")
    label, group = NORMAL if label is None else label, group or date.today().isoformat()
    for option, text in (("--label", label), ("--group", group)):
        if not re.match(r"\w", text) or not text.isprintable() or len(text) > 64:
            raise UserError(
                f"{option} {text!r} must start with a letter or digit, and have at most 64 characters"
            )
    config, console = load_config(config_path), Console(stderr=True)
    seconds = seconds or max(60, 5 * config.signal.window_s) * (5 if normal else 1)
    stored = any(source.scheme == "stdin" or is_file(source) for source in config.sources)
    if countdown is None:
        countdown = 3 if console.is_terminal and not stored else 0
    folder, rate = output or config_path.parent / "recordings", config.signal.rate_hz
    most = 1 << 62 if config.trigger == "burst" else max(1, round(seconds * rate))
    writer = CsvWriter(config, folder, [label, group], most, label=label, group=group)
    recorder = Recorder(config, writer, seconds, countdown, console)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, recorder.stop)
    try:
        with closing(writer), ExitStack() as stack:
            device, allowed = None, config.mqtt and "clip" in config.mqtt.requests
            remote = bool(allowed) and not (here or stored or plugged_in(config))
            try:
                device = stack.enter_context(running(config, state, "clip", remote))
            except (NotRunning, NotOurs) as reason:  # a service that is stopped leaves its folder behind
                if remote or state or (isinstance(reason, NotOurs) and not (stored or plugged_in(config))):
                    click.echo(f"{reason}. Trying the source itself", err=True)
            origin = f", from {config.name} {device.where}" if device else ""
            click.echo(f"Recording {label} for {seconds:g} s{origin}", err=True)
            trouble = follow(recorder, device) if device else recorder.run()
    except OSError as error:
        saved = (
            f"The first {writer.rows} samples are in {writer.path}" if writer.rows else "Nothing was saved"
        )
        raise UserError(
            f"{folder}: {error.strerror}; choose another folder with --output. {saved}"
        ) from error
    for warning in recorder.warnings():
        click.echo(warning, err=True)
    if not writer.path:
        raise UserError(f"nothing was recorded: {trouble or 'no usable line came'}. Try `fusewise probe`")
    kept = f"{writer.rows} samples ({writer.rows / rate:.1f} s), {recorder.front_end.bad_lines} lines skipped"
    click.echo(f"Stopped early: {trouble}. Kept {kept}" if trouble else f"Saved {kept}", err=True)
    click.echo(str(writer.path))
