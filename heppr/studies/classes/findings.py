"""What the results of several classes say."""

from collections.abc import Iterator
from math import isfinite

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import claims_against_reference, claims_of
from heppr.analysis.notices import Evidence, Finding
from heppr.report.checks import difference_finding
from heppr.report.columns import imbalance_note, named
from heppr.report.profiles import flatness_findings, flatness_of
from heppr.report.rounding import round_estimate
from heppr.report.table import Named
from heppr.report.words import label_among
from heppr.studies.classes.results import Multiclass, classifiers_of


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Say how good each classifier is, whether it beats the reference, what it confuses, and whether it is flat."""
    comparisons, flatness = claims_against_reference(analysis.job), claims_of(analysis.job, _flatness_p_values)
    groups = [classifier.group for classifier in analysis.config.classifiers if classifier.group]
    for name, multiclass in classifiers_of(analysis).items():
        if not isfinite(multiclass.overall["accuracy"].value):
            continue
        subject = str(Named(name, multiclass.classifier.label)) if name else "The classifier"
        metric = "balanced_accuracy" if imbalance_note(analysis) else "accuracy"
        words, area = metric.replace("_", " "), multiclass.overall["auc_ovo"]
        text = f"{subject} has {'an' if metric == 'accuracy' else 'a'} {words} of "
        text += round_estimate(multiclass.overall[metric]).text()
        if isfinite(area.value):
            text += f", and a mean AUC of {round_estimate(area)} over the pairs of classes"
        # One training of several is a detail: its group has a finding of its own.
        is_detail = groups.count(multiclass.classifier.group or "") > 1
        evidence = Evidence("classifiers" if name else "summary", ("confusion_efficiency",), (name,))
        yield Finding(f"{text}.", 3 if is_detail else 0, evidence=evidence)
        if multiclass.comparison:
            reference = label_among(analysis.config.classifiers, multiclass.comparison.reference)
            evidence = Evidence("classifier_comparison", subjects=(name,))
            for key, what in ((metric, words), ("auc_ovo", "mean AUC")):
                if isfinite((difference := multiclass.comparison.differences[key]).value):
                    finding = difference_finding(what, difference, comparisons, subject=subject, reference=reference)
                    yield Finding(finding.text, 3 if is_detail else finding.rank, evidence=evidence)
        yield from _confused(
            subject, multiclass, Evidence("confusion_matrix_by_true", ("confusion_efficiency",), (name,))
        )
        for variable, found in multiclass.versus.items():
            what = f"The accuracy of {subject}" if name else "The accuracy"
            evidence = Evidence("versus_classes", ("versus_accuracy",), (name, variable))
            yield from flatness_findings(what, found.accuracy, flatness, evidence)


def _flatness_p_values(analysis: Analysis) -> list[float]:
    classifiers = classifiers_of(analysis).values()
    return [flatness_of(found.accuracy).p_value for classifier in classifiers for found in classifier.versus.values()]


def _confused(subject: str, source: Multiclass, evidence: Evidence) -> Iterator[Finding]:
    mistakes = np.nan_to_num(source.confusion_matrix_by_true)
    np.fill_diagonal(mistakes, 0)
    true, predicted = divmod(int(mistakes.argmax()), len(mistakes))
    if (share := mistakes[true, predicted]) > 0:
        first, second = (named(source.processes[position]) for position in (true, predicted))
        yield Finding(
            f"{subject} takes {100 * share:.3g}% of {first} for {second}, its largest confusion.", 3, evidence=evidence
        )
