"""Whether a score is overtrained, in words."""

from collections.abc import Iterator
from math import isnan

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.metrics.intervals import two_sided_p_value
from heppr.metrics.shapes import P_VALUE_FLOOR
from heppr.report.rounding import round_estimate, round_p_value
from heppr.studies.overtraining import overtraining_of
from heppr.studies.words import subject_text

LEVEL = 0.05
"""The rate of false alarms that all of a job's tests of one question share."""


def p_is(p_value: float) -> str:
    """Write a p-value as the tables do."""
    rounded = round_p_value(p_value, P_VALUE_FLOOR)
    return f"p {rounded.text()}" if rounded.relation else f"p = {rounded.text()}"


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield a sentence for each score. Only a better training set is called overtraining."""
    checked = [(unit, found) for unit in analysis.shown if (found := overtraining_of(unit))]
    for unit, found in checked:
        level, gap = LEVEL / (3 * len(checked) * len(analysis.job.regions)), found.auc_gap
        subject = subject_text(unit, starts=True)
        tests = {role: getattr(found, role).p_value for role in ("signal", "background")}
        if any(map(isnan, tests.values())):
            yield Finding(f"{subject} has too few entries for a test of overtraining.", 3)
            continue
        numbers = (
            f"the training minus the test AUC is {round_estimate(gap).text()}, and the Kolmogorov-Smirnov test gives "
        )
        numbers += " and ".join(f"{p_is(p_value)} for the {role}" for role, p_value in tests.items())
        gap_differs = two_sided_p_value(round(gap.value, 12), gap.high - gap.value) < level
        if gap_differs and gap.value > 0:
            yield Finding(f"{subject} is overtrained: {numbers}.", 1)
        elif gap_differs or min(tests.values()) <= max(level, P_VALUE_FLOOR):
            yield Finding(f"{subject} differs between its training and test entries: {numbers}.", 1)
        else:
            yield Finding(f"{subject} shows no significant overtraining: {numbers}.", 2)
