import pytest

from heppr.config import load_config
from heppr.config.document import MAX_BYTES
from heppr.errors import ConfigError

START = "signal: s.root\nbackground: b.root\n"
SMALLEST = START + "discriminants: bdt\n"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cut: ! flag", "YAML tag"),
        ("cut: !flag", "YAML tag"),
        ("cut: !flag && x>1", "YAML tag"),
        ("cut: !(a || b)", "YAML tag"),
        ("cut: !!python/name:math.pi x", "YAML tag"),
        ("cut: && x > 1", "YAML anchor"),
        ("cut: > 0.5", "single quotes"),
        ("cut: `a b` > 1", "single quotes"),
        ("weight: a ? b : c", "single quotes"),
        ("files: *.root", "YAML alias"),
        (r'plots: {text: "$\tau$"}', "single quotes"),
        (r'plots: {text: "$\nu$"}', "single quotes"),
        (r'plots: {text: "$\mu$"}', "single quotes"),
        (r'plots: {text: "$\Lambda$"}', "single quotes"),
        ("tree: #ff0000", "starts a comment"),
        ("cut: [max(x,y)]", "comma"),
        ("aliases: {a: max(x,y)}", "comma"),
        ("cut: [x[0]]", "single quotes"),
        ("cut: [a, b", "Close each"),
        ("cut: 'a", "not closed"),
        ("\tcut: a", "tabs"),
        ("cut:\N{NO-BREAK SPACE}a", "no-break space"),
        ("cut:a", "space is missing"),
        ("cut a", "': '"),
        ("signal: t.root", "repeated from line 1"),
        ("<<: 5", "merges"),
        ("[a]: 5", "A key must be text"),
        ("--- {a: 1}", "second YAML document"),
    ],
)
def test_trap_is_refused_with_a_hint(refusal, line, expected):
    message = refusal(f"{SMALLEST}{line}\nluminosity: 1\n".encode())
    assert "job.yaml, line 4: " in message
    assert expected in message


@pytest.mark.parametrize("text", ["010", "no", "1.10", "1e3", "2018-01-01", "0x1F", "true"])
def test_text_keeps_its_spelling(load, text):
    assert load(f"{START}discriminants: {{name: {text}, expression: x}}").discriminants[0].name == text


@pytest.mark.parametrize(("text", "number"), [("1e-3", 0.001), ("010", 10), ("1_000", 1000), (".5", 0.5), ("+2.", 2)])
def test_numbers(load, text, number):
    assert load(f"{SMALLEST}luminosity: {text}").luminosity == number


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_windows(load, encoding):
    text = f"---\n{SMALLEST}plots: {{text: µ}}\ncut: >\n  a &&\n  b\n---\n".replace("\n", "\r\n")
    config = load(text.encode(encoding))
    assert (config.plots.text, config.signal[0].cuts) == ("µ", ("a && b",))


def test_other_encodings_are_refused(refusal):
    assert "line 4: This is not UTF-8" in refusal(f"{SMALLEST}plots: {{text: µ}}".encode("latin-1"))


def test_anchors_and_merges(load):
    config = load(
        """
        signal: &first {name: a, files: f.root, cut: &cut x > 1, scale: 2}
        background: [{name: b, <<: *first, scale: 3}, {<<: [{name: c}, *first], weight: *cut}]
        discriminants: bdt
        """
    )
    assert [(sample.name, sample.scale, sample.weight) for sample in config.background] == [
        ("b", 3, None),
        ("c", 2, "x > 1"),
    ]


def test_limits(refusal):
    laughs = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 15))
    assert "expands to more than" in refusal(laughs)
    assert "expands to more than" in refusal(f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 1001}]")
    assert "larger than" in refusal(b"#" * (MAX_BYTES + 1))
    assert "nested deeper" in refusal("a: " + "[" * 100_000)
    assert "holds itself" in refusal("a: &a [*a]")
    assert "holds itself" in refusal("a: &a {<<: *a}")
    assert "At most 500" in refusal(f"{START}discriminants: [{'x, ' * 501}]")


def test_limits_from_python():
    circular = {}
    circular["signal"] = circular
    for source in (circular, {"files": range(10**12)}):
        with pytest.raises(ConfigError, match=r"holds itself|expands to more than"):
            load_config(source)


def test_missing_space_in_the_first_key(refusal):
    assert "line 1: A space is missing after the colon" in refusal(SMALLEST.replace(": ", ":", 1))


@pytest.mark.parametrize(("text", "value"), [("true", True), ("False", False), ("signal", "signal")])
def test_a_stacked_signal_is_a_switch_or_a_name(load, text, value):
    config = load(f"{SMALLEST}observed: data.root\nagreement: {{stack_signal: {text}}}")
    assert config.agreement.stack_signal == value
