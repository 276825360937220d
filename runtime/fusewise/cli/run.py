import os
import signal
from pathlib import Path

import click


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the outbox, lessons and so on.  [default: beside the bundle, ending in .state]",
)
@click.option("--pin", metavar="NAME", help="Keep to one architecture, whatever the sensors do.")
def run(config: Path, state: Path | None, pin: str | None) -> None:
    """Read the sensors, decide and publish, until stopped.

    Without an [mqtt] section, messages go to standard output. SIGHUP loads a new bundle.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin while numpy is imported
    if hasattr(signal, "SIGHUP"):  # until the daemon sets its handler, SIGHUP would end the process
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    from fusewise.config import load_config
    from fusewise.daemon.lock import exclusive
    from fusewise.daemon.loop import Daemon

    settings = load_config(config)
    folder = state or settings.state_folder
    with exclusive(folder, settings.name):
        Daemon(settings, folder, pin).run()
