"""A figure is kept for as long as it holds, and no longer."""

import re
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from matplotlib.text import Text
from plot.drawing import analysis_of, events, search, sheets_of

from heppr.plot import gallery, render, reuse
from heppr.plot.recipes import Recipes
from heppr.plot.text import words_used

PLOTS = {"figures": ["roc", "distribution"], "dpi": 40}


def configured(label="y", plots=None, **keys):
    return search(discriminants=["x", {"name": "y", "label": label}], plots=PLOTS | (plots or {})) | keys


def files_of(output):
    return {path.name: path.read_bytes() for path in (output / "plots").iterdir()}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    root = tmp_path_factory.mktemp("outputs")
    return (root / str(each) for each in count())


def draw(configuration, outputs, earlier):
    """Return the new output, and the figures whose files were made anew."""
    analysis, output = analysis_of(configuration), next(outputs)
    if reuse.unchanged_figures(analysis.job, output / "plots", earlier) is None:
        gallery.draw_all(sheets_of(analysis), analysis.job, output / "plots", 1, lambda _: None, earlier=earlier)
    old = {(path.name, path.stat().st_mtime_ns) for path in earlier.glob("plots/*")}
    return output, {path.stem for path in output.glob("plots/*") if (path.name, path.stat().st_mtime_ns) not in old}


@pytest.fixture(scope="module")
def first(outputs):
    return draw(configured(), outputs, next(outputs))[0]


def test_an_unchanged_job_draws_nothing(first, outputs, monkeypatch):
    monkeypatch.delattr(gallery, "draw_all")
    output, anew = draw(configured(), outputs, first)
    assert (anew, files_of(output)) == (set(), files_of(first))
    assert reuse.Manifest.read(output) == reuse.Manifest.read(first)
    assert [reuse.was_drawn(analysis_of(configured(each)).config, output) for each in "yz"] == [True, False]


def test_figures_are_kept_on_a_file_system_without_links(first, outputs, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    output, anew = draw(configured(), outputs, first)
    assert (anew, files_of(output)) == (set(), files_of(first))


def test_a_figure_behind_a_symbolic_link_is_kept_and_its_target_is_left_alone(first, outputs):
    linked, _ = draw(configured(), outputs, first)
    for name in ("roc.pdf", "distribution_x.pdf"):
        (linked / "plots" / name).rename(linked / name)
        (linked / "plots" / name).symlink_to(f"../{name}")
    output, anew = draw(configured("Network"), outputs, linked)
    assert (anew, files_of(linked)) == ({"roc", "distribution_y"}, files_of(first))
    assert files_of(output)["distribution_x.pdf"] == files_of(first)["distribution_x.pdf"]


def test_keeping_figures_needs_no_matplotlib():
    code = "import sys, heppr.plot.reuse; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def nudged():
    """Return a signal with one weight changed by less than any pixel shows."""
    data = events(1, 2)
    data["w"][0] *= 1.0001
    return {"name": "sig", "data": data, "scale": 0.01}


ALL = {"roc", "distribution_x", "distribution_y"}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"label": "Network"}, {"roc", "distribution_y"}),
        ({"plots": {"options": {"roc": {"x_range": [0, 0.5]}}}}, {"roc"}),
        ({"discriminants": [{"name": "x", "color": "green"}, "y"]}, {"roc"}),
        ({"signal": nudged()}, ALL),
        ({"plots": {"formats": "svg"}}, ALL),
        ({"plots": {"figures": "roc"}}, set()),
    ],
)
def test_only_what_changed_is_drawn_again(first, outputs, changes, expected):
    before = files_of(first)
    output, anew = draw(configured(**changes), outputs, first)
    assert (anew, files_of(first)) == (expected, before)
    assert files_of(output) == files_of(draw(configured(**changes), outputs, next(outputs))[0])


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"label": "Network"}, {"roc", "distribution_y"}),
        ({"signal": search()["signal"] | {"label": "Higgs"}}, ALL),
        ({"background": [each | {"label": "Jets"} for each in search()["background"]]}, ALL - {"roc"}),
        ({"plots": {"options": {"roc": {"x_label": "Mistag rate"}}}}, {"roc"}),
        ({"plots": {"figures": ["roc", "summary"]}}, {"summary"}),
    ],
)
def test_a_figure_that_does_not_show_a_change_is_not_laid_out(first, outputs, monkeypatch, changes, expected):
    seen, laid_out = [], render.laid_out
    monkeypatch.setattr(render, "laid_out", lambda sheet, *a, **k: seen.append(sheet.name) or laid_out(sheet, *a, **k))
    _, anew = draw(configured(**changes), outputs, first)
    assert (sorted(seen), anew) == (sorted(expected), expected)


def unusual_labels():
    """Return a job whose figures have other words in place of some labels, until those are given."""
    background = [each | {"group": "Jets"} for each in search()["background"]]
    plots = {"figures": ["roc", "variable", "correlations", "agreement", "confusion_matrix"]}
    observed = [{"name": name, "data": events(seed, 0), "blind": False} for seed, name in enumerate(("a", "b"))]
    keys = {"background": background, "observed": observed, "variables": ["mass", "u"], "discriminants": ["x"]}
    return search(signal=search()["signal"] | {"name": "signal"}, plots=plots, **keys)


def test_a_figure_depends_on_each_label_that_it_would_show():
    plain, labelled = unusual_labels(), unusual_labels()
    labelled["signal"] = [labelled["signal"]]
    keys = ("signal", "background", "observed", "variables", "discriminants")
    for key in keys:
        items = [each if isinstance(each, dict) else {"name": each} for each in labelled[key]]
        labelled[key] = [each | {"label": f"@{key}"} for each in items]
    before, after = analysis_of(plain), analysis_of(labelled)
    recipes, shown = Recipes(before.config, reuse.Manifest()), set()
    for old, new in zip(sheets_of(before), sheets_of(after), strict=True):
        with words_used() as words, render.laid_out(old, before.job):
            known = {place.partition("[")[0] for place in recipes.labels_among(words)}
        with render.laid_out(new, after.job) as figure:
            own = {key for text in figure.findobj(Text) for key in re.findall(r"@(\w+)", text.get_text())}
        assert own <= known
        shown |= own
    assert shown == set(keys)


def test_an_edited_or_deleted_figure_is_not_served(first, outputs):
    edited, _ = draw(configured(), outputs, first)
    (edited / "plots/roc.png").unlink()
    (edited / "plots/roc.png").write_bytes(b"mine")
    (edited / "plots/distribution_x.pdf").unlink()
    output, anew = draw(configured(), outputs, edited)
    assert (anew, files_of(output)) == ({"roc", "distribution_x"}, files_of(first))


def test_a_damaged_manifest_keeps_nothing(first, outputs):
    damaged, _ = draw(configured(), outputs, first)
    (damaged / reuse.MANIFEST).write_bytes((first / reuse.MANIFEST).read_bytes()[:500])
    assert draw(configured(), outputs, damaged)[1] == ALL


def test_an_empty_figure_is_not_written_and_each_run_says_so(outputs, caplog):
    small = {
        "background": {"data": events(2, 0, 12), "scale": 1},
        "plots": {"figures": ["roc", "significance_improvement"]},
    }
    output, anew = draw(configured(**small), outputs, next(outputs))
    assert (anew, draw(configured(**small), outputs, output)[1]) == ({"roc"}, set())
    assert ["anything in significance_improvement" in each for each in caplog.messages] == [True, True]
