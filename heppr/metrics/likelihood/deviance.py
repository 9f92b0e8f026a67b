"""The likelihood of a model and its derivatives, at many points at once.

The parameters are, in this order: one for each variation, one for each log-normal factor, the free normalisations, and
the signal strength. The statistical factors of the bins are none of them, since each has its best value in closed form.
"""

from dataclasses import dataclass

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.metrics.likelihood.curvature import Curvature
from heppr.metrics.likelihood.normalisations import LogNormalFactors
from heppr.metrics.likelihood.prepare import Prepared, stacked_shifts

_NO_BACKGROUND = 1e-9
_LEAST_CURVATURE = 0.05
"""What is kept of a constraint's unit curvature where the yields bend against it, so that every step goes downhill."""


@dataclass(frozen=True, eq=False)
class Expansion:
    """The deviance at each point, half its gradient, and a positive approximation of half its second derivatives."""

    deviance: Floats
    gradient: Floats
    curvature: Curvature


class Deviance:
    """−2 ln(L / L_saturated), which on Asimov data is the test statistic once it is minimised.

    A variation adds to the yields, as pyhf's ``code4p``: a polynomial within ±1σ, and straight lines beyond. A
    normalisation multiplies them, as `LogNormalFactors` says.
    """

    def __init__(self, model: Prepared) -> None:
        processes = [model.channels[0].signal.name, *model.backgrounds]
        variations = model.variations
        ends = np.cumsum([len(channel.signal.yields) for channel in model.channels])
        nominal = np.zeros((ends[-1], len(processes)))
        shifts = np.zeros((2, len(variations), *nominal.shape))
        for channel, end in zip(model.channels, ends, strict=True):
            bins = slice(end - len(channel.signal.yields), end)
            columns = [processes.index(template.name) for template in channel.templates]
            nominal[bins, columns] = np.transpose([template.yields for template in channel.templates])
            shifts[:, :, bins, columns] = stacked_shifts(channel.templates, variations).transpose(1, 0, 3, 2)
        self.nominal = nominal
        """By bin and process. The signal is the first process."""
        self.signal, self.background = nominal[:, 0], nominal[:, 1:].sum(axis=1)
        variance = np.concatenate([channel.variance for channel in model.channels])
        self.errors = np.sqrt(variance if model.simulation_uncertainty else np.zeros_like(variance)) / self.background
        """The relative statistical uncertainty of each bin's background."""

        self._log_normal = LogNormalFactors(model, processes)
        self._scaled = np.array(
            [[name == scaled for name in processes] for scaled in (*model.free, processes[0])], float
        )
        self.shapes, self.constrained = len(variations), len(variations) + self._log_normal.size
        self.size = self.constrained + len(self._scaled)
        self.floating = nominal @ self._scaled[:-1].T
        """The yields of the free backgrounds, by bin and process."""

        odd, even = (shifts[0] - shifts[1]) / 2, (shifts[0] + shifts[1]) / 2
        both = np.concatenate([odd, even])
        self._by_variation = both.reshape(2 * self.shapes, nominal.size)
        self._by_bin = np.ascontiguousarray(both.transpose(1, 2, 0))
        self.origin = np.concatenate([np.zeros(self.constrained), np.ones(len(model.free)), [0.0]])
        """The nominal parameters, without signal."""
        self.stationary = np.flatnonzero(np.abs(odd).sum(axis=(1, 2)) < 1e-3 * np.abs(even).sum(axis=(1, 2)))
        """The variations whose two sides are equal. They have no slope at zero, which need not be their minimum."""
        in_background = shifts[..., 1:].sum(axis=-1).prod(axis=0) > 0.1**2 * (self.background + variance)
        in_signal = shifts[..., 0].prod(axis=0) > (0.02 * self.signal) ** 2
        self.folded = np.flatnonzero((in_background | in_signal).any(axis=1))
        """Those whose two sides move a bin the same way, by enough to matter. Each side may have a minimum."""

    def _scales(self, parameters: Floats) -> Floats:
        """Return each process's free factor or the signal strength."""
        return parameters[:, self.constrained :] @ self._scaled + (1 - self._scaled.sum(axis=0))

    def yields(self, parameters: Floats, bins: Booleans | slice = slice(None)) -> tuple[Floats, Floats]:
        """Return the signal and the background in some bins for each row of parameters, before statistical factors."""
        alpha = parameters[:, : self.shapes]
        odd, even = np.split(self._by_bin[bins], 2, axis=2)
        moved = np.tensordot(alpha, odd, (1, 2)) + np.tensordot(_smooth_absolute(alpha), even, (1, 2))
        logarithms = self._log_normal.logarithms(parameters[:, self.shapes : self.constrained])[0]
        factors = self._log_normal.products(logarithms, bins) * self._scales(parameters)[:, None]
        expected = (self.nominal[bins] + moved) * factors
        return expected[:, :, 0], expected[:, :, 1:].sum(axis=2)

    def at_best(self, parameters: Floats, data: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each bin's signal, its background with the best statistical factor, and that factor's pull."""
        (signal,), (background,) = self.yields(parameters[None])
        pulls = _statistical_pulls(data, signal, background, self.errors)
        return signal, background * (1 + self.errors * pulls), pulls

    def __call__(self, parameters: Floats, data: Floats, errors: Floats, counted: Booleans | bool = True) -> Expansion:
        """Expand about each row of parameters, with its row of `errors`. It is infinite if a bin expects nothing.

        Only the `counted` bins take part.
        """
        shapes, constrained, points = self.shapes, self.constrained, len(parameters)
        alpha, pulls = parameters[:, :shapes], parameters[:, :constrained]
        bend, (slope, second) = _smooth_absolute(alpha), _derivatives_of_absolute(alpha)
        moved = np.concatenate([alpha, bend], axis=1) @ self._by_variation
        yields = self.nominal + moved.reshape(points, *self.nominal.shape)
        logarithms, log_slope, log_second = self._log_normal.logarithms(parameters[:, shapes:constrained])
        factors, scales = self._log_normal.products(logarithms), self._scales(parameters)
        expected = yields * (factors * scales[:, None])
        signal, background = expected[:, :, 0], expected[:, :, 1:].sum(axis=2)

        statistical = _statistical_pulls(data, signal, background, errors)
        gamma = 1 + errors * statistical
        total = gamma * background + signal
        excess = (total - data) / data
        of_bins = 2 * data * (excess - np.log1p(excess)) + statistical**2
        deviance = np.where(counted, of_bins, 0).sum(axis=1) + (pulls**2).sum(axis=1)

        weights = gamma[:, :, None] * factors
        weights[:, :, 0] = factors[:, :, 0]
        unscaled = weights * yields
        sides = np.matmul((weights * scales[:, None]).transpose(1, 0, 2), self._by_bin).transpose(1, 0, 2)
        odd, even = sides[:, :, :shapes], sides[:, :, shapes:]
        by_term = self._log_normal.scaled_sums(unscaled * scales[:, None])
        by_factor = (by_term * log_slope[:, None]) @ self._log_normal.by_parameter
        jacobian = np.concatenate([odd + even * slope[:, None], by_factor, unscaled @ self._scaled.T], axis=2)

        residual = np.where(counted, 1 - data / total, 0)[:, None]
        gradient = (residual @ jacobian)[:, 0]
        # The larger of the observed and the expected information, since the smaller one overshoots.
        information = np.where(counted, np.maximum(data, total) / total**2, 0)
        information /= np.where(gamma > _NO_BACKGROUND, 1 + information * (errors * background) ** 2, 1)
        of_terms = (residual @ by_term)[:, 0] * (np.square(log_slope) + log_second)
        own = [(residual @ even)[:, 0] * second, of_terms @ self._log_normal.by_parameter]
        diagonal = np.zeros((points, self.size))
        diagonal[:, :constrained] = np.maximum(1 + np.concatenate(own, axis=1), _LEAST_CURVATURE)
        curvature = Curvature(jacobian * np.sqrt(information)[:, :, None], diagonal, constrained)
        gradient[:, :constrained] += pulls
        return Expansion(np.where(np.isnan(deviance), np.inf, deviance), gradient, curvature)


def _smooth_absolute(alpha: Floats) -> Floats:
    """Return |α|, rounded off within ±1 by a polynomial. Toys pass large arrays, so it works in place."""
    absolute = np.abs(alpha)
    inner = np.minimum(absolute, 1)
    absolute -= inner
    square = np.square(inner, out=inner)
    value = 3 / 8 * square
    value -= 10 / 8
    value *= square
    value += 15 / 8
    value *= square
    value += absolute
    return value


def _derivatives_of_absolute(alpha: Floats) -> tuple[Floats, Floats]:
    """Return the first two derivatives of `_smooth_absolute`."""
    inner = np.minimum(np.maximum(alpha, -1), 1)
    square = inner * inner
    slope = inner * (30 / 8 + square * (18 / 8 * square - 40 / 8))
    return slope, 30 / 8 + square * (90 / 8 * square - 120 / 8)


def _statistical_pulls(data: Floats, signal: Floats, background: Floats, errors: Floats) -> Floats:
    """Return the best pull of each bin's Gaussian factor: the root of a quadratic, with the factor kept positive."""
    spread, total = errors * background, signal + background
    variance = spread * spread
    root = np.sqrt((total - variance) ** 2 + 4 * variance * data)
    return np.fmax(2 * spread * (data - total) / (total + variance + root), -1 / errors)
