"""The normalised histogram of each process at each step, with its windows in place of the bins that they divide."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from heppr.analysis.unit import Unit
from heppr.binning.keys import INFINITY_KEY
from heppr.columns import Booleans, Floats, Integers
from heppr.fill.requests import Record
from heppr.store.keys import Key
from heppr.store.store import Store
from heppr.studies.scan.requests import PARTS, Grid, Window, unpacked, with_zoom

KIND = "scan"


def zoom_keys(store: Store, key: Key) -> list[Key]:
    """Return the keys of a sample's zooms that are not yet part of its record."""
    return list(takewhile(store.records.__contains__, (key._replace(detail=f"zoom {at}") for at in count())))


def whole_record(store: Store, key: Key) -> Record:
    """Return a sample's record with all its zooms."""
    record = store.records[key]
    for zoom_key in zoom_keys(store, key):
        record = with_zoom(record, store.records[zoom_key])
    return record


@dataclass(frozen=True)
class StepBins:
    """The bins of one step that have entries, from the highest score to that of NaN, which is always there.

    Attributes
    ----------
    sums
        Σw and Σw², by process and bin.
    low, high
        The least and the most key that each bin may hold.
    is_even
        Whether a bin is one of the grid's, between its underflow and overflow.
    """

    sums: Floats
    low: Integers
    high: Integers
    is_even: Booleans

    def has_neighbours(self, at: int) -> bool:
        """Return whether the bins on both sides of one have entries, as they would not for a score of few values."""
        return at > 0 and self.low[at - 1] == self.high[at] + 1 and self.high[at + 1] == self.low[at] - 1


class Histograms:
    """All steps of a unit. Its processes are the signal as one, and then each background."""

    def __init__(self, unit: Unit) -> None:
        store = unit.store
        groups = [unit.signal, *((process,) for process in unit.background)]
        self._samples = []
        for row, processes in enumerate(groups):
            for sample in (sample for process in processes for sample in process.samples):
                key = unit.key(KIND)._replace(sample=sample.name)
                self._samples.append((row, whole_record(store, key), store.normalisation.factor(key) ** np.r_[1, 2]))
        first = self._samples[0][1]
        grid, (steps, thresholds, _) = Grid.of_record(first), first["side_weights"].shape
        self._starts, self._sums = grid.starts, np.zeros((2, len(groups), steps, grid.slots))
        self.sides = np.zeros((2, len(groups), steps, thresholds, 2))
        """Σw and Σw², by process, step and threshold, of what fails and what passes."""
        for row, record, factors in self._samples:
            self._sums[:, row] += unpacked(record) * factors[:, None, None]
            self.sides[:, row] += [record["side_weights"] * factors[0], record["side_squares"] * factors[1]]
        self._rows = [
            {Window(*ends): at for at, ends in enumerate(record.get("zoom_windows", np.zeros(0)).tolist())}
            for _, record, _ in self._samples
        ]
        # A sample that was read again has lost the windows that the others still have.
        self._windows = sorted(set.intersection(*map(set, self._rows)), key=lambda window: window.low - window.high)

    def at(self, step: int) -> StepBins:
        """Return the bins of a step."""
        sums, low = self._sums[:, :, step], self._starts
        high, is_even = np.append(low[1:] - 1, INFINITY_KEY), np.ones(len(low), bool)
        is_even[[0, 1, -1]] = False
        for window in (candidate for candidate in self._windows if candidate.step == step):
            for at in np.flatnonzero((low == window.low) & (high == window.high)):
                parts = self._parts(window)
                sums, low, high, is_even = (
                    np.concatenate([whole[..., :at], part, whole[..., at + 1 :]], axis=-1)
                    for whole, part in zip((sums, low, high, is_even), (*parts, np.zeros(PARTS, bool)), strict=True)
                )
        kept = np.flatnonzero(sums[1].any(axis=0) | (low < -INFINITY_KEY))[::-1]
        return StepBins(sums[..., kept], low[kept], high[kept], is_even[kept])

    def _parts(self, window: Window) -> tuple[Floats, Integers, Integers]:
        sums = np.zeros((*self._sums.shape[:2], PARTS))
        low, high = np.full(PARTS, INFINITY_KEY), np.full(PARTS, -INFINITY_KEY)
        for (row, record, factors), rows in zip(self._samples, self._rows, strict=True):
            own = slice(*np.searchsorted(record["zoom_window"], [rows[window], rows[window] + 1]))
            parts = record["zoom_part"][own]
            sums[0, row, parts] += record["zoom_weights"][own] * factors[0]
            sums[1, row, parts] += record["zoom_squares"][own] * factors[1]
            low[parts] = np.minimum(low[parts], record["zoom_least"][own])
            high[parts] = np.maximum(high[parts], record["zoom_most"][own])
        return sums, low, high
