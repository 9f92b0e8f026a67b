"""The area under the ROC curve and the average precision, of two or more classes."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from math import nan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heppr.binning.exact import Ranking, map_parts
from heppr.columns import Array, Booleans, Floats, is_number
from heppr.errors import DataError, warn
from heppr.metrics import curves
from heppr.metrics.multiclass import class_mean
from heppr.ml.checks import check_choice, near_one, total_weight
from heppr.ml.curves import both_have_weight, has_weight, rank, read_scores
from heppr.ml.labels import as_chosen, check_label, check_positive, column_classes

_Area = Callable[[Array, Booleans, Floats | None], float]


def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    sample_weight: ArrayLike | None = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: ArrayLike | None = None,
) -> Any:
    """Return the weighted share of signal-background pairs that the score puts in the right order. A tie counts half.

    Parameters
    ----------
    y_score
        The score of the greater of two labels or, for more classes, a column of probabilities for each in sorted order.
    average
        For more than two classes: ``"macro"`` or ``"weighted"``, and with ``"ovr"`` also ``"micro"`` or None.
    max_fpr
        Take the area up to this background efficiency, rescaled so that chance gives 0.5 and perfection 1.
    multi_class
        ``"ovr"`` judges each class against the rest, and ``"ovo"`` each pair of classes.
    labels
        The class of each column, where `y_true` lacks some.

    Examples
    --------
    >>> roc_auc_score(["qcd", "qcd", "top", "top"], [0.1, 0.5, 0.5, 0.9])
    0.875
    """
    check_choice("average", average, "micro", "macro", "weighted", "samples", None)
    check_choice("multi_class", multi_class, "raise", "ovr", "ovo")
    if max_fpr is not None and not (is_number(max_fpr) and 0 < max_fpr <= 1):
        raise DataError(f"max_fpr is above 0 and at most 1, not {max_fpr!r}.")
    true, scores, weights = read_scores(y_true, y_score, sample_weight)
    columns = scores.size // len(scores)
    if len(true.classes) <= 2 and columns <= 2:
        if labels is not None:
            as_chosen(labels, true)
        return _roc_area(scores, true.codes == 1, weights, float(max_fpr or 1))
    if max_fpr not in (None, 1):
        raise DataError("max_fpr needs two classes. Judge one class against the rest, as in y_true == label.")
    if multi_class == "raise":
        raise DataError("With more than two classes, choose multi_class='ovr' (one against the rest) or 'ovo' (pairs).")
    classes = column_classes(true, labels, columns, "y_score")
    if (classes[1:] < classes[:-1]).any():
        raise DataError("labels must be sorted, and the columns of y_score with them.")
    if not np.allclose(1, scores.sum(axis=1)):
        raise DataError("With more than two classes, each row of y_score must hold probabilities that sum to 1.")
    if multi_class == "ovo":
        check_choice("average", average, "macro", "weighted")
        return _over_pairs(true.among(classes), scores, weights, average)
    check_choice("average", average, "micro", "macro", "weighted", None)
    return _over_classes(_roc_area, true.among(classes), scores, weights, average)


def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: ArrayLike | None = None,
) -> Any:
    """Return the purity at each cut, averaged over the signal. Passing sums below 0 count as 0 in the purity.

    Parameters
    ----------
    y_score
        The score of `pos_label` or, for more than two classes, a column for each in sorted order.
    average
        For more than two classes: ``"macro"``, ``"weighted"``, ``"micro"``, ``"samples"`` or None.
    """
    check_choice("average", average, "micro", "macro", "weighted", "samples", None)
    true, scores, weights = read_scores(y_true, y_score, sample_weight)
    if len(true.classes) <= 2:
        check_positive(pos_label, true.classes)
        return _precision_area(scores, true.are(pos_label), weights)
    check_label(pos_label)
    if pos_label != 1:
        raise DataError("pos_label needs two classes. For one class against the rest, give y_true == label.")
    column_classes(true, None, scores.size // len(scores), "y_score")
    if average == "samples":
        # A row has one true class, so its average precision is the purity of the cut at that class's score.
        purities = 1 / (scores >= scores[np.arange(len(true)), true.codes, None]).sum(axis=1)
        return float((purities if weights is None else purities * weights).sum()) / total_weight(weights, len(true))
    return _over_classes(_precision_area, true.codes, scores, weights, average)


def _roc_area(scores: Array, is_signal: Booleans, weights: Floats | None, max_fpr: float = 1) -> float:
    ranking = rank(scores, is_signal, weights)
    pairs, *totals = _ordered_pairs(ranking)
    if not both_have_weight(*totals):
        warn("Only one class has any weight in y_true, so the AUC is NaN.")
        return nan
    if max_fpr == 1 and all(1e-30 < total < 1e30 for total in totals):
        return _flagged(pairs / (totals[0] * totals[1]), "AUC")
    signal, background = map(near_one, ranking.weights, totals)
    if max_fpr == 1:
        return _flagged(curves.auc(signal, background), "AUC")
    height, chance = _flagged(curves.partial_auc(signal, background, 0, max_fpr), "partial AUC"), max_fpr / 2
    return (1 + (height - chance) / (1 - chance)) / 2


def _ordered_pairs(ranking: Ranking) -> tuple[float, float, float]:
    """Return the weight of the pairs in the right order, of the signal and of the background."""

    def within(part: slice) -> tuple[float, float, float]:
        with np.errstate(over="ignore", invalid="ignore"):
            signal, background = ranking.weights_in(part)
            pairs = curves.dot(np.cumsum(signal), background) - curves.dot(signal, background) / 2
            return float(pairs), float(signal.sum()), float(background.sum())

    pairs = signal_total = background_total = 0.0
    for own_pairs, signal, background in map_parts(within, ranking.parts()):
        pairs += own_pairs + signal_total * background
        signal_total, background_total = signal_total + signal, background_total + background
    return pairs, signal_total, background_total


def _precision_area(scores: Array, is_signal: Booleans, weights: Floats | None) -> float:
    signal, background = rank(scores, is_signal, weights).weights
    has_weight(background.sum(), "negative")
    if not has_weight(signal.sum(), "positive"):
        warn("y_true has no weight in the positive class, so the average precision is set to 0.")
        return 0.0
    return _flagged(curves.average_precision(signal, background), "average precision")


def _flagged(area: float, name: str) -> float:
    if not -1e-9 <= area <= 1 + 1e-9:
        warn(f"The {name} is {area:g}, outside [0, 1]: the sample is too small for its negative weights.")
    return area


def _over_classes(area: _Area, codes: Array, scores: Array, weights: Floats | None, average: str | None) -> Any:
    count = scores.shape[1]
    if average == "micro":
        is_own = codes[:, None] == np.arange(count)
        return area(scores.ravel(), is_own.ravel(), None if weights is None else weights.repeat(count))
    values = np.array([area(np.ascontiguousarray(scores[:, own]), codes == own, weights) for own in range(count)])
    if average == "weighted":
        support = np.bincount(codes, weights, count)
        return class_mean(values[support != 0], support[support != 0])
    return values if average is None else class_mean(values)


def _over_pairs(codes: Array, scores: Array, weights: Floats | None, average: str | None) -> float:
    support = np.bincount(codes, weights)
    members = {own: np.flatnonzero(codes == own) for own in np.flatnonzero(support).tolist()}
    if len(members) < 2:
        warn("Only one class has any weight in y_true, so the AUC is NaN.")
        return nan
    values, shares = [], []
    for pair in combinations(members, 2):
        rows = np.concatenate([members[own] for own in pair])
        area = partial(_roc_area, weights=None if weights is None else weights[rows])
        values.append(sum(area(scores[rows, own], codes[rows] == own) for own in pair) / 2)
        shares.append(support[list(pair)].sum())
    return class_mean(np.array(values), np.array(shares) if average == "weighted" else None)
