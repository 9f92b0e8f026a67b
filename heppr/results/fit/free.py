"""The normalisations that the visible data give to the free backgrounds, from the count of each region."""

from __future__ import annotations

import numpy as np

from heppr.analysis.analysis import Job
from heppr.analysis.judgement import Judgement
from heppr.metrics import events
from heppr.results.fit.channels import fit_options
from heppr.results.observed import observed_of, predicting
from heppr.store.keys import AxisKey

_OTHERS_KNOWN_TO = 0.1
"""What the other backgrounds are taken to be uncertain by at least, so that a minor free one does not absorb them."""
_FAR = 2**2
"""The fall in χ² from which the data contradict the nominal normalisations."""
LEAST_FACTOR = 0.01
"""A background that the data have no room for keeps this much, so that it can still float in the fit."""
_WIDEST = 100
"""The width of a loose prior on the factors."""


def measured_factors(job: Job, judgement: Judgement, free: tuple[str, ...]) -> dict[str, float]:
    """Return the factors of a fit without signal to the visible counts, or nothing if the nominal ones will do."""
    observed = {name: observed_of(job.regions[name]) for name in job.config.fitted_regions}
    visible = {name: found for name, found in observed.items() if found and found.entries is not None}
    seen = list(visible.values())
    if not (free and seen):
        return {}
    from scipy.optimize import nnls

    names = [process.name for process in predicting(job.processes)]
    tallies = [[found.processes.get(name) for name in names] for found in seen]
    yields = np.array([[tally.expected.value if tally else 0.0 for tally in row] for row in tallies])
    entries = np.array([[tally.effective_entries if tally else 0.0 for tally in row] for row in tallies])
    counts, floating = np.array([found.total for found in seen]), yields[:, [names.index(name) for name in free]]
    others = max(_OTHERS_KNOWN_TO, fit_options(job.config).background_uncertainty) * (yields.sum(1) - floating.sum(1))
    variances = np.array([found.variance for found in seen]) + (yields**2 / np.maximum(entries, 1)).sum(axis=1)
    errors = np.sqrt(variances * [_clustering(job, judgement, region) for region in visible] + others**2)

    slopes, excess = floating / errors[:, None], (counts - yields.sum(axis=1)) / errors
    # With a prior that is tighter for a larger process, what the data cannot share out becomes a common factor.
    shares = np.abs(floating).sum(axis=0) / (np.abs(floating).sum() or 1) + 1e-9
    design = np.vstack([slopes, np.diag(np.sqrt(shares)) / _WIDEST])
    wanted = np.append(excess, np.zeros(len(free)))
    # What is fitted is each factor's part above the least, which cannot be negative.
    factors = LEAST_FACTOR + nnls(design, wanted + design.sum(axis=1) * (1 - LEAST_FACTOR))[0]
    left = excess - slopes @ (factors - 1)
    return dict(zip(free, factors.tolist(), strict=True)) if excess @ excess - left @ left > _FAR else {}


def _clustering(job: Job, judgement: Judgement, region: str) -> float:
    """Return the factor by which shared events widen the variance of a region's count."""
    axis = AxisKey(judgement.score, region)
    if not job.store.weight(judgement.background, axis) > 0:
        return 1.0
    return events.for_total(job.store.tails(judgement.background, axis).widening)
