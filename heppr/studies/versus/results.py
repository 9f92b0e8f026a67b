"""Working points in bins of another variable, and how they sculpt the background's spectrum in it."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from heppr import config as models
from heppr.analysis.judgement import Judgement
from heppr.analysis.unit import Unit, answer
from heppr.binning.counts import Counts
from heppr.columns import Floats, Integers
from heppr.metrics import events
from heppr.metrics.cuts import Cuts, Fixed
from heppr.metrics.intervals import Band
from heppr.metrics.shapes import Divergence, jensen_shannon
from heppr.metrics.tails import Tails

SLICES = "slices"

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
    passing: Floats
    jensen_shannon: Divergence
    passing_counts: Counts = field(repr=False)


@dataclass(frozen=True)
class Versus:
    """A unit's working points against one variable.

    Attributes
    ----------
    outside
        The share of signal and of background that is below the edges, above them, or NaN.
    background, spectrum
        The background's spectrum before any working point.
    is_exact
        Whether the slices were filled for these points. Any other is taken at the nearest stored threshold.
    """

    edges: Floats
    outside: dict[str, dict[str, float]]
    background: Floats
    working_points: list[VersusPoint]
    spectrum: Counts = field(repr=False)
    variable: models.Versus = field(repr=False)
    is_exact: bool = field(repr=False)

    @property
    def points(self) -> list[VersusPoint]:
        """Each working point that exists."""
        return self.working_points


def is_sliced(judgement: Judgement) -> bool:
    """Return whether a score is judged against the variables. A class's own score has no working points."""
    return judgement.score.role == "discriminant" or bool(judgement.points)


@answer
def versus_of(unit: Unit) -> dict[str, Versus]:
    """Return the working points in bins of each ``versus`` variable."""
    return {each.name: _versus(unit, each) for each in unit.config.versus if is_sliced(unit.judgement)}


def _versus(unit: Unit, variable: models.Versus) -> Versus:
    key = unit.key(SLICES, variable.name)
    bounds = unit.store.shared_bounds(key)
    signal, background = (unit.store.coarse(each, key) for each in (unit.signal, unit.background))
    outside = {
        role: {name: float(each[row] / each.sum()) for name, row in (("below", 0), ("above", -2), ("nan", -1))}
        for role, each in (("signal", signal.weights.sum(axis=1)), ("background", background.weights.sum(axis=1)))
    }
    spectrum, is_exact = background[1:-2].summed(), all(e.point.cut in bounds for e in unit.points if e.point.exists)
    points = _points(unit, signal[1:-2], background[1:-2], bounds)
    return Versus(np.array(variable.edges), outside, spectrum.weights, points, spectrum, variable, is_exact)


def _points(unit: Unit, signals: Counts, backgrounds: Counts, bounds: Integers) -> list[VersusPoint]:
    named = [each for each in unit.points if each.point.exists]
    if not named:
        return []
    scan = unit.scan
    thresholds = scan.thresholds[bounds]
    cuts = np.abs(bounds - np.array([[each.point.cut] for each in named])).argmin(axis=1)
    targets = np.clip([each.request.signal_efficiency or each.point.signal_efficiency for each in named], 0, 1)
    is_exact = bounds[cuts] == [each.point.cut for each in named]
    used = np.where(is_exact, [each.point.threshold for each in named], thresholds[cuts])
    fixed, flat = [], []
    for row in range(len(signals.weights)):
        signal, background = (
            Tails(counts[row], whole.unseen, whole.widening)
            for counts, whole in ((signals, scan.signal), (backgrounds, scan.background))
        )
        fixed.append(_measure(signal, background, cuts, used, "threshold", None))
        own = np.minimum(signal.tightest_reaching(targets), len(thresholds) - 1)
        found = thresholds[own] if signal.total > 0 else np.full(len(own), np.nan)
        flat.append(_measure(signal, background, own, found, "signal_efficiency", targets))
    points = []
    for position, (each, cut) in enumerate(zip(named, cuts, strict=True)):
        passing, failing = backgrounds[:, :cut].summed(), backgrounds[:, cut:].summed()
        one, flattened = (_profile(np.array(rows)[..., position].T) for rows in (fixed, flat))
        widening = events.for_efficiency(scan.background.widening, np.array(each.point.background_efficiency))
        divergence = jensen_shannon(passing, failing, float(widening))
        points.append(
            VersusPoint(each.name, float(used[position]), one, flattened, passing.weights, divergence, passing)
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
