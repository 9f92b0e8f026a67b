"""What the shuffles show, in words."""

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding, listed
from heppr.metrics.intervals import Estimate
from heppr.report.rounding import round_estimate
from heppr.studies.importance.results import importance_of
from heppr.studies.importance.tables import input_labels
from heppr.studies.words import label_among


def _is_unseen(loss: Estimate) -> bool:
    return loss.value <= 2 * (loss.value - loss.low)


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield each model's most costly input, and those whose loss is within two standard deviations of none."""
    for name, each in importance_of(analysis).items():
        losses = [(str(label), each.losses[label.name]) for label in input_labels(analysis, name)]
        model, (text, loss) = label_among(analysis.config.discriminants, name), losses[0]
        if not _is_unseen(loss):
            yield Finding(f"{model} loses the most AUC when {text} is shuffled: {round_estimate(loss).text()}.", 3)
        if idle := [text for text, loss in losses if _is_unseen(loss)]:
            which = f"any one of {listed(idle)}" if len(idle) > 1 else idle[0]
            yield Finding(f"{model} loses no significant AUC on {each.entries:,} entries when {which} is shuffled.", 3)
