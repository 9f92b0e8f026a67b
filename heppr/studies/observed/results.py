"""The visible data beside the prediction: in all, and in the bins of each score and variable."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.plain import plain
from heppr.columns import Booleans, Floats
from heppr.metrics import events
from heppr.metrics.agreement import Agreement, Prediction, agreement
from heppr.metrics.excess import Excess
from heppr.metrics.intervals import Band
from heppr.metrics.likelihood.model import VariedYields
from heppr.metrics.tails import typical_weights
from heppr.remember import cached
from heppr.results.observed import UNVETOED, VISIBLE, data_processes, observed_of, predicting
from heppr.store import keys
from heppr.store.keys import Key
from heppr.store.processes import Process, samples_of
from heppr.store.smoothing import smooth_histogram_shifts
from heppr.store.variations import variants_of
from heppr.studies.observed.distributions import ComparedQuantity, compared

# The details of its keys: the entries that the data are compared on, and all, where those are fewer.
# The test's bins are the underflow, the drawn bins, the overflow, and that of NaN.
_BINS, _OUTSIDE = slice(1, -2), [0, -2, -1]


@dataclass(frozen=True, eq=False)
class _Total:
    """All that a region shows of one distribution, as one bin, and the widening of its variance."""

    count: float
    prediction: Prediction
    free: Mapping[str, Prediction]
    widening: float


@dataclass(frozen=True, eq=False)
class Distribution:
    """The data and the prediction in the bins of one score or variable.

    The simulation is of the visible entries, except in `blind` bins, where it is of all.

    Attributes
    ----------
    observed
        The counts, which are NaN in blind bins.
    expected, statistical
        The prediction with its total uncertainty, and with that of the simulation's size alone.
    processes
        The yields of each process, signals included.
    is_thinned
        Whether the veto takes simulated entries from bins that are not blind.
    observed_outside, expected_outside
        What is visible beyond the edges or is NaN. It is in no drawn bin, but it is in the test.
    test
        Its bins are the underflow, the drawn bins, the overflow, and that of NaN.
    """

    edges: Floats
    observed: Floats
    blind: Booleans
    expected: Band
    statistical: Band
    test: Agreement
    processes: Mapping[str, Band]
    is_thinned: bool
    observed_outside: int
    expected_outside: float
    compared: ComparedQuantity = field(repr=False)
    total: _Total = field(repr=False)

    @property
    def is_blind(self) -> bool:
        """Whether nothing of it is visible, even beyond the edges."""
        return bool(self.blind.all()) and not (self.observed_outside or self.expected_outside)

    @property
    def excess_range(self) -> tuple[float, float]:
        """The ends of the test's excess. They are infinite beyond the edges, and NaN for the entries that are."""
        excess = self.test.excess
        assert excess is not None
        lows, highs = [-np.inf, *self.edges, np.nan], [*self.edges, np.inf, np.nan]
        return float(lows[excess.first]), float(highs[excess.last])

    def as_json(self) -> dict[str, Any]:
        """Return it as ``results.json`` has it."""
        counts = [None if np.isnan(count) else round(count) for count in self.observed.tolist()]
        test = vars(self.test) | {"excess": self.test.excess and self._excess_as_json(self.test.excess)}
        return {"edges": self.edges.tolist(), "observed": counts, "expected": plain(self.expected), **test}

    def _excess_as_json(self, excess: Excess) -> Any:
        low, high = self.excess_range
        counts = {"observed": excess.observed, "expected": excess.expected, "p_value": excess.p_value}
        return plain({"low": low, "high": high, "includes_nan": bool(np.isnan(high)), **counts})


@cached
def agreement_of(analysis: Analysis) -> dict[str, Distribution]:
    """Return each comparison of a region, by the name of its score or variable."""
    job = analysis.job
    everything = compared(job.config, job.processes, job.judgements) if job.config.observed else []
    return {compared.name: _distribution(analysis, compared) for compared in everything}


def first_visible(job: Job) -> dict[str, Distribution]:
    """Return the first distribution of each region, if any of it is visible."""
    firsts = {name: next(iter(agreement_of(region).values()), None) for name, region in job.regions.items()}
    return {name: first for name, first in firsts.items() if first and not first.is_blind}


@cached
def across_regions(job: Job) -> Agreement:
    """Test the fitted regions' visible counts with one factor for each free background, which is what the fit assumes.

    The test of a distribution takes its own factors, and so cannot see that two regions ask for different ones.
    """
    fitted = job.config.fitted_regions if job.config.fit.free else []
    totals = [found.total for name, found in first_visible(job).items() if name in fitted]
    if len(totals) < 2:
        return Agreement()
    return agreement(
        observed=np.array([total.count for total in totals]),
        prediction=Prediction.joined([total.prediction for total in totals]),
        free={name: Prediction.joined([total.free[name] for total in totals]) for name in totals[0].free},
        widening=np.full(events.LENGTH, max(total.widening for total in totals)),
    )


@dataclass(frozen=True, eq=False)
class _Simulated:
    """Σw and Σw² by process and bin, and the shifts by process, variant and bin. The stack's processes come first."""

    yields: Floats
    squares: Floats
    shifts: Floats

    def where(self, bins: Booleans, other: _Simulated) -> _Simulated:
        """Return these sums in some bins, and another's in the rest."""
        return _Simulated(*(np.where(bins, own, getattr(other, name)) for name, own in vars(self).items()))


