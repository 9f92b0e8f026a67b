"""One figure of the gallery, from its axes to the bytes of its files."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import Bbox
from PIL import Image

from heppr.analysis.analysis import Job
from heppr.columns import Floats
from heppr.digest import digest
from heppr.plot.catalogue import Sheet
from heppr.plot.frame import PARTIAL, Frame
from heppr.plot.heading import Heading, luminosity_of
from heppr.plot.panel import is_empty
from heppr.plot.plain_axes import settle_axes
from heppr.plot.reuse import Format, checksum, software
from heppr.plot.styles import style
from heppr.plot.text import words_used
from heppr.plot.text_cache import FinalFigure, remember_text

rcParams: Any = matplotlib.rcParams  # some of its keys are put together here, which its annotations do not allow

_PREVIEW_WIDTH = 1500
_NO_GLYPH = r"Glyph (\d+) .* missing from"
_NO_DATES: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@contextmanager
def laid_out(sheet: Sheet, job: Job, *, is_final: bool = False) -> Iterator[Figure]:
    """Draw a figure, and keep its style in force for saving it. One that `is_final` is quicker, and is fixed."""
    plots = job.config.plots
    own = plots.options.get(sheet.kind)
    options: dict[str, Any] = {"legend": plots.legend, "note": plots.note, "remarks": plots.remarks}
    options |= own.model_dump(exclude_defaults=True) if own else {}
    size = options.pop("size", plots.size)
    with style(plots.style, size=size, rcparams=plots.rcparams):
        shares = [
            rcParams[f"figure.subplot.{a}"] - rcParams[f"figure.subplot.{b}"]
            for a, b in (("right", "left"), ("top", "bottom"))
        ]
        inner = np.multiply(rcParams["figure.figsize"], shares) * (1 if size else sheet.stretch)
        figure, box = _draw(sheet, job, options, inner, is_final)
        # The axes keep their size and the figure is cut to fit around them, unless its size is given.
        for _ in range(4 if size else 0):
            spare = np.subtract(size, box.size)
            if spare.min() >= 0 and spare.max() < 0.02 * max(size):
                break
            inner = np.maximum(inner + spare - 0.005 * max(size), 0.3 * np.array(size))
            figure, box = _draw(sheet, job, options, inner, is_final)
        _crop(figure, box, np.maximum(box.size, size or 0))
        yield figure


def _draw(sheet: Sheet, job: Job, options: dict[str, Any], inner: Floats, is_final: bool) -> tuple[Figure, Bbox]:
    """Draw on axes of that many inches. Return the figure, and the box that holds all of it."""
    config = job.config
    figure = (FinalFigure if is_final else Figure)(figsize=tuple(inner), dpi=config.plots.dpi)
    figure.set_layout_engine("none")
    remember_text(FigureCanvasAgg(figure).get_renderer())
    figure.subplots_adjust(0, 0, 1, 1)
    frame = Frame.on(figure.add_subplot(), {})
    frame.is_configured = True
    frame.heading = Heading(config.plots.style, config.plots.text, config.plots.energy, luminosity_of(config))
    frame.note(PARTIAL if job.partial_note else "")
    frame.note(sheet.note, always=True)
    sheet.draw(ax=frame.ax, **options)
    others = [each for ax in figure.axes for each in (*ax.artists, ax.get_legend()) if each and each.get_visible()]
    others += [each for each in frame.added if isinstance(each, Rectangle)]
    boxes = [figure.bbox, *(each.get_window_extent() for each in others), *settle_axes(figure.axes, is_final=is_final)]
    return figure, Bbox.union(boxes).transformed(figure.dpi_scale_trans.inverted()).padded(rcParams["font.size"] / 150)


def _crop(figure: Figure, box: Bbox, size: Floats) -> None:
    inner = figure.get_size_inches()
    corner = (size - box.size) / 2 - box.p0
    figure.set_size_inches(*size)
    figure.subplots_adjust(*(corner / size), *((corner + inner) / size))


@dataclass(frozen=True)
class Rendered:
    """A figure in each of the configured formats, and a small PNG for the report.

    Attributes
    ----------
    files
        None if the digest of its `content` is the one that was known, and empty if there is nothing to see in it.
    missing
        The letters that no font has.
    words
        The user's words that went into it.
    """

    content: str
    files: dict[Format, bytes] | None = None
    preview: bytes = b""
    missing: str = ""
    words: frozenset[str] = frozenset()


def render(sheet: Sheet, job: Job, known: str = "") -> Rendered:
    """Make a figure's files, unless the digest of its content is the `known` one."""
    missing = set()
    with warnings.catch_warnings(record=True) as caught, words_used() as words:
        warnings.filterwarnings("always", _NO_GLYPH)
        found = _files(sheet, job, known)
    for each in caught:
        if glyph := re.match(_NO_GLYPH, str(each.message)):
            missing.add(chr(int(glyph[1])))
        else:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    return replace(found, missing="".join(sorted(missing)), words=frozenset(words))


def _coordinates(figure: Figure) -> Iterator[Any]:
    """Yield the places of all data, of which a PDF holds more than the pixels show."""
    for ax in figure.axes:
        yield from (ax.bbox.get_points(), ax.viewLim.get_points())
        yield from (line.get_xydata() for line in ax.lines)
        yield from (path.vertices for each in ax.collections for path in each.get_paths())
        yield from (patch.get_verts() for patch in ax.patches)


def _files(sheet: Sheet, job: Job, known: str) -> Rendered:
    plots, files = job.config.plots, dict[Format, bytes]()
    with laid_out(sheet, job, is_final=True) as figure:
        canvas = FigureCanvasAgg(figure)
        if rcParams["savefig.transparent"]:
            for patch in (figure.patch, *(ax.patch for ax in figure.axes)):
                patch.set_facecolor("none")
        canvas.draw()
        settings = software(), plots.style, plots.rcparams, plots.formats, plots.dpi, figure.get_size_inches()
        content = digest(checksum(canvas.buffer_rgba()), *_coordinates(figure), *settings)
        if content == known:
            return Rendered(content)
        image = Image.fromarray(np.asarray(canvas.buffer_rgba()))
        for each in () if all(map(is_empty, figure.axes)) else plots.formats:
            if each == "png":
                files[each] = _png(
                    image if to_rgba(figure.get_facecolor())[3] < 1 else image.convert("RGB"), figure.dpi
                )
            else:
                figure.savefig(stream := BytesIO(), format=each, metadata=_NO_DATES[each])
                files[each] = stream.getvalue()
    shrink = 1 + image.width // _PREVIEW_WIDTH
    preview = (image.reduce(shrink) if shrink > 1 else image).quantize(method=Image.Quantize.FASTOCTREE)
    return Rendered(content, files, _png(preview, figure.dpi / shrink))


def _png(image: Image.Image, dpi: float) -> bytes:
    image.save(stream := BytesIO(), "png", dpi=(dpi, dpi), compress_level=3)
    return stream.getvalue()
