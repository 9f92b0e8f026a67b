import pytest

from heppr.config import load_config
from heppr.workflow.report import setup_of

FILES = {"signal": "s.root", "background": "b.root", "discriminants": "bdt"}


@pytest.mark.parametrize(
    ("blind", "words"), [(True, "are all blind"), (False, "are not blind"), ("bdt > 0.4", "are blind where bdt > 0.4")]
)
def test_it_says_which_data_are_blind(blind, words):
    config = load_config(FILES | {"observed": {"files": "d.root", "blind": blind}})
    assert setup_of(config) == [f"The observed data {words}."]


def test_an_open_region_does_not_claim_entries_that_another_hides():
    regions = [{"name": "SR", "cut": ["a > 1 || b", "c"]}, {"name": "CR", "cut": "!c", "control": True, "blind": False}]
    assert setup_of(load_config(FILES | {"observed": {"files": "d.root", "blind": True}, "regions": regions})) == [
        "SR is a region, with the cut (a > 1 || b) && (c). Its observed data are all blind.",
        "CR is a control region, with the cut !c. It has no blinding of its own.",
        "An observed entry that is blind in one region is blind in all.",
    ]
