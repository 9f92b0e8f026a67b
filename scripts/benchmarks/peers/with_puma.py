"""Make puma's six kinds of figure of two taggers. With `numbers`, print those behind them instead."""

import json
import sys

import numpy as np
from ftag import Flavours
from ftag.utils import calculate_rejection
from jobs import FLAT_REJECTIONS, FRACTION, FTAG_TAGGERS, PT_EDGES, SCAN_STEPS
from puma import VarVsEff
from puma.hlplots import Results, Tagger

path, folder, *mode = sys.argv[1:]
results = Results(signal="bjets", sample="jets", output_dir=folder, extension="png", atlas_second_tag="")
results.backgrounds = [Flavours.cjets, Flavours.ujets]
taggers = [
    Tagger(
        name,
        reference=name == FTAG_TAGGERS[-1],
        fxs={"fc": FRACTION, "fu": 1 - FRACTION},
        output_flavours=["ujets", "cjets", "bjets"],
    )
    for name in FTAG_TAGGERS
]
results.load_taggers_from_file(taggers, path)


def figures() -> None:
    """Call each `plot_*` once."""
    results.plot_probs(logy=True)
    results.plot_discs(n_ratio_panels=1, bins_range=(-16, 16))
    results.plot_rocs()
    results.plot_var_perf(working_point=0.7, bins=PT_EDGES)
    results.plot_flat_rej_var_perf(FLAT_REJECTIONS, bins=PT_EDGES)
    # It tries `resolution` values on a linear scale and as many on a logarithmic one.
    results.plot_fraction_scans(["cjets", "ujets"], rej=True, resolution=SCAN_STEPS // 2)


def _classes(pt: np.ndarray, score: np.ndarray, held: np.ndarray, other: np.ndarray) -> dict[str, np.ndarray]:
    return {"x_var_sig": pt[held], "disc_sig": score[held], "x_var_bkg": pt[other], "disc_bkg": score[other]}


def numbers(tagger: Tagger) -> dict[str, list[float]]:
    """Return the rejections at 70% along a scan and against pT, and the efficiency at each flat rejection."""
    is_b, pt, score = tagger.is_flav("bjets"), tagger.perf_vars["pt"], tagger.discriminant("bjets")
    fractions = np.linspace(0.01, 0.99, SCAN_STEPS)
    steps = [tagger.discriminant("bjets", {"fc": each, "fu": 1 - each}) for each in fractions]
    found = {}
    for name, rejection in FLAT_REJECTIONS.items():
        own = tagger.is_flav(name)
        found[f"scan {name}"] = [float(calculate_rejection(each[is_b], each[own], 0.7)) for each in steps]
        fixed = VarVsEff(**_classes(pt, score, is_b, own), bins=PT_EDGES, working_point=0.7)
        found[f"fixed {name}"] = list(map(float, fixed.results["normal"]["bkg_rej"]["y_value"]))
        flat = VarVsEff(**_classes(pt, score, own, is_b), bins=PT_EDGES, working_point=1 / rejection, flat_per_bin=True)
        found[f"flat {name}"] = list(map(float, flat.results["normal"]["bkg_eff"]["y_value"]))
    return found


if mode:
    print(json.dumps({each.name: numbers(each) for each in taggers}))
else:
    figures()
