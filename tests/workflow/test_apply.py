"""`heppr apply`: the friends hold each entry's scores, and nothing else is harmed."""

import subprocess
import sys
from pathlib import Path

import awkward as ak
import jobs
import numpy as np
import pytest
import uproot
import yaml
from click.testing import CliRunner

from heppr.cli import commands


def apply(config, folder, output="scores"):
    (folder / "job.yaml").write_text(yaml.safe_dump(config))
    return CliRunner().invoke(commands, ["apply", str(folder / "job.yaml"), "-o", str(folder / output)])


def friends(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.root"))


def read(path, tree="Events"):
    with uproot.open(path) as file:
        assert file.classname_of(tree) == "TTree"
        return file[tree].arrays()


def test_every_entry_gets_its_scores_and_heppr_reads_them_back(search, entries, tmp_path, monkeypatch):
    xgboost = pytest.importorskip("xgboost")
    monkeypatch.setattr("heppr.workflow.apply._CHUNK_ENTRIES", 7000)
    columns = entries["sig"]
    matrix = np.stack([columns["b"], columns["pt"]], axis=1)
    model = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(matrix, columns["a"] > 0.6)
    model.save_model(tmp_path / "bdt.json")
    scores = [
        {"name": "net", "folds": {"index": "event % 2", "scores": ["bdt", "a"]}},
        {"expression": "1 - a", "signal_is": "low"},
    ]
    models = {"bdt": {"file": str(tmp_path / "bdt.json"), "inputs": ["b", "pt"]}}
    job = search | {"models": models, "discriminants": scores, "event_id": "10000000000 + event", "variables": []}
    assert "score_1_a (for 1 - a)" in apply(job, tmp_path).output
    assert friends(tmp_path / "scores") == ["qcd/0.root", "qcd/1.root", "qcd/2.root", "sig/sig.root", "top/top.root"]
    found = read(tmp_path / "scores/sig/sig.root")
    assert found.fields == ["net", "score_1_a", "event_id"]
    expected = np.where(columns["event"] % 2, columns["a"], model.predict_proba(matrix)[:, 1])
    np.testing.assert_allclose(found["net"], expected, atol=1e-6)
    np.testing.assert_allclose(found["score_1_a"], 1 - columns["a"], atol=1e-6)
    np.testing.assert_array_equal(found["event_id"], 10**10 + columns["event"])

    direct = jobs.analyse(job).discriminants["net"].scan.auc
    for sample in (search["signal"], *search["background"]):
        sample["friends"] = {"applied": str(tmp_path / "scores" / sample["name"] / "*.root")}
    read_back = jobs.analyse(search | {"discriminants": "applied.net"}).discriminants["applied.net"]
    assert read_back.scan.auc == pytest.approx(direct, abs=1e-9)


def test_objects_other_trees_empty_files_and_equal_names(tmp_path):
    jets = ak.Array([[1.0, 2.0], [], [3.0]])
    for part in ("x", "y"):
        (tmp_path / part).mkdir()
        jobs.write_root(tmp_path / part / "n.root", **{"ana/nominal": {"s": jets}, "ana/up": {"s": jets + 1}})
    jobs.write_root(tmp_path / "none.root", **{"ana/nominal": {"s": jets[:0]}, "ana/up": {"s": jets[:0]}})
    job = {"tree": "ana/nominal", "signal": "*/n.root", "background": "none.root", "discriminants": "s"}
    assert apply(job | {"variations": {"name": "jes", "up": {"tree": "ana/up"}}}, tmp_path).exit_code == 0
    assert friends(tmp_path / "scores") == ["background/none.root", "signal/x_n.root", "signal/y_n.root"]
    assert read(tmp_path / "scores/signal/y_n.root", "ana/nominal")["s"].tolist() == jets.tolist()
    assert read(tmp_path / "scores/signal/y_n.root", "ana/up")["s"].tolist() == (jets + 1).tolist()
    assert len(read(tmp_path / "scores/background/none.root", "ana/nominal")) == 0


def test_classes_get_their_probabilities(tmp_path):
    (tmp_path / "jets.csv").write_text("label,x,y\n0,1,2\n1,3,1\n")
    classes = [{"name": "b", "cut": "label == 0"}, {"name": "c", "cut": "label == 1"}]
    classifier = {"name": "net", "scores": {"b": "x", "c": "y"}, "softmax": True}
    assert apply({"files": "jets.csv", "classes": classes, "classifiers": [classifier]}, tmp_path).exit_code == 0
    np.testing.assert_allclose(read(tmp_path / "scores/b/jets.root", "scores")["net_b"], 1 / (1 + np.exp([1, -2])))


@pytest.mark.parametrize("blind", [True, "a > 0.5", False])
def test_blind_data_are_left_out_whichever_sample_reads_them(search, tmp_path, blind):
    data = jobs.write_root(tmp_path / "data.root", Events=jobs.events(100, 0, 7))
    search["observed"] = {"files": data, "cut": "b > 0", "blind": blind}
    search["background"] = [search["background"][1], {"name": "fakes", "files": data, "cut": "b <= 0", "scale": 1}]
    result = apply(search, tmp_path)
    of_data = [name for name in friends(tmp_path / "scores") if "data" in name]
    assert of_data == ([] if blind else ["fakes/data.root", "observed/data.root"])
    assert ("'observed' is left out" in result.output) == bool(blind)


@pytest.mark.parametrize(("region", "is_written"), [({"cut": "b < 0"}, False), ({}, True)])
def test_an_open_region_opens_the_files_only_if_it_has_no_cut(search, tmp_path, region, is_written):
    search["observed"] = jobs.write_root(tmp_path / "data.root", Events=jobs.events(100, 0, 7))
    assert apply(search | {"regions": {"name": "CR", "blind": False} | region}, tmp_path).exit_code == 0
    assert ("observed/data.root" in friends(tmp_path / "scores")) == is_written


def test_data_need_no_event_id(search, tmp_path):
    data = jobs.write_root(tmp_path / "data.root", Events={"a": np.ones(3), "b": np.ones(3), "pt": np.ones(3)})
    apply(search | {"observed": {"files": data, "blind": False}, "event_id": "event"}, tmp_path)
    assert read(tmp_path / "scores/observed/data.root").fields == ["a", "b"]


def test_only_its_own_files_are_replaced(search, tmp_path):
    before = (tmp_path / "qcd/0.root").read_bytes()
    result = apply(search, tmp_path, ".")
    assert (result.exit_code, "is an input" in result.output) == (1, True)
    assert (tmp_path / "qcd/0.root").read_bytes() == before
    assert not (tmp_path / "sig").exists()

    assert [apply(search, tmp_path).exit_code for _ in range(2)] == [0, 0]
    as_friend = {"signal": search["signal"] | {"friends": {"applied": "scores/sig/sig.root"}}}
    assert "is an input" in apply(search | as_friend, tmp_path).output
    (tmp_path / "scores/top/top.root").write_bytes(before)
    assert "did not write it" in apply(search, tmp_path).output


KILLED_AT_THE_SECOND_CHUNK = """
import os, sys, uproot
from pathlib import Path
from heppr.workflow import apply

extend = uproot.WritableTree.extend
uproot.WritableTree.extend = lambda tree, batch: os._exit(9) if tree.num_entries else extend(tree, batch)
apply._CHUNK_ENTRIES = 5000
apply.apply(Path(sys.argv[1], "job.yaml"), Path(sys.argv[1], "scores"), workers=1)
"""


def test_a_kill_leaves_the_earlier_files_whole(search, tmp_path):
    apply(search, tmp_path)
    before = {path: path.read_bytes() for path in (tmp_path / "scores").rglob("*.root")}
    assert subprocess.run([sys.executable, "-c", KILLED_AT_THE_SECOND_CHUNK, tmp_path], check=False).returncode == 9
    assert {path: path.read_bytes() for path in (tmp_path / "scores").rglob("*.root")} == before
    apply(search, tmp_path)
    assert not list(Path(tmp_path / "scores").rglob("*.part"))
