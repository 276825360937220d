"""Training with other settings, for the length of a test."""

import sys

from msgspec.structs import replace

from fusewise_training import train  # noqa: F401  (imports the modules that `override` must reach)
from fusewise_training.data import clips


def override(monkeypatch, group, **values):
    """In every module that has imported the settings so far, on top of any earlier override."""
    changed = replace(clips.SETTINGS, **{group: replace(getattr(clips.SETTINGS, group), **values)})
    for name, module in list(sys.modules.items()):
        if name.startswith("fusewise_training.") and hasattr(module, "SETTINGS") and "base" not in name:
            monkeypatch.setattr(module, "SETTINGS", changed)
