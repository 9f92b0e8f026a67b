"""The points behind each curve: a few hundred real cuts, out of a scan's many."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.binary import Judged
from heppr.analysis.performance import Performance
from heppr.columns import Floats, Integers
from heppr.metrics.intervals import Band
from heppr.metrics.points import WorkingPoint
from heppr.report.contents.binary import INVERSE, points_of
from heppr.report.delimited import PASSES, bounded, join_columns, numbers

_METRICS = ("signal_efficiency", "background_efficiency", INVERSE, "significance_improvement", "purity")
_STEPS = 96
_LONGEST_NAME = 50


@dataclass(frozen=True)
class Curve:
    """One score for one signal. `name` is unique and serves in any file system, and `title` is for people."""

    name: str
    title: str
    performance: Performance
    is_pair: bool = False
    """Whether it is of two among several classes, whose purity would mean little."""

    @cached_property
    def points(self) -> list[tuple[str, WorkingPoint]]:
        """The working points and the best cut, as far as they exist."""
        judged = self.performance
        named = points_of(judged) if isinstance(judged, Judged) else [(each.name, each.point) for each in judged.points]
        return [(name, point) for name, point in named if point.exists]

    @cached_property
    def positions(self) -> Integers:
        """The cuts, from tight to loose: even steps in ε_s, in ε_b and in its logarithm, and the working points."""
        scan = self.performance.scan
        if scan.bins.real <= 2 * _STEPS:
            chosen = np.arange(1, scan.bins.real + 1)
        else:
            reached = scan.background.reached
            least = reached[np.searchsorted(reached, 0, side="right")]
            targets = np.append(np.geomspace(least, 1, _STEPS * 3 // 4), np.linspace(0, 1, _STEPS // 2))
            by_signal = scan.signal.tightest_reaching(np.linspace(0, 1, _STEPS + 1))
            chosen = np.concatenate([by_signal, scan.background.tightest_reaching(targets), [scan.bins.real]])
        return np.union1d(np.clip(chosen, 1, scan.bins.real), [point.cut for _, point in self.points]).astype(np.int64)

    @cached_property
    def thresholds(self) -> Floats:
        """Their thresholds. Those of the working points are as the tables give them."""
        thresholds = self.performance.scan.thresholds[self.positions]
        for _, point in self.points:
            thresholds[np.searchsorted(self.positions, point.cut)] = point.short_threshold
        return thresholds

    @cached_property
    def bands(self) -> dict[str, Band]:
        """Each metric at those cuts, with its interval at that ε_s, and 1/ε_b against each of several backgrounds."""
        judged = self.performance
        cuts = judged.scan.cuts(self.positions, "signal_efficiency")
        bands = {name: cuts.band(name) for name in (_METRICS[:3] if self.is_pair else _METRICS)}
        for name, each in judged.by_background.items() if isinstance(judged, Judged) else ():
            bands[f"{INVERSE}[{name}]"] = each.scan.cuts(self.positions, "signal_efficiency").band(INVERSE)
        return bands

    def to_csv(self, *, partial: bool) -> str:
        """Return a row for each cut."""
        scan, count = self.performance.scan, len(self.positions)
        columns = {"threshold": list(map(repr, self.thresholds.tolist())), "passes": [PASSES[scan.signal_is]] * count}
        for key, band in self.bands.items():
            columns |= bounded(key, band.value.tolist(), band.low.tolist(), band.high.tolist())
        columns |= {name: numbers(cells.tolist()) for name, cells in vars(scan.cuts(self.positions).matrix).items()}
        columns["low_statistics"] = np.where(scan.guarded[self.positions], "false", "true").tolist()
        return join_columns(columns, partial=partial)


def curves_of(analysis: Analysis) -> list[Curve]:
    """Return each discriminant's curve for each signal, or each class's against the rest and against each other."""
    found: list[tuple[str, Performance]] = []
    for signal, members in analysis.hypotheses.items():
        found += [(each.discriminant.name + f" for {signal}" * (len(analysis.signal) > 1), each) for each in members]
    pairs = analysis.multiclass.pairs if analysis.multiclass else {}
    if analysis.multiclass:
        found += [(f"{name} against the rest", each) for name, each in analysis.multiclass.one_against_rest.items()]
    curves = [(title, each, False) for title, each in found]
    curves += [(f"{own} against {other}", each, True) for (own, other), each in pairs.items()]
    return [Curve(name, *rest) for name, rest in zip(safe_names(each[0] for each in curves), curves, strict=True)]


def safe_names(texts: Iterable[str]) -> list[str]:
    """Return a name for each text that any file system and ROOT take. No two are equal, even but for their case.

    Examples
    --------
    >>> safe_names(["p_b / (p_b + p_c)", "../BDT", "bdt", "τ"])
    ['p_b_p_b_p_c', 'BDT', 'bdt_2', 'unnamed']
    """
    names: dict[str, str] = {}
    for text in texts:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:_LONGEST_NAME] or "unnamed"
        name, count = stem, 1
        while name.lower() in names:
            count += 1
            name = f"{stem}_{count}"
        names[name.lower()] = name
    return list(names.values())
