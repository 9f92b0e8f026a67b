"""A physicist's two figures of merit, as single numbers that a search for the best model can compare."""

from math import isnan, nan
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heppr.errors import DataError
from heppr.metrics.intervals import ONE_SIGMA
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import GUARD
from heppr.ml.checks import rescaled, warn
from heppr.ml.curves import check_one_score, has_weight, read_scores
from heppr.ml.labels import check_positive, listed


def rejection_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    signal_efficiency: float = 0.5,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return 1/ε_b of the tightest cut that reaches a signal efficiency.

    Where no background passes, it is the sample's lower limit on 1/ε_b, one-sided at 84%. A cut that fewer than 25
    effective background entries pass scores no higher than that, so one stray entry never beats a perfect model.
    A `HepprWarning` says when the limit is returned.

    Parameters
    ----------
    pos_label
        The signal class. By default, the greater of two labels.

    Examples
    --------
    >>> rejection_score([1, 1] + [0] * 8, [9, 5.5, 0, 1, 2, 3, 4, 5, 6, 7], signal_efficiency=1)
    4.0
    """
    if not (isinstance(signal_efficiency, Real) and 0 < signal_efficiency <= 1):
        raise DataError(f"signal_efficiency is a fraction above 0 and at most 1, not {signal_efficiency!r}.")
    if (scan := _scan(y_true, y_score, pos_label, sample_weight, "rejection")) is None:
        return nan
    point = scan.at(signal_efficiency=float(signal_efficiency))
    if not point.low_statistics:
        return point.inverse_background_efficiency
    limit, _ = scan.cuts(np.array([0])).interval("inverse_background_efficiency", ONE_SIGMA)
    if 0 < point.inverse_background_efficiency <= limit[0]:
        return point.inverse_background_efficiency
    warn(
        f"Too little background passes at a signal efficiency of {signal_efficiency:g}, so the rejection is capped at "
        "the most that this sample can show. Models that reach the cap tie: ask for a higher efficiency."
    )
    return float(limit[0])


def significance_improvement_score(
    y_true: ArrayLike, y_score: ArrayLike, *, pos_label: Any = None, sample_weight: ArrayLike | None = None
) -> float:
    """Return the highest ε_s/√ε_b of the cuts that at least 25 effective background entries pass.

    `pos_label` is as in `rejection_score`.

    Examples
    --------
    >>> significance_improvement_score([0] * 100 + [1] * 10, range(110))
    2.0
    """
    if (scan := _scan(y_true, y_score, pos_label, sample_weight, "significance improvement")) is None:
        return nan
    if isnan(value := scan.max_significance_improvement.figure_of_merit):
        warn(f"No cut leaves {GUARD} effective background entries, so the significance improvement is NaN.")
    return value


def _scan(
    y_true: ArrayLike, y_score: ArrayLike, pos_label: Any, sample_weight: ArrayLike | None, name: str
) -> CutScan | None:
    true, scores, weights = read_scores(y_true, y_score, sample_weight)
    if pos_label is not None:
        check_positive(pos_label, true.classes)
    elif len(true.classes) > 2:
        raise DataError(f"y_true holds {listed(true.classes)}. Say with pos_label= which is the signal.")
    check_one_score(scores)
    is_signal = true.codes == 1 if pos_label is None else true.are(pos_label)
    weights = np.ones(len(scores)) if weights is None else weights
    signal, background = weights[is_signal], weights[~is_signal]
    if not has_weight(signal.sum(), "positive") & has_weight(background.sum(), "negative"):
        warn(f"Only one class has any weight in y_true, so the {name} is NaN.")
        return None
    return CutScan.from_arrays(
        signal=scores[is_signal],
        background=scores[~is_signal],
        signal_weight=rescaled(signal, signal.sum()),
        background_weight=rescaled(background, background.sum()),
    )
