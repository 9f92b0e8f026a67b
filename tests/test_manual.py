"""The manual's examples run, and it names what the code has."""

import ast
import re
import runpy
import sys
from pathlib import Path

import jobs
import manual_values
import pytest
import uproot
from ruamel.yaml import YAML
from sklearn import metrics

import heppr
from heppr.config import load_config
from heppr.example import write_example
from heppr.metrics.names import METRICS

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path.read_text() for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    write_example(folder)
    return folder


def run_examples(page):
    """Run a page's Python. Return its names, and the value of each bare expression, as a notebook would show it."""
    names, shown = {}, []
    for block in blocks(page, "python"):
        for statement in ast.parse(block).body:
            source = ast.unparse(statement)
            if not isinstance(statement, ast.Expr):
                exec(source, names)
                continue
            shown.append(eval(source, names))
            if stated := re.search(r"# ([\d.]+)$", block.splitlines()[statement.end_lineno - 1]):
                assert shown[-1] == pytest.approx(float(stated[1])), source
    return names, shown


# The contributors' guide shows the modules of a study, which tests/studies/test_protocol.py runs as one.
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python") and page != "contributing"])
def test_python_examples_give_the_right_values(page, example, monkeypatch):
    assert page in manual_values.CHECKS, "Say in tests/manual_values.py what this page's examples must give."
    monkeypatch.chdir(example)
    manual_values.CHECKS[page](*run_examples(page))


BASES = {"tagger": "tagger.yaml", "regression": "regression.yaml"}
OTHER_FILES = r"(ttbar|mass|signal|sig|mc)/|shapes\.root|: signal\.root|events/|bdt\.json|\.onnx|nJet"


def configurations(runs):
    return [
        pytest.param(page, block, id=f"{page}-{position}")
        for page in PAGES
        for position, block in enumerate(blocks(page, "yaml"))
        if runs != bool(re.search(OTHER_FILES, block))
    ]


@pytest.mark.parametrize(("page", "block"), configurations(runs=True))
def test_configurations_run_on_the_example(page, block, example, monkeypatch, tmp_path):
    monkeypatch.chdir(example)
    if page == "tutorial":
        exec(blocks(page, "python")[0], {})
    config = YAML().load(block)
    if not {"files", "tree"} & set(config):
        base = YAML().load(example / BASES.get(page, "quickstart.yaml"))
        if "discriminants" in config:
            base.pop("reference", None)
        config = {**base, **config}
    results = jobs.run(config, tmp_path).to_dict()
    for region in results.get("regions", {"": results}).values():
        assert all(sample["entries"] > 0 for sample in region["samples"].values())
    written = {path.stem for path in tmp_path.rglob("tables/*.csv")}
    assert written
    assert not [name for name in written if f"`{name}`" not in PAGES["reports"]]
    assert not [key for key in results if not re.search(rf"\b{key}\b", PAGES["outputs"])]


@pytest.mark.parametrize(("page", "block"), configurations(runs=False))
def test_configurations_of_other_files_are_valid(page, block, monkeypatch):
    monkeypatch.setenv("SAMPLES", "samples")
    config = YAML().load(block)
    samples = {"signal": {"cut": "label == 1"}, "background": {"cut": "label == 0"}}
    if "files" not in config:
        samples = {"signal": "signal.root", "background": "background.root"}
    assert load_config({**samples, "discriminants": "score", **config}).all_samples


def test_no_page_is_overwritten_by_one_that_sphinx_makes():
    assert not {"search", "genindex"} & set(PAGES)


def test_the_tutorial_names_every_example(example):
    assert not [path.name for path in example.glob("*.yaml") if path.name not in PAGES["tutorial"]]


def test_the_tutorial_script_agrees_with_scikit_learn(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["tutorial.py", str(tmp_path)])
    names = runpy.run_path(str(ROOT / "scripts" / "tutorial.py"))
    results, x = heppr.load(tmp_path / "results"), names["test_x"]
    distance = names["kmeans"].transform(x)[:, names["centroid"]]
    for name, score in (("bdt", names["bdt"].predict_proba(x)[:, 1]), ("kmeans", -distance)):
        assert results.scan(name).auc == pytest.approx(metrics.roc_auc_score(names["test_y"], score))
    assert set(uproot.open(tmp_path / "cells.root")["Test"].keys()) == {"is_signal", *names["inputs"]}
    assert any((tmp_path / "results" / "plots").iterdir())


def test_the_list_of_public_names_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "make_api.py"))
    assert PAGES["api"] == script["page"](), "Run scripts/make_api.py. What leaves that page needs an upgrade step."


def test_every_metric_and_notice_is_documented():
    text = PAGES["metrics"].replace("\\|", "|")
    for name, metric in METRICS.items():
        assert f"`{name}`" in text
        assert metric.formula in text
    source = "".join(path.read_text() for path in (ROOT / "heppr").rglob("*.py"))
    for code in re.findall(r'Notice\(\s*"(\w+)"', source):
        assert f"`{code}`" in "".join(PAGES.values())
