"""The ROC, precision-recall and DET curves, and the area under given points."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heppr.binning.exact import Ranking, blocks
from heppr.columns import Array, Booleans, Floats
from heppr.errors import DataError, warn
from heppr.metrics.confusion import divide
from heppr.metrics.curves import floored_purity, running_sum
from heppr.ml.checks import as_column, as_sample_weight, as_scores, check_flags, check_lengths
from heppr.ml.labels import LabelColumn, signal_among


def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = True,
) -> tuple[Floats, Floats, Floats]:
    """Return the background efficiency, the signal efficiency and the threshold of each cut, from tight to loose.

    Parameters
    ----------
    pos_label
        The signal class. It may be left out for the labels 0 and 1, or -1 and 1.
    drop_intermediate
        Leave out a point that lies midway between its neighbours.

    Examples
    --------
    >>> roc_curve([0, 1, 1], [0.4, 0.4, 0.8])
    (array([0., 0., 1.]), array([0. , 0.5, 1. ]), array([inf, 0.8, 0.4]))
    """
    check_flags(drop_intermediate=drop_intermediate)
    signal, background, thresholds = _cuts(y_true, y_score, pos_label, sample_weight)
    if drop_intermediate:
        bends = (np.diff(signal[1:], 2) != 0) | (np.diff(background[1:], 2) != 0)
        signal, background, thresholds = _keep(bends, signal, background, thresholds)
    for role, passing in (("positive", signal), ("negative", background)):
        if not has_weight(passing[-1], role):
            warn(f"y_true has no weight in the {role} class, so that class's rate is NaN.")
    return divide(background, background[-1]), divide(signal, signal[-1]), thresholds


def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """Return the purity, the signal efficiency and the threshold of each cut, from loose to tight.

    A last point, of purity 1 and efficiency 0, has no threshold. Passing sums below 0 count as 0 in the purity.

    Parameters
    ----------
    pos_label
        The signal class. It may be left out for the labels 0 and 1, or -1 and 1.
    drop_intermediate
        Leave out a point whose neighbours both have its efficiency.
    """
    check_flags(drop_intermediate=drop_intermediate)
    signal, background, thresholds = _cuts(y_true, y_score, pos_label, sample_weight)
    if drop_intermediate:
        moves = signal[2:] != signal[1:-1]
        signal, background, thresholds = _keep(moves[1:] | moves[:-1], signal, background, thresholds)
    has_weight(background[-1], "negative")
    if has_weight(signal[-1], "positive"):
        recall = signal / signal[-1]
    else:
        warn("y_true has no weight in the positive class, so the recall is set to 1 at every threshold.")
        recall = np.append(0, np.ones(len(signal) - 1))
    return floored_purity(signal, background)[::-1], recall[::-1], thresholds[:0:-1]


def det_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """Return the background efficiency, the share of signal that is lost, and the threshold, from loose to tight.

    It runs from the tightest cut that loses no signal to the loosest that no background passes.

    Parameters
    ----------
    pos_label
        The signal class. It may be left out for the labels 0 and 1, or -1 and 1.
    drop_intermediate
        Leave out a point whose neighbours both lose as much signal as it does.

    Examples
    --------
    >>> det_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    (array([0.5, 0.5, 0. ]), array([0. , 0.5, 0.5]), array([0.35, 0.4 , 0.8 ]))
    """
    check_flags(drop_intermediate=drop_intermediate)
    signal, background, thresholds = _cuts(y_true, y_score, pos_label, sample_weight)
    if not both_have_weight(signal[-1], background[-1]):
        raise DataError("Only one class has any weight in y_true, and the DET curve needs both.")
    if drop_intermediate:
        moves = np.diff(signal) != 0
        kept = np.concatenate([[True], moves[:-1] | moves[1:], [True]])
        signal, background, thresholds = signal[kept], background[kept], thresholds[kept]
    # With negative weights a sum can pass its end value and come back, so the ends are sought from outside.
    shown = slice(np.flatnonzero(background)[0] - 1, np.flatnonzero(signal != signal[-1])[-1] + 2)
    passing, lost = background[shown] / background[-1], (signal[-1] - signal[shown]) / signal[-1]
    return passing[::-1], lost[::-1], thresholds[shown][::-1]


def auc(x: ArrayLike, y: ArrayLike) -> float:
    """Return the area under points that are joined by straight lines.

    `x` must only rise or only fall, unless it runs between 0 and 1, as an efficiency with negative weights does.
    """
    x, y = as_column(x, "x"), as_column(y, "y")
    check_lengths(x=x, y=y)
    if len(x) < 2:
        raise DataError(f"An area needs at least two points, and x has {len(x)}.")
    if (x[1:] < x[:-1]).any() and (x[1:] > x[:-1]).any():
        if {x[0], x[-1]} != {0, 1}:
            raise DataError("x neither only rises nor only falls. Sort the points, or check that x comes before y.")
        warn("x turns back on its way between 0 and 1. Those steps count as negative area, as negative weights need.")
    area = 0.0
    for block in blocks(len(x) - 1):
        ends, heights = (values[block.start : block.stop + 1].astype(np.float64, copy=False) for values in (x, y))
        area += float(np.einsum("i,i->", ends[1:] - ends[:-1], heights[1:] + heights[:-1])) / 2
    return -area if x[-1] < x[0] else area


def read_scores(
    y_true: ArrayLike, y_score: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[LabelColumn, Array, Floats | None]:
    """Check and return the classes, the scores and the weights."""
    true, scores = LabelColumn(y_true, "y_true"), as_scores(y_score, "y_score")
    check_lengths(y_true=true, y_score=scores)
    return true, scores, as_sample_weight(sample_weight, len(true))


def check_one_score(scores: Array) -> None:
    """Refuse a column of scores for each class."""
    if scores.ndim > 1:
        raise DataError(
            f"y_score has the shape {scores.shape}, where one score for each entry is needed. "
            "Give the positive class's column, as in y_score[:, 1]."
        )


def rank(scores: Array, is_signal: Booleans, weights: Floats | None) -> Ranking:
    """Group the entries by one score."""
    check_one_score(scores)
    return Ranking(scores.astype(np.float64, copy=False), is_signal, weights)


def has_weight(total: float, role: str) -> bool:
    """Return whether a class has any weight, and refuse a negative sum."""
    if total < 0:
        raise DataError(f"The weights of the {role} class sum to {total:g}, and efficiencies need a positive sum.")
    return bool(total > 0)


def both_have_weight(signal: float, background: float) -> bool:
    """Return whether each class has weight. Both sums are checked, also where the first is zero."""
    return all([has_weight(signal, "positive"), has_weight(background, "negative")])


def _cuts(
    y_true: ArrayLike, y_score: ArrayLike, pos_label: Any, sample_weight: ArrayLike | None
) -> tuple[Floats, Floats, Floats]:
    """Return the passing signal, the passing background and the thresholds, from the cut that nothing passes."""
    true, scores, weights = read_scores(y_true, y_score, sample_weight)
    is_signal = signal_among(true, pos_label)
    if weights is not None and not (counted := weights != 0).all():
        scores, is_signal, weights = scores[counted], is_signal[counted], weights[counted]
    ranking = rank(scores, is_signal, weights)
    signal, background = ranking.weights
    return running_sum(signal), running_sum(background), np.append(np.inf, ranking.scores)


def _keep(inner: Booleans, *columns: Floats) -> list[Floats]:
    """Keep the first two points, the last one, and some of those between."""
    kept = np.ones(len(columns[0]), np.bool_)
    kept[2:-1] = inner
    rows = np.flatnonzero(kept)
    return [column[rows] for column in columns]
