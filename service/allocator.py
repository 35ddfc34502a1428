"""Keeping glibc's allocator from hoarding memory in a process that runs for months.

Left alone, it opens eight arenas for each core, and each keeps the most that any job on its threads
has ever needed. Jobs move from thread to thread, so the process grows long after its work has not.
"""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8  # From malloc.h.
_ARENAS = 2  # More would let threads wait less for each other, and hold more memory.


def limit_arenas() -> None:
    """Call before the threads start."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, _ARENAS)


def release_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
