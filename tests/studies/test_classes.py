"""Rival classifiers of several classes."""

import csv
import pickle
from itertools import permutations

import awkward as ak
import jobs
import numpy as np
import pytest
from matplotlib.figure import Figure
from plot.drawing import inspect
from scipy.special import softmax
from sklearn import metrics

import heppr
from heppr.gather.present import possible_sheets
from heppr.studies.classes.findings import findings

NAMES = ["QCD", "Hbb", "top"]
EDGES = [200, 300, 450, 900]


def jets(size, seed=0, classes=3):
    rng = np.random.default_rng(seed)
    label, pt = rng.integers(3, size=size), 200 + rng.exponential(150, size)
    logits = rng.normal(size=(size, classes)) + (0.6 + pt / 600)[:, None] * np.eye(classes)[label]
    data = {"label": label, "pt": pt, "w": rng.lognormal(0, 0.3, size), "event": np.arange(size)}
    for name, blur in (("new", 0), ("old", 0.6)):
        scores = softmax(logits + blur * rng.normal(size=logits.shape), axis=1)
        data |= {f"{name}{k}": scores[:, k].copy() for k in range(classes)}
    return data | {"guess": (logits + rng.normal(size=logits.shape)).argmax(axis=1)}


def rivals(data, names=NAMES, **keys):
    return {
        "data": data,
        "weight": "w",
        "classes": [{"name": name, "cut": f"label == {k}"} for k, name in enumerate(names)],
        "classifiers": [
            {"name": "new", "scores": "new{index}"},
            {"name": "old", "scores": "old{index}"},
            {"name": "cuts", "prediction": "guess"},
        ],
        "reference": "old",
        "against": "QCD",
        "working_points": [{"signal_efficiency": 0.5}, {"signal_efficiency": 0.9, "signal": "top"}],
        "versus": {"name": "pt", "edges": EDGES},
    } | keys


def scores_of(data, name):
    return np.column_stack([data[f"{name}{k}"] for k in range(3)])


