"""`heppr.evaluate` against scikit-learn and against `heppr.run`, and what its results give to scripts."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import softmax
from scipy.stats import chi2
from sklearn import metrics

import heppr
from heppr.gather.answers import tables_of
from heppr.metrics.intervals import ONE_SIGMA
from heppr.report.delimited import to_csv

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")

RNG = np.random.default_rng(5)
SIZE = 3000
TRUE, CLASS = RNG.integers(2, size=SIZE), RNG.integers(3, size=SIZE)
SCORES = {"new": RNG.normal(1.5 * TRUE), "old net-1": RNG.normal(TRUE), "third": RNG.normal(1.2 * TRUE)}
WEIGHTS, PT = RNG.uniform(0.5, 2, SIZE), RNG.uniform(0, 100, SIZE)
NAMES = ["QCD", "Hbb", "top"]
LOGITS = {f"seed {seed}": RNG.normal(np.eye(3)[CLASS] * (1 + seed / 10)) for seed in range(3)}
VERSUS = {"expression": "pt", "bins": 2, "range": [0, 100]}


class Tensor:
    """As in PyTorch, NumPy can read it only off its graph."""

    def __init__(self, values):
        self.values = values

    def detach(self):
        return self.values


@pytest.fixture(scope="module")
def compared():
    keys = {"reference": "old net-1", "versus": VERSUS, "event_id": np.arange(SIZE) // 2}
    return heppr.evaluate(TRUE, SCORES, sample_weight=WEIGHTS, data={"pt": PT}, **keys)


def test_it_is_a_run(compared):
    config = {
        "data": {"y": TRUE, "w": WEIGHTS, "pt": PT, "event": np.arange(SIZE) // 2, **SCORES},
        "signal": {"cut": "y == 1"},
        "background": {"cut": "y == 0"},
        "discriminants": [{"name": name, "expression": f"`{name}`"} for name in SCORES],
    }
    keys = {"weight": "w", "reference": "old net-1", "versus": VERSUS, "event_id": "event"}
    assert compared["discriminants"] == heppr.run(config | keys, output=False)["discriminants"]
    for name, score in SCORES.items():
        found = compared["discriminants"][name]
        assert found["auc"]["value"] == pytest.approx(
            metrics.roc_auc_score(TRUE, score, sample_weight=WEIGHTS), abs=1e-4
        )
        expected = metrics.average_precision_score(TRUE, score, sample_weight=WEIGHTS)
        assert found["average_precision"]["value"] == pytest.approx(expected, abs=1e-3)
    assert pickle.loads(pickle.dumps(compared)).scan("new").auc == compared.scan("new").auc


@pytest.mark.parametrize(
    ("labels", "scores", "options"),
    [
        (TRUE.tolist(), SCORES["new"].tolist(), {}),
        (TRUE == 1, pd.DataFrame({"score": SCORES["new"]}), {}),
        (pd.Series(2 * TRUE - 1), pd.Series(SCORES["new"]), {}),
        (np.where(TRUE, "higgs", "qcd"), SCORES["new"], {"pos_label": "higgs"}),
        (pd.Categorical(np.where(TRUE, "signal", "background")), SCORES["new"], {}),
        (Tensor(TRUE[:, None] * 1.0), Tensor(SCORES["new"][:, None]), {"data": {"pt": Tensor(PT)}, "cut": "pt >= 0"}),
        (TRUE, -SCORES["new"], {"discriminants": {"name": "score", "signal_is": "low"}}),
    ],
)
def test_any_arrays_and_labels(labels, scores, options):
    found = heppr.evaluate(labels, scores, **options).scan("score").auc
    assert found == pytest.approx(metrics.roc_auc_score(TRUE, SCORES["new"]), abs=1e-4)


def test_keys_of_the_classes_are_kept():
    parts = [{"name": "soft", "cut": "pt < 50", "scale": 1}, {"name": "hard", "cut": "pt >= 50", "scale": 1}]
    results = heppr.evaluate(TRUE, SCORES["new"], data={"pt": PT}, signal={"expected_yield": 50}, background=parts)
    kept = (TRUE == 1) | (PT < 50)
    scan = results.scan(background="soft")
    assert scan.auc == pytest.approx(metrics.roc_auc_score(TRUE[kept], SCORES["new"][kept]), abs=1e-4)
    assert scan.signal.total == pytest.approx(50)


@pytest.mark.parametrize(
    ("labels", "scores", "options", "cause"),
    [
        (np.where(TRUE, "higgs", "qcd"), SCORES, {}, "pos_label"),
        (SCORES["new"], TRUE, {}, "swapped"),
        (TRUE[1:], SCORES, {}, "numbers of entries differ"),
        (TRUE * 0, SCORES, {}, "holds only 0"),
        (TRUE, np.ones((SIZE, 2)), {}, "two columns"),
        (CLASS, LOGITS, {}, "softmax"),
        (CLASS + 1, LOGITS, {"classes": NAMES}, "holds 3"),
        (TRUE, SCORES, {"data": {"new": PT}}, "names two"),
        (TRUE, SCORES, {"weight": WEIGHTS}, "sample_weight"),
        (TRUE, SCORES, {"output": "out"}, "writes nothing"),
        (TRUE, SCORES, {"refrence": "new"}, "reference"),
    ],
)
def test_mistakes(labels, scores, options, cause):
    with pytest.raises(heppr.HepprError, match=cause):
        heppr.evaluate(labels, scores, **options)


def test_a_frame_of_classes_is_read_by_its_names():
    chances = softmax(LOGITS["seed 0"], axis=1)
    frame = pd.DataFrame(chances, columns=NAMES)[NAMES[::-1]]
    results = heppr.evaluate(np.array(NAMES)[CLASS], frame, classes=NAMES, against="QCD")
    found = results["classifiers"]["score"]["auc_ovo"]["value"]
    assert found == pytest.approx(metrics.roc_auc_score(CLASS, chances, multi_class="ovo"), abs=1e-4)


def test_a_group_of_classifiers():
    seeds = [{"name": name, "group": "net"} for name in LOGITS]
    results = heppr.evaluate(CLASS, LOGITS, classes=NAMES, softmax=True, against="QCD", classifiers=seeds)
    (group,) = results["groups"]
    accuracies = [metrics.accuracy_score(CLASS, logits.argmax(axis=1)) for logits in LOGITS.values()]
    assert group["accuracy"]["value"] == pytest.approx(np.median(accuracies))
    rejections = [
        heppr.ml.rejection_score(CLASS, logits, pos_label=1, against=0, softmax=True) for logits in LOGITS.values()
    ]
    points = pd.DataFrame(results.table("groups_points")).query("signal == 'Hbb' and 0.49 < signal_efficiency < 0.51")
    assert points["inverse_background_efficiency"].item() == pytest.approx(np.median(rejections), rel=0.02)
    assert "3 trainings of net" in " ".join(finding.text for finding in results.findings)
    legend = results.figure("rejection_by_classifier", "Hbb", "QCD").axes[0].get_legend()
    assert "net (median of 3, 68% band)" in [text.get_text() for text in legend.get_texts()]


def test_a_regression():
    results = heppr.evaluate(PT, {"net": PT + SCORES["new"]}, predictions="net")
    assert results.table("summary")["rmse"] == [pytest.approx(np.sqrt(np.mean(SCORES["new"] ** 2)))]


def test_tables_have_the_columns_of_their_files(compared):
    for name in compared.tables():
        written = pd.read_csv(io.StringIO(to_csv(tables_of(compared.job)[name])))
        ours = pd.DataFrame(compared.table(name)).map(lambda cell: np.nan if cell in ("", None, np.inf) else cell)
        pd.testing.assert_frame_equal(ours, written, check_dtype=False)
    with pytest.raises(heppr.DataError, match="working_points"):
        compared.table("working_point")


def test_working_points_are_alike_and_have_yields():
    unit = heppr.evaluate(TRUE, SCORES["new"], working_points={"name": "cut", "threshold": 1}).discriminant()
    exact = heppr.CutScan.from_arrays(signal=SCORES["new"][TRUE == 1], background=SCORES["new"][TRUE == 0])
    assert unit.points[0] == unit.point("cut") == unit.scan.at(threshold=1)
    count = np.count_nonzero(SCORES["new"][TRUE == 0] >= 1)
    for point in (unit.points[0], unit.point("cut"), exact.at(threshold=1)):
        assert isinstance(point, heppr.WorkingPoint)
        assert point.background_yield == point.estimate("background_yield").value == count
        for level in (ONE_SIGMA, 0.95):
            garwood = chi2.ppf([(1 - level) / 2, (1 + level) / 2], [2 * count, 2 * count + 2]) / 2
            assert point.interval("background_yield", level) == pytest.approx(garwood)


@pytest.mark.parametrize("is_paired", [True, False])
def test_ratios_to_any_reference(compared, is_paired):
    sources = {name: compared.discriminant(name) if is_paired else compared.scan(name) for name in ("new", "third")}
    artists = heppr.plot.rejection(sources, ax=Figure().subplots(), reference="third")
    x, ratio = artists.lines["new ratio"].get_data()
    new, third = (heppr.ml.rejection_score(TRUE, SCORES[name], sample_weight=WEIGHTS) for name in sources)
    assert np.interp(0.5, x, ratio) == pytest.approx(new / third, rel=0.02)
    assert bool(artists.axes[1].collections) == is_paired
    with pytest.raises(heppr.DataError, match="'new', 'third'"):
        heppr.plot.rejection(sources, ax=Figure().subplots(), reference="old")


def test_a_scanned_parameter_has_a_label():
    scan = {"name": "f", "label": "$f_c$", "value": 0.5, "range": [0, 1], "steps": 3}
    results = heppr.evaluate(TRUE, SCORES, discriminants={"name": "mix", "expression": "new + f * third", "scan": scan})
    assert results.figure("scan_rejection").axes[0].get_xlabel() == "$f_c$ of mix"
