"""How stable is it? The systematic variations of every judged score."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.blocks import with_blocks
from heppr.analysis.formulas import require_scores
from heppr.analysis.needs import Needs
from heppr.analysis.plan import Plan
from heppr.analysis.unit import Unit
from heppr.config import Sample
from heppr.errors import ConfigError, suggest
from heppr.expressions import names, parse
from heppr.fill.fine import Fine
from heppr.metrics import accuracy
from heppr.report.screen import only_named
from heppr.results.variations import variations_of
from heppr.store import keys
from heppr.store.keys import varied
from heppr.store.processes import samples_of
from heppr.store.variations import filled_variants, moves_entries, on_own_axes
from heppr.studies import Answers, Figures, Passes, Study
from heppr.studies.variations import findings, tables
from heppr.studies.variations.at_points import request_at_points, thresholds_of, too_coarse
from heppr.studies.variations.own_axis import TOLERATED, needs_own_axis


def _request(plan: Plan) -> None:
    require_scores(plan.config, "variations")
    for judgement, selected, axis in plan.judged():
        ask = partial(with_blocks, value=judgement.value)
        plan.add_variations(selected, selected.key(keys.HISTOGRAM, judgement.score), ask, axis)
    moved = {(key.score, key.region) for key in plan.wanted if key.kind == keys.HISTOGRAM and key.variant.name}
    for judgement, selected, axis in plan.judged():
        if (axis.score, axis.region) in moved:
            request = with_blocks(selected, judgement.value, steps=1)
            plan.add(selected.key(keys.NOMINAL_BLOCKS, judgement.score), request, selected.source, axis)
    _check_effects(plan)


def _refine(analysis: Analysis, needs: Needs) -> None:
    for top in analysis.units.values():
        for variant in on_own_axes(analysis.store, top.axis).values():
            for unit in top.walk():
                parts = accuracy.for_auc(unit.scan_of(variant, own_axis=True), TOLERATED * unit.scan.auc_sigma)
                needs.divide(top.axis._replace(variant=variant), parts)


def _follow_up(plan: Plan, job: Job) -> None:
    for unit in (unit for analysis in job.regions.values() for unit in analysis.units.values()):
        if moves_entries(job.store) and unit.background:
            _request_own_axes(plan, unit)
        request_at_points(plan, unit)


def _precompute(unit: Unit) -> None:
    if not unit.whole:
        # Its fine histograms are at hand now.
        too_coarse(unit)


def _request_own_axes(plan: Plan, unit: Unit) -> None:
    """Give a variation an axis of its own if it takes the score where the nominal bins cannot follow it."""
    nominal = [plan.selected(sample, unit.analysis.region) for sample in samples_of(unit.judgement.processes)]
    value, by_variant = (
        unit.judgement.value,
        [{one.variant: one for one in plan.variants(selected)} for selected in nominal],
    )
    for variant in filled_variants(plan.config):
        axis = unit.axis._replace(variant=variant)
        pairs = [(selected, own.get(variant, selected)) for selected, own in zip(nominal, by_variant, strict=True)]
        changes_score = any(
            (own.source, value(own.formulas)) != (selected.source, value(selected.formulas))
            for selected, own in pairs
            if own.key(keys.HISTOGRAM, unit.score) in plan.wanted
        )
        if axis not in plan.axes and needs_own_axis(unit, variant, changes_score=changes_score):
            spec = plan.axes[unit.axis]
            plan.axes[axis] = replace(spec, focused=False, edges=spec.edges + thresholds_of(unit))
            for _, own in pairs:
                key = own.key(keys.FINE, unit.score)._replace(variant=variant)
                plan.add(key, own.request(Fine, value), own.source, axis)


def _require_not_of_data(plan: Plan, name: str, where: str) -> None:
    """Explain a replaced name that only a sample from the data uses, such as a fake factor."""
    for sample in plan.config.all_samples:
        if sample.is_data and any(name in names(parse(text)) for text in _own_texts(sample)):
            raise ConfigError(
                f"{where} replaces {name!r} of {sample.name!r}, which reads the observed files and so is data. "
                f"To vary it, add `samples: {sample.name}`."
            )


def _own_texts(sample: Sample) -> list[str]:
    return [text for text in (sample.weight, sample.extra_weight, *sample.cuts, *sample.aliases.values()) if text]


def _check_effects(plan: Plan) -> None:
    changed = {key.variant for key in plan.wanted}
    changed |= {varied(*name) for wanted in plan.wanted.values() for name in getattr(wanted.request, "names", ())}
    changed_names = {variant.name for variant in changed}
    for variation in plan.config.variations:
        samples = list(filter(variation.applies_to, plan.config.all_samples))
        for direction, replacements in variation.directions.items():
            where = f"The variation {variation.name!r} ({direction})"
            replaced = {name: text for name, text in replacements.items() if name != "tree"}
            used = set().union(*(formulas.varied(replaced).used for formulas in set(map(plan.formulas, samples))))
            for name in replaced.keys() - used:
                if not variation.samples:
                    _require_not_of_data(plan, name, where)
                known = sorted({column for wanted in plan.wanted.values() for column in wanted.request.columns})
                raise ConfigError(
                    f"{where} replaces {name!r}, which no cut, weight or discriminant uses.{suggest(name, known)}"
                )
            # One of the repeats may well be the nominal weight.
            has_other_repeats = variation.merge and variation.name in changed_names
            if not has_other_repeats and varied(variation.name, direction) not in changed:
                raise ConfigError(f"{where} changes no sample.")


def _figures() -> Figures:
    from heppr.studies.variations import figures

    return Figures(kinds=figures.kinds, of_unit=figures.unit_sheets)


STUDY = Study(
    question="How stable is it?",
    is_asked=lambda config: bool(config.variations),
    request=_request,
    passes=Passes(precompute=_precompute, refine=_refine, follow_up=_follow_up),
    of_unit=Answers(results=lambda unit: {"variations": variations_of(unit)}),
    of_region=Answers(
        findings=findings.findings,
        tables=tables.tables,
        sections=lambda analysis, by_name: only_named(by_name, "variations"),
    ),
    figures=_figures,
)
