"""The bins that a configuration gives. They are filled at their own edges, so they are exact under every variation."""

from __future__ import annotations

from math import ceil, isclose

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.judgement import Judgement
from heppr.columns import Floats, Integers
from heppr.config import FitBins
from heppr.errors import ConfigError, DataError
from heppr.metrics import events
from heppr.metrics.likelihood.model import Channel
from heppr.metrics.significance import clustering_of
from heppr.results.fit.channels import RegionBins, factor_names, score_bins, template_of
from heppr.store import keys
from heppr.store.keys import AxisKey, Key
from heppr.store.processes import Process
from heppr.store.smoothing import score_key, summed_template_shifts

FITTED = "fitted bins"
"""The detail of the histograms."""
_BINS_FOR_NOISE = 64
_SINGLE_PRECISION = 2e-7


def edges_of(bins: FitBins, judgement: Judgement) -> tuple[float, ...]:
    """Return the rising edges in which that is filled. Those of a variable are finer, to show its variations' noise."""
    edges = _oriented_edges(bins, judgement)
    if bins.expression:
        parts = ceil(_BINS_FOR_NOISE / (len(edges) - 1))
        edges = np.union1d(edges, np.linspace(edges[:-1], edges[1:], parts, endpoint=False))
    return tuple(edges.tolist())


def _is_reversed(bins: FitBins, judgement: Judgement) -> bool:
    return judgement.sign < 0 and not bins.expression


def _oriented_edges(bins: FitBins, judgement: Judgement) -> Floats:
    """A bin holds its lower edge as the user wrote it, which is its upper one once a low score is turned round."""
    edges = np.array(bins.edges, dtype=np.float64)
    return np.nextafter(-edges[::-1], np.inf) if _is_reversed(bins, judgement) else edges


def folding(bins: FitBins, judgement: Judgement) -> Floats:
    """Return the matrix that adds a stored histogram into the fit's rising bins.

    The stored bins fall from the overflow to the underflow, and end with that of NaN. A score of NaN fails every cut,
    and so is in the least signal-like bin. A variable's NaN is in the first.
    """
    inner = _oriented_edges(bins, judgement)[1:-1]
    lowest = np.array([*edges_of(bins, judgement)[::-1], -np.inf, -np.inf])
    fold = np.eye(len(inner) + 1)[np.searchsorted(inner, lowest, side="right")]
    return fold[:, ::-1] if _is_reversed(bins, judgement) else fold


def given_bins(analysis: Analysis, judgement: Judgement, signal: Process, bins: FitBins) -> RegionBins:
    """Return a region's channel in the bins that the configuration gives it."""
    assert bins.edges
    store, axis, boundaries = analysis.store, AxisKey(judgement.score, analysis.region), bins.edges[1:-1]
    if signal.samples[0].histogram:
        bounds = _stored_bounds(analysis, judgement, boundaries)
        return RegionBins(score_bins(analysis, judgement, signal, bounds).channel, boundaries, bins)

    key, fold = Key(keys.HISTOGRAM, "", *axis, FITTED), folding(bins, judgement)
    processes, templates, notes = (signal, *judgement.background), [], []
    # A score's noise is judged as it is for categories, so that freezing those changes no template.
    judged_in = key if bins.expression else score_key(axis)
    as_factors = factor_names(analysis.config, processes)
    for process in processes:
        counts = store.histogram([process], key)[1]
        shifts = summed_template_shifts(store, process, key, fold, judged_in)
        sums = counts.weights @ fold, counts.squares @ fold
        templates.append(template_of(store, process, *sums, shifts, as_factors))
        if bins.expression:
            _require_same_entries(analysis, axis, process, bins.expression, float(counts.squares.sum()))
            if counts.squares[-1]:
                share = f"{counts.weights[-1]:.3g} events of {process.name}"
                notes.append(f"{bins.expression} is NaN for {share}, which are in the first bin.")
    first, *backgrounds = templates
    weights, squares = np.sum([(template.yields, template.squares) for template in backgrounds], axis=0)
    unseen = clustering = None
    if store.weight(judgement.background, axis) > 0:
        tails = store.tails(judgement.background, axis)
        widening = clustering_of(tails, weights)
        if bins.expression:
            # The entries of an event may all have one value of the variable, and then fall into one bin together.
            widening = np.maximum(widening, events.for_total(tails.widening))
        unseen = squares * (widening - 1) + tails.passing.unseen**2
        clustering = None if tails.widening is None else np.asarray(widening)
    channel = Channel(
        name=analysis.region, signal=first, backgrounds=tuple(backgrounds), unseen=unseen, clustering=clustering
    )
    where = f"In {analysis.region}, " if analysis.region else ""
    return RegionBins(channel, boundaries, bins, tuple(where + note for note in notes))


def _require_same_entries(analysis: Analysis, axis: AxisKey, process: Process, variable: str, squares: float) -> None:
    """Refuse a variable of objects beside a score of events, whose fit would count an event several times."""
    of_score = float(analysis.store.counts([process], axis).squares.sum())
    if not isclose(squares, of_score, rel_tol=1e-4):
        raise DataError(
            f"The fit's {variable!r} does not have one value for each entry of {str(axis.score)!r} in "
            f"{process.name!r}. Give it one, as with `max(x)` or `x[0]` of a list."
        )


def _stored_bounds(analysis: Analysis, judgement: Judgement, boundaries: tuple[float, ...]) -> Integers:
    """Return the cuts of stored histograms at some of their own edges."""
    stored = analysis.store.bins(AxisKey(judgement.score, analysis.region))
    slack = _SINGLE_PRECISION * max(map(abs, boundaries), default=0) + np.finfo(float).tiny
    cuts = []
    for boundary in boundaries:
        threshold = judgement.sign * boundary
        cuts.append(cut := int(np.count_nonzero(stored.lowest >= threshold - slack)))
        if cut < len(stored) and stored.highest[cut] > threshold + slack:
            raise ConfigError(f"The fit's edge {boundary:g} divides a bin of the stored histograms. Use their edges.")
    return np.array([0, *sorted(cuts), len(stored)])
