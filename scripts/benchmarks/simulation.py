"""Seeded entries for the benchmark. Each function gives one chunk of a file's columns."""

from typing import Any

import awkward as ak
import numpy as np
from benchmarks.peers.jobs import CLASSIFIERS, FACTORS, INPUTS, JET_FEATURES, PDF_MEMBERS, is_signal, process_of
from numpy.random import Generator
from scipy.special import expit, softmax

Columns = dict[str, Any]


def standard(rng: Generator, size: int, part: str) -> Columns:
    """Six branches, with three correlated scores of different shapes."""
    scores = _scores(rng, _latent(rng, size, part))
    return _single(_kinematics(rng, size, part) | scores)


def coarse(rng: Generator, size: int, part: str) -> Columns:
    """The same with rounded kinematics and weights, since lz4 cannot shrink full mantissas and would go unused."""
    columns = standard(rng, size, part)
    return columns | _single({name: columns[name].astype(np.float16) for name in ("pt", "eta", "weight")})


def many(rng: Generator, size: int, part: str) -> Columns:
    """Twenty trainings of one network."""
    latent = _latent(rng, size, part)
    scores = {f"nn_{index}": expit(1.6 * (latent + rng.normal(0, 0.3 + index / 50, size))) for index in range(20)}
    return _single(_kinematics(rng, size, part) | scores)


def analysis(rng: Generator, size: int, part: str) -> Columns:
    """One sample of a search. Its weight's twenty scale factors depend on the scores, so that they change shapes."""
    kind, position = "signal" if is_signal(part) else "background", int(process_of(part)[-1])
    latent = _latent(rng, size, kind) + 0.15 * (position - 2)
    factors = {
        name: 1 + 0.002 * (index % 7 - 3.5) * latent + rng.normal(0, 0.008, size) for index, name in enumerate(FACTORS)
    }
    # Stored scale factors seldom use the whole mantissa.
    factors = {name: np.round(values * 2**20) / 2**20 for name, values in factors.items()}
    kinematics = _kinematics(rng, size, kind)
    return _single({"pt": kinematics["pt"], "weight": kinematics["weight"]} | _scores(rng, latent) | factors)


def with_pdf(rng: Generator, size: int, part: str) -> Columns:
    """The same with a list of PDF weights in each event, which keep ten bits of their mantissa, as in NanoAOD."""
    columns = analysis(rng, size, part)
    slopes = np.linspace(-0.02, 0.02, PDF_MEMBERS)
    members = 1 + np.outer(columns["bdt"], slopes) + rng.normal(0, 0.01, (size, PDF_MEMBERS))
    flat = members.astype(np.float16).astype(np.float32).ravel()
    return columns | {"LHEPdfWeight": ak.unflatten(flat, np.full(size, PDF_MEMBERS))}


def classes(rng: Generator, size: int, part: str) -> Columns:
    """Ten classes and their probabilities, unweighted since scikit-learn's one-against-one AUC takes no weights."""
    label = rng.integers(0, 10, size, dtype=np.int32)
    logits = rng.normal(0, 1.5, (10, size))
    logits[label, np.arange(size)] += 2.5 + 0.15 * label
    return {"label": label} | _single({f"p_{index}": row for index, row in enumerate(softmax(logits, axis=0))})


def classifiers(rng: Generator, size: int, part: str) -> Columns:
    """Two classifiers of those classes, of which the second is a blurred copy of the first."""
    first = classes(rng, size, part)
    logits, columns = np.log([first[f"p_{index}"] for index in range(10)]), {}
    for blur, name in enumerate(CLASSIFIERS):
        rows = softmax(logits + rng.normal(0, 0.6 * blur, logits.shape), axis=0)
        columns |= {f"{name}_{index}": row for index, row in enumerate(rows)}
    return {"label": first["label"]} | _single(columns)


def inputs(rng: Generator, size: int, part: str) -> Columns:
    """Twenty correlated inputs of a model, in which the signal differs by its means and widths, and a weight."""
    shared, shift = rng.normal(0, 0.5, size), 0.03 * (part == "signal")
    columns = {name: shared + rng.normal(shift * index, 1 + 5 * shift, size) for index, name in enumerate(INPUTS)}
    return _single(columns | {"weight": rng.lognormal(0, 0.3, size)})


def regression(rng: Generator, size: int, part: str) -> Columns:
    """A falling spectrum of energies, and two estimates of each."""
    energy = 50 + rng.exponential(200, size)
    return _single(
        {
            "energy": energy,
            "bdt_energy": energy * rng.lognormal(-0.02, 0.12, size),
            "nn_energy": energy * rng.lognormal(0, 0.09, size),
            "weight": rng.lognormal(0, 0.3, size),
        }
    )


