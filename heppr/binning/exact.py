"""One bin for each distinct score of arrays in memory."""

import numpy as np

from heppr.binning.counts import Bins, Counts
from heppr.columns import Floats


def count_exactly(
    *, signal: Floats, background: Floats, signal_weight: Floats | None, background_weight: Floats | None
) -> tuple[Bins, Counts, Counts]:
    """Return the distinct scores in falling order, NaN last, and what each class has at them."""
    negated, position = np.unique(-np.concatenate([signal, background]), return_inverse=True)

    def count(rows: slice, weight: Floats | None) -> Counts:
        entries = np.bincount(position[rows], minlength=len(negated)).astype(np.float64)
        if weight is None:
            return Counts(entries, entries, entries)
        sums = (np.bincount(position[rows], each, len(negated)).astype(np.float64) for each in (weight, weight**2))
        return Counts(*sums, entries)

    scores = 0.0 - negated
    split = len(signal)
    return Bins(scores, scores), count(slice(split), signal_weight), count(slice(split, None), background_weight)
