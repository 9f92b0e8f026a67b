"""RDataFrame from Python, on two threads, with every histogram booked before the one event loop."""

from typing import Any

import numpy as np
import ROOT
from jobs import BINS, SCORES, Numbers, from_bins, main


def book(path: str) -> dict[str, Any]:
    """Book the histogram of each score in one file."""
    frame = ROOT.RDataFrame("Events", path).Filter("pt > 30 && abs(eta) < 2.5")
    return {name: frame.Histo1D((name, "", BINS, *limits), name, "weight") for name, limits in SCORES.items()}


def standard(*files: str) -> Numbers:
    """The standard job."""
    ROOT.EnableImplicitMT(2)
    samples = [book(file) for file in files]
    ROOT.RDF.RunGraphs([histogram for sample in samples for histogram in sample.values()])
    for name in SCORES:
        yield from from_bins(name, *(np.frombuffer(sample[name].GetArray(), count=BINS + 2) for sample in samples))


main(standard)
