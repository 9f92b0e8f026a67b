"""Figures in a script's own subplots, at the width of a paper's column."""

from contextlib import nullcontext

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from plot.drawing import analysis_of, drawn_texts, flaws, questions

from heppr import plot

COLUMN = 3.4


@pytest.fixture(scope="module")
def analysis():
    return analysis_of(questions(optimize=None))


@pytest.fixture
def scores(analysis):
    return list(analysis.discriminants.values())


def words_of(figure):
    return " ".join(" ".join(words.split()) for words, _ in drawn_texts(figure))


def inches(ax):
    return ax.bbox.size / ax.figure.dpi


@pytest.mark.parametrize(("style", "layout"), [("ATLAS", "constrained"), ("CMS", None), (None, None)])
def test_a_comparison_keeps_its_panels_legend_and_titles_in_one_column(scores, style, layout):
    with plot.style(style) if style else nullcontext():
        figure = Figure(figsize=(COLUMN, 3.4), layout=layout)
        artists = plot.comparison(scores, ax=figure.subplots())
        plot.experiment_label(style or "ATLAS", "Simulation", ax=artists.axes[0], energy=13)
        assert flaws(figure) == []
        for words in ("Simulation", "Background rejection", "sig efficiency", "charm ratio", "Ratio to x"):
            assert words in words_of(figure)
    main, *ratios = map(inches, artists.axes)
    assert main[0] > 2.3
    assert main[1] > 1
    assert [ratio[1] / main[1] for ratio in ratios] == pytest.approx([0.3, 0.3], rel=0.01)


def test_four_subplots_with_ratio_panels_and_a_legend_below_do_not_collapse(scores):
    with plot.style("ATLAS"):
        figure = Figure(figsize=(COLUMN, 4), layout="constrained")
        axes = figure.subplots(2, 2).ravel()
        plot.rejection(scores, ax=axes[0], legend="below")
        plot.roc(scores, ax=axes[1])
        plot.versus(scores, ax=axes[2])
        plot.distribution(scores[0], ax=axes[3])
        assert flaws(figure) == []
    assert np.min([inches(ax) for ax in axes]) > 0.6
    assert all(ax.get_legend() for ax in axes)


def test_text_and_margins_that_a_script_chose_stay(scores):
    with plot.style(size=(COLUMN, 3), rcparams={"font.size": 9}):
        figure = Figure()
        figure.subplots_adjust(left=0.02)
        ax = figure.subplots()
        plot.roc(scores, ax=ax)
    assert figure.subplotpars.left == 0.02
    assert ax.get_xticklabels()[0].get_size() == 9


def test_the_names_of_ticks_outlast_a_new_arrangement():
    with plot.style("CMS"):
        figure = Figure(figsize=(COLUMN, 3), layout="constrained")
        fit = analysis_of(questions(discriminants=["x"], reference=None)).fit["x"]["sig"]
        ax = plot.impacts(fit, ax=figure.subplots()).axes[0]
        plot.experiment_label("CMS", ax=ax)
        assert flaws(figure) == []
    assert "tilt" in [label.get_text() for label in ax.get_yticklabels()]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        r"Rise of the limit $\mu_{95}$",
        "Loss of significance $Z$",
    ]


def test_a_label_without_room_at_the_top_takes_another_corner_and_no_box(scores):
    with plot.style("ATLAS"):
        figure = Figure(layout="constrained")
        ax = plot.background_rejection(scores, ax=figure.subplots(), y_range=(0, 1), remarks=False).axes[0]
        plot.experiment_label("ATLAS", "Simulation", ax=ax, energy=13)
        assert flaws(figure) == []
        box = dict(drawn_texts(figure))["ATLAS"]
    assert all(ax.bbox.contains(*corner) for corner in box.corners())
    assert not [patch for patch in ax.patches if isinstance(patch, Rectangle)]
