"""Nothing that an earlier run left is taken for the result of this one."""

import re
import runpy
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import jobs
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import heppr
from heppr.io import stamps
from heppr.workflow import journal, software
from heppr.workflow.run import replot

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")

SCORES = {name: np.random.default_rng(seed).normal(seed, 1, 500) for seed, name in enumerate(("b", "v1", "v2", "data"))}
NO_FIGURES = {"plots": {"figures": []}}


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, scores in SCORES.items():
        np.savez(f"{name}.npz", x=scores)
    return {"signal": "v1.npz", "background": "b.npz", "discriminants": "x"} | NO_FIGURES


def auc_of(signal):
    return pytest.approx(roc_auc_score([1] * 500 + [0] * 500, np.r_[SCORES[signal], SCORES["b"]]))


def use_other_code(monkeypatch):
    for module in ("filling", "layouts", "receipt"):
        monkeypatch.setattr(f"heppr.workflow.{module}.CODE", "other")


def interrupt(config, folder):
    """Stop a run when it has read everything."""

    def stop(stage, fraction):
        if stage == "Writing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jobs.run(config, folder, progress=stop)
    assert list((folder / "out" / journal.FOLDER).glob("*.npz"))


def test_the_code_is_known_by_its_contents(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(heppr.__file__).parent, tmp_path / "heppr", ignore=ignored, copy_function=shutil.copy)
    seen = [software.digest_of_sources(copy)]
    assert seen == [software.digest_of_sources(Path(heppr.__file__).parent)]
    for path in (copy / "fill" / "fine.py", copy / "report" / "page.css"):
        path.write_bytes(path.read_bytes().swapcase())
        seen.append(software.digest_of_sources(copy))
    assert len(set(seen)) == 3


def test_another_uproot_is_other_code(tmp_path, monkeypatch):
    assert f"uproot-{version('uproot')}.dist-info" in software.installed_versions("uproot")
    assert runpy.run_path(software.__file__)["CODE"] == software.CODE
    (tmp_path / "uproot-99.0.dist-info").mkdir()
    origin = str(tmp_path / "uproot" / "__init__.py")
    monkeypatch.setitem(sys.modules, "uproot", SimpleNamespace(__spec__=SimpleNamespace(origin=origin)))
    assert runpy.run_path(software.__file__)["CODE"] != software.CODE


def test_other_code_reads_again_and_still_opens_the_folder(job, tmp_path, monkeypatch):
    jobs.run(job, tmp_path)
    use_other_code(monkeypatch)
    assert heppr.load("out").scan().auc == replot(job, output="out").scan().auc == auc_of("v1")
    assert [jobs.run(job, tmp_path).reused for _ in range(2)] == [False, True]


@pytest.mark.parametrize("is_same_code", [True, False])
def test_only_the_same_code_goes_on_from_an_interrupted_run(job, tmp_path, monkeypatch, is_same_code):
    interrupt(job, tmp_path)
    if not is_same_code:
        use_other_code(monkeypatch)
    assert jobs.run(job, tmp_path).reused == is_same_code


def test_files_of_the_same_size_and_times_are_told_apart(job, tmp_path, monkeypatch):
    def timeless(path):
        status = Path(path).stat()
        return SimpleNamespace(st_size=status.st_size, st_ino=status.st_ino, st_mtime_ns=1, st_ctime_ns=1)

    monkeypatch.setattr(stamps, "status_of", timeless)
    assert jobs.run(job, tmp_path).scan().auc == auc_of("v1")
    Path("v2.npz").replace("v1.npz")
    assert "inputs_changed" in jobs.codes(replot(job, output="out"))
    assert jobs.run(job, tmp_path).scan().auc == auc_of("v2")


def test_a_stamp_without_an_inode_is_no_sign_of_a_change(job, tmp_path, monkeypatch):
    stamp = stamps._local_stamp
    with monkeypatch.context() as patch:
        patch.setattr(stamps, "_local_stamp", lambda file: re.sub("#.*", "", stamp(file)))
        jobs.run(job, tmp_path)
    assert "inputs_changed" not in jobs.codes(replot(job, output="out"))


