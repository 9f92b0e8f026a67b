"""What the peers are asked for, and how they report it. The C++ peers repeat these numbers."""

import argparse
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

TARGETS = [0.5, 0.7, 0.9]
BINS = 10_000
# Each score of the standard job, with the range that a physicist would give its histogram.
SCORES = {"nn": (0, 1), "bdt": (-1, 1), "fisher": (-100, 100)}
TRAININGS = [f"nn_{index}" for index in range(20)]
TAGGERS = ["Jet_btagDeepFlavB", "Jet_btagPNetB"]
FLAVOURS = {"b": 5, "c": 4, "light": 0}
PREDICTIONS = ["bdt_energy", "nn_energy"]
CLASSIFIERS = ["large", "small"]

FTAG_TAGGERS, FRACTION, SCAN_STEPS = ["GN2", "DL1"], 0.2, 50
PT_EDGES = [20, 30, 40, 60, 85, 110, 140, 175, 250]
FLAT_REJECTIONS = {"cjets": 10, "ujets": 100}
# The inputs of the trained models, and their files, which lie beside the entries.
INPUTS = [f"x{index}" for index in range(20)]
XGBOOST_MODEL, TMVA_MODEL = "bdt.json", "bdt.weights.xml"
# A second XGBoost model, of which five inputs are scaled up and down.
VARIED_MODEL, VARIED_INPUTS, INPUT_SCALES = "varied.json", INPUTS[-5:], {"up": 1.02, "down": 0.98}
# Under this name a peer gives the seconds that count, if they are not those of its whole process.
OWN_TIME = "seconds"
# The scale factors of the analysis job, and its regions as ranges of pt.
FACTORS = [f"sf_{index}" for index in range(20)]
REGIONS = {"low": (30, 45), "medium": (45, 70), "high": (70, 120), "highest": (120, 100_000)}
PDF_MEMBERS = 100
# The per-jet model of the NanoAOD job, its regions by the number of jets, and what the jet energy scale moves.
JET_MODEL, JET_FEATURES = "tagger.json", [f"Jet_x{index}" for index in range(7)]
JET_INPUTS = ["Jet_pt", "Jet_eta", "Jet_mass", *JET_FEATURES]
JET_REGIONS = {"few_jets": (1, 3), "many_jets": (4, 100)}
JES_SHIFTED, JES_SIGNS = ["Jet_pt", "Jet_mass"], {"up": 1, "down": -1}
NANO_SCALE = 0.25

# Numbers, each under its path in heppr's results.json.
Numbers = Iterator[tuple[str, float]]


def sample_names(count: int) -> list[str]:
    """Name the samples of an analysis: four signals, and backgrounds in five groups."""
    return [f"signal{index}" for index in range(4)] + [f"group{index % 5}-{index // 5}" for index in range(count - 4)]


def is_signal(sample: str) -> bool:
    """Whether a sample or process of an analysis is a signal."""
    return sample.startswith("signal")


def process_of(sample: str) -> str:
    """Return a sample's group, or the name of a signal."""
    return sample.partition("-")[0]


def by_class(files: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """Divide the files of the standard job: the first half are the signal's, and the rest the background's."""
    return files[: len(files) // 2], files[len(files) // 2 :]


def scale_of(sample: str) -> float:
    """Return the factor that normalises a sample."""
    return 0.0004 if is_signal(sample) else 0.004 * (1 + int(sample.partition("-")[2]) % 4)


def variations(count: int) -> dict[str, tuple[str, dict[str, float]]]:
    """Give each variation's scale factor, and for up and down what multiplies that factor's distance from 1."""
    steps = [5 + index // len(FACTORS) for index in range(count)]
    return {
        f"syst_{index}": (FACTORS[index % len(FACTORS)], {"up": 1 + step, "down": 1 - step})
        for index, step in enumerate(steps)
    }


def summary(name: str, auc: float, background_efficiencies: Iterable[float]) -> Numbers:
    """Name a discriminant's AUC and its 1/ε_b at each target."""
    yield f"discriminants/{name}/auc", auc
    for index, efficiency in enumerate(background_efficiencies):
        yield f"discriminants/{name}/working_points/{index}/inverse_background_efficiency", 1 / efficiency


def from_bins(name: str, signal: Any, background: Any) -> Numbers:
    """Summarise two arrays of bin contents, with their flow bins."""
    signal_efficiency, background_efficiency = (bins[::-1].cumsum() / bins.sum() for bins in (signal, background))
    auc = (background / background.sum())[::-1] @ (signal_efficiency - signal[::-1] / signal.sum() / 2)
    return summary(name, auc, background_efficiency[signal_efficiency.searchsorted(TARGETS)])


def from_flavours(tagger: str, bins: dict[str, Any]) -> Numbers:
    """Summarise b jets against each other flavour."""
    for flavour in ("c", "light"):
        yield from from_bins(f"{tagger}/by_background/{flavour}", bins["b"], bins[flavour])


def main(*jobs: Callable[..., Numbers]) -> None:
    """Run the job that the command line names on its files, and print the numbers as JSON."""
    by_name = {job.__name__: job for job in jobs}
    parser = argparse.ArgumentParser()
    parser.add_argument("job", choices=by_name)
    parser.add_argument("files", nargs="+")
    options = parser.parse_args()
    print(json.dumps({path: float(value) for path, value in by_name[options.job](*options.files)}))
