"""The best cut, and what limits it."""

from collections.abc import Iterator
from math import nan

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.analysis.trainings import contenders
from heppr.analysis.unit import Unit
from heppr.report.columns import named
from heppr.report.rounding import round_estimate, round_number
from heppr.report.table import Cut
from heppr.report.words import evidence_of, group_text, label_among, luck_text, score_text
from heppr.results.optimize import best_result, merit_of

_NOTABLE_GAIN = 1.05


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield the best cut for each signal."""
    for position, members in enumerate(analysis.hypotheses.values()):
        if found := _best_cut(contenders(members)):
            unit, text = found
            start = f"For {named(members[0].signal[0])}, " if len(analysis.signal) > 1 else ""
            yield Finding(start + text, 3 if position else 1, evidence=evidence_of(unit, "best_cut", "figure_of_merit"))


def _left_out(unit: Unit) -> list[str]:
    """Name the kinds of uncertainty that only the fit holds."""
    kinds = {"variation": unit.config.variations, "free normalisation": unit.config.fit.free}
    return [kind for kind, configured in kinds.items() if configured]


def _best_cut(members: list[Unit]) -> tuple[Unit, str] | None:
    """Return the score with the best figure of merit, and a sentence on its cut and what holds that back."""
    options = members[0].config.optimize
    found = {unit: best for unit in members if (best := best_result(unit)) and best.result.point.exists}
    if options is None or not found:
        return None
    merit = merit_of(options)
    unit = (min if merit.lower_is_better else max)(found, key=lambda unit: found[unit].figure_of_merit.value)
    best, point = found[unit], found[unit].result.point
    cut = f"{score_text(unit)} {Cut(point.short_threshold, unit.signal_is).shown}{group_text(unit)}"
    start = "the" if len(unit.analysis.signal) > 1 else "The"
    text = f"{start} best cut is {cut}, with {merit.symbol} = {round_estimate(best.figure_of_merit)}"
    if left_out := _left_out(unit):
        text += f" before any {' or '.join(left_out)}"
    limits = [f"the minimum of {options.min_entries:g} effective background entries"] if best.at_guard else []
    if point.limited_by_unseen:
        heaviest = unit.store.heaviest(unit.background, unit.axis)
        limits.append(f"the few simulated entries of {label_among(unit.background, heaviest.name)}")
    text += f". It is limited by {' and by '.join(limits)}." if limits else "."
    known = best.significances.get("asimov", {}).get("known_background", nan)
    if known > _NOTABLE_GAIN * best.figure_of_merit.value:
        text += f" With the background known exactly, Z_A would be {round_number(known, 3)}."
    if len(found) > 1:
        values = [other.figure_of_merit.value for other in found.values()]
        text += f" That is the best of {len(found)} scores.{luck_text(best.figure_of_merit, values)}"
    return unit, text
