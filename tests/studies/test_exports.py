import json
import re
import subprocess

import numpy as np
import pytest
import uproot
from ruamel.yaml import YAML

from heppr.metrics.counting import discovery

ROOT_SCRIPT = """
import json, sys, ROOT
file = ROOT.TFile.Open(sys.argv[1])
h, g = file.Get("distance_for_X/processes/QCD"), file.Get("a_for_X/roc")
bins = range(1, h.GetNbinsX() + 1)
print(json.dumps({
    "classes": [h.ClassName(), g.ClassName()],
    "statistics": [h.GetEntries(), h.GetEffectiveEntries(), h.Integral(), h.GetMean(), h.GetStdDev()],
    "edges": list(h.GetXaxis().GetXbins()),
    "errors": [h.GetBinError(i) for i in bins],
    "roc": [list(g.GetX()), list(g.GetY())],
}))
"""


def test_root_itself_reads_the_file(search, samples, root_python):
    command = [root_python, "-c", ROOT_SCRIPT, search.output / "histograms.root"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Error" not in done.stderr
    found, x, w = json.loads(done.stdout), samples["QCD"]["distance"], 1.5 * samples["QCD"]["w"]
    mean = np.average(x, weights=w)
    expected = [len(x), w.sum() ** 2 / (w @ w), w.sum(), mean, np.average((x - mean) ** 2, weights=w) ** 0.5]
    assert found["classes"] == ["TH1D", "TGraph"]
    assert found["statistics"] == pytest.approx(expected, rel=1e-4)
    assert found["errors"] == pytest.approx(np.histogram(x, found["edges"], weights=w**2)[0] ** 0.5)
    assert np.trapezoid(*found["roc"][::-1]) == pytest.approx(search.scan("a", signal="X").auc, abs=1e-3)


def test_histograms_of_streamed_entries_are_exact(run, samples, tmp_path):
    for name in ("X", "QCD"):
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file["events"] = samples[name]
    discriminants = ["b", {"name": "distance", "signal_is": "low"}]
    config = {"signal": str(tmp_path / "X.root"), "background": str(tmp_path / "QCD.root"), "weight": "w"}
    results = run(config | {"discriminants": discriminants, "exports": "root"})
    with uproot.open(results.output / "histograms.root") as file:
        for name in ("b", "distance"):
            histogram, data = file[f"{name}/signal"], samples["X"]
            edges = histogram.axis().edges()
            assert 90 < len(edges) < 120
            assert edges[0] > -1
            assert edges[-1] < 20
            expected = np.bincount(np.digitize(data[name], edges), data["w"], len(edges) + 1)
            assert histogram.values(flow=True) == pytest.approx(expected)


def test_histograms_keep_odd_scores(awkward, samples):
    with uproot.open(awkward.output / "histograms.root") as file:
        assert file.keys(recursive=False, cycle=False) == ["p_p_q", "bold_x", "P_P_Q_2"]
        for name in ("p_p_q", "bold_x", "P_P_Q_2"):
            histogram = file[f"{name}/signal"]
            assert histogram.values(flow=True).sum() == histogram.member("fEntries") == 4000
            assert np.isfinite(histogram.axis().edges()).all()
            assert (histogram.axis().widths() > 0).all()
        data = samples["X"]
        assert file["p_p_q/signal"].values(flow=True)[-1] == np.sum((data["event"] % 9 == 2) & (data["a"] > 0))
        assert file["bold_x/signal"].values().tolist() == [np.sum(data["a"] <= 1), np.sum(data["a"] > 1)]


def test_a_partial_file_says_so(referee):
    with uproot.open(referee.output / "histograms.root") as file:
        assert file["partial"].startswith("Partial")
        assert file["a/signal"].title.endswith("(partial)")


@pytest.mark.parametrize("job", ["referee", "awkward"])
def test_hepdata_is_valid_and_finite(request, job):
    validators = pytest.importorskip("hepdata_validator.full_submission_validator")
    folder = request.getfixturevalue(job).output / "hepdata"
    validator = validators.FullSubmissionValidator(autoload_remote_schemas=False)
    assert validator.validate(directory=str(folder)), [e.message for v in validator.get_messages().values() for e in v]
    assert not any(re.search(r"\b(nan|inf)\b", path.read_text(encoding="utf-8")) for path in folder.iterdir())


def test_hepdata_keeps_numbers_and_limits(search):
    yaml = pytest.importorskip("yaml")
    data = yaml.safe_load((search.output / "hepdata" / "working_points.yaml").read_bytes())
    values = {each["header"]["name"]: each["values"] for each in data["dependent_variables"]}[r"$1/\varepsilon_b$"]
    loose, _, empty = (each.point for each in search.discriminant("a", signal="X").points)
    expected = loose.estimate("inverse_background_efficiency")
    assert values[0]["value"] == expected.value
    assert values[0]["errors"][0]["asymerror"]["minus"] == expected.low - expected.value
    assert values[2] == {"value": f"> {empty.estimate('inverse_background_efficiency').low!r}"}


def test_hepdata_speaks_latex_and_labels(search):
    yaml = pytest.importorskip("yaml")
    data = yaml.safe_load((search.output / "hepdata" / "best_cut.yaml").read_bytes())
    headers = [each["header"]["name"] for each in data["dependent_variables"]]
    assert re.fullmatch(r"\$Z_.*A.?\$", headers[1])
    assert headers[2] == r"$\varepsilon_s$"
    first, *tables = yaml.safe_load_all((search.output / "hepdata" / "submission.yaml").read_bytes())
    assert r"QCD, $t\bar{t}$" in first["comment"]
    assert not any("ε" in each["description"] for each in tables)


def model_of(path):
    pyhf = pytest.importorskip("pyhf")
    return pyhf, pyhf.Workspace(json.loads(path.read_bytes())).model()


def discovery_significance(path, fixed=()):
    pyhf, model = model_of(path)
    start, held = model.config.suggested_init(), model.config.suggested_fixed()
    for name in fixed:
        held[model.config.par_slice(name).start] = True
    data = model.expected_data(start)
    return float(pyhf.infer.test_statistics.q0(0, data, model, start, model.config.suggested_bounds(), held)) ** 0.5


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
class TestWorkspace:
    @pytest.mark.parametrize(("name", "signal"), [("a", "X"), ("distance", "Y")])
    def test_significance_is_that_of_pyhf(self, search, name, signal):
        found = discovery_significance(search.output / "workspaces" / f"{name}_for_{signal}.json")
        fit = search["fit"][name][signal]
        assert found == pytest.approx(fit["asymptotic"]["significance"], rel=1e-3)
        assert search.discriminant(name, signal=signal).categories.significance == pytest.approx(fit["significance"])

    def test_the_main_one_is_the_best_of_the_first_signal(self, search):
        best = search.output / "workspaces" / "a_for_X.json"
        assert (search.output / "workspace.json").read_bytes() == best.read_bytes()

    def test_variations_are_modifiers(self, referee):
        path, found = referee.output / "workspaces" / "a.json", referee.discriminant("a").categories
        expected = discovery(found.signal.weights, found.background.weights, found.simulation_variances)
        assert discovery_significance(path, fixed=("heavier", "tilt")) == pytest.approx(expected, rel=1e-3)
        _, model = model_of(path)
        nominal = np.array(model.config.suggested_init())
        for pull in (1, -1):
            pulled = nominal + pull * (np.array(model.config.par_names) == "heavier")
            ratio = model.expected_actualdata(pulled) / model.expected_actualdata(nominal)
            assert ratio == pytest.approx(1 + 0.1 * pull)

    def test_scores_without_categories_have_fewer_bins(self, awkward, run, search_config):
        names = sorted(path.stem for path in (awkward.output / "workspaces").iterdir())
        assert names == ["P_P_Q_2", "bold_x", "p_p_q"]
        results = run(search_config | {"cut": "event < 20", "exports": "pyhf"})
        assert list(model_of(results.output / "workspace.json")[1].config.channel_nbins.values()) == [1]
        assert {"no_categories", "fit_adjusted"} <= {notice.code for notice in results.notices}


DRAWING_SCRIPT = """
import json, sys, ROOT
ROOT.gROOT.SetBatch()
file, canvas = ROOT.TFile.Open(sys.argv[1]), ROOT.TCanvas()
graph = file.Get("BDT_v2/inverse_background_efficiency")
canvas.SetLogy()
graph.Draw("AL")
canvas.Update()
frame = graph.GetHistogram()
print(json.dumps([frame.GetTitle(), frame.GetXaxis().GetTitle(), 10 ** canvas.GetUymin(), min(graph.GetY())]))
"""


def exported(run, samples, name, **options):
    config = {
        "signal": {"name": name, "data": samples["X"]},
        "background": {"name": f"{name} too", "data": samples["QCD"]},
        "discriminants": {"name": name, "expression": "b"},
        "weight": "w",
        "variations": {"name": name, "up": {"w": "2 * w"}},
    }
    return run(config | {"exports": "root"}, **options).output / "histograms.root"


@pytest.mark.parametrize("name", ["BDT; v2", "a/b:c#d;1", "τ→μ " * 99 + "τ", "long " * 8000 + "name"], ids=len)
def test_any_name_is_exported(run, samples, name):
    with uproot.open(exported(run, samples, name)) as file:
        (folder,) = file.values(recursive=False)
        assert folder["signal"].title.startswith(name[:1000])
        assert folder["signal"].values(flow=True).sum() == pytest.approx(samples["X"]["w"].sum())
        graph = folder["roc"]
        assert graph.member("fTitle").split(";")[0].replace("#semicolon", ";").startswith(name[:1000])
        assert graph.member("fMinimum") == graph.member("fMaximum") == -1111


def test_a_curve_may_have_the_name_of_the_note_on_a_partial_run(run, samples):
    with uproot.open(exported(run, samples, "partial", max_entries=1000)) as file:
        assert file.classnames(recursive=False, cycle=False) == {"partial_2": "TObjString", "partial": "TDirectory"}


def test_root_draws_the_title_and_every_point_on_a_log_axis(run, samples, root_python):
    command = [root_python, "-c", DRAWING_SCRIPT, exported(run, samples, "BDT; v2")]
    title, x_title, bottom, lowest = json.loads(subprocess.check_output(command))
    assert title == "BDT; v2"
    assert x_title.startswith("Signal efficiency")
    assert bottom < lowest


@pytest.mark.parametrize("label", ["old v2", r"$D_\mathrm{old}$"])
@pytest.mark.parametrize("kind", ["discriminants", "classifiers"])
def test_hepdata_names_the_reference_once_by_its_label(run, classes_config, kind, label):
    config = classes_config([500, 500])
    data, classes = config["data"], [{"name": one["name"], "cut": one["cut"]} for one in config["classes"]]
    if kind == "classifiers":
        config, score = {"classes": classes}, {"scores": {"class0": "p0", "class1": "p1"}}
    else:
        config, score = {"signal": classes[0], "background": classes[1]}, {"expression": "p0"}
    scores = [{"name": "old", "label": label, **score}, {"name": "new", **score}]
    results = run(config | {"data": data, kind: scores, "reference": "old", "exports": "hepdata"})
    documents = YAML(typ="safe").load_all(results.output / "hepdata" / "submission.yaml")
    titles = [text.split(".")[0] for document in documents if "Comparison" in (text := document.get("description", ""))]
    assert {title.removesuffix(" at the working points") for title in titles} == {f"Comparison with {label}"}
