import copy
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

from heppr.columns import Jagged
from heppr.errors import ExpressionError
from heppr.expressions import (
    Evaluator,
    binary,
    call,
    conjunction,
    expand_aliases,
    names,
    number,
    parse,
    product,
    substitute,
)
from heppr.expressions.functions import FUNCTIONS


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("((a))+(b*c)", "a + b * c"),
        ("a-(b-c)", "a - (b - c)"),
        ("a and not b or c", "a && !b || c"),
        ("not a == b", "!(a == b)"),
        ("!a == b", "!a == b"),
        ("~(a > 0) & (b > 0)", "!(a > 0) & (b > 0)"),
        ("(jetId&0x2)!=0", "(jetId & 2) != 0"),
        ("20<pt<=50", "20 < pt && pt <= 50"),
        ("-x**2", "-x^2"),
        ("pow(-2, x)", "(-2)^x"),
        ("2**3**2", "2^(3^2)"),
        ("a ? b : c ? d : f", "where(a, b, where(c, d, f))"),
        ("b if a else c", "where(a, b, c)"),
        ("TMath::ATan2(np.abs(y), std::fabs(x))", "atan2(abs(y), abs(x))"),
        ("np.logical_and(a, b)", "a && b"),
        ("a // 2", "floor(a / 2)"),
        ("1. + .5e1 + 010 + 1_000 + 1e30", "1 + 5 + 10 + 1000 + 1e+30"),
        ("event == 18446744073709551615", "event == 18446744073709551615"),
        ("`x` + `jet pt` + `not` + `a``b` + nn.score", "x + `jet pt` + `not` + `a``b` + nn.score"),
        ("order + android + note + iffy", "order + android + note + iffy"),
        ("name == 'say \"x\"'", 'name == "say \\"x\\""'),
        ("x[ ][0] + (x[i])[0]", "x[][0] + (x[i])[0]"),
        ("@jets.size() + jets.size()", "len(jets) + len(jets)"),
        ("Sum$(a)\n + Entry$", "Sum$(a) + Entry$"),
    ],
)
def test_canonical_text(text, canonical):
    assert str(parse(text)) == canonical
    assert parse(canonical) == parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "empty"),
        ("n = 2", "write =="),
        ("n => 2", "<= or >="),
        ("(a + b", "still open"),
        ("a + b)", "no opening bracket"),
        ("a &&", "ends too soon"),
        ("2 pt", "operator such as"),
        ("a AND b", "lower case"),
        ("pt ≥ 2", "ASCII"),
        ("name == 'a", "Close the quote"),
        ("y:x", "one value"),
        ("pt[:, :2]", "no slices"),
        ("jets[0].pt", "index last"),
        ("a == 2 & b > 0", r"\(a == 2\) & \(b > 0\)"),
        ("flags | 2 != 0", "Add brackets"),
        ("(a > 0) ^ (b > 0)", "exclusive or"),
        ("2^3^2", "Add brackets"),
        ("2^-3^2", "Add brackets"),
        ("a % b * c", "Add brackets"),
        ("1 << n + 1", "Add brackets"),
        ("-1 << n", "Add brackets"),
        ("a > 0 == b > 0", "one direction"),
        ("sqr(x)", "Did you mean 'sqrt'"),
        ("sqrt(x, y)", "takes 1 argument, not 2"),
        ("max(Jet_pt)", r"Max\$"),
        ("np.sum(Jet_pt)", r"Sum\$"),
        ("Iteration$ < 2", "only Entry"),
        ("__import__('os')", "no function"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(ExpressionError, match=message):
        parse(text)


def test_the_mark_stands_under_the_mistake():
    with pytest.raises(ExpressionError) as caught:
        parse("pt > 20 && " * 30 + "n = 2")
    *_, line, mark = str(caught.value).splitlines()
    assert line[mark.index("^") :] == "= 2"


def test_names_include_possible_constants():
    assert names(parse("tau > pi * Sum$(`a b`[i]) + Entry$ && c == 'd'")) == {"tau", "pi", "a b", "i", "c"}


def test_builders():
    a, b = parse("a > 0"), parse("b < 1")
    assert conjunction() is product(None) is None
    assert conjunction(None, a) == product(a, None) == a
    assert conjunction(a, None, b) == parse("a > 0 && b < 1")
    assert product(parse("u + v"), number(np.float64(2))) == parse("(u + v) * 2")
    assert binary("==", call("argmax", a, b), number(1)) == parse("argmax(a > 0, b < 1) == 1")
    with pytest.raises(ExpressionError, match="no operator"):
        binary("=", a, b)


@pytest.mark.parametrize("value", [0.1, -3, 1e300, 5e-324, 2.0**63, np.inf, -np.inf, np.nan])
def test_numbers_survive_their_text(value):
    np.testing.assert_equal(Evaluator({}, 1)(parse(str(number(value)))), [value])
    assert parse(str(number(value))) == number(value)


def test_expressions_are_frozen():
    with pytest.raises(AttributeError):
        parse("x").label = "y"


def test_another_process_finds_an_unpickled_key_and_needs_no_parser_for_a_name():
    script = (
        "import pickle, sys; from heppr.expressions import parse;"
        "table = pickle.load(sys.stdin.buffer); print(table[parse('x')], 'lark' in sys.modules, table[parse('x+1')])"
    )
    table = pickle.dumps({parse("x"): 1, parse("x + 1"): 2})
    result = subprocess.run([sys.executable, "-c", script], input=table, capture_output=True, check=True)
    assert result.stdout.split() == [b"1", b"False", b"2"]


NESTED = {
    "brackets": lambda depth: "(" * depth + "x" + ")" * depth,
    "calls": lambda depth: "abs(0 + 1 * " * depth + "x" + ")" * depth,
    "indices": lambda depth: "j[" * depth + "x" + "]" * depth,
    "signs": lambda depth: "!" * (depth + 1) + "x",
    "choices": lambda depth: "x < 0 ? 0 : " * depth + "x",
    "powers": lambda depth: "x" + "**1" * (depth + 1),
}


def check_whole_life(expression, expected):
    assert pickle.loads(pickle.dumps(expression)) == copy.deepcopy(expression) == parse(str(expression)) == expression
    assert "y" in names(substitute(expression, {"x": parse("y")}))
    columns = {"x": np.ones(1), "j": Jagged(np.array([0, 2]), np.array([0, 1]))}
    assert Evaluator(columns, 1)(expression).tolist() == [expected]


@pytest.mark.parametrize("kind", NESTED)
def test_nesting_ends_at_200(kind):
    check_whole_life(parse(NESTED[kind](200)), kind != "signs")
    for depth in (201, 5000):
        with pytest.raises(ExpressionError, match="deeper than 200"):
            parse(NESTED[kind](depth))


@pytest.mark.parametrize(("term", "sign", "expected"), [("x", " + ", 3000), ("(x > 0)", " && ", True)])
def test_a_long_chain_is_not_nesting(term, sign, expected):
    check_whole_life(parse(sign.join([term] * 3000)), expected)


@pytest.mark.parametrize("text", ["x + " * 30_000 + "x", "x" * 100_001, "(0 < " * 50 + "x" + " < 1)" * 50], ids=len)
def test_length_is_limited(text):
    with pytest.raises(ExpressionError, match="longer than 100,000") as caught:
        parse(text)
    assert len(str(caught.value)) < 400


def expand(**aliases):
    return {name: str(body) for name, body in expand_aliases({k: parse(v) for k, v in aliases.items()}).items()}


def test_substitution_takes_one_step():
    assert substitute(parse("w * a / b"), {"w": parse("w * 1.1"), "a": parse("b"), "b": parse("a")}) == parse(
        "w * 1.1 * b / a"
    )


def test_aliases_use_each_other_and_their_own_branch():
    assert expand(c="b * pt", b="pt + 1", pt="pt / 2") == {
        "c": "(pt / 2 + 1) * (pt / 2)",
        "b": "pt / 2 + 1",
        "pt": "pt / 2",
    }


def test_a_cycle_is_named():
    with pytest.raises(ExpressionError, match="a -> b -> c -> a"):
        expand(a="b", b="c + 1", c="a", d="x")


def test_a_long_line_of_aliases():
    assert expand(**{f"a{i}": f"a{i + 1}" for i in range(3000)})["a0"] == "a3000"


@pytest.mark.parametrize(("body", "message"), [("{0} * {0}", "longer than"), ("abs({0})", "deeper than")])
def test_aliases_cannot_blow_up(body, message):
    with pytest.raises(ExpressionError, match=f"alias 'a.*{message}"):
        expand(**{f"a{i}": body.format(f"a{i + 1}") for i in range(250)})


LEAVES = ["f", "i", "u", "b", "j", "k", "jj", "js", "s", "o", "pi", "nan", "absent", "Entry$", "'a'", "`f`"]
LEAVES += ["0", "1", "2", "0.5", "1e999", "1e30", "18446744073709551615", "9223372036854775808"]
SIGNS = ["+", "-", "*", "/", "//", "%", "^", "**", "&", "|", "<<", ">>", "&&", "||", "==", "!=", "<", ">="]
NOISE = [*"()[],?:!~.'\"`$@=\\ \0\né²٣\ud800", "::", "not ", " if ", " else ", "0x", "e", "_", *SIGNS]


def random_text(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(LEAVES)
    parts = [random_text(rng, depth - 1) for _ in range(4)]
    name = rng.choice(list(FUNCTIONS))
    forms = ["({} # {})", "{} # {}", "-{}", "!{}", "~{}", "{}[{}]", "jj[{}][{}]", "jj[][{}]", "j[{}]", "({} ? {} : {})"]
    forms += [f"{name}({', '.join(['{}'] * FUNCTIONS[name].arguments)})"] * 4 + ["({} # {})"] * 3
    return rng.choice(forms).replace("#", rng.choice(SIGNS)).format(*parts)


def fuzz_columns():
    offsets = np.array([0, 2, 2, 3])
    return {
        "f": np.array([np.nan, -0.5, np.inf], np.float32),
        "i": np.array([-(2**63), -1, 0]),
        "u": np.array([2**64 - 1, 0, 1], np.uint64),
        "b": np.array([True, False, True]),
        "s": np.array([b"a", b"\xff", b""]),
        "o": np.array(["a", b"a", None], object),
        "j": Jagged(offsets, np.array([-128, 1, 0], np.int8)),
        "k": Jagged(np.array([0, 0, 1, 1]), np.array([1.5])),
        "js": Jagged(offsets, np.array(["a", "b", ""])),
        "jj": Jagged(offsets, Jagged(np.array([0, 0, 1, 4]), np.array([2**62 + 1, 1, 0, -3]))),
    }


@pytest.mark.parametrize("seed", range(4))
def test_any_text_gives_a_result_or_one_error(seed):
    rng, columns, results = random.Random(seed), fuzz_columns(), 0
    for _ in range(1000):
        text = random_text(rng, rng.randint(1, 3))
        while rng.random() < 0.25:
            place = rng.randrange(len(text) + 1)
            text = text[:place] + rng.choice(NOISE) + text[place + rng.randrange(3) :]
        try:
            expression = parse(text)
        except ExpressionError:
            continue
        assert parse(str(expression)) == expression
        assert expression.length == len(str(expression))
        for length in (3, 0):
            try:
                result = Evaluator({name: column[:length] for name, column in columns.items()}, length)(expression)
            except ExpressionError:
                continue
            assert len(result) == length, text
            results += 1
    assert results > 400


@pytest.mark.parametrize("text", ["np.max(pt, 1)", "numpy.min(pt, -1)", "np.argmax(pt, 1)"])
def test_numpys_axis_is_not_taken_for_a_second_value(text):
    with pytest.raises(ExpressionError, match="axis=1"):
        parse(text)
    assert len(parse(text.partition(".")[2]).arguments) == 2
