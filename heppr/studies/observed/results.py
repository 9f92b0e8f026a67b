"""The visible data beside the prediction: in all, and in the bins of each score and variable."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.plain import plain
from heppr.binning.counts import Counts
from heppr.columns import Booleans, Floats
from heppr.metrics import events
from heppr.metrics.agreement import Agreement, Prediction, agreement
from heppr.metrics.excess import Excess
from heppr.metrics.intervals import Band
from heppr.metrics.likelihood.model import VariedYields
from heppr.metrics.tails import typical_weights
from heppr.metrics.weighted_data import with_errors, written
from heppr.remember import cached
from heppr.results.observed import UNVETOED, VISIBLE, data_processes, is_weighted, observed_of
from heppr.results.variation_bands import by_variation
from heppr.store import keys
from heppr.store.keys import Key
from heppr.store.processes import Process, samples_of
from heppr.store.smoothing import smooth_histogram_shifts
from heppr.studies.observed.distributions import ComparedQuantity, compared, is_blinded, stacked

NEGATIVE = "visible and negative"
"""The detail of the histograms of those visible data that have a negative weight."""
WHOLE = "the simulation"
"""The name of the whole prediction among a test's factors."""

# The test's bins are the underflow, the drawn bins, the overflow, and that of NaN.
_BINS, _OUTSIDE = slice(1, -2), [0, -2, -1]


@dataclass(frozen=True, eq=False)
class _Total:
    """All that a region shows of one distribution, as one bin, and the widening of its variance."""

    data: Counts
    prediction: Prediction
    free: Mapping[str, Prediction]
    widening: float


@dataclass(frozen=True, eq=False)
class Distribution:
    """The data and the prediction in the bins of one score or variable.

    The simulation is of the visible entries, except in `blind` bins if it `shows_hidden`.

    Attributes
    ----------
    observed
        The counts, or with weights Σw. They are NaN in blind bins.
    data
        The same with their errors: Poisson intervals, or ±√Σw² if it `is_weighted`.
    expected, statistical
        The prediction with its total uncertainty, and with that of the simulation's size alone.
    processes
        The yields of each process, signals included.
    is_thinned
        Whether the veto takes simulated entries from bins that are not blind.
    shows_hidden
        Whether the blind bins have the simulation of the hidden entries.
    observed_outside, expected_outside
        What is visible beyond the edges or is NaN. It is in no drawn bin, but it is in the test.
    test
        Its bins are the underflow, the drawn bins, the overflow, and that of NaN.
    """

    edges: Floats
    observed: Floats
    data: Band
    is_weighted: bool
    blind: Booleans
    expected: Band
    statistical: Band
    test: Agreement
    processes: Mapping[str, Band]
    is_thinned: bool
    shows_hidden: bool
    observed_outside: float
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
        counts = [None if np.isnan(count) else written(count) for count in self.observed.tolist()]
        test = vars(self.test) | {"excess": self.test.excess and self._excess_as_json(self.test.excess)}
        data: dict[str, Any] = {"observed": counts}
        if self.is_weighted:
            data["observed_error"] = (self.data.high - self.data.value).tolist()
        return {"edges": self.edges.tolist(), **data, "expected": plain(self.expected), **test}

    def _excess_as_json(self, excess: Excess) -> Any:
        low, high = self.excess_range
        counts = {"observed": excess.observed, "expected": excess.expected, "p_value": excess.p_value}
        return plain({"low": low, "high": high, "includes_nan": bool(np.isnan(high)), **counts})


@cached
def agreement_of(analysis: Analysis) -> dict[str, Distribution]:
    """Return each comparison of a region, by the name of its score or variable."""
    job = analysis.job
    if not job.config.observed:
        return {}
    everything = compared(job.config, job.processes, job.judgements)
    return {quantity.name: _distribution(analysis, quantity) for quantity in everything}


def first_visible(job: Job) -> dict[str, Distribution]:
    """Return the first distribution of each region, if any of it is visible."""
    firsts = {name: next(iter(agreement_of(region).values()), None) for name, region in job.regions.items()}
    return {name: first for name, first in firsts.items() if first and not first.is_blind}


