"""What the manual's Python examples must give, from uproot, NumPy, SciPy, scikit-learn or arithmetic by hand.

Each check gets the names that a page defines and the values of its bare expressions. It runs in the example's folder.
"""

from pathlib import Path

import numpy as np
import pytest
import uproot
from scipy.stats import norm
from sklearn import metrics
from sklearn.model_selection import cross_val_score

CROSS_SECTIONS = {"signal": 0.0012, "qcd": 12, "ttbar": 0.15, "wjets": 0.35}


def selected(process, pileup="puWeight"):
    """The entries of a simulated process that the examples select, with their yields as ``weight``."""
    with uproot.open(f"data/{process}.root") as file:
        events = file["Events"].arrays(library="np")
        generated = file["Runs"]["genEventSumw"].array(library="np").sum()
    factor = CROSS_SECTIONS[process] * 138_000 / generated
    events["weight"] = factor * events["genWeight"].astype(float) * events[pileup]
    passes = (events["pt"] > 300) & (events["mass"] > 1000)
    return {name: values[passes] for name, values in events.items()}


def auc_of(score, cut=lambda events: slice(None), pileup="puWeight"):
    """The weighted share of signal-background pairs in the right order, for weights of either sign."""
    samples = [selected(process, pileup) for process in CROSS_SECTIONS]
    scores, weights = ([events[name][cut(events)] for events in samples] for name in (score, "weight"))
    background = np.concatenate(scores[1:])
    order = np.argsort(background)
    below = np.append(0, np.cumsum(np.concatenate(weights[1:])[order]))
    beaten = sum(below[np.searchsorted(background[order], scores[0], side)] for side in ("left", "right")) / 2
    return weights[0] @ beaten / (weights[0].sum() * below[-1])


def near(auc):
    return pytest.approx(auc, abs=2e-5)


def readme(names, shown):
    assert names["scan"].auc == pytest.approx(11 / 12)
    assert (names["point"].threshold, names["point"].inverse_background_efficiency) == (0.3, 4)


def classes(names, shown):
    assert names["matrix"].tolist() == [[1, 1, 0], [0, 1, 0], [1, 0, 1]]


def clusters(names, shown):
    assert names["results"].scan("bdt").auc == near(auc_of("bdt"))


def figures(names, shown):
    line, signal = names["artists"].lines["nn"], selected("signal")
    order = np.argsort(signal["nn"])[::-1]
    median = signal["nn"][order][np.argmax(np.cumsum(signal["weight"][order]) >= signal["weight"].sum() / 2)]
    backgrounds = [selected(process) for process in ("qcd", "ttbar", "wjets")]
    passing = sum(events["weight"][events["nn"] >= median].sum() for events in backgrounds)
    rejection = sum(events["weight"].sum() for events in backgrounds) / passing
    assert np.interp(0.5, *line.get_data()) == pytest.approx(rejection, rel=0.02)
    assert line.get_linewidth() == 3
    assert Path("rejection.pdf").read_bytes().startswith(b"%PDF")


def fit(names, shown):
    observed = uproot.open("data/observed.root:Events").arrays(["pt", "mass", "nb"], library="np")
    passes = (observed["pt"] > 300) & (observed["mass"] > 1000)
    counts = {"SR": np.sum(passes & (observed["nb"] < 2)), "CR": np.sum(passes & (observed["nb"] == 2))}
    assert {found["name"]: sum(found["data"]) for found in names["workspace"]["observations"]} == counts
    # With a free background for each region, the fit reproduces both counts.
    after_fit = dict(zip(names["model"].config.channels, map(np.sum, names["after_fit"].model_yields), strict=True))
    assert after_fit == pytest.approx(counts, rel=0.01)
    assert {path.stem[:10] for path in Path("postfit").iterdir()} == {"pulls", "SR_postfit", "CR_postfit"}


def inputs(names, shown):
    assert shown[-1] == pytest.approx(metrics.roc_auc_score([1] * 5 + [0] * 5, [0, 1, 2, 2, 2, 0, 0, 0, 1, 2]))


def ml(names, shown):
    data = names["make_classification"](random_state=0)
    assert shown[2] == pytest.approx(cross_val_score(names["LogisticRegression"](), *data, scoring="roc_auc"))
    # Two unit Gaussians, whose means differ by 1.
    assert names["scan"].auc == pytest.approx(norm.cdf(1 / np.sqrt(2)), abs=0.003)
    assert names["meter"].entries == 0


def python(names, shown):
    new, old = (metrics.roc_auc_score(names["y_true"], names[name]) for name in ("new", "old"))
    assert names["compared"].discriminant("new").comparison.auc_difference.value == near(new - old)
    signal, background, point = names["signal"], names["background"], names["point"]
    assert names["results"]["discriminants"]["bdt"]["auc"]["value"] == near(auc_of("bdt"))
    auc = metrics.roc_auc_score([1] * len(signal) + [0] * len(background), np.concatenate([signal, background]))
    assert names["scan"].auc == pytest.approx(auc)
    assert names["in_memory"].scan().auc == near(auc)
    assert abs(names["binned"].auc - auc) <= names["binned"].binning_error
    assert point.threshold == np.sort(signal)[3000]
    assert point.inverse_background_efficiency == pytest.approx(1 / np.mean(background >= point.threshold))
    assert names["best"].signal_efficiency == pytest.approx(np.mean(signal >= names["best"].threshold))
    edges = [-np.inf, *names["categories"].edges, np.inf]
    assert names["categories"].signal.weights == pytest.approx(0.005 * np.histogram(signal, edges)[0])
    assert names["matrix"].precision == pytest.approx(8031 / (8031 + 1773))


def referee(names, shown):
    assert names["comparison"].auc_difference.value == near(auc_of("nn") - auc_of("bdt"))
    assert names["comparison"].curves_cross
    assert names["up"].auc.shift == near(auc_of("nn", pileup="puWeightUp") - auc_of("nn"))
    assert names["group"]["auc"]["value"] == near(np.median([auc_of(f"anomaly_{seed}") for seed in range(1, 6)]))


def searches(names, shown):
    b_tags = uproot.open("data/observed.root:Events")["nb"].array(library="np")
    assert names["control"].observed.entries == np.count_nonzero(b_tags == 2)
    assert names["results"].scan("bdt", region="SR").auc == near(auc_of("bdt", lambda events: events["nb"] < 2))


def tutorial(names, shown):
    saved = names["xgboost"].XGBClassifier()
    saved.load_model("model.json")
    scores = saved.predict_proba(names["pd"].concat([names["signal"], names["qcd"]]))[:, 1]
    assert list(saved.feature_names_in_) == ["pt", "mass", "nb"]
    assert metrics.roc_auc_score(names["labels"], scores) > 0.8


CHECKS = {"README": readme} | {
    check.__name__: check
    for check in (classes, clusters, figures, fit, inputs, ml, python, referee, searches, tutorial)
}
