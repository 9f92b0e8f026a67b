import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from heppr.binning.axis import FineAxis
from heppr.binning.counts import Bins, sum_between
from heppr.binning.design import Presample, design_axis
from heppr.binning.keys import INFINITY_KEY, to_keys, to_scores

any_floats = arrays(np.float64, st.integers(1, 60))


@given(any_floats)
def test_keys_keep_the_order_and_invert(scores):
    keys, real = to_keys(scores), ~np.isnan(scores)
    assert np.array_equal(keys[real][:, None] < keys[real], scores[real][:, None] < scores[real])
    assert (keys[~real] < -INFINITY_KEY).all()
    assert np.array_equal(to_scores(keys), scores, equal_nan=True)


def bins_of(axis, keys):
    position = np.full(axis.size, -1)
    position[axis.order] = np.arange(len(axis.order))
    return position[axis.slots(keys)]


@given(any_floats, any_floats, arrays(np.float64, st.integers(0, 20), elements=st.floats(allow_nan=False)))
def test_table_look_up_equals_bisection(seen, unseen, edges):
    presample = Presample(to_keys(np.repeat(seen, 5)), np.ones(5 * len(seen)), complete=False)
    axis = design_axis(signal=[presample], background=[presample]).with_edges(edges)
    keys = to_keys(np.concatenate([seen, unseen, edges, [np.nan, -np.inf, np.inf, -0.0]]))
    keys = np.append(keys, axis.first_keys[1:])
    assert np.array_equal(bins_of(axis, keys), np.searchsorted(axis.first_keys, keys, side="right") - 1)
    assert np.isin(to_keys(edges), axis.first_keys).all()
    assert axis.first_keys[1] == -INFINITY_KEY


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True), st.integers(0, 500))
def test_a_split_always_parts_its_extremes(ends, parts):
    low, high = to_keys(np.sort(ends))
    axis = FineAxis.of_values(np.zeros(0, np.int64)).split(np.array([low]), np.array([high]), np.array([float(parts)]))
    first, last = bins_of(axis, np.array([low, high]))
    assert first < last
    assert len(axis.order) <= 2 * max(parts, 2) + 4


def test_thresholds_that_divide_a_bin_move_to_its_nearer_end():
    bins = Bins(np.array([5.0, 2.0, 0.0, np.nan]), np.array([5.0, 3.0, 1.0, np.nan]))
    cuts, moved = bins.nearest_cuts(np.array([9, 5, 4, 2.9, 2.1, 2, -7]))
    assert cuts.tolist() == [0, 1, 1, 1, 2, 2, 3]
    assert moved.tolist() == [9, 5, 4, np.nextafter(3, 4), 2, 2, -7]


@pytest.mark.parametrize("bounds", [[0, 2, 5], [0, 0, 3, 3, 5, 5], [1, 4]])
def test_sums_between_positions(bounds):
    values = np.arange(10.0).reshape(2, 5)
    expected = np.transpose([values[:, low:high].sum(axis=1) for low, high in zip(bounds, bounds[1:], strict=False)])  # noqa: RUF007
    assert np.array_equal(sum_between(values, np.array(bounds)), expected)