@cached
def across_regions(job: Job) -> Agreement:
    """Test the fitted regions' visible counts with one factor for each free background, which is what the fit assumes.

    The test of a distribution takes its own factors, and so cannot see that two regions ask for different ones.
    """
    if not job.config.fit.free:
        return Agreement()
    fitted = job.config.fitted_regions
    totals = [found.total for name, found in first_visible(job).items() if name in fitted]
    if len(totals) < 2:
        return Agreement()
    return agreement(
        observed=Counts(
            np.array([total.data.weights for total in totals]),
            np.array([total.data.squares for total in totals]),
            negative=np.array([total.data.negative for total in totals]),
        ),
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
    store, stack = analysis.store, stacked(analysis.config, analysis.job.processes)
    drawn, in_stack = stack + tuple(signal for signal in subject.signal if signal not in stack), slice(len(stack))
    visible = Key(keys.HISTOGRAM, "", subject.score, analysis.region, detail=VISIBLE)
    unvetoed = visible._replace(detail=UNVETOED)
    first = stack[0].samples[0].name
    has_visible, has_unvetoed = (key._replace(sample=first) in store.records for key in (visible, unvetoed))
    whole_key = unvetoed if has_unvetoed else visible
    whole = _simulated(analysis, stack, drawn, whole_key)
    if has_visible:
        seen = _simulated(analysis, stack, drawn, visible) if has_unvetoed else whole
        data = _data(analysis, visible)
    else:
        seen, nothing = _Simulated(*map(np.zeros_like, vars(whole).values())), np.zeros(whole.yields.shape[1])
        data = Counts(nothing, nothing, negative=nothing)

    blinding = _blinding(analysis, subject, seen, whole, data)
    blind, outside = blinding.bins, np.ones(len(data.weights), bool)
    outside[_BINS] = False
    shown = whole.where(blind, seen) if blinding.shows_hidden else seen
    prediction = _prediction(analysis, shown, in_stack)
    free = {
        process.name: _prediction(analysis, shown, slice(row, row + 1))
        for row, process in enumerate(stack)
        if process.name in analysis.config.fit.free
    }
    unseen, widening = _allowances(analysis, stack, whole_key)
    total = _Total(
        data[~blind].summed(),
        prediction.summed(~blind),
        {name: part.summed(~blind) for name, part in free.items()},
        events.for_total(widening),
    )
    factors = np.ones(len(drawn))
    if factor := _factor_to_data(analysis, data, prediction, ~blind):
        factors[in_stack], prediction = factor, prediction.shape_times(factor, ~blind)
        free, unseen = {WHOLE: prediction}, unseen * factor
    test = agreement(
        observed=data,
        prediction=prediction,
        blind=blind,
        free=free,
        outside=outside,
        unseen=unseen,
        widening=widening,
    )
    return Distribution(
        edges=subject.edges(store.records[whole_key._replace(sample=first)]["lowest"]),
        observed=np.where(blind, np.nan, data.weights)[_BINS],
        data=_drawn(with_errors(data, is_weighted=is_weighted(analysis.config)).only(~blind)),
        is_weighted=is_weighted(analysis.config),
        blind=blind[_BINS],
        expected=_drawn(prediction.total),
        statistical=_drawn(prediction.statistical),
        test=replace(test, free_factors={WHOLE: factor}, free_factor_errors={}) if factor else test,
        processes={
            process.name: _drawn(Prediction(yields, squares).statistical.times(scale))
            for process, yields, squares, scale in zip(drawn, shown.yields, shown.squares, factors, strict=True)
        },
        is_thinned=blinding.is_thinned,
        shows_hidden=blinding.shows_hidden,
        observed_outside=written(data.weights[_OUTSIDE].sum()),
        expected_outside=float(seen.yields[in_stack, _OUTSIDE].sum() * factors[0]),
        compared=subject,
        total=total,
    )


def _data(analysis: Analysis, visible: Key) -> Counts:
    """Return the visible data in the test's bins."""
    sums = analysis.store.histogram(data_processes(analysis), visible)[1]
    negative = np.zeros_like(sums.weights)
    for sample in analysis.config.observed:
        if sample.weight:
            negative -= analysis.store.records[visible._replace(sample=sample.name, detail=NEGATIVE)]["weights"]
    return replace(sums, negative=negative).map(_rising)


class _Blinding(NamedTuple):
    """The test's bins that are blind, and the other two as in `Distribution`."""

    bins: Booleans
    is_thinned: bool
    shows_hidden: bool


def _blinding(
    analysis: Analysis, subject: ComparedQuantity, seen: _Simulated, whole: _Simulated, data: Counts
) -> _Blinding:
    """Find the blind bins. Only a quantity that the veto acts on has any: in another, a bin is emptied by chance."""
    blind, found = np.zeros(len(data.weights), bool), observed_of(analysis)
    if found is not None and found.entries is None:
        return _Blinding(~blind, is_thinned=False, shows_hidden=True)
    seen_squares, all_squares = seen.squares.sum(axis=0), whole.squares.sum(axis=0)
    if seen is not whole and is_blinded(analysis, subject):
        # A stray entry of a signal does not open a bin from which the veto takes all of the prediction.
        seen_stack, whole_stack = (sums.squares[: len(sums.shifts)].sum(axis=0) > 0 for sums in (seen, whole))
        is_open = np.where(whole_stack, seen_stack, seen_squares > 0) | (data.squares > 0)
        blind[_BINS] = _blind_bins(is_open[_BINS], all_squares[_BINS] > 0)
    thinned = (~np.isclose(seen_squares, all_squares, rtol=1e-9, atol=0) & ~blind)[_BINS]
    # Beside a prediction that has lost entries all over, the whole one would look like a peak.
    is_at_border = (np.roll(blind, 1) | np.roll(blind, -1))[_BINS]
    return _Blinding(blind, bool(thinned.any()), shows_hidden=bool(blind.any() and is_at_border[thinned].all()))


def _factor_to_data(analysis: Analysis, data: Counts, prediction: Prediction, visible: Booleans) -> float | None:
    """Return what scales the prediction to the visible data, if that is asked for and both sums are positive."""
    seen, predicted = data.weights[visible].sum(), prediction.yields[visible].sum()
    is_scaled = analysis.config.agreement.scale_to_data and seen > 0 and predicted > 0
    return float(seen / predicted) if is_scaled else None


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
    variations = list(by_variation(analysis.store, yields + shifts).values())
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
