"""The configuration: YAML or a dict in, frozen and fully resolved models out."""

from heppr.config.load import load_config, schema
from heppr.config.model import Config
from heppr.config.plots import Plots
from heppr.config.samples import Friend, Sample, SumOfWeights, Train
from heppr.config.studies import Discriminant, Metrics, Optimize, Split, Variation, Versus, WorkingPoint

__all__ = [
    "Config",
    "Discriminant",
    "Friend",
    "Metrics",
    "Optimize",
    "Plots",
    "Sample",
    "Split",
    "SumOfWeights",
    "Train",
    "Variation",
    "Versus",
    "WorkingPoint",
    "load_config",
    "schema",
]
