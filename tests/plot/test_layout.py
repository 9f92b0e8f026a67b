"""No text is clipped, and none lies on other text or on a line."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from plot.drawing import (
    analysis_of,
    classes,
    crowded,
    drawn_texts,
    flaws,
    inspect,
    questions,
    regression,
    search,
    sheets_of,
)

import heppr
from heppr.config.plots import STYLES


@pytest.fixture(scope="module")
def kinds():
    return list(dict.fromkeys(each.kind for each in sheets_of(analysis_of(crowded(figures="all")))))


def assert_clean(configuration, kinds, **plots):
    configuration["plots"] = configuration.get("plots", {}) | {"figures": kinds, "dpi": 60} | plots
    assert inspect(analysis_of(configuration)) == {kind: [] for kind in kinds}


@pytest.mark.parametrize("position", range(len(STYLES)))
def test_eight_long_labels(position, kinds):
    # Each kind comes in one style, and the curves with their ratio panel in all.
    assert_clean(crowded(style=STYLES[position]), ["rejection", *kinds[1 + position :: len(STYLES)]])


def test_ten_classes():
    assert_clean(classes(10, "A long label for class {}"), ["confusion_matrix", "confusion_purity", "rejection"])


def test_regression():
    assert_clean(regression(), ["response", "residual_median", "response_resolution"], style="ATLAS", text="Internal")


def test_a_given_size_is_kept():
    plots = {"size": [3.4, 3.2], "style": "CMS", "text": "Simulation Preliminary", "energy": 13.6}
    analysis = analysis_of(questions(luminosity=138, plots=plots | {"figures": ["rejection", "confusion_matrix"]}))
    for size, found in inspect(analysis, lambda figure: (figure.get_size_inches(), flaws(figure))).values():
        assert (list(size), found) == ([3.4, 3.2], [])


SIGNAL, BACKGROUND = np.random.default_rng(0).normal([[2], [0]], 1, (2, 500))
ODD = [np.nan] * 20 + [np.inf] * 10 + [-np.inf] * 10 + [-999] * 50
HARD = {
    "not finite": (np.append(SIGNAL, ODD), np.append(BACKGROUND, ODD)),
    "only infinite": ([np.inf] * 9, [-np.inf] * 9),
    "one entry": ([1.0], [0.0]),
    "constant": ([3.0] * 50, [3.0] * 50),
    "perfect": (SIGNAL + 20, BACKGROUND),
    "narrow": (1e9 + SIGNAL / 1e3, 1e9 + BACKGROUND / 1e3),
    "huge": (1e300 * SIGNAL, 1e300 * BACKGROUND),
    "at the last digit": (1e15 + SIGNAL, 1e15 + BACKGROUND),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_scores(name):
    signal, background = ({"data": {"x": np.array(each)}} for each in HARD[name])
    configuration = {
        "signal": signal,
        "background": background,
        "discriminants": "x",
        "optimize": "significance_improvement",
    }
    assert_clean(configuration, ["rejection", "yields_log", "figure_of_merit"])


def test_negative_weights_with_an_auc_above_one(reference_data):
    configuration = {
        "files": str(reference_data / "nanoAOD_2015_CMS_Open_Data_ttbar.root"),
        "tree": "Events",
        "weight": "genWeight",
        "signal": {"cut": "Jet_hadronFlavour == 5"},
        "background": {"cut": "Jet_hadronFlavour == 0"},
        "discriminants": ["Jet_btagCSVV2", "Jet_btagDeepFlavB"],
    }
    assert_clean(configuration, ["roc", "precision_recall", "summary", "distribution"])


def test_calls_add_up_and_the_label_comes_last():
    results = analysis_of(search()).discriminants
    with heppr.plot.style("ATLAS"):
        ax = Figure().subplots()
        for name, judged in results.items():
            heppr.plot.roc(judged.scan, ax=ax, label=name)
        heppr.plot.experiment_label("ATLAS", "Internal", ax=ax, energy=13)
        assert flaws(ax.figure) == []
        words = [each for each, _ in drawn_texts(ax.figure)]
    assert [words.count(each) for each in ("ATLAS", "Random classifier")] == [1, 1]
    assert len(ax.get_legend().get_texts()) == 3


def test_the_check_finds_flaws():
    ax = Figure().subplots()
    ax.plot([0, 1], [0, 1])
    for x, y, words in ((0.5, 0.5, "first"), (0.51, 0.5, "second"), (1.2, 0.2, "outside")):
        ax.text(x, y, words, ha="center", va="center")
    assert {"first on second", "a line on first", "clipped: outside"} <= set(flaws(ax.figure))
