"""One figure of the gallery, from its axes to the bytes of its files."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure, SubplotParams
from matplotlib.transforms import Bbox
from PIL import Image

from heppr.analysis.analysis import Job
from heppr.columns import Floats
from heppr.drawing.catalogue import Sheet
from heppr.drawing.frame import Frame
from heppr.drawing.heading import Heading, luminosity_of
from heppr.drawing.panel import is_empty
from heppr.drawing.plain_axes import place_titles
from heppr.drawing.styles import style
from heppr.drawing.text_cache import RememberingFigure, remember_text

_PREVIEW_WIDTH = 1500
_EXACT_COLOURS = 96
_NO_GLYPH = r"Glyph (\d+) .* missing from"
_NO_DATES: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@contextmanager
def laid_out(sheet: Sheet, job: Job, *, is_final: bool = False) -> Iterator[Figure]:
    """Draw a figure, and keep its style in force for saving it. With `is_final` it saves faster, but cannot change."""
    plots = job.config.plots
    own = plots.options.get(sheet.kind)
    options: dict[str, Any] = {"legend": plots.legend, "note": plots.note, "remarks": plots.remarks}
    options |= own.model_dump(exclude_defaults=True) if own else {}
    size = options.pop("size", plots.size)
    with style(plots.style, size=size, rcparams=plots.rcparams):
        margins = SubplotParams()
        shares = margins.right - margins.left, margins.top - margins.bottom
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
    figure = (RememberingFigure if is_final else Figure)(figsize=tuple(inner), dpi=config.plots.dpi)
    figure.set_layout_engine("none")
    remember_text(FigureCanvasAgg(figure).get_renderer())
    figure.subplots_adjust(0, 0, 1, 1)
    frame = Frame.on(figure.add_subplot(), {})
    frame.is_configured = True
    frame.heading = Heading(config.plots.style, config.plots.text, config.plots.energy, luminosity_of(config))
    frame.note("Partial: not all entries were read" if job.partial_note else "", always=True)
    frame.note(sheet.note, always=True)
    sheet.draw(ax=frame.ax, **options)
    texts = [artist for ax in figure.axes for artist in (*ax.artists, ax.get_legend()) if artist]
    boxes = [figure.bbox, *(artist.get_window_extent() for artist in texts if artist.get_visible())]
    boxes += place_titles(figure.axes, is_final=is_final)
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
        By format. Empty if there is nothing to see in the figure.
    missing
        The letters that no font has.
    """

    files: dict[str, bytes]
    preview: bytes
    missing: str


def render(sheet: Sheet, job: Job) -> Rendered:
    """Make a figure's files."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _NO_GLYPH)
        files, preview = _files_and_preview(sheet, job)
    missing = set()
    for warning in caught:
        if glyph := re.match(_NO_GLYPH, str(warning.message)):
            missing.add(chr(int(glyph[1])))
        else:
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    return Rendered(files, preview, "".join(sorted(missing)))


def _files_and_preview(sheet: Sheet, job: Job) -> tuple[dict[str, bytes], bytes]:
    with laid_out(sheet, job, is_final=True) as figure:
        canvas = FigureCanvasAgg(figure)
        if rcParams["savefig.transparent"]:
            for patch in (figure.patch, *(ax.patch for ax in figure.axes)):
                patch.set_facecolor("none")
        canvas.draw()
        image = Image.fromarray(np.asarray(canvas.buffer_rgba()))
        files: dict[str, bytes] = {}
        if not all(map(is_empty, figure.axes)):
            files = {suffix: _file(figure, image, suffix) for suffix in job.config.plots.formats}
    shrink = 1 + image.width // _PREVIEW_WIDTH
    preview = with_palette(image.reduce(shrink) if shrink > 1 else image)
    return files, _png(preview, figure.dpi / shrink)


def with_palette(image: Image.Image) -> Image.Image:
    """Return an RGBA image in at most 256 colours, which makes its PNG much smaller.

    The commonest colours stay exact. Left to itself, Pillow merges a pale band with the white around it.
    """
    rough = image.quantize(256 - _EXACT_COLOURS, method=Image.Quantize.FASTOCTREE)
    counts: Any = image.getcolors(image.width * image.height)
    exact = np.array([colour for _, colour in sorted(counts, reverse=True)[:_EXACT_COLOURS]], np.uint8)
    # As one number each, colours can be sorted and looked up.
    codes, pixels = np.sort(exact.view(np.uint32)[:, 0]), np.asarray(image).view(np.uint32)[..., 0]
    places = np.searchsorted(codes[:-1], pixels)
    indices = np.where(codes[places] == pixels, places, np.asarray(rough) + len(codes))
    result = Image.fromarray(indices.astype(np.uint8))
    others = bytes(rough.getpalette("RGBA") or [])[: 4 * (256 - _EXACT_COLOURS)]
    result.putpalette(codes.tobytes() + others, "RGBA")
    return result


def _file(figure: Figure, image: Image.Image, suffix: str) -> bytes:
    if suffix == "png":
        is_transparent = to_rgba(figure.get_facecolor())[3] < 1
        return _png(image if is_transparent else image.convert("RGB"), figure.dpi)
    figure.savefig(stream := BytesIO(), format=suffix, metadata=_NO_DATES[suffix])
    return stream.getvalue()


def _png(image: Image.Image, dpi: float) -> bytes:
    image.save(stream := BytesIO(), "png", dpi=(dpi, dpi), compress_level=3)
    return stream.getvalue()
