"""By how much a fit's test statistic would scatter between simulations of the same size."""

import numpy as np

from heppr.columns import Floats
from heppr.metrics.likelihood.deviance import Deviance
from heppr.metrics.likelihood.model import Channel
from heppr.metrics.likelihood.prepare import Prepared

_FOR_CHOSEN_BINS = 1.5
"""Boundaries that were chosen on the simulation favour its fluctuations. This factor restores the coverage."""


def deviance_error(model: Prepared, deviance: Deviance, fitted: Floats, true_strength: float) -> float:
    """Return the error of the deviance at its minimum `fitted`, on Asimov data with the true signal strength.

    A fluctuation of a bin moves the Asimov data and the fitted yields alike. At a minimum, the parameters' response has
    no effect to first order.
    """
    data = deviance.background + true_strength * deviance.signal
    signal, background, pulls = deviance.at_best(fitted, data)
    by_data, by_fit = 2 * np.log(data / (signal + background)), 2 * (1 - data / (signal + background))
    # More background would have come with more entries, and so with a tighter statistical factor.
    by_background = by_data * deviance.background + by_fit * background + pulls**2
    by_signal = by_data * true_strength * deviance.signal + by_fit * signal
    seen = np.concatenate([channel.variance for channel in model.channels])
    likely = np.concatenate([_likely_variance(channel) for channel in model.channels])
    of_background = likely / deviance.background**2
    squares = np.concatenate([channel.signal.squares for channel in model.channels])
    of_signal = squares / np.where(deviance.signal > 0, deviance.signal, np.inf) ** 2
    sizes = [len(channel.background) for channel in model.channels]
    allowance = np.repeat([_FOR_CHOSEN_BINS if _is_chosen(channel) else 1 for channel in model.channels], sizes)
    scatter = np.sqrt(allowance**2 @ (by_background**2 * of_background + by_signal**2 * of_signal))
    # Where Σw² is too small, the fit has taken the bin for better known than it is. That errs in one direction.
    return float(scatter + 2 * pulls**2 @ (np.sqrt(likely / np.where(seen > 0, seen, np.inf)) - 1))


def _is_chosen(channel: Channel) -> bool:
    """Bins that the user gave owe nothing to the simulation, and come without typical weights."""
    return channel.typical_weights is not None and len(channel.background) > 1


def _likely_variance(channel: Channel) -> Floats:
    """Chosen boundaries tend to leave the heavy entries just outside the best bins, whose Σw² is then too small."""
    if channel.typical_weights is None or not _is_chosen(channel):
        return channel.variance
    return np.fmax(channel.variance, channel.typical_weights * channel.background)
