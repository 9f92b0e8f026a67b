"""How well data agree with a prediction, bin by bin, and the prediction's uncertainty."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import nan

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.errors import DataError
from heppr.metrics.intervals import Band
from heppr.metrics.likelihood.model import Varied

LEAST_EVENTS = 5
"""Bins are merged until their sum is as precise as a count of this many. With fewer, χ² has no χ² distribution."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """Σw and Σw² of all background in each bin, and its Σw under each variation, normalisations included."""

    yields: Floats
    squares: Floats
    variations: tuple[Varied, ...] = ()

    def __post_init__(self) -> None:
        sides = (side for each in self.variations for side in (each.up, each.down) if side is not None)
        for values in (self.yields, self.squares, *sides):
            if values.shape != (len(self.yields),) or not np.isfinite(values).all():
                raise DataError(f"A prediction needs a finite value for each of its {len(self.yields)} bins.")

    @property
    def shifts(self) -> Floats:
        """The changes from nominal, by variation, side (up, down) and bin."""
        shifts = [each.shifts(self.yields) for each in self.variations]
        return np.reshape(shifts, (len(shifts), 2, len(self.yields)))

    @property
    def statistical(self) -> Band:
        """The yields ± √Σw²."""
        error = np.sqrt(self.squares)
        return Band(self.yields, self.yields - error, self.yields + error)

    @property
    def total(self) -> Band:
        """That band, with each variation's largest fall and largest rise added to its sides in quadrature."""
        shifts = self.shifts
        falls, rises = shifts.min(axis=1, initial=0), shifts.max(axis=1, initial=0)
        down, up = (np.sqrt(self.squares + (each**2).sum(axis=0)) for each in (falls, rises))
        return Band(self.yields, self.yields - down, self.yields + up)


@dataclass(frozen=True)
class Agreement:
    """A χ² test. Where no visible bin has a positive prediction there is none: `ndf` is 0, and the rest NaN."""

    chi2: float = nan
    ndf: int = 0
    """The number of visible bins, after the sparse ones were merged."""
    p_value: float = nan


def agreement(*, observed: Floats, prediction: Prediction, blind: Booleans | None = None) -> Agreement:
    """Test counts against a prediction, allowing for their own fluctuation, the simulation's, and the variations.

    A variation moves all bins together. Nothing is fitted, and what `observed` holds in `blind` bins is not read.

    Examples
    --------
    >>> exact = Prediction(np.array([100.0, 25.0]), np.zeros(2))
    >>> result = agreement(observed=np.array([110, 15]), prediction=exact)
    >>> round(result.chi2, 6), result.ndf, round(result.p_value, 4)
    (5.0, 2, 0.0821)
    """
    from scipy.special import chdtrc, chdtri

    visible = np.ones(len(observed), bool) if blind is None else ~blind
    if not len(observed) == len(visible) == len(prediction.yields):
        raise DataError(f"The data, their blinding and the prediction must all have {len(prediction.yields)} bins.")
    if not (np.isfinite(observed[visible]) & (observed[visible] >= 0)).all():
        raise DataError("Observed counts must be finite and not negative.")
    columns = np.vstack([observed, prediction.yields, prediction.squares, *prediction.shifts])[:, visible]
    if not columns[1].sum() > 0:
        return Agreement()
    merged = np.add.reduceat(columns, _starts(columns[1].tolist(), columns[2].tolist()), axis=1)
    (counts, yields, squares), shifts = merged[:3], merged[3:]
    # Each side counts half, so that two sides which go the same way do not cancel.
    systematic = shifts.T @ shifts / 2
    if not _is_filled(yields[0], squares[0]):
        p_value = _count_p_value(counts[0], yields[0], squares[0] + systematic[0, 0])
        return Agreement(float(chdtri(1, p_value)), 1, p_value)
    # The variance of the difference, at the mean that data and simulation estimate together. Taken from the simulation
    # alone, it would be too small just where that has fluctuated down.
    statistical = yields + counts * squares / yields
    difference = counts - yields
    chi2 = float(difference @ np.linalg.solve(np.diag(statistical) + systematic, difference))
    return Agreement(chi2, len(yields), float(chdtrc(len(yields), chi2)))


def _is_filled(expected: float, squares: float) -> bool:
    return expected > 0 and expected**2 >= LEAST_EVENTS * (expected + squares)


def _starts(yields: Iterable[float], squares: Iterable[float]) -> list[int]:
    """Return the first bin of each run of bins that is filled. The data have no say, or they would bias the test."""
    runs: list[tuple[int, float, float]] = []

    def join_last() -> None:
        last, before = runs.pop(), runs.pop()
        runs.append((before[0], before[1] + last[1], before[2] + last[2]))

    for position, sums in enumerate(zip(yields, squares, strict=True)):
        runs.append((position, *sums))
        if len(runs) > 1 and not _is_filled(*runs[-2][1:]):
            join_last()
    while len(runs) > 1 and not _is_filled(*runs[-1][1:]):
        join_last()
    return [start for start, _, _ in runs]


def _count_p_value(count: float, mean: float, variance: float) -> float:
    """Return the two-sided mid-p-value of one small count, whose Poisson mean has a gamma distribution."""
    from scipy.special import betainc, gammainc

    def at_least(events: float) -> float:
        if events <= 0:
            return 1.0
        if variance < 1e-9 * mean:
            return float(gammainc(events, mean))
        return float(betainc(events, mean**2 / variance, variance / (mean + variance)))

    above = (at_least(count) + at_least(count + 1)) / 2
    # The floor keeps the χ² of an impossible count finite.
    return max(2 * min(above, 1 - above), 1e-300)
