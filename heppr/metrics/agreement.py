"""How well data agree with a prediction, bin by bin, and the prediction's uncertainty."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf, nan

import numpy as np

from heppr.binning.counts import Counts, sum_between
from heppr.columns import Booleans, Floats, Integers
from heppr.errors import DataError
from heppr.metrics import events
from heppr.metrics.confusion import divide
from heppr.metrics.excess import Excess, at_least, is_filled, largest_excess
from heppr.metrics.intervals import Band
from heppr.metrics.likelihood.model import VariedYields, shifts_of
from heppr.metrics.weighted_data import ScaledCounts, typical_weight

_FIT_STEPS = 6
_LEAST_RATIO = 0.25


@dataclass(frozen=True, eq=False)
class Prediction:
    """Σw and Σw² of all background in each bin, and its Σw under each variation, normalisations included."""

    yields: Floats
    squares: Floats
    variations: tuple[VariedYields, ...] = ()

    def __post_init__(self) -> None:
        sides = (side for varied in self.variations for side in (varied.up, varied.down) if side is not None)
        for values in (self.yields, self.squares, *sides):
            if values.shape != (len(self.yields),) or not np.isfinite(values).all():
                raise DataError(f"A prediction needs a finite value for each of its {len(self.yields)} bins.")

    @property
    def shifts(self) -> Floats:
        """The changes from nominal, by variation, side (up, down) and bin."""
        return shifts_of(self.variations, self.yields)

    def summed(self, bins: Booleans) -> "Prediction":
        """Return the sum of some bins, as one bin."""
        shifts = self.shifts[..., bins].sum(axis=-1, keepdims=True)
        yields, squares = (values[bins].sum(keepdims=True) for values in (self.yields, self.squares))
        return Prediction(yields, squares, tuple(VariedYields(*(yields + sides)) for sides in shifts))

    def shape_times(self, factor: float, bins: Booleans) -> "Prediction":
        """Return it times a factor. Each variation is scaled to the nominal sum in some bins, and so is a shape."""
        varied, total = self.yields + self.shifts, self.yields[bins].sum()
        sums = varied[..., bins].sum(axis=-1, keepdims=True)
        shapes = np.where(sums > 0, varied * divide(total, sums), self.yields)
        variations = tuple(VariedYields(*sides) for sides in factor * shapes)
        return Prediction(factor * self.yields, factor**2 * self.squares, variations)

    @classmethod
    def joined(cls, parts: Sequence["Prediction"]) -> "Prediction":
        """Return the bins of several, which have the same variations, side by side."""
        yields, squares, shifts = (
            np.concatenate([getattr(part, name) for part in parts], axis=-1) for name in ("yields", "squares", "shifts")
        )
        return cls(yields, squares, tuple(VariedYields(*(yields + sides)) for sides in shifts))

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
        down, up = (np.sqrt(self.squares + (changes**2).sum(axis=0)) for changes in (falls, rises))
        return Band(self.yields, self.yields - down, self.yields + up)


@dataclass(frozen=True)
class Agreement:
    """A χ² test, and a search for an excess where little is predicted.

    Attributes
    ----------
    chi2, ndf
        `ndf` is the number of visible bins after the sparse ones were merged, less the factors that were fitted. If
        that is 0, or no visible bin has a positive prediction, there is no χ².
    p_value
        That of the χ² or of the excess, whichever is less. NaN if there is neither.
    free_factors, free_factor_errors
        The factor by which each free process was scaled to these data, and its standard deviation. That is infinite
        if the bins cannot tell the process from the other free ones.
    """

    chi2: float = nan
    ndf: int = 0
    p_value: float = nan
    excess: Excess | None = None
    free_factors: Mapping[str, float] = field(default_factory=dict)
    free_factor_errors: Mapping[str, float] = field(default_factory=dict)

    @property
    def is_of_excess(self) -> bool:
        """Whether the p-value is that of the excess."""
        return self.excess is not None and self.excess.p_value == self.p_value


@dataclass(frozen=True, eq=False)
class _Scalable:
    """Σw, Σw² and the shifts of a whole prediction and then of each free process in it, along the first dimension."""

    yields: Floats
    squares: Floats
    shifts: Floats

    def scaled(self, factors: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the three for the whole, with each free process multiplied by its factor."""
        linear, squared = np.append(1, factors - 1), np.append(1, factors**2 - 1)
        return linear @ self.yields, np.maximum(squared @ self.squares, 0), np.tensordot(linear, self.shifts, 1)


