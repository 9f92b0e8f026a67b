"""The JSON Schema and the reference page, which are both made from the models."""

import runpy
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from heppr.config import Config, schema

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(ROOT / "scripts/make_reference.py"))


@pytest.fixture(scope="module")
def validator():
    Draft202012Validator.check_schema(schema())
    return Draft202012Validator(schema())


def test_page_is_current(script):
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run scripts/make_reference.py"


def test_every_field_is_described(script):
    models = set(script["models_in"](Config))
    assert [
        (model, key) for model in models for key, field in model.model_fields.items() if not field.description
    ] == []


def test_schema_takes_the_examples_and_the_short_forms(validator, full, studies, load):
    short = "{signal: s.root, background: [b.root, {name: 2018, files: c}], discriminants: x, weight: 1, optimize: F1}"
    for text in (full, short, *studies.values(), *(path.read_text() for path in (ROOT / "configs").glob("*.yaml"))):
        validator.validate(YAML(typ="safe").load(text))
    for text in (full, *studies.values()):
        validator.validate(load(text).to_json())


@pytest.mark.parametrize(
    "wrong",
    [
        {"wieght": "w"},
        {"base": "/"},
        {"signal": {"fiels": "s.root"}},
        {"plots": {"style": "Belle"}},
        {"luminosity": -1},
        {"working_points": [{"signal_efficiency": 70}]},
        {"working_points": [{"signal_efficiency": 0}]},
        {"optimize": {"categories": 99}},
        {"optimize": {"background_uncertainty": -1}},
        {"discriminants": ["x"] * 501},
        {"signal": {"parameter": "heavy"}},
        {"signal": {"cross_section": -1}},
        {"signal": {"each": "mass"}},
        {"luminosity": "{year}"},
        {"discriminants": {"folds": {"index": "k", "scores": ["a"]}}},
        {"discriminants": {"scan": {"name": "f", "value": 0, "range": [0, 1], "steps": 1}}},
        {"models": {"bdt": {"function": "print"}}},
        {"reweight": {"to": "b", "variables": ["a", "b", "c"]}},
    ],
)
def test_schema_refuses(validator, wrong):
    assert not validator.is_valid(wrong)
