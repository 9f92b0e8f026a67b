"""Units in the titles, the words that stay without remarks, and which figures are drawn by default."""

from collections import Counter

import numpy as np
import pytest
from matplotlib.figure import Figure
from plot.drawing import (
    analysis_of,
    classes,
    drawn_texts,
    events,
    inspect,
    questions,
    regression,
    search,
    sheets_of,
)

from heppr import plot
from heppr.drawing.frame import Frame
from heppr.drawing.panel import Look, is_empty
from heppr.drawing.text import symbol
from heppr.metrics.intervals import Band

MASS = {"expression": "mass", "label": "Mass [GeV]"}


def texts(configuration):
    return inspect(analysis_of(configuration), lambda figure: [each for each, _ in drawn_texts(figure)])


def test_a_residual_has_the_targets_unit_and_the_reference_only_its_label():
    label = "A long name for a prediction"
    predictions = [{"name": "a", "expression": "mass + 20 + 5 * x", "label": label}, "mass + 9 * y"]
    kinds = ["residual", "residual_median", "residual_resolution", "response_median"]
    plots = {"figures": kinds, "binning": {"residual": {"range": [-16, 16], "bins": 8}}}
    found = texts(regression(target_label="Energy [GeV]", predictions=predictions, reference="a", plots=plots))
    assert "Fraction of entries / 4 GeV" in found["residual"]
    assert [sum(each.endswith("[GeV]") for each in found[kind]) for kind in kinds] == [1, 2, 2, 1]
    assert {label, f"Ratio to {label}"} <= set(found["response_median"])


def test_contents_are_per_unit_of_the_variable():
    found = texts(
        search(
            reweight={"to": "sig", "variables": [MASS | {"edges": [0, 50, 200, 2000]}]},
            plots={"figures": "reweight"},
        )
    )
    assert "Fraction of entries / GeV" in found["reweight"]
    data = {"data": events(7, 0), "blind": False}
    found = analysis_of(search(observed=data, variables=MASS | {"bins": 4, "range": [0, 200]}))
    ax = Figure().subplots()
    plot.agreement(found, "mass", ax=ax)
    assert ax.get_ylabel() == "Events / 50 GeV"


def test_without_remarks_a_figure_still_says_what_it_is_of():
    kinds = ["versus_flat", "versus_rejection", "correlations"]
    found = texts(questions(variables=["mass", "u"], plots={"figures": kinds, "remarks": False}))
    assert any(each.startswith("loose, flat") for each in found["versus_flat"])
    assert "loose" in found["versus_rejection"]
    assert any("correlation [%]" in each for each in found["correlations"])
    found = texts(classes(3) | {"plots": {"figures": "confusion_purity", "remarks": False}})
    assert any(each.startswith("Purity") for each in found["confusion_purity"])


def test_a_groups_parameter_has_its_name_and_unit_in_the_legend():
    scores = [
        {"name": f"d{n}", "expression": f"x + {n} * y", "group": "Net", "parameter": 1 + n // 2} for n in range(4)
    ]
    found = texts(search(discriminants=scores, parameter_label="$m$ [TeV]", plots={"figures": "roc"}))
    assert {f"Net, $m$ = {each} TeV (median of 2, 68% band)" for each in (1, 2)} <= set(found["roc"])


def test_each_region_has_its_share_of_the_default_figures():
    regions = [{"name": name, "cut": f"u > {n / 4}"} for n, name in enumerate("ABC")]
    scores = [{"name": f"d{n}", "expression": f"x + {n} * y"} for n in range(6)]
    sheets = sheets_of(analysis_of(search(discriminants=scores, regions=regions)))
    counts = Counter(sheet.region for sheet in sheets)
    assert sorted(counts) == ["A", "B", "C"]
    assert min(counts.values()) >= 3


@pytest.mark.parametrize(("other", "is_drawn"), [("x + y / 4", True), ("1 / (1 + exp(-x))", False)])
def test_scores_share_an_axis_by_default_only_if_they_share_a_range(other, is_drawn):
    sheets = sheets_of(analysis_of(search(discriminants=["x", other], reference="x")))
    assert any(each.kind == "taggers" for each in sheets) == is_drawn


@pytest.mark.parametrize(("x", "empty"), [([1.0], True), ([1.0, 1.0], True), ([0.5, 1.0], False)])
def test_a_curve_that_is_only_its_end_is_empty(x, empty):
    frame = Frame.on(Figure().subplots(), {})
    frame.main.curve("a", np.array(x), Band(*np.outer([2, 1, 3], np.ones(len(x)))), Look("black"))
    assert is_empty(frame.ax) == empty


def test_a_working_point_without_a_name_is_written_as_its_efficiency():
    points = [{"signal_efficiency": 0.7}, {"background_efficiency": 0.07, "background": "light"}, {"threshold": 1}]
    points += [{"name": "sig 10%", "signal_efficiency": 0.2}]
    kinds = ["roc", "summary", "distribution", "confusion_matrix", "versus_flat", "sculpting"]
    plots = {"figures": kinds, "options": {"roc": {"working_points": "sig 70%"}}, "dpi": 50}
    found = texts(questions(working_points=points, optimize=None, variations=[], plots=plots))
    signal, background = symbol("signal_efficiency"), symbol("background_efficiency")
    assert [kind for kind in kinds if f"{signal} = 70%" not in " ".join(found[kind])] == []
    assert {f"{signal} = 70%", f"{background}(light) = 7%", "cut 1", "sig 10%"} <= set(found["distribution"])


def test_a_cut_that_ties_keep_from_its_efficiency_is_written_as_a_bound():
    points = [{"signal_efficiency": 0.7}, {"background_efficiency": 0.05}]
    configuration = search(discriminants="floor(x)", working_points=points, plots={"figures": "distribution"})
    bounds = {f"{symbol('signal_efficiency')} ≥ 70%", f"{symbol('background_efficiency')} ≤ 5%"}
    assert bounds <= set(texts(configuration)["distribution"])


def test_a_category_edge_near_one_is_not_written_as_one():
    saturated = {"name": "net", "expression": "1 / (1 + exp(-5 * x))"}
    plots = {"figures": ["fitted_bins", "yields"]}
    analysis = analysis_of(search(discriminants=[saturated], optimize={"categories": 3}, fit={}, plots=plots))
    edges = analysis.fit["net"]["sig"].regions[""].boundaries
    assert 0.9995 < edges[-1] < 1
    labels = plot.fitted_bins(analysis, ax=Figure().subplots()).axes[1].get_xticklabels()
    written = [float(label.get_text()) for label in labels[: len(edges)]]
    assert written == pytest.approx(edges, abs=1e-4)
    assert written[-1] < 1
    found = inspect(analysis, lambda figure: "\n".join(text for text, _ in drawn_texts(figure)))
    assert "Dashed: category edges" in found["yields"]


def test_an_efficiency_remarks_only_on_its_own_class():
    plots = {"figures": ["versus_efficiency", "versus_rejection"]}
    found = texts(search(versus=MASS | {"edges": [0, 50, 200]}, plots=plots))
    for kind, own, other in (
        ("versus_efficiency", "signal", "background"),
        ("versus_rejection", "background", "signal"),
    ):
        assert f"% of {own}" in "\n".join(found[kind])
        assert f"% of {other}" not in "\n".join(found[kind])
