import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_models import channel, template

from heppr.errors import DataError
from heppr.metrics.likelihood.model import LogNormal, Model
from heppr.metrics.likelihood.prepare import prepare

SIGNAL = template("H", [1, 2, 3])


def prepared(*templates, **more):
    model = prepare(Model((channel(*templates, **more),)))
    return model.channels[0], " ".join(model.changes)


def varied_background(region, name):
    shifts = [own.shifts[list(own.variations).index(name)] for own in region.backgrounds if name in own.variations]
    return region.background + sum(shifts)


def test_a_usable_model_keeps_its_numbers_and_gains_the_missing_sides():
    top = template("top", [10, 5, 2], [1, 1, 1], jes=([11, 5, 3], None), btag=(None, [9, 4, 2]))
    region, changes = prepared(SIGNAL, top, template("W", [4, 0, 1]))
    assert not changes
    assert [each.yields.tolist() for each in region.templates] == [[1, 2, 3], [10, 5, 2], [4, 0, 1]]
    assert_allclose(region.backgrounds[0].variations["jes"].down, [9, 5, 1])
    assert_allclose(region.backgrounds[0].variations["btag"].up, [11, 6, 2])
    assert not region.backgrounds[1].variations


def test_the_others_take_over_the_yield_and_variance_of_a_negative_process():
    backgrounds = template("top", [9, 6, 3], [1, 1, 1]), template("W", [3, 2, 1]), template("Z", [1, -2, 1], [1, 4, 1])
    region, changes = prepared(SIGNAL, *backgrounds, unseen=np.array([0, 0, 25.0]))
    assert_allclose([each.yields[1] for each in region.backgrounds], [4.5, 1.5, 0])
    assert_allclose(region.background, [13, 6, 5])
    assert_allclose(sum(each.squares for each in region.backgrounds), [2, 5, 27])
    assert_allclose(region.variance, [2, 5, 27])
    assert "Z is negative in bin 2 (-2 events)" in changes


@pytest.mark.parametrize("seed", range(30))
def test_totals_are_kept_whatever_is_negative(seed):
    rng = np.random.default_rng(seed)

    def drawn(name, yields, spread):
        pairs = {key: (yields + rng.normal(0, spread, 3), yields + rng.normal(0, spread, 3)) for key in "ab"}
        return template(name, yields, rng.random(3), **pairs)

    small = [drawn(name, rng.normal(0, 1, 3) * rng.integers(0, 2, 3), 1) for name in "xyz"]
    before = channel(drawn("H", rng.normal(1, 1, 3), 1), drawn("top", rng.uniform(30, 40, 3), 2), *small)
    after = prepare(Model((before,))).channels[0]
    assert_allclose(after.background, before.background)
    assert_allclose(after.variance, before.variance)
    for name in "ab":
        assert_allclose(varied_background(after, name), varied_background(before, name))
    for each in after.templates:
        sides = [side for pair in each.variations.values() for side in (pair.up, pair.down)]
        assert np.min([each.yields, *sides]) >= 0
        assert all(side.sum() > 0 for side in sides)


@pytest.mark.parametrize(
    ("background", "merged", "signal"),
    [([5, 4, 0], [5, 4], [1, 5]), ([-1, 4, 2], [3, 2], [3, 3]), ([5, 1, -2], [4], [6]), ([0, 0, 1], [1], [6])],
)
def test_a_bin_without_background_joins_its_neighbour(background, merged, signal):
    region, changes = prepared(SIGNAL, template("top", background, [1, 1, 1]), observed=np.array([1, 2, 3]))
    assert region.background.tolist() == merged
    assert region.signal.yields.tolist() == region.observed.tolist() == signal
    assert region.variance.sum() == 3
    assert "are merged" in changes


def test_a_negative_signal_and_a_varied_total_below_zero_are_reported():
    region, changes = prepared(template("H", [-0.1, 2]), template("top", [4, 1], jes=([5, 3], None)))
    assert region.signal.yields.tolist() == [0, 2]
    assert_allclose(region.backgrounds[0].variations["jes"].down, [3, 0], atol=1e-5)
    assert "H is negative in bin 1" in changes
    assert "no positive background under jes" in changes


def test_what_has_no_yield_is_left_out_and_reported():
    regions = (
        channel(SIGNAL, template("top", [3, 2, 1], flat=([3, 2, 1], None)), template("W", [0, 0, 0])),
        channel(template("H", [1]), template("top", [-1]), name="CR"),
    )
    model = prepare(Model(regions, (LogNormal("W_xs", 0.1, ("W",)),), free=("W",)))
    assert (len(model.channels), model.backgrounds, model.free, model.uncertainties) == (1, ("top",), (), ())
    assert model.idle == ("flat", "W_xs")
    assert [each.split()[0] for each in model.changes] == ["CR", "W"]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda _: channel(SIGNAL, template("top", [1, 2])), "each of the 3 bins"),
        (lambda _: channel(SIGNAL, template("top", [1, 2, 3], jes=([1, np.nan, 1], None))), "must be finite"),
        (lambda _: channel(SIGNAL, observed=np.array([1, -1, 0])), "not negative"),
        (lambda _: channel(SIGNAL, SIGNAL), "named 'H'"),
        (lambda region: Model((region, region)), "named 'SR'"),
        (lambda region: Model((region,), free=("tops",)), "Did you mean 'top'"),
        (lambda region: Model((region,), free=("H",)), "no background"),
        (lambda region: Model((region,), (LogNormal("xs", 0.1, ("W",)),)), "no process"),
        (lambda region: Model((region,), (LogNormal("jes", 0.1, ("top",)),)), "named 'jes'"),
        (lambda region: Model((region,), background_uncertainty=-0.1), "a fraction"),
    ],
)
def test_a_mistaken_model_is_refused(build, message):
    with pytest.raises(DataError, match=message):
        build(channel(SIGNAL, template("top", [3, 2, 1], jes=([4, 2, 1], None))))
