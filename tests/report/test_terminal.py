import io
import re
import textwrap

import numpy as np
import pytest
from scipy.special import expit

import heppr
from heppr.analysis.notices import Notice
from heppr.gather.present import summary_of
from heppr.report import terminal


def summary_text(analysis, width=terminal.WIDTH):
    return "\n".join(line.text for line in terminal.summary_lines(summary_of(analysis.job), width))


def numbers(text):
    return set(re.findall(r"\d[\d.]*(?:±[\d.]+)?", text))


def assert_fits(text):
    lines = text.splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100


@pytest.mark.parametrize("job", ["search", "referee", "awkward", "classes", "regression"])
def test_fits_one_screen(request, job):
    assert_fits(summary_text(request.getfixturevalue(job).analysis))


@pytest.mark.parametrize("width", [80, 60, 40, 30])
def test_a_narrow_terminal_cuts_no_number(search, width):
    narrow = summary_text(search.analysis, width)
    assert max(map(len, narrow.splitlines())) <= width
    assert numbers(narrow) <= numbers(summary_text(search.analysis, 300))
    cuts = re.findall(r"[≥≤] \S+", summary_text(search.analysis, 300))
    assert cuts
    assert all(cut.rstrip(",.:;") in " ".join(narrow.split()) for cut in cuts)


@pytest.mark.parametrize("width", range(16, 40))
def test_no_line_ends_within_a_number(width):
    lines = terminal.finding_lines(["The cut ≥ 120 gives 100 ± 4 kHz and keeps 51 +6 -9 events. † Few pass."], width)
    for number in ("≥ 120", "100 ± 4", "51 +6 -9", "† Few"):
        assert any(number in line.text for line in lines)


def test_names_what_a_reader_needs(run, search_config):
    config = {key: search_config[key] for key in ("weight", "background", "discriminants")}
    text = summary_text(run(config | {"signal": search_config["signal"][0]}).analysis)
    assert_fits(text)
    assert text.startswith("X against QCD, top\n")
    for part in ("outstanding", "S = ", "≤ ", "type I error", "type II error", "Bal. accuracy", "MCC", "ρ: purity"):
        assert part in text
    assert "Accuracy" not in text


def test_balanced_classes_have_their_accuracy(run, samples):
    config = {"signal": {"data": samples["X"]}, "background": {"data": samples["QCD"]}, "discriminants": "a"}
    assert "Accuracy" in summary_text(run(config).analysis)


def test_what_was_asked_for_comes_first_and_the_rest_is_named(referee):
    text = summary_text(referee.analysis)
    assert all(f"\n{title}" in text for title in ("Summary", "The cut with"))
    left_out = text.partition("has these in full")[2]
    for title, name in (("Comparison", "comparison"), ("Overtraining", "overtraining"), ("Groups", "groups")):
        assert f"\n{title}" in text or name in left_out
    assert "MCC" not in text
    assert all(name in left_out for name in ("classification", "sculpting", "variations"))


def test_a_plain_job_keeps_its_errors_and_the_reading_of_kappa(run, samples):
    discriminants = [{"name": f"a_long_name_{index}", "expression": f"a + {index} * b"} for index in range(8)]
    config = {"signal": {"data": samples["X"]}, "background": {"data": samples["QCD"]}, "discriminants": discriminants}
    text = summary_text(run(config).analysis)
    assert_fits(text)
    assert all(part in text for part in ("of κ", "type I error", "type II error"))


def test_results_without_a_folder_point_to_no_file(tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=2000)
    scores = {name: expit(rng.normal(labels)) for name in "abcdef"}
    results = heppr.evaluate(labels, scores, calibration=True)
    assert "results.table(name) has these in full: " in repr(results)
    assert not re.search("report.html|tables/", repr(results))
    assert "highest MCC" not in repr(results)
    results.write(tmp_path / "out", no_plots=True, workers=1)
    assert "The folder tables/ has these in full: " in repr(results)


def test_a_regression_keeps_its_main_metrics(regression):
    headings = summary_text(regression.analysis, 60).partition("RAE: ")[0]
    assert all(f"  {name}" in headings for name in ("RMSE", "MAE", "RAE", "Bias", "R²"))


@pytest.mark.parametrize("count", [0, 2, 30])
def test_notices_share_the_screen(search, count):
    notices = [Notice(f"code{at % 9}", f"Number {at}: " + "word " * 30) for at in range(count)]
    lines = terminal.notice_lines(notices)
    rows = sum(len(textwrap.wrap(line, 100)) for line in lines)
    assert len(terminal.summary_lines(summary_of(search.job), 100, notices)) + len(["Output"]) + rows <= 40
    shown = sum("Number" in line for line in lines)
    assert shown == count or f"has {count - shown} more notices" in lines[-1]


def test_tables_have_labels_unless_two_are_the_same(run, samples):
    config = {"signal": {"data": samples["X"]}, "background": {"data": samples["QCD"]}}
    for second, starts in (("Tree", ("Network", "Tree")), ("Network", ("a", "b"))):
        scores = [{"name": "a", "label": "Network"}, {"name": "b", "label": second}]
        table = summary_text(run(config | {"discriminants": scores}).analysis).partition("Summary\n")[2]
        assert tuple(line.split()[0] for line in table.splitlines()[1:3]) == starts


def test_the_best_score_leads_its_table_but_not_the_file(run, samples):
    config = {"signal": {"data": samples["X"]}, "background": {"data": samples["QCD"]}}
    config["optimize"] = {"figure_of_merit": "significance_improvement"}
    results = run(config | {"discriminants": [{"name": "noisy", "expression": "a + 30 * b"}, "a"]})
    text = summary_text(results.analysis)
    assert "- a has the highest AUC" in text
    assert "The best cut is a " in text
    assert re.findall(r"^(a|noisy) ", text, re.MULTILINE)[:2] == ["a", "noisy"]
    assert re.findall(r"^(a|noisy) ", text.partition("The cut with")[2], re.MULTILINE)[:2] == ["a", "noisy"]
    assert results.table("summary")["discriminant"] == ["noisy", "a"]


def test_partial_comes_first(referee):
    assert summary_text(referee.analysis).startswith("Partial")


def test_twenty_discriminants_keep_the_best(run, samples):
    discriminants = [{"name": f"net{index}", "expression": f"a + {abs(index - 13)} * pt / 300"} for index in range(20)]
    config = {"signal": {"data": samples["X"]}, "background": {"data": samples["QCD"]}, "discriminants": discriminants}
    text = summary_text(run(config | {"working_points": [{"signal_efficiency": 0.5}]}).analysis)
    assert_fits(text)
    summary, points = text.split("Working points")
    assert all(f"net{index} " in summary for index in range(8, 19))
    assert "- net13 has the highest AUC" in summary
    assert "net13" in points
    assert "net0" not in points
    assert "working_points" in text.partition("has these in full")[2]


def test_prints_names_as_they_are_in_any_encoding(awkward, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr("sys.stdout", stream)
    monkeypatch.setattr(stream, "isatty", lambda: True)
    terminal.print_lines(awkward.summary_lines(terminal.WIDTH))
    stream.flush()
    assert b"[bold]-x" in stream.buffer.getvalue()
