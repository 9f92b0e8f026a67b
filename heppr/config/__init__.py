"""The configuration: YAML or a dict in, frozen and fully resolved models out."""

from heppr.config.json_schema import schema
from heppr.config.load import load_config
from heppr.config.model import Config, Metrics
from heppr.config.options.classifiers import ClassFolds, Classifier
from heppr.config.options.discriminants import Discriminant, Folds, Scan
from heppr.config.options.fit import FitBins, FitConfig
from heppr.config.options.models import TrainedModelConfig
from heppr.config.options.optimize import Optimize
from heppr.config.options.regions import Region
from heppr.config.options.reweight import Reweight
from heppr.config.options.variables import Variable
from heppr.config.options.variations import Variation
from heppr.config.options.versus import VersusConfig
from heppr.config.options.working_points import WorkingPointConfig
from heppr.config.plots import Plots
from heppr.config.samples import Friend, Sample, Split, SumOfWeights, Train

__all__ = [
    "ClassFolds",
    "Classifier",
    "Config",
    "Discriminant",
    "FitBins",
    "FitConfig",
    "Folds",
    "Friend",
    "Metrics",
    "Optimize",
    "Plots",
    "Region",
    "Reweight",
    "Sample",
    "Scan",
    "Split",
    "SumOfWeights",
    "Train",
    "TrainedModelConfig",
    "Variable",
    "Variation",
    "VersusConfig",
    "WorkingPointConfig",
    "load_config",
    "schema",
]
