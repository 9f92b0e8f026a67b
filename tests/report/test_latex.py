import math
import random
import re
import shutil
import subprocess

import pytest

from heppr.metrics.intervals import Estimate
from heppr.report import latex_maths as maths
from heppr.report.latex import label
from heppr.report.latex_table import latex_files
from heppr.report.table import LOW_STATISTICS, Column, Named, Table, joined

FLOAT = "\\begin{table}\\centering\\small\\caption{x}%s\\end{table}\\clearpage"


@pytest.fixture
def compile_latex(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")

    def run(parts, options="", packages="booktabs"):
        body = "\n\n".join(parts)
        source = (
            rf"\documentclass[{options}]{{article}}\usepackage{{{packages}}}\begin{{document}}{body}\end{{document}}"
        )
        (tmp_path / "paper.tex").write_text(source, encoding="ascii")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=120)

    return run


def test_every_table_compiles(compile_latex, search, referee, awkward, classes, regression):
    jobs = (search, referee, awkward, classes, regression)
    done = compile_latex(path.read_text() for job in jobs for path in sorted(job.output.glob("tables/*.tex")))
    assert done.returncode == 0, done.stdout[-1500:]


@pytest.mark.parametrize("options", ["", "twocolumn,12pt"])
def test_tables_fit_the_page_of_an_article(compile_latex, search, referee, classes, awkward, regression, options):
    jobs = (search, referee, awkward, classes, regression)
    texts = [path.read_text() for job in jobs for path in sorted(job.output.glob("tables/*.tex"))]
    done = compile_latex((FLOAT % text for text in texts), options, "booktabs,graphicx")
    assert done.returncode == 0
    assert not re.findall("Overfull.*|Float too large.*", done.stdout)


@pytest.mark.parametrize(
    ("around", "options"), [("%s", ""), (FLOAT, ""), (FLOAT.replace("{table}", "{table*}"), "twocolumn")]
)
def test_a_large_table_is_one_file_and_all_of_it_is_on_the_pages(compile_latex, tmp_path, around, options):
    if not shutil.which("pdftotext"):
        pytest.skip("poppler is not installed")
    names = [{"group": Named(f"W{row // 35}" * 40), "name": f"row{row}"} for row in range(80)]
    rows = [each | {f"c{at}": 100_000 + 20 * row + at for at in range(20)} for row, each in enumerate(names)]
    columns = [Column(key, key, repeats=key in names[0]) for key in rows[0]]
    (text,) = latex_files(Table("long", "Long", columns, rows, ["A note."])).values()
    assert not re.findall(
        "Overfull.*|Float too large.*", compile_latex([around % text], options, "booktabs,graphicx").stdout
    )
    printed = subprocess.check_output(["pdftotext", "-layout", tmp_path / "paper.pdf", "-"], text=True)
    found = [(int(row), int(cell)) for row, cells in re.findall(r"row(\d+)(.*)", printed) for cell in cells.split()]
    assert sorted(found) == [(at // 20, 100_000 + at) for at in range(1600)]
    assert printed.count("A note.") == 1


def test_every_panel_names_its_rows():
    row = {"region": Named("SR"), "distribution": Named("mass")} | {f"c{at}": at for at in range(12)}
    columns = [Column(key, key, repeats=key == "region") for key in row]
    text = latex_files(Table("wide", "Wide", columns, [row]))["wide_in_SR"]
    assert text.count(r"\begin{tabular}") == text.count("mass & ") == 2


def test_yields_are_a_cut_flow_for_each_signal(search):
    text = (search.output / "tables" / "yields_for_Y.tex").read_text()
    assert r"Selection & Y & QCD & $t\bar{t}$ \\" in text


def test_any_label_compiles(compile_latex):
    commands = [f"\\{name}" for name in [*maths._SYMBOLS, *maths._ONE_ARGUMENT.split(), "it", "cal"]]
    commands += [*maths._PLAINER, *maths.GREEK, *maths.SIGNS]
    pieces = [*"{}{}^_^_' ab1%#&\\$[*`\"<|~éßø中", "--", "^^", r"\end", r"\\", r"\frac", r"\sqrt", r"\bar", r"\rm"]
    rng = random.Random(1)
    texts = [f"${command}{{a}}{{b}} x^{command} y$" for command in commands]
    for _ in range(8000):
        text = "".join(rng.choice(commands if rng.random() < 0.2 else pieces) for _ in range(rng.randint(1, 6)))
        texts.append(f"${text}$")
    done = compile_latex(rf"\begin{{tabular}}{{l}} a \\ {label(text)} \\ \end{{tabular}}" for text in texts)
    assert done.returncode == 0, done.stdout[-1500:]


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        (r"$t\bar{t}H$", r"$t\bar{t}H$"),
        (r"$p_T$ [GeV]", r"$p_{T}$ {[}GeV]"),
        (r"$Z'\to\ell\ell$", r"$Z'\to\ell\ell$"),
        ("Z→ττ", r"Z$\to$$\tau$$\tau$"),
        ("Sum$(a_1)", r"Sum\$(a\_1)"),
        ("Poincaré", r"Poincar\'{e}"),
        (r"$\left(\frac a b\right)^\bar x$", r"$(\frac{a}{b})^{\bar{x}}$"),
        (r"$\ell x_\text{a b} Z^0'$", r"$\ell x_{\mathrm{a\ b}}Z^{0}{}'$"),
        (r"$\bar\input$", r"\$$\backslash$bar$\backslash$input\$"),
        ("$^^5cend$", r"\$\textasciicircum{}\textasciicircum{}5cend\$"),
        ("$50%$", r"\$50\%\$"),
    ],
)
def test_labels_keep_their_meaning(text, latex):
    assert label(text) == latex


