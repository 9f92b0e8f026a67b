from heppr.config.plots import Plots
from heppr.drawing.catalogue import Kind, Sheet, chosen_sheets


def test_every_signal_of_every_region_gets_a_share_of_the_default_figures():
    subjects = [(region, signal, score) for region in "AB" for signal in "123" for score in "xyz"]
    chosen = chosen_sheets([Sheet("roc", each, print) for each in subjects], {"roc": Kind("ROC")}, Plots())
    assert len(chosen) == 10
    assert {each.subjects[:2] for each in chosen} == {each[:2] for each in subjects}
