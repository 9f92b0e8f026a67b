"""The functions of heppr.plot behave as matplotlib's do."""

import mplhep
import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from plot.drawing import analysis_of, flaws, questions

from heppr import HepprError, plot


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def units():
    return list(analysis_of(questions()).discriminants.values())


def legend_of(ax):
    return [each.get_text() for each in ax.get_legend().get_texts()]


@pytest.mark.parametrize("name", ["roc", "mistag", "distribution", "thresholds", "figure_of_merit", "overtraining"])
def test_line_properties(units, ax, name):
    lines = getattr(plot, name)(units[0], ax=ax, lw=4.5, alpha=0.3, color=[0, 1, 0]).lines.values()
    data = [each for each in lines if each.get_color() not in ("#666666", "#000000")]
    assert {(each.get_linewidth(), each.get_alpha(), each.get_color()) for each in data} == {(4.5, 0.3, "#00ff00")}


@pytest.mark.parametrize("function", [plot.rejection, plot.mistag, plot.comparison])
def test_rows_of_a_colormap(units, ax, function):
    rows = colormaps["viridis"]([0.1, 0.8])
    function(units, ax=ax, color=rows, label=["a", "b"])
    handles = ax.get_legend().legend_handles
    assert ([each.get_color() for each in handles[:2]], legend_of(ax)[:2]) == (list(map(to_hex, rows)), ["a", "b"])


def test_a_second_distribution_has_its_own_colours_and_entries(units, ax):
    first, second = (plot.distribution(each.scan, ax=ax, label=each.name) for each in units)
    assert len({each.get_color() for one in (first, second) for each in one.lines.values()}) == 4
    assert legend_of(ax) == ["Signal, x", "Background, x", "Signal, y", "Background, y"]
    assert ax.get_xlabel() == "Discriminant"
    assert ax.get_xlim()[1] >= max(one.lines["signal"].get_xdata().max() for one in (first, second))


def test_a_scripts_own_line_keeps_its_colour_and_its_entry(units, ax):
    (own,) = ax.plot([0, 1], [1, 1], label="mine")
    line = plot.roc(units[0], ax=ax).lines["x"]
    assert (to_hex(own.get_color()) != line.get_color(), "mine" in legend_of(ax)) == (True, True)


def test_the_label_leaves_a_scripts_legend_alone(units, ax):
    plot.roc(units, ax=ax)
    legend = ax.legend(title="Mine", loc="lower right")
    plot.experiment_label("ATLAS", "Internal", ax=ax)
    assert ax.get_legend() is legend


def test_the_legend_keeps_clear_of_mplheps_label(units):
    with plot.style("ATLAS"):
        ax = Figure().subplots()
        mplhep.atlas.label("Work in progress, and long", ax=ax)
        plot.rejection(units[0], ax=ax, y_range=(1, 1e7), note="A note")
        assert flaws(ax.figure) == []


def test_edges_as_an_array(units, ax):
    line = plot.distribution(units[0].scan, ax=ax, binning=np.array([0.0, 1, 2])).lines["signal"]
    assert np.unique(line.get_xdata()) == pytest.approx([0, 1, 2], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("roc", {"working_points": [0.7]}, "no working point '0.7'"),
        ("roc", {"color": ["r", "g"]}, "2 colours for 1"),
        ("roc", {"color": {}}, "not a colour"),
        ("roc", {"lw": "wide"}, "lw: matplotlib does not take 'wide'"),
        ("roc", {"lw": 1, "linewidth": 2}, "given twice"),
        ("roc", {"xlim": (0, 1)}, "called 'x_range'"),
        ("roc", {"x_range": 3}, "Give a list of numbers"),
        ("roc", {"ratio_range": (0, 2)}, "no effect"),
        ("roc", {"min_entries": 5}, "no effect"),
        ("roc", {"ax": Figure()}, "not Figure"),
        ("confusion_matrix", {"lw": 2}, "no effect"),
        ("summary", {"y_scale": "log"}, "no effect"),
    ],
)
def test_mistakes(units, ax, name, options, words):
    with pytest.raises(HepprError, match=words):
        getattr(plot, name)(units[0], **{"ax": ax} | options)


def test_a_matrix_takes_no_second_call(units, ax):
    plot.confusion_matrix(units[0], ax=ax)
    with pytest.raises(HepprError, match="leaves no room"):
        plot.confusion_matrix(units[1], ax=ax)
