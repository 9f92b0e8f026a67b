"""LightGBM's text files."""

from __future__ import annotations

import re

import numpy as np

from heppr.io.faults import needing
from heppr.io.models.predictor import Predictor, Unusable, check_categories, without_placeholders


def load(content: bytes) -> Predictor:
    """Load what ``save_model`` wrote, which by default ends at the best iteration."""
    with needing("lightgbm", "lightgbm"):
        import lightgbm

    text = content.decode().replace("\r\n", "\n")
    if "\nend of trees" not in text:
        raise Unusable("It is cut off before the end of its trees.")
    # With the sizes, LightGBM parses the trees on threads, where a fault in one of them aborts the process.
    booster = lightgbm.Booster(model_str=re.sub(r"\ntree_sizes=.*", "", text, count=1))
    check_categories(booster.pandas_categorical or [])
    objective = re.search(r"\nobjective=(\S+)", text)
    return Predictor(
        f"LightGBM, {objective[1] if objective else 'custom objective'}, {booster.current_iteration()} rounds",
        lambda matrix: np.asarray(booster.predict(matrix, num_threads=1)),
        booster.num_feature(),
        without_placeholders(booster.feature_name(), "Column_"),
    )
