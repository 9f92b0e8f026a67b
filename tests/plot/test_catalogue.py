from plot import drawing

from heppr.config import load_config
from heppr.config.plots import Plots
from heppr.drawing.catalogue import IF_ROOM, Kind, Sheet
from heppr.drawing.choosing import default_set, with_names
from heppr.gather.answers import figure_for, notices_of, opening_findings
from heppr.gather.present import kinds_of, possible_sheets, subjects_of


def test_every_signal_of_every_region_gets_a_share_of_the_default_figures():
    subjects = [(region, signal, score) for region in "AB" for signal in "123456789" for score in "xyz"]
    kinds = {"roc": Kind("ROC")}
    chosen = default_set(with_names([Sheet("roc", names, print) for names in subjects], kinds, {}), [], kinds, Plots())
    assert len(chosen) == 20
    assert {sheet.subjects[:2] for sheet in chosen} == {names[:2] for names in subjects}


def test_a_spare_kind_comes_whole_or_not_at_all_unless_it_has_options():
    kinds = {"main": Kind(""), "large": Kind("", rank=IF_ROOM), "small": Kind("", rank=IF_ROOM)}
    counts = {"main": 15, "large": 6, "small": 5}
    sheets = with_names([Sheet(kind, (str(at),), print) for kind in kinds for at in range(counts[kind])], kinds, {})
    assert [sheet.kind for sheet in default_set(sheets, [], kinds, Plots())] == ["main"] * 15 + ["small"] * 5
    chosen = default_set(sheets, [], kinds, Plots(options={"large": {"note": "wanted"}}))
    assert [sheet.kind for sheet in chosen].count("large") == 6


def test_a_plain_job_keeps_its_kinds_and_a_control_region_has_no_curves():
    regions = [{"name": "SR", "cut": "u < 0.5"}, {"name": "CR", "cut": "u >= 0.5", "control": True}]
    sheets = drawing.sheets_of(drawing.analysis_of(drawing.search(regions=regions)))
    kept = {"distribution", "roc", "rejection", "significance_improvement", "precision_recall", "confusion_matrix"}
    assert {sheet.kind for sheet in sheets} >= kept
    assert {sheet.region for sheet in sheets} == {"SR"}


def test_the_report_opens_with_no_curves_of_a_control_region():
    regions = [{"name": "SR", "cut": "u < 0.8"}, {"name": "CR", "cut": "mass > 50", "control": True}]
    analysis = drawing.analysis_of(drawing.questions(regions=regions, optimize=None))
    possible = possible_sheets(analysis.job)
    evidence = [sheet for finding in opening_findings(analysis.job) if (sheet := figure_for(finding, possible))]
    assert {sheet.region for sheet in evidence if sheet.kind in ("rejection", "systematics")} == {"SR"}


def test_the_figure_of_the_best_cut_is_drawn_though_its_score_is_the_last_of_many():
    scores = [{"name": f"noise{at}", "expression": f"u + {at}"} for at in range(24)]
    analysis = drawing.analysis_of(drawing.search(discriminants=[*scores, "x"], optimize={}))
    names = [sheet.name for sheet in drawing.sheets_of(analysis)]
    assert len(names) == 20
    [best] = [finding for finding in opening_findings(analysis.job) if finding.text.startswith("The best cut is x ")]
    assert figure_for(best, possible_sheets(analysis.job)).name == "figure_of_merit_x"
    assert "figure_of_merit_x" in names


def test_subjects_that_differ_only_in_case_or_punctuation_get_files_of_their_own():
    sheets = [Sheet("roc", (subject,), print) for subject in ("bdt", "BDT", "a b", "a/b")]
    names = [sheet.name for sheet in with_names(sheets, {"roc": Kind("ROC")}, {})]
    assert names[0] == "roc_bdt"
    assert len({name.lower() for name in names}) == 4


def test_only_the_first_training_of_a_group_has_its_own_figures_by_default():
    trainings = [{"name": name, "expression": name, "group": "net"} for name in "xy"]
    analysis = drawing.analysis_of(drawing.search(discriminants=[*trainings, "mass"]))
    drawn = [sheet.subjects for sheet in drawing.sheets_of(analysis) if sheet.kind == "distribution"]
    assert drawn == [("x",), ("mass",)]


def test_a_name_that_a_region_and_a_score_share_stands_for_only_one_of_them():
    regions = [{"name": "x", "cut": "u < 0.5"}, {"name": "other", "cut": "u >= 0.5"}]
    job = drawing.analysis_of(drawing.search(regions=regions)).job
    assert subjects_of(("x", "y"), job) == {"region": "x", "discriminant": "y"}
    assert subjects_of(("x",), job) == {"region": "x"}


def test_working_points_and_a_difference_of_auc_have_a_figure_as_evidence():
    job = drawing.analysis_of(drawing.search(reference="x")).job
    for words, kind in (("has the highest value at", "rejection"), ("AUC than", "roc")):
        [finding] = [finding for finding in opening_findings(job) if words in finding.text]
        assert figure_for(finding, drawing.sheets_of(job.main)).kind == kind


def test_a_matrix_of_one_correlation_is_not_drawn_by_default():
    analysis = drawing.analysis_of(drawing.search(discriminants="x", variables="mass"))
    assert "correlations" in {sheet.kind for sheet in possible_sheets(analysis.job)}
    assert "correlations" not in {sheet.kind for sheet in drawing.sheets_of(analysis)}


def test_every_spectrum_after_reweighting_comes_before_any_without():
    variables = [{"expression": "mass", "edges": [0, 100, 2000]}, {"expression": "u", "edges": [0, 0.5, 1]}]
    job = drawing.analysis_of(drawing.search(reweight={"to": "sig", "variables": variables})).job
    sheets = [sheet for sheet in possible_sheets(job) if sheet.kind == "reweight"]
    chosen = default_set(sheets, [], {"reweight": Kind("")}, Plots())
    assert [sheet.subjects[1] for sheet in chosen] == ["after", "after", "before", "before"]


def test_a_caption_says_which_rejection_it_means():
    for configuration in (drawing.questions(), drawing.classes(3)):
        captions = [kind.caption for kind in kinds_of(load_config(configuration)).values()]
        of_rejection = [caption for caption in captions if "rejection" in caption.lower()]
        assert of_rejection
        assert [caption for caption in of_rejection if "1/ε_b" not in caption] == []


def test_captions_and_notices_call_a_score_by_its_label_unless_another_shares_it():
    labels = {"-x": "Network", "-y": "Twin", "-2 * y": "Twin"}
    scores = [{"name": f"s{at}", "expression": text, "label": labels[text]} for at, text in enumerate(labels)]
    job = drawing.analysis_of(drawing.search(discriminants=scores)).job
    sheets = [sheet for sheet in possible_sheets(job) if sheet.kind == "distribution"]
    assert [sheet.title.split(": ")[1] for sheet in sheets] == ["Network", "s1", "s2"]
    assert sheets[0].name == "distribution_s0"
    messages = [notice.message for notice in notices_of(job) if notice.code == "inverted"]
    assert [message.split("'")[1] for message in messages] == ["Network", "s1", "s2"]
