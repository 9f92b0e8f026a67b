"""Histograms and curves as a ROOT file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import uproot
from uproot.writing.identify import to_TAxis, to_TH1x

from heppr.analysis.analysis import Job
from heppr.analysis.unit import Unit
from heppr.binning.counts import Counts
from heppr.columns import Floats, Integers
from heppr.config.options.variations import by_name
from heppr.metrics.intervals import Band
from heppr.metrics.names import METRICS
from heppr.report.columns import INVERSE
from heppr.report.curves import Curve, curves_of
from heppr.results.file_names import safe_names
from heppr.results.optimize import categories_of
from heppr.store.merging import variants_on
from heppr.store.processes import Process
from heppr.store.smoothing import template_shifts
from heppr.store.variations import variants_of

_SHARES = 100
_ALL_BINS = 200
_FARTHEST = 1e150  # its square is still finite
_LONGEST_TITLE = 2000  # in characters; a title is part of its object's key, which holds 32 kB
# ROOT's sign that a graph's range is to be chosen when it is drawn, to suit a linear or a logarithmic axis.
_AUTOMATIC_RANGE = -1111.0


def write(job: Job, folder: Path) -> None:
    """Write ``histograms.root``, with a directory for each curve."""
    with uproot.recreate(folder / "histograms.root") as file:
        curves = curves_of(job)
        if job.partial_note:
            file[safe_names([*(curve.name for curve in curves), "partial"])[-1]] = job.partial_note
        for curve in curves:
            objects = _objects(curve, " (partial)" if job.main.partial else "")
            file.update({f"{curve.name}/{name}": stored for name, stored in objects})


def _objects(curve: Curve, partial: str) -> Iterator[tuple[str, Any]]:
    unit, axis = curve.unit, _ExportedBins.of(curve)
    for role in ("signal", "background"):
        yield role, axis.histogram(getattr(unit.scan, role).counts, f"{curve.title}: {role}{partial}")
    bands, title = curve.cuts.bands, curve.title + partial
    yield from _graphs("roc", bands, "background_efficiency", title, swapped=True)
    for name in (INVERSE, "significance_improvement", "purity"):
        if name in bands:
            yield from _graphs(name, bands, name, title)
    processes = unit.signal + unit.background
    for name, process in zip(safe_names(process.name for process in processes), processes, strict=True):
        title = f"{curve.title}: {process.name}{partial}"
        yield f"processes/{name}", axis.histogram(unit.counts([process]), title)
        for variant, histogram in _varied(unit, axis, process, title):
            yield f"variations/{name}/{variant}", histogram
        if (key := f"{INVERSE}[{process.name}]") in bands:
            yield from _graphs(f"against/{name}/{INVERSE}", bands, key, title)


def _varied(unit: Unit, axis: "_ExportedBins", process: Process, title: str) -> Iterator[tuple[str, Any]]:
    """Yield a process's histogram under each direction of each variation that applies to it."""
    variations = unit.config.variations
    given_names = list(by_name(variations))
    names = dict(zip(given_names, safe_names(given_names), strict=True))
    applying = variants_on(variations, process.samples, unit.analysis.region)
    if not applying:
        return
    bins, counts = unit.scan.bins, unit.counts([process])
    ends = np.concatenate([[0], axis.bounds, [len(bins)]])
    cuts = ends if axis.step > 0 else len(bins) - ends[::-1]
    inner = cuts > 0
    thresholds = np.where(cuts == len(bins), np.nan, bins.thresholds[cuts])
    passing = np.zeros((len(variants_of(unit.config)), len(cuts)))
    passing[:, inner] = template_shifts(unit.store, process, unit.axis, cuts[inner], thresholds[inner])
    nominal = counts[:: axis.step].merged(ends)
    for variant, shifts in zip(variants_of(unit.config), np.diff(passing)[:, :: axis.step], strict=True):
        if variant in applying:
            yield f"{names[variant.name]}_{variant.direction}", axis.varied(nominal, shifts, f"{title}, {variant}")


def _graphs(
    name: str, bands: dict[str, Band], key: str, title: str, *, swapped: bool = False
) -> Iterator[tuple[str, Any]]:
    """Yield a metric against ε_s and its two bounds, where they are finite. uproot writes no graph with errors."""
    order = slice(None, None, -1 if swapped else 1)
    x_title, y_title = [_axis_title("signal_efficiency"), _axis_title(key.partition("[")[0])][order]
    for suffix, values in zip(("", "_low", "_high"), vars(bands[key]).values(), strict=True):
        if (known := np.isfinite(values)).any():
            x, y = (bands["signal_efficiency"].value[known], values[known])[order]
            # A semicolon would end a graph's title and start that of its x axis.
            titles = (_storable(text).replace(";", "#semicolon") for text in (title, x_title, y_title))
            graph = uproot.as_TGraph({"x": x, "y": y}, *titles, minY=_AUTOMATIC_RANGE, maxY=_AUTOMATIC_RANGE)
            yield name + suffix, graph


