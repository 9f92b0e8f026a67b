"""How findings name things: by their labels, as tables do. Notices quote the names of the configuration instead."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from heppr.analysis.unit import Unit
from heppr.report.columns import named
from heppr.report.table import Named

if TYPE_CHECKING:
    from heppr.plot.text import Labelled


def label_among(items: Iterable[Labelled], name: str) -> str:
    """Return the label of the item of that name, or else the name."""
    return str(Named(name, next((each.label for each in items if each.name == name), "")))


def score_text(unit: Unit) -> str:
    """Return the label of a unit's discriminant or classifier."""
    return str(Named(unit.name, unit.discriminant.label)) or "the classifier"


def task_text(unit: Unit) -> str:
    """Say what a unit tells apart, where the job has more than one such task."""
    if unit.is_discriminant:
        return f" for {named(unit.signal[0])}" if len(unit.analysis.signal) > 1 else ""
    return f" for {named(unit.signal[0])} against {named(unit.background[0]) if unit.score.background else 'the rest'}"


def subject_text(unit: Unit, *, starts: bool = False) -> str:
    """Return a unit's score with its task. A label keeps its case even where it `starts` a sentence."""
    return ("The classifier" if starts and not unit.name else score_text(unit)) + task_text(unit)
