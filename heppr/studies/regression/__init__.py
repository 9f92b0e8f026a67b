"""A prediction of a quantity: its errors, and its resolution overall and in bins."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import nan

import numpy as np

from heppr.analysis.analysis import Analysis, Processes
from heppr.analysis.formulas import Formulas, Value
from heppr.analysis.labels import score_label
from heppr.analysis.needs import Needs
from heppr.analysis.notices import Notice
from heppr.analysis.plan import AxisSpec, Plan, Selected
from heppr.binning.counts import Bins, Counts
from heppr.columns import Floats
from heppr.config import Discriminant
from heppr.expressions import Expression, as_score, binary, call, number
from heppr.fill.coarse import Edges, Slices
from heppr.fill.fine import Fine
from heppr.metrics import accuracy
from heppr.metrics.jackknife import QUANTILE_BLOCKS
from heppr.report.checks import copy_notice
from heppr.results.profiles import SLICES
from heppr.store import keys
from heppr.store.keys import AxisKey, Score
from heppr.studies import Answers, Figures, Passes, Study
from heppr.studies.regression import findings, tables
from heppr.studies.regression.edges import TargetEdges
from heppr.studies.regression.findings import samples_differ
from heppr.studies.regression.requests import BlockErrors, Centres, MomentSums, SpreadWidening
from heppr.studies.regression.results import moments_of, regressions_of
from heppr.studies.regression.sums import (
    BLOCK_SLICES,
    CENTRES,
    ERRORS,
    IN_TRAINING,
    MOMENTS,
    TARGET,
    is_compared,
    trained_variant,
)

_OUTLIER_ENTRIES = 10
_SHARE_OF_SIGMA = 0.1
_FEW_IN_A_BIN = 4
_BLOCK_STEPS = 512
_EVENT_ENTRIES = 30_000


def _target(formulas: Formulas, text: str) -> Expression:
    return as_score(formulas(text))


def _residual(formulas: Formulas, target: Value, item: Discriminant, shift: int = 0) -> Expression:
    """Return prediction − target."""
    return binary("-", formulas.score(item, shift=shift), target(formulas))


def _response(formulas: Formulas, target: Value, item: Discriminant) -> Expression:
    """Return prediction / target, and NaN where the target is 0."""
    divisor = call("where", binary("==", target(formulas), number(0)), number(nan), target(formulas))
    return binary("/", formulas.score(item), divisor)


def _own_and_target_axes(score: Score, selected: Selected) -> tuple[AxisKey, AxisKey]:
    return AxisKey(score, selected.region), AxisKey(TARGET, selected.region)


def _request_histogram(plan: Plan, selected: Selected, score: Score, fine: Fine) -> None:
    """Ask for a fine histogram, on an axis of its own. There is no background, so all samples count as signal."""
    axis = AxisKey(score, selected.region)
    plan.axes[axis] = AxisSpec(signal=frozenset(sample.name for sample in plan.config.samples), areas=False)
    plan.add(selected.key(keys.FINE, score), fine, selected.source, axis)


def _request_moments(plan: Plan, selected: Selected, score: Score, fine: Fine, target: Value) -> None:
    """Ask for the sums of a residual and its target that give the mean errors and R²."""
    moments = fine.like(MomentSums, target=target(selected.formulas), prediction=score.name)
    plan.add(selected.key(MOMENTS, score), moments, selected.source, *_own_and_target_axes(score, selected))


def _request_centres(plan: Plan, selected: Selected, target: Value) -> None:
    """Ask for the mean of each ``versus`` variable in each of its bins."""
    for variable in plan.config.versus:
        values = selected.formulas(variable.expression)
        centres = selected.request(Centres, target, variable=values, variable_edges=variable.edges)
        plan.add(selected.key(CENTRES, TARGET, variable.name), centres, selected.source)


def _request_slices(plan: Plan, selected: Selected, score: Score, fine: Fine, target: Value) -> None:
    """Ask for a residual or a response in bins of the target, which has no name here, and of each ``versus``."""
    axes = _own_and_target_axes(score, selected)
    against: dict[str, tuple[Expression, Edges]] = {"": (target(selected.formulas), TargetEdges())}
    against |= {
        variable.name: (selected.formulas(variable.expression), variable.edges) for variable in plan.config.versus
    }
    for name, (variable, edges) in against.items():
        slices = fine.like(Slices, variable=variable, variable_edges=edges)
        plan.add(selected.key(SLICES, score, name), slices, selected.source, *axes)
        if is_compared(plan.config):
            blocks = slices.in_blocks(selected.identity, QUANTILE_BLOCKS, steps=_BLOCK_STEPS)
            plan.add(selected.key(BLOCK_SLICES, score, name), blocks, selected.source, *axes)


def _request_widening(plan: Plan, selected: Selected, score: Score, fine: Fine, target: Value) -> None:
    """Ask for the factors by which entries that share an event widen the variances."""
    key = selected.key(keys.WIDENING, score)
    request = fine.like(SpreadWidening, identity=selected.identity, limit=_EVENT_ENTRIES)
    if score.role == "residual":
        axes = _own_and_target_axes(score, selected)
        plan.add(key, replace(request, more=(target(selected.formulas),)), selected.source, *axes)
    else:
        plan.add(key, request, selected.source)


def _request_errors(plan: Plan, selected: Selected, item: Discriminant, target: Value) -> None:
    """Ask for what compares a prediction with the reference, with its training set, and among its folds."""
    score, residual = Score("residual", item.name), partial(_residual, target=target, item=item)

    def add(entries: Selected, value: Value, detail: str = "") -> None:
        request = entries.request(BlockErrors, value, identity=entries.identity, prediction=item.name)
        plan.add(entries.key(ERRORS, score, detail), request, entries.source)

    trained = replace(selected, variant=IN_TRAINING) if item.folds else plan.training(selected)
    if trained or is_compared(plan.config):
        add(selected, residual)
    if trained:
        value = partial(residual, shift=1)
        add(trained, value)
        plan.add(
            trained.key(keys.FINE, score), trained.request(Fine, value), trained.source, AxisKey(score, selected.region)
        )
    if item.folds:
        for fold in range(len(item.folds.scores)):
            add(replace(selected, cuts=(*selected.cuts, f"({item.folds.index}) == {fold}")), residual, str(fold))


def _splits_for_part(bins: Bins, counts: Counts) -> Floats:
    """Return how to split the bins for one sample, but not those that hold far less than its uncertainty."""
    matters = counts.absolute > _SHARE_OF_SIGMA * np.sqrt(counts.squares.sum())
    if counts.entries is not None:
        matters &= counts.entries > _FEW_IN_A_BIN
    return np.where(matters, accuracy.for_quantiles(bins, counts), 0)


def _request(plan: Plan) -> None:
    """Ask, for each sample and region, for the sums of the target and of each prediction's residual and response."""
    config = plan.config
    target = partial(_target, text=config.target or "")
    for selected in plan.each(Processes(config).simulated):
        plan.counted[selected.sample.name][TARGET] = target
        _request_histogram(plan, selected, TARGET, selected.request(Fine, target))
        for prediction in config.predictions:
            for role, formula in (("residual", _residual), ("response", _response)):
                score = Score(role, prediction.name)
                fine = selected.request(Fine, partial(formula, target=target, item=prediction))
                if role == "residual":
                    _request_moments(plan, selected, score, fine, target)
                _request_histogram(plan, selected, score, fine)
                _request_slices(plan, selected, score, fine, target)
                _request_widening(plan, selected, score, fine, target)
        _request_centres(plan, selected, target)
        for prediction in config.predictions:
            _request_errors(plan, selected, prediction, target)


