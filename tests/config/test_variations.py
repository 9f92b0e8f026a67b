"""How variations and alternatives are written, and what is refused."""

import json

import pytest

from heppr.config import load_config
from heppr.errors import ConfigError

WEIGHT = {"w": "w * members[{i}]"}
REPEATED = {"name": "v", "up": WEIGHT, "each": {"i": [1, 2]}}
TOP = {"name": "top", "files": "top.root"}


def job(*variations, top=None, **more):
    background = [TOP | (top or {}), {"name": "W", "files": "w.root"}]
    keys = {"signal": "s.root", "background": background, "weight": "w", "discriminants": "x"}
    return keys | {"variations": list(variations)} | more


def test_a_range_includes_both_ends():
    config = load_config(job({"name": "v{i}", "up": WEIGHT, "each": {"i": {"from": -1, "to": 2}}}))
    assert [item.name for item in config.variations] == ["v-1", "v0", "v1", "v2"]


def test_a_file_gives_what_a_dict_does(tmp_path):
    variations = [
        REPEATED | {"each": {"i": {"from": 0, "to": 3}}, "merge": "envelope", "shape_only": True},
        {"name": "rate", "normalisation": [-0.1, 0.2]},
    ]
    written = job(*variations, top={"alternatives": {"shower": {"up": ["a.root"], "down": {"scale": 2}}}})
    (tmp_path / "job.yaml").write_text(json.dumps(written))
    assert load_config(tmp_path / "job.yaml").to_json() == load_config(written).to_json()


def test_the_resolved_configuration_loads_back_as_it_is():
    alternatives = {"shower": "h.root", "mass": {"up": ["a.root", "b.root"], "down": {"tree": "U", "cut": "m < 1"}}}
    sizes = [{"name": "n", "samples": name, "normalisation": size} for name, size in (("top", 0.1), ("W", [-0.1, 0.2]))]
    written = job(
        REPEATED | {"merge": "RMS"}, {"name": "mass", "shape_only": True}, *sizes, top={"alternatives": alternatives}
    )
    config = load_config(written)
    assert [item.name for item in config.variations] == ["v", "v", "mass", "n", "n", "shower"]
    assert load_config(config.to_json()).to_json() == config.to_json()


def with_alternative(alternative, *variations, **keys):
    return job(*variations, top={"alternatives": {"v": alternative}} | keys)


def with_cross_sections(alternative, **keys):
    config = with_alternative(alternative, **keys) | {"signal": {"files": "s.root", "scale": 1}, "luminosity": 1}
    config["background"][1]["scale"] = 1
    return config


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (job(REPEATED | {"each": {"i": {"from": 1}}}), "two whole numbers"),
        (job(REPEATED | {"each": {"i": {"from": 1, "to": 2.5}}}), "two whole numbers"),
        (job(REPEATED | {"each": {"i": {"from": 2, "to": 1}}}), "ends before it starts"),
        (job(REPEATED | {"each": {"i": {"from": 1, "to": 10**15}}}), "too many items"),
        (job(REPEATED), "would vary 'signal' twice.*`merge` them"),
        (job(REPEATED | {"name": "v{i}", "merge": "rms"}), "nothing to merge"),
        (job(REPEATED | {"merge": "rms"}, {"name": "v", "up": {"w": "2"}}), "the same `merge`"),
        (
            job(
                REPEATED | {"merge": "rms", "samples": "W"},
                REPEATED | {"merge": "rms", "samples": "top", "each": {"i": [1, 2, 3]}},
            ),
            "equally many",
        ),
        (job(REPEATED | {"merge": "rms"}, REPEATED | {"merge": "rms", "samples": "W"}), "would vary 'W' twice"),
        (job({"name": "v", "normalisation": 0.1, "shape_only": True}), "no meaning for a normalisation"),
        (job({"name": "v", "normalisation": [0.94, 1.05]}), "opposite signs"),
        (job({"name": "v", "normalisation": [-6, 5]}), "above -1"),
        (job({"name": "v", "normalisation": [0.1]}), "number is missing"),
        (job({"name": "v", "normalisation": 0.1, "regions": "SR"}), "without `regions`"),
        (job({"name": "v", "normalisation": 0.1, "regions": "RS"}, regions={"name": "SR"}), "'RS'"),
        (job({"name": "v", "shape_only": True}), "or the name of a sample's alternative"),
        (with_alternative({}), "Give `up`, `down` or both"),
        (with_alternative({"up": {}}), "Give its `files`"),
        (with_alternative({"up": {"weight": "w +"}}), r"alternatives\.v\.up\.weight"),
        (with_alternative("h.root", {"name": "v", "normalisation": 0.1}), "has an alternative of this name"),
        (with_alternative("h.root", {"name": "v", "samples": "W"}), "'W' has no alternative 'v'"),
        (with_alternative("h.root", {"name": "v", "merge": "rms"}), "no meaning for alternatives"),
        (with_alternative("h.root", friends={"f": "f.root"}), "its own `friends`"),
        (with_alternative({"up": {"files": "h.root", "expected_yield": 3}}), "not normalised"),
        (with_cross_sections("h.root", cross_section=1, sum_of_weights=5), "is typed, so this alternative needs"),
        (with_cross_sections({"up": {"files": "h.root", "cross_section": 2}}, scale=1), "needs `sum_of_weights`"),
        (with_cross_sections({"up": {"files": "h.root", "sum_of_weights": 2}}, scale=1), "without `cross_section`"),
        (job(observed={"files": "d.root", "alternatives": {"v": "h.root"}}), "for observed data"),
        (
            job(
                background=[
                    TOP | {"group": "g", "alternatives": {"v": "a.root"}},
                    {"files": "b.root", "group": "g", "alternatives": {"v": {"down": "c.root"}}},
                ]
            ),
            "needs the same directions",
        ),
    ],
)
def test_mistakes_name_their_cause(config, message):
    with pytest.raises(ConfigError, match=message):
        load_config(config)
