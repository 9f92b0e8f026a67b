"""A trigger's figures and the bins of a fit, at one column's width."""

import numpy as np
import pytest
from plot.drawing import analysis_of, events, inspect, search, sheets_of

from heppr.drawing.text import font_size


def trigger(sign=1, **keys):
    side = "high" if sign > 0 else "low"
    return {
        "signal": {"data": events(1, 4)},
        "background": {"data": events(2, 0), "rate": 1000},
        "discriminants": {"name": "x", "expression": f"{sign} * x", "signal_is": side, "label": "Network $p_T$ [GeV]"},
        "working_points": [{"rate": 50}],
    } | keys


@pytest.mark.parametrize("sign", [1, -1])
def test_the_rate_fills_its_axis(sign):
    def share(figure):
        x, y = max((line.get_xydata() for line in figure.axes[0].lines), key=len).T
        return np.ptp(x[np.isfinite(y)]) / np.ptp(figure.axes[0].get_xlim())

    assert 0.9 < inspect(analysis_of(trigger(sign, plots={"figures": "rate"})), share)["rate"] < 1.01


def test_a_turn_on_legend_with_a_long_label_keeps_its_size():
    def scale(figure):
        size = figure.axes[0].get_legend().get_texts()[0].get_fontsize()
        return size / font_size("legend.fontsize")

    versus = {"expression": "x + y / 4", "label": "True [GeV]", "bins": 28, "range": [-2, 7], "signal_only": True}
    assert inspect(analysis_of(trigger(versus=versus, plots={"figures": "turn_on"})), scale) == {"turn_on": 1}


def test_the_bins_of_two_regions_are_no_wider_than_other_figures():
    regions = [{"name": "SR", "cut": "u < 0.5"}, {"name": "CR", "cut": "u >= 0.5", "control": True}]
    fit = {"edges": [-5, 0, 1, 7]}
    analysis = analysis_of(search(discriminants="x", regions=regions, fit=fit, plots={"figures": "fitted_bins"}))
    assert [sheet.stretch[0] for sheet in sheets_of(analysis)] == [1]
