"""The observed counts in a fit's bins, where blinding hides nothing of a bin, and those that an export gets."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from heppr.analysis.analysis import Job
from heppr.analysis.blinding import blinds_of, is_hidden, is_whole
from heppr.binning.counts import Counts
from heppr.columns import Booleans, Floats
from heppr.digest import digest
from heppr.metrics.likelihood.prepare import Prepared
from heppr.metrics.likelihood.true_counts import with_true_counts
from heppr.results.fit.fits import Fit, fits_of
from heppr.results.fit.given import FITTED, folding
from heppr.results.observed import UNVETOED, VISIBLE, observed_of
from heppr.store import keys
from heppr.store.keys import Key

VISIBLE_IN_GIVEN = "visible in the fitted bins"


def oriented_boundaries(fit: Fit, region: str) -> tuple[float, ...]:
    """Return the boundaries of a region's categories, rising, in the score that is high for the signal."""
    return tuple(sorted(fit.judgement.sign * boundary for boundary in fit.regions[region].boundaries))


def key_of_categories(fit: Fit, region: str) -> Key:
    """Name the data's histogram in a region's categories. Other boundaries give another name."""
    return Key(
        keys.HISTOGRAM, "", fit.judgement.score, region, detail=f"fit {digest(oriented_boundaries(fit, region))}"
    )


def is_open(job: Job, region: str) -> bool:
    """Whether a region has data, of which neither it nor a region that overlaps it hides any."""
    found = observed_of(job.regions[region])
    return is_whole(job.config, region) and found is not None and not found.blind


def open_bins(job: Job, fit: Fit, region: str) -> Booleans:
    """Return which bins show all their data. One is blind if any of its simulation is hidden, or if it has none."""
    bins, score = fit.regions[region], fit.judgement.score
    count = len(bins.boundaries) + 1
    if not job.config.observed or is_hidden(job.config, region):
        return np.zeros(count, dtype=bool)
    if is_open(job, region):
        return np.ones(count, dtype=bool)
    whole_key, seen_key = (
        Key(keys.HISTOGRAM, "", score, region, detail=detail)
        for detail in ((FITTED, VISIBLE_IN_GIVEN) if bins.given else (UNVETOED, VISIBLE))
    )
    processes, sample = (fit.signal, *fit.judgement.background), fit.signal.samples[0].name
    if any(key._replace(sample=sample) not in job.records for key in (whole_key, seen_key)):
        return np.zeros(count, dtype=bool)
    (lowest, whole), (_, seen) = (job.store.histogram(processes, key) for key in (whole_key, seen_key))
    touched = folding(bins.given, fit.judgement) > 0 if bins.given else _overlaps(fit, region, lowest)
    is_thinned = ~np.isclose(seen.squares, whole.squares, rtol=1e-9, atol=0)
    return ((whole.squares > 0) @ touched) & ~(is_thinned @ touched)


def _overlaps(fit: Fit, region: str, lowest: Floats) -> Booleans:
    """Return which categories each bin of a drawn score reaches into, from the lower edges of those bins."""
    lows, ends = lowest[:-1, None], np.array([-np.inf, *fit.regions[region].boundaries, np.inf])
    highs = np.vstack([[np.inf], lows[:-1]])
    of_nan = np.arange(len(ends) - 1) == (0 if fit.judgement.sign > 0 else len(ends) - 2)
    return np.vstack([(lows <= ends[1:]) & (highs >= ends[:-1]), of_nan])


def counts_of(job: Job, fit: Fit, region: str) -> Counts:
    """Return the data in a region's fitted bins. They are NaN in a blind bin, and where they were not counted."""
    bins, is_shown = fit.regions[region], open_bins(job, fit, region)
    key = Key(keys.HISTOGRAM, "", fit.judgement.score, region, detail=VISIBLE_IN_GIVEN if bins.given else VISIBLE)
    if bins.boundaries and not bins.given:
        key = key_of_categories(fit, region)
    wanted = [key._replace(sample=sample.name) for sample in job.config.observed]
    if not is_shown.any() or not all(own in job.records for own in wanted):
        return Counts(*np.full((2, len(is_shown)), np.nan))
    sums = np.sum([[job.records[own][name] for name in ("weights", "squares")] for own in wanted], axis=0)
    if bins.given:
        sums = sums @ folding(bins.given, fit.judgement)
    else:
        # The stored bins fall in the oriented score. NaN fails every cut, and so belongs to the last category.
        sums = np.add.reduceat(sums, np.arange(len(is_shown)), axis=1)[:, :: -int(fit.judgement.sign)]
    return Counts(*np.where(is_shown, sums, np.nan))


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
