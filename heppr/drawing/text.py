"""Users' words and our numbers, as text that matplotlib draws as it is meant."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from heppr.columns import Floats
from heppr.metrics.names import METRICS
from heppr.report.rounding import Rounded
from heppr.report.table import Labelled

LINE_SPACING = 1.15

_DOLLAR = re.compile(r"(?<!\\)\$")
_ROOT_FUNCTION = re.compile(r"\b((?:Sum|Length|Max|Min|Alt)(?=\$\()|Entry)\$")
_PIECE = re.compile(r"\\\$|\$(?:\\\$|[^$])+\$|.")
_BRACKETS = re.compile(
    r"(?:(?<=[\s$~,;}])|(?=\[[^\]]*eV))(?:\[(?!\d+\])(?P<square>[^\[\]]+)\]|\((?P<round>[^()]+)\))(?P<in_maths>\$)?$"
)
_KNOWN_UNIT = re.compile(r"\b(?:[kMGT]?eV|[nμmc]m|[pnμm]s|m?rad|[fp]b)\b")
_PLURAL = re.compile(
    r"(?:(?P<kind>[^+,]*[^\s+,-])[ -])?"
    r"(?P<noun>jet|quark|gluon|lepton|electron|muon|tau|photon|pion|kaon|proton|track)s",
    re.IGNORECASE,
)
_MOST_LINES = 4


def literal(text: str) -> str:
    """Return text that is drawn as it is, whatever dollars it holds."""
    return text.replace("$", r"\$")


def markup(label: str) -> str:
    """Return a label that can be joined with others: only pairs of dollars, and not ROOT's, start maths."""
    if "\\" not in label:
        label = _ROOT_FUNCTION.sub(r"\1\\$", label)
    lines = label.split("\n")
    return "\n".join(_DOLLAR.sub(r"\\$", line) if len(_DOLLAR.findall(line)) % 2 else line for line in lines)


def label_of(item: Labelled) -> str:
    """Return the label of a process, score, variable or variation."""
    return marked_up(item.name, item.label)


def before_noun(label: str) -> str:
    """Return a class's label as it stands before a word such as "efficiency". Only a plural of particles changes.

    Examples
    --------
    >>> [before_noun(label) for label in ("$b$-jets", "Light jets", "Muons", "W + jets", "Higgs")]
    ['$b$-jet', 'Light-jet', 'Muon', 'W + jets', 'Higgs']
    """
    found = _PLURAL.fullmatch(label)
    if not found:
        return label
    kind = found["kind"]
    return f"{kind}-{found['noun']}" if kind and " " not in kind and found["noun"] == "jet" else label[:-1]


def marked_up(name: str, label: str) -> str:
    """Return a label as maths and text. A name that stands in for a label stays text."""
    return literal(label) if label == name else markup(label)


def group_label(name: str) -> str:
    """Return a group's name as its label. Any maths in it is set as maths, if it is valid."""
    return literal(name) if maths_fault(name) else markup(name)


def maths_fault(label: str) -> str | None:
    """Say why a label cannot be drawn, if so."""
    for line in markup(label).split("\n"):
        try:
            if _DOLLAR.search(line):
                MathTextParser("path").parse(line)
        except ValueError as error:
            return re.sub(r"^\w+Exception: |\s*\(at char.*", "", str(error).strip().splitlines()[-1])
        except RecursionError:
            return "It is nested too deeply"
    return None


def symbol(metric: str) -> str:
    """Return a metric's symbol, as maths."""
    return f"${METRICS[metric].latex}$"


def font_size(setting: Any) -> float:
    """Return one of matplotlib's font sizes, such as ``legend.fontsize``, in points."""
    return FontProperties(size=rcParams[setting]).get_size_in_points()


def size_of(ax: Axes) -> tuple[float, float]:
    """Return the width and height of axes, in points."""
    return ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi


def width_of(ax: Axes, text: str, size: Any, **font: Any) -> float:
    """Return the width of a text, in points."""
    probe = Text(text=text, fontsize=size, **font)
    probe.set_figure(ax.figure)
    return probe.get_window_extent().width * 72 / ax.figure.dpi


