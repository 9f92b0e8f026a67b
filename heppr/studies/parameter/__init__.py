"""How does it depend on the signal's parameter?"""

from collections.abc import Iterator
from itertools import groupby
from math import isfinite

from heppr.analysis.analysis import Job
from heppr.analysis.notices import Evidence, Finding, Notice, listed
from heppr.config import Config
from heppr.metrics.likelihood.sensitivity import MEDIAN
from heppr.report.screen import only_named
from heppr.report.table import Named
from heppr.report.words import label_among
from heppr.studies import Answers, Figures, Study
from heppr.studies.parameter import tables
from heppr.studies.parameter.results import Reach, performances_of, reaches_of
from heppr.studies.parameter.series import series_of


def _is_asked(config: Config) -> bool:
    parameters = [sample.parameter for sample in config.signal] + [item.parameter for item in config.discriminants]
    return any(parameter is not None for parameter in parameters)


def _job_notices(job: Job) -> Iterator[Notice]:
    placed = {place.signal.name for places in series_of(job).values() for place in places}
    if names := [repr(process.name) for process in job.processes.signal if process.name not in placed]:
        message = f"The results against the parameter leave out {listed(names)}, for want of a `parameter` "
        yield Notice("no_parameter", message + "or of a discriminant for it.")


def _job_findings(job: Job) -> Iterator[Finding]:
    """Yield the simulated values that the best curve excludes. Nothing is claimed between them."""
    curves = {name: curve for name, curve in reaches_of(job).items() if sum(map(_has_limit, curve)) > 1}
    if not curves:
        return
    name = min(curves, key=lambda name: (-sum(map(_is_excluded, curves[name])), name))
    runs = [list(run) for is_excluded, run in groupby(curves[name], _is_excluded) if is_excluded]
    spans = [" to ".join(dict.fromkeys(f"{end.parameter:.12g}" for end in (run[0], run[-1]))) for run in runs]
    count, label = sum(map(len, runs)), Named("the parameter", job.config.parameter_label or "")
    text = (
        f"With {label_among(job.config.discriminants, name)}, the search expects to exclude {count or 'none'} of the "
        f"{len(curves[name])} simulated values of {label} at 95% CL"
    )
    text += f": {', '.join(spans)}." if spans else "."
    if lacking := sum(not _has_limit(reach) for reach in curves[name]):
        text += f" The fit gives no limit for {lacking} of the values."
    if len(curves) > 1:
        text += f" None of the {len(curves)} curves excludes more."
    yield Finding(text, 0, evidence=Evidence("parameter_fit", ("parameter_limit",), (name,)))


def _has_limit(reach: Reach) -> bool:
    return isfinite(reach.limit[MEDIAN])


def _is_excluded(reach: Reach) -> bool:
    return reach.limit[MEDIAN] < 1


def _figures() -> Figures:
    from heppr.studies.parameter import figures

    return Figures(kinds=figures.kinds, of_region=figures.sheets, of_job=figures.job_sheets)


STUDY = Study(
    question="How does it depend on the signal's parameter?",
    is_asked=_is_asked,
    of_region=Answers(
        results=lambda analysis: {"parameter": performances_of(analysis) or None},
        tables=tables.tables,
        sections=lambda analysis, by_name: only_named(by_name, "parameter"),
    ),
    of_job=Answers(
        results=lambda job: {"parameter_fit": reaches_of(job) or None},
        notices=_job_notices,
        findings=_job_findings,
        tables=tables.job_tables,
    ),
    figures=_figures,
)
