"""Read whole columns with the format's usual reader, and hand them to scikit-learn."""

from functools import cache
from typing import Any

import numpy as np
from jobs import CLASSIFIERS, PREDICTIONS, SCORES, TARGETS, TRAININGS, Numbers, main, summary
from sklearn import metrics


@cache
def read(path: str) -> Any:
    """Return a mapping from names to columns. Every column of these files is needed."""
    if path.endswith(".root"):
        import uproot

        return uproot.open({path: "Events"}).arrays(library="np")
    if path.endswith(".npz"):
        return dict(np.load(path))
    if path.endswith(".h5"):
        import h5py

        return h5py.File(path)["Events"][:]
    import pandas as pd

    frame = pd.read_csv(path) if path.endswith(".csv") else pd.read_parquet(path)
    return {name: column.to_numpy() for name, column in frame.items()}


def binary(names: list[str], *files: str) -> Numbers:
    """One ROC curve for each score gives both its AUC and its working points."""
    samples = [read(file) for file in files]
    masks = [(sample["pt"] > 30) & (abs(sample["eta"]) < 2.5) for sample in samples]

    def selected(name: str) -> Any:
        return np.concatenate([sample[name][mask] for sample, mask in zip(samples, masks, strict=True)])

    label, weight = np.repeat([True, False], [mask.sum() for mask in masks]), selected("weight")
    for name in names:
        false, true, _ = metrics.roc_curve(label, selected(name), sample_weight=weight, drop_intermediate=False)
        yield from summary(name, metrics.auc(false, true), false[true.searchsorted(TARGETS)])


def standard(*files: str) -> Numbers:
    """The standard job."""
    return binary(list(SCORES), *files)


def many(*files: str) -> Numbers:
    """The standard job with twenty scores."""
    return binary(TRAININGS, *files)


def classes(file: str) -> Numbers:
    """One classifier of ten classes."""
    return of_classifier("multiclass", read(file), "p")


def classifiers(file: str) -> Numbers:
    """Two of them, each by itself."""
    for name in CLASSIFIERS:
        yield from of_classifier(f"classifiers/{name}", read(file), name)


def of_classifier(path: str, columns: Any, prefix: str) -> Numbers:
    """The metrics of the highest score, and both averages of the AUC."""
    label, scores = columns["label"], np.column_stack([columns[f"{prefix}_{index}"] for index in range(10)])
    predicted = scores.argmax(axis=1)
    yield f"{path}/accuracy", metrics.accuracy_score(label, predicted)
    yield f"{path}/mcc", metrics.matthews_corrcoef(label, predicted)
    yield f"{path}/kappa", metrics.cohen_kappa_score(label, predicted)
    averages = metrics.precision_recall_fscore_support(label, predicted, average="macro")[:3]
    yield from zip([f"{path}/macro/{name}" for name in ("precision", "recall", "f1")], averages, strict=True)
    for kind in ("ovr", "ovo"):
        yield f"{path}/auc_{kind}", metrics.roc_auc_score(label, scores, multi_class=kind)


def regression(file: str) -> Numbers:
    """The weighted errors, in double precision."""
    columns = {name: values.astype(float) for name, values in read(file).items()}
    target, weight = columns["energy"], columns["weight"]
    spread = np.average(abs(target - np.average(target, weights=weight)), weights=weight)
    for name in PREDICTIONS:
        mae = metrics.mean_absolute_error(target, columns[name], sample_weight=weight)
        yield f"regression/{name}/mae", mae
        yield f"regression/{name}/rae", mae / spread
        yield f"regression/{name}/mse", metrics.mean_squared_error(target, columns[name], sample_weight=weight)
        yield f"regression/{name}/r2", metrics.r2_score(target, columns[name], sample_weight=weight)
        yield f"regression/{name}/bias", np.average(columns[name] - target, weights=weight)


if __name__ == "__main__":
    main(standard, many, classes, classifiers, regression)
