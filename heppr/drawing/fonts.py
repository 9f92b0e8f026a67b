"""The experiments' Helvetica, in a form that a PDF can embed.

mplhep's TeX Gyre Heros has PostScript outlines, which matplotlib embeds either as Type 3, which journals refuse, or
wrongly declared as TrueType. So the outlines are converted to TrueType, once, into matplotlib's cache folder.
"""

import logging
import os
from functools import cache
from pathlib import Path

import matplotlib
import mplhep_data
from matplotlib.font_manager import fontManager

_FAMILY, _FALLBACK = "Heppr Heros", "DejaVu Sans"
# mplhep does not promise to keep its files here.
_SOURCES = Path(mplhep_data.__file__).parent / "fonts" / "texgyreheros"
_FACES = {"regular": "Regular", "italic": "Italic", "bold": "Bold", "bolditalic": "Bold Italic"}
# Latin, Greek, punctuation and signs. A small font is quicker to embed, and other fonts stand behind this one.
_CHARACTERS = (range(0x20, 0x180), range(0x391, 0x3F6), range(0x2010, 0x2040), range(0x2190, 0x2266))


@cache
def sans_serif() -> str:
    """Make the font known to matplotlib, and return its family's name."""
    for face, style in _FACES.items():
        path = Path(matplotlib.get_cachedir()) / f"heppr-heros-2-{face}.ttf"
        if not path.exists():
            source = _SOURCES / f"texgyreheros-{face}.otf"
            if not source.is_file():
                logging.getLogger(__name__).warning("The font %s is missing. Figures use %s.", source, _FALLBACK)
                return _FALLBACK
            partial = path.with_suffix(f".{os.getpid()}")
            _convert(source, style, partial)
            partial.replace(path)
        fontManager.addfont(path)
    return _FAMILY


def _convert(source: Path, style: str, target: Path) -> None:
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen
    from fontTools.ttLib import TTFont

    with TTFont(source, recalcTimestamp=False) as font:
        names = {
            code: name
            for code, name in font.getBestCmap().items()
            if any(code in character for character in _CHARACTERS)
        }
        outlines, glyphs = font.getGlyphSet(), {}
        for name in dict.fromkeys([".notdef", *names.values()]):
            pen = TTGlyphPen(None)
            outlines[name].draw(Cu2QuPen(pen, max_err=0.5, reverse_direction=True))
            glyphs[name] = pen.glyph()
        head, metrics = font["head"], font["OS/2"]
        builder = FontBuilder(head.unitsPerEm)
        builder.updateHead(created=head.created, modified=head.modified, macStyle=head.macStyle)
        builder.setupGlyphOrder(list(glyphs))
        builder.setupCharacterMap(names)
        builder.setupGlyf(glyphs)
        builder.setupHorizontalMetrics({name: font["hmtx"][name] for name in glyphs})
        builder.setupHorizontalHeader(ascent=780, descent=-220)
        full = f"{_FAMILY} {style}"
        builder.setupNameTable(
            {"familyName": _FAMILY, "styleName": style, "fullName": full, "psName": full.replace(" ", "")}, mac=False
        )
        kept = {key: getattr(metrics, key) for key in ("usWeightClass", "sxHeight", "sCapHeight")}
        builder.setupOS2(
            fsType=0, fsSelection=metrics.fsSelection & 0x7F, sTypoAscender=780, sTypoDescender=-220, **kept
        )
        builder.setupPost(italicAngle=font["post"].italicAngle)
        builder.save(target)
