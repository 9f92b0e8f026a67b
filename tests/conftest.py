import csv
import os
import shutil
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

import heppr
from heppr.errors import HepprWarning

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of real files with known answers."""
    folder = os.environ.get("HEPPR_REFERENCE_DATA")
    if not folder:
        pytest.skip("HEPPR_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def root_python():
    """A Python that can import ROOT: the one beside the `root` program on the PATH."""
    root = shutil.which("root")
    if not root:
        pytest.skip("ROOT is not installed")
    return Path(root).with_name("python")


@pytest.fixture(scope="session")
def format_1():
    """Output folders that release 0.1.0 wrote."""
    return Path(__file__).parent / "data" / "format_1"


def simulate(rng, count, shift):
    score = rng.normal(shift, 1, count)
    return {
        "a": score,
        "b": 1 / (1 + np.exp(-(score + rng.normal(0, 0.8, count)))),
        "distance": np.abs(score - 3 + rng.normal(0, 1, count)),
        "pt": rng.exponential(60, count) + 20,
        "w": rng.lognormal(0, 0.3, count) * np.where(rng.random(count) < 0.05, -1, 1),
        "event": np.arange(count),
    }


@pytest.fixture(scope="session")
def samples():
    rng = np.random.default_rng(7)
    return {name: simulate(rng, 4000, shift) for name, shift in {"X": 2, "Y": 1.2, "QCD": 0, "top": 0.5}.items()}


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    def run(config, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", HepprWarning)
            return heppr.run(config, output=tmp_path_factory.mktemp("output"), no_plots=True, **options)

    return run


@pytest.fixture(scope="session")
def read_csv():
    def read(results, name):
        with (results.output / "tables" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(scope="session")
def scales():
    return {"X": 0.005, "Y": 0.01, "QCD": 1.5, "top": 0.2}


@pytest.fixture(scope="session")
def search_config(samples, scales):
    def process(name):
        return {"name": name, "data": samples[name], "scale": scales[name]}

    return {
        "weight": "w",
        "signal": [process("X"), process("Y")],
        "background": [process("QCD"), process("top") | {"label": r"$t\bar{t}$"}],
        "discriminants": ["a", {"name": "distance", "signal_is": "low"}],
        "working_points": [
            {"name": "loose", "signal_efficiency": 0.8},
            {"name": "tight", "background_efficiency": 0.02},
            {"name": "empty", "threshold": 4.5, "discriminant": "a"},
        ],
        "optimize": {"background_uncertainty": 0.05, "categories": 3},
        "exports": ["root", "hepdata", "pyhf"],
    }


@pytest.fixture(scope="session")
def search(run, search_config):
    """Two signals, two backgrounds, a score whose signal is low, and a cut that no background passes."""
    return run(search_config)


@pytest.fixture(scope="session")
def referee(run, samples):
    """Every question, on a part of the entries."""
    config = {
        "weight": "w",
        "signal": {"name": "X", "data": samples["X"], "scale": 0.01},
        "background": {"name": "QCD", "data": samples["QCD"], "scale": 1},
        "discriminants": [{"name": "a", "group": "nets"}, {"name": "b", "group": "nets"}],
        "working_points": [{"name": "half", "signal_efficiency": 0.5}],
        "reference": "a",
        "split": {"test": "event % 4 != 0", "train": "event % 4 == 0"},
        "versus": {"name": "pt", "edges": [30, 60, 200]},
        "variations": [
            {"name": "heavier", "up": {"w": "1.1 * w"}},
            {"name": "tilt", "up": {"w": "w * pt / 80"}, "down": {"w": "w * 80 / pt"}},
        ],
        "optimize": {"categories": 2},
        "exports": ["root", "hepdata", "pyhf"],
    }
    return run(config, max_entries=3000)


@pytest.fixture(scope="session")
def awkward_names():
    return SimpleNamespace(
        signal="=SUM(A1)",
        background=["</script><img src=x onerror=alert(1)>", "2016-2018", "a/b & 50% [red]|τ_é中"],
        discriminants=["../p/(p+q)", "[bold]-x", "P P Q"],
    )


@pytest.fixture(scope="session")
def awkward(run, samples, awkward_names):
    """Names that are markup in some format, on scores with NaN, infinities, sentinels, two values and one."""
    names = awkward_names
    odd = "event % 9 == 0 ? sqrt(-pt) : event % 9 == 1 ? -999 : event % 9 == 2 ? a / 0 : a"
    labels = [r"$\input{/dev/null}$", "$a_b_c$ #1", r"$H \to \tau^+\tau^-$ ~ <2>"]
    return run(
        {
            "signal": {"name": names.signal, "data": samples["X"], "scale": 1},
            "background": [
                {"name": name, "label": label, "data": samples[source], "scale": 1}
                for name, label, source in zip(names.background, labels, ("QCD", "top", "Y"), strict=True)
            ],
            "discriminants": [
                {"name": name, "expression": expression}
                for name, expression in zip(names.discriminants, (odd, "a > 1", "0 * pt"), strict=True)
            ],
            "working_points": [{"name": "*all*", "signal_efficiency": 1}, {"name": "@5", "background_efficiency": 0.2}],
            "optimize": {"categories": 2},
            "exports": ["root", "hepdata", "pyhf"],
        }
    )


@pytest.fixture(scope="session")
def classes_config():
    def config(sizes):
        rng = np.random.default_rng(3)
        label = np.repeat(np.arange(len(sizes)), sizes)
        odds = np.exp(rng.normal(size=(len(sizes), len(label))) + 2 * (label == np.arange(len(sizes))[:, None]))
        data = {"label": label} | {f"p{index}": row for index, row in enumerate(odds / odds.sum(axis=0))}
        classes = [{"name": f"class{i}", "cut": f"label == {i}", "score": f"p{i}"} for i in range(len(sizes))]
        return {"data": data, "classes": classes, "working_points": [{"signal_efficiency": 0.7}]}

    return config


@pytest.fixture(scope="session")
def classes(run, classes_config):
    return run(classes_config([3000, 400, 200]))


@pytest.fixture(scope="session")
def regression(run, samples):
    predictions = [{"name": "good", "expression": "pt + 5 * a"}, {"name": "bad", "expression": "3 * pt"}]
    return run({"data": samples["QCD"], "target": "pt", "predictions": predictions})
