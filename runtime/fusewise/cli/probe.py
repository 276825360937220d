"""`fusewise probe`: what a source prints, and a config for it."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fusewise.errors import UserError

if TYPE_CHECKING:
    from fusewise.tools.probe.survey import Survey

POSITIVE = click.FloatRange(0, 100_000, min_open=True)


@click.command()
@click.argument("source", required=False)
@click.option("--baud", type=click.IntRange(1, 20_000_000), help="Use this baud rate instead of finding it.")
@click.option("--seconds", type=POSITIVE, help="Listen for this long instead of until there is enough.")
@click.option("--rate", type=POSITIVE, help="Samples a second, for a captured file with no times in it.")
@click.option("--regex", help="A regular expression with a group for each value, for lines it cannot read.")
@click.option("-o", "--output", type=Path, help="Where to write the starter config.  [default: device.toml]")
@click.option("--json", "as_json", is_flag=True, help="Print columns, rows and skipped as JSON.")
def probe(
    source: str | None,
    baud: int | None,
    seconds: float | None,
    rate: float | None,
    regex: str | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Show what a source holds, and write a starter config.

    SOURCE is a serial port, a captured file, - for standard input, tcp://host:port,
    mqtt://host/topic or iio://chip. Without one, the ports are listed.
    """
    if source is None:
        return _list_ports(as_json)
    import msgspec

    from fusewise.config.inputs import Source
    from fusewise.sources.paths import com_port
    from fusewise.tools.probe import listening
    from fusewise.tools.probe.starter import tidy_rate

    try:
        described = Source(source, baud=baud or 115200, regex=regex)
    except ValueError as error:
        raise UserError(str(error)) from error
    found, measured = listening.probe(described, baud is None, seconds)
    rate = rate or (measured and tidy_rate(measured))
    serial = bool(com_port(described)) or (described.scheme == "path" and Path(source).is_char_device())
    if as_json:
        facts = {"format": found.form, "baud": found.source.baud if serial else None, "rate_hz": rate}
        rows = {"columns": found.columns, "rows": found.rows.tolist(), "skipped": found.skipped}
        click.echo(msgspec.json.encode(facts | rows))
    else:
        _show(found, rate, serial)
    if not output and not as_json and Path("device.toml").exists():
        click.echo("device.toml exists and is kept; --output writes the starter config elsewhere.", err=True)
    elif output or not as_json:
        _write(found, rate, output or Path("device.toml"))
    return None


def _list_ports(as_json: bool) -> None:
    import json

    from serial.tools.list_ports import comports

    from fusewise.sources.sysfs import devices

    stable = {str(link.resolve()): str(link) for link in Path("/dev/serial/by-id").glob("*")}
    ports = {stable.get(port.device, port.device): port.description for port in sorted(comports())}
    ports |= {f"iio://{name}": str(path) for name, path in devices()}
    if as_json:
        click.echo(json.dumps([{"url": url, "description": about} for url, about in ports.items()]))
    elif ports:
        click.echo("\n".join(f"{url}  {about}".removesuffix("  n/a") for url, about in ports.items()))
    else:
        click.echo("No ports. Plug the board in, with a cable that carries data.")


def _show(found: "Survey", rate: float | None, serial: bool) -> None:
    import numpy as np

    pace = f"{rate:g} Hz" if rate else "rate unknown"
    click.echo(f"{found.source.title}: {found.form}, {pace}" + f", {found.source.baud} baud" * serial)
    click.echo(
        f"{len(found.rows)} rows, {found.skipped} skipped"
        + f", in bursts of {found.burst}" * bool(found.burst)
    )
    names = ["".join(filter(str.isprintable, name)) for name in found.columns]
    width = max(map(len, [*names, "column"]))
    click.echo(f"  {'column':{width}} {'lowest':>12} {'highest':>12} {'last':>12}")
    for name, values in zip(names, found.rows.T, strict=True):
        click.echo(
            f"  {name:{width}} {np.fmin.reduce(values):12g} {np.fmax.reduce(values):12g} {values[-1]:12g}"
        )


def _write(found: "Survey", rate: float | None, path: Path) -> None:
    from msgspec.structs import replace

    from fusewise.config.inputs import Window
    from fusewise.sources.paths import com_port, is_file
    from fusewise.tools.probe.guessing import guess_sensors, safe_name
    from fusewise.tools.probe.starter import save, starter, told_left_out, usual_window

    source, left_out = found.source, dict(found.left_out)
    kept = [index for index, name in enumerate(found.columns) if name not in left_out]
    guess = guess_sensors(
        [found.columns[i] for i in kept], [found.units[i] for i in kept], found.rows[:, kept]
    )
    guess = guess._replace(left_out=left_out | guess.left_out)
    note = "measured" if rate else "ASSUMED, since a file does not say; correct it"
    note = (
        "how often the chip is polled; raise it for movement, up to the chip's own rate"
        if source.scheme == "iio"
        else note
    )
    rate = rate or min(sensor.traits.rate_hz for sensor in guess.sensors)
    window = (
        Window(round(found.burst / rate, 4), trigger="burst") if found.burst else usual_window(guess, rate)
    )
    if port := com_port(source):
        source = replace(source, url=port)
    elif source.scheme == "path" and Path(source.url).exists():
        source = replace(source, url=str(Path(source.url).absolute()))
    if not is_file(source):
        source = replace(source, warmup_s=max(sensor.traits.warmup_s for sensor in guess.sensors))
    save(starter(safe_name(path.stem, "device"), [source], guess, rate, note, window), path)
    sensors = ", ".join(f"{one.name} ({one.kind}{f', {one.unit}' * bool(one.unit)})" for one in guess.sensors)
    told = [
        f"Wrote {path}, with {sensors}.",
        *told_left_out(guess),
        f"Next: fusewise record {path} --label NAME",
    ]
    click.echo("\n".join(told), err=True)
