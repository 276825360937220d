"""Training with other settings, for the length of a test."""

import sys

from msgspec.structs import replace

from fusewise_training.base.settings import SETTINGS


def override(monkeypatch, group, **values):
    """In every module that has imported the settings so far."""
    changed = replace(SETTINGS, **{group: replace(getattr(SETTINGS, group), **values)})
    for name, module in list(sys.modules.items()):
        if name.startswith("fusewise_training.") and hasattr(module, "SETTINGS") and "base" not in name:
            monkeypatch.setattr(module, "SETTINGS", changed)
