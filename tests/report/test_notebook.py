"""Results in a script and in a notebook."""

import copy
import json
import pickle
from io import BytesIO
from pathlib import Path

import jobs
import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

import heppr


@pytest.fixture(scope="module")
def config(samples):
    return {
        "signal": {"name": "X", "data": samples["X"]},
        "background": {"name": "QCD", "data": samples["QCD"]},
        "discriminants": ["a", {"name": "<b>", "expression": "b"}],
        "working_points": {"name": "half", "signal_efficiency": 0.5},
        "plots": {"style": "ATLAS", "figures": ["roc"], "dpi": 50, "formats": ["png"]},
    }


@pytest.fixture(scope="module")
def results(config):
    return jobs.run(config, None, output=False)


def saved(figure, kind):
    file = BytesIO()
    figure.savefig(file, format=kind)
    return file


def test_a_figure_is_the_commands_outside_its_style_and_changes_no_setting(config, tmp_path):
    results = jobs.run(config, tmp_path, no_plots=False, workers=1)
    before = dict(dict.items(matplotlib.rcParams))
    figure = results.figure("roc")
    ours, theirs = (
        Image.open(each).convert("RGB") for each in (saved(figure, "png"), results.output / "plots/roc.png")
    )
    # The command joins the minor ticks into one artist, which moves a few pixels.
    assert np.mean(np.asarray(ours) != np.asarray(theirs)) < 1e-3
    assert b"Type3" not in saved(figure, "pdf").getvalue()
    assert dict(dict.items(matplotlib.rcParams)) == before


def test_a_second_run_writes_the_same_figures_and_report(config, tmp_path):
    def written():
        output = jobs.run(config, tmp_path, no_plots=False, workers=1).output
        return (output / "report.html").read_bytes(), (output / "plots/roc.png").read_bytes()

    first = written()
    assert b'href="plots/roc.png"' in first[0]
    assert written() == first


def test_a_figure_takes_options_and_goes_on(results):
    figure = results.figure("distribution", "a", y_scale="log", size=(4, 3), style="CMS")
    assert figure.axes[0].get_yscale() == "log"
    assert tuple(figure.get_size_inches()) == pytest.approx((4, 3))
    plain = saved(figure, "png").getvalue()
    figure.axes[0].axvline(1)
    assert saved(figure, "png").getvalue() != plain
    assert pyplot.figure(figure) is pyplot.gcf() is figure
    pyplot.close(figure)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["rok"], {}, "no figure 'rok'.*roc"),
        ([["roc"]], {}, "no figure"),
        (["distribution"], {}, r"2 such figures.*figure\('distribution', 'a'\)"),
        (["distribution", "c"], {}, "No distribution is of 'c'"),
        (["roc"], {"ratio_range": (0, 1)}, "no effect on roc"),
        (["roc"], {"x_rnage": (0, 1)}, "x_rnage"),
        (["roc"], {"ax": None}, "heppr.plot"),
    ],
)
def test_a_mistake_names_what_there_is(results, arguments, options, message):
    assert {("roc",), ("distribution", "a"), ("mistag",)} <= set(results.figures())
    with pytest.raises(heppr.HepprError, match=message):
        results.figure(*arguments, **options)


def test_a_notebook_shows_findings_and_figures_and_results_still_pickle(results):
    html = results._repr_html_()
    assert html.index("has the highest AUC") < html.index("<img") < html.index('data-name="working_points"')
    assert "<script" not in html
    assert "&lt;b&gt;" in html
    repr(results), results["findings"]
    for twin in (pickle.loads(pickle.dumps(results)), copy.copy(results), copy.deepcopy(results)):
        assert twin.to_dict() == results.to_dict()
        assert twin.figures() == results.figures()


def test_loaded_results_pickle_after_use(search):
    loaded = heppr.load(search.output)
    text = repr(loaded)
    assert repr(pickle.loads(pickle.dumps(loaded))) == text


def test_any_unit_shows_a_short_table(search, classes, referee):
    units = [search.discriminant("a"), search.discriminant("a", signal="X", background="top")]
    for unit in (*units, classes.performance("class0", background="class1")):
        html = unit._repr_html_()
        assert repr(unit.points[0].point.short_threshold) in html
        assert html.count("<tr") < 10
    assert "Partial results" in referee.discriminant("a")._repr_html_()


@pytest.mark.filterwarnings("ignore::heppr.HepprWarning")
def test_the_manuals_notebook_runs_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads((Path(__file__).parents[2] / "docs" / "notebook.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    pyplot.close("all")
    assert names["history"][-1] > names["history"][0]
    assert names["results"].scan("network").auc == pytest.approx(names["history"][-1], abs=1e-4)
    assert not list(tmp_path.iterdir())
