"""The situations of the coverage study, with one module for each topic.

A topic's `TABLES` maps a heading to a toy and its cases. `toy(case, rng)` yields `Outcomes`, and each case is a column.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

Outcomes = Iterator[tuple[str, float | list[bool]]]
"""What one toy gives for each title: whether it covers or raises an alarm, or NaN if it has no interval or p-value."""


def holds(low: float, high: float, truth: float) -> float:
    return np.nan if np.isnan(low) else float(low <= truth <= high)


def alarm(p_value: float) -> float:
    return np.nan if np.isnan(p_value) else float(p_value < 0.05)


def shares(toy: Callable[[np.random.Generator], Outcomes], toys: int, seed: int = 0) -> dict[str, np.ndarray]:
    """Return the mean of each outcome over the toys that have it."""
    rng, outcomes = np.random.default_rng(seed), defaultdict(list)
    for _ in range(toys):
        for title, outcome in toy(rng):
            outcomes[title].append(np.atleast_1d(outcome))
    return {title: np.ma.masked_invalid(rows).mean(axis=0).filled(np.nan) for title, rows in outcomes.items()}
