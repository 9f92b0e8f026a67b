"""The default bins of the target."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heppr.binning.counts import Counts
from heppr.binning.design import Presample
from heppr.binning.keys import to_scores
from heppr.columns import Integers
from heppr.metrics.points import shortest_between
from heppr.metrics.significance import GUARD


@dataclass(frozen=True)
class TargetEdges:
    """Round edges of up to `most` bins, none of which has over twice its share of the weight or of the range."""

    most: int = 14

    def __call__(self, outline: Presample) -> tuple[float, ...]:
        count = min(max(len(outline.keys) // 100, 1), self.most)
        values = to_scores(outline.quantiles(np.linspace(0.999, 0.001, 999)))
        if not len(values) or values[0] == values[-1]:
            start = float(np.floor(values[0] if len(values) else 0))
            return start, start + 1
        reached = np.linspace(0, 1, len(values)) + (values - values[0]) / (values[-1] - values[0])
        found = np.unique(np.interp(np.linspace(0, 2, count + 1), reached, values))
        gaps = np.diff(found)
        slack = 0.2 * np.minimum([gaps[0], *gaps], [*gaps, gaps[-1]])
        found[-1] += slack[-1]
        return tuple(
            sorted({float(shortest_between(edge - room, edge)) for edge, room in zip(found, slack, strict=True)})
        )


def filled_edges(bins: Counts) -> Integers:
    """Return which edges stay when each bin of too few entries for a resolution is joined with the next."""
    kept = [0]
    for edge in range(1, len(bins.weights)):
        if min(float(bins[part].summed().effective) for part in (slice(kept[-1], edge), slice(edge, None))) >= GUARD:
            kept.append(edge)
    return np.array([*kept, len(bins.weights)])
