import math
import operator
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest

from heppr.columns import Jagged
from heppr.errors import ExpressionError
from heppr.expressions import Evaluator, as_cut, as_score, conjunction, parse

NAN = math.nan
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def column(rows, dtype=None):
    """A read-only column, so that an evaluator that wrote to its input would fail."""
    if rows and isinstance(rows[0], list):
        offsets = np.cumsum([0, *map(len, rows)])
        return Jagged(offsets, column([item for row in rows for item in row], dtype))
    values = np.array(rows, dtype)
    values.flags.writeable = False
    return values


def as_rows(values):
    if isinstance(values, Jagged):
        content = as_rows(values.content)
        return [content[start:stop] for start, stop in pairwise(values.offsets)]
    return values.tolist()


def evaluate(text, **columns):
    columns = {name: column(rows) if isinstance(rows, list) else rows for name, rows in columns.items()}
    return as_rows(Evaluator(columns, len(next(iter(columns.values()), [0])))(parse(text)))


def at(items, position):
    return items[position] if 0 <= position < len(items) else NAN


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(7)
    rows = []
    for _ in range(200):
        jets, partons = rng.integers(0, 4, 2)
        rows.append(
            {
                "x": float(np.float32(rng.normal())),
                "n": int(jets),
                "pt": rng.exponential(30, jets).astype(np.float32).tolist(),
                "match": rng.integers(-1, 4, jets).tolist(),
                "gen": rng.exponential(30, partons).tolist(),
                "hits": [rng.integers(0, 9, rng.integers(0, 3)).tolist() for _ in range(jets)],
            }
        )
    types = {"x": np.float32, "n": np.uint32, "pt": np.float32, "match": np.int16, "gen": float, "hits": np.uint8}
    return rows, {name: column([row[name] for row in rows], dtype) for name, dtype in types.items()}


LOOPS = {
    "x * x / 3 - n": lambda x, n, **_: x * x / 3 - n,
    "n - 2": lambda n, **_: n - 2,
    "-n": lambda n, **_: -float(n),
    "(n > 0) + (n > 1)": lambda n, **_: (n > 0) + (n > 1),
    "0 < n < 2": lambda n, **_: 0 < n < 2,
    "max(x, 0.1, n)": lambda x, n, **_: max(x, 0.1, n),
    "n ? x : 0.1": lambda x, n, **_: x if n else 0.1,
    "pt * x": lambda pt, x, **_: [p * x for p in pt],
    "n > 1 && pt > 20": lambda pt, n, **_: [n > 1 and p > 20 for p in pt],
    "pt[1]": lambda pt, **_: at(pt, 1),
    "pt[-1]": lambda pt, **_: at(pt, len(pt) - 1),
    "pt[n - 1]": lambda pt, n, **_: at(pt, n - 1),
    "n == 0 || pt[0] > 25": lambda pt, n, **_: n == 0 or pt[0] > 25,
    "!(pt[0] > 25)": lambda pt, **_: not (pt and pt[0] > 25),
    "gen[int(match)] / pt": lambda gen, match, pt, **_: [at(gen, m) / p for m, p in zip(match, pt, strict=True)],
    "gen[match[0]]": lambda gen, match, **_: at(gen, at(match, 0)),
    "(gen[int(match)])[0]": lambda gen, match, **_: at([at(gen, m) for m in match], 0),
    "Alt$(gen[int(match)], -1)": lambda gen, match, **_: [gen[m] if 0 <= m < len(gen) else -1 for m in match],
    "Alt$(pt[1] > 25, 1)": lambda pt, **_: pt[1] > 25 if len(pt) > 1 else True,
    "Sum$(pt > 20)": lambda pt, **_: sum(p > 20 for p in pt),
    "pt / Sum$(pt)": lambda pt, **_: [p / sum(pt) for p in pt],
    "Max$(-pt) + Min$(gen)": lambda pt, gen, **_: -min(pt, default=0) + min(gen, default=0),
    "MinIf$(pt, pt > 20)": lambda pt, **_: min((p for p in pt if p > 20), default=0),
    "MaxIf$(-pt, x > 0)": lambda pt, x, **_: -min(pt, default=0) * (x > 0) + 0.0,
    "hits[0]": lambda hits, **_: hits[0] if hits else [],
    "hits[1][1]": lambda hits, **_: at(hits[1], 1) if len(hits) > 1 else NAN,
    "hits[][0]": lambda hits, **_: [at(row, 0) for row in hits],
    "hits[][match]": lambda hits, match, **_: [at(row, m) for row, m in zip(hits, match, strict=True)],
    "hits[int(match)][0]": lambda hits, match, **_: [at(hits[m], 0) if 0 <= m < len(hits) else NAN for m in match],
    "x + hits * pt": lambda hits, pt, x, **_: [[x + h * p for h in row] for row, p in zip(hits, pt, strict=True)],
    "Length$(pt[2])": lambda pt, **_: len(pt[2:3]),
    "Length$(pt[1] * gen > 5)": lambda pt, gen, **_: len(pt[1:2]) * len(gen),
    "Length$(hits[][1])": lambda hits, **_: sum(len(row) > 1 for row in hits),
    "Sum$(hits[][1]) + Max$(-pt[1])": lambda hits, pt, **_: sum(sum(row[1:2]) for row in hits) - sum(pt[1:2]),
    "Sum$(n == 0 || gen < pt[0])": lambda gen, pt, **_: sum(not pt or value < pt[0] for value in gen),
    "Sum$(hits)": lambda hits, **_: sum(map(sum, hits)),
    "Length$(hits) * 10 + len(hits)": lambda hits, **_: sum(map(len, hits)) * 10 + len(hits),
}


