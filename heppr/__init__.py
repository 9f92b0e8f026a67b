"""Classifier performance for particle physics: from ROOT trees to metrics, intervals and figures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from heppr.errors import ConfigError, DataError, HepprError, HepprWarning, InputError, OutputError
from heppr.version import __version__

if TYPE_CHECKING:
    from heppr import ml, plot
    from heppr.metrics.confusion import ConfusionMatrix
    from heppr.metrics.intervals import Estimate
    from heppr.metrics.points import WorkingPoint
    from heppr.metrics.scan import CutScan
    from heppr.ml.accumulator import Accumulator
    from heppr.workflow.evaluate import evaluate
    from heppr.workflow.results import Results
    from heppr.workflow.run import load, run

# Imported on first use, so that the command starts quickly and a script pays only for what it calls.
_HOMES = {
    "Accumulator": "ml.accumulator",
    "ConfusionMatrix": "metrics.confusion",
    "CutScan": "metrics.scan",
    "Estimate": "metrics.intervals",
    "Results": "workflow.results",
    "WorkingPoint": "metrics.points",
    "evaluate": "workflow.evaluate",
    "load": "workflow.run",
    "run": "workflow.run",
}

__all__ = [
    "Accumulator", "ConfigError", "ConfusionMatrix", "CutScan", "DataError", "Estimate", "HepprError", "HepprWarning",
    "InputError", "OutputError", "Results", "WorkingPoint", "__version__", "evaluate", "load", "ml", "plot", "run",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in ("ml", "plot"):
        return import_module(f"heppr.{name}")
    if name in _HOMES:
        return getattr(import_module(f"heppr.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'heppr' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
