"""What a regression shows, in words."""

from __future__ import annotations

from collections.abc import Iterator
from math import hypot, isfinite

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.metrics.intervals import Estimate
from heppr.report.rounding import round_estimate, round_p_value
from heppr.report.table import Named
from heppr.studies.regression.results import Regression, regressions_of
from heppr.studies.words import label_among

_SIGNIFICANT = 0.05
_ALARM = 0.01
_SIGMAS = 4  # the two that are compared are the extremes of any number of samples
_SHARE_OF_RESOLUTION = 0.5


def _text(estimate: Estimate) -> str:
    return round_estimate(estimate).text()


def _p(value: float) -> str:
    rounded = round_p_value(value)
    return f"p {'' if rounded.relation else '= '}{rounded.text()}"


def _label(regression: Regression) -> Named:
    return Named(regression.prediction.name, regression.prediction.label)


def _main(regression: Regression) -> str:
    return "response" if regression.response else "residual"


def samples_differ(regression: Regression) -> str | None:
    """Say so if two samples' medians or resolutions differ significantly, and by over half the smaller resolution."""
    kind = _main(regression)
    spreads = {name: each.spreads[kind] for name, each in regression.by_sample.items()}
    spreads = {name: each for name, each in spreads.items() if isfinite(each.resolution.high)}
    for what in ("median", "resolution") if len(spreads) > 1 else ():
        values: dict[str, Estimate] = {name: getattr(each, what) for name, each in spreads.items()}
        # The ends of the intervals choose, so that a sample of few entries cannot hide a difference between others.
        first = min(values, key=lambda name: values[name].value + _SIGMAS * (values[name].high - values[name].value))
        last = max(values, key=lambda name: values[name].value - _SIGMAS * (values[name].value - values[name].low))
        low, high = values[first], values[last]
        is_relative = (kind, what) == ("response", "median")
        width = min(
            spreads[name].resolution.value * (abs(values[name].value) if is_relative else 1) for name in (first, last)
        )
        sigma = hypot(low.high - low.value, high.value - high.low)
        if high.value - low.value > max(_SIGMAS * sigma, _SHARE_OF_RESOLUTION * width):
            words = f"median {kind}" if what == "median" else f"resolution of the {kind}"
            samples = [each.sample for each in regression.by_sample.values() if each.sample]
            return (
                f"The samples differ for {_label(regression)}: the {words} is {_text(low)} in "
                f"{label_among(samples, first)} and {_text(high)} in {label_among(samples, last)}. "
                f"The resolution of all together, "
                f"{_text(regression.spreads[kind].resolution)}, is that of a mixture: see resolution_by_sample."
            )
    return None


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield the prediction of the lowest RMSE, and each one's checks."""
    found = regressions_of(analysis)
    for name in sorted(found, key=lambda name: found[name].estimates["rmse"].value)[:1]:
        best, kind = found[name], _main(found[name])
        rmse, spread = _text(best.estimates["rmse"]), best.spreads[kind]
        start = f"{_label(best)} has {'the lowest RMSE,' if len(found) > 1 else 'an RMSE of'} {rmse}"
        yield Finding(
            f"{start}. Its median {kind} is {_text(spread.median)}, with a resolution of {_text(spread.resolution)}.", 0
        )
    if difference := next(filter(None, map(samples_differ, found.values())), None):
        yield Finding(difference, 1)
    for each in found.values():
        label = _label(each)
        if each.comparison and isfinite((tested := each.comparison.differences["rmse"]).p_value):
            verdict = ("lower than" if tested.value < 0 else "higher than") if tested.p_value < _SIGNIFICANT else ""
            yield Finding(
                f"The RMSE of {label} is {verdict or 'not significantly different from'} that of "
                f"{label_among(analysis.config.predictions, each.comparison.reference)}: "
                f"the difference is {_text(tested)} ({_p(tested.p_value)}).",
                1,
            )
        if each.overtraining and isfinite((gap := each.overtraining.mae_gap).p_value):
            numbers = f"training minus test is {_text(gap)} ({_p(gap.p_value)})"
            if gap.p_value >= _ALARM:
                yield Finding(f"The MAE of {label} shows no significant overtraining: {numbers}.", 2)
            else:
                verdict = "lower" if gap.value < 0 else "higher"
                yield Finding(f"The MAE of {label} is {verdict} on the entries that it was trained on: {numbers}.", 1)
