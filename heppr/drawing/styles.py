"""The experiments' styles: mplhep's, brought to one size and mended where they fail in print."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import mplhep
from cycler import cycler

from heppr.config.plots import Plots
from heppr.drawing.fonts import sans_serif
from heppr.drawing.frame import validated
from heppr.drawing.pen import COLORS
from heppr.errors import ConfigError, suggest

_MPLHEP = {"default": "ROOT", "LHCb": "LHCb2", "Belle II": "ROOT"}
_SIZES = {"default": (7.0, 5.8), "CMS": (6.8, 6.6), "DUNE": (6.8, 6.4)}
_LANDSCAPE = (7.4, 5.7)
LENGTHS = {
    "font.size": 15, "axes.labelsize": 17, "legend.fontsize": 13, "legend.title_fontsize": 13, "axes.titlesize": 17,
    "axes.linewidth": 1.2, "axes.labelpad": 6, "lines.linewidth": 2, "lines.markersize": 6, "patch.linewidth": 1,
    "lines.markeredgewidth": 1.2, "hatch.linewidth": 0.7, "grid.linewidth": 0.6,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {
            "labelsize": 15, "major.size": 9, "minor.size": 4.5, "major.width": 1.1, "minor.width": 0.8,
            "major.pad": 9 if axis == "x" else 5, "minor.pad": 6,
        }.items()
    },
}  # fmt: skip
_COMMON = {
    "axes.prop_cycle": cycler(color=COLORS), "axes.unicode_minus": True, "axes.autolimit_mode": "data",
    "axes.axisbelow": "line", "grid.color": "0.85", "grid.linestyle": "-",
    "errorbar.capsize": 0, "figure.autolayout": False, "savefig.bbox": None,
    "figure.subplot.left": 0.15, "figure.subplot.right": 0.96, "figure.subplot.bottom": 0.14,
    "figure.subplot.top": 0.92, "legend.frameon": False, "legend.labelspacing": 0.35, "legend.handlelength": 2.2,
    "legend.handletextpad": 0.6, "legend.columnspacing": 1.2, "pdf.fonttype": 42,
    "ps.fonttype": 42, "svg.hashsalt": "heppr", "text.hinting": "no_hinting",
    "mathtext.default": matplotlib.rcParamsDefault["mathtext.default"],
}  # fmt: skip


_REFUSED = ("backend", "interactive", "figure.hooks", "text.usetex", "text.latex", "text.parse_math", "path.effects")


def _fonts(name: str) -> dict[str, Any]:
    if name == "LHCb":
        return {"font.family": ["STIXGeneral", "DejaVu Serif"], "mathtext.fontset": "stix"}
    family = sans_serif()
    faces = {"rm": "", "sf": "", "it": ":italic", "bf": ":bold", "bfit": ":italic:bold"}
    return {f"mathtext.{key}": family + face for key, face in faces.items()} | {
        "font.family": [family, "DejaVu Sans"],
        "mathtext.fontset": "custom",
        "mathtext.fallback": "stix",
        "mathtext.tt": "DejaVu Sans Mono",
        "mathtext.cal": "cmsy10",
    }


def checked_rcparams(rcparams: Mapping[str, Any]) -> dict[str, Any]:
    """Return matplotlib settings as matplotlib reads them, or raise `ConfigError`."""
    checked: Any = matplotlib.RcParams()
    for key, value in rcparams.items():
        if key not in checked.validate:
            raise ConfigError(f"rcparams: matplotlib has no setting {key!r}.{suggest(key, checked.validate)}")
        # matplotlib hands a cycler's text to eval, and TeX can read files and run commands.
        if key == "axes.prop_cycle" and isinstance(value, str):
            raise ConfigError("rcparams: give axes.prop_cycle as a list of colours.")
        if key.startswith(_REFUSED):
            raise ConfigError(f"rcparams: {key} cannot be set here. Remove it.")
        try:
            listed = key == "axes.prop_cycle" and isinstance(value, list | tuple)
            checked[key] = cycler(color=value) if listed else value
        except (ValueError, TypeError) as error:
            raise ConfigError(f"rcparams: {error}") from None
    return dict(checked)


@contextmanager
def style(
    name: str = "default", *, size: tuple[float, float] | None = None, rcparams: Mapping[str, Any] | None = None
) -> Iterator[None]:
    """Use an experiment's style inside a ``with`` block. Make the figure and save it there.

    Parameters
    ----------
    name
        ``default``, ``CMS``, ``ATLAS``, ``LHCb``, ``ALICE``, ``DUNE`` or ``Belle II``.
    size
        The width and height of new figures, in inches. Text and lines scale along.
    rcparams
        matplotlib settings, on top of the style.
    """
    chosen = validated(Plots, {"style": name, "size": size, "rcparams": rcparams or {}})
    name, size = chosen.style, chosen.size
    usual = _SIZES.get(name, _LANDSCAPE)
    width, height = size or usual
    scale = min(width / usual[0], 1.1 * height / usual[1])
    lengths = {key: value * scale for key, value in LENGTHS.items()} | {"figure.figsize": (width, height)}
    own = checked_rcparams(chosen.rcparams)
    if "font.size" in own:
        texts = [key for key in LENGTHS if key.endswith(("labelsize", "fontsize", "titlesize"))]
        lengths |= {key: LENGTHS[key] * own["font.size"] / LENGTHS["font.size"] for key in texts}
    layers = [getattr(mplhep.style, _MPLHEP.get(name, name)), _COMMON, _fonts(name), lengths]

    # matplotlib's own font of calligraphic letters has a date that fontTools remarks on in every PDF.
    def is_news(record: logging.LogRecord) -> bool:
        return "timestamp" not in str(record.msg)

    logger = logging.getLogger("fontTools.ttLib.tables._h_e_a_d")
    logger.addFilter(is_news)
    try:
        with matplotlib.style.context(["default", *layers, own]):
            yield
    finally:
        logger.removeFilter(is_news)
