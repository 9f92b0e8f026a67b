"""Read whole columns with uproot, predict with XGBoost on two threads, and hand the scores to scikit-learn."""

from pathlib import Path
from typing import Any

import numpy as np
import uproot
import xgboost
from jobs import INPUTS, TARGETS, XGBOOST_MODEL, Numbers, main, summary
from sklearn import metrics


def load(files: tuple[str, ...], name: str = XGBOOST_MODEL) -> tuple[xgboost.XGBClassifier, list[Any], list[Any]]:
    """Return the model that lies beside the files, and each file's matrix of inputs and its weights."""
    model = xgboost.XGBClassifier(n_jobs=2)
    model.load_model(Path(files[0]).with_name(name))
    matrices, weights = [], []
    for path in files:
        columns = uproot.open({path: "Events"}, array_cache=None).arrays(library="np")
        matrices.append(np.column_stack([columns[name] for name in INPUTS]))
        weights.append(columns["weight"])
    return model, matrices, weights


def forest(*files: str) -> Numbers:
    """One ROC curve gives both the AUC and the working points."""
    model, matrices, weights = load(files)
    score = np.concatenate([model.predict_proba(matrix)[:, 1] for matrix in matrices])
    label, weight = np.repeat([True, False], list(map(len, weights))), np.concatenate(weights)
    false, true, _ = metrics.roc_curve(label, score, sample_weight=weight, drop_intermediate=False)
    return summary("bdt", metrics.auc(false, true), false[true.searchsorted(TARGETS)])


if __name__ == "__main__":
    main(forest)
