"""What the shuffles show, in words."""

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding, listed
from heppr.metrics.intervals import Estimate
from heppr.report.rounding import round_estimate
from heppr.studies.importance.results import importance_of


def _is_unseen(loss: Estimate) -> bool:
    return loss.value <= 2 * (loss.value - loss.low)


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield each model's most costly input, and those whose loss is within two standard deviations of none."""
    for name, each in importance_of(analysis).items():
        text, loss = next(iter(each.losses.items()))
        if not _is_unseen(loss):
            yield Finding(f"{name} loses the most AUC when {text} is shuffled: {round_estimate(loss).text()}.", 3)
        if idle := [text for text, loss in each.losses.items() if _is_unseen(loss)]:
            which = f"any one of {listed(idle)}" if len(idle) > 1 else idle[0]
            yield Finding(f"{name} loses no significant AUC on {each.entries:,} entries when {which} is shuffled.", 3)
