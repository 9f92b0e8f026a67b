"""The spread of several trainings of one classifier."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import ONE_SIGMA, Band, Estimate
from heppr.metrics.jackknife import student
from heppr.metrics.paired import background_efficiency_at, has_cut_at
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import GUARD, is_guarded

_ENOUGH_FOR_QUANTILES = 5


def spread(values: Floats) -> Band:
    """Return the median over the first dimension, and the range in which 68% of further members would lie.

    The k-th of n members has k/(n + 1) of any distribution below it, on average. Fewer than five do not span 68%, and
    get Student's prediction interval. One alone has none.
    """
    count, median = len(values), np.median(values, axis=0)
    if count >= _ENOUGH_FOR_QUANTILES:
        return Band(median, *np.quantile(values, [(1 - ONE_SIGMA) / 2, (1 + ONE_SIGMA) / 2], axis=0, method="weibull"))
    if count == 1:
        return Band(median, median * np.nan, median * np.nan)
    mean, reach = values.mean(axis=0), student(count, ONE_SIGMA) * values.std(axis=0, ddof=1) * np.sqrt(1 + 1 / count)
    return Band(median, mean - reach, mean + reach)


def ensemble_auc(scans: Sequence[CutScan]) -> Estimate:
    """Return the median AUC, and the range that holds 68% of trainings."""
    found = spread(np.array([[scan.auc] for scan in scans]))[0]
    return Estimate(
        found.value,
        float(np.maximum(found.low, min(found.value, 0))),
        float(np.minimum(found.high, max(found.value, 1))),
    )


@dataclass(frozen=True, eq=False)
class EnsembleCurves:
    """The `spread` at each signal efficiency. NaN where a member has no cut, or next to no background."""

    inverse_background_efficiency: Band
    significance_improvement: Band
    low_statistics: Booleans
    """Where too few background entries pass the median member's cut."""


def ensemble_curves(scans: Sequence[CutScan], signal_efficiency: Floats, min_entries: float = GUARD) -> EnsembleCurves:
    """Return the bands of 1/ε_b and ε_s/√ε_b."""
    rows, effective = [], []
    for scan in scans:
        efficiency = background_efficiency_at(scan.signal, scan.background, signal_efficiency)
        effective.append(scan.background.passing.effective_at(scan.signal.tightest_reaching(signal_efficiency)))
        known = is_guarded(effective[-1], 1) & has_cut_at(scan.signal, signal_efficiency)
        rows.append(divide(1.0, np.maximum(efficiency, 0) * known))
    logarithms = spread(np.log(rows))
    inverse = np.array([np.median(rows, axis=0), np.exp(logarithms.low), np.exp(logarithms.high)])
    few = ~is_guarded(np.median(effective, axis=0), min_entries)
    return EnsembleCurves(Band(*inverse), Band(*(signal_efficiency * np.sqrt(inverse))), few)


def improvement_against_background(scans: Sequence[CutScan], min_entries: float) -> tuple[Floats, Band, Booleans]:
    """Return background efficiencies, the `spread` of ε_s/√ε_b at them, and where the median member fails the guard.

    The efficiencies fall from 1 in twenty steps to a decade, for as long as every member has an entry that passes.
    """
    targets = 10.0 ** (-np.arange(161) / 20)
    rows, effective = [], []
    for scan in scans:
        cuts = np.minimum(scan.background.loosest_within(targets), scan.bins.real)
        effective.append(scan.background.passing.effective_at(cuts))
        values = divide(scan.signal.efficiency[cuts], np.sqrt(np.maximum(scan.background.efficiency[cuts], 0)))
        rows.append(np.where(has_cut_at(scan.background, targets), values, np.nan))
    count = np.flatnonzero(np.append(True, is_guarded(np.min(effective, axis=0), 1)))[-1]
    band = spread(np.array(rows)[:, :count])
    few = ~is_guarded(np.median(effective, axis=0)[:count], min_entries)
    return targets[:count], Band(band.value, np.maximum(band.low, np.minimum(band.value, 0)), band.high), few
