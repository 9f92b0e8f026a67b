"""How stable is it? The systematic variations of every judged score."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.needs import Needs
from heppr.analysis.plan import Plan, Selected
from heppr.analysis.unit import Unit
from heppr.binning.counts import sum_between
from heppr.config import Config
from heppr.errors import ConfigError, suggest
from heppr.fill.coarse import Histogram
from heppr.fill.fine import Fine
from heppr.metrics import accuracy
from heppr.store import keys
from heppr.store.keys import Variant, varied
from heppr.store.processes import samples_of
from heppr.store.variations import has_own_axis, variants_of
from heppr.studies.study import Study
from heppr.studies.variations.results import variations_of

_CROWDED = 0.02


class VariationsStudy(Study):
    """Coarse histograms of what each variation changes."""

    question = "How stable is it?"
    unit_attributes = MappingProxyType({"variations": variations_of})

    def applies(self, config: Config) -> bool:
        return bool(config.variations)

    def request(self, plan: Plan) -> None:
        for judgement, selected, axis in plan.judged():
            ask = partial(Selected.request, kind=Histogram, value=judgement.value)
            plan.add_variations(selected, selected.key(keys.HISTOGRAM, judgement.score), ask, axis)
        _check_effects(plan)

    def refine(self, analysis: Analysis, needs: Needs) -> None:
        for top in analysis.units.values():
            for variant in variants_of(analysis.config):
                if has_own_axis(analysis.store, axis := top.axis._replace(variant=variant)):
                    for unit in top.walk():
                        needs.divide(axis, accuracy.for_auc(unit.scan_of(variant, own_axis=True)))

    def more(self, plan: Plan, job: Job) -> None:
        """Give a variation an axis of its own if it takes the score where the nominal bins cannot follow it."""
        for unit in (unit for analysis in job.regions.values() for unit in analysis.units.values()):
            nominal = [plan.selected(sample, unit.analysis.region) for sample in samples_of(unit.judgement.processes)]
            for variant in variants_of(plan.config):
                axis = unit.axis._replace(variant=variant)
                if axis not in plan.axes and _leaves_the_bins(unit, variant):
                    plan.axes[axis] = replace(plan.axes[unit.axis], focused=False)
                    for selected in nominal:
                        own = next((each for each in plan.variants(selected) if each.variant == variant), selected)
                        key = selected.key(keys.FINE, unit.score)._replace(variant=variant)
                        plan.add(key, own.request(Fine, unit.judgement.value), own.source, axis)

    def of_unit(self, unit: Unit) -> Mapping[str, Any]:
        return {"variations": variations_of(unit)}


def _leaves_the_bins(unit: Unit, variant: Variant) -> bool:
    """Whether a coarse bin with much of a class gains or loses a good part of that, beyond what chance would do."""
    key, store = unit.key(keys.HISTOGRAM)._replace(variant=variant), unit.store
    for processes in (unit.signal, unit.background):
        moved = tuple(each for each in samples_of(processes) if key._replace(sample=each.name) in store.records)
        if moved:
            part = [replace(processes[0], samples=moved)]
            (lowest, after), before = store.histogram(part, key), unit.counts(part)
            bounds = store.bounds(unit.axis, lowest)
            sums = [
                (after.weights, after.squares),
                (sum_between(before.weights, bounds), sum_between(before.squares, bounds)),
            ]
            shares = np.array([weights / (abs(weights.sum()) or 1) for weights, _ in sums])
            noise = np.sqrt(sum(squares / (weights.sum() or 1) ** 2 for weights, squares in sums))
            larger, change = shares.max(axis=0), np.abs(shares[0] - shares[1])
            if ((larger > _CROWDED) & (change > larger / 4) & (change > 2 * noise)).any():
                return True
    return False


def _check_effects(plan: Plan) -> None:
    changed = {key.variant for key in plan.wanted}
    changed |= {varied(*name) for each in plan.wanted.values() for name in getattr(each.request, "names", ())}
    for variation in plan.config.variations:
        samples = list(filter(variation.applies_to, plan.config.all_samples))
        for direction, replacements in variation.directions.items():
            where = f"The variation {variation.name!r} ({direction})"
            replaced = {name: text for name, text in replacements.items() if name != "tree"}
            used = set().union(*(each.varied(replaced).used for each in set(map(plan.formulas, samples))))
            for name in replaced.keys() - used:
                known = sorted({column for each in plan.wanted.values() for column in each.request.columns})
                raise ConfigError(
                    f"{where} replaces {name!r}, which no cut, weight or discriminant uses.{suggest(name, known)}"
                )
            if varied(variation.name, direction) not in changed:
                raise ConfigError(f"{where} changes no sample.")
