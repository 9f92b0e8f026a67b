"""The metrics of one cut. Each has one formula, over arrays, which scans, working points and bare matrices share."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from heppr.columns import Floats

T = TypeVar("T", float, Floats)


def divide(numerator: ArrayLike, denominator: ArrayLike) -> Any:
    """Divide, with NaN for a zero denominator. Numbers give a plain float."""
    return plain(np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator)))


def plain(values: ArrayLike) -> Any:
    """Turn a single number into a float, and leave an array as it is."""
    return values if np.ndim(values) else float(values)  # type: ignore[arg-type]


def matthews(matrix: Floats) -> Any:
    """Return the Matthews correlation of confusion matrices whose first two dimensions are truth and prediction.

    A matrix with one non-zero cell gives +1 if that cell is correct and -1 if not. Any other zero denominator gives 0.
    """
    matrix = rescaled(matrix)
    true, predicted = matrix.sum(axis=1), matrix.sum(axis=0)
    spread = _unlike_pairs(true, true) * _unlike_pairs(predicted, predicted)
    value = np.nan_to_num(divide(_excess_agreement(matrix), np.sqrt(np.maximum(spread, 0))))
    lone = np.count_nonzero(matrix, axis=(0, 1)) == 1
    return plain(np.where(lone, np.where(np.trace(matrix) != 0, 1.0, -1.0), value))


def cohen_kappa(matrix: Floats) -> Any:
    """Return (p_o − p_e)/(1 − p_e) of confusion matrices whose first two dimensions are truth and prediction."""
    matrix = rescaled(matrix)
    return divide(_excess_agreement(matrix), _unlike_pairs(matrix.sum(axis=1), matrix.sum(axis=0)))


def rescaled(matrix: Floats) -> Floats:
    """Scale by a power of two, so that the products of four cells neither overflow nor vanish."""
    return np.ldexp(matrix, 240 - np.frexp(np.abs(matrix).sum(axis=(0, 1)))[1])


def sum_of_others(counts: Floats) -> Floats:
    """Return for each class, along the first dimension, the sum over all the other classes."""
    # Summing the other classes, where total minus own would cancel, keeps a signal of 1e-12 of the background.
    if len(counts) == 2:
        return counts[::-1]
    others = np.zeros(counts.shape)
    others[1:] += np.cumsum(counts[:-1], axis=0)
    others[:-1] += np.cumsum(counts[:0:-1], axis=0)[::-1]
    return others


def _unlike_pairs(first: Floats, second: Floats) -> Floats:
    return (first * sum_of_others(second)).sum(axis=0)


def _excess_agreement(matrix: Floats) -> Floats:
    """Return N²(p_o − p_e), as the sum over classes of TP·TN − FP·FN."""
    own = np.arange(len(matrix))
    mistakes = matrix.copy()
    mistakes[own, own] = 0
    tp, fn, fp = matrix[own, own], mistakes.sum(axis=1), mistakes.sum(axis=0)
    # With two classes the bracket is exactly 0, so TN loses no digits.
    tn = sum_of_others(tp) + (sum_of_others(fn) - fp)
    return (tp * tn - fp * fn).sum(axis=0)


class CutMetrics(Generic[T]):
    """Every metric that follows from the four cells, under its HEP and ML names. Undefined ones are NaN."""

    tp: T
    fp: T
    fn: T
    tn: T

    @property
    def signal_efficiency(self) -> T:
        """ε_s = TP/(TP + FN)."""
        return divide(self.tp, self.tp + self.fn)

    @property
    def background_efficiency(self) -> T:
        """ε_b = FP/(FP + TN), the type I error rate."""
        return divide(self.fp, self.fp + self.tn)

    @property
    def background_rejection(self) -> T:
        """1 − ε_b."""
        return divide(self.tn, self.fp + self.tn)

    @property
    def inverse_background_efficiency(self) -> T:
        """1/ε_b. NaN where no background passes, since the sample then gives only a lower limit."""
        return divide(self.fp + self.tn, np.maximum(self.fp, 0))

    @property
    def purity(self) -> T:
        """ρ = TP/(TP + FP)."""
        return divide(self.tp, self.tp + self.fp)

    @property
    def significance_improvement(self) -> T:
        """ε_s/√ε_b, the factor by which the cut multiplies S/√B. NaN where no background passes."""
        return divide(self.signal_efficiency, np.sqrt(np.maximum(self.background_efficiency, 0)))

    @property
    def false_negative_rate(self) -> T:
        """1 − ε_s, the type II error rate."""
        return divide(self.fn, self.tp + self.fn)

    @property
    def accuracy(self) -> T:
        """(TP + TN)/all."""
        return divide(self.tp + self.tn, self.tp + self.fp + self.fn + self.tn)

    @property
    def balanced_accuracy(self) -> T:
        """(ε_s + 1 − ε_b)/2."""
        return (self.signal_efficiency + self.background_rejection) / 2

    def fbeta(self, beta: float) -> T:
        """(1 + β²)TP/((1 + β²)TP + β²FN + FP), which weighs efficiency β times as much as purity."""
        return divide((1 + beta**2) * self.tp, (1 + beta**2) * self.tp + beta**2 * self.fn + self.fp)

    @property
    def f1(self) -> T:
        """2TP/(2TP + FN + FP)."""
        return self.fbeta(1)

    @property
    def mcc(self) -> T:
        """The Matthews correlation, (TP·TN − FP·FN)/√((TP + FP)(TP + FN)(TN + FP)(TN + FN))."""
        return matthews(self._matrix)

    @property
    def kappa(self) -> T:
        """Cohen's (p_o − p_e)/(1 − p_e)."""
        return cohen_kappa(self._matrix)

    @property
    def _matrix(self) -> Floats:
        return np.array([[self.tp, self.fn], [self.fp, self.tn]], dtype=np.float64)

    recall = sensitivity = true_positive_rate = signal_efficiency
    false_positive_rate = background_efficiency
    specificity = background_rejection
    precision = purity


@dataclass(frozen=True, kw_only=True)
class ConfusionMatrix(CutMetrics[T]):
    """The weighted outcome of one cut, or of an array of cuts.

    Parameters
    ----------
    tp, fn
        Signal that passes and fails.
    fp, tn
        Background that passes and fails.

    Examples
    --------
    >>> matrix = ConfusionMatrix(tp=8031, fp=1773, fn=5991, tn=137805)
    >>> round(matrix.purity, 4), round(matrix.f1, 4)
    (0.8192, 0.6741)
    """

    tp: T
    fp: T
    fn: T
    tn: T
