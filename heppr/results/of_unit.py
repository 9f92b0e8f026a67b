"""Every study's results for one unit, for the studies that give the units their places in ``results.json``."""

from collections.abc import Iterable, Mapping
from typing import Any

from heppr.analysis.unit import Unit


def merged(parts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Join the results of several studies, leaving out what is None."""
    return {key: value for part in parts for key, value in part.items() if value is not None}


def unit_results(unit: Unit) -> dict[str, Any]:
    """Return every study's results for a unit."""
    return merged(study.unit_results(unit) for study in unit.analysis.job.studies)
