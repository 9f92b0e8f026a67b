"""The output folder: what is stored, when it is reused, and what is never lost."""

import errno
import json
import os
import re
import shutil
from pathlib import Path

import jobs
import numpy as np
import pytest

import heppr
from heppr.store import keys
from heppr.workflow import folder
from heppr.workflow.run import replot
from heppr.workflow.stored import records_for_replot, stored_job


def contents(path):
    return {
        each.relative_to(path): each.read_bytes()
        for each in path.rglob("*")
        if each.is_file() and each.suffix != ".lock"
    }


def test_what_is_stored_loads_back_whole_without_the_inputs(search, tmp_path):
    search |= {"reference": "a", "versus": {"name": "pt", "edges": [30, 50, 200]}, "optimize": {"categories": 3}}
    search |= {
        "split": {"test": "event % 2 == 0", "train": "event % 2 == 1"},
        "variations": {"name": "v", "up": {"w": "w * pt / 60"}},
    }
    results = jobs.run(search, tmp_path, max_entries=50_000)
    for path in tmp_path.rglob("*.root"):
        path.unlink()
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    loaded = heppr.load(moved)
    assert loaded.document == results.document == json.loads((moved / "results.json").read_text())
    assert np.array_equal(loaded.scan("b", background="top").thresholds, results.scan("b", background="top").thresholds)


@pytest.mark.parametrize("name", ["binary", "multiclass", "regression"])
def test_format_1_opens(format_1, name):
    stored = json.loads((format_1 / name / "results.json").read_text())
    numbers, kept = jobs.numbers(heppr.load(format_1 / name).document), jobs.numbers(stored)
    # Intervals, p-values and significances are worked out anew, by today's methods.
    renewed = re.compile(r"/(format|low|high|p_value|floor|figure_of_merit|asimov|categories/(sig|background_var))")
    assert kept.keys() <= numbers.keys()
    for path, value in ((path, value) for path, value in kept.items() if not renewed.search(path)):
        assert numbers[path] == (pytest.approx(value, rel=1e-6) if isinstance(value, float) else value), path


def test_labels_normalisation_and_targets_reuse_the_histograms(search, tmp_path):
    assert not jobs.run(search, tmp_path).reused
    search["signal"] |= {"label": "$X$", "scale": 5}
    search |= {"working_points": {"signal_efficiency": 0.61}, "plots": {"style": "cms"}, "discriminants": "b"}
    reused, fresh = jobs.run(search, tmp_path), jobs.run(search, tmp_path, output=tmp_path / "fresh")
    assert reused.reused
    jobs.assert_same_numbers(reused.document, fresh.document)
    assert jobs.run(search | {"discriminants": "a"}, tmp_path).reused
    assert not jobs.run(search, tmp_path, refill=True).reused


@pytest.mark.parametrize(
    "change", ["file", "same size and time", "glob", "cut", "alias", "direction", "limit", "damage"]
)
def test_anything_filled_reads_again(search, entries, tmp_path, change):
    search |= {"aliases": {"x": "b"}, "discriminants": "x"}
    first, path, options = jobs.run(search, tmp_path), tmp_path / "top.root", {}
    if change == "file":
        jobs.write_root(path, Events=entries["qcd"])
    elif change == "same size and time":
        status = path.stat()
        path.write_bytes(path.read_bytes())
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif change == "glob":
        shutil.copy(path, tmp_path / "qcd" / "new.root")
    elif change == "damage":
        (first.output / "histograms.npz").write_bytes(b"PK\3\4")
    elif change == "limit":
        options = {"max_entries": 100}
    else:
        search |= {
            "cut": {"cut": "pt > 31"},
            "alias": {"aliases": {"x": "a"}},
            "direction": {"discriminants": {"name": "x", "signal_is": "low"}},
        }[change]
    assert not jobs.run(search, tmp_path, **options).reused


def test_a_new_threshold_is_exact_in_a_run_and_the_nearest_edge_in_a_replot(search, tmp_path, monkeypatch):
    monkeypatch.setattr("heppr.workflow.layouts._SMALL", 0)
    monkeypatch.setattr("heppr.workflow.layouts._ENTRIES", 10_000)
    monkeypatch.setattr("heppr.workflow.drawing.draw_all", lambda *_, **__: [])
    bins = jobs.run(search, tmp_path).scan("b").bins
    inside = float((bins.lowest + bins.highest)[np.flatnonzero(bins.mixed)[500]] / 2)
    search["working_points"] = {"threshold": inside, "discriminant": "b"}
    with pytest.warns(heppr.HepprWarning):
        replotted = replot(search, output=tmp_path / "out")
    assert "nearest_edge" in jobs.codes(replotted)
    with pytest.raises(heppr.ConfigError, match="differ in the cut"):
        replot(search | {"cut": "pt > 31"}, output=tmp_path / "out")
    assert jobs.run(search, tmp_path)["discriminants"]["b"]["working_points"][0]["threshold"] == inside


def write(target, **files):
    with folder.owning(target), folder.replacing(target) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)


