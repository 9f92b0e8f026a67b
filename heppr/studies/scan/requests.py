"""Filling every step of a scan at once: first in even bins, then within the few bins that turn out too wide."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from heppr.binning.keys import INFINITY_KEY, to_keys, to_scores
from heppr.binning.layout import Layout
from heppr.columns import Array, Booleans, Floats, Integers
from heppr.expressions import Expression
from heppr.fill.requests import CHOSEN, Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.remember import cached_property
from heppr.studies.scan.steps import Steps

PARTS = 1024
"""The bins into which a window is divided."""

_BINS = 2200
_TAIL = 1e-3
_MARGIN = 0.2
_LONG_TAIL = 30  # times the median, as in a ratio of likelihoods


class Grid(NamedTuple):
    """Even bins whose width is a power of two, so that an entry's bin is found without any rounding.

    Attributes
    ----------
    is_of_keys
        Whether they are even in the keys of positive values, and so nearly even in their logarithm.
    skips_logarithm
        Whether the values are the argument of the score's logarithm, so that negative ones stand for NaN.
    """

    width: float = 1.0
    first: float = 0.0
    bins: int = _BINS
    is_of_keys: bool = False
    skips_logarithm: bool = False

    @classmethod
    def around(cls, layout: Layout, *, skips_logarithm: bool) -> Grid:
        """Span the bulk of the nominal score, with room for it to move with the parameter."""
        marks = to_scores(layout.outline.quantiles(np.array([1 - _TAIL, 0.5, _TAIL])))
        marks = np.clip(marks, -1e150, 1e150) if len(marks) else np.array([0.0, 0.5, 1.0])
        if skips_logarithm:
            marks = np.exp(marks.clip(-345, 345))
        is_of_keys = skips_logarithm or bool(marks[0] >= 0 and marks[2] > _LONG_TAIL * marks[1] > 0)
        if is_of_keys and not skips_logarithm:
            marks = marks.clip(max(marks[1] ** 2 / marks[2], 1e-150))
        low, _, high = (to_keys(marks) if is_of_keys else marks).tolist()
        span = max(high - low, 1e-9 * abs(high), 1e-150)
        width = 2.0 ** round(np.log2(span * (1 + 2 * _MARGIN) / _BINS))
        bins = int(span * (1 + 2 * _MARGIN) / width) + 2
        return cls(width, float((low - _MARGIN * span) // width), bins, is_of_keys, skips_logarithm)

    @classmethod
    def of_record(cls, record: Record) -> Grid:
        """Return the grid of a finished record."""
        width, first, bins, *flags = record["grid"].tolist()
        return cls(width, first, int(bins), bool(flags[0]), bool(flags[1]))

    @property
    def slots(self) -> int:
        """The number of bins with those of NaN, the underflow and the overflow."""
        return self.bins + 3

    @property
    def starts(self) -> Integers:
        """The first key of each slot."""
        edges = (self.first + np.arange(self.bins + 1)) * self.width
        if self.is_of_keys:
            return np.append([-INFINITY_KEY - 1, 0 if self.skips_logarithm else -INFINITY_KEY], edges.astype(np.int64))
        return np.append([-INFINITY_KEY - 1, -INFINITY_KEY], to_keys(edges))

    def locate(self, values: Floats) -> Integers:
        """Return each value's slot."""
        if self.is_of_keys:
            slots = values.view(np.int64) >> (int(self.width).bit_length() - 1)
            slots -= int(self.first) - 2
            slots.clip(np.int64(1), np.int64(self.bins + 2), out=slots)
            if not values.min() >= 0:
                slots[~(values >= 0) if self.skips_logarithm else np.isnan(values)] = 0
            return slots
        places = values * (1 / self.width)
        np.floor(places, out=places)
        places -= self.first - 2
        places.clip(1, self.bins + 2, out=places)
        if np.isnan(places.min()):
            places[np.isnan(places)] = 0
        return places.astype(np.int64)


