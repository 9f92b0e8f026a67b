"""Whether a score is overtrained, in words."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import Claims, claims_of
from heppr.analysis.notices import Finding
from heppr.metrics.intervals import two_sided_p_value
from heppr.metrics.shapes import P_VALUE_FLOOR
from heppr.report.rounding import round_estimate
from heppr.report.words import evidence_of, p_text, subject_text
from heppr.studies.overtraining.results import Overtraining, overtraining_of


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield a sentence for each score. Only a better training set is called overtraining."""
    claims = claims_of(analysis.job, _p_values)
    for unit in analysis.shown:
        if found := overtraining_of(unit):
            verdict = _verdict(subject_text(unit, starts=True), found, claims)
            yield replace(verdict, evidence=evidence_of(unit, "overtraining", "overtraining"))


def _p_values(analysis: Analysis) -> Iterator[float]:
    for unit in analysis.shown:
        if (found := overtraining_of(unit)) and _is_tested(found):
            yield from (found.signal.p_value, found.background.p_value, _gap_p_value(found))


def _is_tested(found: Overtraining) -> bool:
    return not (isnan(found.signal.p_value) or isnan(found.background.p_value))


def _gap_p_value(found: Overtraining) -> float:
    return two_sided_p_value(round(found.auc_gap.value, 12), found.auc_gap.high - found.auc_gap.value)


def _verdict(subject: str, found: Overtraining, claims: Claims) -> Finding:
    if found.is_copy:
        return Finding(
            f"{subject} has the same scores in its training and test sets, so overtraining is not tested.", 1
        )
    if not _is_tested(found):
        return Finding(f"{subject} has too few entries for a test of overtraining.", 3)
    signal, background = found.signal.p_value, found.background.p_value
    numbers = (
        f"the training minus the test AUC is {round_estimate(found.auc_gap).text()}, and the Kolmogorov-Smirnov test "
        f"gives for the signal {p_text(signal, claims, P_VALUE_FLOOR)}, and for the background "
        f"{p_text(background, claims, P_VALUE_FLOOR)}"
    )
    gap_differs = claims.is_significant(_gap_p_value(found))
    if gap_differs and found.auc_gap.value > 0:
        return Finding(f"{subject} is overtrained: {numbers}.", 1)
    if gap_differs or claims.is_significant(min(signal, background)):
        return Finding(f"{subject} differs between its training and test entries: {numbers}.", 1)
    return Finding(f"{subject} shows no significant overtraining: {numbers}.", 2)
