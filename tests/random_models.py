"""Binned models for tests, and what pyhf finds on their workspaces."""

import numpy as np
import pyhf
from scipy.stats import norm

from heppr.metrics.likelihood.model import Channel, LogNormal, Model, Template, VariedYields


def template(name, yields, squares=None, **variations):
    """Each variation is a pair of lists, up and down, of which one may be None."""
    yields = np.array(yields, float)
    varied = {
        key: VariedYields(*(None if side is None else np.array(side, float) for side in pair))
        for key, pair in variations.items()
    }
    return Template(name, yields, np.zeros(len(yields)) if squares is None else np.array(squares, float), varied)


def channel(signal, *backgrounds, name="SR", **more):
    return Channel(name=name, signal=signal, backgrounds=backgrounds, **more)


def random_model(rng, *, bins=(4,), processes=3, variations=3, size=0.1, events=300.0, signal=1.0, free=0):
    """`events` is the background in a channel's first bin, and `signal` is about the significance without systematics.

    A channel of one bin is a control region. Of the variations, some have one side, and some go the same way on both.
    """
    sides = rng.choice(["both", "both", "up", "down", "same"], variations)

    def varied(name, yields, size):
        pairs = {}
        for index, side in enumerate(sides):
            if rng.random() < 0.8:
                shift = size * (rng.normal(0, 0.7) + rng.normal(0, 0.7) * np.linspace(-1, 1, len(yields)))
                other = shift * rng.uniform(0.5, 1.2) * (0.4 if side == "same" else -1)
                up, down = yields * np.exp(shift), yields * np.exp(other)
                pairs[f"v{index}"] = (None if side == "down" else up, None if side == "up" else down)
        return template(name, yields, yields**2 / rng.uniform(10, 400, len(yields)), **pairs)

    channels = []
    for index, count in enumerate(bins):
        place, control = np.linspace(0, 1, count), count == 1 and index > 0
        yields = [
            events / processes * rng.uniform(0.3, 2) * np.exp(-rng.uniform(2, 6) * place) for _ in range(processes)
        ]
        yields[0] *= 30 if control else 1
        shape = np.exp(rng.uniform(0, 2) * place)
        shape *= signal / np.sqrt((shape**2 / sum(yields)).sum()) * (0.01 if control else 1)
        backgrounds = [varied(f"b{number}", each, size) for number, each in enumerate(yields)]
        channels.append(channel(varied("signal", shape, min(size, 0.08)), *backgrounds, name=f"region{index}"))
    return Model(
        tuple(channels),
        (
            LogNormal("luminosity", 0.02, ("signal", "b0")),
            LogNormal("theory", 3 * size, (f"b{processes - 1}",)),
        ),
        background_uncertainty=rng.choice([0, size]),
        free=tuple(f"b{number}" for number in range(free)),
        simulation_uncertainty=bool(rng.random() < 0.8),
    )


def asimov_data(model, strength):
    parameters = model.config.suggested_init()
    parameters[model.config.poi_index] = strength
    return model.expected_data(parameters), parameters


def pyhf_statistic(model, truth, tested, fixed=(), start=()):
    """The profile likelihood ratio on Asimov data, whose best fit is known.

    `fixed` names parameters to hold, and `start` has pairs of a name and a value to start from.
    """
    data, best = asimov_data(model, truth)
    held = model.config.suggested_fixed()
    for name in fixed:
        where = model.config.par_slice(name)
        held[where] = [True] * len(held[where])
    initial = list(best)
    for name, value in start:
        initial[model.config.par_slice(name)] = [value]
    _, value = pyhf.infer.mle.fixed_poi_fit(tested, data, model, initial, fixed_params=held, return_fitted_val=True)
    return float(value - pyhf.infer.mle.twice_nll(best, data, model)[0])


def pyhf_cls(model, strength, band, fixed=()):
    root = np.sqrt(pyhf_statistic(model, 0, strength, fixed))
    return norm.cdf(band - root) / norm.cdf(band)
