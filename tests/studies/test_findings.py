import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import heppr
from heppr.gather.answers import Statement, foremost
from heppr.report.rounding import round_estimate


@pytest.fixture(scope="module")
def config(samples):
    return {"signal": {"name": "X", "data": samples["X"]}, "background": {"data": samples["QCD"]}}


def texts(results):
    return [each.text for each in results.findings if each.question == "How good is it?"]


def test_the_best_score_is_named_with_its_numbers_and_no_untested_claim(run, config, samples, read_csv):
    results = run(config | {"discriminants": ["b", "a"], "working_points": {"name": "wp", "signal_efficiency": 0.8}})
    areas, points = texts(results)
    auc = roc_auc_score([1] * 4000 + [0] * 4000, [*samples["X"]["a"], *samples["QCD"]["a"]])
    assert areas.startswith(f"a has the highest AUC, {auc:.4f} ± ")
    assert areas.endswith("No difference is tested without a reference.")
    rejection = round_estimate(results.discriminant("a").point("wp").estimate("inverse_background_efficiency")).text()
    assert points.startswith(f"a has the highest value at 'wp' (1/ε_b = {rejection}, against ")
    assert points.endswith("This ranking is not a statistical test.")
    assert rejection in (results.output / "tables" / "working_points.md").read_text()
    assert "significan" not in areas + points
    assert repr(results).splitlines()[1].startswith("- a has the highest AUC")
    written = json.loads((results.output / "results.json").read_text())["findings"]
    assert written[0] == {"text": areas, "rank": 1, "question": "How good is it?", "region": None}


def test_cuts_at_different_efficiencies_or_without_background_are_not_ranked(run, config):
    points = [{"signal_efficiency": 0.7}, {"threshold": 0.5}, {"signal_efficiency": 0.05}]
    results = run(config | {"discriminants": ["b", {"name": "steps", "expression": "a > 0"}], "working_points": points})
    assert len(texts(results)) == 1


def test_a_useless_score_is_called_so(run, config):
    assert "not significantly different from 0.5" in texts(run(config | {"discriminants": "sin(1000 * pt)"}))[0]


def test_several_signals_get_one_sentence_first(search):
    assert texts(search)[0].startswith("a has the highest AUC for each of the 2 signals, from 0.")


def test_the_terminal_is_of_one_region_and_names_the_others(run, config):
    regions = [{"name": "CR", "cut": "pt < 50", "control": True}, {"name": "SR", "cut": "pt >= 50"}]
    results = run(config | {"discriminants": "a", "regions": regions})
    text = " ".join(repr(results).split())
    assert "- In 'SR': a has an AUC" in text
    assert "In 'CR': a has an AUC" not in text
    assert "the tables of 'CR'" in text
    assert {each.region for each in results.findings} >= {"SR", "CR"}


def test_many_findings_of_one_study_leave_room_for_the_others():
    many = [Statement(f"score {number}", 1, "How good?") for number in range(50)]
    others = [Statement("overtrained", 1, "Overtrained?"), Statement("flat", 2, "Flat?"), Statement("detail", 3, "?")]
    assert foremost([*many, *others], 5) == [*many[:3], *others[:2]]


def test_the_guard_in_a_remark_is_the_configured_one(run, config):
    optimize = {"figure_of_merit": "significance_improvement", "min_entries": 400}
    results = run(config | {"discriminants": "a", "optimize": optimize})
    for text in (
        repr(results),
        *((results.output / "tables" / name).read_text() for name in ("summary.md", "best_cut.md")),
    ):
        assert "minimum of 400 effective" in " ".join(text.split())
        assert "minimum of 25" not in " ".join(text.split())


def test_the_best_cut_is_given_with_what_limits_it(run, config):
    optimize = {"figure_of_merit": "significance_improvement", "min_entries": 400}
    results = run(config | {"discriminants": ["b", "a"], "optimize": optimize})
    best = results.discriminant("a").best_cut
    assert (
        f"The best cut is a ≥ {best.short_threshold!r}, with ε_s/√ε_b = {round_estimate(best.merit).text()}. "
        "It is limited by the minimum of 400 effective background entries. That is the best of 2 scores."
    ) in [each.text for each in results.findings]


@pytest.mark.filterwarnings("ignore::heppr.HepprWarning")
def test_every_study_names_scores_and_processes_by_their_labels():
    rng = np.random.default_rng(0)

    def sample(name, label, mean):
        data = {"x": rng.normal(mean, 1, 4000), "y": rng.normal(mean, 2, 4000), "event": np.arange(4000)}
        return {"name": name, "label": label, "data": data, "expected_yield": 1000 - 900 * mean}

    config = {
        "signal": sample("key_s", "Higgs", 1),
        "background": sample("key_b", "Top", 0),
        "discriminants": {"name": "key_x", "expression": "x", "label": "Network"},
        "variables": {"name": "key_y", "expression": "y", "label": "Mass"},
        "variations": {"name": "key_v", "label": "Rate", "samples": "key_b", "normalisation": 0.3},
        "reweight": {"to": "key_s", "variables": {"expression": "y", "edges": [-1, 0, 1]}},
        "split": {"test": "event % 2 == 0", "train": "event % 2 == 1"},
        "optimize": {"categories": 2},
    }
    said = " ".join(each.text for each in heppr.run(config, output=False).findings)
    assert "key_" not in said
    for words in ("For Higgs, the fit of Network", "Network shows no", "of Network is Rate", "is Mass", "to Higgs"):
        assert words in said
