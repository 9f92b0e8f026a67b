"""The part of TeX's mathematics that a label may bring into a table. Nothing in it can run or fail."""

import re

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
_ARGUMENTS = (
    dict.fromkeys(
        [*GREEK.values(), *("\\" + name for name in [*f"{_SIGN_NAMES} {_WORDS}".split(), *",;:! %#&_{}|$"])], 0
    )
    | dict.fromkeys(("\\" + name for name in _ONE_ARGUMENT.split()), 1)
    | {r"\frac": 2}
)
_FONTS = (r"\rm", r"\it", r"\bf", r"\sf", r"\tt", r"\cal")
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


def safe_maths(source: str) -> str:
    r"""Return a formula as plain LaTeX takes it, or nothing if it is malformed or has a command that is not known.

    Examples
    --------
    >>> print(safe_maths(r"H \to \tau_\text{h}"))
    H \to \tau_{\mathrm{h}}
    >>> safe_maths("a_b_c"), safe_maths(r"\def\x{\x}\x")
    ('', '')
    """
    if len(source) > _LONGEST or source.count("{") > _LONGEST // 10:
        return ""
    source = re.sub(r"(?<=\\text\{)[^{}\\]*", lambda words: words[0].replace(" ", r"\ "), source)
    tokens = re.findall(r"\\[A-Za-z]+|\\.|.", " ".join(source.split()) + "}")
    remaining = [_PLAINER.get(token, token) for token in reversed(tokens)]
    try:
        formula = _group(remaining)
    except (ValueError, IndexError):
        return ""
    return "" if remaining else formula


def _group(tokens: list[str]) -> str:
    """Take the tokens up to a closing brace, from the end of the list."""
    parts: list[str] = []
    scripts: set[str] = set()
    while (token := tokens.pop()) != "}":
        if token in ("^", "_", "'"):
            # Both a second index and a prime beside one can be errors, which an empty base prevents.
            position = "_" if token == "_" else "^"
            if position in scripts and token != "'" and parts[-1] != "'":
                raise ValueError(token)
            parts.append("{}" * (position in scripts) + token + ("" if token == "'" else _argument(tokens)))
            scripts = {position} if position in scripts else scripts | {position}
        else:
            parts.append(_atom(token, tokens))
            scripts = scripts if not token.strip() else set()
    return "".join(parts)


def _argument(tokens: list[str]) -> str:
    while not (token := tokens.pop()).strip():
        pass
    atom = _atom(token, tokens)
    return atom if token == "{" else f"{{{atom}}}"


def _atom(token: str, tokens: list[str]) -> str:
    if token == "{":
        return f"{{{_group(tokens)}}}"
    if token in _FONTS:
        # A change of font is no base for an index.
        return token + "{}"
    if token in _ARGUMENTS and (token, tokens[-1]) != (r"\sqrt", "["):
        return token + "".join(_argument(tokens) for _ in range(_ARGUMENTS[token]))
    if token in GREEK or token in SIGNS:
        return f"{{{(GREEK | SIGNS)[token]}}}"
    if not token:
        return " "
    if re.fullmatch(r"[A-Za-z0-9 +\-*/=<>|()\[\].,;:!?~]", token):
        return token
    raise ValueError(token)
