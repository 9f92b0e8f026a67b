"""Callables and fitted estimators, which Python code may give in place of a file."""

from __future__ import annotations

from threading import RLock
from typing import Any

import numpy as np

from heppr.columns import Array
from heppr.io.models.predictor import Predictor, Unusable, without_placeholders

_METHODS = ("predict_proba", "decision_function", "predict")
# Nothing says that a user's function may be called from two threads, or that two of them share no state.
_one_at_a_time = RLock()


def saved_booster(function: Any) -> bytes | None:
    """Return the file's content for a bare booster, whose own ``predict`` passes over the best iteration or names."""
    if type(function).__name__ != "Booster":
        return None
    return bytes(function.save_raw()) if hasattr(function, "save_raw") else function.model_to_string().encode()


def load(function: Any) -> Predictor:
    """Wrap a function of a matrix, an estimator, or one of an estimator's methods."""
    method, estimator = _method(function), _estimator(function)
    if hasattr(estimator, "__sklearn_tags__"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(estimator)
        except NotFittedError:
            raise Unusable("It is not fitted yet.") from None
    names = [str(name) for name in getattr(estimator, "feature_names_in_", ())]

    def predict(matrix: Array) -> Array:
        table: Any = matrix
        if names:
            import pandas

            table = pandas.DataFrame(matrix, columns=names, copy=False)
        with _one_at_a_time:
            # A copy, since the function may fill the same array again.
            return np.array(method(table))

    return Predictor(
        type(estimator).__name__,
        predict,
        getattr(estimator, "n_features_in_", None),
        without_placeholders(names, "Column_"),
        replaces_spaces=type(estimator).__module__.startswith("lightgbm"),
        is_classifier=getattr(method, "__name__", "") == "predict_proba",
        block=2**16,
        keeps_shape=not hasattr(estimator, "n_features_in_"),
    )


def output_count(function: Any) -> int | None:
    """Return the number of outputs, if it is known without a call."""
    classes = len(getattr(_estimator(function), "classes_", ()))
    method = getattr(_method(function), "__name__", "")
    return (
        classes if (method == "predict_proba" and classes) or (method == "decision_function" and classes > 2) else None
    )


def _estimator(function: Any) -> Any:
    return getattr(function, "__self__", function)


def _method(function: Any) -> Any:
    method = next((getattr(function, name) for name in _METHODS if hasattr(function, name)), function)
    if not callable(method):
        raise Unusable(f"It is a {type(function).__name__}, and neither a function nor a fitted estimator.")
    return method