def agreement(
    *,
    observed: Floats | Counts,
    prediction: Prediction,
    blind: Booleans | None = None,
    free: Mapping[str, Prediction] | None = None,
    outside: Booleans | None = None,
    unseen: float = 0.0,
    widening: Floats | None = None,
) -> Agreement:
    """Test counts against a prediction, allowing for their own fluctuation, the simulation's, and the variations.

    A variation moves all bins together. What `observed` holds in `blind` bins is not read.

    Parameters
    ----------
    observed
        Plain counts, or the sums of data with weights.
    free
        The parts of the prediction that are scaled to the data, each with the same variations as the whole.
    outside
        The bins that a figure does not show. An excess there is named even if much is predicted.
    unseen
        The typical weight of the heaviest sample, if that is more than the whole prediction's.
    widening
        From `events.combined`, where entries share events.

    Examples
    --------
    >>> exact = Prediction(np.array([100.0, 25.0]), np.zeros(2))
    >>> result = agreement(observed=np.array([110, 15]), prediction=exact)
    >>> round(result.chi2, 6), result.ndf, round(result.p_value, 4)
    (5.0, 2, 0.0821)
    """
    data = observed if isinstance(observed, Counts) else Counts(observed, observed)
    visible, free = np.ones(len(data.weights), bool) if blind is None else ~blind, free or {}
    if not len(data.weights) == len(visible) == len(prediction.yields):
        raise DataError(f"The data, their blinding and the prediction must all have {len(prediction.yields)} bins.")
    if not (np.isfinite(data.weights[visible]) & (data.squares[visible] >= 0)).all():
        raise DataError("Observed counts must be finite and not negative.")
    if not prediction.yields[visible].sum() > 0:
        return Agreement()
    counts, parts = data.map(lambda values: np.where(visible, values, 0.0)), (prediction, *free.values())
    model = _Scalable(
        *(np.where(visible, [getattr(part, name) for part in parts], 0) for name in ("yields", "squares", "shifts"))
    )
    chi2, ndf, p_value, factors, errors = _chi2_test(counts, model, widening)
    yields, squares, shifts = model.scaled(factors)
    typical = divide(model.squares[0].sum(), np.abs(model.yields[0]).sum())
    excess = largest_excess(
        observed=counts,
        yields=yields,
        squares=squares,
        shifts=shifts,
        visible=visible,
        always=np.zeros(len(visible), bool) if outside is None else outside,
        unseen=max(unseen, float(typical)) * factors.max(initial=1),
        widening=events.for_total(widening),
    )
    p_value = float(np.fmin(p_value, excess.p_value if excess else nan))
    is_present = np.abs(model.yields[1:]).sum(axis=1) > 0
    fitted = {name: float(factor) for name, factor, present in zip(free, factors, is_present, strict=True) if present}
    fitted_errors = {name: error for name, error in zip(free, errors, strict=True) if name in fitted}
    return Agreement(chi2, ndf, p_value, excess, fitted, fitted_errors)