@pytest.mark.parametrize("text", LOOPS)
def test_against_a_loop_over_events(events, text):
    rows, columns = events
    np.testing.assert_equal(evaluate(text, **columns), [LOOPS[text](**row) for row in rows])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u1", "i4", "u4", "i8", "u8", "?"])
def test_comparisons_with_constants_give_the_float64_answer(dtype):
    constants = [0, 1, -1, 0.7, 0.2219, -0.7, 2.5, 127.5, 300, 2**24 + 1, 2**31, 1e-50, -1e-50, 1e300, -1e300]
    with np.errstate(all="ignore"):
        values = np.array(constants).astype(dtype)
        if values.dtype.kind == "f":
            infinity = values.dtype.type(np.inf)
            neighbours = [np.nextafter(values, infinity), np.nextafter(values, -infinity)]
            values = np.concatenate([values, *neighbours, np.array([NAN, np.inf, -np.inf], dtype)])
        elif values.dtype.kind != "b":
            values = np.append(values, np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype))
    forms = {"x": float, "abs(x)": abs, "-x": operator.neg, "max(x, 0.7)": lambda x: max(x, 0.7)}
    for form, function in forms.items():
        exact = [function(float(value)) for value in values]
        for constant in [*constants, math.inf, NAN]:
            for sign, compare in COMPARISONS.items():
                assert evaluate(f"{form} {sign} {constant}", x=values) == [compare(x, constant) for x in exact]
                assert evaluate(f"{constant} {sign} {form}", x=values) == [compare(constant, x) for x in exact]


def test_a_float32_cut_makes_no_float64_copy():
    values, cut = np.ones(100_000, np.float32), parse("x > 0.7 && abs(x) < 2.4")
    assert peak_memory(Evaluator({"x": values}, len(values)), cut) < 2 * values.nbytes


def test_a_long_sum_does_not_keep_every_partial_sum():
    values, total = np.ones(20_000), parse(" + ".join(f"x * {i}" for i in range(500)))
    assert peak_memory(Evaluator({"x": values}, len(values)), total) < 20 * values.nbytes


