"""The working points at each value of the parameter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import isclose, nan

import numpy as np

from heppr import config as models
from heppr.analysis.judgement import Judgement
from heppr.analysis.unit import Unit
from heppr.binning.counts import Counts, effective_entries
from heppr.columns import Floats
from heppr.metrics.cuts import Cuts, Fixed
from heppr.metrics.intervals import Band, Estimate
from heppr.metrics.significance import GUARD, is_guarded
from heppr.metrics.tails import Tails
from heppr.remember import cached
from heppr.studies.scan.histograms import Histograms, StepBins
from heppr.studies.scan.requests import Window

INVERSE = "inverse_background_efficiency"

_NEGLIGIBLE = 0.1  # standard deviations, for a whole bin on the wrong side of a cut
_FEW_IN_A_BIN = 3
_SPIKE, _SIGMAS = 1.3, 4
# Sharing out a bin with this part of the variance errs by at most half its root: 0.07σ, or 0.2σ where reading the files
# again would be felt.
_SHARE_IF_SMALL, _SHARE_IF_LARGE = 0.02, 0.16
_LARGE = 200_000


@dataclass(frozen=True)
class Outcome:
    """A working point at one value of the parameter. The dictionaries are by background process."""

    signal_efficiency: Estimate
    inverse_background_efficiency: dict[str, Estimate]
    low_statistics: dict[str, bool]


@dataclass(frozen=True)
class ScannedPoint:
    """A working point at each value. `chosen` is the nominal result, at the parameter's own value."""

    name: str
    signal_efficiency: Band
    inverse_background_efficiency: dict[str, Band]
    low_statistics: dict[str, list[bool]]
    chosen: Outcome
    request: models.WorkingPointConfig = field(repr=False)

    def at(self, step: int) -> Outcome:
        """Return it at one step."""
        return Outcome(
            self.signal_efficiency[step],
            {name: band[step] for name, band in self.inverse_background_efficiency.items()},
            {name: flags[step] for name, flags in self.low_statistics.items()},
        )


@dataclass(frozen=True)
class ParameterScan:
    """A discriminant's working points against a parameter of its formula."""

    name: str
    value: float
    values: tuple[float, ...]
    working_points: list[ScannedPoint]
    label: str = field(repr=False)


def thresholds_of(judgement: Judgement) -> tuple[float, ...]:
    """Return the oriented thresholds of the points that are given by one."""
    return tuple(
        sorted({judgement.sign * point.threshold for point in judgement.points if point.threshold is not None})
    )


def is_scanned(unit: Unit) -> bool:
    """Return whether a unit has a scan. That of one background is part of the scan against all."""
    return unit.discriminant.scan is not None and unit.whole is None


def _held_rows(unit: Unit, request: models.WorkingPointConfig) -> tuple[int, ...]:
    """Return the rows of the processes whose efficiency defines a point."""
    if request.signal_efficiency is not None:
        return (0,)
    return tuple(row for row, process in enumerate(unit.background, 1) if request.background in (None, process.name))


def _place(unit: Unit, bins: StepBins, request: models.WorkingPointConfig) -> tuple[float, int | None]:
    """Return how many bins pass a target efficiency, and the bin that the cut falls in if that is too wide.

    Where the scores are spread smoothly, that bin is shared out. The place is NaN if no cut reaches the target.
    """
    held = Tails(Counts(*bins.sums[:, _held_rows(unit, request)].sum(axis=1)))
    real, by_signal = len(bins.low) - 1, request.signal_efficiency is not None
    target = np.array(request.signal_efficiency if by_signal else request.background_efficiency)
    if not held.total > 0:
        return nan, None
    at = int(held.tightest_reaching(target) - 1 if by_signal else held.loosest_within(target))
    if at >= real:
        return (nan if by_signal else real), None
    weights, squares = held.counts.weights, held.counts.squares
    around = np.delete(weights[max(at - 2, 0) : at + 3], min(at, 2)).max()
    entries = float(effective_entries(weights[at], squares[at]))
    # A bin that stands out from its neighbours holds tied scores, which no cut divides.
    is_smooth = bins.is_even[at] and weights[at] <= _SPIKE * around + _SIGMAS * squares[at] ** 0.5
    is_smooth = is_smooth and (entries < GUARD or bins.has_neighbours(at))
    place = float(at + 1 if by_signal else at)
    if is_smooth and entries > _FEW_IN_A_BIN:
        place = at + float(np.clip((target * held.total - held.passing.weight[at]) / weights[at], 0, 1))
    is_wide = bins.low[at] < bins.high[at] and _matters(bins, at, is_smooth=bool(is_smooth))
    return place or nan, at if is_wide else None


def _matters(bins: StepBins, at: int, *, is_smooth: bool) -> bool:
    """Return whether the order of the entries within a bin could change a result by a good part of its error."""
    weights, squares = bins.sums[..., at]
    before, after = bins.sums[1, :, : at + 1].sum(axis=1), bins.sums[1, :, at:].sum(axis=1)
    variance = np.minimum(before, after)
    settled = np.maximum(weights**2, squares) <= _NEGLIGIBLE**2 * variance
    if is_smooth:
        is_large = effective_entries(*bins.sums.sum(axis=2)).sum() > _LARGE
        settled |= squares <= (_SHARE_IF_LARGE if is_large else _SHARE_IF_SMALL) * variance
        settled |= is_large & (effective_entries(weights, squares) <= _FEW_IN_A_BIN) & (variance < GUARD * squares)
    return not settled.all()