class Window(NamedTuple):
    """The keys from `low` to `high` at one step."""

    step: int
    low: int
    high: int

    @property
    def shift(self) -> int:
        """The bits by which the keys of one part differ."""
        return ((self.high - self.low) // PARTS).bit_length()

    def locate(self, keys: Integers) -> Integers:
        """Return the part of each key within it."""
        return ((keys - self.low).view(np.uint64) >> np.uint64(self.shift)).view(np.int64)


@dataclass(frozen=True, kw_only=True, eq=False)
class _OfSteps(Request):
    """Sums of each of `steps`. One complex number holds Σw and Σw², so that one look-up adds both."""

    steps: tuple[Expression, ...]

    @cached_property
    def _skips_logarithm(self) -> bool:
        """A last logarithm changes no order, and would take a third of the time."""
        return all(step.operator == "log" for step in self.steps)

    @cached_property
    def _steps(self) -> Steps:
        return Steps([step.arguments[0] if self._skips_logarithm else step for step in self.steps])

    def _blocks(
        self, selection: Selection, weights: Weights, chosen: Sequence[int]
    ) -> Iterator[tuple[int, Floats, Array]]:
        """Yield each `chosen` step with the scores of a block of entries, and their w + i·w². A step may have many."""
        complex_weights = weights.values + 1j * np.square(weights.values)
        return ((step, scores, complex_weights[rows]) for step, rows, scores in self._steps.scores(selection, chosen))

    def record(self, sums: Record) -> Record:
        return sums


@dataclass(frozen=True, kw_only=True, eq=False)
class EvenBins(_OfSteps):
    """Each step on one grid, and what fails and passes each of the oriented `thresholds`."""

    thresholds: tuple[float, ...]
    grid: Grid = field(default=Grid(), metadata=CHOSEN)

    def laid_out(self, *layouts: Layout) -> Self:
        return replace(self, grid=Grid.around(layouts[0], skips_logarithm=self._skips_logarithm))

    @cached_property
    def _least_passing(self) -> tuple[float, ...]:
        """The thresholds on the values that are evaluated, which may lack the score's last logarithm."""
        return tuple(map(_least_with_logarithm, self.thresholds)) if self._skips_logarithm else self.thresholds

    @property
    def size(self) -> int:
        return 24 * len(self.steps) * self.grid.slots

    def start(self) -> Record:
        shapes = {"sums": (self.grid.slots,), "sides": (len(self.thresholds), 2)}
        sums = {name: np.zeros((len(self.steps), *shape), complex) for name, shape in shapes.items()}
        return sums | {"counts": np.zeros(sums["sums"].shape)}

    @np.errstate(all="ignore")
    def fill(self, sums: Record, selection: Selection, weights: Weights) -> None:
        """Add the entries to each step's histogram, and to its totals on either side of each threshold.

        Weights w are added as w + i·w². Entries without weights are only counted, which is faster.
        """
        for step, scores, complex_weights in self._blocks(selection, weights, range(len(self.steps))):
            if weights.unit:
                np.add.at(sums["counts"][step], self.grid.locate(scores), 1.0)
            else:
                np.add.at(sums["sums"][step], self.grid.locate(scores), complex_weights)
            for sides, threshold in zip(sums["sides"][step], self._least_passing, strict=True):
                sides += _failing_and_passing(scores >= threshold, None if weights.unit else complex_weights)

    def finished(self, record: Record) -> Record:
        sides = {"side_weights": record["sides"].real.copy(), "side_squares": record["sides"].imag.copy()}
        return packed(record["sums"] + record["counts"] * (1 + 1j)) | sides | {"grid": np.array(self.grid)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Zoom(_OfSteps):
    """The parts of some windows, each with the least and the most of its keys, which show where scores are tied."""

    windows: tuple[Window, ...]

    @property
    def size(self) -> int:
        return 32 * len(self.windows) * PARTS

    def start(self) -> Record:
        shape = len(self.windows), PARTS
        ends = {"least": np.full(shape, INFINITY_KEY), "most": np.full(shape, -INFINITY_KEY)}
        return ends | {"sums": np.zeros(shape, complex)}

    @np.errstate(all="ignore")
    def fill(self, sums: Record, selection: Selection, weights: Weights) -> None:
        """Add the entries inside each window to its parts: their w + i·w², and their least and greatest key."""
        of_step: dict[int, list[tuple[int, Window, Floats]]] = {}
        for row, window in enumerate(self.windows):
            of_step.setdefault(window.step, []).append((row, window, to_scores(np.array(window[1:]))))
        for step, scores, complex_weights in self._blocks(selection, weights, list(of_step)):
            for row, window, (low, high) in of_step[step]:
                inside = np.flatnonzero((scores >= low) & (scores <= high))
                keys = to_keys(scores[inside])
                parts = window.locate(keys)
                np.add.at(sums["sums"][row], parts, complex_weights[inside])
                np.minimum.at(sums["least"][row], parts, keys)
                np.maximum.at(sums["most"][row], parts, keys)

    def merged(self, first: Record, second: Record) -> Record:
        joins = {"sums": np.add, "least": np.minimum, "most": np.maximum}
        return {name: join(first[name], second[name]) for name, join in joins.items()}

    def finished(self, record: Record) -> Record:
        filled = record["sums"] != 0
        rows, parts = filled.nonzero()
        sums = record["sums"][filled]
        found = {"window": rows, "part": parts, "weights": sums.real.copy(), "squares": sums.imag.copy()}
        found |= {name: record[name][filled] for name in ("least", "most")}
        return {f"zoom_{name}": values for name, values in found.items()} | {"zoom_windows": np.array(self.windows)}


def _failing_and_passing(passes: Booleans, complex_weights: Array | None) -> Array:
    """Return Σw + i·Σw² of the entries that fail, and of those that pass. None stands for weights of 1."""
    if complex_weights is None:
        count = np.count_nonzero(passes)
        return np.array([len(passes) - count, count]) * (1 + 1j)
    weights_and_squares = complex_weights.view(float).reshape(-1, 2)
    by_side: Floats = np.array([~passes, passes], np.float64) @ weights_and_squares
    return by_side.view(complex)[:, 0]


def packed(sums: Array) -> dict[str, Array]:
    """Keep the bins that have entries. Counts take the smallest type that holds them, and are their own Σw²."""
    filled = sums != 0
    weights, squares = sums.real[filled], sums.imag[filled]
    found: dict[str, Array] = {"filled": np.packbits(filled, axis=1)}
    if np.array_equal(weights, squares) and np.array_equal(weights, weights.round()):
        return found | {"weights": weights.astype(np.min_scalar_type(int(weights.max(initial=0))))}
    # Only intervals rest on Σw², so it can do with fewer digits if it is within their range.
    fits = squares.min(initial=1) > 1e-30 and squares.max(initial=1) < 1e30
    return found | {"weights": weights, "squares": squares.astype(np.float32) if fits else squares}


def unpacked(record: Record) -> Floats:
    """Return Σw and Σw², by step and slot."""
    filled = np.unpackbits(record["filled"], axis=1, count=Grid.of_record(record).slots).view(bool)
    sums = np.zeros((2, *filled.shape))
    sums[0][filled], sums[1][filled] = record["weights"], record.get("squares", record["weights"])
    return sums


def with_zoom(record: Record, zoom: Record) -> Record:
    """Add the windows of a `Zoom` to a finished record, but for those that it has."""
    if "zoom_windows" not in record:
        return {**record, **zoom}
    known = set(map(tuple, record["zoom_windows"].tolist()))
    is_new = np.array([tuple(window) not in known for window in zoom["zoom_windows"].tolist()])
    kept = is_new[zoom["zoom_window"]]
    added = {name: values[is_new if name == "zoom_windows" else kept] for name, values in zoom.items()}
    added["zoom_window"] = (len(known) + np.cumsum(is_new) - 1)[added["zoom_window"]]
    return {**record, **{name: np.concatenate([record[name], values]) for name, values in added.items()}}


def _least_with_logarithm(threshold: float) -> float:
    """Return the least number whose logarithm, as it is rounded, reaches a threshold."""
    with np.errstate(divide="ignore"):
        key = bisect_left(range(INFINITY_KEY), threshold, key=lambda key: np.log(to_scores(np.array([key])))[0])
    return float(to_scores(np.array([key]))[0])
