"""The asymptotic significance and limit of counting experiments, by their profile likelihood on Asimov data.

Bin i expects μ·s_i + κ·γ_i·b_i. Each γ_i is normal about 1 with the simulation's relative error, and κ = (1 + δ)^θ with
a standard normal θ is common to all bins. These are HistFactory's ``staterror`` and ``normsys``.
"""

from math import log1p

import numpy as np

from heppr.columns import Floats
from heppr.metrics.intervals import z_score

_MOST_STEPS = 50


def _deviance(excess: Floats, observed: Floats) -> Floats:
    """Return −2 ln of the Poisson likelihood ratio, where the expectation exceeds what is observed by so much."""
    x = excess / observed
    # For a small excess the two terms cancel, and the series is the more accurate.
    return observed * np.where(np.abs(x) < 1e-4, x * x * (1 - x * (2 / 3)), 2 * (x - np.log1p(x)))


def _fit_bins(observed: Floats, scaled: Floats, relative: Floats) -> Floats:
    """Return the best γ of each bin, for a background κ·b with that relative variance."""
    linear, constant = 1 - scaled * relative, observed * relative
    root = np.sqrt(linear * linear + 4 * constant)
    return np.where(linear > 0, (linear + root) / 2, 2 * constant / (root - linear))


def discovery_terms(signal: Floats, background: Floats, variance: Floats, log_scale: Floats | float = 0.0) -> Floats:
    """Return each bin's part of Z², with the common factor held at exp(log_scale)."""
    with np.errstate(divide="ignore", invalid="ignore"):
        observed, scaled, relative = signal + background, background * np.exp(log_scale), variance / background**2
        gamma = _fit_bins(observed, scaled, relative)
        # This is γ·κ·b − n at the best γ, in a form that loses no digits where it is small.
        excess = gamma * (background * np.expm1(log_scale) - signal) / (gamma + scaled * relative)
        return _deviance(excess, observed) + relative * (excess / gamma) ** 2


def fit_scale(signal: Floats, background: Floats, variance: Floats, width: Floats | float) -> Floats:
    """Return the ln κ with which background alone best mimics the signal, if its constraint has that `width`.

    The first dimension is that of the bins.
    """
    stiffness = 1 / np.maximum(width, 1e-100) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        observed, relative = signal + background, variance / background**2
        weight = 1 / (1 / observed + relative)
        log_scale = (weight * np.log1p(signal / background)).sum(axis=0) / (weight.sum(axis=0) + stiffness)
        for _ in range(_MOST_STEPS):
            scaled = background * np.exp(log_scale)
            gamma = _fit_bins(observed, scaled, relative)
            expected = gamma * scaled
            slope = expected * (1 - expected * relative / (observed * relative + gamma**2))
            curvature = stiffness + np.maximum(slope, 0).sum(axis=0)
            step = np.clip((stiffness * log_scale + (expected - observed).sum(axis=0)) / curvature, -1, 1)
            log_scale = log_scale - step
            if not (np.abs(step) > 1e-5 * np.abs(log_scale) + 1e-14).any():
                break
    return log_scale


def discovery(signal: Floats, background: Floats, variance: Floats, uncertainty: float = 0.0) -> Floats:
    """Return the median discovery significance of the bins along the first dimension. NaN without background.

    Examples
    --------
    >>> s, b = np.array([3, 12, 30, 55.0]), np.array([1.2, 25, 400, 9500])
    >>> round(float(discovery(s, b, 0 * b)), 3), round(float(discovery(s, b, 0 * b, 0.1)), 3)
    (3.471, 3.325)
    """
    background = np.where(background > 0, background, np.nan)
    log_scale, penalty = np.zeros(()), np.zeros(())
    if uncertainty:
        log_scale = fit_scale(signal, background, variance, log1p(uncertainty))
        penalty = (log_scale / log1p(uncertainty)) ** 2
    squared = discovery_terms(signal, background, variance, log_scale).sum(axis=0) + penalty
    return np.sign(signal.sum(axis=0)) * np.sqrt(squared)


def excluded_signal(background: Floats, variance: Floats, uncertainty: float = 0.0) -> Floats:
    """Return the median asymptotic 95% CLs limit on the signal yield in one bin."""
    background = np.where(background > 0, background, np.nan)
    relative, width = variance / background**2, log1p(uncertainty)

    def fitted(pull: Floats) -> tuple[Floats, Floats]:
        """All best values follow from the likelihood's slope in γ. Return the test statistic and the signal."""
        gamma = np.maximum(1 - pull * relative, 0)
        theta = width * pull * gamma
        scaled = background * np.exp(-width * theta)
        excess = background * pull / (scaled - pull)
        statistic = _deviance(excess, background) + pull * (1 - gamma) * np.minimum(1 / (pull * relative), 1) + theta**2
        return np.where(pull < scaled, statistic, np.inf), background + excess - gamma * scaled

    # The median CLs is twice the one-sided p-value. Bisect, in the logarithm.
    wanted = z_score(0.95) ** 2
    high = np.log(background)
    low = np.minimum(high, -0.5 * np.log(1 / background + relative + width**2)) - 3
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for _ in range(44):
            middle = (low + high) / 2
            beyond = fitted(np.exp(middle))[0] > wanted
            low, high = np.where(beyond, low, middle), np.where(beyond, middle, high)
        return fitted(np.exp(low))[1]
