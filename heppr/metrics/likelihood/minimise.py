"""Profile the deviance: many fits at once, by damped Gauss-Newton steps."""

from dataclasses import dataclass, replace

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.metrics.likelihood.curvature import Curvature
from heppr.metrics.likelihood.deviance import Deviance

_TOLERANCE = 1e-6
_STEPS = 400
_CELLS = 500_000
"""The most derivatives that are held at once."""
_DETOURS = 2
"""Steps that may go uphill in a row. A step along a narrow, curved valley leaves it, and the next one returns."""


@dataclass(frozen=True, eq=False)
class Minima:
    """The result of each fit. The deviance of one that did not converge is NaN."""

    deviance: Floats
    parameters: Floats
    slope: Floats
    """The derivative of the profiled deviance by the signal strength."""
    tangent: Floats
    """That of the parameters."""
    information: Floats
    """Half the second derivative of the profiled deviance by the signal strength, approximately."""


def minimise(deviance: Deviance, data: Floats, start: Floats, fixed: Booleans, errors: Floats) -> Minima:
    """Fit each row of `start`, but for its signal strength and what is `fixed`. Free factors stay at or above zero."""
    size = max(1, _CELLS // (deviance.size * len(data)))
    parts = [slice(first, first + size) for first in range(0, len(start), size)]
    found = [vars(_descend(deviance, data, start[rows], fixed[rows], errors[rows])).values() for rows in parts]
    return Minima(*map(np.concatenate, zip(*found, strict=True)))


def _descend(deviance: Deviance, data: Floats, start: Floats, fixed: Booleans, errors: Floats) -> Minima:
    count, free = len(start), slice(deviance.constrained, -1)
    found = Minima(np.full(count, np.nan), start.copy(), np.full(count, np.nan), np.zeros(start.shape), np.zeros(count))
    # A start where a bin expects nothing falls back on the nominal parameters, which are always valid.
    best = np.tile(deviance.origin, (count, 1))
    best[:, -1] = start[:, -1]
    lowest, damping, detours = np.full(count, np.inf), np.zeros(count), np.zeros(count, int)
    rows, trial, promised = np.arange(count), start.copy(), np.zeros(count)
    for _ in range(_STEPS):
        trial[:, free] = np.maximum(trial[:, free], 0)
        at = deviance(trial, data, errors[rows])
        curvature = at.curvature
        valid = np.isfinite(at.deviance + curvature.whole_diagonal.sum(axis=1))
        at.gradient[~valid], curvature.of_bins[~valid], curvature.diagonal[~valid] = 0, 0, 1
        steps = _steps(at.gradient, curvature, trial, fixed[rows], damping)
        (step, tangent), (pushed, turned) = np.moveaxis(steps, 2, 0), np.moveaxis(curvature.times(steps), 2, 0)
        gain = -((2 * at.gradient + pushed) * step).sum(axis=1)
        near = at.deviance <= lowest * (1 + _TOLERANCE)
        done = valid & near & (np.abs(gain) * (1 + damping) <= _TOLERANCE * at.deviance)
        if done.any():
            finished = rows[done]
            found.deviance[finished] = (at.deviance - gain)[done]
            found.parameters[finished] = (trial + step)[done]
            found.slope[finished] = 2 * (at.gradient + pushed)[done, -1]
            found.tangent[finished] = tangent[done]
            found.information[finished] = turned[done, -1]
            if done.all():
                break

        better = valid & (at.deviance < lowest)
        # Damping falls while steps gain what they promise, and rises when they swing about the minimum.
        kept = (lowest - at.deviance) / promised
        damping = np.where(better & (kept < 0.25) & (detours <= 0), 2 * damping + 0.5, damping)
        damping = np.where(better & (kept > 0.5), damping / 3, damping)
        best[better], lowest[better], promised[better] = trial[better], at.deviance[better], gain[better]
        detours = np.where(better, 0, detours + 1)
        retreat = ~valid | (detours > _DETOURS)
        damping = np.where(retreat, 4 * damping + 1, damping)
        detours[retreat] = -1
        # A long first step could leap into another valley than the one that leads down from the nominal model.
        length = np.abs(step[:, : deviance.constrained]).max(axis=1, initial=0, keepdims=True)
        reach = np.abs(trial[:, : deviance.constrained]).max(axis=1, initial=1, keepdims=True)
        trial = np.where(retreat[:, None], best, trial + step * np.minimum(1, reach / length))
        rows, trial, best, lowest, promised, damping, detours = (
            values[~done] for values in (rows, trial, best, lowest, promised, damping, detours)
        )
    return found


def _steps(gradient: Floats, curvature: Curvature, parameters: Floats, fixed: Booleans, damping: Floats) -> Floats:
    """Return two columns: the step to the minimum of the expansion, and how that moves with the signal strength."""
    is_free = np.arange(gradient.shape[1]) >= curvature.constrained
    units = np.where(is_free, np.maximum(parameters, 1), 1)
    # The small terms let two free backgrounds have the same shape, or one have no effect.
    added = damping[:, None] / units**2 + 1e-13 * curvature.whole_diagonal + 1e-30
    damped = replace(curvature, diagonal=curvature.diagonal + added)
    sides, forced = np.zeros((2, *gradient.shape, 2))
    sides[:, :, 0], forced[:, -1, 1] = -gradient, 1
    bounded, at_zero = is_free & ~fixed, np.zeros_like(fixed)
    for _ in range(2 * is_free.sum()):
        forced[:, :, 0] = np.where(at_zero, -parameters, 0)
        steps = damped.solve(sides, fixed | at_zero, forced)
        if not bounded.any():
            break
        pressing = gradient + damped.times(steps)[:, :, 0] > 0
        wanted = bounded & np.where(at_zero, pressing, parameters + steps[:, :, 0] < 0)
        if (wanted == at_zero).all():
            break
        at_zero = wanted
    return steps
