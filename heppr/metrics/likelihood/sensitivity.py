"""Significances and limits from fits to Asimov data, for a model and for copies of it that each lack an uncertainty.

Each row of `fixed` and `errors` is one of these, and the first is the whole model. The whole is also fitted from both
sides of each folded variation. If one of those fits or a copy is less sensitive than the first, that stopped in a local
minimum, and all are fitted again from the better place.
"""

from statistics import NormalDist

import numpy as np

from heppr.columns import Booleans, Floats, Integers
from heppr.metrics.likelihood.deviance import Deviance
from heppr.metrics.likelihood.minimise import minimise

BANDS = (-2, -1, 0, 1, 2)
MEDIAN = BANDS.index(0)
_EXCLUDING = np.array([(band - NormalDist().inv_cdf(0.05 * NormalDist().cdf(band))) ** 2 for band in BANDS])
"""The test statistic on background-only Asimov data at which CLs is 5%, for each band."""
_FARTHEST = 1000
"""How many times its first estimate a limit is looked for."""
_ROUNDS, _RESTARTS = 40, 3
_SLACK = 1.001


def discoveries(deviance: Deviance, fixed: Booleans, errors: Floats) -> tuple[Floats, Floats]:
    """Return the significance of each row, and the parameters with which the whole model best imitates the signal."""
    data = deviance.signal + deviance.background
    count = len(fixed)
    start, fixed, errors = _starts(deviance, np.arange(count), fixed, errors)
    found = minimise(deviance, data, start, fixed, errors)
    lowest, parameters = found.deviance, found.parameters
    for _ in range(_RESTARTS):
        if not (lowest * _SLACK < lowest[0]).any():
            break
        start = np.where(fixed, deviance.origin, parameters[np.nanargmin(lowest)])
        found = minimise(deviance, data, start, fixed, errors)
        parameters = np.where((found.deviance < lowest)[:, None], found.parameters, parameters)
        lowest = np.fmin(lowest, found.deviance)
    return np.sqrt(lowest[:count]), parameters[0]


def limits(deviance: Deviance, fixed: Booleans, errors: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the whole model's limit and parameters at each band, and each copy's median. Infinite if none exists."""
    rows = np.append(np.zeros(len(BANDS), int), np.arange(1, len(fixed)))
    start, fixed, errors = _starts(deviance, rows, fixed, errors)
    targets = np.append(_EXCLUDING, np.full(len(start) - len(BANDS), _EXCLUDING[MEDIAN]))
    nominal = minimise(deviance, deviance.background, np.tile(deviance.origin, (len(start), 1)), fixed, errors)
    # The limit for many events, and that for no background.
    first = np.fmax(np.sqrt(targets / nominal.information), targets / (2 * deviance.signal.sum()))
    start = np.where(start == deviance.origin, start + nominal.tangent * first[:, None], start)
    highest, parameters = _crossings(deviance, targets, start, fixed, errors)
    for _ in range(_RESTARTS):
        medians = np.where(np.isfinite(highest) & (targets == targets[MEDIAN]), highest, 0)
        if not medians.max() > highest[MEDIAN] * _SLACK:
            break
        start = np.where(fixed, deviance.origin, parameters[medians.argmax()])
        start[:, -1] = medians.max()
        found, ended = _crossings(deviance, targets, start, fixed, errors)
        parameters = np.where((found > highest)[:, None], ended, parameters)
        highest = np.maximum(highest, found)
    return highest[: len(BANDS)], parameters[: len(BANDS)], highest[len(BANDS) : len(rows)]


def _starts(deviance: Deviance, rows: Integers, fixed: Booleans, errors: Floats) -> tuple[Floats, Booleans, Floats]:
    """Return the start, `fixed` and `errors` of those rows, then of the fits from each side of a folded variation."""
    sides = np.repeat(deviance.folded, 2)
    every = np.append(rows, np.zeros_like(sides))
    start, fixed = np.tile(deviance.origin, (len(every), 1)), fixed[every]
    start[:, deviance.stationary] = np.where(fixed[:, deviance.stationary], 0, 0.5)
    start[np.arange(len(rows), len(every)), sides] = np.resize([1, -1], len(sides))
    return start, fixed, errors[every]


def _crossings(
    deviance: Deviance, targets: Floats, start: Floats, fixed: Booleans, errors: Floats
) -> tuple[Floats, Floats]:
    """Return the μ at which each profiled deviance reaches its target, and the parameters there.

    The deviance goes as a power of μ between 0 and 2, so Newton's method on the logarithms needs few rounds.
    """
    count, farthest, ended = len(targets), _FARTHEST * start[:, -1], start.copy()
    crossings, below, above = np.full(count, np.nan), np.zeros(count), np.full(count, np.inf)
    rows, strength = np.arange(count), start[:, -1]
    for _ in range(_ROUNDS):
        found = minimise(deviance, deviance.background, start, fixed[rows], errors[rows])
        ended[rows] = found.parameters
        missing = np.log(targets[rows] / found.deviance)
        below, above = np.where(missing > 0, strength, below), np.where(missing > 0, above, strength)
        step = missing / np.maximum(found.slope * strength / found.deviance, 1e-6)
        following = strength * np.exp(np.clip(step, -1, 1))
        done = np.abs(step) < 2e-3
        endless = ~done & (below > farthest[rows])
        crossings[rows[done]], crossings[rows[endless]] = following[done], np.inf
        going = ~(done | endless | np.isnan(missing))
        if not going.any():
            break
        # A deviance above the target may have been a local minimum, so a bracket that closes on nothing is reopened.
        above[above < 1.02 * below] = np.inf
        following = np.where((below < following) & (following < above), following, np.sqrt(below * above))
        start = found.parameters + found.tangent * (following - strength)[:, None]
        rows, strength, start, below, above = rows[going], following[going], start[going], below[going], above[going]
    return crossings, ended
