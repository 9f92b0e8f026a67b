"""A figure tells its series apart, can be read, and does what its options say."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from plot.drawing import (
    analysis_of,
    check_options,
    classes,
    draw_all,
    drawn_texts,
    events,
    inspect,
    questions,
    regression,
    search,
)

from heppr import ConfigError, CutScan, DataError, plot
from heppr.config import load_config
from heppr.drawing.gallery import shortcomings
from heppr.drawing.text import bin_width
from heppr.gather.present import possible_sheets

SIGNAL, LIGHT = events(1, 2), events(2, 0)


@pytest.fixture
def ax():
    with plot.style():
        yield Figure().subplots()


@pytest.fixture(scope="module")
def analysis():
    return analysis_of(questions(split=None))


def words(figure):
    return [each for each, _ in drawn_texts(figure)]


def passing(sample, threshold, where=True):
    return sample["w"][(sample["x"] >= threshold) & where].sum() / (sample["w"] * where).sum()


def test_each_background_against_a_variable(analysis, ax):
    sheets = {sheet.name: sheet for sheet in possible_sheets(analysis.job)}
    threshold = analysis.discriminants["x"].point("loose")
    assert "versus_flat_by_background_mass_loose_charm" in sheets
    line = sheets["versus_rejection_by_background_mass_loose_light"].draw(ax=ax).lines["x"]
    assert line.get_ydata()[0] == pytest.approx(1 / passing(LIGHT, threshold.threshold, LIGHT["mass"] < 50))


def test_mistag_with_a_marked_working_point(analysis, ax):
    lines = plot.mistag(analysis.discriminants["x"], ax=ax, working_points="loose").lines
    threshold = analysis.discriminants["x"].point("loose").threshold
    expected = [passing(SIGNAL, threshold), passing(LIGHT, threshold)]
    assert list(lines["x light loose"].get_xydata()[0]) == pytest.approx(expected)
    assert np.interp(expected[0], *lines["x light"].get_data()) == pytest.approx(expected[1], rel=0.05)
    assert ax.get_yscale() == "log"
    assert ax.get_ylim()[0] > 1e-3


def test_a_group_against_a_variable_is_its_median(ax):
    members = [{"name": f"d{n}", "expression": f"x + {n} * y", "group": "g"} for n in range(3)]
    judged = list(analysis_of(questions(discriminants=members, reference=None)).discriminants.values())
    each = [one.versus["mass"].points[0].fixed.inverse_background_efficiency.value[0] for one in judged]
    assert plot.versus(judged, ax=ax).lines["g"].get_ydata()[0] == pytest.approx(np.median(each))


def test_backgrounds_of_one_discriminant_are_told_apart(analysis, ax):
    lines = plot.rejection(list(analysis.discriminants["y"].by_background.values()), ax=ax).lines
    assert [lines[each].get_label() for each in ("y light", "y charm")] == ["y, light", "y, charm"]
    assert lines["y light"].get_color() != lines["y charm"].get_color()


def test_no_option_is_ignored(analysis, ax):
    sources = list(analysis.discriminants.values())
    assert {"a", "b"} <= set(plot.roc(sources, ax=ax, label=["a", "b"]).lines)
    with pytest.raises(DataError, match="one label for each"):
        plot.roc(sources, ax=ax, label="a")
    with pytest.raises(ConfigError, match="Choose from x_range"):
        plot.roc(sources, ax=ax, shadow=1)
    with pytest.raises(ConfigError, match="no effect on roc"):
        check_options(load_config(search(plots={"options": {"roc": {"ratio_range": [0, 2]}}})))


def test_logits_have_no_pair_figures():
    configuration = classes(3)
    for each in configuration["classes"]:
        each["score"] = f"log({each['score']})"
    assert "rejection" not in {sheet.kind for sheet in possible_sheets(analysis_of(configuration).job)}


def test_a_small_sample(ax):
    small = {"signal": {"data": events(1, 9, 100)}, "background": {"data": events(2, 0, 30)}}
    plot.rejection(list(analysis_of(search(reference="x", **small)).discriminants.values()), ax=ax, y_range=(1, 60))
    assert {"Too few entries for a ratio", "5", "10", "20"} <= set(words(ax.figure))


def test_an_offset_goes_into_the_title(ax):
    plot.distribution(CutScan.from_arrays(signal=1e9 + SIGNAL["x"], background=1e9 + LIGHT["x"]), ax=ax)
    ax.figure.draw_without_rendering()
    assert ax.get_xlabel().endswith(r"− $\mathdefault{10^{9}}$")
    assert [float(each.get_text().replace("−", "-")) for each in ax.get_xticklabels()] == [
        each - 1e9 for each in ax.get_xticks()
    ]
    assert len(ax.get_xticks()) > 2


def test_a_sentinel_leaves_no_band_and_no_marker(ax):
    scan = CutScan.from_arrays(signal=np.append(SIGNAL["x"], [-9] * 900), background=np.append(LIGHT["x"], [-9] * 900))
    band = plot.background_rejection(scan, ax=ax, label="a").bands["a"].get_paths()[0]
    assert not band.contains_points([(0.88, y) for y in np.linspace(0.003, 1, 100)]).any()
    assert plot.rejection(scan, ax=Figure().subplots(), label="a").lines["a"].get_marker() == "None"


def test_ten_classes_stay_readable(ax):
    sources = list(analysis_of(classes(10)).multiclass.class_units.values())
    plot.roc(sources, ax=ax, note="Each class against the rest")
    assert ax.get_ylim()[1] < 1.3
    assert list(plot.distribution(sources[0], ax=Figure().subplots()).bands) == ["c0"]


def test_points_keep_clear_of_the_top(ax):
    source = next(iter(analysis_of(regression()).regression.values()))
    (line,) = plot.resolution(source, ax=ax, bands=False).lines.values()
    assert np.nanmax(line.get_ydata()) < 0.96 * ax.get_ylim()[1]


def test_a_discrete_score_gives_its_real_efficiency(ax):
    signal, background = ({"data": {"x": np.repeat([1.0, 0.0], [count, 100 - count])}} for count in (85, 20))
    plots = {"figures": ["summary", "confusion_matrix"]}
    found = analysis_of({"signal": signal, "background": background, "discriminants": "x", "plots": plots})
    assert [any("gives" in each and "85%" in each for each in one) for one in inspect(found, words).values()] == [1, 1]
    plot.distribution(found.discriminants["x"], ax=ax, binning={"range": [0, 1]})
    assert ax.get_xlim()[1] > 1.01


def test_remarks_can_be_left_out():
    found = analysis_of(questions(plots={"figures": "versus_flat", "remarks": False}), max_entries=900)
    text = " ".join(inspect(found, words)["versus_flat"])
    assert ("Partial" in text, "Working point" in text) == (True, False)


def test_a_missing_glyph_is_one_line(tmp_path):
    analysis = analysis_of(search(plots={"figures": "roc", "note": "中", "formats": "png"}))
    assert shortcomings(draw_all(analysis, tmp_path, 1, print)) == ["The figures' fonts lack '中'. Change the label."]


def test_only_short_bin_widths_are_written():
    assert [bin_width(each) for each in (0.03125, 0.025, 12.5, 1 / 3)] == ["bin", "0.025", "12.5", "bin"]