def test_the_sums_of_another_job_are_not_served(job, tmp_path):
    jobs.run(job, tmp_path)
    other = jobs.run(job | {"signal": "v2.npz"}, tmp_path / "other")
    shutil.copy(other.output / "histograms.npz", "out")
    with pytest.raises(heppr.OutputError, match="may be another job's"):
        replot(job, output="out")
    assert jobs.run(job, tmp_path).scan().auc == heppr.load("out").scan().auc == auc_of("v1")


def test_an_edited_table_that_is_no_longer_made_is_moved_aside(job, tmp_path, caplog):
    shown, hidden = (job | {"observed": {"files": "data.npz", "blind": blind}} for blind in (False, True))
    table = Path("out/tables/agreement.tex")
    for edit in ("first edit", "second edit"):
        jobs.run(shown, tmp_path)
        table.write_text(edit)
        jobs.run(hidden, tmp_path)
        assert not table.exists()
    kept = {path.name: path.read_text() for path in table.parent.glob("*.edited*")}
    assert kept == {"agreement.edited.tex": "first edit", "agreement.edited-2.tex": "second edit"}
    assert "is no longer made. It is now agreement.edited.tex" in caplog.text


def test_an_edited_figure_is_kept_until_it_changes(job, tmp_path):
    job["plots"] = {"figures": "roc", "formats": "pdf"}
    figure = jobs.run(job, tmp_path, no_plots=False).output / "plots" / "roc.pdf"
    figure.write_text("mine")
    jobs.run(job, tmp_path, no_plots=False)
    assert figure.read_text() == "mine"
    jobs.run(job | {"signal": "v2.npz"}, tmp_path, no_plots=False)
    assert (figure.read_bytes()[:4], figure.with_stem("roc.edited").read_text()) == (b"%PDF", "mine")


@pytest.mark.parametrize("blind", [{"observed": "data.npz"}, {}], ids=["blind", "without data"])
@pytest.mark.parametrize("by_replot", [True, False])
def test_blind_output_removes_the_sums_of_an_interrupted_unblinded_run(job, tmp_path, blind, by_replot):
    results = jobs.run(job | blind, tmp_path)
    interrupt(job | {"observed": {"files": "data.npz", "blind": False}}, tmp_path)
    if by_replot:
        replot(job | blind, output="out")
    else:
        results.write("out", no_plots=True)
    assert not Path("out", journal.FOLDER).exists()


def test_a_blind_replot_that_fails_removes_them_too(job, tmp_path):
    interrupt(job | {"observed": {"files": "data.npz", "blind": False}}, tmp_path)
    with pytest.raises(heppr.OutputError, match="no stored histograms"):
        replot(job | {"observed": "data.npz"}, output="out")
    assert not list(Path("out").rglob("*.npz"))


def test_a_replot_leaves_the_work_of_an_interrupted_run_on_simulation(job, tmp_path):
    jobs.run(job, tmp_path)
    interrupt(job | {"signal": "v2.npz"}, tmp_path)
    replot(job, output="out")
    assert jobs.run(job | {"signal": "v2.npz"}, tmp_path).reused


def test_an_unchanged_job_says_what_its_figures_lack_without_matplotlib(job, tmp_path, caplog):
    np.savez("b.npz", x=SCORES["b"][:12])
    job["plots"] = {"figures": ["roc", "significance_improvement"], "formats": "png", "dpi": 40}
    jobs.run(job, tmp_path, no_plots=False)
    assert [path.name for path in Path("out/plots").iterdir()] == ["roc.png"]
    code = f"import sys, heppr; heppr.run({job}, output='out'); sys.exit('matplotlib' in sys.modules)"
    again = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert again.returncode == 0
    assert all("anything in significance_improvement" in text for text in (caplog.text, again.stderr))
