"""Trained models as providers of columns. Each is evaluated by its own library, and no file runs code."""

from heppr.io.models.formats import is_model
from heppr.io.models.summary import describe
from heppr.io.models.trained import TrainedModel, load_model

__all__ = ["TrainedModel", "describe", "is_model", "load_model"]
