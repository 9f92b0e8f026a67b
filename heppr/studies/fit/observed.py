"""The observed counts of an export."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from heppr.analysis.analysis import Job
from heppr.analysis.blinding import blinds_of
from heppr.binning.counts import Counts
from heppr.columns import Floats
from heppr.metrics.likelihood.prepare import Prepared
from heppr.metrics.likelihood.true_counts import with_true_counts
from heppr.results.fit.fits import Fit, fits_of
from heppr.studies.fit.counts import counts_of, is_open


def _counts(job: Job, fit: Fit, region: str) -> Counts | None:
    if not is_open(job, region):
        return None
    counts = counts_of(job, fit, region)
    return None if np.isnan(counts.weights).any() else counts


def uncounted(job: Job) -> list[str]:
    """Return the regions that hide nothing, and whose observed entries were not counted in these categories."""
    regions = (name for name in job.config.fitted_regions if is_open(job, name))
    return [name for name in regions if any(_counts(job, fit, name) is None for fit in fits_of(job))]


def blind_by_default(job: Job) -> list[str]:
    """Return the fitted control regions that take the `blind` of the observed samples, and so export no data."""
    config = job.config
    controls = [region for region in config.regions if region.control and region.fit and region.blind is None]
    return [region.name for region in controls if blinds_of(config, region.name)]


def with_counts(job: Job, fit: Fit) -> Prepared:
    """Return the model to export, with the observed counts of each region that hides nothing.

    pyhf and Combine take data for Poisson counts. So a negative Σw becomes 0, and any Σw² beyond Σw is added apart.
    """
    channels = []
    of_weights: dict[str, Floats] = {}
    for region, channel in zip(fit.regions, fit.raw.channels, strict=True):
        if (data := _counts(job, fit, region)) is None:
            channels.append(replace(channel, observed=None))
            continue
        counts = np.maximum(data.weights, 0)
        channels.append(replace(channel, observed=counts))
        if (data.squares > counts).any():
            of_weights[channel.name] = np.maximum(data.squares - counts, 0)
    return with_true_counts(replace(fit.raw, channels=tuple(channels)), of_weights)
