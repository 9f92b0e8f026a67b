"""Whether a number is the same in all bins of a variable: the test, and its sentence."""

from dataclasses import dataclass

import numpy as np

from heppr.analysis.claims import Claims
from heppr.analysis.notices import Evidence, Finding
from heppr.columns import Floats
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band, two_sided_p_value
from heppr.report.rounding import round_estimate
from heppr.report.table import Named


@dataclass(frozen=True)
class Flatness:
    """The two bins that differ most, out of `bins`. The p-value allows for the number of pairs compared."""

    bins: int
    pair: tuple[int, ...] = ()
    p_value: float = np.nan


def flatness_of(band: Band) -> Flatness:
    """Test the bins that have a value with an interval. Fewer than two give no p-value."""
    known = np.flatnonzero(np.isfinite(band.value) & np.isfinite(band.low) & np.isfinite(band.high))
    if len(known) < 2:
        return Flatness(len(known))
    value, down, up = band.value[known], (band.value - band.low)[known], (band.high - band.value)[known]
    pulls = np.nan_to_num(divide(value[:, None] - value, np.hypot(down[:, None], up)))
    pairs = len(known) * (len(known) - 1) / 2
    pair = sorted(int(known[place]) for place in divmod(int(pulls.argmax()), len(known)))
    return Flatness(len(known), tuple(pair), min(two_sided_p_value(float(pulls.max()), 1) * pairs, 1.0))


def flatness_findings(
    what: str, band: Band, edges: Floats, variable: Named, claims: Claims, evidence: Evidence | None = None
) -> list[Finding]:
    """Say whether `what` changes with the variable. Nothing is said if it cannot be tested."""
    test = flatness_of(band)
    if not test.pair:
        return []
    if not claims.is_significant(test.p_value):
        return [
            Finding(f"{what} shows no significant change over {test.bins} bins of {variable}.", 2, evidence=evidence)
        ]
    first, second = (
        f"{round_estimate(band[at]).text()} from {edges[at]:.12g} to {edges[at + 1]:.12g}" for at in test.pair
    )
    return [Finding(f"{what} is not flat in {variable}: it is {first}, and {second}.", 2, evidence=evidence)]
