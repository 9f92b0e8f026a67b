import json
import shutil
import signal
import subprocess
import sys
import time

import jobs
import jsonschema
import pytest
from click.testing import CliRunner

from heppr.cli import commands


def heppr(*arguments):
    return CliRunner().invoke(commands, [str(each) for each in arguments], catch_exceptions=False)


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job").mkdir()
    for seed, name in enumerate(("background", "signal")):
        jobs.write_root(tmp_path / "job" / f"{name}.root", Events=jobs.events(2000, seed, seed))
    path = tmp_path / "job" / "three.yaml"
    path.write_text("signal: signal.root\nbackground: background.root\ndiscriminants: a\n")
    return path


def test_three_lines_give_results_and_figures_that_plot_makes_again(config, tmp_path):
    assert "ready to run" in heppr("check", config).stdout
    first, output = heppr("run", config, "-j", 1), tmp_path / "results" / "three"
    assert (first.exit_code, first.stderr) == (0, "")
    assert (
        f"{json.loads((output / 'results.json').read_text())['discriminants']['a']['auc']['value']:.3f}" in first.stdout
    )
    figures = {path.name: path.read_bytes() for path in (output / "plots").iterdir()}
    assert {name.rpartition(".")[2] for name in figures} == {"pdf", "png"}
    assert "Reused" in heppr("run", config, "--no-plots").stderr
    assert not (output / "plots").exists()
    for path in config.parent.glob("*.root"):
        path.unlink()
    assert heppr("plot", config, "-j", 1).stdout == first.stdout
    assert {path.name: path.read_bytes() for path in (output / "plots").iterdir()} == figures


@pytest.mark.parametrize(
    ("command", "line", "code", "message"),
    [
        ("run", "wieght: w", 2, "weight"),
        ("run", "cut: pt >", 2, "three.yaml"),
        ("run", "weight: ww", 1, "Did you mean 'w'"),
        ("check", "weight: ww", 1, "Did you mean 'w'"),
        ("check", "cut: pt == 'high'", 2, "pt"),
        ("plot", "", 1, "no stored histograms"),
    ],
)
def test_a_mistake_gets_one_message_and_its_exit_code(config, tmp_path, command, line, code, message):
    config.write_text(config.read_text() + line)
    result = heppr(command, config)
    assert (result.exit_code, result.stdout, result.stderr.count("Error:")) == (code, "", 1)
    assert message in result.stderr
    assert [path for path in (tmp_path / "results").glob("*/*") if not path.name.startswith(".")] == []


def test_the_schema_takes_the_short_forms():
    validator = jsonschema.Draft202012Validator(json.loads(heppr("schema").stdout))
    assert validator.is_valid({"signal": "s.root", "background": "b.root", "discriminants": "bdt"})
    assert not validator.is_valid({"signl": "s.root"})


def imported(*arguments):
    listing = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "heppr", *arguments], capture_output=True, text=True, check=True
    )
    return {line.split("|")[-1].strip() for line in listing.stderr.splitlines()}


def test_only_what_is_needed_is_imported(config):
    assert not imported("--help") & {"uproot", "matplotlib", "numpy"}
    assert not imported("run", str(config), "--no-plots") & {"matplotlib", "scipy.stats", "pandas"}


def test_an_interrupt_stops_the_workers_and_writes_nothing(config, tmp_path):
    big = jobs.write_root(tmp_path / "big.root", Events=jobs.events(200_000, 0, 0))
    for copy in range(12):
        shutil.copy(big, config.parent / f"big_{copy}.root")
    slow = " + ".join(f"sin({k} * b)" for k in range(600))
    config.write_text(
        "signal: signal.root\nbackground: big_*.root\ndiscriminants: a\n"
        f"versus: {{name: v, expression: {slow}, edges: [0, 1]}}"
    )
    script = """if True:
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
        from heppr import cli
        from heppr.fill import engine
        weigh = engine.weigh
        engine.weigh = lambda *arguments, **keywords: print("filling", flush=True) or weigh(*arguments, **keywords)
        cli.main()"""
    process = subprocess.Popen(
        [sys.executable, "-c", script, "run", config, "--no-plots"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    process.stdout.readline()
    time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1] == "Interrupted.\n"
    assert process.returncode == 130
    assert [path for path in (tmp_path / "results").glob("*/*") if not path.name.startswith(".")] == []
