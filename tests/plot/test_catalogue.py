from plot import drawing

from heppr.config.plots import Plots
from heppr.drawing.catalogue import Kind, Sheet, chosen_sheets
from heppr.gather.present import subjects_of


def test_every_signal_of_every_region_gets_a_share_of_the_default_figures():
    subjects = [(region, signal, score) for region in "AB" for signal in "123" for score in "xyz"]
    chosen = chosen_sheets([Sheet("roc", each, print) for each in subjects], {"roc": Kind("ROC")}, Plots())
    assert len(chosen) == 10
    assert {each.subjects[:2] for each in chosen} == {each[:2] for each in subjects}


def test_subjects_that_differ_only_in_case_or_punctuation_get_files_of_their_own():
    sheets = [Sheet("roc", (subject,), print) for subject in ("bdt", "BDT", "a b", "a/b")]
    names = [sheet.name for sheet in chosen_sheets(sheets, {"roc": Kind("ROC")}, Plots())]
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
