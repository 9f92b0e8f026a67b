"""A discriminant's name means what its formula does, typed out."""

import jobs
import pytest

from heppr.errors import ConfigError

FOLDS = {"name": "bdt", "folds": {"index": "event % 2", "scores": ["a", "b"]}}


def job(score, discriminant=FOLDS):
    return {
        "signal": {"data": jobs.events(2000, 1, 1), "scale": 0.1},
        "background": {"data": jobs.events(2000, 0, 2), "scale": 1},
        "observed": {"data": jobs.events(2000, 0, 3), "blind": f"{score} > 0.5"},
        "discriminants": discriminant,
        "aliases": {"loose": f"{score} > -0.7"},
        "cut": "loose",
        "regions": [{"name": "SR", "cut": f"{score} > 0"}, {"name": "CR", "cut": f"{score} <= 0", "control": True}],
        "versus": {"name": "v", "expression": score, "edges": [-1, 0.3, 3]},
        "variables": {"name": "u", "expression": score, "edges": [-1, 0.3, 3]},
        "variations": {"name": "shift", "up": {"a": "a + 0.1"}},
    }


@pytest.mark.parametrize(
    ("discriminant", "typed"),
    [(FOLDS, "where(event % 2, b, a)"), ({"name": "bdt", "expression": "0 - a", "signal_is": "low"}, "(0 - a)")],
)
def test_a_name_is_the_score_with_its_folds_and_variations(discriminant, typed):
    named, written = (jobs.run(job(score, discriminant), None, output=False) for score in ("bdt", typed))
    jobs.assert_same_numbers(named.to_dict(), written.to_dict())


@pytest.mark.parametrize("discriminant", [{"name": "pt", "expression": "a"}, {"name": "pt", "expression": "pt * a"}])
def test_a_name_that_could_be_a_branch_is_refused(discriminant):
    with pytest.raises(ConfigError, match="Give the discriminant another name"):
        jobs.run(job("pt", discriminant), None, output=False)


@pytest.mark.parametrize("discriminant", [FOLDS, {"name": "bdt", "expression": "a + b"}])
def test_a_name_alone_is_a_variable(discriminant):
    results = jobs.run(job("bdt", discriminant) | {"variables": ["bdt", "pt"]}, None, output=False)
    region = results["regions"]["SR"]
    expected = region["discriminants"]["bdt"]["auc"]["value"]
    assert region["variables"]["bdt"]["auc"]["value"] == pytest.approx(expected, abs=1e-3)


def test_a_variable_that_is_a_branch_cannot_have_the_name_of_a_score():
    with pytest.raises(ConfigError, match="In `variables`, 'pt' could be the discriminant"):
        jobs.run(job("a", {"name": "pt", "expression": "pt * a"}) | {"variables": "pt"}, None, output=False)


def test_a_name_that_reads_as_a_formula_does_not_blind_by_that_formula():
    with pytest.raises(ConfigError, match="reads as a formula"):
        jobs.run(job("a-b", {"name": "a-b", "expression": "a + b"}), None, output=False)
    named, written = (
        jobs.run(job(score, {"name": "a-b", "expression": "a + b"}), None, output=False)
        for score in ("`a-b`", "(a + b)")
    )
    assert named.region("SR").observed.entries == written.region("SR").observed.entries
