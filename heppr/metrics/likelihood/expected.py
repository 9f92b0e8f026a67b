"""What a search expects: its significance, its limit, and what each uncertainty costs."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cache
from math import ceil, isfinite, nan
from typing import Any, Literal

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.metrics.few_events import LEAST_EXCLUDED, at_least_weak, exact_share, exact_share_of_significance
from heppr.metrics.likelihood.deviance import Deviance
from heppr.metrics.likelihood.minimise import minimise
from heppr.metrics.likelihood.precision import deviance_error
from heppr.metrics.likelihood.prepare import Prepared
from heppr.metrics.likelihood.sensitivity import BANDS, MEDIAN, discoveries, limits
from heppr.metrics.likelihood.toys import limits_from_toys, significance_from_toys, skews, sparse_bins

UncertaintyKind = Literal["variation", "normalisation", "background", "free", "simulation"]

_BAND_NAMES = ("−2σ", "−1σ", "median", "+1σ", "+2σ")
_EVIDENCE = 3


@dataclass(frozen=True)
class Impact:
    """What one uncertainty costs, from fits in which it is fixed at its nominal value."""

    name: str
    kind: UncertaintyKind
    significance_without: float
    limit_without: float
    significance_cost: float
    """The share of the significance that it takes: 1 − Z / Z_without."""
    limit_cost: float
    """The share by which it raises the median limit: limit / limit_without − 1."""


@dataclass(frozen=True)
class Asymptotic:
    """The significance and the limits by the asymptotic formulae, which are those that pyhf gives."""

    significance: float = nan
    limit: tuple[float, ...] = (nan,) * len(BANDS)


@dataclass(frozen=True)
class Expected:
    """The results that are to be quoted. What could not be found is NaN, and `failures` says why."""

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
    method: Literal["asymptotic", "toys"] = "asymptotic"
    """Toys are used where the result rests on few events."""
    asymptotic: Asymptotic = Asymptotic()
    significance_error: float = nan
    limit_error: float = nan
    """The errors of the significance and of the median limit that come from the size of the simulation."""

    @property
    def highest_strength(self) -> int | None:
        """An upper bound on μ for other programs: above 1 and the limits, with room for an excess in data."""
        limits = [limit for limit in (*self.limit, *self.asymptotic.limit) if isfinite(limit)]
        return max(2, ceil(3 * max(limits))) if limits else None

    @property
    def would_discover(self) -> bool:
        """Whether the signal would be seen, so that the significance matters more than the limit."""
        return self.significance >= _EVIDENCE

    @property
    def costliest(self) -> list[Impact]:
        """The impacts by their cost to what matters: the significance if the search `would_discover`, or the limit."""
        if not self.would_discover:
            return list(self.impacts)
        return sorted(self.impacts, key=lambda impact: -np.nan_to_num(impact.significance_cost))


def expected(model: Prepared, *, impacts: bool = True) -> Expected:
    """Fit the model to its own nominal prediction. Observed counts play no part.

    Where the likelihood has several minima, the lowest that is found counts. The fits for `impacts` help to find it.

    Examples
    --------
    >>> from heppr.metrics.likelihood.model import Channel, Model, Template
    >>> from heppr.metrics.likelihood.prepare import prepare
    >>> signal, top = (Template(name, np.array([count]), np.zeros(1)) for name, count in [("H", 10), ("top", 20)])
    >>> result = expected(prepare(Model((Channel(name="SR", signal=signal, backgrounds=(top,)),))))
    >>> round(result.asymptotic.significance, 4), round(result.asymptotic.limit[2], 3)
    (2.0804, 1.009)
    >>> result.method, round(result.significance, 1), round(result.limit[2], 1)
    ('toys', 2.0, 1.1)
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
        asymptotic, at_limits, medians = limits(deviance, fixed, errors)
        significance, z_share = _quoted_significance(deviance, float(significances[0]), imitation)
        limit, limit_share = _quoted_limit(deviance, asymptotic, at_limits)
        failures = _failures(significance, limit)
        limit, asymptotic, medians = (np.where(np.isinf(found), nan, found) for found in (limit, asymptotic, medians))
        slope = minimise(deviance, deviance.background, at_limits[[MEDIAN]], fixed[:1], errors[:1]).slope[0]
        result = Expected(
            significance,
            tuple(limit.tolist()),
            failures=tuple(failures),
            method="toys" if z_share or limit_share else "asymptotic",
            asymptotic=Asymptotic(float(significances[0]), tuple(asymptotic.tolist())),
            significance_error=float(deviance_error(model, deviance, imitation, 1) / (2 * significances[0])),
            limit_error=float(
                deviance_error(model, deviance, at_limits[MEDIAN], 0) / slope * limit[MEDIAN] / asymptotic[MEDIAN]
            ),
        )
        ranked = _ranked(sources, result, significances[1:], medians, LEAST_EXCLUDED / deviance.signal.sum())
    if impacts:
        ranked += tuple(Impact(name, "variation", significance, result.limit[MEDIAN], 0.0, 0.0) for name in model.idle)
    if not failures and (
        lost := [impact.name for impact in ranked if np.isnan(impact.limit_cost + impact.significance_cost)]
    ):
        failures.append(f"The fit without {', '.join(lost)} gave no result, so that cost is not known.")
    result = replace(result, impacts=ranked, failures=tuple(failures))
    if not isfinite(significance):
        return result
    pulls, factors = (part.tolist() for part in np.split(imitation[:-1], [deviance.constrained]))
    return replace(result, free_factors=dict(zip(model.free, factors, strict=True)), pulls=tuple(pulls))


