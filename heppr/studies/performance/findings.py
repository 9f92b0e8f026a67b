"""How good each score is, and which leads at the working points. Whether a lead is real is for `comparison` to say."""

from collections.abc import Iterator
from math import isclose, isfinite

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding, listed
from heppr.analysis.unit import Unit
from heppr.metrics.names import METRICS
from heppr.metrics.points import WorkingPoint
from heppr.report.columns import INVERSE, named
from heppr.report.rounding import round_estimate
from heppr.studies.performance.results import areas_of
from heppr.studies.words import score_text

_FEW = 3
_SAME_EFFICIENCY = 0.02


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield the areas and working points of each signal. Of several, one sentence gives the range."""
    ranked = {
        name: sorted(members, key=lambda unit: -areas_of(unit).auc.value)
        for name, members in analysis.hypotheses.items()
    }
    main, several = (3 if analysis.is_control else 1), len(ranked) > 1
    if analysis.config.discriminants and all(each.group for each in analysis.config.discriminants):
        # The best of many trainings is luck, and their medians lead instead.
        main = 3
    if several:
        yield Finding(_over_signals([members[0] for members in ranked.values()], max(map(len, ranked.values()))), main)
    for position, members in enumerate(ranked.values()):
        start = f"For {named(members[0].signal[0])}, " * (len(analysis.signal) > 1)
        yield Finding(start + _areas(members), 3 if several else main)
        if text := _leaders(members) if len(members) > 1 else _points(members[0]):
            yield Finding(start + text, 3 if position else min(main + 1, 3))


def _auc(unit: Unit) -> str:
    return round_estimate(areas_of(unit).auc).text()


def _metric(point: WorkingPoint, name: str) -> str:
    found = round_estimate(point.estimate(name))
    return f"{METRICS[name].symbol} {'' if found.relation else '= '}{found.text()}"


def _untested(unit: Unit) -> str:
    return "" if unit.config.reference else " No difference is tested without a reference."


def _areas(ranked: list[Unit]) -> str:
    best, *others = ranked
    area = areas_of(best).auc
    reading = area.reading if area.p_value <= 0.05 or area.value == 0.5 else "not significantly different from 0.5"
    if not others:
        return f"{score_text(best)} has an AUC of {_auc(best)} ({reading})."
    if len(others) <= _FEW:
        rest = ", ".join(f"{score_text(unit)} has {_auc(unit)}" for unit in others)
    else:
        rest = f"the other {len(others)} have from {_auc(others[-1])} to {_auc(others[0])}"
    place = "shares" if areas_of(others[0]).auc.value == area.value else "has"
    return f"{score_text(best)} {place} the highest AUC, {_auc(best)} ({reading}); {rest}.{_untested(best)}"


def _over_signals(leaders: list[Unit], rivals: int) -> str:
    low, *_, high = sorted(leaders, key=lambda unit: areas_of(unit).auc.value)
    span = f"from {_auc(low)} for {named(low.signal[0])} to {_auc(high)} for {named(high.signal[0])}"
    names = list(dict.fromkeys(score_text(unit) for unit in leaders))
    if rivals == 1:
        return f"Over the {len(leaders)} signals, the AUC of {listed(names, _FEW)} runs {span}."
    if len(names) == 1:
        return f"{names[0]} has the highest AUC for each of the {len(leaders)} signals, {span}.{_untested(low)}"
    return f"The highest AUC runs {span}. Depending on the signal, it is that of {listed(names, _FEW)}."


def _points(unit: Unit) -> str:
    points = [each for each in unit.points if each.point.exists]
    parts = [
        f"{_metric(each.point, 'signal_efficiency')} and {_metric(each.point, INVERSE)} at {each.name!r}"
        + " (low statistics)" * each.point.low_statistics
        for each in points[:_FEW]
    ]
    return f"{score_text(unit)} gives {'; '.join(parts)}." if parts else ""


def _leaders(members: list[Unit]) -> str:
    """Name the score that leads at each working point where all are at the same efficiency, with enough entries."""
    led: dict[Unit, list[str]] = {}
    for request in members[0].requests:
        points = {unit: each.point for unit in members for each in unit.points if each.request == request}
        held, compared = "signal_efficiency", INVERSE
        if request.signal_efficiency is None:
            held, compared = "background_efficiency", "signal_efficiency"
        # A target on one background holds no efficiency of them all, and a threshold holds none at all.
        if len(points) < len(members) or request.threshold is not None or request.background:
            continue
        reached = [getattr(point, held) for point in points.values()]
        values = {unit: getattr(point, compared) for unit, point in points.items()}
        if not all(isfinite(values[unit]) and not point.low_statistics for unit, point in points.items()):
            continue
        first, second, *_ = sorted(values, key=values.__getitem__, reverse=True)
        if isclose(min(reached), max(reached), rel_tol=_SAME_EFFICIENCY) and values[first] > values[second]:
            runner_up = round_estimate(points[second].estimate(compared)).text()
            against = f"{_metric(points[first], compared)}, against {runner_up} for {score_text(second)}"
            led.setdefault(first, []).append(f"{request.name!r} ({against})")
    parts = [f"{score_text(unit)} is ahead at {listed(places, 2)}" for unit, places in led.items()]
    return f"{'; '.join(parts[:_FEW])}." if parts else ""
