"""How does it depend on the signal's parameter?"""

from collections.abc import Iterator

from heppr.analysis.analysis import Job
from heppr.analysis.notices import Notice, listed
from heppr.config import Config
from heppr.report.screen import only_named
from heppr.studies import Answers, Figures, Study
from heppr.studies.parameter import findings, tables
from heppr.studies.parameter.results import performances_of, reaches_of
from heppr.studies.parameter.series import series_of


def _is_asked(config: Config) -> bool:
    parameters = [sample.parameter for sample in config.signal] + [item.parameter for item in config.discriminants]
    return any(parameter is not None for parameter in parameters)


def _job_notices(job: Job) -> Iterator[Notice]:
    placed = {place.signal.name for places in series_of(job).values() for place in places}
    if names := [repr(process.name) for process in job.processes.signal if process.name not in placed]:
        message = f"The results against the parameter leave out {listed(names)}, for want of a `parameter` "
        yield Notice("no_parameter", message + "or of a discriminant for it.")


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
        findings=findings.job_findings,
        tables=tables.job_tables,
    ),
    figures=_figures,
)
