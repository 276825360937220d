from pathlib import Path

import click

from fusewise.errors import UserError


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.argument("host", required=False, metavar="[USER@HOST]")
@click.option("--local", is_flag=True, help="Install on this machine.")
@click.option("--dry-run", is_flag=True, help="Show the steps, and contact nothing.")
@click.option("--uninstall", is_flag=True, help="Stop and remove this device.")
@click.option("--service/--no-service", default=True, help="Run it under systemd, which needs root or sudo.")
@click.option("--prefix", default="/opt/fusewise", show_default=True, help="Where devices are installed.")
@click.option("--python", default="python3", show_default=True, help="The target's Python.")
@click.option(
    "--wheels",
    type=click.Path(file_okay=False, path_type=Path),
    help="Take wheels from here, adding any that are missing.  [default: ~/.cache/fusewise/wheels]",
)
@click.option(
    "-o", "options", metavar="KEY=VALUE", multiple=True, help="An option for ssh, such as Port=2222."
)
def deploy(
    config: Path,
    host: str | None,
    local: bool,
    dry_run: bool,
    uninstall: bool,
    service: bool,
    prefix: str,
    python: str,
    wheels: Path | None,
    options: tuple[str, ...],
) -> None:
    """Install or update a device as a service, over ssh.

    The device needs no internet. A version that fails its check is rolled back.
    """
    from fusewise.config import load_config
    from fusewise.tools.deploy import deploy as steps
    from fusewise.tools.deploy.release import Release, place
    from fusewise.tools.deploy.target import reach

    if local == (host is not None):
        raise UserError("give either a host, such as pi@raspberrypi.local, or --local")
    name, where = load_config(config).name, host or "this machine"
    unit, home = place(name, prefix)
    release = None if uninstall else Release(config, prefix)
    if dry_run:
        removal = f"On {where}: stop {unit}, clear {name} from its broker, and remove {home}"
        click.echo(steps.describe(release, where, service) if release else removal)
        return
    with reach(host, python, options) as target:
        if release:
            done = steps.install(release, target, service, wheels)
        else:
            done = steps.uninstall(name, home, target, unit if service else None)
    if not done:
        raise SystemExit(1)  # the installer has said why
    command = f"{home}/current/environment/bin/fusewise"
    if not release:
        click.echo(f"{name} has been removed from {where}.")
    elif service:
        click.echo(
            f"{name} is running on {where}, with bundle {release.bundle}. Its log: journalctl -fu {unit}"
        )
    else:
        click.echo(f"{name} is installed on {where}. Start it with: {command} run {home}/current/device.toml")
