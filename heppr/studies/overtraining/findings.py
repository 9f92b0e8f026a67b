"""Whether a score is overtrained, in words."""

from collections.abc import Iterator
from dataclasses import replace

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import claims_of
from heppr.analysis.notices import Finding
from heppr.report.checks import overtraining_finding
from heppr.report.words import evidence_of, subject_text
from heppr.studies.overtraining.results import overtraining_of


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield a sentence for each score."""
    claims = claims_of(analysis.job, _p_values)
    for unit in analysis.shown:
        if found := overtraining_of(unit):
            verdict = overtraining_finding(subject_text(unit, starts=True), found, claims)
            yield replace(verdict, evidence=evidence_of(unit, "overtraining", "overtraining"))


def _p_values(analysis: Analysis) -> Iterator[float]:
    for unit in analysis.shown:
        if found := overtraining_of(unit):
            yield from found.p_values
