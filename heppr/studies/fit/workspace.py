"""A binned model as a pyhf workspace."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np

from heppr.errors import DataError
from heppr.metrics.likelihood.expected import Expected
from heppr.metrics.likelihood.model import Channel, Template
from heppr.metrics.likelihood.prepare import Prepared

SIGNAL_STRENGTH = "mu"
_PULL_RANGE, _FACTOR_RANGE = 5, 10
"""pyhf's own bounds."""


def workspace(model: Prepared, result: Expected, name: str = "measurement") -> dict[str, Any]:
    """Return the workspace, ready for `json.dumps`: a channel for each region, and a sample for each process.

    `result` is that of the same model. It sets the parameters' bounds, so that pyhf's fits end inside them.
    """
    if not model.channels:
        raise DataError("No region has a positive background, so there is no model to export.")
    names = _Parameters(model)
    channels = [
        {"name": channel.name, "samples": [_sample(model, channel, template, names) for template in channel.templates]}
        for channel in model.channels
    ]
    parameters = [{"name": parameter, "bounds": bounds} for parameter, bounds in _bounds(model, result, names)]
    return {
        "version": "1.0.0",
        "channels": channels,
        "observations": [{"name": channel.name, "data": channel.data.tolist()} for channel in model.channels],
        "measurements": [{"name": name, "config": {"poi": SIGNAL_STRENGTH, "parameters": parameters}}],
    }


class _Parameters:
    """A name for each parameter. A variation keeps its name, unless pyhf or the workspace already uses it."""

    def __init__(self, model: Prepared) -> None:
        self._taken = {SIGNAL_STRENGTH, "lumi"}
        self.background = self._claim("background_uncertainty")
        self.free = {name: self._claim(f"norm_{name}") for name in model.free}
        # pyhf cuts the name of a staterror at a slash.
        self.statistics = {
            channel.name: self._claim(f"staterror_{channel.name.replace('/', '_')}")
            for channel in model.channels
            if model.simulation_uncertainty and channel.variance.any()
        }
        self.variations = {
            name: self._claim(f"{name}_variation" if name in self._taken else name) for name in model.uncertainties
        }

    def _claim(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def _sample(model: Prepared, channel: Channel, template: Template, names: _Parameters) -> dict[str, Any]:
    modifiers: list[tuple[str, str, object]] = []
    if template is channel.signal:
        modifiers.append((SIGNAL_STRENGTH, "normfactor", None))
    else:
        if template.name in names.free:
            modifiers.append((names.free[template.name], "normfactor", None))
        if channel.name in names.statistics:
            modifiers.append((names.statistics[channel.name], "staterror", np.sqrt(template.squares).tolist()))
        if model.background_uncertainty:
            modifiers.append((names.background, "normsys", _log_normal(model.background_uncertainty)))
    for factor in model.normalisations:
        if factor.scales(template.name, channel.name):
            low, high = factor.factors
            modifiers.append((names.variations[factor.name], "normsys", {"hi": high, "lo": low}))
    for name, varied in template.variations.items():
        up, down = np.array([varied.up, varied.down]).tolist()
        modifiers.append((names.variations[name], "histosys", {"hi_data": up, "lo_data": down}))
    listed = [{"name": name, "type": kind, "data": data} for name, kind, data in modifiers]
    return {"name": template.name, "data": template.yields.tolist(), "modifiers": listed}


def _log_normal(uncertainty: float) -> dict[str, float]:
    return {"hi": 1 + uncertainty, "lo": 1 / (1 + uncertainty)}


def _bounds(model: Prepared, result: Expected, names: _Parameters) -> Iterator[tuple[str, list[list[float]]]]:
    """Yield the range of the signal strength, and of each other parameter for which pyhf's own might be too narrow."""
    yield SIGNAL_STRENGTH, [[0, result.highest_strength or _FACTOR_RANGE]]
    for name, factor in result.free_factors.items():
        if 2 * factor > _FACTOR_RANGE:
            yield names.free[name], [[0, ceil(2 * factor)]]
    for name, pull in zip([*names.variations.values(), names.background], result.pulls, strict=False):
        if (widest := ceil(1.5 * abs(pull))) > _PULL_RANGE:
            yield name, [[-widest, widest]]
    # No bin's pull can be larger than the significance.
    reach = np.fmax(_PULL_RANGE, result.asymptotic.significance)
    for channel in model.channels:
        highest = np.ceil(1 + reach * np.sqrt(channel.variance) / channel.background)
        if channel.name in names.statistics and highest.max() > _FACTOR_RANGE:
            yield names.statistics[channel.name], [[1e-10, max(bound, _FACTOR_RANGE)] for bound in highest.tolist()]
