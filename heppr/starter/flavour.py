"""Flavour tagging in the experiments' own layouts, where each jet has a true flavour and the taggers' scores."""

import re
from dataclasses import dataclass

import numpy as np

from heppr.columns import Jagged
from heppr.expressions.lists import flatten
from heppr.starter.clues import varies
from heppr.starter.draft import Draft, column, equals, variable
from heppr.starter.preview import Preview
from heppr.starter.weights import add_weight

_TAU = 15
# The share of c jets in the background of ATLAS's b-tagging discriminants. Others get that of GN2v01.
_CHARM_FRACTIONS = {"DL1r": 0.018, "DL1d": 0.018, "GN2v00": 0.1}
_USUAL_FRACTIONS = {"pc": 0.2, "pb": 0.3, "ptau": 0.01}


@dataclass(frozen=True)
class TaggingLayout:
    """The names in one kind of file.

    Attributes
    ----------
    taggers
        For b and for c jets, the pattern of their taggers' columns.
    light
        The values of `flavour` that light jets have.
    is_atlas
        Whether τ jets have a flavour, and a tagger is a probability for each flavour.
    """

    title: str
    flavour: str
    taggers: dict[str, str]
    weight: str
    cut: str
    light: tuple[int, ...] = (0,)
    is_atlas: bool = False


LAYOUTS = (
    TaggingLayout(
        "CMS NanoAOD",
        "Jet_hadronFlavour",
        # Names such as CvB, CvNotB and SvCB tag another flavour against b jets.
        {"b": r"Jet_btag((?!\w*[A-Z]v[A-Z])\w*B|CSVV2|CMVA)", "c": r"Jet_btag\w*(CvL|DeepC|FlavC)"},
        "genWeight",
        "Jet_pt > 20 && abs(Jet_eta) < 2.4",
    ),
    TaggingLayout(
        "ATLAS PHYSLITE",
        "AnalysisJetsAuxDyn.HadronConeExclTruthLabelID",
        {flavour: rf"BTagging_AntiKt4EMPFlowAuxDyn\.\w+_p{flavour}" for flavour in "bc"},
        "EventInfoAuxDyn.mcEventWeights",
        "AnalysisJetsAuxDyn.pt > 20000 && abs(AnalysisJetsAuxDyn.eta) < 2.5",
        is_atlas=True,
    ),
    TaggingLayout(
        "ATLAS flavour-tagging jets",
        "HadronConeExclTruthLabelID",
        {flavour: rf"\w+_p{flavour}" for flavour in "bc"},
        "mcEventWeight",
        "pt > 20000 && abs(eta) < 2.5",
        is_atlas=True,
    ),
    TaggingLayout(
        "Delphes",
        "Jet.Flavor",
        {"b": r"Jet\.BTag"},
        "Event.Weight",
        "Jet.PT > 20 && abs(Jet.Eta) < 2.5",
        light=(0, 1, 2, 3, 21),
    ),
)


def propose(preview: Preview) -> Draft | None:
    """Return b jets against the other flavours, or c jets if there is no b jet; None for any other file."""
    if not (layout := next((layout for layout in LAYOUTS if layout.flavour in preview.types), None)):
        return None
    jets = preview.read([layout.flavour])[layout.flavour]
    codes = {"b": (5,), "c": (4,), "light": layout.light} | ({"tau": (_TAU,)} if layout.is_atlas else {})
    masks = {name: mask for name in codes if (mask := np.isin(flatten(jets), codes[name])).any()}
    if len(masks) < 2:
        return None
    signal, *backgrounds = masks
    pattern = layout.taggers.get(signal, "")
    taggers = [name for name in preview.types if re.fullmatch(pattern, name)]
    scores = {name: flatten(values) for name, values in preview.read(taggers).items()}
    # A tagger that was not run holds only sentinels, which are negative and need not all be the same.
    filled = [
        name
        for name, values in scores.items()
        if len(values) == len(flatten(jets)) and varies(values) and (values > 0).any()
    ]
    if not filled:
        return None

    draft = Draft(f"{layout.title}: each jet is an entry")
    if layout.weight in preview.types:
        weight, expression = preview.read([layout.weight])[layout.weight], layout.weight
        if isinstance(weight, Jagged):
            # An event's first weight is its nominal one.
            weight = np.where(weight.counts > 0, np.append(flatten(weight), [np.nan])[weight.offsets[:-1]], np.nan)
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
    draft.add_list("discriminants", [], note)
    for name in filled:
        if layout.is_atlas and (ratio := _log_ratio(name, preview)):
            tagger = name.rpartition(".")[2].rpartition("_")[0]
            draft.add_item(variable(ratio, tagger), "guessed: the fractions, which your calibration fixes")
        else:
            draft.add_item(variable(column(name), name.rpartition(".")[2]))
    return draft


def _log_ratio(signal: str, preview: Preview) -> str | None:
    """ATLAS's discriminant, from the column of the signal's probability; None if the others' are missing."""
    tagger, _, own = signal.rpartition("_")
    other = "pc" if own == "pb" else "pb"
    if not {f"{tagger}_{other}", f"{tagger}_pu"} <= set(preview.types):
        return None
    fractions = {name: _USUAL_FRACTIONS[name] for name in (other, "ptau") if f"{tagger}_{name}" in preview.types}
    for family, fraction in _CHARM_FRACTIONS.items():
        if own == "pb" and tagger.rpartition(".")[2].startswith(family):
            fractions["pc"] = fraction
    fractions["pu"] = 1 - sum(fractions.values())
    background = " + ".join(f"{fraction:g} * {column(f'{tagger}_{name}')}" for name, fraction in fractions.items())
    return f"log({column(signal)} / ({background}))"
