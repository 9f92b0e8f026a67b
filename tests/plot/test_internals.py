"""What heppr takes from matplotlib and mplhep beyond their public interface, and how it does without."""

from io import BytesIO

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.mathtext import MathTextParser
from PIL import Image
from plot.drawing import analysis_of, search, sheets_of

from heppr.drawing import fonts, render, text_cache


@pytest.fixture(scope="module")
def analysis():
    return analysis_of(search(plots={"figures": "rejection", "formats": ["pdf", "png", "svg"], "dpi": 60}))


@pytest.mark.parametrize("suffix", ["png", "pdf", "svg"])
def test_a_second_figure_parses_no_formula_again(suffix, monkeypatch):
    """If this fails, matplotlib has moved what `text_cache` replaces. Figures are then still right, but slower."""
    parsed, parse = [], MathTextParser.parse

    def counting(parser, text, *arguments, **options):
        parsed.append(text)
        return parse(parser, text, *arguments, **options)

    def parsed_in_saving(kind):
        parsed.clear()
        figure = kind()
        figure.text(0.5, 0.5, r"$\sqrt{s}$")
        figure.savefig(BytesIO(), format=suffix)
        return len(parsed)

    monkeypatch.setattr(MathTextParser, "parse", counting)
    parsed_in_saving(text_cache.RememberingFigure)
    assert parsed_in_saving(text_cache.RememberingFigure) == 0 < parsed_in_saving(Figure)


def test_files_are_the_same_where_no_text_can_be_remembered(analysis, monkeypatch):
    [sheet] = sheets_of(analysis)
    remembering = render.render(sheet, analysis.job)
    assert text_cache._holder_of_parser(object()) is None
    monkeypatch.setattr(text_cache, "_holder_of_parser", lambda renderer: None)
    assert render.render(sheet, analysis.job) == remembering


def test_joined_ticks_look_like_those_that_matplotlib_draws(analysis):
    [sheet] = sheets_of(analysis)
    pixels = []
    for is_final in (True, False):
        with render.laid_out(sheet, analysis.job, is_final=is_final) as figure:
            figure.savefig(stream := BytesIO(), format="png")
        pixels.append(np.asarray(Image.open(stream)))
    assert np.mean(pixels[0] != pixels[1]) < 1e-3


@pytest.fixture
def convert_anew(tmp_path, monkeypatch):
    """Return `sans_serif` as on a first use, without registering what it makes."""
    monkeypatch.setattr(matplotlib, "get_cachedir", lambda: str(tmp_path))
    monkeypatch.setattr(fonts.fontManager, "addfont", lambda path: None)
    return fonts.sans_serif.__wrapped__


def test_mplhep_has_its_fonts_where_they_are_looked_for(convert_anew, tmp_path):
    assert convert_anew() == "Heppr Heros"
    assert len(list(tmp_path.glob("*.ttf"))) == 4


def test_without_those_fonts_one_of_matplotlib_is_used(convert_anew, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(fonts, "_SOURCES", tmp_path / "moved")
    assert findfont(convert_anew(), fallback_to_default=False).endswith("DejaVuSans.ttf")
    assert "Figures use DejaVu Sans" in caplog.text