def wrapped(ax: Axes, text: str, size: Any, width: float) -> str:
    """Break a text into lines of at most that many points, never inside maths. It is cut off after four lines."""
    lines = []
    for line in text.split("\n"):
        rest, count = _PIECE.findall(line), 0
        while len(rest) > 1 and (whole := width_of(ax, "".join(rest), size)) > width:
            end = max(1, min(len(rest) - 1, int(1.2 * len(rest) * width / whole) + 2))
            while end > 1 and width_of(ax, "".join(rest[:end]), size) > width:
                end -= 1 + end // 25
            count += 1
            if count == _MOST_LINES:
                rest = [*rest[: max(end - 2, 1)], "…"]
                break
            breaks = [place for place in range(end // 3 + 1, end + 1) if rest[place] == " "]
            # A bracket and a factor are best kept whole.
            unbracketed = [at for at in breaks if rest[:at].count("(") <= rest[:at].count(")")]
            breaks = [at for at in unbracketed if rest[at - 1] != "×"] or breaks
            breaks = breaks or [place for place in range(end // 2 + 1, end + 1) if rest[place - 1] in "_/+-,.)"]
            end = breaks[-1] if breaks else end
            lines.append("".join(rest[:end]))
            rest = rest[end + 1 :] if rest[end] == " " else rest[end:]
        lines.append("".join(rest))
    return "\n".join(lines)


def number(value: float, digits: int = 3, *, zeros: bool = False) -> str:
    """Write a number with that many significant digits, but all before the point. `zeros` keeps trailing ones.

    Examples
    --------
    >>> number(1234.5), number(-0.012345), number(float("nan"))
    ('1234', '−0.0123', '–')
    """
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if value and not 1e-4 <= abs(value) < max(1e6, 10**digits):
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        factor = "" if float(mantissa) == 1 else rf"{float(mantissa):.{digits}g}{{\times}}"
        return rf"$\mathdefault{{{factor}10^{{{int(exponent)}}}}}$"
    style = f"#.{digits}g" if zeros else f".{digits}g"
    text = f"{value:.0f}" if abs(value) >= 10 ** (digits - 1) else format(value + 0.0, style)
    return text.removesuffix(".").replace("-", "−")


def typeset(rounded: Rounded, *, errors: bool = False) -> str:
    """Write a number with the digits that the tables give it, and with its `errors` if they are wanted."""
    shown = rounded if errors else replace(rounded, errors=(), limit=None)
    text = shown.text(
        asymmetric=r"$\mathdefault{{^{{{}}}_{{{}}}}}$", power=r"$\mathdefault{{{{\times}}10^{{{}}}}}$".format
    )
    return text.replace("-", "−")


def bin_width(width: float) -> str:
    """Write the bin width for a y title, if it is a short decimal, or else ``bin``."""
    return number(width) if math.isclose(float(f"{width:.{3 if width > 1 else 2}g}"), width, rel_tol=1e-4) else "bin"


def unit_of(label: str) -> str:
    r"""Return the unit in the brackets that end a label, or nothing. Round brackets count only around a known unit.

    Examples
    --------
    >>> unit_of("$m_{jj}$ [GeV]"), unit_of("$p_T$ (GeV/$c$)"), unit_of("pt[0]"), unit_of("mass (fitted)")
    ('GeV', 'GeV/$c$', '', '')
    """
    found = _BRACKETS.search(label.rstrip())
    if not found or not (found["square"] or _KNOWN_UNIT.search(found["round"])):
        return ""
    unit = (found["square"] or found["round"]).strip()
    return f"${unit}$" if found["in_maths"] else unit


def parameter_text(label: str | None, value: float) -> str:
    """Write a parameter's value after its name, and before the unit that ends its label.

    Examples
    --------
    >>> parameter_text("$m_X$ [GeV]", 500), parameter_text("Injected", 0.5), parameter_text(None, -2)
    ('$m_X$ = 500 GeV', 'Injected = 0.5', '−2')
    """
    name, written = markup(label or "").rstrip(), number(value, 6)
    if (unit := unit_of(name)) and not name.endswith("$"):
        name, written = _BRACKETS.sub("", name).rstrip(), f"{written} {unit}"
    return f"{name} = {written}" if name else written


def per_bin(what: str, edges: Sequence[float] | Floats, label: str = "") -> str:
    """Return the title of an axis of contents, which uneven bins have divided by their widths. `label` has the unit.

    Examples
    --------
    >>> per_bin("Events", [0, 50, 100], "$m$ [GeV]"), per_bin("Events", [0, 50, 200], "$m$ [GeV]")
    ('Events / 50 GeV', 'Events / GeV')
    """
    widths, unit = np.diff(edges), unit_of(label)
    if np.ptp(widths) >= 0.01 * widths.mean():
        return f"{what} / {f'({unit})' if '/' in unit else unit or 'unit'}"
    width = bin_width(widths.mean())
    if width == "1" and not unit:
        return what
    if width == "bin" or not unit:
        return f"{what} / {width}"
    return f"{what} / ({width} {unit})" if "/" in unit else f"{what} / {width} {unit}"


def exact(value: float) -> str:
    """Write a number with all its digits."""
    return repr(float(value)).removesuffix(".0").replace("-", "−")


def percent(share: float) -> str:
    """Write a share in per cent, with no rounding to nothing or to everything."""
    if 0 < abs(share) < 1e-4:
        return "< 0.01%"
    return number(100 * share, 4 if 0.99 < share < 1 else 3 if abs(share) >= 0.1 else 2) + "%"
