"""The axis of a figure against the threshold, and the cuts that are drawn along it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from heppr.columns import Floats, Integers
from heppr.drawing.drawn_bins import DrawnBins
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.histograms import mark_cuts, score_label
from heppr.drawing.series import Series
from heppr.metrics.scan import CutScan
from heppr.metrics.thinning import thinned


def cuts_along(scan: CutScan, bins: DrawnBins, also: list[int]) -> tuple[Integers, Floats]:
    """Return cuts that follow the drawn range, and their thresholds. Where scores are few, the curve is a staircase."""
    fine = np.interp(np.arange(4 * len(bins.widths) + 1) / 4, np.arange(len(bins.edges)), bins.edges)
    cuts, moved = scan.bins.nearest_cuts(scan.sign * fine)
    own = np.union1d(thinned(scan), also).astype(np.int64)
    own = own[(own > 0) & (own <= scan.bins.real)]
    # Just above a bin's highest score, the cut before it holds.
    cuts = np.concatenate([cuts, own, own - 1])
    places = np.concatenate([moved, scan.bins.lowest[own - 1], scan.bins.highest[own - 1]])
    order = np.lexsort((cuts, -places))
    cuts, places = cuts[order], scan.sign * places[order]
    inside = (places >= bins.ends[0]) & (places <= bins.ends[1])
    return cuts[inside], places[inside]


def threshold_axis(frame: Frame, series: Series, bins: DrawnBins, cuts: Mapping[str, tuple[float, str]]) -> Axis:
    """Return the axis of a score's threshold, and mark some cuts on it."""
    side, label = "Lower" if series.scan.sign > 0 else "Upper", score_label(frame, series.label)
    title = f"{side} cut on {label if label not in ('', 'Discriminant') else 'the discriminant'}"
    return Axis(title, mark_cuts(frame, bins, cuts), bins.scale)
