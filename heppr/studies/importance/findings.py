"""What the shuffles show, in words."""

from collections.abc import Iterator
from math import isnan

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import claims_of
from heppr.analysis.notices import Evidence, Finding, listed
from heppr.metrics.intervals import Estimate, two_sided_p_value
from heppr.report.rounding import round_estimate
from heppr.report.words import label_among
from heppr.studies.importance.results import importance_of
from heppr.studies.importance.tables import input_labels


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield each model's largest significant loss with the next, and the inputs whose loss is not significant."""
    claims = claims_of(analysis.job, _p_values)
    for name, found in importance_of(analysis).items():
        model = label_among(analysis.config.discriminants, name)
        evidence = Evidence("importance", ("importance",), (name,))
        losses = [(str(label), found.losses[label.name]) for label in input_labels(analysis, name)]
        tested = [(label, loss) for label, loss in losses if not isnan(_p_value(loss))]
        idle = [label for label, loss in tested if not claims.is_significant(_p_value(loss))]
        if claims.is_significant(_p_value(losses[0][1])):
            sizes = [(label, round_estimate(loss).text()) for label, loss in losses[:2]]
            text = f"{model} loses the most AUC when {sizes[0][0]} is shuffled: {sizes[0][1]}."
            if len(sizes) > 1:
                text += f" Next is {sizes[1][0]}, with {sizes[1][1]}."
            yield Finding(text, 3, evidence=evidence)
        if idle:
            which = f"any one of {listed(idle)}" if len(idle) > 1 else idle[0]
            text = f"{model} loses no significant AUC on {found.entries:,} entries when {which} is shuffled."
            yield Finding(text, 3, evidence=evidence)


def _p_values(analysis: Analysis) -> list[float]:
    return [_p_value(loss) for found in importance_of(analysis).values() for loss in found.losses.values()]


def _p_value(loss: Estimate) -> float:
    """Return the two-sided p-value of no loss, which is 1 for a gain."""
    if loss.value <= 1e-12:
        return 1.0
    return two_sided_p_value(loss.value, loss.value - loss.low)
