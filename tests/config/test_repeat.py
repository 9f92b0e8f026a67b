import numpy as np
import pytest

from heppr.config import load_config
from heppr.errors import ConfigError

REST = "background: b.root\ndiscriminants: bdt\n"
SMALLEST = {"signal": "s.root", "background": "b.root", "discriminants": "bdt"}


def test_each_equals_the_items_written_by_hand(load, studies):
    config = load(studies["search"])
    assert [(sample.name, sample.group, sample.files, sample.parameter, sample.label) for sample in config.signal] == [
        (f"m{mass}_{year}", f"m{mass}", (f"sig/m{mass}_{year}.root",), mass, f"$m_{{X}} = {mass}$, $Z_{{{year}}}$")
        for mass in (300, 500)
        for year in (2017, 2018)
    ]
    assert [(sample.name, sample.files, sample.cross_section) for sample in config.background] == [
        ("dy", ("dy.root",), None),
        ("tt", ("a.root", "b.root"), 830),
        ("tW", ("c.root",), 70),
    ]
    assert [variation.up for variation in config.variations[2:]] == [{"pt": "1.02 * pt"}, {"m_jj": "1.02 * m_jj"}]
    assert "each" not in str(config.to_json())


def test_rows_are_crossed_with_other_names_and_may_have_spare_columns():
    each = {"rows": [{"m": 1, "spare": 0}, {"m": 2.5, "spare": 0}], "year": np.array([17, 18])}
    source = SMALLEST | {"signal": {"files": "m{m}_{year}.root", "each": each}}
    assert [sample.name for sample in load_config(source).signal] == ["m1_17", "m1_18", "m2.5_17", "m2.5_18"]
    assert source["signal"]["each"] is each


def test_values_keep_their_spelling_and_are_not_replaced_again(load):
    config = load("signal: {name: '{a}_{b}', files: s.root, each: {a: [010, 1.10], b: '{a}'}}\n" + REST)
    assert [sample.name for sample in config.signal] == ["010_{a}", "1.10_{a}"]


def test_arrays_are_shared_between_copies():
    data = {"{m}": np.zeros(3)}
    config = load_config(SMALLEST | {"observed": {"name": "d{m}", "data": data, "each": {"m": [1, 2]}}})
    assert [sample.data is data for sample in config.observed] == [True, True]


def test_mistakes_keep_the_line_and_position_that_were_written(refusal):
    message = refusal(
        """
        signal: s.root
        background:
          - files: '{name}.root'
            each: {name: [a, b, c]}
            wieght: w
          - files: d.root
            cut: x >
        discriminants: bdt
        """
    )
    assert "has 2 mistakes" in message
    assert "line 5: background[0].wieght: Unknown key" in message
    assert "line 7: background[1].cut: " in message


@pytest.mark.parametrize(
    "line", ["parameter: {mass}", "label: {mass} GeV", "label: {mass}_x", "cut: [a, m == {mass}]", "cut: [{mass}]"]
)
def test_unquoted_braces_get_one_hint(refusal, line):
    message = refusal(f"signal:\n  files: m{{mass}}.root\n  {line}\n  each: {{mass: [1, 2]}}\n{REST}")
    assert message.startswith("job.yaml, line 3: ")
    assert "as in '{mass}'" in message


@pytest.mark.parametrize(
    ("each", "expected"),
    [
        ("m", "Expected names with their values"),
        ("{m: []}", "'m' has no values"),
        ("[1, 2]", "Row 1 has no names"),
        ("[{m: 1, x: 1}, {m: 2}]", "Only one of rows 1 and 2 has 'x'"),
        ("{m: [1], year: [1, 2]}", "No value holds '{year}'"),
        ("[{x: 1}]", "No value holds '{x}'"),
        ("{m: [[1, 2]]}", "cannot be a list"),
        ("{m: [1], 2: [1]}", "'2' is not a name"),
        ("{m: [1], rows: [{m: 2}]}", "both in the rows and beside them"),
    ],
)
def test_faulty_each(refusal, each, expected):
    message = refusal(f"signal:\n  files: m{{m}}.root\n  each: {each}\n{REST}")
    assert message.startswith("job.yaml, line 3: signal.each: ")
    assert expected in message


@pytest.mark.parametrize(
    ("signal", "expected"),
    [
        ({"files": "{a}", "each": {name: range(1000) for name in "abcdefgh"}}, "At most 2000"),
        ({"files": ["{a}"] * 1000, "each": {"a": range(1000)}}, "expands to more than"),
        ({"files": "{a}" * 100_000, "each": {"a": "x" * 100_000}}, "expands to more than"),
    ],
)
def test_expansion_past_the_limits_is_refused(signal, expected):
    with pytest.raises(ConfigError, match=expected):
        load_config(SMALLEST | {"signal": signal})
