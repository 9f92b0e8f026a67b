"""The sums over each sample's predicted probabilities."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from heppr.analysis.formulas import require_scores
from heppr.analysis.judgement import Judgement
from heppr.analysis.plan import Plan
from heppr.columns import Floats
from heppr.errors import DataError
from heppr.expressions import Expression
from heppr.fill.requests import DESCRIBES, Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.metrics.calibration import bins_of_probabilities, log_losses, squared_errors_of_one_class
from heppr.metrics.jackknife import BLOCKS

PROBABILITIES = "probabilities"
EDGES = np.linspace(0, 1, 11)

_BINS, _POWERS = len(EDGES) - 1, 4
_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, kw_only=True, eq=False)
class Probabilities(Request):
    """Sums over the probability p of being signal, for a sample that `is_signal` or is not.

    ``moments`` has Σw, Σwp, Σwp² and Σwp³ in each bin of p, and ``squares`` has Σw². ``losses`` has, for each block of
    events, Σw and the weighted sums of the squared error and of the log loss.

    Attributes
    ----------
    sign
        What the score was multiplied by. Where signal is low, the score is the probability of being background.
    is_checked
        Whether values that are no probability are refused. Otherwise only Σw of the blocks has a meaning.
    """

    is_signal: bool
    sign: float
    identity: Expression | None
    is_checked: bool
    title: str = field(metadata=DESCRIBES)

    def start(self) -> dict[str, Floats]:
        return {"moments": np.zeros((_POWERS, _BINS)), "squares": np.zeros(_BINS), "losses": np.zeros((BLOCKS, 3))}

    def fill(self, sums: dict[str, Floats], selection: Selection, weights: Weights) -> None:
        blocks = selection.event_blocks(self.identity, BLOCKS).astype(np.intp)
        sums["losses"][:, 0] += np.bincount(blocks, weights.values, BLOCKS)
        if not self.is_checked:
            return
        scores = self.sign * selection.values(self.value)
        self._require_probabilities(scores, selection.block.origin)
        chances = scores if self.sign > 0 else 1 - scores
        bins, terms = bins_of_probabilities(chances, EDGES), weights.values
        sums["squares"] += np.bincount(bins, terms**2, _BINS)
        for moment in sums["moments"]:
            moment += np.bincount(bins, terms, _BINS)
            terms = terms * chances
        of_truth = chances if self.is_signal else 1 - chances
        for column, losses in ((1, squared_errors_of_one_class(of_truth)), (2, log_losses(of_truth, _EPSILON))):
            sums["losses"][:, column] += np.bincount(blocks, weights.values * losses, BLOCKS)

    def _require_probabilities(self, scores: Floats, origin: str) -> None:
        if len(wrong := scores[~((scores >= 0) & (scores <= 1))]):
            raise DataError(
                f"`calibration` needs probabilities from 0 to 1, but {self.title} is {wrong[0]} for an entry of "
                f"{self.sample!r} in {origin}. For a logit x, judge sigmoid(x). For the logits of several classes, "
                "give `softmax: true`. Remove NaN and sentinels with a cut."
            )

    def record(self, sums: dict[str, Floats]) -> Record:
        return sums


def is_probability(judgement: Judgement) -> bool:
    """Return whether a score should be a probability: a discriminant or a class's own, and not that of a pair."""
    return not judgement.is_pair


def request(plan: Plan) -> None:
    """Ask for each sample's sums in each region. Classes are made equal before any region's cut, as in a training."""
    require_scores(plan.config, "calibration")
    regions = dict.fromkeys([*plan.regions, ""] if plan.config.calibration == "equal" else plan.regions)
    for judgement in filter(is_probability, plan.judgements):
        for process in judgement.processes:
            for selected in (plan.selected(sample, region) for sample in process.samples for region in regions):
                wanted = selected.request(
                    Probabilities,
                    judgement.value,
                    is_signal=process in judgement.signal,
                    sign=judgement.sign,
                    identity=selected.identity,
                    is_checked=selected.region in plan.regions,
                    title=f"the score {str(judgement.score)!r}",
                )
                plan.add(selected.key(PROBABILITIES, judgement.score), wanted, selected.source)
