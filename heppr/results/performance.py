"""A unit's areas and working points, as frozen results."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from math import nan
from typing import Any

import numpy as np

from heppr.analysis.notices import Notice
from heppr.analysis.plain import INLINE
from heppr.analysis.unit import Unit
from heppr.metrics.confusion import ConfusionMatrix
from heppr.metrics.intervals import Estimate
from heppr.metrics.names import CUT_METRICS, METRICS, TOO_FEW, read_auc
from heppr.metrics.points import BestCut, WorkingPoint
from heppr.metrics.shapes import Divergence, separation
from heppr.metrics.significance import GUARD
from heppr.metrics.tails import FEW
from heppr.metrics.triggers import rate_band
from heppr.remember import cached
from heppr.store.processes import Tally


@dataclass(frozen=True, kw_only=True)
class Auc(Estimate):
    """The AUC, a bound on what the bins do to it, the p-value of 0.5, and how it reads."""

    binning_error: float
    p_value: float
    reading: str


@dataclass(frozen=True, kw_only=True)
class PartialAuc(Estimate):
    """The mean ε_s over a range of ε_b."""

    range: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Maximum(Estimate):
    """The highest ε_s/√ε_b of the cuts that enough background entries pass, and its cut."""

    threshold: float
    signal_efficiency: float
    at_guard: bool


@dataclass(frozen=True)
class Areas:
    """What holds for a whole curve. A background with a rate gives no precision-recall areas."""

    auc: Auc
    average_precision: Estimate | None
    auc_pr: Estimate | None
    partial_auc: PartialAuc | None
    signal_is: str
    signal_yield: float
    background_yield: float
    separation: float
    separation_floor: float
    max_significance_improvement: Maximum
    divergence: Divergence = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        """Return its fields, each of which is a key of the unit's."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.repr}


@dataclass(frozen=True)
class PointResult:
    """One cut, with every metric and what passes of each process."""

    name: str
    threshold: float
    confusion_matrix: ConfusionMatrix[float]
    yields: dict[str, Estimate]
    processes: dict[str, Tally]
    low_statistics: bool
    metrics: dict[str, Estimate] = field(metadata=INLINE)
    point: WorkingPoint = field(repr=False)


def guard_of(unit: Unit) -> float:
    """Return the effective background entries that an optimum must rest on."""
    return unit.config.optimize.min_entries if unit.config.optimize else GUARD


def finite_threshold(threshold: float, sign: float) -> float:
    """JSON has no infinity. At the signal's end the largest float selects the same entries; the other is unbounded."""
    return sign * min(sign * threshold, sys.float_info.max) + 0.0


def most_improving(unit: Unit) -> BestCut:
    """Return the cut with the highest ε_s/√ε_b among those that `min_entries` effective background entries pass."""
    return unit.scan.max_significance_improvement_for(guard_of(unit))


@cached
def areas_of(unit: Unit) -> Areas:
    """Return what holds for a unit's whole curve."""
    scan, limits, most = unit.scan, unit.config.metrics.partial_auc, most_improving(unit)
    about = {"binning_error": scan.binning_error, "p_value": scan.auc_p_value}
    divergence, threshold = separation(scan.signal, scan.background), finite_threshold(most.threshold, scan.sign)
    is_small = min(scan.signal.effective, scan.background.effective) < FEW
    return Areas(
        Auc(**vars(scan.estimate("auc")), **about, reading=TOO_FEW if is_small else read_auc(scan.auc)),
        scan.estimate("average_precision") if unit.analysis.has_mix else None,
        scan.estimate("auc_pr") if unit.analysis.has_mix else None,
        PartialAuc(**vars(scan.partial_auc(*limits)), range=limits) if limits else None,
        scan.signal_is,
        scan.signal.total,
        scan.background.total,
        divergence.value,
        divergence.floor,
        Maximum(
            **vars(most.merit), threshold=threshold, signal_efficiency=most.signal_efficiency, at_guard=most.at_guard
        ),
        divergence,
    )


@cached
def class_areas(unit: Unit) -> dict[str, Estimate]:
    """Return the areas that are reported of a class against the rest."""
    return {name: unit.scan.estimate(name) for name in ("auc", "average_precision")}


@cached
def points_of(unit: Unit) -> list[PointResult]:
    """Return a unit's configured working points."""
    tallies = [result.processes for result in points_of(unit.whole)] if unit.whole else None
    return results_at(unit, [named.name for named in unit.points], unit.points, tallies)


def results_at(
    unit: Unit, names: Sequence[str], points: Sequence[WorkingPoint], tallies: Sequence[dict[str, Tally]] | None = None
) -> list[PointResult]:
    """Describe some detached points. The `tallies` of more processes at the same cuts save working them out."""
    own, beta = [process.name for process in unit.signal + unit.background], unit.config.metrics.beta
    possible = CUT_METRICS if unit.background else [METRICS["signal_efficiency"]]
    measured = [metric for metric in possible if unit.analysis.reports(metric.name)]
    found = []
    for name, point, passing in zip(names, points, tallies or _tallies(unit, points), strict=True):
        processes = {owner: passing[owner] for owner in own if point.exists}
        metrics = {metric.name: point.estimate(metric.name, beta=beta) for metric in measured}
        if unit.config.has_rates:
            metrics["rate"] = _rate(unit, point)
        found.append(
            PointResult(
                name,
                finite_threshold(point.threshold, unit.judgement.sign),
                point.confusion_matrix,
                {owner: tally.expected for owner, tally in processes.items()},
                processes,
                point.low_statistics,
                metrics,
                point,
            )
        )
    return found


def _rate(unit: Unit, point: WorkingPoint) -> Estimate:
    if not point.exists:
        return Estimate(nan)
    return rate_band(unit.tails(unit.background), unit.removed_background, np.array([point.cut]))[0]


def _tallies(unit: Unit, points: Sequence[WorkingPoint]) -> list[dict[str, Tally]]:
    if not points:
        return []
    cuts, places = np.unique([point.cut if point.exists else 0 for point in points], return_inverse=True)
    by_process = {}
    for process in unit.signal + unit.background:
        tails = unit.tails([process])
        sums = tails.counts.merged(np.append(0, cuts)).map(np.cumsum)
        by_process[process.name] = Tally.of_each(sums, tails.passing.side(cuts))
    return [{name: tallies[place] for name, tallies in by_process.items()} for place in places]


def unseen_notice(unit: Unit, where: str) -> Notice:
    """Name the background whose few heavy entries limit what is known of a cut."""
    sample, weight = unit.store.heaviest(unit.background, unit.axis), unit.scan.background.unseen
    return Notice(
        "heavy_sample",
        f"{where} is limited by {sample.name!r}, which has few or no entries there. The uncertainties allow for one "
        f"more entry of weight {weight:.3g}. More simulation of it would help most.",
    )
