"""What a regression shows, in words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import comb, hypot, isfinite, isnan

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import Claims, claims_of
from heppr.analysis.notices import Evidence, Finding
from heppr.metrics.intervals import Estimate, z_score
from heppr.report.checks import difference_finding, overtraining_finding
from heppr.report.columns import named
from heppr.report.rounding import round_estimate
from heppr.report.words import label_among, luck_text
from heppr.studies.regression.results import Regression, regressions_of

_LEAST_SIGMAS = 4  # the intervals of a small sample's quantiles are far from normal
_SHARE_OF_RESOLUTION = 0.5


def _quoted_spread(regression: Regression) -> str:
    """Return the quantity whose median and resolution the sentences give."""
    return "response" if regression.response else "residual"


def samples_differ(regression: Regression) -> str | None:
    """Say so if two samples' medians or resolutions differ significantly, and by over half the smaller resolution."""
    kind = _quoted_spread(regression)
    spreads = {name: part.spreads[kind] for name, part in regression.by_sample.items()}
    spreads = {name: spread for name, spread in spreads.items() if isfinite(spread.resolution.high)}
    if len(spreads) < 2:
        return None
    # Each pair of samples is compared in two ways, for each prediction and region.
    config = regression.config
    claims = Claims(2 * comb(len(spreads), 2) * len(config.predictions) * max(len(config.regions), 1))
    sigmas = max(z_score(1 - claims.level), _LEAST_SIGMAS)
    for what in ("median", "resolution"):
        values: dict[str, Estimate] = {name: getattr(spread, what) for name, spread in spreads.items()}
        # The ends of the intervals choose, so that a sample of few entries cannot hide a difference between others.
        first = min(values, key=lambda name: values[name].value + sigmas * (values[name].high - values[name].value))
        last = max(values, key=lambda name: values[name].value - sigmas * (values[name].value - values[name].low))
        low, high = values[first], values[last]
        is_relative = (kind, what) == ("response", "median")
        width = min(
            spreads[name].resolution.value * (abs(values[name].value) if is_relative else 1) for name in (first, last)
        )
        sigma = hypot(low.high - low.value, high.value - high.low)
        if high.value - low.value > max(sigmas * sigma, _SHARE_OF_RESOLUTION * width):
            words = f"median {kind}" if what == "median" else f"resolution of the {kind}"
            samples = [part.sample for part in regression.by_sample.values() if part.sample]
            return (
                f"The samples differ for {named(regression.prediction)}: the {words} is {round_estimate(low)} in "
                f"{label_among(samples, first)} and {round_estimate(high)} in {label_among(samples, last)}. "
                f"The resolution of all together, {round_estimate(regression.spreads[kind].resolution)}, is that of a "
                "mixture: see resolution_by_sample."
            )
    return None


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield the prediction of the lowest RMSE, and each one's checks."""
    found = list(regressions_of(analysis).values())
    if ranked := [regression for regression in found if isfinite(regression.estimates["rmse"].value)]:
        evidence = Evidence("summary", ("response", "residual"))
        yield Finding(_headline(ranked, analysis), 3 if analysis.is_auxiliary else 0, evidence=evidence)
    if difference := next(filter(None, map(samples_differ, found)), None):
        yield Finding(difference, 1, evidence=Evidence("resolution_by_sample"))
    for regression in found:
        yield from _checks(regression, analysis)


def _headline(found: list[Regression], analysis: Analysis) -> str:
    best = min(found, key=lambda regression: regression.estimates["rmse"].value)
    rmse, kind = best.estimates["rmse"], _quoted_spread(best)
    values = [regression.estimates["rmse"].value for regression in found]
    place = "an RMSE of" if len(found) == 1 else "the lowest RMSE,"
    verb = "shares" if values.count(rmse.value) > 1 else "has"
    text = f"{named(best.prediction)} {verb} {place} {round_estimate(rmse)}."
    spread = best.spreads[kind]
    text += luck_text(rmse, list(set(values)))
    median, resolution = round_estimate(spread.median), round_estimate(spread.resolution)
    text += f" Its median {kind} is {median}, with a resolution of {resolution}."
    if len(found) > 1 and not analysis.config.reference:
        text += " No difference is tested without a reference."
    return text


def _checks(regression: Regression, analysis: Analysis) -> Iterator[Finding]:
    """Say how a prediction compares with the reference, and with its training set."""
    subject, names = str(named(regression.prediction)), (regression.prediction.name,)
    if (comparison := regression.comparison) and not isnan(comparison.rmse_difference.p_value):
        claims = claims_of(analysis.job, _comparison_p_values)
        reference = label_among(analysis.config.predictions, comparison.reference)
        finding = difference_finding("RMSE", comparison.rmse_difference, claims, subject=subject, reference=reference)
        yield replace(finding, evidence=Evidence("errors_against_reference", ("residual",), names))
    if regression.overtraining:
        claims = claims_of(analysis.job, _overtraining_p_values)
        finding = overtraining_finding(subject, regression.overtraining, claims)
        yield replace(finding, evidence=Evidence("errors_in_training", ("residual_overtraining",), names))


def _comparison_p_values(analysis: Analysis) -> list[float]:
    found = regressions_of(analysis).values()
    return [regression.comparison.rmse_difference.p_value for regression in found if regression.comparison]


def _overtraining_p_values(analysis: Analysis) -> list[float]:
    checks = [regression.overtraining for regression in regressions_of(analysis).values()]
    return [p_value for found in checks if found for p_value in found.p_values]