def peak_memory(evaluator, expression):
    tracemalloc.start()
    try:
        evaluator(expression)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_narrow_types_neither_wrap_nor_round():
    assert evaluate("x * x", x=column([200], np.uint8)) == [40_000]
    assert evaluate("Sum$(x)", x=column([[2.0**24, 1, 1]], np.float32)) == [2**24 + 2]
    assert evaluate("x == n", x=column([2.0**24], np.float32), n=column([2**24 + 1], np.int32)) == [False]
    assert evaluate("x * w", x=[[1, 1, 1]] * 3, w=[1, 2, 3]) == [[1] * 3, [2] * 3, [3] * 3]


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_large_integers_stay_exact(dtype):
    values = [2**62 + step for step in range(8)]
    columns = {"event": column(values, dtype), "other": column([2**62] * 8, np.int64), "five": column([5] * 8)}
    assert evaluate("event % 5", **columns) == [value % 5 for value in values]
    assert evaluate("event % five", **columns) == [value % 5 for value in values]
    assert evaluate("(event >> 1) & 3", **columns) == [(value >> 1) & 3 for value in values]
    assert evaluate("event | 1 << 2", **columns) == [value | 4 for value in values]
    assert evaluate(f"event == {2**62 + 1}", **columns) == [value == 2**62 + 1 for value in values]
    assert evaluate("event == other", **columns) == [value == 2**62 for value in values]


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="no float that holds 64-bit integers")
@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_large_integers_stay_exact_in_arithmetic_and_order(dtype):
    first = 2**62
    values = [*range(first, first + 12), 2**53 + 1, 2**63 - 1, 7]
    forms = {
        "(event + 1) % 5": lambda event: (event + 1) % 5,
        "event - 2**62": lambda event: event - first,
        "-event": lambda event: -event,
        "event // 10 % 7": lambda event: event // 10 % 7,
        "mod(round(event) - 1 + 1, 3)": lambda event: event % 3,
        f"event > {first + 3}": lambda event: event > first + 3,
        "event < 2**62 + 3": lambda event: event < first + 3,
        "event <= 2**62": lambda event: event <= first,
        "max(event, 0.5) % 2": lambda event: event % 2,
        "(run * 10_000_000_001 + 1) % 10": lambda _: 2,
    }
    for text, form in forms.items():
        # Alone or among others, an entry has the same value.
        for events in (values, *([value] for value in values)):
            results = evaluate(text, event=column(events, dtype), run=column([4_000_001] * len(events), np.uint32))
            assert [int(result) for result in results] == [form(event) for event in events], text
    assert evaluate("Max$(event) % 10 + MinIf$(event, event > 7) % 10", event=column([values], dtype)) == [7 + 3]
    assert evaluate("event / 10 == 0.7", event=column(values, dtype))[-1]
    assert Evaluator({"event": column(values[:12], dtype)}, 12)(parse("event - 2**62")).dtype == np.float64


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="no float that holds 64-bit integers")
def test_large_integers_stay_exact_beside_missing_ones():
    bits = column([[2**62 + 1], []])
    np.testing.assert_equal(evaluate("bits[0] & 1", bits=bits), [1, NAN])
    np.testing.assert_equal(evaluate("Alt$(bits[0], 0) % 2", bits=bits), [1, 0])
    assert evaluate(f"bits[0] == {2**62}", bits=bits) == [False, False]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[(text, NAN) for text in ("sqrt(-1)", "0 / 0", "5 % 0", "nan & 1", "max(1, nan)", "argmax(nan, nan)")],
        *[("1 / 0", math.inf), ("log(0)", -math.inf), ("2**3**2", 512), ("-2^2", -4), ("1 / 2", 0.5)],
        *[("-7 % 3", -1), ("5.5 % 2", 1), ("np.mod(-7, 3)", 2), ("fmod(5.5, 2)", 1.5), ("-7 // 2", -4)],
        *[("round(2.5)", 3), ("np.round(2.5)", 2), ("sign(0)", 1), ("np.sign(0)", 0), ("TMath::Sign(2, -1)", -2)],
        *[("argmax(1, 3, 3)", 1), ("argmax(nan, -inf)", 1), ("argmax(1, nan, 0)", 0), ("fmax(1, nan)", 1)],
        *[("nan || 0", False), ("!nan", True), ("nan != 1", True), ("nan ? 1 : 2", 2), ("kTRUE && True", True)],
        *[("deltaPhi(3, -3)", 6 - math.tau), ("deltaR(1, 3, 0, -3)", math.hypot(1, 6 - math.tau))],
        *[("logit(sigmoid(0.3))", 0.3), ("sigmoid(-1000)", 0), ("clip(5, 0, 2)", 2), ("erf(0.3)", math.erf(0.3))],
    ],
)
def test_constant_expressions(text, expected):
    values = Evaluator({}, 2)(parse(text))
    assert values.dtype == (bool if isinstance(expected, bool) else float)
    assert values.tolist() == pytest.approx([expected] * 2, nan_ok=True)


def test_argmax_of_columns():
    np.testing.assert_equal(
        evaluate("argmax(a, b, 0 * a)", a=[1, NAN, NAN, -1], b=[1, -1, NAN, -2]), [0.0, 1.0, NAN, 2.0]
    )


def test_a_stored_nan_is_an_element():
    np.testing.assert_equal(evaluate("Length$(pt[0]) + Length$(name[0])", pt=[[NAN], []], name=[["a"], []]), [2, 0])
    np.testing.assert_equal(evaluate("Sum$(pt[0])", pt=[[NAN], []]), [NAN, 0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Max$(logit)", [-3, NAN, -5]),
        ("-Min$(logit) + n", [6, NAN, 6]),
        ("MaxIf$(logit, logit < -4)", [NAN, NAN, -5]),
        ("MinIf$(logit, n != 1)", [-4, NAN, NAN]),
        ("Max$(logit[1])", [-4, NAN, NAN]),
        ("Alt$(Max$(logit), -99)", [-3, -99, -5]),
        ("Max$(logit) > -1 ? 1 : 2", [2, 1, 2]),
        ("Sum$(logit) + Max$(logit < 0)", [-6, 0, -4]),
    ],
)
def test_the_extreme_of_no_objects_is_no_score(text, expected):
    np.testing.assert_equal(evaluate(str(as_score(parse(text))), logit=[[-3, -4], [], [-5]], n=[2, 0, 1]), expected)