def _storable(title: str) -> str:
    """Return a title that fits in a ROOT file."""
    return title[:_LONGEST_TITLE].encode(errors="replace").decode()


def _axis_title(name: str) -> str:
    metric = METRICS[name]
    latex = metric.latex.replace("_s", "_{s}").replace("_b", "_{b}").replace("\\", "#")
    return f"{metric.title} {latex}"


@dataclass(frozen=True)
class _ExportedBins:
    """Bins of the score as it is, not oriented. Each is the sum of a scan's bins between two of the `bounds`."""

    title: str
    step: int
    bounds: Integers
    edges: Floats
    centres: Floats
    """Those of the scan's bins between the first and the last bound."""

    @classmethod
    def of(cls, curve: Curve) -> "_ExportedBins":
        """Give the bins equal shares of signal plus background, which serves any shape, and an edge at each cut."""
        unit = curve.unit
        scan, step = unit.scan, -int(unit.scan.sign)
        ends = np.sort(scan.sign * np.array([scan.bins.lowest, scan.bins.highest]), axis=0) + 0.0
        low, high = ends[:, ::step]
        shares = sum(side.counts.absolute / side.counts.absolute.sum() for side in (scan.signal, scan.background))
        shares = np.asarray(shares)[::step]
        inside = np.flatnonzero((low > -_FARTHEST) & (high < _FARTHEST) & ((shares > 0) | (len(low) <= _ALL_BINS)))
        if not len(inside):
            middle = int(np.count_nonzero(high < 0))
            if step < 0:
                middle += len(low) - scan.bins.real
            return cls(curve.title, step, np.array([middle, middle]), np.array([0.0, 1.0]), np.zeros(0))
        first, last = inside[0], inside[-1] + 1
        if len(inside) <= _ALL_BINS:
            bounds = np.append(inside, last)
        else:
            cuts = np.array([result.point.cut for result in curve.results], dtype=np.int64)
            if categories := categories_of(unit):
                cuts = np.append(cuts, categories.bounds)
            by_share = np.searchsorted(np.cumsum(shares), np.linspace(0, 2, _SHARES + 1))
            wanted = np.concatenate([by_share, cuts if step > 0 else len(low) - cuts, [first, last]])
            bounds = np.unique(np.clip(wanted, first, last))
        edges = np.append(low[bounds[:-1]], np.nextafter(high[last - 1], np.inf))
        if low[bounds[-2]] == high[last - 1]:
            # A last bin of one value would have no width to draw.
            edges[-1] += edges[-2] - edges[-3] if len(edges) > 2 else 1
        return cls(curve.title, step, bounds, edges, (low[first:last] + high[first:last]) / 2)

    def varied(self, nominal: Counts, shifts: Floats, title: str) -> Any:
        """Return a TH1D of shifted contents, flow bins included. Its errors keep the nominal's relative size."""
        weights = nominal.weights + shifts
        squares = (
            nominal.squares
            * np.divide(weights, nominal.weights, out=np.ones(len(weights)), where=nominal.weights != 0) ** 2
        )
        inside, centres = weights[1:-1], (self.edges[:-1] + self.edges[1:]) / 2
        sums = (inside.sum(), squares[1:-1].sum(), inside @ centres, inside @ centres**2)
        return self._written(title, weights, squares, float(Counts(weights, squares).summed().effective), sums)

    def histogram(self, counts: Counts, title: str) -> Any:
        """Return a TH1D. Infinite scores are in the flow bins, and NaN in that on the side which fails every cut."""
        fine = counts[:: self.step]
        merged = fine.merged(np.concatenate([[0], self.bounds, [len(fine.weights)]]))
        inside = fine[self.bounds[0] : self.bounds[-1]]
        whole = counts.summed()
        weights = inside.weights
        sums = (weights.sum(), inside.squares.sum(), weights @ self.centres, weights @ self.centres**2)
        entries = float(whole.effective if whole.entries is None else whole.entries)
        return self._written(title, merged.weights, merged.squares, entries, sums)

    def _written(self, title: str, weights: Floats, squares: Floats, entries: float, sums: tuple[Any, ...]) -> Any:
        """Return a TH1D for uproot to write. `sums` are Σw, Σw², Σwx and Σwx², without the flow bins."""
        moments = dict(zip(("fTsumw", "fTsumw2", "fTsumwx", "fTsumwx2"), map(float, sums), strict=True))
        axis = to_TAxis("xaxis", _storable(self.title), len(self.edges) - 1, self.edges[0], self.edges[-1], self.edges)
        return to_TH1x(None, _storable(title), weights, fEntries=entries, fSumw2=squares, fXaxis=axis, **moments)
