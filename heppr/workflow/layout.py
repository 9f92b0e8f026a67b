"""Choosing axes, coarse edges and pivots: first from a look at the entries, then from what a pass has filled."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from heppr.analysis import keys
from heppr.analysis.refinement import Needs
from heppr.binning.axis import Axis
from heppr.binning.counts import effective_entries
from heppr.binning.design import Look, coarse_edges, design_axis
from heppr.binning.keys import INFINITY_KEY, to_keys, to_scores
from heppr.columns import Floats, Integers
from heppr.fill.histograms import Histograms
from heppr.fill.requests import NOMINAL, Coarse, Key, Kind, Layout
from heppr.fill.runners import Threads
from heppr.metrics.points import shortest_between
from heppr.workflow.plan import Plan, Score

_COARSE_BINS = {Kind.SLICES: 2000, Kind.BLOCKS: 1000}
_MOST_NEAR_POINTS = 12_000
_TARGET_BINS = 10

Looks = dict[str, Look]
"""By sample."""


def first_layout(plan: Plan, looks: Mapping[Key, Look], workers: int) -> Layout:
    """Lay out every score from the first look."""
    nominal: dict[str, Looks] = {score: {} for score in plan.scores}
    others: dict[str, list[Look]] = {score: [] for score in plan.scores}
    for key, look in looks.items():
        if key.variant == NOMINAL:
            nominal[key.score][key.sample] = look
        else:
            others[key.score].append(look)
    layout = Layout()
    axes = Threads(workers).map(
        _axis, [(plan, score, nominal[name], others[name]) for name, score in plan.scores.items()]
    )
    layout.axes = dict(zip(plan.scores, axes, strict=True))
    _lay_coarse(plan, layout, nominal, {})
    if plan.config.kind == "regression":
        entries = sum(len(look.keys) for look in nominal[keys.TARGET].values())
        layout.edges = _target_edges(nominal[keys.TARGET], min(max(entries // 100, 1), _TARGET_BINS))
        for score in (keys.residual(each.name) for each in plan.config.predictions):
            layout.pivots[score] = _mean(nominal[score]), _mean(nominal[keys.TARGET])
    return layout


def refine(plan: Plan, layout: Layout, histograms: Histograms, needs: Needs) -> None:
    """Change the layout of the scores that missed their accuracy."""
    seen: dict[str, Looks] = {score: {} for score in plan.scores}
    for key, record in histograms.records.items():
        if key.kind is Kind.SCORE and key.variant == NOMINAL and key.score in needs.scores | {keys.TARGET}:
            seen[key.score][key.sample] = Look(to_keys(histograms.bins[key.score].lowest), record["weights"], False)
    for score, parts in needs.parts.items():
        chosen = np.flatnonzero(parts)
        bins = histograms.bins[score][chosen]
        axis = layout.axes[score].split(to_keys(bins.lowest), to_keys(bins.highest), parts[chosen])
        layout.axes[score] = replace(axis, track=True)
    windows = {}
    for score in needs.scores:
        # A point's new threshold lies in the bins beside its old one.
        bins, cuts = histograms.bins[score], needs.cuts.get(score, ())
        beside = [(bins.lowest[min(cut, bins.real - 1)], bins.highest[max(cut - 1, 0)]) for cut in cuts]
        windows[score] = [to_keys(np.array(each)) for each in beside]
    _lay_coarse(plan, layout, {score: seen[score] for score in needs.scores}, windows)
    layout.pivots |= needs.pivots
    if needs.target_edges:
        layout.edges = _target_edges(seen[keys.TARGET], _TARGET_BINS)


def _axis(plan: Plan, score: Score, looks: Looks, others: list[Look]) -> Axis:
    if score.values:
        return Axis.of_values(to_keys(np.array(score.values, dtype=np.float64)))
    signal = [look for sample, look in looks.items() if sample in score.signal]
    background = [look for sample, look in looks.items() if sample not in score.signal]
    focus = _windows(plan, score, looks) if score.focused else None
    axis = design_axis(signal=signal, background=background, others=others, areas=score.areas, focus=focus)
    return axis if axis.table is None or not score.edges else axis.with_edges(np.array(score.edges, dtype=np.float64))


def _lay_coarse(plan: Plan, layout: Layout, looks: Mapping[str, Looks], known: Mapping[str, list[Integers]]) -> None:
    for kind, name in {
        (key.kind, key.score) for key in plan.requests if key.kind in _COARSE_BINS and key.score in looks
    }:
        axis, score = layout.axes[name], plan.scores[name]
        # Classes have a histogram for each pair of them, and need only the AUC from it.
        steps = _COARSE_BINS[kind] // (4 if plan.config.kind == "multiclass" else 1)
        lasting = coarse_edges(axis, list(looks[name].values()), steps)
        edges = lasting
        if kind is Kind.SLICES:
            edges = np.union1d(
                lasting, _near_points(axis, score, known.get(name) or _windows(plan, score, looks[name]))
            )
        layout.coarse[kind, name] = Coarse(axis, edges, lasting)


def _near_points(axis: Axis, score: Score, windows: list[Integers]) -> Integers:
    """Return all fine edges near where the working points will fall, so that slices can be cut exactly there.

    Ranges that would take too much memory are left to a second pass, which knows where the points are.
    """
    first = axis.limits[0]
    given = to_keys(np.array([score.sign * point.threshold for point in score.points if point.threshold is not None]))
    near = np.zeros(len(first), dtype=bool)
    spans = [np.searchsorted(first, each, side="right") for each in [*np.transpose([given, given]), *windows]]
    for low, high in sorted(spans, key=lambda span: span[1] - span[0]):
        if high - low <= 2 or near.sum() + high - low <= _MOST_NEAR_POINTS:
            near[low - 1 : high + 1] = True
    return first[near]


def _windows(plan: Plan, score: Score, looks: Looks) -> list[Integers]:
    """Return ranges of keys that will hold the thresholds of the target efficiencies, unless the look misleads."""
    windows = []
    for point in score.points:
        by_signal = point.signal_efficiency is not None
        if (target := point.signal_efficiency if by_signal else point.background_efficiency) is None:
            continue
        own = []
        for sample in plan.config.all_samples:
            look = looks.get(sample.name)
            if (
                look
                and len(look.keys)
                and (sample.name in score.signal) == by_signal
                and point.background in (None, sample.process)
            ):
                count = max(float(effective_entries(look.weights.sum(), np.square(look.weights).sum())), 1)
                reach = 4 * (target * (1 - target) / count) ** 0.5 + 2 / count
                own.append(look.quantiles(np.array([target + reach, target - reach])))
        # The threshold of a sum of samples lies between their own, wherever normalisation puts it.
        windows += [*own, np.array([np.min(own), np.max(own)])] if own else []
    return windows


def _pooled(looks: Looks) -> Look:
    found, weights = (
        np.concatenate(each) for each in zip(*((look.keys, look.weights) for look in looks.values()), strict=True)
    )
    finite = np.abs(found) < INFINITY_KEY
    return Look(found[finite], np.abs(weights[finite]), False)


def _mean(looks: Looks) -> float:
    look = _pooled(looks)
    if not look.weights.any():
        return 0.0
    values = to_scores(look.keys)
    return float(values[0] + np.average(values - values[0], weights=look.weights))


def _target_edges(looks: Looks, count: int) -> Floats:
    """Return round edges of up to that many bins of about equal weight."""
    look = _pooled(looks)
    found = np.unique(to_scores(look.quantiles(np.linspace(0.001, 0.999, count + 1))))
    if len(found) < 2:
        return np.floor(found[0] if len(found) else 0) + np.array([0.0, 1.0])
    gaps = [high - low for low, high in pairwise(found)]
    slack = 0.3 * np.minimum([gaps[0], *gaps], [*gaps, gaps[-1]])
    found[-1] += slack[-1]
    return np.unique([shortest_between(edge - room, edge) for edge, room in zip(found, slack, strict=True)])
