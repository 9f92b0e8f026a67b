"""The observed counts of an export. The categories are known only after the first read, so these take a second."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from heppr.analysis.analysis import Job
from heppr.analysis.plan import Plan
from heppr.columns import Floats
from heppr.digest import digest
from heppr.fill.coarse import Histogram
from heppr.metrics.likelihood.prepare import Prepared
from heppr.metrics.likelihood.true_counts import with_true_counts
from heppr.results.blinding import is_whole, visible
from heppr.results.fit.fits import Fit, fits_of
from heppr.store import keys
from heppr.store.keys import Key


def _key(fit: Fit, region: str, sample: str) -> Key:
    return Key(keys.HISTOGRAM, sample, fit.judgement.score, region, detail=f"fit {digest(fit.regions[region].edges)}")


def _open_regions(job: Job) -> list[str]:
    return [name for name in job.regions if is_whole(job.config, name)]


def request_counts(plan: Plan, job: Job) -> None:
    """Ask for the counts in the bins of each region that hides nothing."""
    for region in _open_regions(job):
        for sample in (each for each in plan.config.observed if not each.histogram):
            selected = visible(plan, plan.selected(sample, region))
            for fit in fits_of(job):
                # A histogram needs an edge. That of a region with one bin is summed over again.
                request = selected.request(Histogram, fit.judgement.value, edges=fit.regions[region].edges or (0.0,))
                plan.add(_key(fit, region, sample.name), request, selected.source)


def _counts(job: Job, fit: Fit, region: str) -> Floats | None:
    wanted = [_key(fit, region, sample.name) for sample in job.config.observed]
    if not is_whole(job.config, region) or not all(key in job.records for key in wanted):
        return None
    falling = np.sum([job.records[key]["weights"] for key in wanted], axis=0)
    # NaN fails every cut, and so belongs to the last category.
    counts = np.add.reduceat(falling, np.arange(len(fit.regions[region].edges) + 1))
    return counts[:: -int(fit.judgement.sign)]


def uncounted(job: Job) -> list[str]:
    """Return the regions that hide nothing, and whose observed entries were not counted in these categories."""
    return [name for name in _open_regions(job) if any(_counts(job, fit, name) is None for fit in fits_of(job))]


def with_counts(job: Job, fit: Fit) -> Prepared:
    """Return the model to export, with the observed counts of each region that hides nothing."""
    regions = zip(fit.regions, fit.raw.channels, strict=True)
    channels = tuple(replace(channel, observed=_counts(job, fit, region)) for region, channel in regions)
    return with_true_counts(replace(fit.raw, channels=channels))
