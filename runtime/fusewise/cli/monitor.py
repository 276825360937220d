import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fusewise.errors import UserError

if TYPE_CHECKING:
    from fusewise.config.outputs import Mqtt

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _device_name(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is not None and (not name or not name.isprintable() or set(name) & set("/+#")):
        raise click.BadParameter("a device's name holds no /, + or #")
    return name


@click.command()
@click.argument("broker", default="mqtt://127.0.0.1:1883")
@click.option("--device", metavar="NAME", callback=_device_name, help="Only this device.")
@click.option("--lines", "view", flag_value="lines", help="A line for each decision and event, as in a pipe.")
@click.option("--json", "view", flag_value="json", help="A JSON object for each message.")
@click.option("--web", "view", flag_value="web", help="Serve a web page.")
@click.option("--teach", is_flag=True, help="With --web: let the page fetch signal and give lessons.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8377, show_default=True, help="The page's port."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="Its address. Viewing needs no login.")
@click.option(
    "--forget", metavar="NAME", callback=_device_name, help="Clear a retired device from the broker."
)
@click.option("--username", help="For the broker.")
@click.option("--password-file", type=FILE, help="A file that holds the password.")
@click.option("--password-env", metavar="VARIABLE", help="A variable that holds the password.")
@click.option("--ca-file", type=FILE, help="The authority that signed the broker's certificate.")
@click.option("--cert-file", type=FILE, help="A client certificate.")
@click.option("--key-file", type=FILE, help="Its key.")
def monitor(
    broker: str,
    device: str | None,
    view: str | None,
    teach: bool,
    port: int,
    host: str,
    forget: str | None,
    **login: Any,
) -> None:
    """Watch every device on a broker.

    BROKER is a URL such as mqtt://pi.local, or a config with an [mqtt] section. Left out, it is this machine.
    """
    from fusewise.tools.monitor import lines, terminal

    if teach and view != "web":
        raise UserError("--teach is for the page, so add --web. In a terminal, use `fusewise teach`")
    mqtt, device = _settings(broker, login), device or "+"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        if forget:
            from fusewise.tools.monitor.retire import retire

            retire(mqtt, forget)
        elif view == "web":
            from fusewise.tools.monitor.web import web_monitor

            with web_monitor(mqtt, port, host, device, teach) as address:
                click.echo(f"Open {address}", err=True)
                if teach:
                    click.echo(_about_the_key(address), err=True)
                while True:  # on Windows, Ctrl-C ends a sleep but no other wait
                    time.sleep(3600)
        elif view or not sys.stdout.isatty():
            terminal.print_lines(mqtt, device, lines.json_lines if view == "json" else lines.text_lines)
        else:
            terminal.show_table(mqtt, device)


def _about_the_key(address: str) -> str:
    text = "Whoever has this whole address can see the devices' signal and teach them."
    if not address.startswith("http://127."):
        text += " It crosses the network unencrypted; on one that you do not trust, use an ssh tunnel."
    return text


def _settings(broker: str, login: dict[str, Any]) -> "Mqtt":
    from msgspec.structs import asdict

    from fusewise.config import load_config
    from fusewise.config.outputs import Mqtt

    if "://" in broker or "@" in broker:
        fields: dict[str, Any] = {"url": broker}
    elif not Path(broker).exists():
        raise UserError(f"{broker} is neither a config nor a URL. For a broker, write mqtt://{broker}")
    elif section := load_config(broker).mqtt:
        fields = asdict(section)
    else:
        raise UserError(f"{broker} has no [mqtt] section. Add one, or give the broker's URL")
    if login["password_file"] or login["password_env"]:
        fields |= {"password_file": None, "password_env": None}
    try:
        return Mqtt(**fields | {key: value for key, value in login.items() if value})
    except ValueError as error:
        raise UserError(str(error)) from None
