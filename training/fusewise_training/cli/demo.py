"""`fusewise demo`."""

import signal
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from fusewise.errors import UserError


@click.command()
@click.option("--web", is_flag=True, help="Open the monitor's page, and stream in real time until Ctrl-C.")
@click.option("--picture", type=click.Path(dir_okay=False, path_type=Path), help="Save the result as a PNG.")
def demo(web: bool, picture: Path | None) -> None:
    """Train on a simulated IMU, freeze its gyroscope, turn it upside down, and watch it cope."""
    if picture and not picture.parent.is_dir():
        raise UserError(f"{picture.parent} is not a folder")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the daemon is stopped too
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        _play(stack, web, picture)


def _play(stack: ExitStack, web: bool, picture: Path | None) -> None:
    from tempfile import TemporaryDirectory

    from rich.console import Console

    from fusewise.config import load_config
    from fusewise.sources.paths import POSIX
    from fusewise.tools.monitor.web import web_monitor
    from fusewise_training.demo import comparison, script, show, simulation
    from fusewise_training.demo.broker import embedded_broker
    from fusewise_training.demo.timeline import plot_timeline

    console = Console(highlight=False)
    # Windows may hold the daemon's files for a moment after it has ended.
    scratch = TemporaryDirectory(prefix="fusewise-demo-", ignore_cleanup_errors=True)
    folder = Path(stack.enter_context(scratch))
    broker = stack.enter_context(embedded_broker())
    port, write = stack.enter_context(show.pseudo_terminal() if POSIX else show.loopback_server())
    console.print("Training on four simulated people. A fifth then wears the device.")
    path = show.prepare(folder, port, broker)
    config, samples = load_config(path), script.performance()
    fixed = comparison.fixed_models(config, simulation.write_csv(folder / "stream.csv", samples))
    if web and config.mqtt:
        address = stack.enter_context(web_monitor(config.mqtt, teach=True))
        console.print(f"The monitor is at {address}", soft_wrap=True)
        click.launch(address)
    window_s = config.signal.window_s if web else 0.15 * console.is_terminal
    stage = show.Stage(write, stack.enter_context(show.running(path, config)), window_s, console)
    drill = stage.perform(samples, fixed)
    verdict = comparison.verdict(drill, fixed)
    console.print(f"\n{verdict}")

    def draw(file: Path) -> None:
        figure = plot_timeline(drill)
        figure.supxlabel(f"{verdict} The fixed model drawn is the forest.", size=8, wrap=True)
        figure.savefig(file, format="png", dpi=130)

    if picture:  # at the end, since drawing would hold up the stream
        stack.callback(draw, picture)
    if web:
        stage.carry_on()
