"""The second derivatives of a deviance, in a form that stays small when there are more parameters than bins."""

from dataclasses import dataclass

import numpy as np

from heppr.columns import Booleans, Floats


@dataclass(frozen=True, eq=False)
class Curvature:
    """A matrix RᵀR + D for each of many points, where R has a row for each bin and D is diagonal.

    Attributes
    ----------
    of_bins
        R, by point, bin and parameter: how far a parameter moves a bin, in units of the bin's error.
    diagonal
        D, by point and parameter.
    constrained
        How many of the parameters, from the first, have a constraint, which keeps their D well above zero.
    """

    of_bins: Floats
    diagonal: Floats
    constrained: int

    @property
    def matrices(self) -> Floats:
        """The matrices themselves."""
        found, own = self.of_bins.mT @ self.of_bins, np.arange(self.diagonal.shape[1])
        found[:, own, own] += self.diagonal
        return found

    @property
    def whole_diagonal(self) -> Floats:
        """The diagonals of the matrices."""
        return np.einsum("pbi,pbi->pi", self.of_bins, self.of_bins) + self.diagonal

    def times(self, vectors: Floats) -> Floats:
        """Multiply each matrix by its own columns, which are given by point, parameter and column."""
        return self.of_bins.mT @ (self.of_bins @ vectors) + self.diagonal[:, :, None] * vectors

    def solve(self, sides: Floats, held: Booleans, values: Floats) -> Floats:
        """Invert `times`, but for the parameters that are `held`, which keep their `values`. Others' values are 0."""
        of_bins = np.where(held[:, None], 0, self.of_bins)
        others = Curvature(of_bins, np.where(held, 1, self.diagonal), self.constrained)
        sides = np.where(held[:, :, None], 0, sides - self.times(values))
        if self.of_bins.shape[1] < self.constrained / 2:
            return values + others._solve_by_bins(sides)
        return values + np.linalg.solve(others.matrices, sides)

    def _solve_by_bins(self, sides: Floats) -> Floats:
        """Solve with matrices of the size of the bins, by Woodbury's identity.

        The constrained parameters give the bins a covariance. The free ones are fitted to bins with that covariance,
        and what is left of each bin then pulls on the constrained ones.
        """
        constrained, free = slice(self.constrained), slice(self.constrained, None)
        moves, free_moves = self.of_bins[:, :, constrained], self.of_bins[:, :, free]
        spread = moves / self.diagonal[:, None, constrained]
        covariance = np.eye(moves.shape[1]) + spread @ moves.mT
        both = np.linalg.solve(covariance, np.concatenate([spread @ sides[:, constrained], free_moves], axis=2))
        of_sides, of_free = both[:, :, : sides.shape[2]], both[:, :, sides.shape[2] :]

        information = free_moves.mT @ of_free + self.diagonal[:, free, None] * np.eye(free_moves.shape[2])
        free_values = np.linalg.solve(information, sides[:, free] - free_moves.mT @ of_sides)
        without_bins = sides[:, constrained] / self.diagonal[:, constrained, None]
        return np.concatenate([without_bins - spread.mT @ (of_sides + of_free @ free_values), free_values], axis=1)