def test_tables_set_labels_and_limits(search):
    text = (search.output / "tables" / "backgrounds_for_X.tex").read_text()
    assert all(part in text for part in (r"$t\bar{t}$", r"$1/\varepsilon_b$", "$> ", r"\dagger"))


def test_each_region_has_its_own_cut_flow(run, samples):
    config = {"signal": {"data": samples["X"]}, "background": {"data": samples["QCD"]}, "discriminants": "a"}
    results = run(config | {"regions": [{"name": "low", "cut": "pt < 30"}, {"name": "high", "cut": "pt > 200"}]})
    for name, selected in (("low", samples["X"]["pt"] < 30), ("high", samples["X"]["pt"] > 200)):
        text = (results.output / "tables" / f"yields_in_{name}.tex").read_text()
        line = next(line for line in text.splitlines() if "after the cuts" in line)
        assert f"& ${selected.sum()}" in line


def test_a_regions_file_has_only_its_own_notes():
    parts = [(Named(name, name), Table("t", "T", [Column("x", "x")], [{"x": 1}], [f"Of {name}."])) for name in "AB"]
    files = latex_files(joined(Column("region", "Region", repeats=True), parts))
    assert {name: re.findall("Of (.)", text) for name, text in files.items()} == {"t_in_A": ["A"], "t_in_B": ["B"]}


def test_rivals_are_one_plain_tabular_with_the_best_in_bold(compile_latex):
    def rival(name, auc, rejection, remark=""):
        return {"name": Named(name), "auc": Estimate.symmetric(auc, 0.002), "rejection": rejection, "remark": remark}

    rows = [
        rival("A", 0.9871, Estimate(800.0, 700.0, 900.0)),
        rival("B", 0.98712, Estimate(math.nan, 950.0, math.inf), LOW_STATISTICS),
        rival("C", 0.95, Estimate(90.0, 86.0, 94.0)),
    ]
    columns = [Column("name", "Classifier"), Column("auc", "AUC"), Column("rejection", "Rej", remark="remark")]
    files = latex_files(Table("rivals", "Rivals", columns, rows, ["A note."], marks_highest=True))
    assert list(files) == ["rivals", "rivals_with_errors"]
    plain = [line for line in files["rivals"].splitlines() if not line.startswith("%")]
    assert plain[:8] == [
        r"\begin{tabular}{@{}lrr@{}}",
        r"\toprule",
        r"Classifier & AUC & Rej \\",
        r"\midrule",
        r"A & {\boldmath $0.9871$} & $800$ \\",
        r"B & {\boldmath $0.9871$} & {\boldmath $> 950$\rlap{$^\dagger$}} \\",
        r"C & $0.9500$ & $90$ \\",
        r"\bottomrule",
    ]
    assert "Low statistics" in plain[8]
    assert plain[9:] == [r"\end{tabular}"]
    assert r"C & $0.9500 \pm 0.0020$ & $90 \pm 4$ \\" in files["rivals_with_errors"]
    assert compile_latex(files.values()).returncode == 0


def test_none_is_bold_if_a_lower_limit_leaves_the_best_open():
    rows = [{"rejection": Estimate(800.0, 700.0, 900.0)}, {"rejection": Estimate(math.nan, 500.0, math.inf)}]
    files = latex_files(Table("rivals", "Rivals", [Column("rejection")], rows, marks_highest=True))
    assert "boldmath" not in files["rivals"]
