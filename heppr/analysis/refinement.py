"""Whether the filled histograms give every result to the promised accuracy, and what to change if not."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from heppr.analysis import keys
from heppr.analysis.analysis import Analysis
from heppr.analysis.binary import Judged
from heppr.analysis.performance import Performance
from heppr.columns import Floats
from heppr.fill.requests import NOMINAL, TRAIN, Kind
from heppr.metrics import accuracy
from heppr.metrics.significance import Merit

_LARGEST_COARSE_SHARE = 0.05


@dataclass
class Needs:
    """By score: the parts that each bin needs, the cuts that its slices need, and better pivots."""

    parts: dict[str, Floats] = field(default_factory=dict)
    cuts: dict[str, set[int]] = field(default_factory=dict)
    pivots: dict[str, tuple[float, float]] = field(default_factory=dict)
    target_edges: bool = False

    @property
    def scores(self) -> set[str]:
        """The scores that must be filled again."""
        return {*self.parts, *self.cuts, *self.pivots}


def needs_of(analysis: Analysis, settled: Collection[str] = ()) -> Needs:
    """Apply the accuracy rules to everything that is reported, but for discriminants that are known to meet them."""
    needs = Needs()
    for score, parts in _parts(analysis, settled):
        if parts.any():
            needs.parts[score] = np.maximum(needs.parts.get(score, 0), parts)
    cuts = point_cuts(analysis)
    for key, record in analysis.histograms.records.items():
        # Coarse bins come from the first look too, and one that misled leaves most entries in a few of them.
        if key.kind in (Kind.SLICES, Kind.BLOCKS) and key.variant == NOMINAL:
            fine = analysis.histograms.counts(key._replace(kind=Kind.SCORE, detail=""))
            shares = np.abs(record["weights"].sum(axis=0)) / (fine.absolute.sum() or 1)
            crowded = (shares[np.diff(record["bounds"]) > 1] > _LARGEST_COARSE_SHARE).any()
            outside = "edges" in record and abs(record["weights"][[0, -2]].sum()) > 0.5 * fine.absolute.sum()
            misled = (crowded or outside) and fine.summed().effective > 2000 and analysis.histograms.passes < 4
            needs.target_edges |= bool(misled and outside)
            wanted = cuts.get(key.score, set()) if key.kind is Kind.SLICES else set()
            if misled or (wanted and key.score in needs.parts) or not np.isin(list(wanted), record["bounds"]).all():
                needs.cuts[key.score] = cuts.get(key.score, set())
    if needs.target_edges:
        needs.cuts |= {key.score: set() for key in analysis.histograms.records if key.kind is Kind.SLICES}
    for name, regression in analysis.regression.items():
        if not regression.moments.is_accurate:
            needs.pivots[keys.residual(name)] = regression.moments.means
    return needs


def point_cuts(analysis: Analysis) -> dict[str, set[int]]:
    """Return where each discriminant's working points cut its bins."""
    return {
        name: {
            each.point.cut for judged in top.walk() if not judged.whole for each in judged.points if each.point.exists
        }
        for name, top in analysis.discriminants.items()
    }


def _parts(analysis: Analysis, settled: Collection[str]) -> Iterator[tuple[str, Floats]]:
    for top in analysis.discriminants.values():
        for judged in top.walk() if top.score not in settled else ():
            yield from ((judged.score, parts) for parts in _for_discriminant(judged))
    if multiclass := analysis.multiclass:
        for performance in multiclass.one_against_rest.values():
            yield (
                performance.score,
                np.maximum(accuracy.for_auc(performance.scan), accuracy.for_average_precision(performance.scan)),
            )
        pairs = multiclass.one_against_one
        while pairs:
            performance = pairs.pop()
            yield performance.score, accuracy.for_auc(performance.scan)
        for performance in multiclass.pairs.values():
            yield from ((performance.score, parts) for parts in _for_points(performance))
    if analysis.regression:
        for score, bins in analysis.histograms.bins.items():
            yield score, accuracy.for_quantiles(bins, analysis.samples.counts(analysis.processes, score))


def _for_discriminant(judged: Judged) -> Iterator[Floats]:
    config = judged.samples.config
    yield accuracy.for_auc(judged.scan)
    yield accuracy.for_average_precision(judged.scan)
    if judged.whole:
        return
    yield from _for_points(judged)
    if judged.best_cut and config.optimize:
        merit = Merit(config.optimize.figure_of_merit, config.optimize.background_uncertainty)
        yield accuracy.for_best_cut(judged.best_cut, judged.scan, merit)
    if config.split or any(sample.train for sample in config.all_samples):
        yield accuracy.for_auc(judged.scan_of(TRAIN))
    if judged.variations:
        yield from (accuracy.for_auc(each.scan) for pair in judged.variations.varied.values() for each in pair.values())


def _for_points(performance: Performance) -> Iterator[Floats]:
    backgrounds = [performance.scan.background.counts]
    if len(performance.background) > 1:
        backgrounds += [performance.counts([process]) for process in performance.background]
    return (accuracy.for_working_point(each.point, performance.scan, backgrounds) for each in performance.points)
