"""The inner loops of a pass, compiled by numba.

Each file has a few kernels, and functions that give them arrays of just a few types, since each type is compiled anew.
The kernels index with unsigned integers, which spares a test for negative indices and lets loops be vectorised.
"""

from collections.abc import Sequence

import numpy as np

from heppr.columns import Array


def read_only(values: Array) -> Array:
    """Return a contiguous view that cannot be written to. To numba, a writable array would be another type."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def filled_up(arrays: Sequence[Array], length: int) -> tuple[Array, ...]:
    """Repeat the first array up to a fixed length. To numba, a tuple of another length would be another type."""
    return *arrays, *[arrays[0]] * (length - len(arrays))
