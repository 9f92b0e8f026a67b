"""The visible data beside the prediction: in all, and in the bins of each score and variable."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.plain import plain
from heppr.analysis.unit import answer
from heppr.columns import Booleans, Floats
from heppr.metrics.agreement import Agreement, Prediction, agreement
from heppr.metrics.intervals import Band, Estimate
from heppr.metrics.likelihood.model import Varied
from heppr.store import keys
from heppr.store.keys import Key
from heppr.store.processes import Process, Tally, samples_of
from heppr.store.variations import histogram_shifts, variants_of
from heppr.studies.observed.blinding import blinds_of, is_hidden
from heppr.studies.observed.distributions import Compared, compared, predicting

# The details of its keys: the entries that the data are compared on, and all, where those are fewer.
VISIBLE, UNVETOED = "visible", "unvetoed"
# A histogram's arrays hold the overflow, the bins from the highest, the underflow, and NaN.
_BINS, _OUTSIDE = slice(-3, 0, -1), [0, -2, -1]


@dataclass(frozen=True)
class Observed:
    """A region's visible data.

    Attributes
    ----------
    entries, expected
        Their count, and the prediction for it with its statistical error. Both are None if all is hidden.
    blind
        Whether any of the region is hidden.
    processes
        What each process has of the visible entries.
    """

    entries: int | None
    expected: Estimate | None
    blind: bool
    processes: Mapping[str, Tally] = field(repr=False)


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
        What is visible beyond the edges or is NaN, and so is in no bin and not in the test.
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
    compared: Compared = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        """Return it as ``results.json`` has it."""
        counts = [None if np.isnan(each) else round(each) for each in self.observed.tolist()]
        return {"edges": self.edges.tolist(), "observed": counts, "expected": plain(self.expected), **vars(self.test)}


def _data(analysis: Analysis) -> list[Process]:
    return [Process("observed", "", None, analysis.config.observed)]


@answer
def observed_of(analysis: Analysis) -> Observed | None:
    """Return the count of a region's visible data, if the job has any."""
    config, store, region = analysis.config, analysis.store, analysis.region
    if not config.observed:
        return None
    key, predicted = Key(keys.TOTALS, region=region, detail=VISIBLE), samples_of(predicting(analysis.job.processes))
    tallies = {each.name: Tally.of(store.totals(each.samples, key)) for each in analysis.processes}
    counted = key._replace(score=store.normalisation.counting_score(predicted[0].name))
    count = round(store.summed(_data(analysis), counted, "weights").sum())
    seen = sum(each.entries or 0 for each in tallies.values())
    present = sum(store.after_cuts(each.samples, region).entries or 0 for each in analysis.processes)
    blind = bool(blinds_of(config, region)) or seen < present
    if is_hidden(config, region) or (present and not seen and not count):
        return Observed(None, None, True, {})
    return Observed(count, Tally.of(store.totals(predicted, key)).expected, blind, tallies)


@answer
def agreement_of(analysis: Analysis) -> dict[str, Distribution]:
    """Return each comparison of a region, by the name of its score or variable."""
    job = analysis.job
    everything = compared(job.config, job.processes, job.judgements) if job.config.observed else []
    return {each.name: _distribution(analysis, each) for each in everything}


def _distribution(analysis: Analysis, subject: Compared) -> Distribution:
    store, stack = analysis.store, predicting(analysis.job.processes)
    drawn = stack + subject.signal
    visible = Key(keys.HISTOGRAM, "", subject.score, analysis.region, detail=VISIBLE)
    unvetoed = visible._replace(detail=UNVETOED)
    first = stack[0].samples[0].name
    has_visible, has_unvetoed = (key._replace(sample=first) in store.records for key in (visible, unvetoed))
    whole = _sums(analysis, stack, drawn, unvetoed if has_unvetoed else visible)
    seen = whole if not has_unvetoed else _sums(analysis, stack, drawn, visible) if has_visible else 0 * whole
    counts = store.summed(_data(analysis), visible, "weights") if has_visible else np.zeros(whole.shape[1])

    squares = slice(len(drawn), 2 * len(drawn))
    seen_squares, all_squares = seen[squares, _BINS].sum(axis=0), whole[squares, _BINS].sum(axis=0)
    # A stray entry of a signal does not open a bin from which the veto takes all of the prediction.
    seen_stack, whole_stack = (each[squares, _BINS][: len(stack)].sum(axis=0) > 0 for each in (seen, whole))
    blind = _blind_bins(np.where(whole_stack, seen_stack, seen_squares > 0) | (counts[_BINS] > 0), all_squares > 0)
    found = observed_of(analysis)
    blind |= found is not None and found.entries is None
    shown = np.where(blind, whole[:, _BINS], seen[:, _BINS])
    yields, variances, shifts = np.split(shown, [squares.start, squares.stop])
    prediction = _prediction(analysis, yields[: len(stack)].sum(axis=0), variances[: len(stack)].sum(axis=0), shifts)
    errors = np.sqrt(variances)
    lowest = store.records[(unvetoed if has_unvetoed else visible)._replace(sample=first)]["lowest"]
    return Distribution(
        edges=subject.edges(lowest),
        observed=np.where(blind, np.nan, counts[_BINS]),
        blind=blind,
        expected=prediction.total,
        statistical=prediction.statistical,
        test=agreement(observed=counts[_BINS], prediction=prediction, blind=blind),
        processes={
            each.name: Band(own, own - error, own + error)
            for each, own, error in zip(drawn, yields, errors, strict=True)
        },
        is_thinned=not np.allclose(seen_squares[~blind], all_squares[~blind], rtol=1e-9, atol=0),
        observed_outside=round(counts[_OUTSIDE].sum()),
        expected_outside=float(seen[: len(stack), _OUTSIDE].sum()),
        compared=subject,
    )


def _sums(analysis: Analysis, stack: Sequence[Process], drawn: Sequence[Process], key: Key) -> Floats:
    """Return rows of Σw for each drawn process, then of Σw² for each, then of the stack's shift in each variant."""
    store = analysis.store
    own = [store.histogram([each], key)[1] for each in drawn]
    shifts = np.sum([histogram_shifts(store, each, key) for each in stack], axis=0)
    return np.vstack([*(each.weights for each in own), *(each.squares for each in own), shifts])


def _prediction(analysis: Analysis, yields: Floats, squares: Floats, shifts: Floats) -> Prediction:
    sides: dict[str, dict[str, Floats]] = {}
    for variant, shift in zip(variants_of(analysis.config), shifts, strict=True):
        sides.setdefault(variant.name, {})[variant.direction] = yields + shift
    return Prediction(yields, squares, tuple(Varied(**each) for each in sides.values()))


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