def significance_of(model: Prepared) -> float:
    """Return the significance that `expected` gives, without the cost of its limits. Nothing may be free."""
    deviance = Deviance(model)
    fixed = np.arange(deviance.size)[None] == deviance.size - 1
    with np.errstate(all="ignore"), _one_thread():
        significances, imitation = discoveries(deviance, fixed, deviance.errors[None])
        return _quoted_significance(deviance, float(significances[0]), imitation)[0]


def _quoted_significance(deviance: Deviance, asymptotic: float, imitation: Floats) -> tuple[float, float]:
    """Return the significance, and the weight that toys have in it."""
    skew = skews(deviance, deviance.signal + deviance.background, imitation)
    share = _toy_share(skew) * float(exact_share_of_significance(asymptotic))
    if not share > 0:
        return asymptotic, 0.0
    toys = significance_from_toys(deviance, sparse_bins(deviance, skew), imitation)
    return share * float(at_least_weak(toys, asymptotic)) + (1 - share) * asymptotic, share


def _quoted_limit(deviance: Deviance, asymptotic: Floats, fitted: Floats) -> tuple[Floats, float]:
    """Return the limits, and the weight that toys have in them."""
    if not np.isfinite(asymptotic).any():
        return asymptotic, 0.0
    known = np.flatnonzero(np.isfinite(asymptotic))
    skew = skews(deviance, deviance.background, fitted[known[np.argmin(np.abs(known - MEDIAN))]])
    if not (share := _toy_share(skew)):
        return asymptotic, 0.0
    toys = limits_from_toys(deviance, sparse_bins(deviance, skew), asymptotic, fitted)
    return np.where(np.isfinite(asymptotic), share * toys + (1 - share) * asymptotic, asymptotic), share


def _toy_share(skew: Floats) -> float:
    """Bins count as the events of the one bin whose result would be as far from normal as theirs."""
    return float(np.nan_to_num(exact_share(1 / skew.sum() ** 2)))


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


def _sources(model: Prepared, deviance: Deviance) -> list[tuple[str, UncertaintyKind]]:
    """Name the parameters in their order, and then the simulation's statistics."""
    groups: dict[UncertaintyKind, tuple[str, ...]] = {
        "variation": model.variations,
        "normalisation": model.normalisation_names,
        "background": ("background uncertainty",) if model.background_uncertainty else (),
        "free": tuple(f"free {name}" for name in model.free),
        "simulation": ("simulation statistics",) if deviance.errors.any() else (),
    }
    sources: dict[str, UncertaintyKind] = {}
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
    sources: list[tuple[str, UncertaintyKind]],
    result: Expected,
    significances: Floats,
    medians: Floats,
    least_limit: float,
) -> tuple[Impact, ...]:
    """Return the impacts, whose asymptotic shares are applied to the quoted results."""
    asymptotic, limit = result.asymptotic, result.limit[MEDIAN]
    # Fixing a parameter cannot lose sensitivity. Where it seems to, that is the fits' tolerance.
    kept = np.minimum(asymptotic.significance / significances, 1)
    limits_without = np.clip(limit * medians / asymptotic.limit[MEDIAN], min(least_limit, limit), limit)
    if not isfinite(limit):
        limits_without = np.maximum(medians, least_limit)
    without = result.significance / kept if isfinite(result.significance) else significances
    columns = np.array([without, limits_without, 1 - kept, limit / limits_without - 1])
    order = np.lexsort((-columns[2], -columns[3]))
    return tuple(Impact(*sources[position], *columns[:, position].tolist()) for position in order)
