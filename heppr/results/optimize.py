"""The best cut and the best categories of a unit."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import nan

from heppr.analysis.plain import INLINE
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.config import Optimize
from heppr.metrics.categories import Categories
from heppr.metrics.intervals import Estimate
from heppr.metrics.points import BestCut
from heppr.metrics.significance import FIGURES_OF_MERIT, Merit
from heppr.remember import cached
from heppr.results.fit.boundaries import chosen_categories, wanted_categories
from heppr.results.performance import PointResult, points_of, results_at

BEST_CUT = "best cut"


@dataclass(frozen=True)
class BestCutResult:
    """The best cut. For ``asimov``, `significances` has Z for a known background, and with its statistics alone.

    `asymptotic` is the figure of merit by its asymptotic formula, from which it differs where events are few.
    """

    result: PointResult = field(metadata=INLINE)
    figure_of_merit: Estimate
    at_guard: bool
    significances: dict[str, dict[str, float]] = field(metadata=INLINE)
    asymptotic: float


@dataclass(frozen=True)
class CategoriesResult:
    """The categories by rising score. All is None if the background does not allow that many."""

    edges: list[float] | None = None
    significance: float | None = None
    known_background: float | None = None
    significances: Floats | None = None
    signal: Floats | None = None
    background: Floats | None = None
    background_variances: Floats | None = None


def merit_of(optimize: Optimize) -> Merit:
    """Return what the best cut has the most of. If that has no place for uncertainties, they are the categories'."""
    if optimize.categories and not FIGURES_OF_MERIT[optimize.figure_of_merit].takes_uncertainty:
        return Merit(optimize.figure_of_merit, min_entries=optimize.min_entries)
    return Merit(optimize.figure_of_merit, **optimize.model_dump(exclude={"figure_of_merit", "categories"}))


def optimize_options(unit: Unit) -> Optimize | None:
    """Nothing is optimised against one background of several, for a pair of classes, or in a control region."""
    return None if unit.whole or unit.analysis.is_control or not unit.judgement.areas else unit.config.optimize


def best_cut_of(unit: Unit) -> BestCut | None:
    """Return the cut that ``optimize`` asks for, as part of the unit's scan."""
    options = optimize_options(unit)
    return unit.while_used(BEST_CUT, lambda: unit.scan.best_cut_for(merit_of(options)), 0) if options else None


@cached
def best_result(unit: Unit) -> BestCutResult | None:
    """Return the best cut with its metrics, and its figure of merit under other assumptions. None without one."""
    best, options = best_cut_of(unit), optimize_options(unit)
    if best is None or options is None:
        return None

    def at_best_cut(merit: Merit) -> float:
        if not best.exists:
            return nan
        return float(unit.scan.merit_band(merit, best.place.cuts[[best.row]]).value[0])

    significances = {}
    if options.figure_of_merit == "asimov":
        simulation_only = replace(merit_of(options), background_uncertainty=0.0, simulation_uncertainty=True)
        significances["asimov"] = {
            "known_background": best.known_background,
            "simulation_uncertainty": at_best_cut(simulation_only),
        }
    asymptotic = at_best_cut(replace(merit_of(options), asymptotic=True))
    result = results_at(unit, [BEST_CUT], [best.detached()])[0]
    return BestCutResult(result, best.merit, best.at_guard, significances, asymptotic)


def categories_of(unit: Unit) -> Categories | None:
    """Return the categories that ``optimize`` asks for, if the background allows that many."""
    found = chosen_categories(unit) if optimize_options(unit) else None
    return found if found and len(found.edges) + 1 == wanted_categories(unit.analysis) else None


def point_results(unit: Unit) -> list[PointResult]:
    """Return the working points and then the best cut."""
    best = best_result(unit)
    return [*points_of(unit), best.result] if best else points_of(unit)
