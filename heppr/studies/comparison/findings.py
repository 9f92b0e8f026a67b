"""Which score is better than the reference, and where."""

from collections.abc import Iterator
from math import isfinite

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import claims_against_reference
from heppr.analysis.notices import Finding
from heppr.analysis.unit import Unit
from heppr.report.checks import difference_finding
from heppr.report.rounding import round_estimate, round_number
from heppr.report.words import evidence_of, score_text, spoken_of, task_text
from heppr.results.comparison import Compared, comparison_of
from heppr.studies.comparison.tables import ranges_text


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Say of each score how it compares."""
    for unit in spoken_of(analysis):
        if unit.reference and (found := comparison_of(unit)):
            yield from _of_unit(unit, score_text(unit.reference), found)


def _of_unit(unit: Unit, reference: str, found: Compared) -> Iterator[Finding]:
    subject, task = score_text(unit), task_text(unit)
    rank = 3 if unit.judgement.is_detail or unit.analysis.is_control else 1
    of_areas = evidence_of(unit, "comparison", "roc") if unit.is_discriminant else evidence_of(unit, "comparison")
    on_curves = evidence_of(unit, "comparison", "rejection" if unit.is_discriminant else "rejection_by_classifier")
    if found.is_discrete:
        # The AUC of a discrete score is that of a line on which no cut lies.
        ratios = [
            f"{round_estimate(cut.inverse_background_efficiency_ratio)} at ε_s = "
            + round_number(cut.signal_efficiency).text()
            for cut in found.at_cuts
            if isfinite(cut.inverse_background_efficiency_ratio.value)
        ]
        if 0 < len(ratios) <= 3:
            text = (
                f"Where both have a cut, the ratio of 1/ε_b of {subject} to {reference}{task} is {'; '.join(ratios)}."
            )
            yield Finding(text, rank, evidence=on_curves)
    elif unit.judgement.areas:
        claims = claims_against_reference(unit.analysis.job)
        finding = difference_finding(
            "AUC", found.auc_difference, claims, subject=subject, reference=reference, task=task
        )
        yield Finding(finding.text, max(rank, finding.rank), evidence=of_areas)
    better, worse = (f"at ε_s of {ranges_text(ranges)}" for ranges in (found.better, found.worse))
    if found.curves_cross:
        text = f"The curves of {subject} and {reference} cross{task}: {subject} rejects significantly more background"
        yield Finding(
            f"{text} {better}, and {reference} {worse}.", rank if unit.is_discriminant else 2, evidence=on_curves
        )
    elif found.better or found.worse:
        how = (
            f"more background than {reference}{task} {better}"
            if found.better
            else f"less background than {reference}{task} {worse}"
        )
        yield Finding(f"{subject} rejects significantly {how}.", rank, evidence=on_curves)
    elif found.is_tested:
        text = f"At no tested ε_s do {subject} and {reference} differ significantly in 1/ε_b{task}."
        yield Finding(text, max(rank, 2), evidence=on_curves)
