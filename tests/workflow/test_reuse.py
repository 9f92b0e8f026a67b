"""Stored sums serve request by request, and a run that is cut short loses little."""

import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import jobs
import pytest

import heppr
from heppr.fill import engine
from heppr.workflow.run import replot


@pytest.fixture
def reads(monkeypatch):
    """The file and columns of each piece that a pass reads."""
    seen, blocks_of = [], engine.blocks_of

    def watched(reader, piece, columns, *more):
        seen.append((Path(piece.share.file.path).name, set(columns)))
        return blocks_of(reader, piece, columns, *more)

    monkeypatch.setattr(engine, "blocks_of", watched)
    return seen


@pytest.mark.parametrize(
    ("change", "columns"),
    [
        ({"discriminants": ["a", "b"]}, {"b"}),
        ({"versus": {"name": "event", "edges": [0, 2e7, 4e7]}}, {"a", "event"}),
        ({"variations": [{"name": "u", "up": {"w": "w * 1.1"}}, {"name": "v", "up": {"w": "w * b"}}]}, {"a", "b"}),
        ({"variations": [{"name": "u", "up": {"w": "w * 1.1"}}, {"name": "v", "up": {"pt": "pt + 1"}}]}, {"a"}),
    ],
)
def test_something_new_reads_only_its_branches_and_equals_a_fresh_run(search, tmp_path, reads, change, columns):
    search |= {"discriminants": "a", "variations": {"name": "u", "up": {"w": "w * 1.1"}}}
    jobs.run(search, tmp_path)
    reads.clear()
    added = jobs.run(search | change, tmp_path)
    assert set().union(*(each for _, each in reads)) == {"pt", "w"} | columns
    jobs.assert_same_numbers(added.document, jobs.run(search | change, tmp_path / "fresh").document)


def test_a_changed_sample_gives_what_a_fresh_run_does(search, entries, tmp_path):
    jobs.run(search, tmp_path)
    jobs.write_root(tmp_path / "top.root", Events=jobs.events(10_000, 0.7, 9))
    jobs.assert_same_numbers(jobs.run(search, tmp_path).document, jobs.run(search, tmp_path / "fresh").document)


def test_a_failed_run_keeps_what_it_finished(search, entries, tmp_path, reads):
    def failing(stage, fraction):
        if stage == "Reading" and len(reads) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jobs.run(search, tmp_path, workers=1, progress=failing)
    first = {name for name, _ in reads}
    reads.clear()
    resumed = jobs.run(search, tmp_path, workers=1)
    assert {name for name, _ in reads} == {"sig.root", "top.root", "0.root", "1.root", "2.root"} - first
    assert not (tmp_path / "out" / ".heppr-work").exists()
    jobs.assert_same_numbers(resumed.document, jobs.run(search, tmp_path / "fresh").document)


KILLED = """
import json, os, signal, sys
import heppr
from heppr.fill import runners
from heppr.workflow import journal
runners._SECONDS_BETWEEN_DELIVERIES = journal._SECONDS_BETWEEN_WRITES = 0
journal.Journal.write_if_due = journal.Journal.write
def progress(stage, fraction):
    if stage == "Reading" and fraction > 0.55:
        os.kill(os.getpid(), signal.SIGKILL)
heppr.run(json.loads(sys.argv[1]), output=sys.argv[2], workers=1, progress=progress)
"""


def test_a_killed_run_is_taken_up_in_the_middle_of_a_sample(search, tmp_path, reads):
    ended = subprocess.run([sys.executable, "-c", KILLED, json.dumps(search), tmp_path / "out"], check=False)
    assert ended.returncode == -signal.SIGKILL
    resumed = jobs.run(search, tmp_path)
    assert {name for name, _ in reads} == {"1.root", "2.root", "top.root"}
    jobs.assert_same_numbers(resumed.document, jobs.run(search, tmp_path / "fresh").document)


@pytest.mark.parametrize("fault", ["file", "column", "folder"])
def test_what_will_fail_does_so_before_any_entry_is_read(search, entries, tmp_path, reads, fault):
    if fault == "file":
        (tmp_path / "top.root").unlink()
    elif fault == "column":
        jobs.write_root(tmp_path / "top.root", Events={"a": entries["top"]["a"]})
    else:
        (tmp_path / "out").write_text("a file")
    with pytest.raises(heppr.HepprError, match=r"top\.root|Cannot write|In the way"):
        jobs.run(search, tmp_path)
    assert not reads


def test_loading_in_a_loop_disturbs_no_run(search, tmp_path):
    search["discriminants"] = "a"
    jobs.run(search, tmp_path)
    stop, loaded = threading.Event(), []

    def keep_loading():
        while not stop.wait(0.002):
            loaded.append(heppr.load(tmp_path / "out").config.cuts)

    thread = threading.Thread(target=keep_loading)
    thread.start()
    try:
        for cut in range(31, 35):
            jobs.run(search | {"cut": f"pt > {cut}"}, tmp_path)
        assert thread.is_alive()
    finally:
        stop.set()
        thread.join()
    assert len(set(loaded)) > 1


def test_two_runs_into_one_folder_take_turns(search, tmp_path):
    found = []
    threads = [threading.Thread(target=lambda: found.append(jobs.run(search, tmp_path))) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(each.reused for each in found) == [False, True]


def test_an_edited_table_is_kept(search, tmp_path):
    jobs.run(search, tmp_path)
    table = tmp_path / "out" / "tables" / "working_points.tex"
    table.write_text("mine")
    jobs.run(search, tmp_path)
    assert table.read_text() == "mine"
    jobs.run(search | {"cut": "pt > 50"}, tmp_path)
    assert table.with_stem("working_points.edited").read_text() == "mine"
    assert "tabular" in table.read_text() or "longtable" in table.read_text()


@pytest.mark.filterwarnings("ignore::heppr.HepprWarning")
def test_a_replot_says_which_inputs_have_changed_and_keeps_a_variation_with_its_own_axis(search, entries, tmp_path):
    search |= {"variations": {"name": "far", "up": {"b": "b + 50"}}, "plots": {"figures": ["roc"]}}
    first = jobs.run(search, tmp_path)
    again = replot(search, output=tmp_path / "out", workers=1)
    assert again.document == first.document
    jobs.write_root(tmp_path / "top.root", Events=entries["sig"])
    notices = replot(search, output=tmp_path / "out", workers=1).notices
    assert ["top.root" in each.message for each in notices if each.code == "inputs_changed"] == [True]


def test_an_emptied_file_and_edited_results_are_written_anew(search, tmp_path, caplog):
    out = jobs.run(search, tmp_path).output
    before = {name: (out / name).read_bytes() for name in ("results.json", "report.html")}
    for name, text in {"results.json": "{", "report.html": "", "tables/summary.md": "mine"}.items():
        (out / name).write_text(text)
    jobs.run(search, tmp_path)
    assert {name: (out / name).read_bytes() for name in before} == before
    assert [path.name for path in out.rglob("*.edited*")] == ["results.edited.json"]
    assert "summary.md has been edited, and is kept" in caplog.text


@pytest.mark.filterwarnings("ignore::heppr.HepprWarning")
def test_a_replot_misses_a_file_that_has_left_its_glob(search, tmp_path):
    search |= {"plots": {"figures": []}}
    jobs.run(search, tmp_path)
    (tmp_path / "qcd" / "1.root").unlink()
    notices = replot(search, output=tmp_path / "out").notices
    assert ["1.root" in each.message for each in notices if each.code == "inputs_changed"] == [True]
