"""Figures of merit for a cut, and the guard that keeps an optimum off a fluctuation.

The *guard* is the rule that at least `min_entries` effective background entries must pass a cut, 25 by default. A cut
that meets it is *guarded*.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.errors import DataError, suggest
from heppr.metrics import events
from heppr.metrics.confusion import ConfusionMatrix, divide
from heppr.metrics.counting import discovery, excluded_signal
from heppr.metrics.few_events import MANY, median_excluded, median_significance
from heppr.metrics.tails import Tails

GUARD = 25
"""The effective background entries that an optimum must rest on. With fewer, it picks a fluctuation."""

_PUNZI_SIGMAS = 3
_MOST_SLACK = 0.1


def _root(values: Floats) -> Floats:
    return np.sqrt(np.maximum(values, 0))


@dataclass(frozen=True)
class FigureOfMerit:
    """What a cut can be optimised for: a function of the four cells, the simulation's variance and the settings."""

    symbol: str
    latex: str
    function: Callable[[ConfusionMatrix[Floats], Floats, "Merit"], Floats]
    takes_uncertainty: bool = True
    is_fit: bool = False
    """Whether it predicts the result of a fit, and so includes the simulation's statistics by default."""
    lower_is_better: bool = False


def _spread(matrix: ConfusionMatrix[Floats], variance: Floats, merit: "Merit") -> Floats:
    return matrix.fp + variance + (merit.background_uncertainty * matrix.fp) ** 2


def _slack(count: Floats, background: Floats, variance: Floats) -> Floats:
    """Return how near to a step of the median an expected count may be, before it is taken to be on the worse side.

    An exact result is best on the very edge of a step, and half of all simulations would put the true yields beyond
    it. This is the simulation's error of the count, up to a tenth of an event, and keeps the best cut clear of that.
    """
    return np.minimum(np.abs(divide(count * _root(variance), background)), _MOST_SLACK)


def _discovery(matrix: ConfusionMatrix[Floats], variance: Floats, merit: "Merit") -> Floats:
    if merit.asymptotic:
        return discovery(matrix.tp[None], matrix.fp[None], variance[None], merit.background_uncertainty)
    slack = _slack(matrix.tp + matrix.fp, matrix.fp, variance)
    return median_significance(matrix.tp, matrix.fp, variance, merit.background_uncertainty, slack)


def _limit(matrix: ConfusionMatrix[Floats], variance: Floats, merit: "Merit") -> Floats:
    if merit.asymptotic:
        excluded = excluded_signal(matrix.fp, variance, merit.background_uncertainty)
    else:
        slack = _slack(matrix.fp, matrix.fp, variance)
        excluded = median_excluded(matrix.fp, variance, merit.background_uncertainty, slack)
    return divide(excluded, np.maximum(matrix.tp, 0))


def _s_over_sqrt_b(matrix: ConfusionMatrix[Floats], variance: Floats, merit: "Merit") -> Floats:
    return divide(matrix.tp, _root(_spread(matrix, variance, merit)))


def _s_over_sqrt_s_plus_b(matrix: ConfusionMatrix[Floats], variance: Floats, merit: "Merit") -> Floats:
    return divide(matrix.tp, _root(matrix.tp + _spread(matrix, variance, merit)))


def _punzi(matrix: ConfusionMatrix[Floats], variance: Floats, merit: "Merit") -> Floats:
    return matrix.signal_efficiency / (merit.sigma / 2 + _root(_spread(matrix, variance, merit)))


FIGURES_OF_MERIT = {
    "asimov": FigureOfMerit("Z_A", r"Z_\mathrm{A}", _discovery, is_fit=True),
    "expected_limit": FigureOfMerit("μ_95", r"\mu_{95}", _limit, is_fit=True, lower_is_better=True),
    "s_over_sqrt_b": FigureOfMerit("S/√B", r"S/\sqrt{B}", _s_over_sqrt_b),
    "s_over_sqrt_s_plus_b": FigureOfMerit("S/√(S+B)", r"S/\sqrt{S+B}", _s_over_sqrt_s_plus_b),
    "punzi": FigureOfMerit("ε_s/(3/2+√B)", r"\varepsilon_s/(3/2+\sqrt{B})", _punzi),
    "significance_improvement": FigureOfMerit(
        "ε_s/√ε_b",
        r"\varepsilon_s/\sqrt{\varepsilon_b}",
        lambda matrix, *_: matrix.significance_improvement,
        takes_uncertainty=False,
    ),
    "f1": FigureOfMerit("F1", "F_1", lambda matrix, *_: matrix.f1, takes_uncertainty=False),
    "mcc": FigureOfMerit("MCC", r"\mathrm{MCC}", lambda matrix, *_: matrix.mcc, takes_uncertainty=False),
}


