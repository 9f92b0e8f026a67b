"""Seeded random numbers that imitate a search for a 1.5 TeV resonance in two large jets, and a jet tagger.

No classifier is trained. Each score is a monotonic function of a Gaussian variable, whose mean and width for each
process give its ROC curve the shape of a real one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tree = dict[str, NDArray[Any]]

RESONANCE_MASS = 1500.0
TRAININGS = 5
LUMINOSITY = 138_000.0
"""In 1/pb, as the configurations have it."""


@dataclass(frozen=True)
class SimulatedProcess:
    """A simulated process of the search."""

    name: str
    events: int
    signal_likeness: float
    """Where the classifiers see it between QCD, at 0, and the signal, at 1."""
    mass_scale: float | None
    """The scale in GeV over which its mass spectrum falls, or None for the resonance."""
    generator_weight: float
    negative_fraction: float
    skim_efficiency: float
    """The share of the generated events that the file keeps. `Runs` counts them all."""
    cross_section: float
    """In pb, as the configurations have it. The observed data are drawn with it."""
    b_tag_rate: float
    """The chance that a jet is b-tagged."""


PROCESSES = (
    SimulatedProcess("signal", 20_000, 1.0, None, 1.0, 0.02, 0.62, 0.0012, 0.03),
    SimulatedProcess("qcd", 80_000, 0.0, 330.0, 1.0, 0.0, 0.11, 12.0, 0.03),
    SimulatedProcess("ttbar", 15_000, 0.3, 290.0, 72.7, 0.08, 0.18, 0.15, 0.7),
    SimulatedProcess("wjets", 15_000, 0.2, 310.0, 8.4, 0.15, 0.14, 0.35, 0.05),
)


def simulate() -> dict[str, dict[str, Tree]]:
    """Return the trees of each file, by name."""
    rng = np.random.default_rng(1500)
    files = {f"{process.name}.root": _search_file(process, rng) for process in PROCESSES}
    files["jets.root"] = {"Jets": _jets(20_000, rng)}
    for process in PROCESSES:
        for tree in ("Events", "TrainEvents"):
            events = files[f"{process.name}.root"][tree]
            events["nb"] = _b_tags(process, len(events["pt"]), rng)
    return files | {"observed.root": {"Events": _observed(rng)}}


def _b_tags(process: SimulatedProcess, size: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    return rng.binomial(2, process.b_tag_rate, size).astype(np.uint8)


def _observed(rng: np.random.Generator) -> Tree:
    """Draw the backgrounds anew, without weights, and keep what the configurations select. There is no signal."""
    parts = []
    for process in PROCESSES[1:]:
        # Twice the expected number are made, of which each is kept with a chance that follows its pile-up weight.
        size = rng.poisson(2 * process.cross_section * LUMINOSITY * process.skim_efficiency)
        events = _events(process, size, rng, trained_on=False) | {"nb": _b_tags(process, size, rng)}
        kept = (2 * rng.random(size) < events["puWeight"]) & (events["pt"] > 300) & (events["mass"] > 1000)
        parts.append({name: events[name][kept] for name in ("pt", "mass", "nb", "bdt", "nn")})
    order = rng.permutation(sum(len(part["pt"]) for part in parts))
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def _search_file(process: SimulatedProcess, rng: np.random.Generator) -> dict[str, Tree]:
    events = _events(process, process.events, rng, trained_on=False)
    runs = np.array_split(events["genWeight"].astype(np.float64), 4)
    return {
        "Events": events,
        "TrainEvents": _events(process, process.events // 4, rng, trained_on=True),
        "Runs": {
            "genEventCount": np.array([round(len(run) / process.skim_efficiency) for run in runs]),
            "genEventSumw": np.array([run.sum() / process.skim_efficiency for run in runs]),
        },
    }


def _events(process: SimulatedProcess, size: int, rng: np.random.Generator, *, trained_on: bool) -> Tree:
    is_signal = process.mass_scale is None
    if process.mass_scale is None:
        mass = RESONANCE_MASS + rng.normal(20, 75, size) - rng.exponential(45, size)
    else:
        mass = 900 + rng.gamma(1.3, process.mass_scale, size)
    pt = mass / 2 * rng.beta(5 if is_signal else 4, 1.6, size)
    pileup = (rng.gamma(9, 3.6, size) - 32) / 11

    # Jets are easier to tell apart at high pT and with little pile-up.
    likeness = process.signal_likeness * (1 + 0.25 * np.log(pt / 550) - 0.07 * pileup)
    shared = rng.normal(size=size)

    def noise(correlation: float) -> NDArray[np.float64]:
        return correlation * shared + np.sqrt(1 - correlation**2) * rng.normal(size=size)

    # The BDT's narrow signal wins at high efficiency, and the network's wide one in the tail: the curves cross.
    bdt = 2.55 * likeness + (1 - 0.12 * process.signal_likeness) * noise(0.85)
    network = 2.4 * likeness + (1 + 0.55 * process.signal_likeness**2) * noise(0.85)
    # The network has learnt the resonance's mass, and a little of its training set.
    network += 0.8 * np.exp(-0.5 * ((mass - RESONANCE_MASS) / 130) ** 2)
    if trained_on:
        network += 0.14 if is_signal else -0.07
    distance = np.exp(1.0 - 0.35 * (1.7 * likeness + noise(0.6)))

    # Each weight averages to about one, and the varied ones tilt the pile-up profile.
    profile = np.exp(-0.03 * (pileup**2 - 1) + 0.1 * pileup)
    tree: Tree = {
        "event": np.cumsum(rng.integers(1, 8, size), dtype=np.uint64) + np.uint64(10**7 if trained_on else 0),
        "pt": _stored(pt),
        "mass": _stored(mass),
        "genWeight": _stored(process.generator_weight * np.where(rng.random(size) < process.negative_fraction, -1, 1)),
        "puWeight": _stored(profile, bits=6),
        "puWeightUp": _stored(profile * np.exp(0.14 * pileup - 0.02), bits=6),
        "puWeightDown": _stored(profile * np.exp(-0.14 * pileup), bits=6),
        "bdt": np.tanh(0.55 * (bdt - 1.3)).astype(np.float32),
        "nn": (1 / (1 + np.exp(-4.5 * (network - 1.9)))).astype(np.float32),
        "distance": _stored(distance),
    }
    for number in range(1, TRAININGS + 1):
        # A weakly supervised training finds the signal more or less well, depending on its seed.
        reach = 1.9 + 0.3 * np.sin(2.4 * number)
        anomaly = reach * likeness + (1 + 0.25 * process.signal_likeness**2) * noise(0.7)
        tree[f"anomaly_{number}"] = _stored(1 / (1 + np.exp(-0.25 * anomaly)))
    return tree


def _jets(size: int, rng: np.random.Generator) -> Tree:
    classes = ("qcd", "w", "hbb", "top")
    shares = np.array([0.55, 0.2, 0.1, 0.15])
    centres = np.array([[0.0, 0.0, 0.0], [2.3, 0.0, 0.0], [1.9, 2.4, 0.3], [1.6, 1.3, 2.5]])
    label = rng.choice(len(classes), size, p=shares)
    features = centres[label] + rng.normal(size=(size, 3))
    # The scores are the exact posterior probabilities of these Gaussian classes.
    likelihoods = shares * np.exp(-0.5 * ((features[:, None] - centres) ** 2).sum(axis=2))
    scores = likelihoods / likelihoods.sum(axis=1, keepdims=True)

    energy = 200 + rng.gamma(1.6, 260, size)
    resolution = np.hypot(1.3 / np.sqrt(energy), 0.04)
    fluctuation = resolution * rng.normal(size=size)
    leakage = rng.exponential(0.07, size)
    return {
        "label": label.astype(np.int32),
        "weight": _stored(rng.lognormal(0, 0.25, size), bits=6),
        **{f"p_{name}": scores[:, index].astype(np.float32) for index, name in enumerate(classes)},
        "true_energy": _stored(energy),
        "raw_energy": _stored(energy * (0.97 + 1.25 * fluctuation - leakage)),
        "bdt_energy": _stored(energy * (1.035 + fluctuation - 0.5 * leakage)),
        "nn_energy": _stored(energy * (1.015 + 0.85 * fluctuation - 0.2 * leakage)),
    }


def _stored(values: NDArray[np.float64], bits: int = 14) -> NDArray[np.float32]:
    """Round to a shortened float32, as NanoAOD does, so that the files compress."""
    mantissa, exponent = np.frexp(values)
    return np.ldexp(np.round(mantissa * 2**bits), exponent - bits).astype(np.float32)
