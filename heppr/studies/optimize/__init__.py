"""Where to cut: the best cut, and the best categories."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.notices import Notice, listed
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.metrics import accuracy
from heppr.results.fit.boundaries import wanted_categories
from heppr.results.optimize import (
    CategoriesResult,
    best_cut_of,
    best_result,
    categories_of,
    merit_of,
    optimize_options,
)
from heppr.results.performance import finite_threshold, unseen_notice
from heppr.studies import Answers, Figures, Passes, Study
from heppr.studies.optimize import findings, tables


def _required_splits(unit: Unit) -> Iterator[Floats]:
    if (options := optimize_options(unit)) and (best := best_cut_of(unit)):
        yield accuracy.for_best_cut(best, unit.scan, merit_of(options))


def _unit_results(unit: Unit) -> Mapping[str, Any]:
    options, found = optimize_options(unit), categories_of(unit)
    categories = CategoriesResult() if options and wanted_categories(unit.analysis) else None
    if found:
        edges = [finite_threshold(edge, unit.judgement.sign) for edge in found.edges.tolist()]
        sums = found.significances, found.signal.weights, found.background.weights, found.variances
        categories = CategoriesResult(edges, found.significance, found.known_background, *sums)
    return {"best_cut": best_result(unit), "categories": categories}


def _job_notices(job: Job) -> Iterator[Notice]:
    if job.config.optimize and (size := job.config.optimize.background_uncertainty) > 1:
        message = f"A background_uncertainty of {size:g} is {size:.0%}. For {size:g}%, write {size / 100:g}."
        yield Notice("large_uncertainty", message)


def _region_notices(analysis: Analysis) -> Iterator[Notice]:
    options = analysis.config.optimize
    assert options is not None
    minimum = f"{options.min_entries:g} effective background entries"
    best = {unit: found for unit in analysis.shown if (found := best_result(unit))}
    if names := [unit.title for unit, optimum in best.items() if not optimum.result.point.exists]:
        further = {"significance_improvement": " and rejects any", "expected_limit": " and any signal"}
        kept = minimum + further.get(options.figure_of_merit, "")
        message = f"No cut on {listed(names)} keeps {kept}, so there is no best one."
        yield Notice("no_best_cut", message)
    if names := [unit.title for unit, optimum in best.items() if optimum.at_guard]:
        message = f"The best cut on {listed(names)} keeps about the minimum of {minimum}. More simulation may move it."
        yield Notice("at_guard", message)
    if wanted_categories(analysis) and (names := [unit.title for unit in best if not categories_of(unit)]):
        message = f"{listed(names)} cannot be divided into {options.categories} categories of {minimum}."
        yield Notice("no_categories", message)


def _unit_notices(unit: Unit) -> Iterator[Notice]:
    if (best := best_cut_of(unit)) and best.exists and best.limited_by_unseen:
        yield unseen_notice(unit, f"The best cut on {unit.title}")


def _figures() -> Figures:
    from heppr.studies.optimize import figures

    return Figures(kinds=figures.kinds, of_unit=figures.unit_sheets)


STUDY = Study(
    question="Where to cut?",
    is_asked=lambda config: bool(config.optimize),
    passes=Passes(required_splits=_required_splits),
    of_unit=Answers(results=_unit_results, notices=_unit_notices),
    of_region=Answers(
        notices=_region_notices, findings=findings.findings, tables=tables.tables, sections=tables.sections
    ),
    of_job=Answers(notices=_job_notices),
    figures=_figures,
)
