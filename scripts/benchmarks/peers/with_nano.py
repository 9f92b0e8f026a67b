"""A tagger's study on NanoAOD by hand: awkward selects, XGBoost predicts for the selected jets, and hist fills.

Two processes take a file at a time. It does less than heppr: it gives no intervals, and tests no agreement.
"""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot
import xgboost
from hist import Hist
from jobs import (
    BINS,
    FLAVOURS,
    JES_SHIFTED,
    JES_SIGNS,
    JET_INPUTS,
    JET_MODEL,
    JET_REGIONS,
    NANO_SCALE,
    Numbers,
    from_flavours,
    main,
)

PROCESSES = 2
NOMINAL, DATA = "nominal", -1
TRUTH = ["genWeight", "puWeight", "Jet_hadronFlavour", "Jet_jesUncertainty"]


def booked(bins: int, low: float, high: float) -> Hist:
    """Return a histogram by region, shift and flavour, where the data are a further flavour."""
    start = Hist.new.StrCat(JET_REGIONS).StrCat([NOMINAL, *JES_SIGNS]).IntCat([*FLAVOURS.values(), DATA])
    return start.Reg(bins, low, high).Weight()


def selected_jets(events: ak.Array, sign: int, is_data: bool) -> dict[str, Any]:
    """Return the flat columns of the good jets, with their energy shifted up or down, or not at all."""
    jets = {name: events[name] for name in JET_INPUTS}
    if sign:
        factor = 1 + sign * ak.values_astype(events.Jet_jesUncertainty, float)
        jets |= {name: jets[name] * factor for name in JES_SHIFTED}
    if not is_data:
        jets["flavour"] = events.Jet_hadronFlavour
    good = (jets["Jet_pt"] > 30) & (abs(jets["Jet_eta"]) < 2.4)
    counts, mask = ak.sum(good, axis=1).to_numpy(), ak.flatten(good).to_numpy()
    flat = {name: ak.flatten(values).to_numpy()[mask] for name, values in jets.items()}
    flat["count"] = np.repeat(counts, counts)
    if is_data:
        return flat | {"flavour": np.full(counts.sum(), DATA), "weight": np.ones(counts.sum())}
    weight = events.genWeight.to_numpy().astype(float) * events.puWeight.to_numpy() * NANO_SCALE
    return flat | {"weight": np.repeat(weight, counts)}


def fill_file(path: str) -> tuple[Hist, Hist]:
    """Return one file's histograms of the score and of pt."""
    model, is_data = (
        xgboost.Booster({"nthread": 1}, model_file=Path(path).with_name(JET_MODEL)),
        "data" in Path(path).name,
    )
    scores, momenta = booked(BINS, 0, 1), booked(20, 30, 330)
    for chunk in uproot.iterate({path: "Events"}, ["HLT_IsoMu24", "MET_pt", *JET_INPUTS, *([] if is_data else TRUTH)]):
        events = chunk[chunk.HLT_IsoMu24 & (chunk.MET_pt > 20)]
        for shift, sign in ({NOMINAL: 0} if is_data else {NOMINAL: 0} | JES_SIGNS).items():
            jets = selected_jets(events, sign, is_data)
            matrix = np.column_stack([jets[name].astype(np.float32) for name in JET_INPUTS])
            score = model.inplace_predict(matrix, validate_features=False)
            for region, (low, high) in JET_REGIONS.items():
                inside = (jets["count"] >= low) & (jets["count"] <= high)
                flavour, weight = jets["flavour"][inside], jets["weight"][inside]
                scores.fill(region, shift, flavour, score[inside], weight=weight)
                momenta.fill(region, shift, flavour, jets["Jet_pt"][inside], weight=weight)
    return scores, momenta


def nano(*files: str) -> Numbers:
    """Give each region's AUCs, its count of data, and the AUC under each shift."""
    with ProcessPoolExecutor(PROCESSES) as pool:
        scores, momenta = map(sum, zip(*pool.map(fill_file, files), strict=True))
    for region in JET_REGIONS:
        prefix = f"regions/{region}/"
        yield prefix + "observed/entries", momenta[region, NOMINAL, len(FLAVOURS), :].sum(flow=True).value
        for shift in (NOMINAL, *JES_SIGNS):
            bins = dict(zip(FLAVOURS, scores[region, shift, :, :].values(flow=True), strict=False))
            for path, value in from_flavours("bdt", bins):
                if path.endswith("/auc"):
                    varied = path if shift == NOMINAL else path.replace("/auc", f"/variations/jes/{shift}/auc")
                    yield prefix + varied, value


if __name__ == "__main__":
    main(nano)
