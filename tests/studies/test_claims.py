"""Findings and notices claim no more than their tests show."""

import re

import jobs
import numpy as np
import pytest
from scipy import stats

from heppr.analysis.claims import claims_against_reference
from heppr.binning.counts import Counts
from heppr.metrics.shapes import kolmogorov_test

RNG = np.random.default_rng(0)
SIGNAL, BACKGROUND = RNG.normal(1.5, 1, 1500), RNG.normal(0, 1, 3000)


def run(config):
    return jobs.run(config, None, output=False, workers=1)


def said(results):
    return " ".join(finding.text for finding in results.findings)


def equal_scores(count, seed=1):
    rng = np.random.default_rng(seed)
    sides = {"signal": SIGNAL, "background": BACKGROUND}
    return {
        role: {"data": {f"d{k}": latent + rng.normal(0, 0.5, len(latent)) for k in range(count)}}
        for role, latent in sides.items()
    }


def test_a_difference_that_is_significant_alone_is_not_so_among_many():
    samples = equal_scores(11)
    samples["signal"]["data"]["d1"] += 0.05
    many = run(samples | {"discriminants": [f"d{k}" for k in range(11)], "reference": "d0"})
    assert 0.05 / 20 < many.discriminant("d1").comparison.p_value < 0.05 / 2
    assert "d1 and d0 do not differ significantly in AUC" in said(many)
    assert "where one of 20 tests needs 0.0025" in said(many)
    assert "d1 has a higher AUC than d0" in said(run(samples | {"discriminants": ["d0", "d1"], "reference": "d0"}))


def test_comparisons_are_counted_over_signals_and_regions():
    samples = equal_scores(3)
    signals = [samples["signal"] | {"name": name} for name in "XY"]
    regions = [{"name": "low", "cut": "d2 < 1"}, {"name": "high", "cut": "d2 >= 1"}]
    results = run(samples | {"signal": signals, "discriminants": ["d0", "d1"], "reference": "d0", "regions": regions})
    assert claims_against_reference(results.job).count == 2 * 2 * 2


def test_the_best_of_close_scores_is_called_lucky_and_a_clear_one_is_not():
    samples = equal_scores(5)
    assert "close values, it may be too good by chance" in said(run(samples | {"discriminants": ["d0", "d1", "d2"]}))
    assert "by chance" not in said(run(samples | {"discriminants": ["d0", "d1 + d2 + d3 + d4"]}))


def test_a_group_is_ranked_by_its_median_training():
    members = [{"name": f"d{k}", "group": "Net"} for k in range(5)]
    results = run(equal_scores(6) | {"discriminants": [*members, {"name": "weak", "expression": "sin(d5)"}]})
    middle = sorted((f"d{k}" for k in range(5)), key=lambda name: results.discriminant(name).scan.auc)[2]
    assert results.findings[0].text.startswith(f"{middle} (a middle one of the 5 trainings of Net) has the highest AUC")
    assert "ahead" not in said(results)


@pytest.mark.parametrize("kind", ["binary", "classes"])
def test_four_entries_get_no_praise_in_any_output(kind, tmp_path):
    y, x = np.repeat([1, 0], [4, 1000]), np.append([0.96, 0.97, 0.98, 0.99], np.linspace(0, 0.4, 1000))
    sides = {"signal": {"cut": "y == 1"}, "background": {"cut": "y == 0"}}
    classes = [{"name": "s", "cut": "y == 1", "score": "x"}, {"name": "b", "cut": "y == 0", "score": "1 - x"}]
    keys = sides | {"discriminants": "x"} if kind == "binary" else {"classes": classes}
    results = jobs.run({"data": {"x": x, "y": y}} | keys, tmp_path)
    text = repr(results) + "".join(path.read_text() for path in results.output.rglob("*.csv"))
    assert "too few entries" in text
    assert not re.search("outstanding|excellent", text + (results.output / "results.json").read_text())


def test_a_reading_spans_its_interval():
    signal, background = (stats.norm.ppf((np.arange(40) + 0.5) / 40) + shift for shift in (1.85, 0))
    config = {"signal": {"data": {"x": signal}}, "background": {"data": {"x": background}}, "discriminants": "x"}
    assert "(excellent to outstanding)" in said(run(config))


def test_a_score_that_is_constant_or_nan_may_still_help():
    config = equal_scores(1) | {"discriminants": "where(d0 > 1, 1, 0 / 0)"}
    (message,) = (notice.message for notice in run(config).notices if notice.code == "constant")
    assert message.endswith("for every entry, unless it is NaN.")


def two_sets(*, copied=(0, 1), weight=1.0):
    """A test set, and a training set in which some classes are a shuffled copy of it."""
    rng = np.random.default_rng(2)
    y = rng.integers(2, size=2000)
    x, order = rng.normal(y), rng.permutation(2000)
    trained = np.where(np.isin(y, copied), x, rng.normal(y))
    columns = {"y": (y, y[order]), "x": (x, trained[order]), "w": (np.ones(2000), weight ** rng.random(2000))}
    data = {name: np.concatenate(sets) for name, sets in columns.items()} | {"seen": np.repeat([0, 1], 2000)}
    return {"data": data, "weight": "w", "split": {"test": "seen == 0", "train": "seen == 1"}}


