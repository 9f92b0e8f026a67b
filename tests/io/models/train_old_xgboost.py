"""Run with an old XGBoost, in tests/data/old_xgboost: stores small models with that version's own predictions.

The versions before 2 need NumPy 1.23 and scikit-learn 1.1.
"""

import gzip
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xgboost

VERSION = tuple(map(int, xgboost.__version__.split(".")[:3]))
CLASSES = {"objective": "multi:softprob", "num_class": 3}
PARALLEL = {"num_parallel_tree": 2, "subsample": 0.7}
MODELS = {
    "logistic": {"objective": "binary:logistic", "base_score": 0.3},
    "raw": {"objective": "binary:logitraw", "base_score": 0.3},
    "dart": {"objective": "binary:logistic", "booster": "dart", "rate_drop": 0.3},
    "pruned": {"objective": "reg:squarederror", "tree_method": "exact", "gamma": 2, "max_depth": 3},
    "stopped_parallel": {"objective": "binary:logistic", "eta": 1.5, **PARALLEL},
    "stopped_classes": {"eta": 1.5, **CLASSES, **PARALLEL},
}
if VERSION >= (2,):
    MODELS["vector_leaves"] = {"multi_strategy": "multi_output_tree", **CLASSES}

rng = np.random.default_rng(0)
labels = rng.integers(0, 3, 300)
matrix = rng.normal(labels[:, None] * [1, -0.5]).round(2).astype(np.float32)
matrix[rng.random(matrix.shape) < 0.1] = -999
rows = matrix[:40]


def saved(model, name="model.json"):
    with TemporaryDirectory() as folder:
        model.save_model(f"{folder}/{name}")
        return Path(folder, name).read_bytes().decode("latin-1")


stored = {"rows": rows.tolist(), "models": {}}
for name, options in MODELS.items():
    target = labels if "num_class" in options else labels == 0
    training, test = xgboost.DMatrix(matrix[:200], target[:200]), xgboost.DMatrix(matrix[200:], target[200:])
    stops = name.startswith("stopped")
    booster = xgboost.train(
        {"max_depth": 2, "nthread": 1, **options},
        training,
        12 if stops else 3,
        evals=[(test, "test")],
        early_stopping_rounds=2 if stops else None,
        verbose_eval=False,
    )
    limit = {}
    if stops and VERSION < (1, 4):
        limit = {"ntree_limit": (booster.best_iteration + 1) * PARALLEL["num_parallel_tree"]}
    elif stops:
        limit = {"iteration_range": (0, booster.best_iteration + 1)}
    stored["models"][name] = saved(booster), booster.predict(xgboost.DMatrix(rows), **limit).tolist()
if VERSION < (2,):
    stored["binary"] = saved(booster, "model.bin")[:400]
    wrapper = xgboost.XGBClassifier(n_estimators=3, max_depth=2, missing=-999, n_jobs=1).fit(matrix, labels % 2)
    stored["models"]["missing"] = saved(wrapper), wrapper.predict_proba(rows)[:, 1].tolist()
Path(f"{xgboost.__version__}.json.gz").write_bytes(gzip.compress(json.dumps(stored).encode(), mtime=0))
