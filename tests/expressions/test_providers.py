import pickle
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pytest

from heppr.columns import Jagged
from heppr.errors import ExpressionError
from heppr.expressions import (
    Evaluator,
    as_cut,
    as_score,
    chosen,
    conjuncts,
    factors,
    fingerprint,
    has_model,
    mapped,
    names,
    parse,
    predicted,
    substitute,
    uses_position,
)
from heppr.expressions.providers import indexable


@dataclass(eq=False)
class Scaled:
    """The sum of the inputs times a factor, and its negative."""

    factor: float = 1
    name: str = "net"
    fingerprint: str | None = None
    calls: list = field(default_factory=list)

    def predict(self, columns):
        self.calls.append(columns)
        total = self.factor * sum(columns)
        return np.column_stack([total, -total])

    @property
    def sizes(self):
        return [len(columns[0]) for columns in self.calls]


OFFSETS = np.array([0, 2, 2, 5, 6])
COLUMNS = {
    "x": np.array([1, 2, 3, 4], np.float32),
    "event": np.array([0, 1, 1, 0]),
    "pt": Jagged(OFFSETS, np.array([10.0, 20, 30, 40, 50, 60])),
    "jet": Jagged(OFFSETS, np.array([0, 1, 1, 1, 0, 1])),
    "muon": Jagged(np.array([0, 2, 2, 2, 6]), np.ones(6)),
}


def rows(values):
    if isinstance(values, Jagged):
        return [rows(values.content)[start:stop] for start, stop in pairwise(values.offsets)]
    return values.tolist()


def using(text, model, *inputs):
    outputs = [predicted(model, output, [parse(each) for each in inputs]) for output in (0, 1)]
    return substitute(parse(text), {"a": outputs[0], "b": outputs[1], "net": indexable("net", outputs)})


def evaluate(expression):
    return rows(Evaluator(COLUMNS, 4)(expression))


def test_one_call_serves_all_outputs_and_uses():
    model, evaluator = Scaled(), Evaluator(COLUMNS, 4)
    long_sum = " + ".join(f"a * {factor}" for factor in range(200))
    assert rows(evaluator(using(long_sum, model, "x", "1"))) == [19_900 * value for value in (2, 3, 4, 5)]
    assert rows(evaluator(using("a - 2 * b", model, "x", "1"))) == [6, 9, 12, 15]
    assert model.sizes == [4]


def test_a_model_is_per_object_if_an_input_is():
    assert evaluate(using("a", Scaled(), "x", "pt")) == [[11, 21], [], [33, 43, 53], [64]]
    assert evaluate(using("Max$(a) + net[1][0] * 0", Scaled(), "pt"))[2:] == [50, 60]
    with pytest.raises(ExpressionError, match="In 'net': 'pt' and 'muon' are lists of different lengths in entry 2"):
        evaluate(using("a", Scaled(), "pt", "muon"))


def test_a_variation_goes_through_a_model():
    nominal = using("log(a) > 0", Scaled(), "x", "pt[0]")
    varied = substitute(nominal, {"x": parse("x * 2 - y")})
    assert str(nominal) == str(varied) == "log(net) > 0"
    assert names(varied) == {"x", "y", "pt"}
    assert fingerprint(varied) != fingerprint(nominal)
    assert substitute(nominal, {"y": parse("1")}) is nominal
    assert has_model(varied)
    assert not has_model(parse("x"))


def test_the_fingerprint_follows_the_content():
    def of(content, text="a"):
        return fingerprint(using(text, Scaled(fingerprint=content), "x"))

    assert of("one") == of("one")
    assert len({of("one"), of("two"), of("one", "b"), of(None), of(None), fingerprint(parse("net"))}) == 6


@pytest.mark.parametrize("content", ["content", None])
def test_pickles(content):
    expression = using("a + 1", Scaled(2, fingerprint=content), "x")
    stored, expected = pickle.dumps(expression), fingerprint(expression)
    assert pickle.loads(stored) is expression
    del expression
    assert fingerprint(pickle.loads(stored)) == expected
    assert evaluate(pickle.loads(stored)) == [3, 5, 7, 9]


def test_an_index_picks_an_output():
    model = Scaled()
    assert using("net[1]", model, "x") is using("b", model, "x")
    assert evaluate(using("net[event]", model, "x")) == [1, -2, -3, 4]
    for text in ("net", "log(net)", "net[]"):
        with pytest.raises(ExpressionError, match=r"several outputs. Name one of net, net\[1\]"):
            using(text, model, "x")
    with pytest.raises(ExpressionError, match="outputs 0 to 1, and no 2"):
        using("net[2]", model, "x")


