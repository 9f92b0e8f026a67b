"""Which values of the parameter the search expects to exclude."""

from collections.abc import Iterator
from itertools import groupby
from math import isfinite

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.notices import Finding
from heppr.metrics.likelihood.sensitivity import MEDIAN
from heppr.report.table import Named
from heppr.studies.parameter.results import Reach, reaches_of
from heppr.studies.words import label_among


def findings(analysis: Analysis) -> list[Finding]:
    """Return nothing, since a limit is of all regions together."""
    return []


def job_findings(job: Job) -> Iterator[Finding]:
    """Yield the simulated values that the best curve excludes. Nothing is claimed between them."""
    curves = {
        name: known
        for name, curve in reaches_of(job).items()
        if len(known := [each for each in curve if isfinite(each.limit[MEDIAN])]) > 1
    }
    if not curves:
        return
    name = min(curves, key=lambda name: (-sum(map(_is_excluded, curves[name])), name))
    runs = [list(run) for is_excluded, run in groupby(curves[name], _is_excluded) if is_excluded]
    spans = [" to ".join(dict.fromkeys(f"{each.parameter:.12g}" for each in (run[0], run[-1]))) for run in runs]
    count, label = sum(map(len, runs)), Named("the parameter", job.config.parameter_label or "")
    yield Finding(
        f"With {label_among(job.config.discriminants, name)}, the search expects to exclude {count or 'none'} of the "
        f"{len(curves[name])} simulated values of {label} at 95% CL" + f": {', '.join(spans)}" * bool(spans) + ".",
        0,
    )


def _is_excluded(reach: Reach) -> bool:
    return reach.limit[MEDIAN] < 1
