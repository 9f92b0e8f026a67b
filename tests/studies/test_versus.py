"""Flat working points, and paired ratios in bins of a variable."""

import jobs
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from plot.drawing import drawn_texts, inspect

import heppr
from heppr.gather.answers import region_tables
from heppr.studies.versus.findings import findings

EDGES = [0, 50, 100, 150]


def sample(rng, size, shift, slope=0.0):
    pt, latent = rng.uniform(0, 150, size), rng.normal(shift, 1, size)
    scores = {"old": latent + rng.normal(0, 0.4, size) + slope * pt, "new": latent + slope * pt, "blind": latent}
    return {"data": scores | {"pt": pt, "w": rng.lognormal(0, 0.3, size)}}


def tagging(seed=0, size=30_000, **keys):
    rng = np.random.default_rng(seed)
    return {
        "signal": {"name": "b", **sample(rng, size // 3, 2)},
        "background": [
            {"name": "light", **sample(rng, size, 0, 0.008)},
            {"name": "charm", **sample(rng, size // 3, 0.8, 0.002)},
        ],
        "weight": "w",
        "discriminants": ["old", "new", "blind"],
        "reference": "old",
        "working_points": [
            {"name": "loose", "signal_efficiency": 0.7},
            {"name": "mistag", "background_efficiency": 0.02, "background": "light"},
            {"name": "all", "background_efficiency": 0.1},
        ],
        "versus": {"name": "pt", "edges": EDGES, "label": "$p_T$ [GeV]"},
    } | keys


CONFIG = tagging()
DATA = {each["name"]: each["data"] for each in (CONFIG["signal"], *CONFIG["background"])}


@pytest.fixture(scope="module")
def analysis():
    return jobs.analyse(CONFIG)


def efficiencies(names, score, thresholds):
    pt, weight, values = (np.concatenate([DATA[name][key] for name in names]) for key in ("pt", "w", score))
    passes = values >= np.broadcast_to(thresholds, 3)[np.digitize(pt, EDGES) - 1]
    return np.histogram(pt, EDGES, weights=weight * passes)[0] / np.histogram(pt, EDGES, weights=weight)[0]


@pytest.mark.parametrize(
    ("at", "held", "target"), [(0, ["b"], 0.7), (1, ["light"], 0.02), (2, ["light", "charm"], 0.1)]
)
def test_flat_holds_the_efficiency_that_defines_the_point(analysis, at, held, target):
    unit = analysis.discriminants["new"]
    thresholds = unit.versus["pt"].points[at].flat.thresholds
    reached = efficiencies(held, "new", thresholds)
    np.testing.assert_allclose(reached, target, rtol=0.03)
    assert (reached >= target).all() if held == ["b"] else (reached <= target).all()
    for one, names in ((unit, ["light", "charm"]), *((each, [name]) for name, each in unit.by_background.items())):
        flat = one.versus["pt"].points[at].flat
        assert flat.thresholds.tolist() == thresholds.tolist()
        np.testing.assert_allclose(flat.background_efficiency.value, efficiencies(names, "new", thresholds))
        np.testing.assert_allclose(flat.signal_efficiency.value, efficiencies(["b"], "new", thresholds))


def test_ratios_at_one_cut_equal_the_entries_and_are_paired(analysis):
    own, other = (analysis.discriminants[name].by_background["light"].versus["pt"].points[0] for name in ("new", "old"))
    ratio, light = own.comparison.fixed.inverse_background_efficiency, DATA["light"]
    first, second = efficiencies(["light"], "new", own.threshold), efficiencies(["light"], "old", other.threshold)
    np.testing.assert_allclose(ratio.value, second / first)
    bins = np.digitize(light["pt"], EDGES) - 1
    terms = (light["new"] >= own.threshold) / first[bins] - (light["old"] >= other.threshold) / second[bins]
    sigma = np.sqrt(np.bincount(bins, (light["w"] * terms) ** 2)) / np.bincount(bins, light["w"])
    np.testing.assert_allclose(np.log(ratio.high / ratio.value), sigma, rtol=0.35)
    assert other.comparison is None
    assert np.isnan(own.comparison.flat.signal_efficiency.value).all()
    rows = [row for row in region_tables(analysis)["versus_comparison"].rows if str(row["background"]) == "light"]
    assert rows[1]["inverse_background_efficiency_ratio"] == ratio[1]


def test_flat_ratios_match_the_spread_of_toys():
    rows = []
    for seed in range(40):
        config = tagging(seed, 6000, discriminants=["old", "new"])
        config["background"] = config["background"][:1]
        config["working_points"] = [{"signal_efficiency": 0.8}, {"background_efficiency": 0.1}]
        first, second = (each.comparison.flat for each in jobs.analyse(config).discriminants["new"].versus["pt"].points)
        bands = first.inverse_background_efficiency, second.signal_efficiency
        rows.append([np.log([each.value, each.high / each.value]) for each in bands])
    values, widths = np.moveaxis(rows, 2, 0)
    np.testing.assert_allclose((widths.mean(axis=0) / values.std(axis=0, ddof=1)).mean(axis=1), 1, rtol=0.25)


def test_the_ratio_panel_is_paired_and_a_flat_mistag_shows_the_signal(analysis):
    units = [analysis.discriminants[name] for name in ("old", "new")]
    artists = heppr.plot.versus(units, point="mistag", flat=True, ax=Figure().subplots())
    expected = units[1].versus["pt"].points[1].comparison.flat.signal_efficiency
    assert artists.axes[0].get_ylabel().startswith("b efficiency")
    bars = np.array(artists.bands["new ratio"].get_segments())[..., 1]
    np.testing.assert_allclose(bars.T, [expected.low, expected.high])
    assert "old ratio" not in artists.bands


def test_a_signal_only_variable_gives_the_same_signal_efficiency(analysis):
    alone = jobs.analyse(CONFIG | {"versus": CONFIG["versus"] | {"signal_only": True}})
    both = (job.discriminants["new"].versus["pt"].points for job in (alone, analysis))
    for point, with_background in zip(*both, strict=True):
        found = point.fixed.signal_efficiency
        np.testing.assert_allclose(found.value, efficiencies(["b"], "new", point.threshold))
        np.testing.assert_allclose(found.high, with_background.fixed.signal_efficiency.high)
        assert np.isnan(point.fixed.background_efficiency.value).all()


def test_the_note_gives_the_largest_share_outside_the_bins():
    config = tagging(size=3000, versus={"name": "x", "expression": "blind", "edges": [-1, 0, 1]})
    found = jobs.analyse(config)
    ax = Figure().subplots()
    heppr.plot.versus(list(found.discriminants["new"].by_background.values()), ax=ax)
    charm = config["background"][1]["data"]
    share = np.average(np.abs(charm["blind"]) > 1, weights=charm["w"])
    words = " ".join(text.get_text() for text in ax.findobj(Text))
    assert f"Outside the bins: up to {share:.1%} of background" in words


def test_two_points_on_the_same_axes_are_told_apart(analysis):
    ax = Figure().subplots()
    lines = [
        heppr.plot.versus(analysis.discriminants["new"], point=each, ax=ax).lines["new"] for each in ("loose", "all")
    ]
    assert lines[0].get_color() != lines[1].get_color()
    assert [each.get_text() for each in ax.get_legend().get_texts()] == ["new, loose", "new, all"]


@pytest.mark.parametrize("remarks", [True, False])
def test_the_sculpting_figure_has_units_and_its_test_unless_remarks_are_off(remarks):
    found = jobs.analyse(tagging(size=6000, plots={"figures": "sculpting", "remarks": remarks}))
    text = " ".join(words for words, _ in inspect(found, drawn_texts)["sculpting"])
    assert "Fraction of entries / 50 GeV" in text
    assert [words in text for words in ("JSD", "$p$ < 0.0005", "Before any cut", "after cuts")] == [remarks] * 4


def test_findings_tell_a_sculpting_score_from_one_that_is_blind(analysis):
    text = " ".join(each.text for each in findings(analysis))
    assert "Cuts on new sculpt the background's spectrum in pt" in text
    assert "Cuts on blind show no significant sculpting" in text
    assert "the ε_s of new shows no significant change over 3 bins" in text


def test_the_table_has_short_cuts_that_select_the_same_entries_and_marks_bins_with_few():
    config = tagging(size=4000)
    analysis, samples = jobs.analyse(config), [config["signal"], *config["background"]]
    table, unit = region_tables(analysis)["versus"], analysis.discriminants["new"]
    rows = [row for row in table.rows if (str(row["discriminant"]), row["working_point"]) == ("new", "mistag")]
    exact, light = unit.versus["pt"].points[1], samples[1]["data"]
    scores = np.concatenate([one["data"]["new"] for one in samples])
    bins, marks = np.digitize(light["pt"], EDGES) - 1, []
    for at, row in enumerate(row for row in rows if str(row["background"]) == "light"):
        for prefix, threshold in (("", exact.threshold), ("flat_", exact.flat.thresholds[at])):
            short = row[f"{prefix}threshold"].threshold
            assert len(repr(short)) < 10
            assert (scores >= short).sum() == (scores >= threshold).sum()
            weights = light["w"][(bins == at) & (light["new"] >= threshold)]
            marks.append(weights.sum() ** 2 / (weights**2).sum() < 25)
            assert bool(row[f"{prefix}remark"]) == marks[-1]
    assert set(marks) == {True, False}
    assert any(cell.mark == "†" for cell in table.rounded["inverse_background_efficiency"])
