"""The short cuts that are taken to a figure's files leave it as matplotlib and Pillow would make it."""

from io import BytesIO

import numpy as np
import pytest
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_pdf import RendererPdf
from matplotlib.mathtext import MathTextParser
from PIL import Image
from plot.drawing import analysis_of, questions, search, sheets_of

from heppr.plot.render import laid_out, render


def pixels_of(content):
    return np.asarray(Image.open(BytesIO(content)).convert("RGBA"), int)


@pytest.mark.parametrize(
    ("kind", "rcparams"),
    [
        ("comparison", {}),
        ("summary", {}),
        ("confusion_matrix", {"savefig.transparent": True}),
        ("yields_log", {"axes.grid": True, "axes.grid.which": "both", "ytick.labelright": True}),
    ],
)
def test_a_png_is_what_matplotlib_would_save(kind, rcparams):
    analysis = analysis_of(questions(plots={"figures": kind, "formats": "png", "dpi": 70, "rcparams": rcparams}))
    sheet = sheets_of(analysis)[0]
    with laid_out(sheet, analysis.job) as figure:
        figure.savefig(saved := BytesIO(), format="png")
    found, expected = render(sheet, analysis.job), pixels_of(saved.getvalue())
    # Where ticks and grid lines cross, it matters a little which is on top.
    assert (np.abs(pixels_of(found.files["png"]) - expected).max(axis=2) > 2).mean() <= 0.005 * bool(rcparams)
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
