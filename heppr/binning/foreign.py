"""Histograms that the user brings, as bins and counts."""

from typing import Any

import numpy as np

from heppr.binning.counts import Bins, Counts
from heppr.columns import Floats
from heppr.errors import DataError


def unpack(histogram: Any, role: str) -> tuple[Floats, Floats, Floats]:
    """Return a one-dimensional UHI histogram's edges, and its values and variances with underflow and overflow."""
    if not all(hasattr(histogram, name) for name in ("axes", "values", "variances")):
        raise DataError(f"{role} is a {type(histogram).__name__}, not a histogram (boost-histogram, hist or TH1).")
    if len(histogram.axes) != 1:
        raise DataError(f"The {role} histogram has {len(histogram.axes)} axes. Project it on the discriminant.")
    if getattr(histogram, "kind", "COUNT") != "COUNT":
        raise DataError(f"The {role} histogram is a profile. Cuts need counts.")
    axis = histogram.axes[0]
    if isinstance(axis[0], str) or not getattr(axis.traits, "ordered", True):
        raise DataError(f"The {role} histogram's axis holds categories, which have no order to cut on.")
    limits = np.array([(limit, limit + 1) if np.isscalar(limit) else tuple(limit) for limit in axis], dtype=np.float64)  # type: ignore[operator]
    edges = np.append(limits[:, 0], limits[-1, 1])

    # Flow bins are outside the UHI protocol. ROOT's always exist, and boost-histogram's traits tell.
    try:
        values, variances = histogram.values(flow=True), histogram.variances(flow=True)
    except TypeError:
        values, variances = histogram.values(), histogram.variances()
    if variances is None:
        variances = np.full(len(values), np.nan)
    before = int(len(values) == len(edges) - 1 or not getattr(axis.traits, "underflow", True))
    padding = (before, len(edges) + 1 - len(values) - before)
    return edges, np.pad(np.asarray(values, np.float64), padding), np.pad(np.asarray(variances, np.float64), padding)


def bins_of_edges(edges: Floats, sign: float) -> Bins:
    """Return the bins between rising edges, with underflow and overflow, for scores multiplied by `sign`."""
    first, last = np.append(-np.inf, edges), np.append(np.nextafter(edges, -np.inf), np.inf)
    return Bins(first[::-1], last[::-1]) if sign > 0 else Bins(0.0 - last, 0.0 - first)


def counts_of_values(values: Floats, variances: Floats, sign: float, role: str) -> Counts:
    """Put a histogram's contents in the order of `bins_of_edges`."""
    if not np.isfinite(values).all():
        raise DataError(f"The {role} histogram holds NaN or infinity, as after a fill with such a weight.")
    step = -1 if sign > 0 else 1
    return Counts(values[::step], variances[::step])


def check_same_edges(edges: dict[str, Floats]) -> None:
    """Refuse histograms whose bins differ by more than single precision."""
    (first_name, first), *others = edges.items()
    for name, other in others:
        if len(other) != len(first) or not np.allclose(other, first, rtol=2e-7, atol=1e-7 * np.diff(first).min()):
            raise DataError(
                f"The histograms of {first_name} and {name} have different bins: {len(first) - 1} from {first[0]:g} to "
                f"{first[-1]:g}, and {len(other) - 1} from {other[0]:g} to {other[-1]:g}. Rebin them alike."
            )
