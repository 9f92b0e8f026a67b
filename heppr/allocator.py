"""What happens to freed memory. This concerns glibc, the C library of Linux, and is harmless elsewhere."""

import ctypes
import sys

_LARGEST_KEPT = 31 << 20


def keep_freed_memory() -> None:
    """Have freed memory kept for the next array, since getting it from the system again is slow.

    glibc keeps twice the size of the largest block that was ever freed, for blocks under 32 MB. This one is never
    written to, so it takes no memory itself.
    """
    bytes(_LARGEST_KEPT)


def return_freed_memory() -> None:
    """Hand all freed memory back to the system, so that other processes can use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
