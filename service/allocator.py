"""When freed memory goes back to the system: soon in the service, and late in a command.

Left alone, glibc opens eight arenas for each core, and each keeps the most that any job on its
threads has ever needed. Jobs move from thread to thread, so a service grows on the same work.
A command has the opposite need: it would spend a tenth of its time fetching the same pages again.
"""

import ctypes
import os
import platform

_MALLOC_H = {"trim_threshold": -1, "mmap_threshold": -3, "arena_max": -8}
_IS_GLIBC = platform.libc_ver()[0] == "glibc"


def tune_for_service() -> None:
    """Call before the threads start. More arenas would let them wait less for each other."""
    _set_glibc(arena_max=2)


def tune_for_command() -> None:
    """Call before polars is imported, which reads the variable for an allocator of its own."""
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:5000")
    _set_glibc(mmap_threshold=32 * 2**20, trim_threshold=128 * 2**20)


def release_freed_memory() -> None:
    if _IS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def _set_glibc(**options: int) -> None:
    for name, value in options.items() if _IS_GLIBC else ():
        ctypes.CDLL(None).mallopt(_MALLOC_H[name], value)
