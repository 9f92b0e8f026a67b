"""A prediction of a quantity: its errors, and its resolution overall and against the target."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import nan
from types import MappingProxyType
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis, Processes
from heppr.analysis.formulas import Formulas, Value
from heppr.analysis.needs import Needs
from heppr.analysis.notices import Notice
from heppr.analysis.plan import AxisSpec, Plan
from heppr.binning.design import Look
from heppr.binning.keys import to_scores
from heppr.config import Config, Discriminant
from heppr.expressions import Expression, as_score, binary, call, number
from heppr.fill.coarse import Slices
from heppr.fill.fine import Fine
from heppr.metrics import accuracy
from heppr.metrics.points import shortest_between
from heppr.store import keys
from heppr.store.keys import AxisKey, Score
from heppr.studies.regression.moments import MomentSums
from heppr.studies.regression.results import MOMENTS, SLICES, TARGET, moments_of, regressions_of
from heppr.studies.study import Study

_OUTLIER_ENTRIES = 10


@dataclass(frozen=True)
class TargetEdges:
    """Round edges of up to `most` bins of about equal weight."""

    most: int = 10

    def __call__(self, outline: Look) -> tuple[float, ...]:
        count = min(max(len(outline.keys) // 100, 1), self.most)
        found = np.unique(to_scores(outline.quantiles(np.linspace(0.001, 0.999, count + 1))))
        if len(found) < 2:
            start = float(np.floor(found[0] if len(found) else 0))
            return start, start + 1
        gaps = [high - low for low, high in pairwise(found)]
        slack = 0.3 * np.minimum([gaps[0], *gaps], [*gaps, gaps[-1]])
        found[-1] += slack[-1]
        return tuple(
            sorted({float(shortest_between(edge - room, edge)) for edge, room in zip(found, slack, strict=True)})
        )


def _target(formulas: Formulas, text: str) -> Expression:
    return as_score(formulas(text))


def _residual(formulas: Formulas, target: Value, item: Discriminant) -> Expression:
    return binary("-", formulas.score(item), target(formulas))


def _response(formulas: Formulas, target: Value, item: Discriminant) -> Expression:
    divisor = call("where", binary("==", target(formulas), number(0)), number(nan), target(formulas))
    return binary("/", formulas.score(item), divisor)


class RegressionStudy(Study):
    """Each of the ``predictions``."""

    question = "How good is the prediction?"
    analysis_attributes = MappingProxyType({"regression": regressions_of})

    def applies(self, config: Config) -> bool:
        return config.kind == "regression"

    def request(self, plan: Plan) -> None:
        config = plan.config
        target = partial(_target, text=config.target or "")
        values: dict[Score, Value] = {TARGET: target}
        for each in config.predictions:
            values[Score("residual", each.name)] = partial(_residual, target=target, item=each)
            values[Score("response", each.name)] = partial(_response, target=target, item=each)
        for selected in plan.each(Processes(config).simulated):
            plan.counted[selected.sample.name][TARGET] = target
            true = target(selected.formulas)
            for score, value in values.items():
                axes = AxisKey(score, selected.region), AxisKey(TARGET, selected.region)
                plan.axes[axes[0]] = AxisSpec(frozenset(sample.name for sample in config.samples), areas=False)
                fine = selected.request(Fine, value)
                if score.role == "residual":
                    moments = fine.like(MomentSums, target=true, prediction=score.name)
                    plan.add(selected.key(MOMENTS, score), moments, selected.source, *axes)
                plan.add(selected.key(keys.FINE, score), fine, selected.source, axes[0])
                if score != TARGET:
                    slices = fine.like(Slices, variable=true, variable_edges=TargetEdges())
                    plan.add(selected.key(SLICES, score), slices, selected.source, *axes)

    def refine(self, analysis: Analysis, needs: Needs) -> None:
        store, target = analysis.store, AxisKey(TARGET, analysis.region)
        if analysis.region and not store.weight(analysis.processes, target) > 0:
            return
        axes = [target]
        for each in analysis.config.predictions:
            axes += [AxisKey(Score(role, each.name), analysis.region) for role in ("residual", "response")]
            if not (moments := moments_of(analysis, each.name)).is_accurate:
                needs.pivots[axes[-2]], needs.pivots[target] = moments.means
        for axis in axes:
            needs.divide(axis, accuracy.for_quantiles(store.bins(axis), store.counts(analysis.processes, axis)))

    def of_region(self, analysis: Analysis) -> Mapping[str, Any]:
        return {"regression": regressions_of(analysis)}

    def notices(self, analysis: Analysis) -> Iterator[Notice]:
        for name, regression in regressions_of(analysis).items():
            response = regression.response
            if response and (count := int(response.counts[response.bins.real :].summed().entries or 0)):
                yield Notice("zero_targets", f"The target is 0 for {count:,} entries, which the response leaves out.")
            if regression.estimates["mse"].value < 0 or regression.estimates["mae"].value < 0:
                yield Notice("out_of_range", f"The mean error of {name!r} is negative, through negative weights.")
            moments = moments_of(analysis, name)
            behind, present = moments.entries_behind_r2, float(moments.target.summed().effective)
            if behind < min(max(_OUTLIER_ENTRIES, present / 1000), present / 20, 100):
                yield Notice(
                    "outliers",
                    f"About {max(behind, 1):.0f} of {present:,.0f} effective entries dominate R² of {name!r}, whose "
                    "interval is then unreliable. Prefer MAE, RAE and the resolution.",
                )
