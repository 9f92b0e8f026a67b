"""The files of a job: which they are, what they say, and that they come out the same each time."""

import re
import shutil
import subprocess
import time
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from plot.drawing import (
    analysis_of,
    check_options,
    classes,
    draw_all,
    drawn_texts,
    inspect,
    kinds_of,
    regression,
    search,
    sheets_of,
)

from heppr import ConfigError, CutScan, plot
from heppr.config import load_config
from heppr.drawing import gallery
from heppr.workflow import drawing


def words_of(analysis):
    return inspect(analysis, lambda figure: " | ".join(words for words, _ in drawn_texts(figure)))


def test_files_are_the_same_on_any_number_of_workers(tmp_path, caplog, monkeypatch):
    plots = {"figures": ["significance_improvement", "yields"], "formats": ["pdf", "png", "svg"], "style": "CMS"}
    analysis, fractions = analysis_of(search(discriminants="x", plots=plots)), []

    def wait_for_the_helper(sheet, job, folder):
        for _ in range(6000):
            if not any(folder.iterdir()):
                time.sleep(0.01)
        return gallery.draw(sheet, job, folder)

    with monkeypatch.context() as patch:
        patch.setattr(drawing, "_FIGURES_FOR_A_HELPER", 1)
        patch.setattr(drawing, "draw", wait_for_the_helper)
        drawn = draw_all(analysis, tmp_path / "a", 2, fractions.append)
    assert draw_all(analysis, tmp_path / "b", 1, lambda _: None) == drawn
    assert ([each.name for each in drawn], fractions) == (["significance_improvement", "yields_x"], [0.5, 1])
    assert all(each.image.startswith(b"\x89PNG") and len(each.image) < 60_000 for each in drawn)
    first, second = ({path.name: path.read_bytes() for path in tmp_path.glob(f"{each}/plots/*")} for each in "ab")
    assert (len(first), first == second, caplog.messages) == (6, True, [])
    assert all(b"Type3" not in each and len(each) < 100_000 for name, each in first.items() if name.endswith("pdf"))
    if shutil.which("pdffonts"):
        fonts = subprocess.run(["pdffonts", tmp_path / "a/plots/yields_x.pdf"], capture_output=True, text=True)
        assert fonts.stderr == ""
        assert all("CID TrueType" in line for line in fonts.stdout.splitlines()[2:])


def test_nothing_is_claimed_that_was_not_given():
    plots = {"figures": "roc", "style": "DUNE"}
    assert not re.search("TeV|fb|Simulation|Partial", words_of(analysis_of(search(plots=plots)))["roc"])
    given = words_of(analysis_of(search(luminosity=59.8, plots=plots | {"style": "CMS", "energy": 13.6})))["roc"]
    assert re.search(r"59\.8 fb.* \(13\.6 TeV\)", given)


def test_a_partial_run_says_so():
    plots = {"figures": ["roc", "summary", "confusion_matrix"], "dpi": 50}
    found = words_of(analysis_of(search(plots=plots), max_entries=500))
    assert ["Partial" in each for each in found.values()] == [True] * 3


def test_names_stay_text():
    discriminants = [{"name": "Sum$(a)+Sum$(b_c_d)", "expression": "x"}, {"name": "_y", "expression": "y"}]
    plots = {"figures": ["rejection", "thresholds"], "note": "Sum$(a_b_c) > Sum$(d)"}
    found = words_of(analysis_of(search(discriminants=discriminants, plots=plots)))
    assert all(each in found["rejection"] for each in (r"Sum\$(a)+Sum\$(b_c_d)", "| _y", r"Sum\$(a_b_c) > Sum\$(d)"))


def test_file_names_are_safe_and_distinct():
    names = ["a/b", "a b", "A_B", "../up", "τ", "μ", "x" * 300, "log_a_b"]
    discriminants = [{"name": name, "expression": "x"} for name in names]
    stems = [each.name for each in sheets_of(analysis_of(search(discriminants=discriminants)))]
    assert len({stem.lower() for stem in stems}) == len(stems)
    assert all(re.fullmatch(r"[\w-]{1,100}", stem, re.ASCII) for stem in stems)


def test_the_default_set_is_bounded():
    discriminants = [{"name": f"d{n}", "expression": "x"} for n in range(20)]
    assert len(sheets_of(analysis_of(search(discriminants=discriminants)))) == 20
    named = sheets_of(analysis_of(search(discriminants=discriminants, plots={"figures": "thresholds"})))
    assert (len(named), len(sheets_of(analysis_of(classes(10))))) == (20, 20)


def test_each_signal_has_its_own_figures():
    configuration = search(plots={"figures": "roc"})
    configuration["signal"] = [configuration["signal"] | {"name": name} for name in ("m300", "m600")]
    assert [each.name for each in sheets_of(analysis_of(configuration))] == ["roc_m300", "roc_m600"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"plots": {"figures": "rejecton"}}, "Did you mean 'rejection'"),
        ({"plots": {"options": {"residual": {}}}}, "no kind of figure 'residual'"),
        ({"plots": {"options": {"roc": {"x_label": r"$a \le b$"}}}}, "plots.options.roc.x_label"),
        ({"plots": {"options": {"roc": {"x_scale": "log", "x_range": [0, 1]}}}}, "cannot reach 0"),
        ({"plots": {"options": {"yields": {"working_points": "lose"}}}}, "no working point"),
        ({"plots": {"binning": {"z": 10}}}, "no score 'z'"),
        ({"plots": {"binning": {"x": {"edges": [0, 1], "bins": 3}}}}, "not both"),
        ({"plots": {"text": "$50%$"}}, "plots.text"),
        ({"plots": {"rcparams": {"font.sise": 3}}}, "Did you mean 'font.size'"),
        ({"plots": {"rcparams": {"lines.linewidth": "wide"}}}, "lines.linewidth"),
        ({"plots": {"rcparams": {"text.usetex": True}}}, "cannot be set"),
        ({"plots": {"rcparams": {"axes.prop_cycle": "cycler('color', 'rg')"}}}, "list of colours"),
        ({"discriminants": {"name": "x", "label": "$a_b_c$"}}, r"discriminants\[0\].label"),
        ({"discriminants": {"name": "x", "color": "bleu"}}, "not a colour"),
    ],
)
def test_mistakes_are_found_before_reading(keys, words):
    with pytest.raises(ConfigError, match=words):
        check_options(load_config(search(**keys)))


def test_matplotlib_is_left_alone():
    before = matplotlib.rcParams.copy(), pyplot.get_fignums()
    with plot.style("cms", rcparams={"axes.prop_cycle": ["green", "red"]}):
        ax = Figure().subplots()
        artists = plot.roc(CutScan.from_arrays(signal=[1, 2], background=[0, 1]), ax=ax, label="a")
        plot.experiment_label("CMS", ax=ax)
    assert (matplotlib.rcParams.copy(), pyplot.get_fignums()) == before
    assert artists.lines["a"].get_color() == "#008000"


def test_the_manual_has_every_kind_and_function():
    docs = Path(__file__).parents[2] / "docs"
    page = "".join(path.read_text(encoding="utf-8") for path in docs.glob("*.md"))
    names = [*plot.__all__, *(kind for job in (search(), classes(3), regression()) for kind in kinds_of(job))]
    assert [name for name in names if not re.search(f"`{name}[`(]", page)] == []
    assert set(re.findall(r"images/(\w+\.png)", page)) == {path.name for path in (docs / "images").iterdir()}
