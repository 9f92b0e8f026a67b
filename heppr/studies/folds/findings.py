"""Whether the folds agree, in words."""

from collections.abc import Iterator
from math import isnan

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import claims_of
from heppr.analysis.notices import Finding
from heppr.metrics.shapes import P_VALUE_FLOOR
from heppr.report.rounding import round_estimate
from heppr.report.words import evidence_of, p_text, subject_text
from heppr.results.folds import agreement_of, folds_of


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield each score's lowest and highest fold."""
    claims = claims_of(analysis.job, _p_values)
    for unit in analysis.shown:
        folds = folds_of(unit)
        if not folds or isnan(p_value := agreement_of(folds)):
            continue
        ordered = sorted(folds, key=lambda fold: fold.auc.value)
        low, high = (round_estimate(fold.auc).text() for fold in (ordered[0], ordered[-1]))
        differ = claims.is_significant(p_value)
        verdict = "differ" if differ else "do not differ significantly"
        yield Finding(
            f"The {len(folds)} folds of {subject_text(unit)} {verdict}: "
            f"their AUCs go from {low} to {high} ({p_text(p_value, claims, P_VALUE_FLOOR)}).",
            1 if differ else 3,
            evidence=evidence_of(unit, "folds"),
        )


def _p_values(analysis: Analysis) -> list[float]:
    return [agreement_of(folds) for unit in analysis.shown if (folds := folds_of(unit))]
