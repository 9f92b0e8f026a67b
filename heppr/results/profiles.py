"""Any statistic in bins of a variable: an efficiency at a cut, a classifier's accuracy, a prediction's resolution.

A study only measures its statistics. The ratios to the reference follow here, the rows and sentences in
`heppr.report.profiles`, and the figure in `heppr.drawing.profiles`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.config import VersusConfig
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.metrics.jackknife import Jackknifed

SLICES, SLICED_BLOCKS = "slices", "sliced blocks"
"""The kinds of record: a score in bins of a variable, and the same in blocks of events."""

INSIDE = slice(1, -2)
"""The rows of such a record that are the variable's bins. The others are its underflow, its overflow and NaN."""


@dataclass(frozen=True, eq=False)
class VariableBins:
    """The bins of a variable, for some entries.

    Attributes
    ----------
    outside
        The shares of the entries' weight that are ``below`` the edges, ``above`` them, and ``nan``.
    entries
        What a figure calls the entries, such as "signal".
    centres
        The variable's mean in each bin, if that is known.
    """

    name: str
    label: str
    edges: Floats
    outside: dict[str, float]
    entries: str = ""
    centres: Floats | None = None

    @classmethod
    def of(cls, variable: VersusConfig, weights: Floats, entries: str) -> VariableBins:
        """Describe a ``versus`` variable, from the weight in each row of a record."""
        return cls(variable.name, variable.label, np.array(variable.edges), outside_shares(weights), entries)

    @property
    def share_outside(self) -> float:
        """The share of the weight that is in no bin."""
        return sum(self.outside.values())


def outside_shares(weights: Floats) -> dict[str, float]:
    """Return the shares of the underflow, the overflow and NaN, from the weight in each row of a record."""
    below, *_, above, nan = divide(weights, weights.sum()).tolist()
    return {"below": below, "above": above, "nan": nan}


@dataclass(frozen=True, eq=False)
class Profile(Band):
    """One statistic in each bin of a variable, with its interval. A bin without the entries for it has NaN.

    Attributes
    ----------
    jackknifed
        The same with each block of events left out, from which a ratio gets its interval. None if there is no ratio.
    ratio
        The statistic over the reference's, on the same events.
    """

    bins: VariableBins = field(repr=False)
    jackknifed: Jackknifed | None = field(default=None, repr=False)
    ratio: Band | None = field(default=None, repr=False)


def profile_of(bins: VariableBins, band: Band, replicas: Floats | None, comparable: Booleans | None = None) -> Profile:
    """Return a statistic's profile.

    Parameters
    ----------
    replicas
        Its values with each block of events left out, by block and by bin. Without them it gets no ratio.
    comparable
        For an efficiency: the bins in which enough entries pass for a ratio. It must be positive there too.
    """
    jackknifed = None
    if replicas is not None and comparable is not None:
        jackknifed = Jackknifed(np.where(comparable, band.value, np.nan), replicas).where_positive()
    elif replicas is not None:
        jackknifed = Jackknifed(band.value, replicas)
    return Profile(band.value, band.low, band.high, bins, jackknifed)


def with_ratios(profiles: Mapping[str, Profile], reference: Mapping[str, Profile]) -> dict[str, Profile]:
    """Give each profile its paired ratio to the reference's profile of the same name."""
    compared = dict(profiles)
    for name, other in reference.items():
        own = profiles[name]
        if own.jackknifed and other.jackknifed:
            compared[name] = replace(own, ratio=own.jackknifed.over(other.jackknifed))
    return compared


def ratios_of(profiles: Mapping[str, Profile]) -> dict[str, Band]:
    """Return the ratios of those profiles that have one."""
    return {name: profile.ratio for name, profile in profiles.items() if profile.ratio}
