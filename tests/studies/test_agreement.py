"""What the comparison with the data finds, says and marks."""

import re

import jobs
import numpy as np
import pytest
from matplotlib.figure import Figure

from heppr.gather.answers import tables_of
from heppr.studies.observed.figures import agreement
from heppr.studies.observed.findings import findings
from heppr.studies.observed.results import across_regions

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")


def events(size, seed, more=()):
    rng = np.random.default_rng(seed)
    return {"x": rng.random(size + len(more)), "m": np.append(rng.uniform(0, 4, size), more)}


def run(data, blind=False, **keys):
    config = {
        "signal": {"data": events(500, 0), "scale": 0.001},
        "background": {"name": "qcd", "data": events(20_000, 1), "scale": 0.5},
        "observed": {"data": data, "blind": blind},
        "discriminants": "x",
        "variables": {"expression": "m", "bins": 6, "range": [0, 6]},
    }
    return jobs.run(config | keys, None, output=False, workers=1)


def said(analysis):
    return " ".join(finding.text for finding in findings(analysis))


@pytest.mark.parametrize(
    ("value", "place", "ends", "marker"),
    [
        (4.5, "from 4 to 5", (4, 5), None),
        (7, "at least 6", (6, None), ">"),
        (-1, "below 0", (None, 0), "<"),
        (np.nan, "NaN", (None, None), ">"),
    ],
)
def test_an_excess_is_found_named_and_marked(value, place, ends, marker):
    results = run(events(10_000, 2, [value] * 40))
    found = results["agreement"]["m"]
    assert found["p_value"] < 1e-10
    assert (found["excess"]["low"], found["excess"]["high"]) == ends
    assert f"an excess where m is {place}: 40 seen, none expected" in said(results.analysis)
    assert tables_of(results.job)["agreement"].rows[1]["excess"] == place
    drawn = agreement(results.analysis, "m", ax=Figure().add_subplot())
    if marker:
        assert drawn.lines["excess"].get_marker() == marker
    else:
        assert drawn.lines["unpredicted"].get_xdata().tolist() == [4.5]
        assert drawn.areas["excess"].axes is drawn.axes[1]


def test_a_hidden_excess_changes_nothing():
    plain = events(10_000, 2)
    more = {"x": np.append(plain["x"], [0.9] * 80), "m": np.append(plain["m"], [4.5, 7] * 40)}
    first, second = (run(data, "x > 0.8") for data in (plain, more))
    assert first["agreement"] == second["agreement"]
    assert "no significant difference" in said(second.analysis)


def test_the_declared_uncertainty_excuses_a_rate():
    data = events(11_000, 2)
    assert "differ from" in said(run(data).analysis)
    results = run(data, optimize={"background_uncertainty": 0.1})
    assert "no significant difference" in said(results.analysis)
    expected = results["agreement"]["m"]["expected"][0]
    assert expected["high"] / expected["value"] == pytest.approx(1.1, abs=0.002)


def test_a_free_background_is_judged_by_its_shape():
    keys, data = {"optimize": {"categories": 2}, "fit": {"free": "qcd"}}, events(20_000, 2)
    results = run(data, **keys)
    assert results["agreement"]["m"]["free_factors"] == pytest.approx({"qcd": 2}, rel=1e-3)
    assert results["agreement"]["m"]["ndf"] == 3
    assert "With qcd scaled to them, the visible data show no significant" in said(results.analysis)
    assert "differ from the simulation in x " in said(run(data | {"x": data["x"] ** 1.2}, **keys).analysis)


def test_regions_share_their_false_alarms():
    regions = [{"name": f"r{step}", "cut": f"floor(10 * x) == {step}"} for step in range(10)]
    background = events(20_000, 1)
    # Each region's data are its prediction, but for about 2.5 standard deviations more in the first.
    data = {name: np.append(own[::2], own[background["x"] < 0.1][:120]) for name, own in background.items()}
    one_bin = {"variables": {"expression": "m", "edges": [0, 4]}, "plots": {"binning": {"x": {"edges": [0, 1]}}}}
    first = run(data, regions=regions, **one_bin).region("r0")
    assert 0.05 / 20 < first.agreement["m"].test.p_value < 0.025
    assert "no significant difference" in said(first)
    assert "one of 20 tests needs 0.0025" in said(first)


def test_regions_without_a_prediction_say_whether_they_have_data():
    regions = [{"name": name, "cut": cut} for name, cut in {"all": "m < 4", "some": "m > 5", "none": "m < -1"}.items()]
    results = run(events(10_000, 2, [5.5] * 7), regions=regions)
    assert "but they have 7" in said(results.region("some"))
    assert "no visible data and no prediction" in said(results.region("none"))


@pytest.mark.parametrize(("factors", "differ"), [((1.5, 1.5), False), ((1.5, 0.8), True)])
def test_regions_that_ask_for_different_free_factors_are_named(factors, differ):
    low, high = (events(round(5000 * factor), seed) for seed, factor in enumerate(factors, 2))
    data = {"x": np.append(low["x"], high["x"]), "m": np.append(low["m"] / 2, 2 + high["m"] / 2)}
    regions = [{"name": "A", "cut": "m < 2"}, {"name": "B", "cut": "m >= 2"}]
    results = run(data, regions=regions, optimize={"categories": 2}, fit={"free": "qcd"})
    texts = [finding.text for finding in results.findings if "No scaling of qcd" in finding.text]
    assert len(texts) == differ
    if differ:
        assert re.search(r"A needs qcd × 1\.[45]\d?; B needs qcd × 0\.[78]", texts[0])
    else:
        in_fit = results["fit"]["x"]["signal"]["scaled_to_data"]
        assert in_fit == pytest.approx(across_regions(results.job).free_factors, rel=0.005)
        assert in_fit["qcd"] == pytest.approx(1.5, rel=0.01)


def test_the_factor_that_a_region_needs_is_that_of_its_count():
    """A peak in the score pulls the test of its distribution elsewhere. The validation region is not in this test."""
    flat, peak = events(10_000, 2), {"x": np.full(4000, 0.99), "m": np.full(4000, 1.0)}
    data = {name: np.append(flat[name], peak[name]) for name in flat}
    regions = [{"name": "A", "cut": "m < 2"}, {"name": "B", "cut": "m >= 2"}, {"name": "V", "fit": False}]
    results = run(data, regions=regions, fit={"free": "qcd", "edges": [0, 0.5, 1]})
    (text,) = (finding.text for finding in results.findings if "No scaling of qcd" in finding.text)
    seen, simulated = (np.histogram(own["m"], [0, 2, 4])[0] for own in (data, events(20_000, 1)))
    factors = {name: float(factor) for name, factor in re.findall(r"(\w) needs qcd × (\d\.?\d*)", text)}
    assert factors == pytest.approx(dict(zip("AB", seen / (0.5 * simulated), strict=True)), abs=0.005)
