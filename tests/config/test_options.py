"""What each study's options resolve to."""

import json
from pathlib import Path
from typing import Annotated

import pytest

from heppr.config import load_config
from heppr.config.check_expressions import check_expressions
from heppr.config.fields import ConfigModel, Expression, Text
from heppr.config.model import BINARY, NEEDS_ENTRIES, Config
from heppr.config.problems import Problems
from heppr.errors import ConfigError

SMALLEST = {"signal": "s.root", "background": "b.root", "discriminants": "bdt"}


def test_observed_data_inherit_the_selection_and_never_a_weight(load, studies):
    config = load(studies["search"])
    [data] = config.observed
    assert (data.name, data.label, data.tree, data.blind) == ("observed", "Data", "Events", "bdt > 0.4")
    assert (config.cuts, data.cuts) == (("trigger",), ("trigger", "golden"))
    assert (data.aliases, data.friends) == (config.signal[0].aliases, config.signal[0].friends)
    assert (data.weight, data.luminosity, data.sum_of_weights, data.normalised) == (None, None, None, False)
    assert data not in config.all_samples
    assert load_config(SMALLEST | {"train": {"tree": "T"}, "observed": "d.root"}).observed[0].train is None


@pytest.mark.parametrize(
    ("written", "blind"), [(None, True), ("TRUE", True), ("False", False), ("no", False), (False, False), ("1", "1")]
)
def test_blind(written, blind):
    keys = {"observed": {"files": "d.root", "blind": written}, "regions": {"name": "SR", "blind": written}}
    config = load_config(SMALLEST | keys)
    assert repr(config.observed[0].blind) == repr(blind)
    assert repr(config.regions[0].blind) == repr(None if written is None else blind)


def test_variations_apply_to_samples_and_groups(load, studies):
    config = load(studies["search"])
    varied = [[sample.name for sample in config.all_samples if each.applies_to(sample)] for each in config.variations]
    assert varied[:3] == [["tt"], ["m300_2017", "m300_2018"], [sample.name for sample in config.all_samples]]
    assert [variation.label for variation in config.variations[:2]] == ["top_pt", "Signal rate"]


def test_stored_histograms_take_a_normalisation():
    histograms = {"files": "f.root", "signal": {"histogram": "s"}, "background": {"histogram": "b"}}
    assert (
        load_config(histograms | {"variations": {"name": "rate", "normalisation": 0.1}}).variations[0].directions == {}
    )


def test_folds_scans_and_variables(load, studies):
    config = load(studies["search"])
    *_, folded, scanned = config.discriminants
    assert (folded.expression, folded.label, folded.folds.scores) == ("", "kfold", ("b0", "b1", "b2"))
    assert scanned.scan.values == tuple(float(f"0.{percent:02}") for percent in range(2, 99, 2))
    assert [(variable.name, variable.bins, variable.edges) for variable in config.variables] == [
        ("pt", None, ()),
        ("abs(eta)", 12, ()),
        ("m_jj", None, tuple(range(0, 601, 20))),
    ]
    assert config.reweight.variables[1].edges == (0, 0.5, 1, 1.5, 2, 2.5)
    assert [point.name for point in config.working_points] == ["sig 50%", "sig 50% (m500)"]


def test_classifiers_have_a_score_for_each_class_in_order(load, studies):
    config = load(studies["taggers"])
    assert {classifier.name: list(classifier.scores.values()) for classifier in config.all_classifiers} == {
        "ParT": ["part_qcd", "part_hbb"],
        "PN": ["pn[0]", "pn[1]"],
        "p_{class}": ["p_QCD", "p_Hbb"],
        "seed1": ["s1_QCD", "s1_Hbb"],
        "seed2": ["s2_QCD", "s2_Hbb"],
        "kfold": [],
        "cuts": [],
    }
    assert config.classifiers[5].folds.scores == ({"QCD": "a_QCD", "Hbb": "a_Hbb"}, {"QCD": "b0", "Hbb": "b1"})


def test_the_scores_of_classes_are_one_classifier():
    config = load_config({"files": "f.root", "classes": [{"name": "a", "score": "p"}, {"name": "b", "score": "q"}]})
    [classifier] = config.all_classifiers
    assert (classifier.name, classifier.scores, classifier.prediction) == ("", {"a": "p", "b": "q"}, None)
    assert load_config(SMALLEST).all_classifiers == ()


def test_too_many_scores_are_refused():
    folds = {"index": "k", "scores": ["p[{index}]"] * 100}
    classes = {"name": "c{n}", "each": {"n": range(300)}}
    with pytest.raises(ConfigError, match="more than 20,000 scores"):
        load_config({"files": "f.root", "classes": classes, "classifiers": {"name": "A", "folds": folds}})


class Estimator(dict):
    def predict(self, inputs):
        return inputs


@pytest.mark.parametrize("function", [abs, Estimator(a=1)])
def test_a_function_is_passed_on_untouched(function):
    models = {"a": function, "b": {"file": function, "inputs": "x"}, "c": {"function": function}, "d": Path("d.json")}
    config = load_config(SMALLEST | {"models": models})
    assert [(model.file, model.function is function) for model in config.models.values()] == [
        *[(None, True)] * 3,
        ("d.json", False),
    ]
    again = load_config(json.loads(json.dumps(config.to_json())))
    assert [model.file for model in again.models.values()] == ["<memory>"] * 3 + ["d.json"]
    assert again.models["b"].inputs == ("x",)


def test_a_variation_may_act_through_the_inputs_in_a_model_file():
    config = load_config(SMALLEST | {"models": {"bdt": "m.json"}, "variations": {"name": "v", "up": {"pt": "2 * pt"}}})
    assert config.variations[0].up == {"pt": "2 * pt"}


def test_a_large_analysis_loads_back():
    aliases = {f"a{number}": f"x + {number}" for number in range(200)}
    background = {"files": "b{n}.root", "each": {"n": range(600)}}
    config = load_config(SMALLEST | {"aliases": aliases, "background": background})
    assert load_config(config.to_json()) == config


class _Shape(ConfigModel):
    title: Text = ""
    formulas: tuple[Expression, ...] = ()


class _WithNewStudy(Config):
    shape: Annotated[_Shape | None, BINARY, NEEDS_ENTRIES] = None


def test_the_marks_of_a_new_key_say_which_jobs_refuse_it():
    refusing = [
        kind for kind in ("binary", "multiclass", "regression") if "shape" in _WithNewStudy.keys_refused_in(kind)
    ]
    assert refusing == ["multiclass", "regression"]
    assert "shape" in _WithNewStudy.keys_needing_entries()


def test_the_expressions_of_a_new_key_are_checked_by_their_type():
    config, problems = _WithNewStudy(shape={"title": "a +* b", "formulas": ["pt", "pt +* 2"]}), Problems(None)
    problems.document = config.model_dump(mode="json")
    check_expressions(config, config, problems)
    assert str(problems.error()).startswith("shape.formulas[1]: Unexpected '*'")
