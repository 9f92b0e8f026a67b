"""Select with awkward arrays and fill hist's histograms, as a columnar analysis does."""

from collections.abc import Sequence
from typing import Any

import awkward as ak
import uproot
from hist import Hist
from jobs import BINS, FLAVOURS, SCORES, TAGGERS, Numbers, by_class, from_bins, from_flavours, main


def fill(paths: Sequence[str]) -> dict[str, Any]:
    """Return the bin contents of each score in one class's files."""
    histograms = {name: Hist.new.Reg(BINS, *limits).Weight() for name, limits in SCORES.items()}
    for events in uproot.iterate(dict.fromkeys(paths, "Events")):
        selected = events[(events.pt > 30) & (abs(events.eta) < 2.5)]
        for name in SCORES:
            histograms[name].fill(selected[name], weight=selected.weight)
    return {name: filled.values(flow=True) for name, filled in histograms.items()}


def standard(*files: str) -> Numbers:
    """The standard job."""
    signal, background = map(fill, by_class(files))
    for name in SCORES:
        yield from from_bins(name, signal[name], background[name])


def jets(*files: str) -> Numbers:
    """One histogram for each tagger, with the flavour on a second axis."""
    histograms = {tagger: Hist.new.IntCat(FLAVOURS.values()).Reg(BINS, 0, 1).Weight() for tagger in TAGGERS}
    for events in uproot.iterate(dict.fromkeys(files, "Events"), filter_name=["genWeight", "Jet_*"]):
        good = (events.Jet_pt > 20) & (abs(events.Jet_eta) < 2.4)
        flavour = events.Jet_hadronFlavour[good]
        weight = ak.flatten(ak.broadcast_arrays(events.genWeight, flavour)[0])
        for tagger in TAGGERS:
            histograms[tagger].fill(ak.flatten(flavour), ak.flatten(events[tagger][good]), weight=weight)
    for tagger, filled in histograms.items():
        yield from from_flavours(tagger, dict(zip(FLAVOURS, filled.values(flow=True)[:-1], strict=True)))


main(standard, jets)
