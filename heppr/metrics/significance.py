"""Figures of merit for a cut, and the categories that give the highest combined significance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from heppr.binning.counts import effective_entries
from heppr.columns import Booleans, Floats, Integers
from heppr.errors import DataError, suggest
from heppr.metrics.confusion import ConfusionMatrix, divide, plain
from heppr.metrics.tails import Tails

GUARD = 25
"""The effective background entries that an optimum must rest on. With fewer, it picks a fluctuation."""

_PUNZI_SIGMAS = 3
_CANDIDATES = 600


def asimov(signal: Any, background: Any, variance: Any = 0.0) -> Any:
    """Return the median discovery significance of a counting experiment whose background has that variance.

    Examples
    --------
    >>> round(asimov(10, 20), 6), round(asimov(10, 20, 16), 6)
    (2.080362, 1.501376)
    """
    s, b, v = np.broadcast_arrays(signal, np.where(np.greater(background, 0), background, np.nan), variance)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        fitted = np.where(v > 0, b**2 / v * np.log1p(v * s / (b * (b + v))), s)
        squared = 2 * ((s + b) * np.log1p(s * b / (b**2 + (s + b) * v)) - fitted)
        # For a small signal those two terms cancel, and the series is the more accurate.
        series = s**2 / (b + v) * (1 - s * (b + 2 * v) / (3 * b * (b + v)))
        return plain(np.sign(s) * np.sqrt(np.where(np.abs(s) < 1e-5 * b, series, squared)))


def _root(values: Floats) -> Floats:
    return np.sqrt(np.maximum(values, 0))


@dataclass(frozen=True)
class FigureOfMerit:
    """What a cut can be optimised for: a function of the four cells and of the background's variance."""

    symbol: str
    latex: str
    function: Callable[[ConfusionMatrix[Floats], Floats], Floats]
    takes_uncertainty: bool = True


FIGURES_OF_MERIT = {
    "asimov": FigureOfMerit("Z_A", r"Z_\mathrm{A}", lambda m, v: asimov(m.tp, m.fp, v)),
    "s_over_sqrt_b": FigureOfMerit("S/√B", r"S/\sqrt{B}", lambda m, v: divide(m.tp, _root(m.fp + v))),
    "s_over_sqrt_s_plus_b": FigureOfMerit(
        "S/√(S+B)", r"S/\sqrt{S+B}", lambda m, v: divide(m.tp, _root(m.tp + m.fp + v))
    ),
    "punzi": FigureOfMerit(
        "ε_s/(3/2+√B)",
        r"\varepsilon_s/(3/2+\sqrt{B})",
        lambda m, v: m.signal_efficiency / (_PUNZI_SIGMAS / 2 + _root(m.fp + v)),
    ),
    "significance_improvement": FigureOfMerit(
        "ε_s/√ε_b", r"\varepsilon_s/\sqrt{\varepsilon_b}", lambda m, _: m.significance_improvement, False
    ),
    "f1": FigureOfMerit("F1", "F_1", lambda m, _: m.f1, False),
    "mcc": FigureOfMerit("MCC", r"\mathrm{MCC}", lambda m, _: m.mcc, False),
}


@dataclass(frozen=True)
class Merit:
    """A figure of merit by name, with a relative uncertainty on the background."""

    name: str = "asimov"
    background_uncertainty: float = 0.0

    def __post_init__(self) -> None:
        if self.name not in FIGURES_OF_MERIT:
            raise DataError(f"There is no figure of merit {self.name!r}.{suggest(self.name, FIGURES_OF_MERIT)}")
        if not self.background_uncertainty >= 0:
            raise DataError(f"background_uncertainty is a fraction such as 0.1, not {self.background_uncertainty}.")
        if self.background_uncertainty and not FIGURES_OF_MERIT[self.name].takes_uncertainty:
            raise DataError(f"{self.name} has no place for a background_uncertainty. Remove it, or use asimov.")

    def variance(self, background: Floats, squares: Floats) -> Floats:
        """Return the background's variance: none without an uncertainty, and otherwise with the simulation's own."""
        if not self.background_uncertainty:
            return np.zeros(())
        return squares + (self.background_uncertainty * background) ** 2

    def __call__(self, matrix: ConfusionMatrix[Floats], squares: Floats) -> Floats:
        """Evaluate it, given Σw² of the passing background."""
        return FIGURES_OF_MERIT[self.name].function(matrix, self.variance(matrix.fp, squares))


def is_guarded(effective: Floats) -> Booleans:
    """Return where there is enough background to optimise on."""
    return effective >= GUARD * (1 - 1e-9)


def best_categories(signal: Tails, background: Tails, real: int, count: int, merit: Merit) -> Integers | None:
    """Return the cuts, first and last included, that bound the best `count` categories, or None if none are allowed.

    Z² adds over categories, so dynamic programming finds the optimum among the candidate cuts.
    """
    cuts = _candidates(signal, background, real)
    sums = (signal.passing.weight, background.passing.weight, background.passing.squares)
    s, b, squares = (each[cuts][None, :] - each[cuts][:, None] for each in sums)
    allowed = np.triu(is_guarded(effective_entries(b, squares)) & (s >= 0), 1)
    gain = np.full(allowed.shape, -np.inf)
    gain[allowed] = asimov(s[allowed], b[allowed], merit.variance(b[allowed], squares[allowed])) ** 2
    best, choices = gain[0], []
    for _ in range(count - 1):
        totals = best[:, None] + gain
        choices.append(totals.argmax(axis=0))
        best = totals.max(axis=0)
    if not np.isfinite(best[-1]):
        return None
    path = [len(cuts) - 1]
    for choice in reversed(choices):
        path.append(choice[path[-1]])
    return cuts[[0, *reversed(path)]]


def _candidates(signal: Tails, background: Tails, real: int) -> Integers:
    last = len(signal.efficiency) - 1
    if last <= _CANDIDATES:
        return np.union1d(np.arange(real + 1), [last])
    effective = np.maximum.accumulate(background.passing.effective)
    # Every count just above the guard is a candidate, since the best top category often sits there.
    counts = np.append(
        GUARD * (1 - 1e-9) + np.arange(40), np.geomspace(GUARD, max(effective[-1], GUARD), _CANDIDATES // 2)
    )
    first = np.searchsorted(effective, counts)
    by_background = np.searchsorted(effective, effective[np.minimum(first, last)], side="right") - 1
    by_signal = signal.tightest_reaching(np.linspace(0, 1, _CANDIDATES // 2))
    return np.union1d(np.minimum(np.append(by_background, by_signal), real), [0, last])
