"""The part of TeX's mathematics that a label may bring into a table. Nothing in it can run or fail."""

import re
from string import ascii_letters, digits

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
_SYMBOLS = [*_NAMES.split(), *_SIGN_NAMES.split(), *_WORDS.split(), *",;:! %#&_{}|$"]
# What each token is, as one letter: an atom, a command of 1 or 2 arguments, or itself. And how it is written.
_TOKENS = {
    **{character: ("a", character) for character in ascii_letters + digits + "+-*/=<>|()[].,;:!?~"},
    **{character: (character, character) for character in "{}^_'"},
    **{sign: ("a", f"{{{latex}}}") for sign, latex in (GREEK | SIGNS).items()},
    **{f"\\{name}": ("a", f"\\{name} " if name.isalpha() else f"\\{name}") for name in _SYMBOLS},
    # An index needs a base after a change of font.
    **{f"\\{name}": ("a", f"\\{name}{{}}") for name in ("rm", "it", "bf", "sf", "tt", "cal")},
    **{f"\\{name}": ("1", f"\\{name}") for name in _ONE_ARGUMENT.split()},
    r"\frac": ("2", r"\frac"),
}
# Atoms, each with at most one lower and one upper index.
_INDICES = "(?:l(?:u|'+u?)?|(?:u|'+u?)l?)?"
_FORMULA = f"{_INDICES}(?:a{_INDICES})*"
_PART = rf"(?P<a>1a|2aa|\{{{_FORMULA}\}})|(?P<l>_a)|(?P<u>\^a'*)"
# What matplotlib takes, but LaTeX only with more packages.
_PLAINER = {
    **dict.fromkeys((r"\text", r"\textrm", r"\operatorname", r"\mathregular", r"\mathdefault"), r"\mathrm"),
    **dict.fromkeys((r"\mathbb", r"\boldsymbol"), r"\mathbf"),
    r"\mathscr": r"\mathcal",
    r"\dfrac": r"\frac",
    r"\left": "",
    r"\right": "",
}
_LONGEST = 300


def _as_argument(token: str) -> str:
    """matplotlib does without the braces of an argument, and takes a prime after an index. LaTeX does not."""
    if token == "'":
        return "{}'"
    return token if token.startswith("{") else f"{{{token}}}"


def safe_maths(source: str) -> str:
    r"""Return a formula as plain LaTeX takes it, or nothing if it is malformed or has a command that is not known.

    Examples
    --------
    >>> print(safe_maths(r"H \to \tau_\text{h}"))
    H\to\tau_{\mathrm{h}}
    >>> safe_maths("a_b_c"), safe_maths(r"\def\x{\x}\x")
    ('', '')
    """
    if len(source) > _LONGEST or source.count("{") > _LONGEST // 10 or re.search(r"\\sqrt\s*\[", source):
        return ""
    source = re.sub(r"(?<=\\text\{)[^{}\\]*", lambda words: words[0].replace(" ", r"\ "), " ".join(source.split()))
    tokens = [_PLAINER.get(token, token) for token in re.findall(r"\\[A-Za-z]+|\\.|\S", source)]
    known = [_TOKENS.get(token, ("?", "")) for token in tokens if token]
    kinds, texts = "".join(kind for kind, _ in known), [text for _, text in known]
    while part := re.search(_PART, kinds):
        first, *rest = texts[part.start() : part.end()]
        if first != "{":
            rest = [_as_argument(token) for token in rest]
        texts[part.start() : part.end()] = [first + "".join(rest)]
        kinds = f"{kinds[: part.start()]}{part.lastgroup}{kinds[part.end() :]}"
    return re.sub(r"(?<=[A-Za-z]) (?![A-Za-z])", "", "".join(texts)) if re.fullmatch(_FORMULA, kinds) else ""
