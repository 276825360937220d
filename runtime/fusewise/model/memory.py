"""Giving memory back. This is for glibc, as on a Raspberry Pi, and does nothing elsewhere."""

import ctypes
import sys

M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8  # from malloc.h
LARGE_BYTES = 32 * 1024  # a larger limit would spare some page faults, but leave a megabyte of holes
LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None


def trim() -> None:
    """Loading or dropping a model frees much that would otherwise be kept."""
    _call("malloc_trim", 0)


def be_frugal() -> None:
    """From now on, threads share what they free, and a large block is given back as soon as it is freed."""
    _call("mallopt", M_ARENA_MAX, 1)
    _call("mallopt", M_MMAP_THRESHOLD, LARGE_BYTES)


def _call(name: str, *arguments: int) -> None:
    if function := getattr(LIBC, name, None):
        function(*arguments)
