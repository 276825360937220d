"""What a device is given: its config, bundle, lessons, credentials and systemd unit."""

import re
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomli_w

from fusewise.config import load_config
from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.model.loading import load_model
from fusewise.publishing.client import make_client, read_password
from fusewise.sources.paths import com_port
from fusewise.teaching.store import LessonStore
from fusewise.tools.deploy.access import GROUPS


class Release:
    """Made only from a config and bundle that work together here."""

    def __init__(self, path: Path, prefix: str) -> None:
        self.config = config = load_config(path)
        self.service, self.home = place(config.name, prefix)
        self.bundle = load_model(config).digest
        if config.mqtt:
            make_client(config.mqtt)
        if any(source.scheme == "stdin" for source in config.sources):
            raise UserError(f"{path}: a service has no standard input. Give the source a port's url")
        for port in filter(None, map(com_port, config.sources)):
            raise UserError(
                f"{path}: {port} is a Windows port. Give url the device's name for it, such as /dev/ttyUSB0"
            )
        self.files = {"model.fusewise": config.bundle.read_bytes()}
        self.files |= {
            f"model.lessons/{own.name}": own.read_bytes() for _, own in LessonStore.of(config).files()
        }
        self._folder = path.parent
        table = self._carry(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        self.files["device.toml"] = tomli_w.dumps(table | {"bundle": "model.fusewise"}).encode()

    def unit(self, groups: list[str]) -> str:
        secrets = [name for name in self.files if name.startswith("credentials/")]
        return (
            (files("fusewise.tools.deploy") / "fusewise.service")
            .read_text(encoding="utf-8")
            .format(
                name=self.config.name,
                service=self.service,
                home=self.home,
                groups=" ".join(group for group in GROUPS if group in groups),
                credentials="".join(
                    f"LoadCredential={Path(name).name}:{self.home}/current/{name}\n" for name in secrets
                ),
            )
        )

    def _carry(self, part: Any) -> Any:
        """The same part of the config, with each password and certificate moved to a file in the release."""
        if isinstance(part, list):
            return [self._carry(item) for item in part]
        if not isinstance(part, dict):
            return part
        carried = {key: self._carry(value) for key, value in part.items()}
        if "url" not in part:
            return carried
        secrets = {
            key: (self._folder / Path(value).expanduser()).read_bytes()
            for key, value in part.items()
            if key.endswith("_file")
        }
        if variable := carried.pop("password_env", None):
            password = read_password(Mqtt(part["url"], part["username"], password_env=variable))
            secrets["password_file"] = (password or "").encode()
        for key, secret in secrets.items():
            carried[key] = f"credentials/{len(self.files)}-{key.removesuffix('_file')}"
            self.files[carried[key]] = secret
        return carried


def place(name: str, prefix: str) -> tuple[str, str]:
    """A device's service, and its folder on the target."""
    if not re.fullmatch(r"(/[A-Za-z0-9_.+-]+)+/?", prefix):
        raise UserError(f"--prefix must be an absolute path of letters, digits and _.+-, not {prefix!r}")
    return f"fusewise-{name}", f"{prefix.rstrip('/')}/{name}"
