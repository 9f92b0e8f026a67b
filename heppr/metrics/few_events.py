"""The median significance and limit of one bin with few events, by summing over its Poisson counts.

The background's uncertainties are averaged over, as Cousins and Highland do (NIM A 320 (1992) 331). The result is what
unlimited toys would give. Between `FEW` and `MANY` events it passes into the asymptotic one of `counting`.
"""

from math import ceil, log, log1p

import numpy as np

from heppr.columns import Floats
from heppr.metrics.counting import discovery, excluded_signal, fit_scale

FEW, MANY = 50, 100
LEAST_EXCLUDED = -log(0.05)
"""No search excludes fewer signal events than these 3.0: they give no event at all in over 5% of experiments."""

_REACH, _MOST_NODES = 5, 81
_MARGIN = 0.002
"""A median count that is this close to a step counts as the worse one, since toys could not tell the two apart."""
_WEAK, _OVERWHELMING = 0.25, (8.0, 12.0)


def exact_share(events: Floats | float) -> Floats:
    """Return the weight of the exact result beside the asymptotic one. It falls evenly, so that no result jumps.

    Examples
    --------
    >>> exact_share(np.array([3, 50, 75, 100])).tolist()
    [1.0, 1.0, 0.5, 0.0]
    """
    return np.asarray(np.interp(events, (FEW, MANY), (1, 0)))


def exact_share_of_significance(asymptotic: Floats | float) -> Floats:
    """Return a further factor on `exact_share`, by the asymptotic significance.

    A very weak signal keeps the asymptotic value: see `at_least_weak`. So does an overwhelming one, whose p-value is
    too small for toys, and for which the formula is good to 4%.
    """
    return np.where(np.greater(asymptotic, _WEAK), np.interp(asymptotic, _OVERWHELMING, (1, 0)), 0)


def at_least_weak(exact: Floats | float, asymptotic: Floats | float) -> Floats:
    """Return the exact significance, but at least a value below 0.5 that rises with the asymptotic one.

    The median experiment does not notice a weak signal, so its exact significance is zero and could rank nothing. The
    floor joins the asymptotic value smoothly at 0.25, and with it more signal never gives less.

    Examples
    --------
    >>> at_least_weak(np.array([0, 0, 0, 1.8]), np.array([0.25, 0.5, 2, 2])).round(3).tolist()
    [0.25, 0.375, 0.469, 1.8]
    """
    return np.asarray(np.maximum(exact, _WEAK * (2 - _WEAK / asymptotic)))


def median_significance(
    signal: Floats, background: Floats, variance: Floats, uncertainty: float = 0.0, slack: Floats | float = 0.0
) -> Floats:
    """Return the median discovery significance of each bin alone. NaN without background.

    The median count is taken for `slack` events fewer than are expected.

    Examples
    --------
    >>> median_significance(np.array([3.0, 300]), np.array([0.5, 1e4]), np.zeros(2)).round(2).tolist()
    [2.19, 2.99]
    """
    from scipy.special import gammainc, ndtri

    signal, background, variance, slack = np.broadcast_arrays(signal, background, variance, slack)
    found = np.array(discovery(signal[None], background[None], variance[None], uncertainty))
    share = exact_share(background) * exact_share_of_significance(found)
    if not (few := share > 0).any():
        return found
    s, b, v = signal[few], background[few], variance[few]
    added = np.maximum(s - slack[few], 0)
    count = _count_at(0.5 - _MARGIN, added, *_backgrounds(b, v, uncertainty, s + b))
    # A skewed uncertainty can tip the median up a step. It must not make the result better than without it.
    count = np.minimum(count, _count_at(0.5 - _MARGIN, added, b[None], np.ones((1, 1))))
    # The p-value comes from backgrounds near the one that best imitates the signal.
    width = np.sqrt(v / b**2 + log1p(uncertainty) ** 2)
    pull = fit_scale(s[None], b[None], np.zeros(1), width) / np.maximum(width, 1e-9)
    means, weights = _backgrounds(b, v, uncertainty, s + b, pull)
    p_value = np.where(count > 0, (gammainc(np.maximum(count, 1), means) * weights).sum(axis=0), 1)
    exact = at_least_weak(-ndtri(np.minimum(p_value, 0.5)), found[few])
    found[few] += share[few] * (exact - found[few])
    return found


