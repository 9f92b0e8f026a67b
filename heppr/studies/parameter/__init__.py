"""How does it depend on the signal's parameter?"""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.notices import Notice, listed
from heppr.studies.parameter.results import performances_of, reaches_of
from heppr.studies.parameter.series import series_of
from heppr.studies.study import Study


class ParameterStudy(Study):
    """The other studies' results, in the order of a parameter such as the mass."""

    question = "How does it depend on the signal's parameter?"
    analysis_attributes = MappingProxyType(
        {"parameter": performances_of, "parameter_fit": lambda analysis: reaches_of(analysis.job)}
    )

    def of_region(self, analysis: Analysis) -> Mapping[str, Any]:
        return {"parameter": performances_of(analysis) or None}

    def of_job(self, job: Job) -> Mapping[str, Any]:
        return {"parameter_fit": reaches_of(job) or None}

    def job_notices(self, job: Job) -> Iterator[Notice]:
        placed = {place.signal.name for places in series_of(job).values() for place in places}
        if names := [repr(each.name) for each in job.processes.signal if each.name not in placed]:
            message = f"The results against the parameter leave out {listed(names)}, for want of a `parameter` "
            yield Notice("no_parameter", message + "or of a discriminant for it.")
