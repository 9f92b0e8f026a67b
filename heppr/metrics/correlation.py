"""Weighted Pearson correlations from sums that can be added. Each pair has the entries where both are finite."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heppr.columns import Floats, Integers

_TILE_VALUES = 1 << 16
_PIVOT_ENTRIES = 101
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class PairSums:
    """Sums over the entries of each pair (i, j), with u = x − pivot, so that an offset costs no digits.

    Attributes
    ----------
    pivots
        A typical value of each column, or NaN if it has had no finite one.
    sums
        Four matrices: Σw, Σw·uᵢ, Σw·uᵢ² and Σw·uᵢ·uⱼ.

    Examples
    --------
    >>> x = 1e12 + np.array([0, 1, 2, np.nan])
    >>> PairSums.of([x, np.array([0.0, 1, 0, 9]), -x], np.ones(4)).correlations[0].round(9) + 0
    array([ 1.,  0., -1.])
    """

    pivots: Floats
    sums: Floats

    @classmethod
    def empty(cls, count: int) -> PairSums:
        """Return the sums of no entries."""
        return cls(np.full(count, np.nan), np.zeros((4, count, count)))

    @classmethod
    def of(cls, columns: Sequence[Floats], weights: Floats) -> PairSums:
        """Sum some entries, in tiles that stay in the cache."""
        pivots, sums = np.array([_typical(column) for column in columns]), cls.empty(len(columns)).sums
        step = max(_TILE_VALUES // len(columns), 1024)
        with np.errstate(invalid="ignore", over="ignore"):
            for start in range(0, len(weights), step):
                own = weights[start : start + step]
                centred = np.empty((len(columns), len(own)))
                for row, column, pivot in zip(centred, columns, pivots, strict=True):
                    np.subtract(column[start : start + step], pivot, out=row)
                _add_tile(sums, centred, own)
        return cls(pivots, sums)

    def __add__(self, other: PairSums) -> PairSums:
        pivots = np.where(np.isnan(self.pivots), other.pivots, self.pivots)
        weight, first, second, product = other.sums
        with np.errstate(invalid="ignore", over="ignore"):
            shift = np.nan_to_num(other.pivots - pivots)[:, None]
            moved = first + shift * weight
            sums = weight, moved, second + shift * (first + moved), product + shift * first.T + moved * shift.T
            return PairSums(pivots, self.sums + np.array(sums))

    def scaled(self, factor: Floats | float) -> PairSums:
        """Multiply the weights: all alike, or those of each pair."""
        return PairSums(self.pivots, self.sums * factor)

    def only(self, positions: Integers) -> PairSums:
        """Return the sums of some columns."""
        return PairSums(self.pivots[positions], self.sums[:, positions[:, None], positions])

    def placed(self, positions: Integers, count: int) -> PairSums:
        """Return them as some of `count` columns, of which the others have no entries."""
        found = PairSums.empty(count)
        found.pivots[positions], found.sums[:, positions[:, None], positions] = self.pivots, self.sums
        return found

    @property
    def correlations(self) -> Floats:
        """The matrix of coefficients: NaN where a pair has no positive weight, or either column no spread."""
        weight, first, second, product = self.sums
        with np.errstate(all="ignore"):
            variance = second - first * (first / weight)
            spread = np.sqrt(np.where((weight > 0) & (variance > _ROUNDING * np.abs(second)), variance, np.nan))
            found = (product - first * (first.T / weight)) / spread / spread.T
            found = (found + found.T) / 2
        return np.where(np.abs(np.abs(found) - 1) < _ROUNDING, np.sign(found), found)


def _typical(column: Floats) -> float:
    """Return a median that is one of the values, so that a constant column becomes exactly 0."""
    some = column[:: len(column) // _PIVOT_ENTRIES + 1]
    if not len(finite := some[np.isfinite(some)]):
        finite = column[np.isfinite(column)][:_PIVOT_ENTRIES]
    return float(np.sort(finite)[len(finite) // 2]) if len(finite) else np.nan


def _add_tile(sums: Floats, centred: Floats, weights: Floats) -> None:
    first = centred @ weights
    # Only the columns that lack some value need sums for each of their partners.
    gaps = np.flatnonzero(~np.isfinite(first))
    present = np.isfinite(centred[gaps])
    centred[gaps] = np.where(present, centred[gaps], 0)
    weighted = centred * weights
    product = weighted @ centred.T
    counted, first[gaps] = np.full(len(centred), weights.sum()), weighted[gaps].sum(axis=1)
    counted[gaps] = present @ weights
    found = np.repeat(np.array([counted, first, np.diag(product)])[:, :, None], len(centred), axis=2)
    if len(gaps):
        partner = present.T.astype(np.float64)
        found[0][:, gaps] = counted[gaps]
        found[0][gaps[:, None], gaps] = (present * weights) @ partner
        found[1][:, gaps], found[2][:, gaps] = weighted @ partner, (weighted * centred) @ partner
    sums[:3] += found
    sums[3] += product
