import multiprocessing
import os
import signal
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import jobs
import pytest
from distributed import Client, LocalCluster

import heppr
from heppr.fill import runners


@pytest.fixture
def job(search, monkeypatch):
    monkeypatch.setattr("heppr.fill.pieces._SMALLEST_PIECE", 1000)
    return search | {"reference": "a", "versus": {"name": "pt", "edges": [30, 50, 200]}}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as started:
        yield started


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_any_executor_gives_the_local_results(job, tmp_path, kind):
    with (
        ThreadPoolExecutor(2)
        if kind == "threads"
        else ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor
    ):
        found = jobs.run(job, tmp_path, executor=executor)
    jobs.assert_same_numbers(found.document, jobs.run(job, tmp_path, refill=True).document)


@pytest.mark.parametrize("has_model", [False, True])
def test_many_workers_read_in_several_processes(job, tmp_path, monkeypatch, caplog, has_model):
    if has_model:
        xgboost = pytest.importorskip("xgboost")
        columns = jobs.events(500, 0, 1)
        entries = xgboost.DMatrix(columns["a"][:, None], label=columns["b"] > 0, feature_names=["a"])
        xgboost.train({"objective": "binary:logistic", "nthread": 1}, entries, 3).save_model(tmp_path / "bdt.json")
        job |= {"models": {"bdt": str(tmp_path / "bdt.json")}, "discriminants": ["a", "b", "bdt"]}
    monkeypatch.setattr(runners, "_BYTES_WORTH_A_PROCESS", 1)
    share_work, helped = runners.share_work, tmp_path / "helped"

    def with_help(function, items, *, helpers, make_function):
        def after_a_helper(item):
            deadline = time.monotonic() + 100
            while not helped.exists() and time.monotonic() < deadline:
                time.sleep(0.05)
            return function(item)

        def noting():
            return lambda item: (make_function()(item), helped.touch())[0]

        return share_work(after_a_helper, items, helpers=helpers, make_function=noting)

    monkeypatch.setattr(runners, "share_work", with_help)
    found = jobs.run(job, tmp_path, workers=8)
    assert helped.exists()
    assert "helper" not in caplog.text
    jobs.assert_same_numbers(found.document, jobs.run(job, tmp_path, workers=1, refill=True).document)


def test_a_function_is_called_only_in_this_process(job, tmp_path, monkeypatch):
    monkeypatch.setattr(runners, "_BYTES_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(runners, "share_work", None)
    job |= {"models": {"f": {"function": lambda x: x[:, 0], "inputs": ["a"]}}, "discriminants": ["a", "b", "f"]}
    found = jobs.run(job, tmp_path, workers=8)
    assert found.scan("f").auc == pytest.approx(found.scan("a").auc, abs=1e-5)


def test_a_scheduler_gives_the_local_results_and_the_same_errors(job, cluster, tmp_path):
    found = jobs.run(job, tmp_path, scheduler=cluster.scheduler_address)
    jobs.assert_same_numbers(found.document, jobs.run(job, tmp_path, refill=True).document)
    for change in (
        {"signal": job["signal"] | {"weight": "ww"}},
        {"versus": {"name": "eta", "edges": [0, 1]}, "signal": job["signal"]},
    ):
        with pytest.raises(heppr.InputError, match=r"\.root:Events has no column '(ww|eta)'"):
            jobs.run(job | change, tmp_path, scheduler=cluster.scheduler_address)


def test_a_worker_killed_midway_is_counted_once(job, cluster, tmp_path):
    with Client(cluster, set_as_default=False) as client:
        victims = list(client.run(os.getpid).values())

        def kill_one(stage, fraction):
            if stage == "Reading" and fraction > 0.2 and len(victims) == 2:
                os.kill(victims.pop(), signal.SIGKILL)

        found = jobs.run(job, tmp_path, executor=client, progress=kill_one)
    assert len(victims) == 1
    jobs.assert_same_numbers(found.document, jobs.run(job, tmp_path, refill=True).document)


def test_an_executor_that_cannot_run_is_refused(search, cluster, tmp_path):
    with ThreadPoolExecutor(1) as pool, Client(cluster, set_as_default=False) as client:
        pass
    for options in ({"executor": pool}, {"executor": client}, {"executor": ThreadPoolExecutor}, {"scheduler": client}):
        with pytest.raises(heppr.ConfigError, match=r"executor|client"):
            jobs.run(search, tmp_path, **options)


def test_a_lost_scheduler_gives_one_message(job, tmp_path):
    options = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "protocol": "tcp"}
    with LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as doomed:

        def end_it(stage, fraction):
            if stage == "Reading" and fraction:
                doomed.close()

        with pytest.raises(heppr.HepprError, match="scheduler was lost"):
            jobs.run(job, tmp_path, scheduler=doomed.scheduler_address, progress=end_it)
