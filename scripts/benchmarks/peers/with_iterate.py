"""Stream chunks with `uproot.iterate` into boost-histograms with uniform bins."""

from collections.abc import Sequence
from typing import Any

import awkward as ak
import boost_histogram as bh
import uproot
from jobs import BINS, FLAVOURS, SCORES, TAGGERS, Numbers, by_class, from_bins, from_flavours, main


def histogram(low: float, high: float) -> Any:
    """Return an empty histogram that keeps the squares of its weights."""
    return bh.Histogram(bh.axis.Regular(BINS, low, high), storage=bh.storage.Weight())


def fill(paths: Sequence[str]) -> dict[str, Any]:
    """Return the bin contents of each score in one class's files."""
    histograms = {name: histogram(*limits) for name, limits in SCORES.items()}
    for chunk in uproot.iterate(dict.fromkeys(paths, "Events"), ["pt", "eta", "weight", *SCORES], library="np"):
        mask = (chunk["pt"] > 30) & (abs(chunk["eta"]) < 2.5)
        weight = chunk["weight"][mask].astype(float)
        for name in SCORES:
            histograms[name].fill(chunk[name][mask], weight=weight)
    return {name: filled.values(flow=True) for name, filled in histograms.items()}


def standard(*files: str) -> Numbers:
    """The standard job."""
    signal, background = map(fill, by_class(files))
    for name in SCORES:
        yield from from_bins(name, signal[name], background[name])


def jets(*files: str) -> Numbers:
    """Flatten the jets of each chunk, and carry their events' weights to them."""
    histograms = {tagger: {flavour: histogram(0, 1) for flavour in FLAVOURS} for tagger in TAGGERS}
    names = ["Jet_pt", "Jet_eta", "Jet_hadronFlavour", *TAGGERS]
    for chunk in uproot.iterate(dict.fromkeys(files, "Events"), filter_name=["genWeight", *names]):
        flat = {name: ak.flatten(chunk[name]).to_numpy() for name in names}
        weight = chunk["genWeight"].to_numpy().repeat(ak.num(chunk["Jet_pt"]).to_numpy())
        good = (flat["Jet_pt"] > 20) & (abs(flat["Jet_eta"]) < 2.4)
        for flavour, code in FLAVOURS.items():
            mask = good & (flat["Jet_hadronFlavour"] == code)
            for tagger in TAGGERS:
                histograms[tagger][flavour].fill(flat[tagger][mask], weight=weight[mask])
    for tagger, filled in histograms.items():
        yield from from_flavours(tagger, {flavour: each.values(flow=True) for flavour, each in filled.items()})


main(standard, jets)