def _distribution(analysis: Analysis, subject: ComparedQuantity) -> Distribution:
    store, stack = analysis.store, predicting(analysis.job.processes)
    drawn, in_stack = stack + subject.signal, slice(len(stack))
    visible = Key(keys.HISTOGRAM, "", subject.score, analysis.region, detail=VISIBLE)
    unvetoed = visible._replace(detail=UNVETOED)
    first = stack[0].samples[0].name
    has_visible, has_unvetoed = (key._replace(sample=first) in store.records for key in (visible, unvetoed))
    whole_key = unvetoed if has_unvetoed else visible
    whole = _simulated(analysis, stack, drawn, whole_key)
    if has_visible:
        seen = _simulated(analysis, stack, drawn, visible) if has_unvetoed else whole
        counts = _rising(store.summed(data_processes(analysis), visible, "weights"))
    else:
        seen, counts = _Simulated(*map(np.zeros_like, vars(whole).values())), np.zeros(whole.yields.shape[1])

    seen_squares, all_squares = seen.squares.sum(axis=0), whole.squares.sum(axis=0)
    # A stray entry of a signal does not open a bin from which the veto takes all of the prediction.
    seen_stack, whole_stack = (sums.squares[in_stack].sum(axis=0) > 0 for sums in (seen, whole))
    is_open = np.where(whole_stack, seen_stack, seen_squares > 0) | (counts > 0)
    outside, blind = np.ones(len(counts), bool), np.zeros(len(counts), bool)
    outside[_BINS], blind[_BINS] = False, _blind_bins(is_open[_BINS], all_squares[_BINS] > 0)
    found = observed_of(analysis)
    blind |= found is not None and found.entries is None
    shown = whole.where(blind, seen)
    prediction = _prediction(analysis, shown, in_stack)
    free = {
        process.name: _prediction(analysis, shown, slice(row, row + 1))
        for row, process in enumerate(stack)
        if process.name in analysis.config.fit.free
    }
    unseen, widening = _allowances(analysis, stack, whole_key)
    test = agreement(
        observed=counts,
        prediction=prediction,
        blind=blind,
        free=free,
        outside=outside,
        unseen=unseen,
        widening=widening,
    )
    compared_bins = ~blind & ~outside
    return Distribution(
        edges=subject.edges(store.records[whole_key._replace(sample=first)]["lowest"]),
        observed=np.where(blind, np.nan, counts)[_BINS],
        blind=blind[_BINS],
        expected=_drawn(prediction.total),
        statistical=_drawn(prediction.statistical),
        test=test,
        processes={
            process.name: _drawn(Prediction(yields, squares).statistical)
            for process, yields, squares in zip(drawn, shown.yields, shown.squares, strict=True)
        },
        is_thinned=not np.allclose(seen_squares[compared_bins], all_squares[compared_bins], rtol=1e-9, atol=0),
        observed_outside=round(counts[_OUTSIDE].sum()),
        expected_outside=float(seen.yields[in_stack, _OUTSIDE].sum()),
        compared=subject,
        total=_Total(
            float(counts[~blind].sum()),
            prediction.summed(~blind),
            {name: part.summed(~blind) for name, part in free.items()},
            events.for_total(widening),
        ),
    )


def _rising(stored: Floats) -> Floats:
    """Return the test's bins from those of a record, which fall from the overflow to the underflow and end with NaN."""
    return np.concatenate([stored[..., -2::-1], stored[..., -1:]], axis=-1)


def _drawn(band: Band) -> Band:
    return Band(band.value[_BINS], band.low[_BINS], band.high[_BINS])


def _simulated(analysis: Analysis, stack: Sequence[Process], drawn: Sequence[Process], key: Key) -> _Simulated:
    own = [analysis.store.histogram([process], key)[1] for process in drawn]
    shifts = [smooth_histogram_shifts(analysis.store, process, key) for process in stack]
    sums = [counts.weights for counts in own], [counts.squares for counts in own], shifts
    return _Simulated(*(_rising(np.array(rows)) for rows in sums))


def _prediction(analysis: Analysis, simulated: _Simulated, processes: slice) -> Prediction:
    """Return the sum of some processes of the stack, with every variation and the `background_uncertainty`."""
    config = analysis.config
    yields, squares, shifts = (sums[processes].sum(axis=0) for sums in vars(simulated).values())
    sides: dict[str, dict[str, Floats]] = {}
    for variant, shift in zip(variants_of(config), shifts, strict=True):
        sides.setdefault(variant.name, {})[variant.direction] = yields + shift
    variations = [VariedYields(**directions) for directions in sides.values()]
    if config.optimize and (size := config.optimize.background_uncertainty):
        variations.append(VariedYields(yields * (1 + size), yields / (1 + size)))
    return Prediction(yields, squares, tuple(variations))


def _allowances(analysis: Analysis, stack: Sequence[Process], key: Key) -> tuple[float, Floats | None]:
    """Return the typical weight of the stack's heaviest sample, and by how much shared events widen its variances."""
    store, totals, widenings = analysis.store, [], []
    for sample in samples_of(stack):
        counts = store.histogram([replace(stack[0], samples=(sample,))], key)[1]
        totals.append(replace(counts, weights=np.abs(counts.weights)))
        measured = Key(keys.WIDENING, sample.name, key.score, key.region)
        widenings.append(store.records[measured].get("widening") if measured in store.records else None)
    return float(typical_weights(totals).max()), events.combined(widenings, totals)


def _blind_bins(has_visible: Booleans, has_simulated: Booleans) -> Booleans:
    """Return the bins that the veto empties.

    A bin without any entry is blind too if the nearest filled one on either side is. A count of zero there would be
    read as an observation.
    """
    filled = np.flatnonzero(has_visible | has_simulated)
    if not len(filled):
        return np.zeros(len(has_visible), bool)
    bins = np.arange(len(has_visible))
    neighbours = np.array([np.searchsorted(filled, bins, side="right") - 1, np.searchsorted(filled, bins)])
    return np.asarray((~has_visible[filled.take(neighbours, mode="clip")]).any(axis=0))
