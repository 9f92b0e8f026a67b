"""The forests that the benchmark evaluates, from XGBoost and from TMVA."""

import subprocess
from pathlib import Path

import awkward as ak
import numpy as np
from benchmarks import simulation, writers
from benchmarks.inputs import Input
from benchmarks.peers.jobs import INPUTS, JET_INPUTS, JET_MODEL, TMVA_MODEL, VARIED_MODEL
from benchmarks.programs import ROOT

TREES, DEPTH, ENTRIES = 400, 4, 10_000
VARIED_TREES, VARIED_DEPTH = 300, 5
JET_TREES, JET_DEPTH = 200, 5
_PARTS = ("signal", "background")


def train(path: Path) -> None:
    """Write a model, in an empty folder. Its name says which library trains it."""
    {TMVA_MODEL: _with_tmva, JET_MODEL: _on_jets}.get(path.name, _with_xgboost)(path)


def _on_jets(path: Path) -> None:
    import xgboost

    jets = ak.flatten(simulation.nano(np.random.default_rng(0), ENTRIES, "simulation")["Jet"])
    matrix = np.column_stack([jets[name.removeprefix("Jet_")].to_numpy() for name in JET_INPUTS])
    entries = xgboost.DMatrix(matrix, label=jets.hadronFlavour.to_numpy() == 5, feature_names=JET_INPUTS)
    settings = {"objective": "binary:logistic", "max_depth": JET_DEPTH, "eta": 0.05}
    xgboost.train(settings, entries, JET_TREES).save_model(path)


def _with_xgboost(path: Path) -> None:
    import xgboost

    samples = [simulation.inputs(np.random.default_rng(index), ENTRIES, part) for index, part in enumerate(_PARTS)]
    matrix = np.vstack([np.column_stack([sample[name] for name in INPUTS]) for sample in samples])
    entries = xgboost.DMatrix(matrix, label=np.repeat([1, 0], ENTRIES), feature_names=INPUTS)
    trees, depth = (VARIED_TREES, VARIED_DEPTH) if path.name == VARIED_MODEL else (TREES, DEPTH)
    xgboost.train({"objective": "binary:logistic", "max_depth": depth, "eta": 0.05}, entries, trees).save_model(path)


def _with_tmva(path: Path) -> None:
    for part in _PARTS:
        writers.write(Input("inputs", ENTRIES, by_root=False), part, ENTRIES, path.with_name(f"{part}.root"), index=-1)
    call = f"{Path(__file__).with_name('train.C')}({len(INPUTS)}, {TREES}, {DEPTH})"
    subprocess.run([str(ROOT), "-l", "-b", "-q", call], cwd=path.parent, check=True, stdout=subprocess.DEVNULL)
    (path.parent / "forest" / "weights" / "training_BDT.weights.xml").rename(path)
