"""`fusewise demo`."""

from contextlib import ExitStack
from pathlib import Path

import click

from fusewise.errors import UserError


@click.command()
@click.option("--web", is_flag=True, help="Also open the monitor's page, and stream in real time.")
@click.option("--picture", type=click.Path(dir_okay=False, path_type=Path), help="Save the result as a PNG.")
def demo(web: bool, picture: Path | None) -> None:
    """Train on a simulated IMU, break its gyroscope, and watch the swap."""
    if picture and not picture.parent.is_dir():
        raise UserError(f"{picture.parent} is not a folder")
    from tempfile import TemporaryDirectory

    from rich.console import Console

    from fusewise.sources.paths import POSIX
    from fusewise_training.demo.broker import embedded_broker
    from fusewise_training.demo.show import loopback_server, perform, prepare, pseudo_terminal
    from fusewise_training.demo.simulation import RATE_HZ, WINDOW

    console = Console(highlight=False)
    with ExitStack() as stack:
        # Windows may hold the daemon's files for a moment after it has ended.
        scratch = TemporaryDirectory(prefix="fusewise-demo-", ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(scratch))
        broker = stack.enter_context(embedded_broker())
        port, write = stack.enter_context(pseudo_terminal() if POSIX else loopback_server())
        console.print("Training on four simulated people. A fifth then wears the device.")
        config = prepare(folder, port, broker)
        if web:
            from fusewise.config.outputs import Mqtt
            from fusewise.tools.monitor.web import web_monitor

            address = stack.enter_context(web_monitor(Mqtt(f"mqtt://127.0.0.1:{broker}")))
            console.print(f"The monitor is at {address}")
            click.launch(address)
        drill = perform(config, write, WINDOW / RATE_HZ if web else 0.15 * console.is_terminal, console)
    console.print(
        f"\nWhile the gyroscope was frozen, accuracy was [bold]{drill.accuracy(drill.adaptive):.0%}[/] for "
        f"fusewise and [bold]{drill.accuracy(drill.fixed):.0%}[/] for the fixed model. "
        "The data was simulated."
    )
    if picture:
        from fusewise_training.report.timeline import plot_timeline

        plot_timeline(drill).savefig(picture, format="png", dpi=130)