def test_a_column_wins_over_a_constant():
    assert evaluate("pi + tau", pi=[1], tau=[2]) == [3]
    with pytest.raises(ExpressionError, match="no column 'tau'"):
        evaluate("tau > 0.3")


def test_names_and_shared_parts_are_not_copied():
    x = column([1.0], np.float32)
    evaluator = Evaluator({"x": x}, 1)
    assert evaluator(parse("x")) is x
    part = evaluator(parse("x + 1"))
    assert evaluator(parse("2 * (x + 1)")).tolist() == [4]
    assert evaluator(parse("(x+1)")) is part


def test_entry_counts_from_the_first():
    evaluator = Evaluator({}, 3, start=10, offset=100)
    assert evaluator(parse("Entry$")).tolist() == [110, 111, 112]
    assert evaluator(parse("LocalEntry$")).tolist() == [10, 11, 12]


@pytest.mark.parametrize(
    "text",
    [
        np.array(["Signal", "Sig", "τ"]),
        np.array([b"Signal", b"Sig", "τ".encode()]),
        np.array(["Signal", "Sig", "τ"], object),
        np.array([b"Signal", None, "τ".encode()], object),
    ],
)
def test_text(text):
    assert evaluate('name == "Signal"', name=text) == [True, False, False]
    assert evaluate("'τ' != name", name=text) == [True, True, False]
    assert evaluate("name == other", name=text, other=["Signal", "", "τ"]) == [True, False, True]
    assert evaluate("names[0] == 'τ'", names=Jagged(np.array([0, 2, 3, 3]), text)) == [False, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 * (jet + muon)", "'jet' and 'muon' are lists of different lengths in entry 1"),
        ("x[0]", "only a list can be indexed"),
        ("jet[0][0]", "more indices than dimensions"),
        ("name + 1", "name is text"),
        ("name == 1", "Text is compared with a number"),
        ("name < 'a'", "only be compared with =="),
        ("good ^ good", "exclusive or"),
        ("x & ~4", "does not flip bits"),
        ("Jet", "Did you mean 'jet'"),
    ],
)
def test_meaningless_expressions(text, message):
    with pytest.raises(ExpressionError, match=message):
        evaluate(text, x=[1, 2, 3], jet=[[1], [2], []], muon=[[1], [], [2]], name=["a"] * 3, good=[True] * 3)


def test_flags_are_cuts_and_nan_fails():
    cut = parse("x")
    assert as_cut(np.array([0, 1, NAN]), cut).tolist() == [False, True, False]
    assert as_cut(np.array([0, 1], np.int8), cut).dtype == bool
    assert evaluate("~x", x=[0, 1]) == [True, False]


@pytest.mark.parametrize("values", [[0, 0.5], [2], [-1], [math.inf], ["a"]])
def test_a_weight_is_not_a_cut(values):
    with pytest.raises(ExpressionError, match=r"w \* \(pt > 20\)': A cut must be true or false"):
        as_cut(np.array(values), parse("w*(pt>20)"))


def test_joining_cuts_does_not_hide_a_weight():
    cut = conjunction(parse("w * (pt > 20)"), parse("pt < 50"))
    assert evaluate(str(cut), w=[1, 1], pt=[30, 60]) == [True, False]
    with pytest.raises(ExpressionError, match="take as a weight"):
        evaluate(str(cut), w=[0.5], pt=[30])


@pytest.mark.parametrize(
    "text",
    [
        "(x > 1) + (y > 1)",
        "(x > 1) + (y > 1) - 2",
        "-((x > 1) + (y > 1))",
        "x + y",
        "x + y + x",
        "(x + (y > 1)) * 300",
        "((x > 1) + (y > 1)) / 4",
        "(x + y) ** 2",
        " + ".join(["(x > 1)"] * 40 + ["y"]),
    ],
)
def test_sums_of_conditions_and_bytes_do_not_wrap_around(text):
    x, y = [0, 2, 255, 255], [0, 0, 1, 255]
    expected = [eval(text, {"x": first, "y": second}) for first, second in zip(x, y, strict=True)]
    assert evaluate(text, x=column(x, np.uint8), y=column(y, np.uint8)) == expected
