"""Flavour tagging in the experiments' own layouts, where each jet has a true flavour and the taggers' scores."""

import re
from dataclasses import dataclass

import numpy as np

from heppr.columns import Jagged
from heppr.starter.clues import add_weight, varies
from heppr.starter.draft import Draft, column, equals, variable
from heppr.starter.preview import Preview, flat


@dataclass(frozen=True)
class Layout:
    """The names in one kind of file.

    Attributes
    ----------
    taggers
        For b and for c jets, the pattern of their taggers' columns.
    light
        The values of `flavour` that light jets have.
    """

    title: str
    flavour: str
    taggers: dict[str, str]
    weight: str
    cut: str
    light: tuple[int, ...] = (0,)


LAYOUTS = (
    Layout(
        "CMS NanoAOD",
        "Jet_hadronFlavour",
        {"b": r"Jet_btag(\w*(?<!Cv)B|CSVV2|CMVA)", "c": r"Jet_btag\w*(CvL|DeepC|FlavC)"},
        "genWeight",
        "Jet_pt > 20 && abs(Jet_eta) < 2.4",
    ),
    Layout(
        "ATLAS PHYSLITE",
        "AnalysisJetsAuxDyn.HadronConeExclTruthLabelID",
        {flavour: rf"BTagging_AntiKt4EMPFlowAuxDyn\.\w+_p{flavour}" for flavour in "bc"},
        "EventInfoAuxDyn.mcEventWeights",
        "AnalysisJetsAuxDyn.pt > 20000 && abs(AnalysisJetsAuxDyn.eta) < 2.5",
    ),
    Layout(
        "ATLAS flavour-tagging jets",
        "HadronConeExclTruthLabelID",
        {flavour: rf"\w+_p{flavour}" for flavour in "bc"},
        "mcEventWeight",
        "pt > 20000 && abs(eta) < 2.5",
    ),
    Layout(
        "Delphes",
        "Jet.Flavor",
        {"b": r"Jet\.BTag"},
        "Event.Weight",
        "Jet.PT > 20 && abs(Jet.Eta) < 2.5",
        light=(0, 1, 2, 3, 21),
    ),
)


def propose(preview: Preview) -> Draft | None:
    """Return b jets against c and light ones, or c against light if there is no b jet; None for any other file."""
    if not (layout := next((layout for layout in LAYOUTS if layout.flavour in preview.types), None)):
        return None
    jets = preview.read([layout.flavour])[layout.flavour]
    codes = {"b": (5,), "c": (4,), "light": layout.light}
    masks = {name: mask for name in codes if (mask := np.isin(flat(jets), codes[name])).any()}
    if len(masks) < 2:
        return None
    signal, *backgrounds = masks
    pattern = layout.taggers.get(signal, "")
    taggers = [name for name in preview.types if re.fullmatch(pattern, name)]
    scores = {name: flat(values) for name, values in preview.read(taggers).items()}
    # A tagger that was not run holds only sentinels, which are negative and need not all be the same.
    filled = [
        name for name, each in scores.items() if len(each) == len(flat(jets)) and varies(each) and (each > 0).any()
    ]
    if not filled:
        return None

    draft = Draft(f"{layout.title}: each jet is an entry")
    if layout.weight in preview.types:
        weight, expression = preview.read([layout.weight])[layout.weight], layout.weight
        if isinstance(weight, Jagged):
            # An event's first weight is its nominal one.
            weight = np.where(weight.counts > 0, np.append(flat(weight), [np.nan])[weight.offsets[:-1]], np.nan)
            expression += "[0]"
        per_jet = jets.spread(weight) if isinstance(jets, Jagged) else weight
        add_weight(draft, expression, (per_jet[mask] for mask in masks.values()))
    draft.offer("cut", layout.cut, "the usual acceptance")

    def sample(name: str) -> dict[str, str]:
        return {"name": name, "cut": " || ".join(equals(layout.flavour, code) for code in codes[name])}

    draft.add_list("signal", [sample(signal)], "" if signal == "b" else "guessed, since no b jet was seen")
    draft.add_list("background", map(sample, backgrounds))
    unused = [name for name in taggers if name not in filled]
    note = f"not filled, and so left out: {', '.join(unused)}" if unused else ""
    draft.add_list("discriminants", [variable(column(name), name.rpartition(".")[2]) for name in filled], note)
    return draft
