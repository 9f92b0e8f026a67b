"""The confusion matrix of a classifier, and the intervals of what follows from it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.blocks import BLOCKS
from heppr.binning.counts import effective_entries
from heppr.columns import Booleans, Floats
from heppr.config import Classifier
from heppr.errors import DataError
from heppr.metrics import multiclass
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import ONE_SIGMA, Band, Estimate, Side, jackknife_sigma, ratio_interval
from heppr.metrics.jackknife import BLOCKS as BLOCK_COUNT
from heppr.metrics.jackknife import Jackknifed, Tested, left_out
from heppr.metrics.names import METRICS
from heppr.metrics.tails import FEW
from heppr.remember import cached_property
from heppr.store.keys import AxisKey, Key, Score
from heppr.studies.classes.requests import EVENTS

MatrixMetric = Callable[[Floats], Floats]
"""A function of matrices, whose first two dimensions are the true and the predicted class."""


def accuracy(matrix: Floats) -> Floats:
    """Return the share of the weight that is predicted rightly."""
    return divide(np.trace(matrix), matrix.sum(axis=(0, 1)))


def averaged(matrix: Floats, name: str, average: multiclass.Average, over: list[int]) -> Floats:
    """Return a metric's average over some classes."""
    return multiclass.averaged(multiclass.one_against_rest(matrix), attrgetter(name), average, over)


def prediction_key(analysis: Analysis, classifier: Classifier, kind: str, detail: str = "") -> Key:
    """Name the records of a classifier's predictions."""
    return Key(kind, "", Score("prediction", classifier.name), analysis.region, detail=detail)


def shares_events(analysis: Analysis, classifier: Classifier) -> bool:
    """Return whether any two entries, of one class or of two, were seen to be of one event."""
    key = prediction_key(analysis, classifier, EVENTS)
    records, own = analysis.job.records, [key._replace(sample=sample.name) for sample in analysis.config.classes]
    # An older folder may lack these records.
    events = np.concatenate([np.zeros(0, np.uint64), *(records[name]["events"] for name in own if name in records)])
    return len(np.unique(events)) < len(events)


def share_of(chosen: tuple[Floats, Floats], rest: tuple[Floats, Floats], replicas: Floats | None) -> Band:
    """Return shares with the interval of an efficiency, from Σw and Σw² of what is chosen and of the rest.

    Where entries share events, the `replicas` with each block of events left out say by how much that widens it.
    """
    whole = chosen[0] + rest[0]
    value, factor = divide(chosen[0], whole), np.ones(())
    if replicas is not None:
        independent = divide((1 - value) ** 2 * chosen[1] + value**2 * rest[1], whole**2)
        factor = np.fmax(divide(jackknife_sigma(replicas) ** 2, independent), 1)
    unseen = divide(chosen[1] + rest[1], np.where(whole > 0, whole, np.nan))
    first, second = (Side(*sums, unseen).widened(factor, np.nan) for sums in (chosen, rest))
    return Band(value, *ratio_interval(first, second, ONE_SIGMA)).only(whole != 0)


class Cells:
    """Σw and Σw², with one more column for entries without a prediction, and an empty row to keep it square."""

    def __init__(self, analysis: Analysis, classifier: Classifier) -> None:
        self._analysis, self._blocks = analysis, prediction_key(analysis, classifier, BLOCKS)
        self._shares_events = shares_events(analysis, classifier)
        axis, classes = AxisKey(self._blocks.score, analysis.region), analysis.processes
        bins, count = analysis.store.bins(axis), len(classes)
        real = bins[: bins.real]
        if len(strays := np.setdiff1d([real.lowest, real.highest], np.arange(count))):
            raise DataError(
                f"The prediction '{classifier.prediction}' takes the value {strays[-1]:g}, but must be a "
                f"class's position in the list, from 0 to {count - 1}."
            )
        columns = np.nan_to_num(bins.lowest, nan=count).astype(int)
        self.weights, self.squares = np.zeros((2, count + 1, count + 1))
        filled = [analysis.store.counts([process], axis) for process in classes]
        present = sum(bool(counts.squares.any()) for counts in filled)
        for row, (process, counts) in enumerate(zip(classes, filled, strict=True)):
            if not analysis.region and (counts.squares.any() or present < 2):
                analysis.require_weight([process], axis, f"the class {process.name!r}")
            self.weights[row, columns], self.squares[row, columns] = counts.weights, counts.squares

    @cached_property
    def replicas(self) -> Floats:
        """The matrix with each block of events left out, along a third dimension."""
        blocks = np.zeros((BLOCK_COUNT, *self.weights.shape))
        for row, process in enumerate(self._analysis.processes):
            # The bins run from the overflow, through the classes from the last, to the underflow and NaN.
            found = self._analysis.store.summed([process], self._blocks, "weights")
            blocks[:, row, :-1], blocks[:, row, -1] = found[:, -3:0:-1], found[:, -1]
        return np.moveaxis(left_out(blocks), 0, -1)

    def estimate(self, function: MatrixMetric, name: str) -> Estimate:
        """Propagate the cells' Σw² through a function of matrices, varying one row's cells in each call."""
        weights = self.weights
        if not weights.any():
            return Estimate(np.nan)
        value, variance, columns = float(function(weights)), 0.0, np.arange(len(weights))
        for row in range(len(weights) - 1):
            varied = np.repeat(weights[:, :, None], len(weights), axis=2)
            varied[row, columns, columns] += 1e-4 * np.sqrt(self.squares[row])
            variance += np.square(1e4 * (function(varied) - value)).sum()
        sigma = np.fmax(variance**0.5, jackknife_sigma(function(self.replicas)) if self._shares_events else np.nan)
        return Estimate.symmetric(value, sigma, METRICS[name].bounds)

    def share(self, chosen: Booleans, among: Booleans) -> Estimate:
        """Return the share that some cells have of others, with the interval of an efficiency."""
        first, second = (
            (self.weights[cells].sum(keepdims=True), self.squares[cells].sum(keepdims=True))
            for cells in (chosen & among, ~chosen & among)
        )
        replicas = None
        if self._shares_events:
            replicas = divide(self.replicas[chosen & among].sum(axis=0), self.replicas[among].sum(axis=0))
        return share_of(first, second, replicas)[0]

    def average(self, name: str, average: multiclass.Average, over: list[int]) -> Estimate:
        """Return a metric's average over some classes."""
        function = partial(averaged, name=name, average=average, over=over)
        return self.estimate(function, name) if over else Estimate(np.nan)

    def minus(self, reference: Cells, function: MatrixMetric) -> Tested:
        """Return the paired difference of a metric. Few entries give no interval."""
        if not self.weights.any():
            return Tested(np.nan, p_value=np.nan)
        own, other = (Jackknifed(function(cells.weights), function(cells.replicas)) for cells in (self, reference))
        return own.minus(other, is_small=bool(effective_entries(self.weights.sum(), self.squares.sum()) < FEW))