def test_inputs_keep_the_zero_that_they_were_trained_with():
    assert evaluate(as_score(using("a", Scaled(), "Max$(pt)"))) == [20, 0, 50, 60]


def test_mapped_works_in_float64():
    function = Scaled(0.1)
    assert evaluate(mapped(function, [parse("x")])) == [0.1 * x for x in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("index", "text", "variable", "expected", "sizes"),
    [
        ("event", "a", "x", [1, -2, -3, 4], [[2], [2]]),
        ("event", "a + Entry$", "x", [1, -1, -1, 7], [[2], [2]]),
        ("event", "a", "pt", [[10, 20], [], [-30, -40, -50], [60]], [[3], [3]]),
        ("event", "Sum$(a)", "pt", [30, 0, -120, 60], [[3], [3]]),
        ("event", "Alt$(a[1] > 0, 7)", "pt", [1, 7, 0, 7], [[3], [3]]),
        ("event", "Length$(a[1])", "pt", [1, 0, 1, 0], [[3], [3]]),
        ("jet", "a * x", "pt", [[10, -20], [], [-90, -120, 150], [-240]], [[2], [4]]),
        ("jet", "a / Sum$(pt) * Sum$(pt)", "pt", [[10, -20], [], [-30, -40, 50], [-60]], [[2], [4]]),
        ("jet", "Sum$(a)", "pt", [[30, -30], [], [-120, -120, 120], [-60]], [[6], [6]]),
        ("0", "a", "x", [1, 2, 3, 4], [[4], []]),
    ],
)
def test_each_fold_sees_only_its_entries(index, text, variable, expected, sizes):
    models = [Scaled(1), Scaled(-1)]
    assert evaluate(chosen(parse(index), [using(text, model, variable) for model in models])) == expected
    assert [model.sizes for model in models] == sizes


def test_folds_of_branches():
    assert evaluate(chosen(parse("Entry$ % 3"), [parse("x"), parse("-x"), parse("0.5")])) == [1, -2, 0.5, 4]
    with pytest.raises(ExpressionError, match="for each event, and others one for each object"):
        evaluate(chosen(parse("event"), [parse("x"), parse("pt")]))


@pytest.mark.parametrize(("index", "stray"), [("x", "2"), ("-event", "-1"), ("event / 2", "0.5"), ("jet[0]", "nan")])
def test_an_index_out_of_range(index, stray):
    with pytest.raises(ExpressionError, match=f"is {stray} for some entries.*whole number from 0 to 1"):
        evaluate(chosen(parse(index), [parse("x"), parse("x")]))


def where(evaluator, cut):
    keep = evaluator(parse(cut))
    return (np.flatnonzero(keep.content), keep) if isinstance(keep, Jagged) else (np.flatnonzero(keep), None)


def test_a_model_sees_only_selected_entries():
    model, evaluator = Scaled(), Evaluator(COLUMNS, 4)
    assert rows(evaluator.selected(using("a", model, "pt", "x"), *where(evaluator, "jet == 0"))) == [11, 53]
    assert rows(evaluator.selected(using("a", model, "pt"), *where(evaluator, "x > 2"))) == [[30, 40, 50], [60]]
    assert model.sizes == [2, 4]


def test_selected_entries_reuse_a_prediction():
    model, evaluator = Scaled(), Evaluator(COLUMNS, 4)
    evaluator(using("a", model, "x"))
    assert rows(evaluator.selected(using("b", model, "x"), *where(evaluator, "jet == 0"))) == [-1, -3]
    assert rows(evaluator.selected(using("b", model, "x"), *where(evaluator, "x > 2"))) == [-3, -4]
    assert model.sizes == [4]


def test_factors():
    assert [str(part) for part in factors(parse("a * (b + c) * (d / 3) * (a * e / -8)"))] == [
        *("a", "b + c", "d / 3", "a", "e", "-0.125")
    ]
    assert factors(parse("a / 0")) == (parse("a / 0"),)


def test_each_conjunct_is_a_cut():
    parts = conjuncts(parse("x && (x > 1) & (x < 4) && (event || x > 9)"))
    passing = [as_cut(Evaluator(COLUMNS, 4)(part), part).tolist() for part in parts]
    assert passing == [[1, 1, 1, 1], [0, 1, 1, 1], [1, 1, 1, 0], [0, 1, 1, 0]]
    assert conjuncts(parse("x & 2")) == (parse("x & 2"),)


def test_uses_position():
    assert [uses_position(parse(text)) for text in ("Entry$ % 2", "x < LocalEntry$", "`Entry$`")] == [True, True, False]
    assert uses_position(using("a", Scaled(), "Entry$"))
