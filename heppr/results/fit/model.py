"""The regions' channels as one model, with the uncertainties that the configuration gives it."""

from __future__ import annotations

from collections.abc import Iterable

from heppr.analysis.judgement import Judgement
from heppr.config import Config, Optimize
from heppr.metrics.likelihood.model import Channel, Model
from heppr.results.fit.channels import normalisations_of
from heppr.store.processes import Process


def fit_options(config: Config) -> Optimize:
    """Return the uncertainties under ``optimize``, which have their defaults in a fit without it."""
    return config.optimize or Optimize.model_construct()


def free_backgrounds(config: Config, signal: Process) -> tuple[str, ...]:
    """Return the processes that float. In the search for a class, its own normalisation is the signal strength."""
    return tuple(process for process in config.fit.free if process != signal.name)


def model_of(config: Config, judgement: Judgement, signal: Process, channels: Iterable[Channel]) -> Model:
    """Return the model of the search for one signal."""
    options = fit_options(config)
    return Model(
        tuple(channels),
        normalisations_of(config, (signal, *judgement.background)),
        options.background_uncertainty,
        free_backgrounds(config, signal),
        options.simulation_uncertainty is not False,
    )
