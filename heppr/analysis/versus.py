"""Working points in bins of another variable, and how they sculpt the background's spectrum in it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heppr import config as models
from heppr.analysis.performance import Performance
from heppr.binning.counts import Counts
from heppr.columns import Floats, Integers
from heppr.fill.requests import NOMINAL, Key, Kind
from heppr.metrics.cuts import Cuts, Fixed
from heppr.metrics.intervals import Band
from heppr.metrics.shapes import Divergence, jensen_shannon
from heppr.metrics.tails import Tails

_SHOWN = ("signal_efficiency", "background_efficiency", "inverse_background_efficiency")


@dataclass(frozen=True)
class Profile:
    """One cut in each bin of the variable. A bin without the entries for a number has NaN."""

    thresholds: Floats
    signal_efficiency: Band
    background_efficiency: Band
    inverse_background_efficiency: Band


@dataclass(frozen=True)
class VersusPoint:
    """A working point against the variable.

    Attributes
    ----------
    fixed
        At its one threshold.
    flat
        At the threshold that gives each bin its signal efficiency.
    passing
        The background's spectrum after the cut.
    jensen_shannon
        Between the spectra of the passing and the failing background.
    """

    name: str
    threshold: float
    fixed: Profile
    flat: Profile
    passing: Counts
    jensen_shannon: Divergence


class Versus:
    """A discriminant's working points against one variable."""

    def __init__(self, performance: Performance, variable: models.Versus) -> None:
        self.performance, self.variable = performance, variable
        self.edges = np.array(variable.edges)
        self._signal, self._background = (
            performance.samples.counts(each, performance.score, kind=Kind.SLICES, detail=variable.name)
            for each in (performance.signal, performance.background)
        )
        key = Key(performance.signal[0].samples[0].name, NOMINAL, Kind.SLICES, performance.score, variable.name)
        self.bounds: Integers = performance.samples.histograms.records[key]["bounds"]
        """The cuts of the scan that the slices have too."""

    @property
    def spectrum(self) -> Counts:
        """The background's spectrum before any working point."""
        return self._background[1:-2].summed()

    @property
    def outside(self) -> dict[str, dict[str, float]]:
        """The share of signal and of background that is below the edges, above them, or NaN."""
        shares = {"signal": self._signal.weights.sum(axis=1), "background": self._background.weights.sum(axis=1)}
        rows = {"below": 0, "above": -2, "nan": -1}
        return {
            role: {name: float(each[row] / each.sum()) for name, row in rows.items()} for role, each in shares.items()
        }

    @cached_property
    def points(self) -> list[VersusPoint]:
        """Each working point that exists. One that was not filled for is taken at the nearest stored threshold."""
        named = [each for each in self.performance.points if each.point.exists]
        if not named:
            return []
        scan = self.performance.scan
        thresholds = scan.thresholds[self.bounds]
        cuts = np.abs(self.bounds - np.array([[each.point.cut] for each in named])).argmin(axis=1)
        targets = np.clip([each.request.signal_efficiency or each.point.signal_efficiency for each in named], 0, 1)
        used = np.array(
            [
                e.point.threshold if self.bounds[c] == e.point.cut else thresholds[c]
                for e, c in zip(named, cuts, strict=True)
            ]
        )
        fixed, flat = [], []
        for row in range(1, len(self.edges)):
            signal, background = Tails(self._signal[row]), Tails(self._background[row])
            fixed.append(_measure(signal, background, cuts, used, "threshold", None))
            own = np.minimum(signal.tightest_reaching(targets), len(thresholds) - 1)
            found = thresholds[own] if signal.total > 0 else np.full(len(own), np.nan)
            flat.append(_measure(signal, background, own, found, "signal_efficiency", targets))
        points = []
        for position, (each, cut) in enumerate(zip(named, cuts, strict=True)):
            passing, failing = self._background[1:-2, :cut].summed(), self._background[1:-2, cut:].summed()
            profiles = [_profile(np.array(rows)[..., position].T) for rows in (fixed, flat)]
            points.append(
                VersusPoint(
                    each.name,
                    float(used[position]),
                    profiles[0],
                    profiles[1],
                    passing,
                    jensen_shannon(passing, failing),
                )
            )
        return points


def _measure(
    signal: Tails, background: Tails, cuts: Integers, thresholds: Floats, fixed: Fixed, targets: Floats | None
) -> Floats:
    """Return rows of the thresholds, and of the value and bounds of each shown metric."""
    place, rows = Cuts(signal, background, cuts, fixed, targets), [thresholds]
    for name, tails in zip(_SHOWN, (signal, background, background), strict=True):
        if tails.total > 0 and not np.isnan(thresholds).all():
            rows += [np.where(np.isnan(thresholds), np.nan, each) for each in vars(place.band(name)).values()]
        else:
            rows += [np.full(len(cuts), np.nan)] * 3
    return np.array(rows)


def _profile(rows: Floats) -> Profile:
    return Profile(rows[0], Band(*rows[1:4]), Band(*rows[4:7]), Band(*rows[7:10]))
