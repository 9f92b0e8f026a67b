"""What happens to freed memory. Most of this concerns glibc, the C library of Linux, and is harmless elsewhere."""

import ctypes
import gc
import sys

_LARGEST_KEPT = 31 << 20


def tune_own_process() -> None:
    """Make freeing memory cheaper, for good. This is for the command and its helpers, never for a caller's process."""
    # Imports make many objects and little garbage, and collecting at every 700 costs a tenth of a small job.
    gc.set_threshold(2_000_000, 50, 50)
    # Getting freed memory from the system again is slow. glibc keeps twice the size of the largest block that was ever
    # freed, for blocks under 32 MB. This one is never written to, so it takes no memory itself.
    bytes(_LARGEST_KEPT)


def return_freed_memory() -> None:
    """Hand all freed memory back to the system, so that other processes can use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
