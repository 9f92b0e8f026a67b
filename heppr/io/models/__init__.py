"""Trained models as providers of columns. Each is checked before it is used, and no file runs code."""

from heppr.io.models.formats import is_model
from heppr.io.models.summary import describe
from heppr.io.models.trained import TrainedModel, load_model

__all__ = ["TrainedModel", "describe", "is_model", "load_model"]