@cached
def wide_bins(unit: Unit) -> set[Window]:
    """Return the bins that must be divided for the working points to be accurate."""
    assert unit.discriminant.scan
    histograms, found = Histograms(unit), set()
    for step in range(unit.discriminant.scan.steps):
        bins = histograms.at(step)
        for request in (asked for asked in unit.requests if asked.threshold is None):
            if (at := _place(unit, bins, request)[1]) is not None:
                found.add(Window(step, int(bins.low[at]), int(bins.high[at])))
    return found


class _PointFinder:
    """Reads working points off a step's bins, with the allowances that the nominal intervals make."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._rows = {process.name: row for row, process in enumerate(unit.background, 1) if unit.has_weight(process)}
        self._allowances: dict[tuple[int, ...], tuple[float, Floats | None]] = {}
        self._missing = Outcome(
            Estimate(nan), dict.fromkeys(self._rows, Estimate(nan)), dict.fromkeys(self._rows, False)
        )

    def _tails(self, sums: Floats, rows: tuple[int, ...]) -> Tails:
        if rows not in self._allowances:
            unit = self._unit
            nominal = unit.tails(unit.signal if rows == (0,) else [unit.background[row - 1] for row in rows])
            self._allowances[rows] = nominal.unseen, nominal.widening
        return Tails(Counts(*sums[:, rows].sum(axis=1)), *self._allowances[rows])

    def _outcomes(self, sums: Floats, cuts: Sequence[int], fixed: Fixed, held: tuple[int, ...]) -> Iterator[Outcome]:
        tails = {rows: self._tails(sums, rows) for rows in {(0,), held, *((row,) for row in self._rows.values())}}
        found = {
            name: Cuts(tails[0,], tails[row,], np.array(cuts), fixed, anchor=tails[held])
            for name, row in self._rows.items()
        }
        for at in range(len(cuts)):
            yield Outcome(
                next(iter(found.values())).band("signal_efficiency")[at],
                {name: cuts.band(INVERSE)[at] for name, cuts in found.items()},
                {name: not is_guarded(cuts.sums.background.effective[at]) for name, cuts in found.items()},
            )

    def at(self, histograms: Histograms, step: int) -> list[Outcome]:
        """Return each working point at a step."""
        unit, bins = self._unit, histograms.at(step)
        found = [self._missing] * len(unit.requests)
        places: dict[tuple[int, ...], dict[int, float]] = {}
        for position, request in enumerate(unit.requests):
            if request.threshold is not None:
                own = thresholds_of(unit.judgement).index(unit.judgement.sign * request.threshold)
                found[position] = next(self._outcomes(histograms.sides[:, :, step, own, ::-1], [1], "threshold", (0,)))
            elif not np.isnan(place := _place(unit, bins, request)[0]):
                places.setdefault(_held_rows(unit, request), {})[position] = place
        for held, alike in places.items():
            bounds = np.union1d(np.arange(len(bins.low) + 1), list(alike.values()))
            sums = bins.sums[..., bounds[:-1].astype(int)] * np.diff(bounds)
            fixed: Fixed = "signal_efficiency" if held == (0,) else "background_efficiency"
            outcomes = self._outcomes(sums, np.searchsorted(bounds, list(alike.values())).tolist(), fixed, held)
            for position, outcome in zip(alike, outcomes, strict=True):
                found[position] = outcome
        return found


def _nominal(unit: Unit, position: int) -> Outcome:
    units = unit.by_background or {unit.background[0].name: unit}
    points = {name: part.points[position] for name, part in units.items()}
    return Outcome(
        unit.points[position].estimate("signal_efficiency"),
        {name: point.estimate(INVERSE) for name, point in points.items()},
        {name: point.low_statistics for name, point in points.items()},
    )


@cached
def scan_of(unit: Unit) -> ParameterScan | None:
    """Return a unit's scan. A step at the parameter's own value has the nominal numbers."""
    options = unit.discriminant.scan if is_scanned(unit) else None
    if options is None:
        return None
    chosen = [_nominal(unit, position) for position in range(len(unit.requests))]
    histograms, reader = Histograms(unit), _PointFinder(unit)
    steps = [
        chosen if isclose(value, options.value, rel_tol=1e-14) else reader.at(histograms, step)
        for step, value in enumerate(options.values)
    ]
    points = [
        ScannedPoint(
            request.name,
            Band.of(outcome.signal_efficiency for outcome in outcomes),
            {
                name: Band.of(outcome.inverse_background_efficiency[name] for outcome in outcomes)
                for name in own.low_statistics
            },
            {name: [outcome.low_statistics[name] for outcome in outcomes] for name in own.low_statistics},
            own,
            request,
        )
        for request, own, *outcomes in zip(unit.requests, chosen, *steps, strict=True)
    ]
    return ParameterScan(options.name, options.value, options.values, points, options.label or options.name)