@pytest.mark.parametrize(("copied", "weight"), [((0, 1), 1.0), ((0, 1), 3.0), ((1,), 1.0), ((), 1.0)])
def test_a_copy_of_the_test_set_is_no_check_of_overtraining(copied, weight):
    sides = {"signal": {"cut": "y == 1"}, "background": {"cut": "y == 0"}, "discriminants": "x"}
    results = run(two_sets(copied=copied, weight=weight) | sides)
    found = results.discriminant("x").overtraining
    seen = [found.is_copy, np.isnan(found.signal.p_value), "train_is_test" in jobs.codes(results)]
    assert [*seen, "no significant overtraining" not in said(results)] == [bool(copied)] * 4


@pytest.mark.parametrize("copied", [(0, 1), ()])
def test_nor_is_it_one_of_a_regression(copied):
    results = run(two_sets(copied=copied) | {"target": "y + 1", "predictions": "x"})
    text, found = said(results), results.analysis.regression["x"].overtraining
    untested = np.isnan([found.mae_gap.p_value, found.rmse_gap.p_value, found.residual.p_value])
    assert {found.is_copy, "train_is_test" in jobs.codes(results), *untested.tolist()} == {bool(copied)}
    assert ("overtraining is not tested" in text, "no significant overtraining" not in text) == (bool(copied),) * 2


def test_three_entries_test_no_difference_between_predictions():
    data = {"t": np.array([1.0, 2, 3]), "p": np.array([1.1, 2.1, 2.9]), "q": np.array([2.0, 3.1, 2.1])}
    results = run({"data": data, "target": "t", "predictions": ["p", "q"], "reference": "p"})
    assert "RMSE" not in said(results).replace("the lowest RMSE", "")
    assert np.isnan(results.analysis.regression["q"].comparison.rmse_difference.p_value)


@pytest.mark.parametrize("shift", [0.09, 0.11])
def test_the_kolmogorov_p_value_goes_on_beyond_its_draws(shift):
    edges = np.linspace(-5, 5, 2001)
    first, second = (1e4 * np.diff(stats.norm.cdf(edges, mean)) for mean in (0, shift))
    found = kolmogorov_test(Counts(first, first), Counts(second, second))
    expected = stats.kstwobign.sf(found.ks_distance * np.sqrt(5000))
    assert expected < 1e-5
    assert np.log(found.p_value) == pytest.approx(np.log(expected), rel=0.2)


def flavours(mean_of_light):
    """b, c and light jets, with one number that rejects c and one that rejects light jets."""
    rng, means = np.random.default_rng(3), {"b": (0, 0), "c": (-1.5, -0.5), "light": (-0.5, mean_of_light)}
    return {name: dict(zip("uv", rng.normal(mean, 1, (5000, 2)).T, strict=True)) for name, mean in means.items()}


def test_a_scan_states_the_trade_and_the_steps_that_it_leaves_out():
    jets, steps = flavours(-3.2), np.linspace(0, 1, 11)
    samples = [{"name": name, "data": data} for name, data in jets.items()]
    scan = {"name": "f", "value": 0.5, "range": [0, 1], "steps": 11}
    item = {"name": "D", "expression": "f * u + (1 - f) * v", "scan": scan}
    config = {"signal": samples[0], "background": samples[1:], "working_points": {"signal_efficiency": 0.6}}
    texts = [finding.text for finding in run(config | {"discriminants": item}).findings]

    def passing(name, f):
        scores = {key: f * data["u"] + (1 - f) * data["v"] for key, data in jets.items()}
        return np.count_nonzero(scores[name] >= np.sort(scores["b"])[-3000])

    best = min(steps, key=lambda f: passing("c", f))
    (for_charm,) = (text for text in texts if f"rejection 1/ε_b of c is highest at f = {best:g}." in text)
    more, less = map(int, re.search(r"c by .*\((\d+)% more\) and light by .*\((\d+)% less\)", for_charm).groups())
    changes = [100 * (passing(name, 0.5) / passing(name, best) - 1) for name in ("c", "light")]
    assert [more, -less] == pytest.approx(changes, abs=2)
    skipped = [f for f in steps if passing("light", f) < 25]
    (for_light,) = (text for text in texts if "rejection 1/ε_b of light is highest" in text)
    assert f"leaving out {len(skipped)} of the 11 steps (0 to {skipped[-1]:g}), where too few entries" in for_light


YEARS = ("tt_2016", "tt_2017", "tt_2018")


@pytest.mark.parametrize(
    ("samples", "codes"),
    [
        ([{"name": name, "group": "tt"} for name in ("early", "late")], {"luminosity_repeated"}),
        ([{"name": name, "cross_section": 1 + at} for at, name in enumerate(YEARS)], {"luminosity_repeated"}),
        ([{"name": name, "group": "tt", "luminosity": 45 + at} for at, name in enumerate(YEARS)], set()),
        ([{"name": f"part{at}", "group": "V", "cut": f"(d0 > 0) == {at}"} for at in range(2)], set()),
        ([{"name": f"slice{at}", "group": "QCD", "cross_section": 1 + at} for at in range(2)], set()),
        ([{"name": f"tt{at}", "group": "tt", "luminosity": size} for at, size in enumerate((138, 60, 78))], set()),
        ([{"name": "tt", "luminosity": 60}], {"luminosities_differ"}),
    ],
)
def test_a_luminosity_that_is_counted_for_each_year_is_pointed_out(samples, codes):
    sides, keys = equal_scores(1), {"cross_section": 1, "sum_of_weights": 3000}
    background = [equal_scores(1, seed)["background"] | keys | sample for seed, sample in enumerate(samples)]
    results = run(
        {"signal": sides["signal"] | keys, "background": background, "luminosity": 138, "discriminants": "d0"}
    )
    assert {code for code in jobs.codes(results) if code.startswith("lumin")} == codes
