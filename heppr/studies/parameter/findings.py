"""Which values of the parameter the search expects to exclude."""

from collections.abc import Iterator
from itertools import groupby
from math import isfinite

from heppr.analysis.analysis import Job
from heppr.analysis.notices import Evidence, Finding
from heppr.metrics.likelihood.sensitivity import MEDIAN
from heppr.report.table import Named
from heppr.report.words import label_among
from heppr.studies.parameter.results import Reach, reaches_of


def job_findings(job: Job) -> Iterator[Finding]:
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
