"""From the arrays of a training script to a job: labels, scores and weights as a configuration."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heppr.columns import Array, Booleans, Floats
from heppr.errors import ConfigError, DataError, explaining_calls
from heppr.expressions import Expression
from heppr.io.memory import named_columns
from heppr.metrics.arrays import as_floats, as_numpy, as_real, as_weights
from heppr.ml.checks import check_lengths
from heppr.ml.labels import LabelColumn, as_class_list, class_positions, listed, signal_among
from heppr.workflow.results import Results
from heppr.workflow.run import run

_TRUTH, _WEIGHT, _EVENT = "y_true", "sample_weight", "event_id"


@explaining_calls
def evaluate(
    y_true: ArrayLike,
    scores: ArrayLike | Mapping[str, ArrayLike],
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    classes: Any = None,
    softmax: bool | None = None,
    data: Any = None,
    workers: int | None = None,
    **keys: Any,
) -> Results:
    """Judge scores that are in memory. This is `run` with ``output=False``, so nothing is written.

    Parameters
    ----------
    y_true
        Each entry's class. With ``predictions``, the target of a regression.
    scores
        Arrays or tensors by name, or a DataFrame. One array alone is named ``"score"``. For several classes, each has
        a column for each class.
    pos_label
        The signal's label; all others are background. It may be left out for booleans, 0 and 1, or -1 and 1.
    classes
        The class of each column, or their number. Where they are texts, `y_true` may hold their positions instead.
        Default, for more than two columns: the labels of `y_true`, sorted.
    softmax
        True if the columns of several classes are logits.
    data
        More columns by name, for the expressions in ``versus``, ``cut``, ``regions`` and so on.
    workers
        As in `run`.
    **keys
        Any keys of a configuration. ``event_id`` may be an array.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> labels = rng.integers(2, size=20_000)
    >>> results = evaluate(labels, {"new": rng.normal(1.2 * labels), "old": rng.normal(labels)}, reference="old")
    >>> round(results.discriminant("new").comparison.auc_difference.value, 2)
    0.04
    """
    _refuse_keys(keys, sample_weight)
    named = _named_scores(scores, classes)
    is_matrix = any(values.ndim > 1 for values in named.values())
    if "predictions" in keys:
        _refuse_options("a regression", pos_label=pos_label, classes=classes, softmax=softmax)
        columns, own = _regression(y_true, named, keys)
    elif classes is not None or is_matrix:
        _refuse_options("several classes", pos_label=pos_label)
        columns, own = _several_classes(LabelColumn(y_true, _TRUTH), named, classes, softmax, keys)
    else:
        _refuse_options("one score for each entry", softmax=softmax)
        columns, own = _two_classes(LabelColumn(y_true, _TRUTH), named, pos_label, keys)
    if sample_weight is not None:
        columns.append((_WEIGHT, as_weights(sample_weight, len(columns[0][1]), _WEIGHT)))
        own["weight"] = _WEIGHT
    if not isinstance(keys.get(_EVENT), str | None):
        columns.append((_EVENT, as_numpy(keys[_EVENT], _EVENT)))
        own[_EVENT] = _EVENT
    if data is not None:
        for name, values in named_columns(data, "data"):
            columns.append((str(name), as_numpy(values, str(name)) if hasattr(values, "detach") else values))
    return run(keys | own | {"data": _table(columns)}, output=False, workers=workers)


Columns = list[tuple[str, Any]]
Keys = dict[str, Any]


def _two_classes(true: LabelColumn, named: dict[str, Array], pos_label: Any, keys: Keys) -> tuple[Columns, Keys]:
    is_signal = _which_are_signal(true, pos_label)
    own = {
        "signal": _with_cut(keys.get("signal", {}), "signal", _TRUTH),
        "background": _with_cut(keys.get("background", {}), "background", f"!{_TRUTH}"),
        "discriminants": _quantities(keys.get("discriminants"), named),
    }
    return [(_TRUTH, is_signal), *_one_score_each(true, named)], own


def _which_are_signal(true: LabelColumn, pos_label: Any) -> Booleans:
    if len(true.classes) < 2:
        raise DataError(f"y_true holds only {listed(true.classes)}, and both signal and background are needed.")
    if pos_label is None and true.classes.tolist() == ["background", "signal"]:
        pos_label = "signal"
    return signal_among(true, pos_label)


def _regression(y_true: ArrayLike, named: dict[str, Array], keys: Keys) -> tuple[Columns, Keys]:
    target = as_floats(y_true, _TRUTH)
    own = {"target": keys.get("target", _TRUTH), "predictions": _quantities(keys["predictions"], named)}
    return [(_TRUTH, target), *_one_score_each(target, named)], own


def _several_classes(
    true: LabelColumn, named: dict[str, Array], classes: Any, softmax: bool | None, keys: Keys
) -> tuple[Columns, Keys]:
    for name, values in named.items():
        check_lengths(**{_TRUTH: true.column, repr(name): values})
    if classes is None:
        classes = _default_classes(true, max(values.shape[-1] for values in named.values() if values.ndim > 1))
    samples, labels = _class_samples(classes)
    columns: Columns = [(_TRUTH, class_positions(true, labels))]
    defaults = {}
    for name, matrix in named.items():
        if matrix.shape[1:] != (len(labels),):
            raise DataError(
                f"{name!r} has the shape {matrix.shape}, and needs a column for each of the {len(labels)} classes."
            )
        own = {str(label): f"{name}.{label}" for label in labels}
        columns += zip(own.values(), as_real(matrix, repr(name)).T, strict=True)
        defaults[name] = {"scores": {label: _column(column) for label, column in own.items()}, "softmax": softmax}
    cut = [_with_cut(sample, "classes", f"{_TRUTH} == {position}") for position, sample in enumerate(samples)]
    return columns, {"classes": cut, "classifiers": _completed(keys.get("classifiers"), defaults)}


def _default_classes(true: LabelColumn, count: int) -> Any:
    if count == 2:
        raise DataError(
            "The scores have two columns. Give the signal's probability alone, as in scores[:, 1], or name both "
            "columns with classes=."
        )
    return true.classes if len(true.classes) == count else count


def _class_samples(classes: Any) -> tuple[list[Keys], list[Any]]:
    """Return each class as a sample, and its label. A class may come with the keys of a sample."""
    if isinstance(classes, list | tuple) and any(isinstance(item, Mapping) for item in classes):
        given = [dict(item) if isinstance(item, Mapping) else {"name": item} for item in classes]
        labels = as_class_list([sample.get("name") for sample in given])
    else:
        labels = as_class_list(classes)
        given = [{} for _ in labels]
    return [sample | {"name": str(label)} for sample, label in zip(given, labels, strict=True)], labels


def _named_scores(scores: Any, classes: Any) -> dict[str, Array]:
    """Return each score as an array. With classes, a DataFrame is one classifier."""
    if classes is None and _is_frame(scores):
        scores = dict(named_columns(scores, "scores"))
    named = {}
    for name, values in scores.items() if isinstance(scores, Mapping) else [("score", scores)]:
        if classes is not None and _is_frame(values) and set(labels := _class_samples(classes)[1]) == {*values.columns}:
            values = values[labels]
        array = as_numpy(values, repr(name))
        if not array.ndim:
            raise DataError(f"The score {name!r} is {values!r:.40}, and must have a value for each entry.")
        array = np.ma.filled(values.astype(np.float64), np.nan) if np.ma.isMaskedArray(values) else array
        named[str(name)] = array[:, 0] if array.shape[1:] == (1,) else array
    if not named:
        raise DataError("scores is empty. Give an array, or a dict of arrays by name.")
    return named


def _is_frame(value: Any) -> bool:
    return hasattr(type(value), "columns")


def _one_score_each(truth: LabelColumn | Floats, named: dict[str, Array]) -> Columns:
    columns = [(name, as_floats(values, repr(name))) for name, values in named.items()]
    for name, values in columns:
        check_lengths(**{_TRUTH: truth, repr(name): values})
    return columns


def _quantities(given: Any, named: dict[str, Array]) -> list[Any]:
    return _completed(given, {name: {"expression": _column(name)} for name in named})


def _completed(given: Any, defaults: Mapping[str, Keys]) -> list[Any]:
    """Return an item for each score, with the keys that are given under its name, and then any other items."""
    items = {name: {"name": name} | keys for name, keys in defaults.items()}
    others = []
    if given is None:
        given = []
    for item in _as_list(given):
        name = item.get("name") if isinstance(item, Mapping) else item
        if not (isinstance(name, str) and name in items):
            others.append(item)
        elif isinstance(item, Mapping):
            items[name] |= item
    return [*({key: value for key, value in item.items() if value is not None} for item in items.values()), *others]


def _with_cut(samples: Any, key: str, cut: str) -> Any:
    """Return one sample or a list of them, with a cut added to their own."""
    if isinstance(samples, list | tuple):
        return [_with_cut(sample, key, cut) for sample in samples]
    if not isinstance(samples, Mapping) or {"files", "data"} & set(samples):
        raise ConfigError(
            f"In evaluate, the entries of `{key}` come from y_true. Give it only keys such as `label`, "
            "`expected_yield` or `cut`, in a dict."
        )
    own = samples.get("cut", [])
    return {**samples, "cut": {cut: cut, **own} if isinstance(own, Mapping) else [cut, *_as_list(own)]}


def _table(columns: Columns) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name, values in columns:
        if name in table:
            raise DataError(f"{name!r} names two of the arrays. Rename the score, or leave that column out of data.")
        table[name] = values
    return table


def _refuse_keys(keys: Keys, sample_weight: ArrayLike | None) -> None:
    if "output" in keys:
        raise ConfigError("evaluate writes nothing. Call write(folder) on its results.")
    for key in ("versus", "variables"):
        for item in _as_list(keys.get(key, [])):
            if hasattr(item.get("expression") if isinstance(item, Mapping) else item, "shape"):
                raise ConfigError(
                    f"`{key}` takes expressions. Give the array a name, as in data={{'pt': pt}}, and use it here."
                )
    if "files" in keys:
        raise ConfigError("evaluate takes arrays. For files, use heppr.run.")
    if "weight" in keys and (sample_weight is not None or not isinstance(keys["weight"], str | int | float)):
        raise ConfigError("Give the weights once: an array as sample_weight, or an expression as weight.")


def _refuse_options(job: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise DataError(f"{name} has no meaning for {job}.")


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _column(name: str) -> str:
    """Return the expression that reads a column, whatever characters its name has."""
    return str(Expression("name", label=name))
