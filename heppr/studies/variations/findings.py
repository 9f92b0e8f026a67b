"""The largest systematic variation, and those that are only noise, in words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import claims_of
from heppr.analysis.notices import Evidence, Finding, listed
from heppr.analysis.unit import Unit
from heppr.config import Config
from heppr.metrics.names import METRICS
from heppr.metrics.significance import GUARD
from heppr.report.words import evidence_of, label_among, p_text, score_text, subject_text
from heppr.results.variations import ERROR, NO_EFFECT, NOISE, SMOOTHED, Variations, relative_to_nominal, variations_of
from heppr.studies.variations.tables import in_percent


class _Largest(NamedTuple):
    """A unit's largest relative shift. One at a working point goes before any of the AUC."""

    is_at_point: bool
    size: float
    text: str


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield, for each discriminant or classifier, its largest shift, and the variations that are only noise."""
    by_score: dict[str, list[tuple[Unit, Variations]]] = {}
    for unit in analysis.shown:
        if found := variations_of(unit):
            by_score.setdefault(unit.name, []).append((unit, found))
    rank = 3 if analysis.is_control else 2
    for units in by_score.values():
        shifts = {unit: _largest(unit, found) for unit, found in units}
        unit = max(shifts, key=shifts.__getitem__)
        if shifts[unit].size > 1e-10:
            table = "variations_points" if shifts[unit].is_at_point else "variations"
            yield Finding(shifts[unit].text, rank, evidence=evidence_of(unit, table, "systematics"))
        if names := _only_noise([found for _, found in units]):
            evidence = Evidence("variations", subjects=(unit.name,))
            yield Finding(_noise_text(units[0][0], names), rank, evidence=evidence)


def _p_values(analysis: Analysis) -> Iterator[float]:
    """Yield the p-value of each variation of each unit."""
    for unit in analysis.shown:
        if found := variations_of(unit):
            yield from dict(zip((variant.name for variant in found.variants), found.p_values, strict=True)).values()


def _largest(unit: Unit, found: Variations) -> _Largest:
    shares = np.abs(np.nan_to_num(relative_to_nominal(found.at_points, SMOOTHED)))
    # Where a handful of entries pass, one that crosses the cut would be the largest shift of all.
    usable = np.where(found.is_supported, shares, 0)
    if not unit.background and not usable.max(initial=0) > 1e-10:
        return _Largest(False, 0.0, "")
    if is_at_point := bool(usable.max(initial=0) > 1e-10):
        row, point, column = np.unravel_index(usable.argmax(), usable.shape)
        yields = [f"the yield of {label_among(unit.analysis.processes, name)}" for name in found.processes]
        quantities = [*(METRICS[name].symbol for name in found.efficiencies), *yields]
        numbers, what = found.at_points[row, point, column], f"{quantities[column]} at {found.points[point][0]!r}"
        among = "At the working points"
        if shares.max() > usable.max():
            among += f" that {GUARD} effective entries pass"
    else:
        row = np.abs(np.nan_to_num(found.auc[:, SMOOTHED])).argmax()
        numbers, what, among = found.auc[row], "the AUC", "For the area under the ROC curve"
    share, error = (float(np.nan_to_num(relative_to_nominal(numbers, part))) for part in (SMOOTHED, ERROR))
    variant, size = found.variants[row], in_percent(share, error)
    source = label_among(unit.config.variations, variant.name)
    percent = f"({size})%" if size.errors else f"{size}%"
    text = f"{among}, the largest systematic of {subject_text(unit)} is {source} ({variant.direction}): "
    text += f"it changes {what} by {percent}."
    claims = claims_of(unit.analysis.job, _p_values)
    if not claims.is_significant(found.p_values[row]):
        text += f" That variation may still be noise ({p_text(min(found.p_values[row], 1), claims)})."
    return _Largest(is_at_point, abs(share), text)


def _only_noise(units: list[Variations]) -> list[str]:
    """Return the variations that change something in some of a score's units, and are real in none."""
    effects: dict[str, set[str]] = {}
    for found in units:
        for variant, effect in zip(found.variants, found.effects, strict=True):
            effects.setdefault(variant.name, set()).add(effect)
    return [name for name, seen in effects.items() if seen - {NO_EFFECT} == {NOISE}]


def _exceptions(config: Config) -> str:
    """End the sentence with where the noise of a score's variations is not left out."""
    if not config.fit.smooth:
        return ", except in the fit and the exports."
    given = filter(None, map(config.given_bins, config.fitted_regions))
    if variables := list(dict.fromkeys(bins.expression for bins in given if bins.expression)):
        return f", except that the fit makes a test of its own for the bins of {listed(variables)}."
    return "."


def _noise_text(unit: Unit, names: list[str]) -> str:
    config = unit.config
    labels = listed([label_among(config.variations, name) for name in names])
    subject, counts = ("variation", "It counts") if len(names) == 1 else ("variations", "They count")
    text = f"For {score_text(unit)}, the {subject} {labels} cannot be told from the simulation's noise. {counts} as 0"
    text += _exceptions(config)
    named = [variation for variation in config.variations if variation.name in names]
    if not config.event_id and any("tree" in side for variation in named for side in variation.directions.values()):
        text += " If a varied tree holds the nominal events, give event_id: that shows much smaller effects."
    return text
