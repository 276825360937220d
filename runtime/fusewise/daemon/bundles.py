"""The bundle in the config, and a copy of the last one that worked."""

from collections.abc import Callable
from pathlib import Path

from fusewise.base.files import write_whole
from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.model.loading import load_model, read_bundle
from fusewise.model.model import Model


class Bundles:
    def __init__(self, config: Config, folder: Path, report: Callable[[str], None]) -> None:
        self._config, self._copy, self._report = config, folder / "last-good.fusewise", report

    def load(self) -> Model:
        """The config's bundle, self-tested. The very bytes that passed become the last good copy."""
        data = read_bundle(self._config)
        model = load_model(self._config, data)
        try:
            self._keep(data)
        except OSError as error:
            self._report(f"cannot keep a copy of the bundle in {self._copy.parent}: {error.strerror}")
        return model

    def load_or_fall_back(self) -> Model:
        try:
            return self.load()
        except UserError as refusal:
            try:
                model = load_model(self._config, self._copy.read_bytes())
            except (OSError, UserError):
                raise refusal from None
            self._report(f"running the last good bundle, {model.digest}, because {refusal}")
            return model

    def _keep(self, data: bytes) -> None:
        if not self._copy.exists() or self._copy.read_bytes() != data:
            write_whole(self._copy, data)
