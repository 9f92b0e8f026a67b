#!/usr/bin/env python
"""Train a classifier and K-means with scikit-learn, and judge the models with heppr. No score is written to a file.

Usage: tutorial.py [FOLDER].
"""

import sys
from pathlib import Path

import numpy as np
import uproot
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import heppr

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "tutorial")
folder.mkdir(parents=True, exist_ok=True)

# 1. Make the ntuple. The Wisconsin breast cancer data ship with scikit-learn; the malignant cases are the signal.
inputs = ["radius", "texture", "perimeter", "area", "smoothness"]
features, benign = load_breast_cancer(return_X_y=True)
train_x, test_x, train_y, test_y = train_test_split(features[:, :5], benign == 0, test_size=0.5, random_state=0)
with uproot.recreate(folder / "cells.root") as file:
    for tree, x, y in (("Train", train_x, train_y), ("Test", test_x, test_y)):
        file[tree] = {"is_signal": y, **dict(zip(inputs, x.T, strict=True))}

# 2. Train. K-means never sees the labels: they only say afterwards which centroid is the signal's.
bdt = GradientBoostingClassifier(random_state=0).fit(train_x, train_y)
kmeans = make_pipeline(StandardScaler(), KMeans(2, n_init=10, random_state=0)).fit(train_x)
centroid = np.bincount(kmeans.predict(train_x[train_y])).argmax()

# 3. Judge the models. With a saved model's path as `file`, the same keys serve `heppr run`.
results = heppr.run(
    {
        "files": str(folder / "cells.root"),
        "tree": "Test",
        "train": {"tree": "Train"},
        "signal": {"label": "Malignant", "cut": "is_signal"},
        "background": {"label": "Benign", "cut": "!is_signal"},
        "models": {
            "bdt": {"file": bdt, "inputs": inputs},
            "kmeans": {"file": lambda x: kmeans.transform(x)[:, centroid], "inputs": inputs},
        },
        "discriminants": ["bdt", {"name": "kmeans", "signal_is": "low"}],
        "reference": "bdt",
        "working_points": {"signal_efficiency": 0.9},
    },
    output=folder / "results",
)
print(results)

# 4. Read the numbers.
for name in ("bdt", "kmeans"):
    scan = results.scan(name)
    point = scan.at(signal_efficiency=0.9)
    print(
        f"{name}: AUC {scan.auc:.3f}, average precision {scan.average_precision:.3f}; "
        f"at 90% efficiency: purity {point.purity:.3f}, F1 {point.f1:.3f}, MCC {point.mcc:.3f}"
    )
