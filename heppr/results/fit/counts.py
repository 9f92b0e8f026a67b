"""The observed counts in a fit's bins, where blinding hides nothing of a bin.

Given bins are counted in the first read. Categories are known only after it, and so take a second read of the data.
"""

from __future__ import annotations

import numpy as np

from heppr.analysis.analysis import Job
from heppr.analysis.blinding import is_hidden, is_whole
from heppr.analysis.plan import Plan
from heppr.analysis.visible import visible
from heppr.binning.counts import Counts
from heppr.columns import Booleans, Floats
from heppr.digest import digest
from heppr.fill.coarse import Histogram
from heppr.results.fit.channels import is_fitted
from heppr.results.fit.fits import Fit, fits_of
from heppr.results.fit.given import FITTED, edges_of, folding, value_of
from heppr.results.observed import UNVETOED, VISIBLE, observed_of
from heppr.store import keys
from heppr.store.keys import Key

_VISIBLE_IN_GIVEN = "visible in the fitted bins"


def request_in_given_bins(plan: Plan) -> None:
    """Ask for the visible data in the given bins, and for the visible simulation where some of it may be hidden."""
    config = plan.config
    if not config.observed:
        return
    for region in config.fitted_regions:
        if not (bins := config.given_bins(region)) or is_hidden(config, region):
            continue
        for judgement in filter(is_fitted, plan.judgements):
            simulated = [sample for process in judgement.processes for sample in process.samples]
            for sample in (*config.observed, *simulated):
                seen = visible(plan, plan.selected(sample, region))
                if seen.veto or sample.name not in plan.counted:
                    request = seen.request(Histogram, value_of(bins, judgement), edges=edges_of(bins, judgement))
                    plan.add(seen.key(keys.HISTOGRAM, judgement.score, _VISIBLE_IN_GIVEN), request, seen.source)


def request_in_categories(plan: Plan, job: Job) -> None:
    """Ask for the visible data in the categories of each region that hides none or only some of them."""
    for fit in fits_of(job):
        for region, bins in fit.regions.items():
            if bins.boundaries and not bins.given and _open_bins(job, fit, region).any():
                for sample in plan.config.observed:
                    seen = visible(plan, plan.selected(sample, region))
                    request = seen.request(Histogram, fit.judgement.value, edges=_oriented(fit, region))
                    plan.add(_key_of_categories(fit, region)._replace(sample=sample.name), request, seen.source)


def _oriented(fit: Fit, region: str) -> tuple[float, ...]:
    return tuple(sorted(fit.judgement.sign * boundary for boundary in fit.regions[region].boundaries))


def _key_of_categories(fit: Fit, region: str) -> Key:
    return Key(keys.HISTOGRAM, "", fit.judgement.score, region, detail=f"fit {digest(_oriented(fit, region))}")


def is_open(job: Job, region: str) -> bool:
    """Whether a region has data, of which neither it nor a region that overlaps it hides any."""
    found = observed_of(job.regions[region])
    return is_whole(job.config, region) and found is not None and not found.blind


def _open_bins(job: Job, fit: Fit, region: str) -> Booleans:
    """Return which bins show all their data. One is blind if any of its simulation is hidden, or if it has none."""
    bins, score = fit.regions[region], fit.judgement.score
    count = len(bins.boundaries) + 1
    if not job.config.observed or is_hidden(job.config, region):
        return np.zeros(count, dtype=bool)
    if is_open(job, region):
        return np.ones(count, dtype=bool)
    whole_key, seen_key = (
        Key(keys.HISTOGRAM, "", score, region, detail=detail)
        for detail in ((FITTED, _VISIBLE_IN_GIVEN) if bins.given else (UNVETOED, VISIBLE))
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
    bins, is_shown = fit.regions[region], _open_bins(job, fit, region)
    key = Key(keys.HISTOGRAM, "", fit.judgement.score, region, detail=_VISIBLE_IN_GIVEN if bins.given else VISIBLE)
    if bins.boundaries and not bins.given:
        key = _key_of_categories(fit, region)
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
