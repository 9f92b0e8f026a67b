"""Classifiers that are trainings of one model, as their median and the range of 68% of trainings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Evidence, Finding
from heppr.metrics.ensemble import spread
from heppr.metrics.intervals import Estimate
from heppr.metrics.points import WorkingPoint
from heppr.remember import cached
from heppr.report.columns import INVERSE, POINT, REMARK, named
from heppr.report.rounding import round_estimate
from heppr.report.table import LOW_STATISTICS, Column, Row, Table
from heppr.studies.classes.results import COMPARED_TITLES, Multiclass, classifiers_of

_NOTE = "Each is the median of the members, with the range that would hold 68% of further trainings."


@dataclass(frozen=True)
class GroupPoint:
    """One pair of classes at a working point. It has `low_statistics` if half of the members do."""

    signal: str
    background: str
    name: str
    signal_efficiency: Estimate
    inverse_background_efficiency: Estimate
    low_statistics: bool


@dataclass(frozen=True)
class ClassifierGroup:
    """The classifiers of one ``group``. Each number is their median, with the range that holds 68% of trainings."""

    name: str
    members: list[str]
    accuracy: Estimate
    balanced_accuracy: Estimate
    auc_ovr: Estimate
    auc_ovo: Estimate
    working_points: list[GroupPoint]


@cached
def classifier_groups_of(analysis: Analysis) -> list[ClassifierGroup]:
    """Return the groups in the order of their first members."""
    together: dict[str, list[Multiclass]] = {}
    for member in classifiers_of(analysis).values():
        if member.classifier.group:
            together.setdefault(member.classifier.group, []).append(member)
    return [
        ClassifierGroup(
            name,
            [member.classifier.name for member in members],
            **{metric: _of_shares([member.overall[metric].value for member in members]) for metric in COMPARED_TITLES},
            working_points=list(_points(members)),
        )
        for name, members in together.items()
    ]


def _points(members: Sequence[Multiclass]) -> Iterator[GroupPoint]:
    """Yield the working points that all members have."""
    found: dict[tuple[str, str, str], list[WorkingPoint]] = {}
    for member in members:
        for (signal, background), pair in member.pair_units.items():
            for point in pair.points:
                found.setdefault((signal, background, point.name), []).append(point)
    for names, points in found.items():
        if len(points) == len(members):
            yield GroupPoint(
                *names,
                _of_shares([point.signal_efficiency for point in points]),
                _of_rejections([point.estimate(INVERSE).value for point in points]),
                2 * sum(point.low_statistics for point in points) >= len(points),
            )


def _of_shares(values: Sequence[float]) -> Estimate:
    found = spread(np.array(values)[:, None])[0]
    low, high = np.clip([found.low, found.high], min(found.value, 0), max(found.value, 1)).tolist()
    return Estimate(found.value, low, high)


def _of_rejections(values: Sequence[float]) -> Estimate:
    """Trainings differ by factors, so the range is that of the logarithms. NaN if a member has only a limit."""
    logarithms = spread(np.log(values)[:, None])[0]
    return Estimate(float(np.median(values)), *np.exp([logarithms.low, logarithms.high]).tolist())


def group_tables(analysis: Analysis) -> list[Table]:
    """Return each group's overall numbers, and its pairs of classes at the working points."""
    classes = {process.name: named(process) for process in analysis.processes}
    overall: list[Row] = []
    points: list[Row] = []
    for group in classifier_groups_of(analysis):
        own: Row = {"group": group.name, "members": len(group.members)}
        overall.append(own | {metric: getattr(group, metric) for metric in COMPARED_TITLES})
        points += [
            {
                "group": group.name,
                "signal": classes[point.signal],
                "background": classes[point.background],
                POINT.key: point.name,
                "signal_efficiency": point.signal_efficiency,
                INVERSE: point.inverse_background_efficiency,
                "remark": LOW_STATISTICS if point.low_statistics else "",
            }
            for point in group.working_points
        ]
    keys = [Column(key, key.capitalize(), repeats=True) for key in ("group", "signal", "background")]
    of_groups = [keys[0], Column("members", "Members"), *(Column(key, title) for key, title in COMPARED_TITLES.items())]
    of_points = [*keys, POINT, Column.of("signal_efficiency"), Column.of(INVERSE, remark="remark"), REMARK]
    return [
        Table("groups", "Groups of trainings", of_groups, overall, [_NOTE]),
        Table("groups_points", "Working points of groups", of_points, points, [_NOTE]),
    ]


def group_findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield each group's medians, with their ranges."""
    for group in classifier_groups_of(analysis):
        if len(group.members) > 1 and not np.isnan(group.accuracy.value):
            text = f"The {len(group.members)} trainings of {group.name} have a median accuracy of "
            text += round_estimate(group.accuracy).text()
            if not np.isnan(group.auc_ovo.value):
                text += f" and a median one-against-one AUC of {round_estimate(group.auc_ovo)}"
            text += ". The ranges would hold 68% of further trainings, judged on the same entries."
            yield Finding(text, 3 if analysis.is_auxiliary else 0, evidence=Evidence("groups"))
