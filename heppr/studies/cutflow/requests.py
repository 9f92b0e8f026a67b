"""What is filled for a cut flow: a sample's totals after each step, and without each step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from heppr.analysis.analysis import Processes
from heppr.analysis.blinding import blinds_of, has_blind_files
from heppr.analysis.plan import Plan, Selected
from heppr.columns import Floats
from heppr.expressions import Expression, conjunction, number, product
from heppr.fill.requests import Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.store.keys import Key, Score
from heppr.studies.cutflow.steps import CANDIDATE, COMMON, OWN, REGION, Step, cuts_of, steps_of, with_visible_data

_KIND = "cut flow"
SUMS = ("weights", "squares", "entries")


@dataclass(frozen=True, kw_only=True, eq=False)
class TotalsOfCuts(Request):
    """The totals of the entries that pass each of some `cuts`. They are NaN in the place of a cut that is None."""

    cuts: tuple[Expression | None, ...]

    needs_finite_weights = False

    def start(self) -> Floats:
        sums = np.zeros((len(self.cuts), len(SUMS)))
        sums[[cut is None for cut in self.cuts]] = np.nan
        return sums

    def fill(self, sums: Floats, selection: Selection, weights: Weights) -> None:
        for row, cut in zip(sums, self.cuts, strict=True):
            if cut is not None:
                totals = selection.remember((_KIND, cut, self.weight), partial(self._totals, selection, cut))
                with np.errstate(invalid="ignore"):
                    row += totals[: len(SUMS)]

    def _totals(self, everything: Selection, cut: Expression) -> Floats:
        """The block would keep each selection that it makes, and a long cut flow has many."""
        return Selection(everything.block, cut, self.value, everything.objects).weights(self.weight).totals

    def record(self, sums: Floats) -> Record:
        return dict(zip(SUMS, sums.T.copy(), strict=True))


def key_of(sample: str, score: Score, region: str) -> Key:
    """Name a sample's record. It has the start, then `_combinations` for each step."""
    return Key(_KIND, sample, score, region)


def request(plan: Plan) -> None:
    """Ask for every sample's cut flow in every region. One score may count events and another jets."""
    config = plan.config
    for process in with_visible_data(config, Processes(config).simulated):
        for sample in process.samples:
            whole = plan.selected(sample)
            weight = product(*(whole.formulas(text) for text in (sample.weight, sample.extra_weight) if text))
            counted = plan.counted.get(sample.name) or plan.counted[config.all_samples[0].name]
            for region in plan.regions:
                cuts = _cuts(plan, whole, steps_of(config, process, region), region)
                for score, value in counted.items():
                    totals = TotalsOfCuts(
                        cut=None, weight=weight, value=value(whole.formulas), sample=sample.name, cuts=cuts
                    )
                    plan.add(key_of(sample.name, score, region), totals, whole.source)


def _combinations(steps: Sequence[Step], step: Step) -> list[list[Step]]:
    """Return the steps up to one, and the numerator and the denominator of its N−1 efficiency.

    A cut that comes before the choice of a candidate is judged without that choice, which it would change.
    """
    is_before_choice = step.origin in (OWN, COMMON)
    every = [other for other in steps if not (is_before_choice and other.origin == CANDIDATE)]
    return [list(steps[: steps.index(step) + 1]), every, [other for other in every if other != step]]


def _needed_to_hide(plan: Plan, whole: Selected, steps: list[Step]) -> set[Step] | None:
    """Return the steps without which a sample's count would tell of blind data, or None if it reads none.

    Its own cuts tell it from those. Without them, its count and the size of its files would give them away.
    """
    config = plan.config
    if not (whole.sample.reads_observed and has_blind_files(config)):
        return None
    own = {step for step in steps if step.origin == OWN}
    if own or not blinds_of(config):
        return own
    # It selects what `observed` does, and that is blind outside the regions.
    return {step for step in steps if step.origin == REGION}


def _cuts(plan: Plan, whole: Selected, steps: Sequence[Step], region: str) -> tuple[Expression | None, ...]:
    tests = {
        step: whole.is_best if step.origin == CANDIDATE else conjunction(*map(whole.formulas, texts))
        for step, texts in cuts_of(plan.config, whole.sample, region).items()
    }
    needed = _needed_to_hide(plan, whole, steps=list(tests))

    def cut_of(applied: list[Step]) -> Expression | None:
        if needed is not None and not (applied and needed.issubset(applied)):
            return None
        return conjunction(*map(tests.get, applied), whole.not_hidden) or number(1)

    return (cut_of([]), *(cut_of(applied) for step in steps for applied in _combinations(steps, step)))