def _chi2_test(
    counts: Counts, model: _Scalable, widening: Floats | None
) -> tuple[float, int, float, Floats, list[float]]:
    """Return χ², its degrees of freedom and p-value, and the free factors with their errors.

    Which bins are sparse, and their variances, depend on the factors. So the least squares are solved several times.
    """
    from scipy.special import chdtrc, chdtri

    factors, templates = np.ones(len(model.yields) - 1), model.yields[1:]
    fixed = model.yields[0] - templates.sum(axis=0)
    of_a_bin = float(events.for_efficiency(widening, np.array(0.5)))
    typical = typical_weight(counts)
    for _ in range(_FIT_STEPS if len(factors) else 1):
        scaled = model.scaled(factors)
        if not scaled[0].sum() > 0:
            return nan, 0, nan, factors, [inf] * len(factors)
        bounds = _merged_bounds((scaled[0] / typical / of_a_bin).tolist(), (scaled[1] / typical**2 / of_a_bin).tolist())
        seen = ScaledCounts.of(counts.merged(bounds), typical)
        yields, squares, shifts = (sum_between(values, bounds) for values in scaled)
        # Each side counts half, so that two sides which go the same way do not cancel.
        sides = shifts.reshape(-1, len(yields))
        systematic = sides.T @ sides / 2
        root = np.linalg.cholesky(_covariance(seen, yields, squares, systematic, widening))
        columns = np.linalg.solve(root, sum_between(templates, bounds).T)
        pulls = np.linalg.solve(root, seen.total - sum_between(fixed, bounds))
        if len(factors):
            from scipy.optimize import nnls

            factors = nnls(columns, pulls)[0]
    errors = [_factor_error(columns, at) for at in range(len(factors))]
    # A factor that is held at 0 has not taken anything up.
    ndf = len(yields) - (int(np.linalg.matrix_rank(columns[:, factors > 0])) if factors.any() else 0)
    if not ndf:
        return nan, 0, nan, factors, errors
    whole = events.for_total(widening)
    if len(yields) == 1 and not is_filled(yields / typical / whole, squares / typical**2 / whole)[0]:
        count, mean, variance = seen.as_counts(yields, whole * squares + systematic[0], whole)
        above = float(at_least(count + np.arange(2), mean, variance).mean())
        # The two-sided mid-p-value of one small count. The floor keeps the χ² of an impossible count finite.
        p_value = max(2 * min(above, 1 - above), 1e-300)
        return float(chdtri(1, p_value)), 1, p_value, factors, errors
    chi2 = float(np.square(pulls - columns @ factors).sum())
    return chi2, ndf, float(chdtrc(ndf, chi2)), factors, errors


def _factor_error(columns: Floats, at: int) -> float:
    """Return a factor's standard deviation. Only the part of its column that the others cannot mimic measures it."""
    own, others = columns[:, at], np.delete(columns, at, axis=1)
    distinct = float(np.linalg.norm(own - others @ np.linalg.lstsq(others, own, rcond=None)[0]))
    return 1 / distinct if distinct > 1e-8 * np.linalg.norm(own) else inf


def _covariance(
    data: ScaledCounts, yields: Floats, squares: Floats, systematic: Floats, widening: Floats | None
) -> Floats:
    """Return that of the data minus the yields, in filled bins."""
    # The variance at the mean that data and simulation estimate together. Taken from the simulation alone, it would be
    # too small just where that has fluctuated down.
    variance = data.variance(yields) + np.maximum(data.total, 0) * squares / yields
    # Where the variations raise the prediction to meet the data, its fluctuations rise too.
    moved = systematic @ np.linalg.solve(np.diag(variance) + systematic, data.total - yields)
    variance *= np.maximum(1 + moved / (yields + 2 * data.negative), _LEAST_RATIO)
    # Shared events widen each bin, and their sum by more.
    of_a_bin = events.for_efficiency(widening, np.array(0.5))
    together = max(events.for_total(widening) - float(of_a_bin), 0) * np.outer(yields, yields) / yields.sum() ** 2
    return np.diag(of_a_bin * variance) + together * variance.sum() + systematic


def _merged_bounds(yields: Iterable[float], squares: Iterable[float]) -> Integers:
    """Return the bounds of runs of bins that are filled. The counts have no say, or they would bias the test."""
    runs: list[tuple[int, float, float]] = []

    def join_last() -> None:
        last, before = runs.pop(), runs.pop()
        runs.append((before[0], before[1] + last[1], before[2] + last[2]))

    for position, sums in enumerate(zip(yields, squares, strict=True)):
        runs.append((position, *sums))
        if len(runs) > 1 and not is_filled(*runs[-2][1:]):
            join_last()
    while len(runs) > 1 and not is_filled(*runs[-1][1:]):
        join_last()
    return np.array([*(start for start, _, _ in runs), position + 1])
