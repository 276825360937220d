"""Giving memory back."""

import ctypes
import os


def trim() -> None:
    """Loading or dropping a model frees much that glibc would otherwise keep."""
    if os.name == "posix" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)
