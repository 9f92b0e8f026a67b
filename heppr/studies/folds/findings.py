"""Whether the folds agree, in words."""

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.report.rounding import round_estimate
from heppr.studies.folds.results import agreement_of, folds_of
from heppr.studies.overtraining.findings import LEVEL, p_is
from heppr.studies.words import subject_text


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield each score's lowest and highest fold."""
    tested = [(unit, folds, agreement_of(folds)) for unit in analysis.shown if (folds := folds_of(unit))]
    for unit, folds, p_value in tested:
        if not p_value >= 0:
            continue
        ordered = sorted(folds, key=lambda fold: fold.auc.value)
        low, high = (round_estimate(fold.auc).text() for fold in (ordered[0], ordered[-1]))
        differ = p_value < LEVEL / (len(tested) * len(analysis.job.regions))
        verdict = "differ" if differ else "do not differ significantly"
        yield Finding(
            f"The {len(folds)} folds of {subject_text(unit)} {verdict}: "
            f"their AUCs go from {low} to {high} ({p_is(p_value)}).",
            1 if differ else 3,
        )
