import re

import pytest

from heppr.expressions import ambiguous_name, names, parse, readings


@pytest.mark.parametrize(
    ("text", "branch"),
    [
        ("BDT-G", "BDT-G"),
        (" m - n ", "m - n"),
        ("2*BDT-G>0.5&&n>1", "BDT-G"),
        ("log(pt/m)", "pt/m"),
        ("x > 1 && abs(eta) < 2", "abs(eta)"),
        ("score[0] + 1", "score[0]"),
        ("DNN-v2.1-final * w", "DNN-v2.1-final"),
        ("0<mu+_pt", "mu+_pt"),
        ("-mass*2", "mass*2"),
        ("N_e- + x", "N_e- + x"),
    ],
)
def test_a_branch_is_found_and_both_mends_work(text, branch):
    assert branch in readings(text)
    quoted, formula = re.search(
        r'backticks: "(.*)"\. For the formula.*: (.*)\.$', ambiguous_name(branch, text)
    ).groups()
    assert names(parse(quoted)) == {branch}
    assert parse(formula) is parse(branch)
    assert branch not in readings(quoted) + readings(formula)


@pytest.mark.parametrize("text", ["pt", "jet.pt", "1e-3", "`BDT-G`", "`a` > 1 && name == 'a-b'"])
def test_plain_and_quoted_text_has_no_other_reading(text):
    assert readings(text) == []


def test_a_long_formula_has_few_readings():
    assert len(readings("+".join(f"x{term}" for term in range(500)))) < 5000
