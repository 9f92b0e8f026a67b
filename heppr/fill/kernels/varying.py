"""Adding all variations of a weight at once, for so few entries at a time that all steps stay in the cache."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from heppr.columns import Array, Floats, Integers
from heppr.compiled import kernel, kernel_in_any_order
from heppr.fill.kernels import filled_up, read_only

_ENTRIES_AT_ONCE = 160  # not a power of two, for which rows would compete for the same lines of the cache
_HISTOGRAMS_AT_ONCE = 4


class Replacements(NamedTuple):
    """For each variation: a factor of the weight gives way to ``scale * source + offset``.

    Attributes
    ----------
    replaced
        The factor's row. With n factors, n stands for a further factor of 1, and n + 1 for the whole weight.
    sources
        The source's row, counting first the factors and then the other sources.
    """

    replaced: Integers
    sources: Integers
    scales: Floats
    offsets: Floats


class Terms(NamedTuple):
    """What the varied weights of some entries are made of. Each array has a column for each entry.

    Attributes
    ----------
    weights
        The nominal weights: the product of `factors` and `tree_weight`.
    others
        The sources that are not among the factors. They have columns only for the entries to add, from `first` on.
    """

    weights: Floats
    factors: Array
    tree_weight: float
    others: Array
    first: int


def add_changes(histograms: Sequence[tuple[Floats, Array]], replacements: Replacements, terms: Terms) -> Floats:
    """Add the change δ of each entry's weight w in each variation. Return Σδ² and Σδ·w, a row for each variation.

    `histograms` has the cells of each score, with a row for each bin, and the bin of each entry.
    """
    terms = terms._replace(weights=read_only(terms.weights), tree_weight=float(terms.tree_weight))
    if terms.tree_weight != 1:
        # What replaces the whole weight is yet to be multiplied by the tree's.
        factor = np.where(replacements.replaced > len(terms.factors), terms.tree_weight, 1.0)
        replacements = replacements._replace(scales=factor * replacements.scales, offsets=factor * replacements.offsets)
    for start in range(0, len(histograms), _HISTOGRAMS_AT_ONCE):
        group = histograms[start : start + _HISTOGRAMS_AT_ONCE]
        cells, bins = (filled_up(arrays, _HISTOGRAMS_AT_ONCE) for arrays in zip(*group, strict=True))
        squares, products = np.zeros((2, len(replacements.replaced)))
        _add_changes(cells, bins, len(group), replacements, terms, squares, products)
    return np.stack([squares, products], axis=1)


@kernel
def _add_changes(
    cells: tuple[Floats, ...],
    bins: tuple[Array, ...],
    histograms: int,
    replacements: Replacements,
    terms: Terms,
    squares: Floats,
    products: Floats,
) -> None:
    variations, rows = len(replacements.replaced), len(terms.factors) + 2
    before, rest = np.ones((rows, _ENTRIES_AT_ONCE)), np.ones((rows, _ENTRIES_AT_ONCE))
    by_variation, by_entry = np.empty((variations, _ENTRIES_AT_ONCE)), np.empty((_ENTRIES_AT_ONCE, variations))
    weights, entries = terms.weights, terms.others.shape[1]
    for start in range(0, entries, _ENTRIES_AT_ONCE):
        first, length = terms.first + start, min(_ENTRIES_AT_ONCE, entries - start)
        _split_weight(terms, first, length, before, rest)
        _find_changes(replacements, terms.others, start, length, before, rest, by_variation)
        _add_noise(by_variation, weights[first : first + length], squares, products)
        for entry in range(length):
            for variation in range(variations):
                by_entry[entry, variation] = by_variation[variation, entry]
        for histogram in range(histograms):
            own_cells, own_bins = cells[histogram], bins[histogram]
            for entry in range(length):
                row = np.uint64(own_bins[np.uint64(first + entry)])
                for variation in range(variations):
                    own_cells[row, variation] += by_entry[entry, variation]


@kernel_in_any_order
def _add_noise(changes: Floats, weights: Floats, squares: Floats, products: Floats) -> None:
    for variation in range(len(changes)):
        square, product = 0.0, 0.0
        for entry in range(len(weights)):
            square += changes[variation, entry] * changes[variation, entry]
            product += changes[variation, entry] * weights[entry]
        squares[variation] += square
        products[variation] += product


@kernel
def _split_weight(terms: Terms, first: int, length: int, before: Floats, rest: Floats) -> None:
    """Write all that can be replaced to `before`, and to `rest` what multiplies each to give the weight."""
    weights, factors, count = terms.weights[first:], terms.factors, len(terms.factors)
    for row in range(count):
        for entry in range(length):
            factor = np.float64(factors[row, np.uint64(first + entry)])
            before[row, entry] = factor
            rest[row, entry] = weights[entry] / factor
    for entry in range(length):
        rest[count, entry] = weights[entry]
        before[count + 1, entry] = weights[entry]
    for entry in range(length):
        if weights[entry] == 0:
            # A factor of 0 cannot be divided out. If there are two, either leaves a rest of 0.
            zeros, product = 0, terms.tree_weight
            for row in range(count):
                zeros += before[row, entry] == 0
                product *= before[row, entry] if before[row, entry] else 1.0
            for row in range(count):
                rest[row, entry] = product if zeros == 1 and before[row, entry] == 0 else 0.0


@kernel
def _find_changes(
    replacements: Replacements, others: Array, start: int, length: int, before: Floats, rest: Floats, changes: Floats
) -> None:
    count = len(before) - 2
    for variation in range(len(changes)):
        row, source = replacements.replaced[variation], replacements.sources[variation]
        scale, offset = replacements.scales[variation], replacements.offsets[variation]
        if source < count:
            for entry in range(length):
                after = scale * before[source, entry] + offset
                changes[variation, entry] = (after - before[row, entry]) * rest[row, entry]
        else:
            for entry in range(length):
                after = scale * others[source - count, np.uint64(start + entry)] + offset
                changes[variation, entry] = (after - before[row, entry]) * rest[row, entry]
