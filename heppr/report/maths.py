"""The part of TeX's mathematics that a label may bring into a table. Nothing in it can run or fail."""

import re
from functools import cache

from lark import Lark, LarkError, Token, Transformer

_LOWER = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi"
_NAMES = f"{_LOWER} psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega mu epsilon ell"
GREEK = {
    letter: "\\" + name for letter, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩµϵℓ", _NAMES.split(), strict=True)
}
_SIGN_NAMES = "surd int cdot times pm mp geq leq neq approx to infty ldots dagger ddagger"
SIGNS = {sign: "\\" + name for sign, name in zip("√∫·×±∓≥≤≠≈→∞…†‡", _SIGN_NAMES.split(), strict=True)}
SIGNS |= {"−": "-", "½": r"\frac{1}{2}", "°": r"{}^\circ", "⁺": "{}^+", "⁻": "{}^-", "⁰": "{}^0"}
SIGNS |= {"¹": "{}^1", "²": "{}^2", "³": "{}^3"}

_WORDS = (
    "varphi vartheta varrho varsigma varpi rightarrow leftarrow leftrightarrow Rightarrow longrightarrow ge le ne sim "
    "simeq equiv propto ll gg in prime ast star circ bullet oplus otimes perp parallel partial nabla hbar sum "
    "prod langle rangle vert mid dots cdots log ln exp sin cos tan tanh min max quad qquad"
)
_ONE_ARGUMENT = (
    "bar overline underline hat widehat tilde widetilde vec dot ddot sqrt mathrm mathit mathbf mathsf mathtt mathcal"
)
_SYMBOLS = [*_NAMES.split(), *_SIGN_NAMES.split(), *_WORDS.split()]
_GRAMMAR = rf"""
    start: scripts? (_atom scripts?)*
    scripts: lower upper? | upper lower?
    !lower: "_" argument
    !upper: "^" argument primes? | "'"+ ("^" argument)?
    !primes: "'"+
    argument: _atom
    _atom: group | command | font | sign | SYMBOL | CHARACTER
    !group: "{{" start "}}"
    command: UNARY argument | BINARY argument argument
    font: /\\(rm|it|bf|sf|tt|cal)(?![A-Za-z])/
    sign: /[{"".join(GREEK | SIGNS)}]/
    SYMBOL: /\\(({"|".join(_SYMBOLS)})(?![A-Za-z])|[,;:! %#&_{{}}|$])/
    UNARY: /\\({"|".join(_ONE_ARGUMENT.split())})(?![A-Za-z])(?!\s*\[)/
    BINARY: /\\frac(?![A-Za-z])/
    CHARACTER: /[A-Za-z0-9+\-*\/=<>|()\[\].,;:!?~]/
    %ignore " "
"""
# What matplotlib takes, but LaTeX only with more packages.
_PLAINER = {
    **dict.fromkeys((r"\text", r"\textrm", r"\operatorname", r"\mathregular", r"\mathdefault"), r"\mathrm"),
    **dict.fromkeys((r"\mathbb", r"\boldsymbol"), r"\mathbf"),
    r"\mathscr": r"\mathcal",
    r"\dfrac": r"\frac",
    r"\left": " ",
    r"\right": " ",
}
_LONGEST = 300


def safe_maths(source: str) -> str:
    r"""Return a formula as plain LaTeX takes it, or nothing if it is malformed or has a command that is not known.

    Examples
    --------
    >>> print(safe_maths(r"H \to \tau_\text{h}"))
    H\to\tau_{\mathrm{h}}
    >>> safe_maths("a_b_c"), safe_maths(r"\def\x{\x}\x")
    ('', '')
    """
    if len(source) > _LONGEST or source.count("{") > _LONGEST // 10:
        return ""
    source = re.sub(r"(?<=\\text\{)[^{}\\]*", lambda words: words[0].replace(" ", r"\ "), " ".join(source.split()))
    source = re.sub(r"\\([A-Za-z]+|.)", lambda command: _PLAINER.get(command[0], command[0]), source)
    try:
        return _Writer().transform(_parser().parse(source))
    except LarkError:
        return ""


class _Writer(Transformer[Token, str]):
    """Writes what was parsed, with the braces that matplotlib does without and LaTeX does not."""

    def __default__(self, rule: str, parts: list[str], meta: object) -> str:
        text = "".join(f"{part} " if re.fullmatch(r"\\[A-Za-z]+", part) else part for part in parts)
        text = re.sub(r"(?<=[A-Za-z]) (?![A-Za-z])", "", text)
        match rule:
            case "sign":
                return f"{{{(GREEK | SIGNS)[text]}}}"
            case "argument" if not text.startswith("{"):
                return f"{{{text}}}"
            # An empty group is the base that an index needs after a change of font, and a prime after an index.
            case "font":
                return text + "{}"
            case "primes":
                return "{}" + text
        return text


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")
