"""The model of entries that share events, for programs that take every entry for an independent event.

heppr's own fit divides each bin by its clustering, which also holds for few events. An export must have the true yields
and counts. There the extra variance goes into the bin's statistical factor, which is nearly the same for many events.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from heppr.columns import Floats
from heppr.metrics.likelihood.expected import Expected, expected
from heppr.metrics.likelihood.model import Channel, Model
from heppr.metrics.likelihood.prepare import NOTABLE_CLUSTERING, Prepared, prepare
from heppr.metrics.likelihood.sensitivity import MEDIAN

_TOLERANCE = 0.1


def with_true_counts(model: Model, of_weights: Mapping[str, Floats] | None = None) -> Prepared:
    """Return the prepared model, with the yields and the observed counts of the entries as they are.

    `of_weights` has, by channel, the variance that weights give the data beyond that of a Poisson count.
    """
    of_weights = of_weights or {}
    names = [channel.name for channel in model.channels if _is_clustered(channel)]
    if not (names or of_weights):
        return prepare(replace(model, channels=tuple(replace(own, clustering=None) for own in model.channels)))
    channels = model.channels if model.simulation_uncertainty else map(_without_statistics, model.channels)
    widened = tuple(_widened(channel, of_weights.get(channel.name)) for channel in channels)
    prepared = prepare(replace(model, channels=widened, simulation_uncertainty=True))
    notes = [
        f"In {', '.join(places)}, {cause}. The variance that this adds is in the bins' errors."
        for cause, places in (("entries share events", names), ("the data have weights", list(of_weights)))
        if places
    ]
    return replace(prepared, changes=(*prepared.changes, *notes))


def misleads(model: Model, result: Expected) -> bool:
    """Whether the true counts would give a significance or a limit that is over 10% off the model's own `result`."""
    if not any(map(_is_clustered, model.channels)):
        return False
    own, exported = result.asymptotic, expected(with_true_counts(model), impacts=False).asymptotic
    pairs = (exported.significance, own.significance), (exported.limit[MEDIAN], own.limit[MEDIAN])
    return any(abs(found - wanted) > _TOLERANCE * wanted for found, wanted in pairs)


def _is_clustered(channel: Channel) -> bool:
    return channel.clustering is not None and bool(channel.clustering.max() > NOTABLE_CLUSTERING)


def _without_statistics(channel: Channel) -> Channel:
    backgrounds = (replace(template, squares=np.zeros_like(template.squares)) for template in channel.backgrounds)
    return replace(channel, backgrounds=tuple(backgrounds), unseen=None)


def _widened(channel: Channel, of_weights: Floats | None) -> Channel:
    if channel.clustering is None and of_weights is None:
        return channel
    clustering = 1.0 if channel.clustering is None else channel.clustering
    added = (clustering - 1) * np.maximum(channel.background, 0)
    if of_weights is not None:
        added = added + clustering * of_weights
    return replace(channel, unseen=added if channel.unseen is None else channel.unseen + added, clustering=None)