def test_a_rerun_removes_only_its_own_files(tmp_path):
    write(tmp_path, **{"plots/old.pdf": "1", "plots/edited.pdf": "1", "gone/a": "1", "results.json": "1"})
    (tmp_path / "plots" / "mine.pdf").write_text("mine")
    (tmp_path / "plots" / "edited.pdf").write_text("mine now")
    write(tmp_path, **{"results.json": "2"})
    assert {str(name) for name in contents(tmp_path)} == {
        ".heppr-files.json",
        "results.json",
        "plots/mine.pdf",
        "plots/edited.edited.pdf",
    }
    assert not (tmp_path / "gone").exists()
    before = contents(tmp_path)
    with pytest.raises(heppr.OutputError, match=r"In the way.*mine\.pdf"):
        write(tmp_path, **{"results.json": "3", "plots/mine.pdf": "3"})
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_previous_output(search, tmp_path, monkeypatch):
    jobs.run(search, tmp_path)
    before = contents(tmp_path / "out")

    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("heppr.store.archive.write", full)
    with pytest.raises(heppr.OutputError, match="No space left"):
        jobs.run(search | {"cut": "pt > 50"}, tmp_path)
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("moves", range(3))
def test_a_kill_between_renames_is_completed_by_the_next_reader(tmp_path, monkeypatch, moves):
    write(tmp_path, a="1", b="1", stale="1")
    replace, left = Path.replace, iter(range(moves))

    def dying(self, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", dying)
        with pytest.raises(KeyboardInterrupt):
            write(tmp_path, a="2", b="2")
    folder.finish(tmp_path)
    assert {name.name: text for name, text in contents(tmp_path).items() if name.name[0] != "."} == {
        "a": b"2",
        "b": b"2",
    }


CHANGED_SINCE_FORMAT_2 = {
    # The test of data now scales the free background, and includes what is beyond the edges.
    "/agreement/.*/chi2": {"rel": 0.25},
    "/agreement/.*/ndf": {"abs": 4},
    "/agreement/.*/p_value": {"abs": 0.2},
    # Few events now have exact results, so the best cut moves along its flat optimum.
    "/best_cut/(figure_of_merit/value|asimov)": {"rel": 0.12},
    "/best_cut/": {"rel": 0.6},
    "/categories/(significance|known_background)": {"rel": 0.1},
    "/impacts/.*_without": {"rel": 0.04},
    "/impacts/.*_cost": {"abs": 0.01},
}


def _was_striped(path, kept):
    """`blind` cuts on the score a, and only empties some bins of b. Data and prediction there are the visible 0."""
    found = re.match(r"(/regions/SR/agreement/b)/(?:observed|expected)/(\d+)", path)
    return bool(found) and kept[f"{found[1]}/observed/{found[2]}"] is None


@pytest.mark.parametrize("name", ["search", "multiclass", "regression"])
def test_format_2_opens(format_1, name):
    stored = format_1.with_name("format_2") / name
    written = json.loads((stored / "results.json").read_text())
    for finding in written["findings"]:
        if finding["region"] == "CR" and finding["question"] in ("Is it really better?", "How stable is it?"):
            # In a control region, these are now details.
            finding["rank"] = 3
    written["findings"].sort(key=lambda finding: finding["rank"])
    numbers, kept = jobs.numbers(heppr.load(stored).document), jobs.numbers(written)
    for path, value in kept.items():
        if _was_striped(path, kept):
            assert numbers[path] == 0, path
            continue
        if changed := next((pattern for pattern in CHANGED_SINCE_FORMAT_2 if re.search(pattern, path)), None):
            assert numbers[path] == pytest.approx(value, **CHANGED_SINCE_FORMAT_2[changed]), path
            continue
        if path.startswith("/fit/"):
            # The small difference that remains is from the noise that release 0.2.0 left in the variations.
            assert numbers[re.sub("/(significance|limit)", r"/asymptotic/\1", path)] == pytest.approx(value, rel=0.02)
            continue
        assert numbers[path] == (pytest.approx(value, rel=1e-4, abs=1e-7) if isinstance(value, float) else value), path


@pytest.mark.parametrize("name", ["search", "steered", "multiclass", "regression"])
def test_format_3_opens(format_1, name):
    stored = format_1.with_name("format_3") / name
    numbers = jobs.numbers(heppr.load(stored).document)
    for path, value in jobs.numbers(json.loads((stored / "results.json").read_text())).items():
        assert numbers[path] == (pytest.approx(value, rel=1e-4, abs=1e-7) if isinstance(value, float) else value), path


def test_a_regression_without_the_sums_that_format_2_lacks_can_be_plotted_again(tmp_path):
    target = np.linspace(1, 2, 500)
    np.savez(tmp_path / "jets.npz", y=target, p=target + 0.1 * np.sin(1000 * target))
    config = {"files": str(tmp_path / "jets.npz"), "target": "y", "predictions": "p"}
    results = jobs.run(config, tmp_path)
    records = results.job.records
    for key in [key for key in records.stored if key.kind == keys.WIDENING]:
        del records.stored[key]
    _, kept = records_for_replot(results.config, records, config, tmp_path)
    again = stored_job(kept, config).main.regression["p"]
    assert again.estimates["rmse"].value == pytest.approx(np.sqrt(np.mean((0.1 * np.sin(1000 * target)) ** 2)))
