"""The factors that a model's normalisations put on each process in each bin."""

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.metrics.likelihood.model import LogNormal, Model

_POWERS = np.arange(1, 7)
_LEAST_FACTOR = 1e-12


class LogNormalFactors:
    """One parameter θ for each name among the normalisations, and a last one for the background's uncertainty.

    A parameter has a *term* for each size that it has. An even term is κ^θ, from which pyhf's ``code4`` differs by
    under 1e-5 for an uncertainty of up to 100%. An uneven term is ``code4`` itself: each side's power of θ beyond ±1σ,
    and between them a polynomial that joins those smoothly.
    """

    def __init__(self, model: Model, processes: list[str]) -> None:
        terms = list(model.normalisations)
        owners = [model.normalisation_names.index(term.name) for term in terms]
        self.size = len(model.normalisation_names)
        if model.background_uncertainty:
            terms.append(LogNormal("", model.background_uncertainty, model.backgrounds))
            owners.append(self.size)
            self.size += 1
        self._owners = np.array(owners, np.int64)
        self.by_parameter = np.eye(self.size)[self._owners]
        """Sums what is given by term into what is given by parameter."""

        # Unless a term acts in some channels only, the factors of one channel serve for all bins.
        channels = model.channels if any(term.channels for term in terms) else model.channels[:1]
        acts = [term.scales(name, channel.name) for term in terms for channel in channels for name in processes]
        self._acts = np.array(acts, float).reshape(len(terms), len(channels), len(processes))
        self._channel_of_bin = np.repeat(np.arange(len(channels)), [len(own.signal.yields) for own in channels])

        self._down, self._up = np.log([term.factors for term in terms]).reshape(-1, 2).T
        self._uneven = np.flatnonzero([not term.is_even for term in terms])
        self._coefficients = _joining(self._down[self._uneven], self._up[self._uneven])

    def logarithms(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the logarithm of each term's factor for each row of parameters, and its first two derivatives."""
        theta = parameters[:, self._owners]
        slope, second = np.where(theta < 0, -self._down, self._up), np.zeros(theta.shape)
        value = theta * slope
        if len(self._uneven):
            inner = theta[:, self._uneven]
            for whole, joined in zip((value, slope, second), self._joined(np.clip(inner, -1, 1)), strict=True):
                whole[:, self._uneven] = np.where(np.abs(inner) < 1, joined, whole[:, self._uneven])
        return value, slope, second

    def _joined(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        polynomial = np.polynomial.polynomial
        factor, first, second = (polynomial.polyval(theta, own, tensor=False) for own in self._coefficients)
        factor = np.maximum(factor, _LEAST_FACTOR)
        return np.log(factor), first / factor, second / factor - np.square(first / factor)

    def products(self, logarithms: Floats, bins: Booleans | slice = slice(None)) -> Floats:
        """Return the product of all factors by row, bin and process. One bin stands for all if they are the same."""
        by_channel = np.exp(np.tensordot(logarithms, self._acts, 1))
        return by_channel if self._acts.shape[1] == 1 else by_channel[:, self._channel_of_bin[bins]]

    def scaled_sums(self, yields: Floats) -> Floats:
        """Return the sum of the processes that each term acts on, by row, bin and term."""
        if self._acts.shape[1] == 1:
            return yields @ self._acts[:, 0].T
        acts = self._acts[:, self._channel_of_bin].transpose(1, 2, 0)
        return np.matmul(yields.transpose(1, 0, 2), acts).transpose(1, 0, 2)


def _joining(down: Floats, up: Floats) -> list[Floats]:
    """Return the coefficients of the polynomials that are 1 at θ = 0, and those of their first two derivatives.

    At θ = ±1 each has the value, slope and curvature of that side's power. `down` and `up` are logarithms.
    """
    conditions, wanted = [], []
    for theta, logarithm in ((-1.0, down), (1.0, up)):
        factor, rate = np.exp(logarithm), theta * logarithm
        conditions += [theta**_POWERS, _POWERS * theta ** (_POWERS - 1), _POWERS * (_POWERS - 1) * theta**_POWERS]
        wanted += [factor - 1, factor * rate, factor * rate**2]
    coefficients = np.vstack([np.ones(len(up)), np.linalg.solve(conditions, np.array(wanted))])
    return [np.polynomial.polynomial.polyder(coefficients, order) for order in range(3)]
