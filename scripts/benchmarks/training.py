"""The forests that the benchmark evaluates, on twenty inputs, from XGBoost and from TMVA."""

import subprocess
from pathlib import Path

import numpy as np
from benchmarks import simulation, writers
from benchmarks.inputs import Input
from benchmarks.peers.jobs import INPUTS, TMVA_MODEL, VARIED_MODEL
from benchmarks.programs import ROOT

TREES, DEPTH, ENTRIES = 400, 4, 10_000
VARIED_TREES, VARIED_DEPTH = 300, 5
_PARTS = ("signal", "background")


def train(path: Path) -> None:
    """Write a model, in an empty folder. Its name says which library trains it."""
    (_with_tmva if path.name == TMVA_MODEL else _with_xgboost)(path)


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
