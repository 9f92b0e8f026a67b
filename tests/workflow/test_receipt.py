"""A run in which nothing has changed works nothing out, and any change is noticed."""

import jobs
import pytest

from heppr.workflow import filling
from heppr.workflow.run import replot


@pytest.fixture
def judged(monkeypatch):
    """The jobs whose results have been worked out."""
    seen, needs_of = [], filling.needs_of
    monkeypatch.setattr(
        filling, "needs_of", lambda job, *more, **keys: seen.append(job) or needs_of(job, *more, **keys)
    )
    return seen


def dates(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_an_unchanged_job_gives_the_same_results_and_touches_no_file(search, tmp_path, judged):
    search |= {"optimize": {"categories": 2}, "variations": {"name": "far", "up": {"b": "b + 50"}}}
    first, written = jobs.run(search, tmp_path), dates(tmp_path / "out")
    judged.clear()
    again = jobs.run(search, tmp_path)
    assert again.reused
    assert not judged
    assert dates(tmp_path / "out") == written
    assert (again.notices, repr(again)) == (first.notices, repr(first))
    assert again.summary_lines(70) == first.summary_lines(70)
    assert again.document == first.document


CHANGES = {
    "a label": lambda config, folder: config["signal"].update(label="H"),
    "a scale": lambda config, folder: config["signal"].update(scale=5),
    "a file": lambda config, folder: jobs.write_root(folder / "top.root", Events=jobs.events(900, 0, 7)),
    "a glob": lambda config, folder: (folder / "qcd" / "2.root").unlink(),
    "a lost table": lambda config, folder: (folder / "out" / "tables" / "summary.csv").unlink(),
    "a damaged receipt": lambda config, folder: (folder / "out" / ".heppr-receipt.json").write_text("[]"),
    "damaged sums": lambda config, folder: (folder / "out" / "histograms.npz").write_text("none"),
    "a replot": lambda config, folder: replot(
        config | {"optimize": "asimov", "plots": {"figures": []}}, output=folder / "out"
    ),
}


@pytest.mark.filterwarnings("ignore::heppr.HepprWarning")
@pytest.mark.parametrize("change", CHANGES)
def test_any_change_gives_the_folder_of_a_fresh_run(search, tmp_path, judged, change):
    jobs.run(search, tmp_path)
    CHANGES[change](search, tmp_path)
    judged.clear()
    again = jobs.run(search, tmp_path)
    assert judged
    fresh = jobs.run(search, tmp_path / "fresh")
    jobs.assert_same_numbers(again.document, fresh.document)
    assert len({(each.output / "tables" / "summary.md").read_text() for each in (again, fresh)}) == 1
    assert (again.output / "tables" / "summary.csv").is_file()


@pytest.mark.parametrize("option", [{"max_entries": 5000}, {"refill": True}, {"no_plots": False}])
def test_an_option_of_the_run_is_a_change(search, tmp_path, judged, option):
    search |= {"plots": {"figures": ["roc"], "formats": ["png"]}}
    jobs.run(search, tmp_path)
    judged.clear()
    results = jobs.run(search, tmp_path, **option)
    assert judged
    assert results.analysis.partial == ("max_entries" in option)
    assert (tmp_path / "out" / "plots" / "roc.png").exists() == ("no_plots" in option)


def test_arrays_in_memory_are_always_read(entries, tmp_path):
    signal = {"a": entries["sig"]["a"].copy()}
    config = {"signal": {"data": signal}, "background": {"data": entries["top"]}, "discriminants": "a"}
    first = jobs.run(config, tmp_path).scan().auc
    signal["a"] += 10
    assert first < jobs.run(config, tmp_path).scan().auc == pytest.approx(1)