def median_excluded(
    background: Floats, variance: Floats, uncertainty: float = 0.0, slack: Floats | float = 0.0
) -> Floats:
    """Return the median 95% CLs limit on the signal yield of each bin alone. NaN without background.

    The median count is taken for `slack` events more than are expected.

    Examples
    --------
    >>> median_excluded(np.array([0.1, 1, 3]), np.zeros(3)).round(2).tolist()
    [3.0, 4.11, 5.4]
    """
    from scipy.special import gammaincc, gammaln, xlogy

    background, variance, slack = np.broadcast_arrays(background, variance, slack)
    found, share = np.array(excluded_signal(background, variance, uncertainty)), exact_share(background)
    if not (few := (share > 0) & np.isfinite(found)).any():
        return found
    means, weights = _backgrounds(background[few], variance[few], uncertainty, background[few])
    count = _count_at(0.5 + _MARGIN, slack[few], means, weights)
    wanted = 0.05 * (gammaincc(count + 1, means) * weights).sum(axis=0)
    signal = np.maximum(found[few], LEAST_EXCLUDED)
    for _ in range(20):
        total = means + signal
        below = (gammaincc(count + 1, total) * weights).sum(axis=0)
        fall = (np.exp(xlogy(count, total) - total - gammaln(count + 1)) * weights).sum(axis=0)
        step = np.log(below / wanted) * below / fall
        signal = np.maximum(signal + step, LEAST_EXCLUDED)
        if not (np.abs(step) > 1e-3 * signal).any():
            break
    found[few] += share[few] * (signal - found[few])
    return found


def _backgrounds(
    background: Floats, variance: Floats, uncertainty: float, events: Floats, centre: Floats | float = 0.0
) -> tuple[Floats, Floats]:
    """Return the values that each background may have, along the first dimension, and their probabilities.

    They lie within five standard deviations of the pull `centre`, closely enough to resolve a count of `events`.
    """
    common, relative = log1p(uncertainty) ** 2, variance / background**2
    width = np.sqrt(common + relative)
    if not width.any():
        return background[None], np.ones((1, 1))
    step = 0.8 / max(float((width * np.sqrt(events)).max()), 0.8)
    nodes, step = np.linspace(-_REACH, _REACH, min(2 * ceil(_REACH / step) + 1, _MOST_NODES), retstep=True)
    pulls = nodes[:, None] + centre
    along = pulls / np.maximum(width, 1e-9)
    means = background * np.exp(common * along) * np.maximum(1 + relative * along, 0)
    return means, step * np.exp(-(pulls**2) / 2) / np.sqrt(2 * np.pi)


def _count_at(share: float, signal: Floats | float, means: Floats, weights: Floats) -> Floats:
    """Return a quantile of the count that is near its median."""
    from scipy.special import gammaincc, gammaln, xlogy

    # A Poisson median is at most 1/3 above the mean, and an uncertain mean moves it by little.
    count = np.floor(means[len(means) // 2] + signal + 1 / 3)
    moving, totals = np.arange(len(count)), means + signal
    for _ in range(4):
        own, expected = count[moving], totals[:, moving]
        up_to = (gammaincc(own + 1, expected) * weights).sum(axis=0)
        exactly = (np.exp(xlogy(own, expected) - expected - gammaln(own + 1)) * weights).sum(axis=0)
        step = np.where(up_to >= share, np.where((up_to - exactly >= share) & (own > 0), -1, 0), 1)
        count[moving] += step
        moving = moving[step != 0]
    return count