def _refine(analysis: Analysis, needs: Needs) -> None:
    """Ask for finer bins where a quantile needs them, and for moments about the means where rounding spoils them."""
    store, target = analysis.store, AxisKey(TARGET, analysis.region)
    if analysis.region and not store.weight(analysis.processes, target) > 0:
        return
    axes = [target]
    for prediction in analysis.config.predictions:
        residual = AxisKey(Score("residual", prediction.name), analysis.region)
        axes += [residual, AxisKey(Score("response", prediction.name), analysis.region)]
        if not (moments := moments_of(analysis, prediction.name, analysis.processes)).is_accurate:
            needs.pivots[residual], needs.pivots[target] = moments.means
        if variant := trained_variant(analysis.config, prediction):
            needs.divide(
                residual, _splits_for_part(store.bins(residual), store.counts(analysis.processes, residual, variant))
            )
    for axis in axes:
        needs.divide(axis, accuracy.for_quantiles(store.bins(axis), store.counts(analysis.processes, axis)))
        if len(analysis.processes) > 1:
            for process in analysis.processes:
                needs.divide(axis, _splits_for_part(store.bins(axis), store.counts([process], axis)))


def _region_notices(analysis: Analysis) -> Iterator[Notice]:
    for name, regression in regressions_of(analysis).items():
        label, response = score_label(analysis.config, name), regression.response
        if response and (count := int(response.counts[response.bins.real :].summed().entries or 0)):
            yield Notice("zero_targets", f"The target is 0 for {count:,} entries, which the response leaves out.")
        if regression.estimates["mse"].value < 0 or regression.estimates["mae"].value < 0:
            yield Notice("out_of_range", f"The mean error of {label!r} is negative, through negative weights.")
        moments = moments_of(analysis, name, analysis.processes)
        behind, present = moments.entries_behind_r2, float(moments.target.summed().effective)
        if behind < min(max(_OUTLIER_ENTRIES, present / 1000), present / 20, 100):
            yield Notice(
                "outliers",
                f"About {max(behind, 1):.0f} of {present:,.0f} effective entries dominate R² of {label!r}, whose "
                "interval is then unreliable. Prefer MAE, RAE and the resolution.",
            )
        if regression.overtraining and regression.overtraining.is_copy:
            yield copy_notice(repr(label), regression.overtraining, has_folds=bool(regression.folds))
        if difference := samples_differ(regression):
            yield Notice("samples_differ", difference)


def _figures() -> Figures:
    from heppr.studies.regression import figures

    return Figures(kinds=figures.kinds, of_region=figures.sheets)


STUDY = Study(
    question="How good is the prediction?",
    is_asked=lambda config: config.kind == "regression",
    request=_request,
    passes=Passes(refine=_refine),
    of_region=Answers(
        results=lambda analysis: {"regression": regressions_of(analysis)},
        notices=_region_notices,
        findings=findings.findings,
        tables=tables.tables,
        sections=tables.sections,
    ),
    figures=_figures,
)
