"""Has glibc give memory that was freed back to the system. With another C library, nothing is done."""

import ctypes
import sys

# From glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def return_large_blocks() -> None:
    """From now on, a file's memory goes back once it is freed. By itself, glibc keeps that for each thread."""
    _call("mallopt", _M_MMAP_THRESHOLD, 2**20)
    _call("mallopt", _M_TRIM_THRESHOLD, 4 * 2**20)


def return_free_memory() -> None:
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
