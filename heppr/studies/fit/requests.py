"""What the fit needs filled: the simulation in the given bins, and the data in those or in the categories.

Given bins are counted in the first read. Categories are known only after it, and so take a second read of the data.
"""

from __future__ import annotations

from functools import partial

from heppr.analysis.analysis import Job
from heppr.analysis.blinding import is_hidden
from heppr.analysis.blocks import add_varied
from heppr.analysis.formulas import Value
from heppr.analysis.judgement import Judgement
from heppr.analysis.plan import Plan
from heppr.analysis.region_overlap import request_overlaps
from heppr.analysis.variable_bins import for_each_entry
from heppr.analysis.visible import visible
from heppr.config import FitBins
from heppr.fill.coarse import Histogram
from heppr.results.fit.channels import is_fitted
from heppr.results.fit.fits import fits_of
from heppr.results.fit.given import FITTED, edges_of
from heppr.store import keys
from heppr.studies.fit.counts import VISIBLE_IN_GIVEN, key_of_categories, open_bins, oriented_boundaries


def request(plan: Plan) -> None:
    """Ask for all that is known before the first read."""
    request_overlaps(plan)
    _request_given_bins(plan)
    _request_data_in_given_bins(plan)


def _value_of(bins: FitBins, judgement: Judgement) -> Value:
    """Return what is filled: the variable for each entry that has a score, or else the oriented score."""
    return partial(for_each_entry, text=bins.expression, entry=judgement.value) if bins.expression else judgement.value


def _request_given_bins(plan: Plan) -> None:
    """Ask for each simulated sample in the given bins of each region, with its variations."""
    for judgement, selected, _ in plan.judged():
        bins = plan.config.given_bins(selected.region)
        if bins and is_fitted(judgement) and not selected.source.histogram:
            key, value = selected.key(keys.HISTOGRAM, judgement.score, FITTED), _value_of(bins, judgement)
            edges = edges_of(bins, judgement)
            plan.add(key, selected.request(Histogram, value, edges=edges), selected.source)
            add_varied(plan, selected, key, value, edges)


def _request_data_in_given_bins(plan: Plan) -> None:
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
                    request = seen.request(Histogram, _value_of(bins, judgement), edges=edges_of(bins, judgement))
                    plan.add(seen.key(keys.HISTOGRAM, judgement.score, VISIBLE_IN_GIVEN), request, seen.source)


def request_in_categories(plan: Plan, job: Job) -> None:
    """Ask for the visible data in the categories of each region that hides none or only some of them."""
    for fit in fits_of(job):
        for region, bins in fit.regions.items():
            if bins.boundaries and not bins.given and open_bins(job, fit, region).any():
                for sample in plan.config.observed:
                    seen = visible(plan, plan.selected(sample, region))
                    request = seen.request(Histogram, fit.judgement.value, edges=oriented_boundaries(fit, region))
                    plan.add(key_of_categories(fit, region)._replace(sample=sample.name), request, seen.source)
