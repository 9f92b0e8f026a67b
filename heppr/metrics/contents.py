"""The contents of a histogram's bins."""

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Floats
from heppr.metrics.intervals import Band


def contents(counts: Counts, factor: Floats | float) -> Band:
    """Return the sums times a factor, with √Σw² on either side."""
    value, sigma = counts.weights * factor, np.sqrt(counts.squares) * factor
    return Band(value, value - sigma, value + sigma)