def jets(rng: Generator, size: int, part: str) -> Columns:
    """Events with five jets on average, in NanoAOD's names."""
    counts = rng.poisson(5, size)
    total = counts.sum()
    flavour = rng.choice(np.array([0, 4, 5], np.int32), total, p=[0.62, 0.1, 0.28])
    latent = rng.normal(np.select([flavour == 5, flavour == 4], [1.2, -0.3], -1.2))
    fields = {
        "pt": 15 + rng.exponential(45, total),
        "eta": rng.normal(0, 1.6, total),
        "btagDeepFlavB": expit(1.6 * (latent + rng.normal(0, 0.5, total))),
        "btagPNetB": expit(1.8 * (latent + rng.normal(0, 0.3, total))),
    }
    collection = ak.unflatten(ak.zip(_single(fields) | {"hadronFlavour": flavour}), counts)
    return _single({"genWeight": rng.lognormal(0, 0.3, size)}) | {"Jet": collection}


def wide(rng: Generator, size: int, part: str) -> Columns:
    """The jets among 1,500 branches: other collections, numbers for each event, and trigger bits."""

    def collection() -> ak.Array:
        counts = rng.poisson(1, size)
        return ak.unflatten(ak.zip({f"x{index}": rounded(counts.sum()) for index in range(29)}), counts)

    def rounded(length: int) -> Any:
        return rng.exponential(30, length).astype(np.float16).astype(np.float32)

    return (
        {f"Object{index}": collection() for index in range(10)}
        | jets(rng, size, part)
        | {f"Object{index}": collection() for index in range(10, 20)}
        | {f"Event_x{index}": rounded(size) for index in range(193)}
        | {f"HLT_path{index}": rng.random(size) < 0.02 for index in range(700)}
    )


def nano(rng: Generator, size: int, part: str) -> Columns:
    """Jets with a tagger's inputs and the uncertainty of their energy, among trigger bits. Data have no truth."""
    counts = rng.poisson(5, size)
    total = counts.sum()
    flavour = rng.choice(np.array([0, 4, 5], np.int32), total, p=[0.62, 0.1, 0.28])
    latent = rng.normal(np.select([flavour == 5, flavour == 4], [1.2, -0.3], -1.2), 0.7)
    pt = 15 + rng.exponential(45 + 8 * (flavour == 5))
    fields = {"pt": pt, "eta": rng.normal(0, 1.6, total), "mass": pt * rng.lognormal(-2 + 0.1 * latent, 0.3)}
    fields |= {name.removeprefix("Jet_"): latent + rng.normal(0, 2, total) for name in JET_FEATURES}
    # NanoAOD keeps ten bits of most mantissas.
    fields = _single({name: values.astype(np.float16) for name, values in fields.items()})
    events = {"HLT_IsoMu24": rng.random(size) < 0.8, "MET_pt": rng.exponential(60, size).astype(np.float32)}
    events |= {f"HLT_path{index}": rng.random(size) < 0.02 for index in range(300)}
    if part != "data":
        fields |= _single({"jesUncertainty": (0.01 + 0.6 / pt).astype(np.float16)}) | {"hadronFlavour": flavour}
        signs = np.where(rng.random(size) < 0.05, -1, 1)
        events |= _single({"genWeight": signs / 0.9, "puWeight": rng.lognormal(-0.045, 0.3, size)})
    return events | {"Jet": ak.unflatten(ak.zip(fields), counts)}


def _latent(rng: Generator, size: int, part: str) -> Any:
    return rng.normal(0.9 if part == "signal" else -0.9, 1, size)


def _scores(rng: Generator, latent: Any) -> Columns:
    return {
        "nn": expit(1.6 * (latent + rng.normal(0, 0.3, len(latent)))),
        "bdt": np.tanh(0.6 * (latent + rng.normal(0, 0.5, len(latent)))),
        "fisher": 12 * (latent + rng.normal(0, 0.9, len(latent))),
    }


def _kinematics(rng: Generator, size: int, part: str) -> Columns:
    return {
        "pt": 20 + rng.exponential(80 if part == "signal" else 50, size),
        "eta": rng.normal(0, 1.4, size),
        "weight": rng.lognormal(0, 0.3, size),
    }


def _single(columns: Columns) -> Columns:
    return {name: values.astype(np.float32) for name, values in columns.items()}
