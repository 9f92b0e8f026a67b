"""Laying out each score: first from the presample, then from what a pass has filled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from heppr.analysis.needs import Needs
from heppr.analysis.plan import AxisSpec
from heppr.binning.axis import FineAxis
from heppr.binning.counts import effective_entries, sum_between
from heppr.binning.design import MOST_EXACT_CELLS, Presample, design_axis, pooled
from heppr.binning.keys import to_keys
from heppr.binning.layout import Layout, ladder_of, mean_of, outline_of
from heppr.columns import Integers
from heppr.store.keys import AxisKey
from heppr.store.processes import Process
from heppr.store.store import Store

_LARGEST_COARSE_SHARE = 0.05
_MANY = 2000
_MANY_SAMPLES = 32
_FOCUSED_OUTLINE = 1000


def first_layout(
    spec: AxisSpec, presamples: Mapping[str, Presample], others: Sequence[Presample], process_of: Mapping[str, str]
) -> Layout:
    """Lay out a score from each sample's presample. `others`, such as training sets, share the axis."""
    signal, background = (
        [presamples[name] for name in sorted(presamples) if (name in spec.signal) == is_] for is_ in (True, False)
    )
    windows = _windows(spec, presamples, process_of)
    if spec.values:
        axis = FineAxis.of_values(to_keys(np.array(spec.values, dtype=np.float64)))
    else:
        focus = list(windows) if spec.focused else None
        shaping = [signal, background]
        entries = sum(len(presample.keys) for presample in presamples.values())
        if len(presamples) > _MANY_SAMPLES and entries * len(presamples) > MOST_EXACT_CELLS:
            # Only processes have results, and the finest need of any one of so many samples would be mostly noise.
            parts: list[dict[str, list[Presample]]] = [{}, {}]
            for name in sorted(presamples):
                part = parts[0] if name in spec.signal else parts[1]
                part.setdefault(process_of[name], []).append(presamples[name])
            shaping = [list(map(pooled, part.values())) for part in parts]
        axis = design_axis(signal=shaping[0], background=shaping[1], others=others, areas=spec.areas, focus=focus)
    classes = [pooled(side) for side in (signal, background) if side]
    # The ladder is made before the configured edges are added, so that those have no say in the coarse bins.
    ladder, edges = ladder_of(axis, classes), np.array(spec.edges, dtype=np.float64)
    axis, fixed = axis.with_edges(edges), np.unique(to_keys(edges))
    thresholds = [spec.sign * point.threshold for point in spec.points if point.threshold is not None]
    windows = np.vstack([windows, np.repeat(to_keys(np.array(thresholds, dtype=np.float64))[:, None], 2, axis=1)])
    outline = outline_of(classes, _FOCUSED_OUTLINE) if spec.focused else outline_of(classes)
    is_complete = all(presample.complete for presample in presamples.values())
    count = np.array(sum(len(presample.keys) for presample in presamples.values()) if is_complete else np.inf)
    return Layout(
        axis, ladder, fixed, windows, *outline, np.array(mean_of(classes[0])), count, np.array(len(presamples))
    )


def for_variation(layout: Layout) -> Layout:
    """Reduce the layout of a variation's own axis, which nothing is drawn on, to what its shifts need.

    Large samples keep the fine axis. Their errors are so small that coarse bins would take another read.
    """
    axis = FineAxis.of_values(layout.coarse(layout.moved_steps).edges) if np.isfinite(layout.entries) else layout.axis
    no_keys = np.zeros(0, np.int64)
    return replace(layout, axis=axis, ladder=no_keys, outline_keys=no_keys, outline_shares=np.zeros(0))


def _windows(spec: AxisSpec, presamples: Mapping[str, Presample], process_of: Mapping[str, str]) -> Integers:
    """Return ranges of keys that will hold the thresholds of the target efficiencies, unless the presample misleads."""
    windows = []
    for point in spec.points:
        by_signal = point.signal_efficiency is not None
        if (target := point.signal_efficiency if by_signal else point.background_efficiency) is None:
            continue
        own = []
        for name, presample in sorted(presamples.items()):
            if (
                len(presample.keys)
                and (name in spec.signal) == by_signal
                and point.background in (None, process_of[name])
            ):
                count = max(float(effective_entries(presample.weights.sum(), np.square(presample.weights).sum())), 1)
                reach = 4 * (target * (1 - target) / count) ** 0.5 + 2 / count
                own.append(presample.quantiles(np.array([target + reach, target - reach])))
        # The threshold of a sum of samples lies between their own, wherever normalisation puts it.
        windows += [*own, np.array([np.min(own), np.max(own)])] if own else []
    return np.array(windows, dtype=np.int64).reshape(-1, 2)


def refined(layout: Layout, axis: AxisKey, needs: Needs, store: Store) -> Layout:
    """Return a layout with the changes that the studies need."""
    if axis in needs.parts:
        chosen = np.flatnonzero(needs.parts[axis])
        bins = store.bins(axis)[chosen]
        split = layout.axis.split(to_keys(bins.lowest), to_keys(bins.highest), needs.parts[axis][chosen])
        layout = replace(layout, axis=replace(split, track=True))
    if axis in needs.windows:
        layout = replace(layout, windows=needs.windows[axis])
    return replace(layout, pivot=np.array(needs.pivots[axis])) if axis in needs.pivots else layout


def remeasured(layout: Layout, axis: AxisKey, store: Store, classes: Sequence[Sequence[Process]]) -> Layout:
    """Return the layout with new coarse bins, if a misleading presample left many entries in a few of them."""
    if layout.measured or not store.size(axis):
        return layout
    bounds = store.bounds(axis, layout.coarse(1024).lowest)
    filled = [store.counts(processes, axis) for processes in classes]
    for counts in filled:
        shares = sum_between(counts.absolute, bounds)[np.diff(bounds) > 1] / (counts.absolute.sum() or 1)
        if (shares > _LARGEST_COARSE_SHARE).any() and counts.summed().effective > _MANY:
            break
    else:
        return layout
    keys = to_keys(store.bins(axis).lowest[::-1].copy())
    presamples = [
        Presample(keys, presample.absolute[::-1] / (presample.absolute.sum() or 1), False) for presample in filled
    ]
    outline_keys, shares = outline_of(presamples, is_sorted=True)
    ladder = ladder_of(layout.axis, presamples)
    return replace(layout, ladder=ladder, outline_keys=outline_keys, outline_shares=shares, measured=np.array(True))
