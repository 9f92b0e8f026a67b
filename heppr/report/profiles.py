"""Any statistic in bins of a variable: its rows in a table, and the sentence on whether it is flat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from heppr.analysis.claims import Claims
from heppr.analysis.notices import Evidence, Finding
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band, two_sided_p_value
from heppr.report.columns import named
from heppr.report.rounding import round_estimate
from heppr.report.table import Cell, Column, Row
from heppr.results.profiles import Profile, VariableBins

VARIABLE = Column("variable", "Variable", repeats=True)
BIN = (Column("from", "From", digits=12), Column("to", "To", digits=12))


def bin_rows(cells: Row, bins: VariableBins, columns: Mapping[str, Band | Sequence[Cell] | None]) -> list[Row]:
    """Return a row for each bin: the `cells`, the variable, the bin's edges, and its item of each column not None."""
    given = {key: values for key, values in columns.items() if values is not None}
    start = cells | {"variable": named(bins)}
    return [
        start | {"from": low, "to": high} | {key: values[position] for key, values in given.items()}
        for position, (low, high) in enumerate(pairwise(bins.edges.tolist()))
    ]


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


def flatness_findings(what: str, profile: Profile, claims: Claims, evidence: Evidence) -> list[Finding]:
    """Say whether `what` changes with the variable. Nothing is said if it cannot be tested."""
    test, variable, edges = flatness_of(profile), named(profile.bins), profile.bins.edges
    if not test.pair:
        return []
    if claims.is_significant(test.p_value):
        first, second = (
            f"{round_estimate(profile[at])} from {edges[at]:.12g} to {edges[at + 1]:.12g}" for at in test.pair
        )
        text = f"{what} is not flat in {variable}: it is {first}, and {second}."
    else:
        text = f"{what} shows no significant change over {test.bins} bins of {variable}."
    return [Finding(text, 2, evidence=evidence)]
