"""How good each score is, and which has the highest values. Whether a lead is real is for `comparison` to say."""

from collections.abc import Iterator
from math import isclose, isfinite

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import claims_against_chance
from heppr.analysis.notices import Evidence, Finding, listed
from heppr.analysis.trainings import contenders, trainings_of
from heppr.analysis.unit import Unit
from heppr.expressions import parse
from heppr.expressions.tree import walk
from heppr.metrics.names import METRICS, TOO_FEW, read_auc
from heppr.metrics.points import WorkingPoint
from heppr.report.columns import INVERSE, named
from heppr.report.rounding import round_estimate
from heppr.report.words import contender_text, luck_text, score_text, signal_names
from heppr.results.performance import areas_of

_FEW = 3
_SAME_EFFICIENCY = 0.02


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield the areas and working points of each signal. Of several, one sentence gives the range."""
    ranked = {name: _by_auc(contenders(members)) for name, members in analysis.hypotheses.items()}
    main, several = (3 if analysis.is_auxiliary else 1), len(ranked) > 1
    if all(len(trainings_of(unit)) > 1 for members in ranked.values() for unit in members):
        # The groups' own findings lead instead, since they also give the range of the trainings.
        main = 3
    if several:
        text = _over_signals([members[0] for members in ranked.values()], max(map(len, ranked.values())))
        yield Finding(text, main, evidence=Evidence("summary"))
    for position, members in enumerate(ranked.values()):
        start = f"For {named(members[0].signal[0])}, " if len(analysis.signal) > 1 else ""
        signal = signal_names(members[0])
        evidence = Evidence("summary", ("roc",), signal)
        yield Finding(start + _areas(members) + _own_cuts(members), 3 if several else main, evidence=evidence)
        if text := _leaders(members) if len(members) > 1 else _points(members[0]):
            evidence = Evidence("working_points", ("rate_efficiency", "rejection"), signal)
            yield Finding(start + text, 3 if position else min(main + 1, 3), evidence=evidence)


def _by_auc(units: list[Unit]) -> list[Unit]:
    return sorted(units, key=lambda unit: -areas_of(unit).auc.value)


def _auc(unit: Unit) -> str:
    return round_estimate(areas_of(unit).auc).text()


def _metric(point: WorkingPoint, name: str) -> str:
    found = round_estimate(point.estimate(name))
    return f"{METRICS[name].symbol} {'' if found.relation else '= '}{found}"


def _untested(unit: Unit) -> str:
    return "" if unit.config.reference else " No difference is tested without a reference."


def _reading(unit: Unit) -> str:
    """Put the AUC into words that its test and both ends of its interval bear out."""
    area = areas_of(unit).auc
    if area.reading == TOO_FEW:
        return "from too few entries to be judged"
    if area.value == 0.5 or not 0 <= area.value <= 1:
        return area.reading
    claims = claims_against_chance(unit.analysis.job)
    if area.p_value > claims.level:
        return "not significantly different from 0.5"
    ends = [read_auc(end) for end in (area.low, area.high) if 0 <= end <= 1]
    return " to ".join(dict.fromkeys(ends)) or area.reading


def _areas(ranked: list[Unit]) -> str:
    best, *others = ranked
    if not others:
        return f"{contender_text(best)} has an AUC of {_auc(best)} ({_reading(best)})."
    if len(others) <= _FEW:
        rest = ", ".join(f"{contender_text(unit)} has {_auc(unit)}" for unit in others)
    else:
        rest = f"the other {len(others)} have from {_auc(others[-1])} to {_auc(others[0])}"
    area, values = areas_of(best).auc, [areas_of(unit).auc.value for unit in ranked]
    place = "shares" if values[0] == values[1] else "has"
    text = f"{contender_text(best)} {place} the highest AUC, {_auc(best)} ({_reading(best)}); {rest}."
    return text + luck_text(area, list(set(values))) + _untested(best)


def _own_cuts(units: list[Unit]) -> str:
    """Say which cuts on a score itself its entries have passed. After those, even a good score has a low AUC."""
    analysis = units[0].analysis
    cuts = list(analysis.config.cuts)
    cuts += [cut for region in analysis.config.regions if region.name == analysis.region for cut in region.cuts]
    if not cuts:
        return ""
    scores = {parse(unit.judgement.item.expression) for unit in units if not unit.judgement.item.folds}
    own = [f"`{cut}`" for cut in cuts if scores.intersection(walk(parse(cut)))]
    return f" The entries have already passed {listed(own, _FEW)}." if own else ""


def _over_signals(leaders: list[Unit], rivals: int) -> str:
    low, *_, high = sorted(leaders, key=lambda unit: areas_of(unit).auc.value)
    span = f"from {_auc(low)} for {named(low.signal[0])} to {_auc(high)} for {named(high.signal[0])}"
    names = list(dict.fromkeys(contender_text(unit) for unit in leaders))
    if rivals == 1:
        return f"Over the {len(leaders)} signals, the AUC of {listed(names, _FEW)} runs {span}."
    if len(names) == 1:
        return f"{names[0]} has the highest AUC for each of the {len(leaders)} signals, {span}.{_untested(low)}"
    return f"The highest AUC runs {span}. Depending on the signal, it is that of {listed(names, _FEW)}.{_untested(low)}"


def _points(unit: Unit) -> str:
    points = [named for named in unit.points if named.exists]
    parts = [
        f"{_metric(named, 'signal_efficiency')} and {_metric(named, INVERSE)} at {named.name!r}"
        + (" (low statistics)" if named.low_statistics else "")
        for named in points[:_FEW]
    ]
    return f"{contender_text(unit)} gives {'; '.join(parts)}." if parts else ""


def _leaders(members: list[Unit]) -> str:
    """Name the highest value at each working point where all are at the same efficiency, with enough entries."""
    led: dict[Unit, list[str]] = {}
    for request in members[0].requests:
        points = {unit: named for unit in members for named in unit.points if named.request == request}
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
    parts = [f"{contender_text(unit)} has the highest value at {listed(places, 2)}" for unit, places in led.items()]
    return f"{'; '.join(parts[:_FEW])}. This ranking is not a statistical test." if parts else ""
