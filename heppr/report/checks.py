"""The sentences and columns of a check against the reference or a training set, whatever its metric."""

from __future__ import annotations

from math import isnan

from heppr.analysis.claims import Claims
from heppr.analysis.notices import Finding, Notice
from heppr.metrics.jackknife import Tested
from heppr.metrics.shapes import P_VALUE_FLOOR, KolmogorovTest
from heppr.report.rounding import round_estimate
from heppr.report.table import Column, Row
from heppr.report.words import p_text
from heppr.results.checks import TrainingCheck

P_VALUE = Column("p_value", "p-value", floor=1e-300)


def difference_finding(
    metric: str, difference: Tested, claims: Claims, *, subject: str, reference: str, task: str = ""
) -> Finding:
    """Say whether a metric is significantly higher or lower than the reference's."""
    size = round_estimate(difference).text()
    if isnan(difference.p_value):
        text = f"{subject} differs from {reference} by {size} in {metric}{task}, which too few entries leave untested."
        return Finding(text, 2)
    test = f"the difference is {size} ({p_text(difference.p_value, claims)})"
    if not claims.is_significant(difference.p_value):
        return Finding(f"{subject} and {reference} do not differ significantly in {metric}{task}: {test}.", 2)
    article = "a higher" if difference.value > 0 else "a lower"
    return Finding(f"{subject} has {article} {metric} than {reference}{task}: {test}.", 1)


def difference_columns(remark: str = "") -> list[Column]:
    """Return the columns of a difference and its p-value."""
    meaning = f"Difference: its value minus the reference's, on the same entries. {remark}"
    return [Column("difference", "Difference", meaning=meaning.strip()), P_VALUE]


def overtraining_finding(subject: str, check: TrainingCheck, claims: Claims) -> Finding:
    """Give the verdict on a training set. Only a better one is called overtraining."""
    if check.is_copy:
        text = f"{subject} has the same {check.compared} in its training and test sets, so overtraining is not tested."
        return Finding(text, 1)
    if not check.p_values:
        return Finding(f"{subject} has too few entries for a test of overtraining.", 3)
    numbers = f"the training minus the test {check.metric.upper()} is {round_estimate(check.gap)}"
    if p_values := check.class_p_values:
        tests = [f"for the {name} {p_text(p_value, claims, P_VALUE_FLOOR)}" for name, p_value in p_values.items()]
        numbers += f", and the Kolmogorov-Smirnov test gives {', and '.join(tests)}"
    else:
        numbers += f" ({p_text(check.gap.p_value, claims)})"
    if claims.is_significant(check.gap.p_value) and (check.gap.value > 0) == check.higher_is_better:
        verdict, rank = "is overtrained", 1
    elif any(map(claims.is_significant, check.p_values)):
        verdict, rank = "differs between its training and test entries", 1
    else:
        verdict, rank = "shows no significant overtraining", 2
    return Finding(f"{subject} {verdict}: {numbers}.", rank)


def copy_notice(title: str, check: TrainingCheck, *, has_folds: bool) -> Notice:
    """Say that a training set is a copy of the test set, and what to give instead."""
    if has_folds:
        cause = "its folds give each entry the same score. Give each fold's own score"
    else:
        cause = (
            f"its training set has the same {check.compared} as its test set, as a copy has. Give the entries that it "
            "was trained on or, after cross-validation, its `folds`"
        )
    return Notice("train_is_test", f"{title} is not tested for overtraining, since {cause}.")


def training_cells(check: TrainingCheck) -> Row:
    """Return the cells for `gap_columns` and `kolmogorov_columns`, except for the values on the test set."""
    cells: Row = {}
    for name, value in vars(check).items():
        if isinstance(value, KolmogorovTest):
            prefix = f"{name}_" if name in check.classes else ""
            cells |= {f"{prefix}ks_distance": value.ks_distance, f"{prefix}p_value": value.p_value}
        else:
            cells[name] = value
    return cells


def gap_columns(metric: str, *, only_gap: bool = False) -> list[Column]:
    """Return the columns of a metric on the training set and on the test set, and of their gap."""
    train = Column.of(metric, "training", key=f"train_{metric}", printed=not only_gap)
    test = Column.of(metric, "test", key=f"test_{metric}", printed=not only_gap)
    return [train, test, Column(f"{metric}_gap", f"{train.heading} gap", "training − test")]


def kolmogorov_columns(role: str = "", meaning: str = "") -> list[Column]:
    """Return the columns of a Kolmogorov-Smirnov test: of the signal, of the background, or else of all entries."""
    prefix = f"{role}_" if role else ""
    return [
        Column(f"{prefix}ks_distance", printed=False),
        Column(f"{prefix}p_value", "KS p-value", role, meaning, floor=P_VALUE_FLOOR),
    ]
