"""Read whole columns with uproot, and compute efficiencies with atlas-ftag-tools, as puma does."""

from typing import Any

import numpy as np
import uproot
from ftag.utils import calculate_efficiency
from jobs import SCORES, TARGETS, Numbers, main, summary


def read(path: str) -> dict[str, Any]:
    """Return the selected entries' scores, and their weights in double precision."""
    columns = uproot.open({path: "Events"}).arrays(library="np")
    mask = (columns["pt"] > 30) & (abs(columns["eta"]) < 2.5)
    return {name: columns[name][mask] for name in SCORES} | {"weight": columns["weight"][mask].astype(float)}


def standard(*files: str) -> Numbers:
    """One curve of 500 steps gives both the AUC and the working points."""
    signal, background = map(read, files)
    grid = np.linspace(0, 1, 501)
    for name in SCORES:
        curve = calculate_efficiency(
            signal[name], background[name], grid, sig_weights=signal["weight"], bkg_weights=background["weight"]
        )
        yield from summary(name, 1 - np.trapezoid(curve, grid), np.interp(TARGETS, grid, curve))


main(standard)
