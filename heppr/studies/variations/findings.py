"""The largest systematic variation, in words."""

from collections.abc import Iterator

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.analysis.unit import Unit
from heppr.metrics.confusion import divide
from heppr.studies.variations.results import Variations, variations_of
from heppr.studies.variations.tables import in_percent
from heppr.studies.words import label_among, subject_text


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield, for each discriminant or classifier, the largest shift of an efficiency or yield, or else of the AUC."""
    largest: dict[str, tuple[tuple[bool, float], str]] = {}
    for unit in analysis.shown:
        if found := variations_of(unit):
            own = _largest(unit, found)
            largest[unit.name] = max(own, largest.get(unit.name, own))
    return (Finding(text, 2) for (_, size), text in largest.values() if size > 1e-10)


def _largest(unit: Unit, found: Variations) -> tuple[tuple[bool, float], str]:
    # Where a handful of entries pass, one that crosses the cut would be the largest shift of all.
    usable = np.where(found.is_supported, np.nan_to_num(found.relative), 0)
    if has_points := bool(usable.any()):
        row, point, column = np.unravel_index(np.abs(usable).argmax(), usable.shape)
        yields = [f"the yield of {label_among(unit.analysis.processes, name)}" for name in found.processes]
        quantities = ["ε_s", "ε_b", *yields]
        share, what = usable[row, point, column], f"{quantities[column]} at {found.points[point][0]!r}"
    else:
        row = np.abs(np.nan_to_num(found.auc[:, 1])).argmax()
        share, what = np.nan_to_num(divide(found.auc[row, 1], abs(found.auc[row, 0] - found.auc[row, 1]))), "the AUC"
    variant = found.variants[row]
    source = label_among(unit.config.variations, variant.name)
    text = f"The largest systematic of {subject_text(unit)} is {source} ({variant.direction}): it changes {what}"
    return (has_points, abs(share)), f"{text} by {in_percent(float(share)).text()}%."
