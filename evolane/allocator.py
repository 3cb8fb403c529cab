"""glibc's malloc, set for a process that moves batches of frames on many threads."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # from malloc.h


def tune_allocator() -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        # It would hand each batch back to the kernel, and fault it in again page by page.
        mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_TRIM_THRESHOLD, 2**30)
        # Each thread's own arena would keep the most that it had ever needed.
        mallopt(_ARENA_MAX, 1)
