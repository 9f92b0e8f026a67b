"""Which entries a job takes: none twice, none of two versions of a file, and no secret with them."""

import json
import os
import pickle
import zipfile

import jobs
import numpy as np
import pytest
import web

import heppr
from heppr.workflow.run import replot


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with web.serving(tmp_path) as started:
        yield started


@pytest.mark.parametrize("kind", ["glob", "link", "train"])
def test_one_table_in_two_roles_is_refused(search, tmp_path, kind):
    if kind == "glob":
        search["background"][1]["files"] = str(tmp_path / "*.root")
    elif kind == "link":
        os.link(tmp_path / "sig.root", tmp_path / "other.root")
        search["background"][1]["files"] = f"{tmp_path / 'other.root'}:/Events;1"
    else:
        search["train"] = {"tree": "Events;1"}
    with pytest.raises(heppr.InputError, match="is in both"):
        jobs.run(search, tmp_path)


def test_a_limit_on_entries_takes_from_every_slice(tmp_path):
    for part, weight in enumerate([1.0, 0.01, 1e-4]):
        columns = {"a": jobs.events(2000, 0, part)["a"], "w": np.full(2000, weight)}
        jobs.write_root(tmp_path / f"slice{part}.root", Events=columns)
    signal = {"data": {"a": np.linspace(0, 1, 50), "w": np.ones(50)}, "scale": 1}
    config = {"signal": signal, "background": {"files": str(tmp_path / "slice*.root"), "scale": 1}}
    results = jobs.run(config | {"weight": "w", "discriminants": "a"}, tmp_path, max_entries=1000)
    assert results.scan().background.counts.weights.sum() == pytest.approx(2000 * 1.0101)


def test_a_skipped_file_under_a_scale_marks_the_outputs_as_partial(search, tmp_path):
    (tmp_path / "qcd" / "1.root").write_bytes(b"root" + bytes(200))
    results = jobs.run(search | {"skip_bad_files": True}, tmp_path)
    assert results.analysis.partial
    assert "Partial" in repr(results)
    for name in ("report.html", "results.json", "tables/working_points.tex", "tables/working_points.csv"):
        assert "partial" in (tmp_path / "out" / name).read_text().lower(), name


@pytest.mark.parametrize("is_remote", [True, False])
def test_a_file_that_is_replaced_during_the_run_is_refused(search, entries, tmp_path, server, is_remote):
    if is_remote:
        search["background"][1]["files"] = f"{server.url}/top.root"

    def replace(stage, fraction):
        if stage == "Reading" and fraction == 1:
            jobs.write_root(tmp_path / "new.root", Events=entries["sig"])
            (tmp_path / "new.root").replace(tmp_path / "top.root")

    with pytest.raises(heppr.InputError, match=r"top\.root.* changed while"):
        jobs.run(search, tmp_path, progress=replace)
    again, fresh = (jobs.run(search, each).scan("a").auc for each in (tmp_path, tmp_path / "fresh"))
    assert again == pytest.approx(fresh, abs=1e-6)


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("typed", [True, False])
def test_no_secret_of_a_url_is_written_or_shown(search, tmp_path, server, monkeypatch, typed):
    monkeypatch.setenv("TOKEN", "s3cr3t")
    token = "s3cr3t" if typed else "${TOKEN}"
    search["background"][1]["files"] = f"{server.url.replace('//', f'//me:{token}@')}/top.root?key={token}"
    results = jobs.run(search, tmp_path)
    assert all("key=s3cr3t" in path for path, _ in server.asked)
    assert b"s3cr3t" not in everything_in(tmp_path / "out") + f"{results!r} {results.config!r}".encode()
    assert b"s3cr3t" not in pickle.dumps(results.discriminant("a")) + pickle.dumps(results)


@pytest.mark.filterwarnings("ignore::heppr.HepprWarning")
def test_rewriting_a_folder_of_format_1_removes_its_secrets(tmp_path, format_1):
    with np.load(format_1 / "binary" / "histograms.npz") as old:
        arrays = dict(old)
    index = json.loads(arrays["index"].tobytes())
    config = index["configuration"]
    config["signal"][0]["files"] = ["https://me:s3cr3t@example.invalid/a.root?key=s3cr3t"]
    arrays["index"] = np.frombuffer(json.dumps(index).encode(), np.uint8)
    (tmp_path / "out").mkdir()
    np.savez(tmp_path / "out" / "histograms.npz", **arrays)
    (tmp_path / "out" / ".heppr-files.json").write_text('{"histograms.npz": 0}')
    rewritten = replot(config | {"plots": {"figures": ["roc"]}}, output=tmp_path / "out", workers=1)
    assert b"s3cr3t" not in everything_in(tmp_path / "out")
    assert zipfile.is_zipfile(tmp_path / "out" / "histograms.npz")
    assert heppr.load(tmp_path / "out")["discriminants"] == rewritten["discriminants"]
    assert rewritten["discriminants"] == heppr.load(format_1 / "binary")["discriminants"]


def test_a_friend_is_checked_under_another_name_of_the_event(search, entries, tmp_path):
    scores = {"eventNumber": entries["top"]["event"][::-1].copy(), "b": entries["top"]["b"][::-1].copy()}
    friend = jobs.write_root(tmp_path / "friend.root", Scores=scores)
    search["background"][1] |= {"friends": {"new": friend}, "cut": "new.b > -9"}
    with pytest.raises(heppr.InputError, match="does not line up"):
        jobs.run(search, tmp_path)
