"""Keeps the GNU C library from holding on to memory that a watch has freed. Elsewhere it does nothing."""

import ctypes
import platform

_M_ARENA_MAX = -8

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_between_threads() -> None:
    """Otherwise each thread gets a heap of its own, which stays as large as it ever was."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def release_unused() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
