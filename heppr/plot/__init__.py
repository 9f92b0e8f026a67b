"""Figures for scripts. Each function draws on ``ax`` and returns its `Artists`, and none shows or saves.

Examples
--------
>>> from matplotlib.figure import Figure
>>> import heppr
>>> scan = heppr.CutScan.from_arrays(signal=[0.9, 0.8, 0.3], background=[0.7, 0.2, 0.1, 0.1])
>>> with heppr.plot.style("ATLAS"):
...     ax = Figure().subplots()
...     artists = heppr.plot.rejection(scan, ax=ax, label="GNN", x_range=(0.5, 1))
...     _ = heppr.plot.experiment_label("ATLAS", "Simulation", ax=ax, energy=13.6)
>>> ax.get_xlim() == (0.5, 1)
True
"""

from heppr.plot.curves import (
    background_rejection,
    comparison,
    mistag,
    precision_recall,
    rejection,
    roc,
    significance_improvement,
    systematics,
)
from heppr.plot.cuts import figure_of_merit, thresholds
from heppr.plot.distributions import distribution, overtraining, yields
from heppr.plot.frame import experiment_label
from heppr.plot.matrices import class_matrix, confusion_matrix
from heppr.plot.overview import summary
from heppr.plot.panel import Artists
from heppr.plot.profiles import sculpting, versus
from heppr.plot.regression import median, resolution, spread
from heppr.plot.styles import style

__all__ = [
    "Artists", "background_rejection", "class_matrix", "comparison", "confusion_matrix", "distribution",
    "experiment_label", "figure_of_merit", "median", "mistag", "overtraining", "precision_recall", "rejection",
    "resolution", "roc", "sculpting", "significance_improvement", "spread", "style", "summary", "systematics",
    "thresholds", "versus", "yields",
]  # fmt: skip
