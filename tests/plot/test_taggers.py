"""The figures of a flavour tagger's study, by what their artists hold."""

import jobs
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.path import Path

from heppr import plot

EDGES = [0, 50, 100, 150]


def jets(seed, size, light, charm):
    rng = np.random.default_rng(seed)
    over_light, over_charm = rng.normal(light, 1, size), rng.normal(charm, 1, size)
    old = over_light + rng.normal(0, 0.8, size)
    return {"l": over_light, "c": over_charm, "old": old, "pt": rng.uniform(0, 150, size)}


DATA = {"b": jets(1, 6000, 3.3, 1.5), "c": jets(2, 4000, 2, 0), "light": jets(3, 7000, 0, 0.8)}


@pytest.fixture(scope="module")
def scores():
    scan = {"name": "f", "value": 0.0, "range": [0, 1], "steps": 21}
    config = {
        "signal": {"name": "b", "label": "$b$-jets", "data": DATA["b"]},
        "background": [
            {"name": "c", "label": "$c$-jets", "data": DATA["c"]},
            {"name": "light", "label": "Light jets", "data": DATA["light"]},
        ],
        "discriminants": [{"name": "new", "expression": "(1 - f) * l + f * c", "scan": scan}, "old"],
        "reference": "old",
        "working_points": [{"signal_efficiency": 0.7}],
        "versus": {"name": "pt", "edges": EDGES},
    }
    return list(jobs.analyse(config).discriminants.values())


def drawn(line):
    points = line.get_xydata()
    return points[np.isfinite(points).all(axis=1)]


def passing(flavour, score):
    """Which jets of a flavour pass the cut that keeps 70% of the b-jets."""
    return DATA[flavour][score] >= np.quantile(DATA["b"][score], 0.3)


def test_a_ratio_goes_as_far_as_both_curves(scores):
    assert 10 < passing("light", "l").sum() < 25
    lines = plot.comparison(scores, ax=Figure().subplots()).lines
    for flavour in ("c", "light"):
        start = max(drawn(lines[f"{name} {flavour}"])[0, 0] for name in ("new", "old"))
        assert start <= drawn(lines[f"new {flavour} ratio"])[0, 0] < start + 0.0101
    expected = passing("light", "old").sum() / passing("light", "l").sum()
    assert np.interp(0.7, *drawn(lines["new light ratio"]).T) == pytest.approx(expected, rel=0.01)


def test_versus_has_a_ratio_in_each_bin_that_has_both_points(scores):
    artists = plot.versus([score.by_background["light"] for score in scores], ax=Figure().subplots())
    new, old = (np.histogram(DATA["light"]["pt"][passing("light", score)], EDGES)[0] for score in ("l", "old"))
    assert 0 < new.min() < 10
    assert artists.lines["new ratio"].get_ydata() == pytest.approx(old / new, rel=0.02)
    low, high = np.array(artists.bands["new ratio"].get_segments())[..., 1].T
    assert np.log(high / low) / 2 == pytest.approx(np.sqrt(1 / new + 1 / old), rel=0.4)


def test_the_band_of_a_scan_that_turns_back_holds_its_curve_and_never_crosses_itself(scores):
    artists = plot.scan(scores[0], "c", "light", "sig 70%", ax=Figure().subplots())
    curve = drawn(artists.lines["new"])
    assert set(np.sign(np.diff(curve[:, 0]))) >= {-1, 1}
    polygons = artists.bands["new"].get_paths()[0].to_polygons()
    for corners in polygons:
        x, y = np.diff(corners, axis=0).T
        assert (x * np.roll(y, -1) - y * np.roll(x, -1) > -1e-6).all()  # it only turns left
    assert np.any([Path(corners).contains_points(curve) for corners in polygons], axis=0).all()


def test_colours_tell_flavours_apart_as_in_the_distribution_and_dashes_taggers(scores):
    lines = plot.taggers(scores, ax=Figure().subplots()).lines
    alone = plot.distribution(scores[0], ax=Figure().subplots()).lines
    for flavour in DATA:
        assert {to_hex(lines[f"{name} {flavour}"].get_color()) for name in ("new", "old")} == {
            to_hex(alone[flavour].get_color())
        }
        assert [lines[f"{name} {flavour}"].is_dashed() for name in ("new", "old")] == [True, False]


def test_titles_are_english_and_have_no_index_that_reads_as_a_flavour(scores):
    axes = plot.rejection([score.by_background["light"] for score in scores], ax=Figure((9, 9)).subplots()).axes
    assert axes[-1].get_xlabel() == r"$b$-jet efficiency $\varepsilon_\mathrm{sig}$"
    assert axes[0].get_ylabel() == r"Light-jet rejection $1/\varepsilon_\mathrm{bkg}$"
    ax = plot.scan(scores[0], "c", "light", "sig 70%", ax=Figure().subplots()).axes[0]
    assert ax.get_xlabel() == r"$c$-jet rejection $1/\varepsilon_\mathrm{bkg}$"


def test_a_comparison_starts_where_its_curves_do_and_shows_the_working_point(scores):
    artists = plot.comparison(scores, ax=Figure().subplots())
    starts = [drawn(artists.lines[f"{name} {flavour}"])[0, 0] for name in ("new", "old") for flavour in ("c", "light")]
    low, high = artists.axes[0].get_xlim()
    assert 0 < low < 0.7 < high == 1
    assert sum(start < low + 0.1 for start in starts) >= 2


@pytest.mark.parametrize("form", [list, np.array])
def test_taggers_take_bare_edges_as_a_distribution_does(scores, form):
    edges = [-2.0, 0.0, 1.0, 4.0]
    line = plot.taggers(scores, ax=Figure().subplots(), binning=form(edges)).lines["old c"]
    counts = np.histogram(DATA["c"]["old"], edges)[0]
    assert np.unique(line.get_xdata()).tolist() == edges
    assert line.get_ydata()[::2] == pytest.approx(counts / np.diff(edges) / len(DATA["c"]["old"]), rel=0.01)
