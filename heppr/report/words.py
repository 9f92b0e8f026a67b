"""Words that findings share. They name things by their labels."""

from collections.abc import Iterable, Sequence

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import FALSE_ALARMS, Claims
from heppr.analysis.notices import Evidence
from heppr.analysis.trainings import trainings_of
from heppr.analysis.unit import Unit
from heppr.metrics.intervals import Estimate
from heppr.report.columns import against_of, named
from heppr.report.rounding import round_number, round_p_value
from heppr.report.table import Labelled, Named


def label_among(items: Iterable[Labelled], name: str) -> str:
    """Return the label of the item of that name, or else the name."""
    return str(Named(name, next((item.label for item in items if item.name == name), "")))


def reference_text(analysis: Analysis) -> str:
    """Return the label of the score that the others are compared with."""
    return label_among(analysis.config.named_scores, analysis.config.reference or "")


def spoken_of(analysis: Analysis) -> list[Unit]:
    """Return the units that get findings of their own: discriminants, and the pairs of classes ``against`` one."""
    against = analysis.config.against
    return [unit for unit in analysis.shown if unit.is_discriminant or unit.score.background == against]


def signal_names(unit: Unit) -> tuple[str, ...]:
    """Return the `Evidence.subjects` of a finding that is of all scores for a unit's signal, or its pair of classes."""
    return tuple(filter(None, [unit.signal[0].name, unit.score.background]))


def evidence_of(unit: Unit, table: str, *figures: str, also: Sequence[str] = ()) -> Evidence:
    """Return the evidence of a finding that is of one unit, and `also` of a variable or working point."""
    return Evidence(table, figures, (*signal_names(unit), unit.name, *also))


def score_text(unit: Unit) -> str:
    """Return the label of a unit's discriminant or classifier."""
    return str(Named(unit.name, unit.discriminant.label)) or "the classifier"


def contender_text(unit: Unit) -> str:
    """Return a unit's label, and say so if it stands for a group."""
    return score_text(unit) + group_text(unit)


def group_text(unit: Unit) -> str:
    """Say which trainings one of the `contenders` stands for, if there are several."""
    count = len(trainings_of(unit))
    return f" (a middle one of the {count} trainings of {unit.discriminant.group})" if count > 1 else ""


def task_text(unit: Unit) -> str:
    """Say what a unit tells apart, where the job has more than one such task."""
    if against := against_of(unit):
        return f" for {named(unit.signal[0])} against {against}"
    return f" for {named(unit.signal[0])}" if len(unit.analysis.signal) > 1 else ""


def subject_text(unit: Unit, *, starts: bool = False) -> str:
    """Return a unit's score with its task. A label keeps its case even where it `starts` a sentence."""
    return ("The classifier" if starts and not unit.name else score_text(unit)) + task_text(unit)


def p_text(p_value: float, claims: Claims, floor: float = 1e-300) -> str:
    """Write a p-value. If it would be significant alone but is not among its `claims`, say why.

    Examples
    --------
    >>> p_text(0.3, Claims(10)), p_text(0.02, Claims(10)), p_text(1e-9, Claims(10), floor=0.001)
    ('p = 0.3', 'p = 0.02, where one of 10 tests needs 0.005', 'p < 0.001')
    """
    rounded = round_p_value(p_value, floor)
    text = f"p {rounded}" if rounded.relation else f"p = {rounded}"
    if claims.level < p_value <= FALSE_ALARMS:
        text += f", where one of {claims.count} tests needs {round_number(claims.level, 2)}"
    return text


def luck_text(best: Estimate, values: Sequence[float]) -> str:
    """Warn that the best of several `values` may be so by luck, if others lie within the width of its interval."""
    close = sum(abs(value - best.value) <= best.high - best.low for value in values)
    return f" As the best of {close} close values, it may be too good by chance." if close > 1 else ""
