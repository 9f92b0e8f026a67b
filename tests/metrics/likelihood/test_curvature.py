import numpy as np
import pytest
from numpy.testing import assert_allclose

from heppr.metrics.likelihood.curvature import Curvature


@pytest.mark.parametrize(("bins", "constrained", "free"), [(4, 40, 1), (6, 40, 4), (30, 5, 3), (3, 0, 2)])
@pytest.mark.parametrize("size", [0.1, 1e3])
def test_steps_are_those_of_the_whole_matrix_without_its_held_parameters(bins, constrained, free, size):
    rng, count = np.random.default_rng(1), constrained + free
    moves, sides = size * rng.normal(size=(5, bins, count)), rng.normal(size=(5, count, 2))
    diagonal = np.where(np.arange(count) < constrained, rng.uniform(0.05, 2, (5, count)), 1e-30)
    held = rng.random((5, count)) < 0.2
    values = np.where(held[:, :, None], rng.normal(size=sides.shape), 0)
    found = Curvature(moves, diagonal, constrained).solve(sides, held, values)
    for point in range(5):
        matrix, rest = moves[point].T @ moves[point] + np.diag(diagonal[point]), ~held[point]
        expected = values[point].copy()
        expected[rest] = np.linalg.solve(matrix[np.ix_(rest, rest)], (sides[point] - matrix @ values[point])[rest])
        assert_allclose(found[point], expected, rtol=0, atol=1e-6 * np.abs(expected).max())
