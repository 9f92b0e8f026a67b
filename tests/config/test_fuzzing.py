"""Whatever the input, loading ends in a configuration that loads back, or in a HepprError."""

import copy
import os
import random
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from heppr.config import load_config
from heppr.errors import HepprError

ROUNDS = int(os.environ.get("HEPPR_FUZZ_ROUNDS", "250"))
PIECES = [*"[]{}:,-?&*!|>'\"%@`#~\\\n\t\0 ", ": ", "- ", "<<: ", "&a ", "*a", "---\n", "%YAML 9.9\n", "null", '"\\U']
VALUES = [None, True, 0, -1, 0.5, 10**400, 10**5000, 1e308, float("nan"), "", " ", "x", "\0", "\ud800", "~no/x", b"x"]
VALUES += [[], {}, [[]], [None], {1: 2}, {"": ""}, {"tree": "T"}, {1, 2}, object, Path("p"), 1j, "<x>", [0, 1]]


@pytest.fixture(scope="module")
def texts(full, studies):
    examples = sorted((Path(__file__).parents[2] / "configs").glob("*.yaml"))
    return [full, *studies.values(), *(path.read_text() for path in examples)]


def loads(load, source):
    try:
        config = load(source)
    except HepprError:
        return False
    assert load_config(config.to_json()).to_json() == config.to_json()
    return True


def test_mutated_text(load, texts):
    rng = random.Random(1)
    outcomes = set()
    for _ in range(ROUNDS):
        text = rng.choice(texts)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(text))
            text = text[:start] + rng.choice(PIECES) + text[start + rng.choice([0, 1, 5, 30]) :]
        outcomes.add(loads(load, text.encode()))
    assert outcomes == {True, False}


def slots(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


def test_mutated_dicts(texts):
    rng = random.Random(2)
    documents = [YAML(typ="safe").load(text) for text in texts]
    donors = [(key, node[key]) for document in documents for node, key in slots(document) if isinstance(key, str)]
    donors += [("histogram", "h"), ("data", {}), ("prediction", "y"), ("samples", "f.root"), ("<x>", 1)]
    outcomes = set()
    for _ in range(4 * ROUNDS):
        document = copy.deepcopy(rng.choice(documents))
        for _ in range(rng.randint(1, 3)):
            node, key = rng.choice(list(slots(document)))
            other_key, value = copy.deepcopy(rng.choice(donors))
            match rng.randrange(4):
                case 0:
                    del node[key]
                case 1 if isinstance(node, dict):
                    node[other_key] = value
                case 2:
                    node[key] = value
                case _:
                    node[key] = copy.deepcopy(rng.choice(VALUES))
        outcomes.add(loads(load_config, document))
    assert outcomes == {True, False}
