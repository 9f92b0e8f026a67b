"""What would the search reach? One statistical model over all regions and categories, and its exports."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.needs import Needs
from heppr.analysis.notices import Notice, listed
from heppr.analysis.region_overlap import overlap_of
from heppr.analysis.unit import Unit
from heppr.config import Config
from heppr.errors import DataError, counted
from heppr.report.table import Table
from heppr.results.fit.boundaries import bins_of_unit, wanted_categories
from heppr.results.fit.channels import is_fitted
from heppr.results.fit.fits import Fit, by_name, fits_of
from heppr.studies import Answers, Figures, Passes, Study
from heppr.studies.fit import findings, tables
from heppr.studies.fit.counts import blind_by_default, uncounted
from heppr.studies.fit.requests import request, request_in_categories


def _refine(analysis: Analysis, needs: Needs) -> None:
    _refuse_overlap(analysis.job)


def _precompute(unit: Unit) -> None:
    is_on_axis = unit.analysis.is_fitted and not unit.config.given_bins(unit.analysis.region)
    if is_on_axis and unit.is_shown and is_fitted(unit.judgement) and not overlap_of(unit.analysis.job):
        # Its fine histograms are at hand now, and would have to be summed again for the job's results.
        bins_of_unit(unit)


def _job_notices(job: Job) -> Iterator[Notice]:
    if overlap := overlap_of(job):
        yield Notice("regions_overlap", f"There is no fit. {overlap}")
    if job.config.optimize and job.config.optimize.categories and not any(map(wanted_categories, job.regions.values())):
        yield Notice("categories_unused", "`optimize.categories` has no effect, since the fit's bins are all given.")
    adjusted: dict[str, list[str]] = {}
    for fit in fits_of(job):
        if failures := fit.result.failures:
            unwritten = " Its model is not exported." if _is_exported(job.config) and not fit.is_exportable else ""
            outcome = "is incomplete" if np.isfinite([fit.result.significance, *fit.result.limit]).any() else "failed"
            yield Notice("fit_failed", f"The fit of {fit.title!r} {outcome}. {' '.join(failures)}{unwritten}")
        notes = [note for bins in fit.regions.values() for note in bins.notes]
        for change in filter(None, (*_fewer_bins(job, fit), *notes, fit.scaling_note, *fit.model.changes)):
            adjusted.setdefault(change, []).append(repr(fit.title))
    for change, titles in adjusted.items():
        yield Notice("fit_adjusted", f"The fit of {listed(titles)}: {change}")
    if _is_exported(job.config) and (titles := [repr(fit.title) for fit in fits_of(job) if fit.export_misleads]):
        yield Notice(
            "fit_not_exported",
            f"The model of {listed(titles)} is not exported, since its entries share events. pyhf and Combine "
            "count each as an event, and would be over 10% off. To export it, keep one entry of each event.",
        )
    if _is_exported(job.config) and (regions := uncounted(job)):
        where = f" of {listed(list(map(repr, regions)))}" if job.config.regions else ""
        yield Notice(
            "observed_not_exported",
            f"The observed entries{where} were not counted in these categories, so the exports have the expected "
            "background in their place. `heppr run` counts those of a tree.",
        )
    if _is_exported(job.config) and (regions := blind_by_default(job)):
        yield Notice(
            "observed_not_exported",
            f"The `blind` of `observed` also applies in {listed(list(map(repr, regions)))}, so the exports have the "
            "expected background there, not the data. If you may see all of a control region, give it `blind: false`.",
        )


def _write_files(job: Job, all_tables: Mapping[str, Table], folder: Path) -> None:
    if _is_exported(job.config):
        from heppr.studies.fit.export import write_models

        _refuse_overlap(job)
        write_models(job, folder)


def _is_exported(config: Config) -> bool:
    return "pyhf" in config.exports or "combine" in config.exports


def _refuse_overlap(job: Job) -> None:
    """Categories alone may be wanted in regions that overlap, so that is an error only if the model is asked for."""
    config = job.config
    is_asked = "fit" in config.model_fields_set or any(map(config.given_bins, config.fitted_regions))
    if (is_asked or _is_exported(config)) and (overlap := overlap_of(job)):
        raise DataError(f"{overlap} Or remove `fit` and the pyhf and combine exports, to get all other results.")


def _fewer_bins(job: Job, fit: Fit) -> Iterator[str]:
    for name, bins in fit.regions.items():
        count, wanted = len(bins.boundaries) + 1, wanted_categories(job.regions[name]) or 1
        if count < wanted and bins.channel.background.any():
            cause = "its background allows no more" if bins.channel.signal.yields.sum() > 0 else "it has no signal"
            yield f"{name or 'It'} has {counted(count, 'bin')} in place of {wanted}, since {cause}."


def _figures() -> Figures:
    from heppr.studies.fit import figures

    return Figures(kinds=figures.kinds, of_job=figures.job_sheets)


STUDY = Study(
    question="What would the search reach?",
    is_asked=lambda config: config.has_fit,
    request=request,
    passes=Passes(precompute=_precompute, refine=_refine, follow_up=request_in_categories),
    of_job=Answers(
        results=lambda job: {"fit": by_name(job) or None},
        notices=_job_notices,
        findings=findings.job_findings,
        tables=tables.job_tables,
        sections=tables.job_sections,
    ),
    figures=_figures,
    write_files=_write_files,
)
