"""Memory settings for a process that makes and drops many megabytes in each round."""

import ctypes
import gc
import platform

COLLECT_EVERY_S = 30
"""After `settle` the collector hardly runs by itself, and a fault's traceback can hold a block."""

# From glibc's malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def keep_freed_memory() -> None:
    """Left alone, glibc gives each large buffer back, and the next round faults it in again page
    by page. Call this before threads start, as each would get an arena that keeps its own."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_ARENA_MAX, 1)
        mallopt(_MMAP_THRESHOLD, 32 << 20)  # the most that it takes
        mallopt(_TRIM_THRESHOLD, 256 << 20)


def settle() -> None:
    """Call this when all is loaded. Each record is a few short-lived objects, for which the
    collector would walk all of TensorFlow's many times a second."""
    gc.freeze()
    gc.set_threshold(200_000)
