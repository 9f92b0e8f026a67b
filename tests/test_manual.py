"""The manual's examples run, and it names what the code has."""

import re
import runpy
import sys
from pathlib import Path

import jobs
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


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_examples_run(page, example, monkeypatch):
    monkeypatch.chdir(example)
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    assert len(names) > 1


@pytest.mark.parametrize(
    "block", [block for page in ("recipes", "referee", "figures") for block in blocks(page, "yaml")]
)
def test_configurations_run_on_the_example(block, example, monkeypatch, tmp_path):
    monkeypatch.chdir(example)
    config = YAML().load(block)
    if re.search(r"(ttbar|mass)/|shapes\.root", block):
        assert load_config(config).all_samples
        return
    if "files" not in config:
        config = {**YAML().load(example / "quickstart.yaml"), **config}
    results = jobs.run(config, tmp_path)
    assert all(sample["entries"] > 0 for sample in results["samples"].values())


def test_the_tutorial_script_agrees_with_scikit_learn(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["tutorial.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "scripts" / "tutorial.py"))
    results, test = heppr.load(tmp_path / "results"), uproot.open(tmp_path / "scores.root")["Test"].arrays()
    for name, score in (("bdt", test["bdt"].to_numpy()), ("kmeans", -test["distance"].to_numpy())):
        assert results.scan(name).auc == pytest.approx(metrics.roc_auc_score(test["is_signal"].to_numpy(), score))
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
