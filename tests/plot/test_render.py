"""The short cuts that are taken to a figure's files leave it as matplotlib and Pillow would make it."""

from io import BytesIO

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_pdf import RendererPdf
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from PIL import Image
from plot.drawing import analysis_of, questions, search, sheets_of

from heppr.drawing.catalogue import Sheet
from heppr.drawing.render import laid_out, render, with_palette


def pixels_of(content):
    return np.asarray(Image.open(BytesIO(content)).convert("RGBA"), int)


def draw_with_matplotlib_alone(ax):
    x = np.linspace(0, 1, 50)
    ax.fill_between(x, np.exp(5 * x), 2 * np.exp(5 * x), alpha=0.4)
    ax.plot(x, 1.5 * np.exp(5 * x), "--", label=r"$\varepsilon_b$")
    ax.text(0.5, 2, r"$\sqrt{s}$ and words")
    ax.set_yscale("log")
    ax.legend(loc="upper left")


@pytest.mark.parametrize("rcparams", [{}, {"savefig.transparent": True}, {"ytick.labelright": True}])
def test_a_png_is_what_matplotlib_would_save(rcparams):
    job = analysis_of(search(plots={"formats": "png", "dpi": 70, "rcparams": rcparams})).job
    seen = {}

    def draw(ax, **_):
        seen.update(ax=ax, style=matplotlib.rcParams.copy())
        draw_with_matplotlib_alone(ax)

    found = pixels_of(render(Sheet("plain", (), draw), job).files["png"])
    # The reference takes only the style and the place of the axes from heppr.
    with matplotlib.rc_context(seen["style"]):
        figure = Figure(figsize=seen["ax"].figure.get_size_inches(), dpi=70, layout="none")
        draw_with_matplotlib_alone(figure.add_axes(seen["ax"].get_position()))
        figure.savefig(saved := BytesIO(), format="png", dpi=70)
    expected = pixels_of(saved.getvalue())
    assert found.shape == expected.shape
    assert len(np.unique(expected.reshape(-1, 4), axis=0)) > 100
    assert np.abs(found - expected).max() <= 2


@pytest.mark.parametrize(
    ("kind", "rcparams"),
    [
        ("comparison", {}),
        ("summary", {}),
        ("confusion_matrix", {"savefig.transparent": True}),
        ("yields_log", {"axes.grid": True, "axes.grid.which": "both", "ytick.labelright": True}),
    ],
)
def test_the_gallery_has_the_figure_that_a_script_would_save(kind, rcparams):
    analysis = analysis_of(questions(plots={"figures": kind, "formats": "png", "dpi": 70, "rcparams": rcparams}))
    sheet = sheets_of(analysis)[0]
    with laid_out(sheet, analysis.job) as figure:
        figure.savefig(saved := BytesIO(), format="png")
    found, expected = render(sheet, analysis.job), pixels_of(saved.getvalue())
    # Where ticks and grid lines cross, it matters a little which is on top.
    assert (np.abs(pixels_of(found.files["png"]) - expected).max(axis=2) > 2).mean() <= (0.005 if rcparams else 0)
    assert np.abs(pixels_of(found.preview) - expected)[expected[..., 3] > 0].mean() < 4
    image = Image.open(BytesIO(found.files["png"]))
    assert image.info["dpi"] == pytest.approx((70, 70), abs=0.02)
    image.verify()


def test_text_is_measured_and_parsed_once(monkeypatch):
    analysis = analysis_of(search(plots={"figures": "roc"}))
    first = render(sheets_of(analysis)[0], analysis.job)
    monkeypatch.setattr(MathTextParser, "parse", lambda *_, **__: pytest.fail("Parsed"))
    for renderer in (RendererAgg, RendererPdf):
        monkeypatch.setattr(renderer, "get_text_width_height_descent", lambda *_, **__: pytest.fail("Measured"))
    assert render(sheets_of(analysis)[0], analysis.job) == first


def test_a_palette_keeps_pale_areas_apart_from_white():
    pixels = np.full((100, 100, 4), 255, np.uint8)
    pixels[:20, :, :3] = np.random.default_rng(1).integers(0, 256, (20, 100, 3))
    pixels[20:30, :, :3], pixels[30:35, :, :3] = (250, 246, 241), (243, 247, 254)
    found = np.asarray(with_palette(Image.fromarray(pixels)).convert("RGBA"))
    assert np.array_equal(found[20:], pixels[20:])
    assert np.abs(found[:20].astype(int) - pixels[:20]).mean() < 16
