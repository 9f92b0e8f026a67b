"""The pieces that the figures of several studies are made of."""

import numpy as np
from matplotlib.figure import Figure

from heppr import CutScan, plot
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.traces import trace


def test_purity_is_not_drawn_where_it_rests_on_a_few_entries():
    rng = np.random.default_rng(1)
    signal, background = rng.normal(0, 1, 2000), rng.normal(0, 1, 2000)
    curve = trace(CutScan.from_arrays(signal=signal, background=background), "signal_efficiency", "purity", 100)
    tightest = np.mean(signal >= np.sort(background)[-100])
    assert abs(curve.x[np.isfinite(curve.y.value)].min() - tightest) < 0.005


def test_the_axes_of_two_calls_hold_both_ranges():
    ax = Figure().subplots()
    for ends in ((0, 5), (-1, 2)):
        Frame.on(ax, {}).finish(Axis("x", ends), Axis("y", (0, 1)))
    assert ax.get_xlim() == (-1, 5)


def test_a_tiny_signal_has_its_factor_as_a_power_of_ten():
    rng = np.random.default_rng(1)
    scores = rng.normal(0, 1, 1000)
    scan = CutScan.from_arrays(signal=scores, background=scores, signal_weight=np.full(1000, 5e-9))
    line = plot.yields(scan, ax=Figure().subplots()).lines["signal"]
    assert line.get_label() == r"Signal × $\mathdefault{10^{8}}$"
