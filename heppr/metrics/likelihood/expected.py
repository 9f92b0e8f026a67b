"""What a search expects, asymptotically: its significance, its limit, and what each uncertainty costs."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cache
from math import isfinite, nan
from typing import Any, Literal

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.metrics.likelihood.deviance import Deviance
from heppr.metrics.likelihood.prepare import Prepared
from heppr.metrics.likelihood.sensitivity import BANDS, MEDIAN, discoveries, limits

Kind = Literal["variation", "normalisation", "background", "free", "simulation"]

_BAND_NAMES = ("−2σ", "−1σ", "median", "+1σ", "+2σ")


@dataclass(frozen=True)
class Impact:
    """What one uncertainty costs, from fits in which it is fixed at its nominal value."""

    name: str
    kind: Kind
    significance_without: float
    limit_without: float
    significance_cost: float
    """The share of the significance that it takes: 1 − Z / Z_without."""
    limit_cost: float
    """The share by which it raises the median limit: limit / limit_without − 1."""


@dataclass(frozen=True)
class Expected:
    """The results on Asimov data. What could not be found is NaN, and `failures` says why."""

    significance: float = nan
    """Of a discovery, if the signal strength μ is 1."""
    limit: tuple[float, ...] = (nan,) * len(BANDS)
    """The 95% CLs upper limit on μ if there is no signal, at −2σ, −1σ, the median, +1σ and +2σ."""
    impacts: tuple[Impact, ...] = ()
    """The costliest for the limit first."""
    failures: tuple[str, ...] = ()
    free_factors: Mapping[str, float] = field(default_factory=dict)
    """The free normalisations with which the background best imitates the signal."""
    pulls: tuple[float, ...] = ()
    """In that same fit, those of the model's `uncertainties`, and then of its background uncertainty if it has one."""


def expected(model: Prepared, *, impacts: bool = True) -> Expected:
    """Fit the model to its own nominal prediction. Observed counts play no part.

    Where the likelihood has several minima, the lowest that is found counts. The fits for `impacts` help to find it.

    Examples
    --------
    >>> from heppr.metrics.likelihood.model import Channel, Model, Template
    >>> from heppr.metrics.likelihood.prepare import prepare
    >>> signal, top = (Template(name, np.array([count]), np.zeros(1)) for name, count in [("H", 10), ("top", 20)])
    >>> result = expected(prepare(Model((Channel(name="SR", signal=signal, backgrounds=(top,)),))))
    >>> round(result.significance, 4), round(result.limit[2], 3)
    (2.0804, 1.009)
    """
    if not model.channels:
        return Expected(failures=("No region has a positive background, so there is nothing to fit.",))
    deviance = Deviance(model)
    if reason := _degeneracy(model, deviance):
        return Expected(failures=(reason,))

    # The first fit is of the whole model, and each further one lacks one source of uncertainty.
    sources = _sources(model, deviance) if impacts else []
    fixed = np.eye(1 + len(sources), deviance.size, k=-1, dtype=bool)
    fixed[:, -1] = True
    errors = np.outer([True, *(kind != "simulation" for _, kind in sources)], deviance.errors)
    with np.errstate(all="ignore"), _one_thread():
        significances, imitation = discoveries(deviance, fixed, errors)
        limit, without = limits(deviance, fixed, errors)
    failures = _failures(significances[0], limit)
    limit, without = (np.where(np.isinf(each), nan, each) for each in (limit, without))
    significance, median = float(significances[0]), float(limit[MEDIAN])
    ranked = _ranked(sources, significance, median, significances[1:], without)
    ranked += tuple(Impact(name, "variation", significance, median, 0.0, 0.0) for name in model.idle if impacts)
    if not failures and (lost := [each.name for each in ranked if np.isnan(each.limit_cost + each.significance_cost)]):
        failures.append(f"The fit without {', '.join(lost)} gave no result, so that cost is not known.")
    result = Expected(significance, tuple(limit.tolist()), ranked, tuple(failures))
    if not isfinite(significance):
        return result
    pulls, factors = (each.tolist() for each in np.split(imitation[:-1], [deviance.constrained]))
    return replace(result, free_factors=dict(zip(model.free, factors, strict=True)), pulls=tuple(pulls))


def _one_thread() -> AbstractContextManager[object]:
    """BLAS's threads wait on each other for such small matrices, which makes 100 variations ten times as slow."""
    return _libraries().limit(limits=1, user_api="blas")


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _degeneracy(model: Prepared, deviance: Deviance) -> str | None:
    if not deviance.signal.any():
        return f"{model.channels[0].signal.name} has no positive yield in any bin of the fit."
    if not model.free:
        return None
    weights = 1 / np.sqrt(deviance.background)
    signal, floating = deviance.signal * weights, deviance.floating * weights[:, None]
    floating /= np.linalg.norm(floating, axis=0)
    rest = signal - floating @ np.linalg.lstsq(floating, signal, rcond=1e-10)[0]
    if np.linalg.norm(rest) > 1e-6 * np.linalg.norm(signal):
        return None
    return (
        f"The signal cannot be told from a change in the free normalisation of {', '.join(model.free)}. "
        "Add a control region or more categories, or let fewer backgrounds float."
    )


def _sources(model: Prepared, deviance: Deviance) -> list[tuple[str, Kind]]:
    """Name the parameters in their order, and then the simulation's statistics."""
    groups: dict[Kind, tuple[str, ...]] = {
        "variation": model.variations,
        "normalisation": tuple(each.name for each in model.normalisations),
        "background": ("background uncertainty",) * bool(model.background_uncertainty),
        "free": tuple(f"free {name}" for name in model.free),
        "simulation": ("simulation statistics",) * bool(deviance.errors.any()),
    }
    sources: dict[str, Kind] = {}
    for kind, names in groups.items():
        for name in names:
            while name in sources:
                name += " (fit)"
            sources[name] = kind
    return list(sources.items())


def _failures(significance: float, limit: Floats) -> list[str]:
    def bands(where: Booleans) -> str:
        return ", ".join(name for name, found in zip(_BAND_NAMES, where, strict=True) if found)

    failures = [] if isfinite(significance) else ["The fit for the significance did not converge."]
    if names := bands(np.isnan(limit)):
        failures.append(f"The fit for the limit ({names}) did not converge.")
    if names := bands(np.isinf(limit)):
        failures.append(f"There is no limit ({names}): the uncertainties can hide a signal of any strength.")
    return failures


def _ranked(
    sources: list[tuple[str, Kind]], significance: float, limit: float, significances: Floats, medians: Floats
) -> tuple[Impact, ...]:
    # Fixing a parameter cannot lose sensitivity. Where it seems to, that is the fits' tolerance.
    significances = np.where(significances < significance, significance, significances)
    medians = np.where(medians > limit, limit, medians)
    columns = np.array([significances, medians, 1 - significance / significances, limit / medians - 1])
    order = np.lexsort((-columns[2], -columns[3]))
    return tuple(Impact(*sources[position], *columns[:, position].tolist()) for position in order)