def rows_of(results, name):
    with (results.output / "tables" / f"{name}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def half_width(estimate):
    return (estimate["high"] - estimate["low"]) / 2


DATA = jets(9000)
RIGHT = {name: scores_of(DATA, name).argmax(axis=1) == DATA["label"] for name in ("new", "old")}
RIGHT["cuts"] = DATA["guess"] == DATA["label"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return jobs.run(rivals(DATA), tmp_path_factory.mktemp("rivals"), workers=1)


def test_differences_equal_scikit_learn_and_are_paired(results):
    label, weight, found = DATA["label"], DATA["w"], results["classifiers"]["new"]["comparison"]
    peers = {
        "accuracy": lambda scores: metrics.accuracy_score(label, scores.argmax(axis=1), sample_weight=weight),
        "balanced_accuracy": lambda s: metrics.balanced_accuracy_score(label, s.argmax(axis=1), sample_weight=weight),
        "auc_ovr": lambda scores: metrics.roc_auc_score(label, scores, multi_class="ovr", sample_weight=weight),
        "auc_ovo": lambda scores: np.mean(
            [
                metrics.roc_auc_score(label == a, scores[:, a], sample_weight=weight * np.isin(label, (a, b)))
                for a, b in permutations(range(3), 2)
            ]
        ),
    }
    for name, peer in peers.items():
        expected = peer(scores_of(DATA, "new")) - peer(scores_of(DATA, "old"))
        assert found[f"{name}_difference"]["value"] == pytest.approx(expected, abs=1e-9)
        assert found[f"{name}_difference"]["p_value"] < 1e-6
    gain = RIGHT["new"] * 1.0 - RIGHT["old"]
    sigma = np.linalg.norm(weight * (gain - np.average(gain, weights=weight))) / weight.sum()
    assert half_width(found["accuracy_difference"]) == pytest.approx(sigma, rel=0.2)
    assert results["classifiers"]["old"]["comparison"] is None
    cuts = results["classifiers"]["cuts"]["comparison"]
    assert (cuts["accuracy_difference"]["value"] < 0, cuts["auc_ovo_difference"]["value"]) == (True, None)


def test_each_class_and_pair_is_compared(results):
    found, label = results["classifiers"]["new"], DATA["label"]
    own = [metrics.roc_auc_score(label == 2, DATA[f"{name}2"], sample_weight=DATA["w"]) for name in ("new", "old")]
    assert found["per_class"]["top"]["comparison"]["auc_difference"]["value"] == pytest.approx(own[0] - own[1])
    pair = [
        metrics.roc_auc_score(
            label == 2, DATA[f"{name}2"] / (DATA[f"{name}2"] + DATA[f"{name}0"]), sample_weight=DATA["w"] * (label != 1)
        )
        for name in ("new", "old")
    ]
    assert [(each["signal"], each["background"]) for each in found["pairs"]] == [("Hbb", "QCD"), ("top", "QCD")]
    assert found["pairs"][1]["comparison"]["auc_difference"]["value"] == pytest.approx(pair[0] - pair[1])


@pytest.mark.parametrize("name", ["new", "cuts"])
def test_accuracy_in_bins(results, name):
    found, weight = results["classifiers"][name]["versus"]["pt"], DATA["w"]
    assert found["outside"]["above"] == pytest.approx(np.average(DATA["pt"] >= 900, weights=weight))
    for at in range(3):
        inside = np.digitize(DATA["pt"], EDGES) == at + 1
        for chosen, take in (
            (inside, lambda each: each["accuracy"]),
            (inside & (DATA["label"] == 1), lambda each: each["signal_efficiency"]["Hbb"]),
        ):
            w, own, other = weight[chosen], RIGHT[name][chosen], RIGHT["old"][chosen]
            value, base = np.average(own, weights=w), np.average(other, weights=w)
            assert take(found)[at]["value"] == pytest.approx(value)
            assert half_width(take(found)[at]) == pytest.approx(np.linalg.norm(w * (own - value)) / w.sum(), rel=0.1)
            ratio, sigma = take(found["comparison"])[at], np.linalg.norm(w * (own / value - other / base)) / w.sum()
            assert ratio["value"] == pytest.approx(value / base)
            assert half_width(ratio) / ratio["value"] == pytest.approx(sigma, rel=0.2)


def test_the_papers_table_has_each_class_at_its_own_efficiency(results):
    rows, label = rows_of(results, "classifiers"), DATA["label"]
    assert [row["classifier"] for row in rows] == ["new", "old", "cuts"]
    assert float(rows[2]["accuracy"]) == pytest.approx(np.average(RIGHT["cuts"], weights=DATA["w"]))
    for own, column, target in ((1, "Hbb, sig 50%", 0.5), (2, "top, sig 90% (top)", 0.9)):
        score = DATA[f"old{own}"] / (DATA[f"old{own}"] + DATA["old0"])
        weight = DATA["w"] * np.isin(label, (0, own))
        false, true, _ = metrics.roc_curve(label == own, score, sample_weight=weight, drop_intermediate=False)
        expected = 1 / false[np.argmax(true >= target)]
        assert float(rows[1][f"inverse_background_efficiency[{column}]"]) == pytest.approx(expected)
    assert "inverse_background_efficiency[top, sig 50%]" not in rows[0]
    text = repr(results)
    assert all(words in text for words in ("rejection 1/ε_b of QCD", "Rej 50%", "Rej 90%", "Comparison with old"))


def test_findings_give_the_tables_numbers(results):
    text = " ".join(each.text for each in findings(results.analysis))
    for words in (
        "new has a higher accuracy than old",
        "cuts has a lower accuracy",
        "accuracy of new is not flat in pt",
    ):
        assert words in text
    shown = repr(results).splitlines()
    accuracy = next(line.split()[1] for line in shown if line.startswith("new"))
    assert f"an accuracy of {accuracy.replace('±', ' ± ')}" in text


def test_loaded_and_pickled_results_are_the_same(results):
    for other in (heppr.load(results.output), pickle.loads(pickle.dumps(results))):
        jobs.assert_same_numbers(other["classifiers"], results["classifiers"])


def test_figures_show_the_paired_ratios_and_are_legible(results):
    sheets = {each.name: each for each in possible_sheets(results.job)}
    lines = sheets["versus_class_pt_top"].draw(ax=Figure().subplots()).lines
    expected = results["classifiers"]["cuts"]["versus"]["pt"]["comparison"]["signal_efficiency"]["top"]
    assert list(lines["cuts ratio"].get_ydata()) == [each["value"] for each in expected]
    assert {"new", "old", "new ratio"} <= set(
        sheets["rejection_by_classifier_top_QCD"].draw(ax=Figure().subplots()).lines
    )
    kinds = ["rejection_by_classifier", "versus_accuracy", "versus_classes", "versus_class"]
    assert inspect(jobs.analyse(rivals(jets(1500), plots={"figures": kinds}))) == {kind: [] for kind in kinds}


def test_a_class_without_entries_has_no_numbers(tmp_path):
    found = jobs.run(rivals(jets(1500, classes=4), [*NAMES, "W"]), tmp_path, workers=1)
    own = found["classifiers"]["new"]
    assert [own["per_class"]["W"][name]["value"] for name in ("recall", "auc", "average_precision")] == [None] * 3
    assert own["confusion_matrix_by_true"][3] == [None] * 4
    assert {each["value"] for each in own["versus"]["pt"]["signal_efficiency"]["W"]} == {None}
    row = rows_of(found, "classes")[3]
    assert (row["class"], row["auc"], row["reading"]) == ("W", "", "")
    assert rows_of(found, "classifiers")[0]["inverse_background_efficiency[W, sig 50%]"] == ""
    assert "inverted" not in jobs.codes(found)
    assert "nan" not in repr(found)


@pytest.mark.parametrize("layout", ["event_id", "jagged"])
def test_jets_of_one_event_widen_the_intervals(layout):
    data, keys = jets(1500), {"working_points": [], "classifiers": {"name": "cuts", "prediction": "guess"}}

    def run(columns, **more):
        config = {key: value for key, value in rivals(columns, **keys, **more).items() if key not in ignored}
        found = jobs.run(config, None, output=False, workers=1)["classifiers"]["cuts"]
        chosen = [found[name] for name in ("accuracy", "balanced_accuracy", "mcc", "kappa")]
        chosen += [found["macro"]["f1"], found["per_class"]["top"]["purity"], found["versus"]["pt"]["accuracy"][0]]
        return np.array([half_width(each) for each in chosen])

    ignored = ("reference", "against", "working_points")
    copies = {name: np.repeat(values, 4) for name, values in data.items()}
    if layout == "jagged":
        shared = run({name: ak.unflatten(values, 4) for name, values in copies.items()})
    else:
        shared = run(copies, event_id="event")
    # Four copies of each jet know no more than one does.
    np.testing.assert_allclose(shared, run(data), rtol=0.2)
    np.testing.assert_allclose(run(data, event_id="event"), run(data))


def test_class_matrix_takes_an_array():
    matrix = metrics.confusion_matrix(DATA["label"], DATA["guess"])
    ax = Figure().subplots()
    mesh = heppr.plot.class_matrix(matrix, normalize="predicted", labels=NAMES, ax=ax).lines["matrix"]
    np.testing.assert_allclose(
        mesh.get_array(), metrics.confusion_matrix(DATA["label"], DATA["guess"], normalize="pred")
    )
    assert [each.get_text() for each in ax.get_yticklabels()] == NAMES
    for wrong in ([1, 2], [[1, 2]], [[1], [1, 2]], "ab", [[1j]], None):
        with pytest.raises(heppr.DataError, match="square array"):
            heppr.plot.class_matrix(wrong, ax=ax)
    with pytest.raises(heppr.DataError, match="each of the 3 classes"):
        heppr.plot.class_matrix(matrix, labels=["b"], ax=ax)


def test_the_latex_table_of_rivals_is_one_tabular_with_the_best_in_bold(results):
    for name in ("classifiers", "classifiers_with_errors"):
        text = (results.output / "tables" / f"{name}.tex").read_text()
        rows = {line.split(" & ")[0]: line for line in text.splitlines()}
        assert text.count(r"\begin{tabular}") == 1
        assert r"\heppr" not in text
        assert [rows[rival].count(r"\boldmath") for rival in ("new", "old", "cuts")] == [4, 0, 0]
        assert (r"\pm" in text) == name.endswith("errors")
