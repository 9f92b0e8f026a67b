"""The factors that give each process the target's shape, and an account of what they cannot do."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from heppr.analysis.analysis import Job, Processes
from heppr.binning.counts import Counts
from heppr.columns import Booleans, Floats
from heppr.errors import DataError
from heppr.metrics.confusion import divide
from heppr.remember import cached
from heppr.store import keys
from heppr.store.keys import Key, Score
from heppr.store.store import Store

SCORE = Score("reweight")
SPECTRUM, RAW_TOTALS = "spectrum", "totals before reweighting"

_CANCELLED = 1e-9
_KEPT_BITS = 44


@dataclass(frozen=True)
class Reweighted:
    """One process. Arrays have each variable's underflow, bins, overflow and NaN. Shares are of its sum before.

    Attributes
    ----------
    outside, nan
        The shares beyond the edges, and where a variable is NaN. Those cells are reweighted as any other.
    uncovered_bins, uncovered
        The cells in which it lacks the positive sum that the target has, and the target's share in them.
    dropped_bins, dropped
        The cells whose entries get the weight 0, since its sum or the target's is not positive, and its share in them.
    negative_bins
        The cells in which its sum is negative.
    """

    sum_of_weights: float
    effective_entries_before: float
    effective_entries_after: float
    largest_factor: float
    outside: float
    nan: float
    uncovered_bins: int
    uncovered: float
    dropped_bins: int
    dropped: float
    negative_bins: int
    factors: Floats
    before: Counts = field(repr=False)
    after: Counts = field(repr=False)


@dataclass(frozen=True)
class Reweighting:
    """All processes that have a positive sum, with the target `to` among them. `edges` are by variable."""

    to: str
    edges: dict[str, tuple[float, ...]]
    processes: dict[str, Reweighted]


def _is_positive(counts: Counts) -> Booleans:
    """Weights that cancel leave a rounding error, which must not be divided by."""
    return counts.weights > _CANCELLED * np.sqrt(counts.squares)


def _factors(own: Counts, target: Counts, name: str) -> Floats:
    shared = _is_positive(own) & _is_positive(target)
    if not shared.any():
        raise DataError(f"{name!r} has no bin of `reweight` in common with the target. Choose wider bins.")
    # Only a variation or a training set has entries where the nominal ones have none, and those keep their weights.
    factors = ((own.squares == 0) & _is_positive(target)).astype(np.float64)
    factors[shared] = target.weights[shared] / target.weights[shared].sum() * own.weights.sum() / own.weights[shared]
    # Without its last bits a factor does not depend on how a process is scaled, so stored sums still serve.
    mantissa, exponent = np.frexp(factors)
    return np.ldexp(np.round(np.ldexp(mantissa, _KEPT_BITS)), exponent - _KEPT_BITS)


def _account(own: Counts, target: Counts, factors: Floats) -> Reweighted:
    after, total = Counts(own.weights * factors, own.squares * factors**2), float(own.weights.sum())
    inside, known = np.zeros((2, *factors.shape), bool)
    inside[(slice(1, -2),) * factors.ndim] = known[(slice(-1),) * factors.ndim] = True
    uncovered, dropped = _is_positive(target) & ~_is_positive(own), (own.squares > 0) & (factors == 0)
    return Reweighted(
        total,
        effective_entries_before=float(own.map(np.ravel).summed().effective),
        effective_entries_after=float(after.map(np.ravel).summed().effective),
        largest_factor=float(factors[own.squares > 0].max()),
        outside=float(own.weights[known & ~inside].sum() / total),
        nan=float(own.weights[~known].sum() / total),
        uncovered_bins=int(uncovered.sum()),
        uncovered=float(divide(target.weights[uncovered].sum(), target.weights.sum())),
        dropped_bins=int(dropped.sum()),
        dropped=float(own.weights[dropped].sum() / total),
        negative_bins=int((own.weights < 0).sum()),
        factors=factors,
        before=own,
        after=after,
    )


def reweighting_from(store: Store) -> Reweighting:
    """Work the factors out from the spectra, normalised by the totals that the samples have without them."""
    config, options = store.config, store.config.reweight
    assert options
    raw = {
        key._replace(kind=keys.TOTALS) if key.kind == RAW_TOTALS else key: stored
        for key, stored in store.records.stored.items()
        if key.kind in (RAW_TOTALS, SPECTRUM)
    }
    before, key = Store(config, replace(store.records, stored=raw)), Key(SPECTRUM, score=SCORE)
    spectra = {
        process.name: Counts(before.summed([process], key, "weights"), before.summed([process], key, "squares", 2))
        for process in Processes(config).simulated
    }
    target = spectra[options.to]
    if not target.weights.sum() > 0:
        raise DataError(
            f"The selected weights of {options.to!r} sum to {target.weights.sum():g}, so it has no shape to reweight "
            "to. Check its cuts."
        )
    processes = {
        name: _account(own, target, np.ones_like(own.weights) if own is target else _factors(own, target, name))
        for name, own in spectra.items()
        if own.weights.sum() > 0
    }
    return Reweighting(options.to, {variable.name: variable.edges for variable in options.variables}, processes)


@cached
def reweighting_of(job: Job) -> Reweighting | None:
    """Return a job's reweighting, which is the same in all regions."""
    return reweighting_from(job.store) if job.config.reweight else None
