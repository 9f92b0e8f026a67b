"""Whether a working point is flat in a variable, and whether it sculpts the background's spectrum."""

from collections.abc import Iterator
from math import isfinite

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.columns import Floats
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band, two_sided_p_value
from heppr.metrics.names import METRICS
from heppr.metrics.shapes import P_VALUE_FLOOR
from heppr.report.rounding import round_estimate, round_number
from heppr.report.table import Named
from heppr.studies.comparison.findings import SIGNIFICANT, p_text
from heppr.studies.versus.results import Versus, versus_of
from heppr.studies.words import subject_text


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Speak of each score and variable once. Of several classes, only of the pairs ``against`` one, if there is one."""
    for unit in analysis.shown:
        if not (unit.is_discriminant or unit.score.background == analysis.config.against):
            continue
        subject = subject_text(unit)
        least = 1 if unit.is_discriminant and not unit.discriminant.group else 3
        for name, found in versus_of(unit).items():
            variable = Named(name, found.variable.label)
            own = list(_sculpting(subject, found, variable))
            for point in found.points[:1]:
                # Against one threshold, the efficiency that defines the point is the one that users expect to be flat.
                metric = point.held if point.is_own else "signal_efficiency"
                what = f"At {point.name!r}, the {METRICS[metric].symbol} of {subject}"
                own += flatness(what, getattr(point.fixed, metric), found.edges, variable)
            yield from (Finding(each.text, max(each.rank, least)) for each in own)


def _sculpting(subject: str, found: Versus, variable: Named) -> Iterator[Finding]:
    """Each point is one more chance of a false alarm, so the smallest p-value must be smaller by their number."""
    tested = [each for each in found.points if isfinite(each.jensen_shannon.p_value)]
    if not tested:
        return
    worst = min(tested, key=lambda each: (each.jensen_shannon.p_value, -each.jensen_shannon.value))
    divergence = worst.jensen_shannon
    numbers = (
        f"at {worst.name!r} the Jensen-Shannon divergence is {round_number(divergence.value, 3).text()}, where noise "
        f"gives {round_number(divergence.floor, 2).text()} ({p_text(divergence.p_value, P_VALUE_FLOOR)})"
    )
    if divergence.p_value <= max(SIGNIFICANT / len(tested), P_VALUE_FLOOR):
        yield Finding(f"Cuts on {subject} sculpt the background's spectrum in {variable}: {numbers}.", 1)
    else:
        yield Finding(f"Cuts on {subject} show no significant sculpting in {variable}: {numbers}.", 2)


def flatness(what: str, band: Band, edges: Floats, variable: Named) -> Iterator[Finding]:
    """Say whether the two bins that differ most do so significantly, allowing for the number of pairs of bins."""
    known = np.flatnonzero(np.isfinite(band.value) & np.isfinite(band.low) & np.isfinite(band.high))
    if len(known) < 2:
        return
    value, down, up = band.value[known], (band.value - band.low)[known], (band.high - band.value)[known]
    pulls = np.nan_to_num(divide(value[:, None] - value, np.hypot(down[:, None], up)))
    pairs = len(known) * (len(known) - 1) / 2
    if two_sided_p_value(float(pulls.max()), 1) * pairs >= SIGNIFICANT:
        yield Finding(f"{what} shows no significant change over {len(known)} bins of {variable}.", 2)
        return
    first, second = (
        f"{round_estimate(band[at]).text()} from {edges[at]:.12g} to {edges[at + 1]:.12g}"
        for at in sorted(known[list(divmod(int(pulls.argmax()), len(known)))].tolist())
    )
    yield Finding(f"{what} is not flat in {variable}: it is {first}, and {second}.", 2)
