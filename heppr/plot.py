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

from heppr.drawing.curves import (
    background_rejection,
    comparison,
    mistag,
    precision_recall,
    rejection,
    roc,
    significance_improvement,
)
from heppr.drawing.distributions import distribution, yields
from heppr.drawing.frame import experiment_label
from heppr.drawing.panel import Artists
from heppr.drawing.styles import style
from heppr.drawing.subplots import on_own_axes
from heppr.errors import explaining_calls
from heppr.studies.calibration.figures import calibration
from heppr.studies.classes.figures import class_matrix
from heppr.studies.cutflow.figures import cutflow
from heppr.studies.fit.bins_figure import fitted_bins
from heppr.studies.fit.figures import impacts
from heppr.studies.groups.figures import group_improvement, group_parameter
from heppr.studies.importance.figures import importance
from heppr.studies.observed.figures import agreement
from heppr.studies.optimize.figures import figure_of_merit
from heppr.studies.overtraining.figures import overtraining
from heppr.studies.parameter.figures import (
    parameter_efficiency,
    parameter_limit,
    parameter_merit,
    parameter_significance,
)
from heppr.studies.performance.confusion_figure import confusion_matrix
from heppr.studies.performance.figures import thresholds
from heppr.studies.performance.overview import summary
from heppr.studies.rates.figures import rate, rate_efficiency
from heppr.studies.regression.figures import median, residual_overtraining, resolution, spread
from heppr.studies.reweight.figures import spectra
from heppr.studies.scan.figures import scan, scan_against_parameter
from heppr.studies.taggers.figures import probabilities, taggers
from heppr.studies.variables.figures import correlations, variable, variable_ranking
from heppr.studies.variations.figures import systematics
from heppr.studies.versus.figures import sculpting, turn_on, versus

__all__ = [
    "Artists", "agreement", "background_rejection", "calibration", "class_matrix", "comparison", "confusion_matrix",
    "correlations", "cutflow", "distribution", "experiment_label", "figure_of_merit", "fitted_bins",
    "group_improvement", "group_parameter", "impacts", "importance", "median", "mistag", "overtraining",
    "parameter_efficiency", "parameter_limit", "parameter_merit", "parameter_significance", "precision_recall",
    "probabilities", "rate", "rate_efficiency", "rejection", "residual_overtraining", "resolution", "roc", "scan",
    "scan_against_parameter", "sculpting", "significance_improvement", "spectra", "spread", "style", "summary",
    "systematics", "taggers", "thresholds", "turn_on", "variable", "variable_ranking", "versus", "yields",
]  # fmt: skip


def _adapt_to_scripts() -> None:
    """Make each function fit a script's own axes, and answer wrong arguments by saying which it takes."""
    for name in set(__all__) - {"Artists", "style"}:
        function = on_own_axes(explaining_calls(globals()[name]))
        function.__module__ = __name__
        globals()[name] = function


_adapt_to_scripts()


def __dir__() -> list[str]:
    return __all__
