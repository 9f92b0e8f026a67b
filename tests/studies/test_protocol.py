"""What every study can rely on, and what users get of its results."""

import importlib
import inspect
import io
import pickle
import re
import sys
from pathlib import Path

import jobs
import pytest

import heppr
import heppr.studies
from heppr.analysis.analysis import Job, unit_results
from heppr.analysis.plain import as_json
from heppr.gather.answers import unit_notices
from heppr.gather.studies import STUDIES
from heppr.gather.views import RegionResults, UnitResults, job_of
from heppr.gather.work import work_out_fit, work_out_unit
from heppr.remember import keep_results
from heppr.results.fit.fits import fits_of
from heppr.store.store import Store
from heppr.studies import Answers, Study

SIGNAL = jobs.events(3000, 1, 1)
MINIMAL = {
    "signal": [{"name": "s", "data": SIGNAL}],
    "background": [{"name": "b", "data": jobs.events(3000, -1, 2)}],
    "discriminants": ["a"],
    "weight": "w",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protocol")

    def sample(name, shift, seed):
        path = jobs.write_root(folder / f"{name}.root", t=jobs.events(4000, shift, seed))
        return {"name": name, "files": path, "scale": 0.1}

    config = {
        "signal": [sample("s", 1, 1)],
        "background": [sample("top", -1, 2), sample("jets", 0, 3)],
        "tree": "t",
        "discriminants": ["a", "b"],
        "reference": "a",
        "weight": "w",
        "event_id": "event",
        "split": {"test": "event % 2 == 0", "train": "event % 2 == 1"},
        "working_points": [{"name": "half", "signal_efficiency": 0.5}],
        "versus": [{"name": "pt", "expression": "pt", "edges": [20, 50, 500]}],
        "variations": [{"name": "slope", "up": {"w": "w * (1 + pt / 500)"}}],
        "optimize": {"categories": 2},
    }
    return jobs.run(config, None, output=False)


def fresh(job):
    """The same sums, with nothing worked out."""
    return job_of(job.config, job.records)


def units_of(job):
    return [unit for top in job.main.units.values() for unit in top.walk()]


def sent_back(value):
    """A copy through pickle, which must not drag a job along."""

    class WithoutJob(pickle.Pickler):
        def reducer_override(self, item):
            assert not isinstance(item, Job | Store)
            return NotImplemented

    WithoutJob(stream := io.BytesIO()).dump(value)
    return pickle.loads(stream.getvalue())


def test_results_from_a_pickled_unit_equal_those_worked_out_in_place(results):
    keeping = fresh(results.job)
    for unit in units_of(keeping):
        keep_results(unit, sent_back(work_out_unit(pickle.loads(pickle.dumps(unit)))))
    # Whatever was not sent back would need the sums.
    keeping.main.store = None
    expected = [(unit_results(unit), unit_notices(unit)) for unit in units_of(results.job)]
    assert {"auc", "best_cut", "categories", "comparison", "overtraining", "versus", "variations"} <= {*expected[3][0]}
    assert as_json([(unit_results(unit), unit_notices(unit)) for unit in units_of(keeping)]) == as_json(expected)


def test_a_pickled_fit_gives_the_same_result(results, monkeypatch):
    expected = as_json(fits_of(results.job))
    fits = fits_of(fresh(results.job))
    assert len(fits) == 2
    for fit in fits:
        keep_results(fit, sent_back(work_out_fit(sent_back(fit.raw))))
    monkeypatch.setattr("heppr.results.fit.fits.expected", None)
    assert as_json(fits) == expected


def test_results_are_attributes_that_show_in_dir_and_survive_pickle(results):
    unit = results.discriminant("b")
    assert {"best_cut", "categories", "versus", "comparison"} <= {*dir(unit)}
    assert {"multiclass", "regression", "fit"} <= {*dir(results.analysis)}
    assert pickle.loads(pickle.dumps(unit)).best_cut.threshold == unit.best_cut.threshold
    assert pickle.loads(pickle.dumps(unit.by_background["top"])).comparison.reference == "a"
    with pytest.raises(AttributeError, match="best_cuts"):
        _ = unit.best_cuts


def test_a_result_that_is_not_asked_for_is_empty():
    results = jobs.run(MINIMAL, None, output=False)
    for kind, subject in ((UnitResults, results.discriminant()), (RegionResults, results.analysis)):
        names = {name for name, value in vars(kind).items() if inspect.isdatadescriptor(value)}
        assert len(names) > 10
        assert {name for name in names if getattr(subject, name)} <= {"separation"}


def test_every_folder_is_a_listed_study():
    folders = [path.parent.name for path in Path(heppr.studies.__file__).parent.glob("*/__init__.py")]
    modules = {name: importlib.import_module(f"heppr.studies.{name}") for name in folders}
    assert {module.STUDY for module in modules.values()} | {modules["performance"].SIGNAL_ALONE} == set(STUDIES)


def test_a_table_of_a_unit_is_refused_since_nothing_would_show_it():
    with pytest.raises(TypeError, match="of_region"):
        Study(question="?", is_asked=bool, of_unit=Answers(tables=lambda unit: []))


@pytest.fixture
def example_study(tmp_path, monkeypatch):
    """The study of the contributors' guide, in a folder of its own and with its line in the list."""
    guide = (Path(__file__).parents[2] / "docs" / "contributing.md").read_text()
    (tmp_path / "high_pt").mkdir()
    for name, code in re.findall(r"`heppr/studies/(high_pt/\w+\.py)`.*?```python\n(.*?)```", guide, re.DOTALL):
        (tmp_path / name).write_text(code)
    monkeypatch.setattr(heppr.studies, "__path__", [*heppr.studies.__path__, str(tmp_path)])
    STUDIES.append(importlib.import_module("heppr.studies.high_pt").STUDY)
    yield
    STUDIES.pop()
    for name in [name for name in sys.modules if name.startswith("heppr.studies.high_pt")]:
        del sys.modules[name]


@pytest.mark.usefixtures("example_study")
def test_the_study_in_the_guide_reaches_every_output(tmp_path):
    results = jobs.run(MINIMAL | {"plots": {"figures": ["high_pt"]}}, tmp_path, no_plots=False, workers=1)
    share = SIGNAL["w"][SIGNAL["pt"] > 100].sum() / SIGNAL["w"].sum()
    assert results["discriminants"]["a"]["high_pt"]["share"] == pytest.approx(share)
    assert f"{share:.0%} of the signal of 'a' has a high pt." in [finding.text for finding in results.findings]
    assert (tmp_path / "out" / "tables" / "high_pt.csv").exists()
    assert (tmp_path / "out" / "plots" / "high_pt.png").exists()
    assert "How much of the signal has a high pt?" in (tmp_path / "out" / "report.html").read_text()
