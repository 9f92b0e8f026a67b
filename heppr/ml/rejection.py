"""A physicist's figures of merit, as single numbers that a search for the best model can compare."""

from math import isnan, nan
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from heppr.binning.counts import effective_entries
from heppr.columns import Array, is_number
from heppr.errors import DataError, warn
from heppr.metrics.intervals import ONE_SIGMA
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import GUARD
from heppr.ml.checks import check_flags, near_one
from heppr.ml.class_scores import as_probabilities, pair_score
from heppr.ml.curves import both_have_weight, check_one_score, read_scores
from heppr.ml.labels import LabelColumn, as_chosen, check_positive, column_classes, listed


class _Roles(NamedTuple):
    """The options that say which entries and which score are judged."""

    pos_label: Any
    against: Any
    labels: ArrayLike | None
    softmax: bool


def rejection_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    signal_efficiency: float = 0.5,
    pos_label: Any = None,
    against: Any = None,
    labels: ArrayLike | None = None,
    softmax: bool = False,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return 1/ε_b of the tightest cut that reaches a signal efficiency.

    Where no background passes, it is the sample's lower limit on 1/ε_b, one-sided at 84%. A cut that fewer than 25
    effective background entries pass scores no higher than that, so one stray entry never beats a perfect model.
    A `HepprWarning` says when the limit is returned.

    Parameters
    ----------
    y_score
        The signal's score, or a column of probabilities for each class.
    pos_label
        The signal class. By default, the greater of two labels.
    against
        The one class that is background, and then columns give the score p_s/(p_s + p_b). By default, all others.
    labels
        The class of each column. By default, those of `y_true`, sorted.
    softmax
        Whether the columns are logits, which are then turned into probabilities.

    Examples
    --------
    >>> rejection_score([1, 1] + [0] * 8, [9, 5.5, 0, 1, 2, 3, 4, 5, 6, 7], signal_efficiency=1)
    4.0
    """
    _check_efficiency("signal_efficiency", signal_efficiency)
    scan = _scan(y_true, y_score, sample_weight, _Roles(pos_label, against, labels, softmax), "rejection")
    if scan is None:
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


def efficiency_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    background_efficiency: float = 0.01,
    pos_label: Any = None,
    against: Any = None,
    labels: ArrayLike | None = None,
    softmax: bool = False,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return ε_s of the loosest cut that does not exceed a background efficiency, or 0 if every cut does.

    A `HepprWarning` says when the sample is too small to show that background efficiency. The other options are as
    in `rejection_score`.

    Examples
    --------
    >>> efficiency_score([1, 1] + [0] * 8, [9, 5.5, 0, 1, 2, 3, 4, 5, 6, 7], background_efficiency=0.125)
    0.5
    """
    _check_efficiency("background_efficiency", background_efficiency)
    scan = _scan(y_true, y_score, sample_weight, _Roles(pos_label, against, labels, softmax), "efficiency")
    if scan is None:
        return nan
    effective = effective_entries(np.asarray(scan.background.total), scan.background.passing.squares[-1])
    if effective * background_efficiency < 1 - 1e-9:
        warn(
            f"A background efficiency of {background_efficiency:g} is less than one of the {effective:,.0f} effective "
            "background entries, so the efficiency says little. Ask for a higher one."
        )
    point = scan.at(background_efficiency=float(background_efficiency))
    return point.signal_efficiency if point.exists else 0.0


def significance_improvement_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    against: Any = None,
    labels: ArrayLike | None = None,
    softmax: bool = False,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the highest ε_s/√ε_b of the cuts that at least 25 effective background entries pass.

    The options are as in `rejection_score`.

    Examples
    --------
    >>> significance_improvement_score([0] * 100 + [1] * 10, range(110))
    2.0
    """
    roles = _Roles(pos_label, against, labels, softmax)
    if (scan := _scan(y_true, y_score, sample_weight, roles, "significance improvement")) is None:
        return nan
    if isnan(value := scan.max_significance_improvement.figure_of_merit):
        warn(f"No cut leaves {GUARD} effective background entries, so the significance improvement is NaN.")
    return value


def _check_efficiency(name: str, value: Any) -> None:
    if not (is_number(value) and 0 < value <= 1):
        raise DataError(f"{name} is a fraction above 0 and at most 1, not {value!r}.")


def _scan(
    y_true: ArrayLike, y_score: ArrayLike, sample_weight: ArrayLike | None, roles: _Roles, name: str
) -> CutScan | None:
    true, scores, weights = read_scores(y_true, y_score, sample_weight)
    scores = _signal_score(true, scores, roles)
    is_signal = true.codes == 1 if roles.pos_label is None else true.are(roles.pos_label)
    is_background = ~is_signal if roles.against is None else true.are(roles.against)
    weights = np.ones(len(scores)) if weights is None else weights
    signal, background = weights[is_signal], weights[is_background]
    if not both_have_weight(signal.sum(), background.sum()):
        warn(f"Only one class has any weight in y_true, so the {name} is NaN.")
        return None
    return CutScan.from_arrays(
        signal=scores[is_signal],
        background=scores[is_background],
        signal_weight=near_one(signal, signal.sum()),
        background_weight=near_one(background, background.sum()),
    )


def _signal_score(true: LabelColumn, scores: Array, roles: _Roles) -> Array:
    """Check the options, and return one score for each entry."""
    check_flags(softmax=roles.softmax)
    classes = true.classes if roles.labels is None else as_chosen(roles.labels, true)
    known = classes.tolist()
    if roles.against is not None:
        if not isinstance(roles.against, Real | str | bytes | np.bool_) or roles.against not in known:
            raise DataError(f"against={roles.against!r} is not a valid label. Choose from {listed(classes)}.")
        if roles.pos_label is None or roles.against == roles.pos_label:
            raise DataError("against needs a pos_label, which is another class.")
    if roles.pos_label is not None:
        check_positive(roles.pos_label, classes)
    elif len(classes) > 2 or len(true.classes) > 2:
        raise DataError(f"y_true holds {listed(true.classes)}. Say with pos_label= which is the signal.")
    if scores.ndim == 1 or roles.pos_label is None:
        check_one_score(scores)
        if roles.softmax:
            raise DataError("softmax needs a column for each class, and y_score has one.")
        return scores
    column_classes(true, roles.labels, scores.shape[1], "y_score")
    if roles.softmax or roles.against is not None:
        scores = as_probabilities(scores, softmax=roles.softmax)
    own = scores[:, known.index(roles.pos_label)]
    return own if roles.against is None else pair_score(signal=own, background=scores[:, known.index(roles.against)])