@dataclass(frozen=True)
class Merit:
    """A figure of merit by name, with its settings. `CutScan.best_cut` describes them."""

    name: str = "asimov"
    background_uncertainty: float = 0.0
    simulation_uncertainty: bool | None = None
    min_entries: float = GUARD
    sigma: float = _PUNZI_SIGMAS
    asymptotic: bool = False
    """Whether a significance or a limit keeps its asymptotic formula where events are few."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in FIGURES_OF_MERIT:
            raise DataError(f"There is no figure of merit {self.name!r}.{suggest(str(self.name), FIGURES_OF_MERIT)}")
        meanings = {
            "background_uncertainty": "a fraction such as 0.1",
            "min_entries": "a number of entries such as 25",
            "sigma": "a number of standard deviations such as 5",
        }
        for key, meaning in meanings.items():
            value: Any = getattr(self, key)
            if not (isinstance(value, Real) and 0 <= float(value) < inf):
                raise DataError(f"{key} is {meaning}, not {value!r}.")
        if self.simulation_uncertainty not in (None, True, False):
            raise DataError(f"simulation_uncertainty is true or false, not {self.simulation_uncertainty!r}.")
        for key in ("background_uncertainty", "simulation_uncertainty"):
            if getattr(self, key) and not FIGURES_OF_MERIT[self.name].takes_uncertainty:
                raise DataError(f"{self.name} has no place for a {key}. Remove it, or use asimov.")
        if self.sigma != _PUNZI_SIGMAS and self.name != "punzi":
            raise DataError(f"{self.name} has no place for a sigma. Remove it, or use punzi.")

    @property
    def includes_simulation(self) -> bool:
        """Whether the statistics of the simulated background count as an uncertainty."""
        given = self.simulation_uncertainty
        return FIGURES_OF_MERIT[self.name].is_fit if given is None else bool(given)

    @property
    def lower_is_better(self) -> bool:
        """Whether the best cut has the lowest value."""
        return FIGURES_OF_MERIT[self.name].lower_is_better

    @property
    def symbol(self) -> str:
        """Its symbol as text."""
        return FIGURES_OF_MERIT[self.name].symbol.replace("3/2", f"{self.sigma:g}/2")

    @property
    def latex(self) -> str:
        """Its symbol as mathematics, without dollars."""
        return FIGURES_OF_MERIT[self.name].latex.replace("3/2", f"{self.sigma:g}/2")

    def __call__(self, matrix: ConfusionMatrix[Floats], variance: Floats, clustering: Floats | float = 1.0) -> Floats:
        """Evaluate it, given the simulation's variance of the passing background, and its `clustering_of`."""
        figure = FIGURES_OF_MERIT[self.name]
        if figure.is_fit and np.ndim(clustering):
            matrix = replace(matrix, tp=matrix.tp / clustering, fp=matrix.fp / clustering)
            variance = variance / clustering**2
        counted = np.broadcast_to(variance if self.includes_simulation else 0.0, np.shape(matrix.fp))
        return figure.function(matrix, counted, self)

    def at_best(self, matrix: ConfusionMatrix[Floats], variance: Floats) -> Floats:
        """Return a value that no cut with less signal, or with more background or variance, can beat.

        Where events are few, an exact result goes in steps about the asymptotic one, and this allows for a step.
        """
        if self.asymptotic or not FIGURES_OF_MERIT[self.name].is_fit:
            return self(matrix, variance)
        smooth, few = replace(self, asymptotic=True), matrix.fp < MANY
        if self.lower_is_better:
            return smooth(matrix, variance) * np.where(few, 0.9, 1)
        return smooth(replace(matrix, tp=np.where(few, 1.03 * matrix.tp + 1 / 3, matrix.tp)), variance)


def clustering_of(background: Tails, weight: Floats) -> Floats | float:
    """Return the factor by which shared events widen the variance of a count, in ranges with so much background.

    Data have the same events as the simulation: one that is listed four times passes four times, or not at all.
    """
    return events.for_yield(background.widening, weight / background.total)


def is_guarded(effective: Floats, min_entries: float = GUARD) -> Booleans:
    """Return where there is enough background to optimise on."""
    return effective > min_entries * (1 - 1e-9)
