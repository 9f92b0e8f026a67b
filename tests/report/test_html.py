import shutil
from types import SimpleNamespace

import pytest

from heppr.report.html import report_html

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a report, and see at the end that it ran without errors and asked for no other file."""
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url.endswith("/report.html") or trouble.append(request.url))

    def visit(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield visit
    page.close()
    assert trouble == []


def shown(page, name):
    return page.inner_text(f'[data-value="{name}"]')


@pytest.mark.parametrize(("discriminant", "sign"), [("a", 1), ("distance", -1)])
def test_slider_shows_what_its_cut_selects(visit, search, samples, scales, discriminant, sign):
    page = visit(search.output)
    page.select_option("#curve", label=f"{discriminant} for Y")
    thresholds = []
    for position in (40, 90, 140):
        page.fill("#cut", str(position))
        relation, threshold = page.inner_text("#shown").split()
        assert relation == ("≥" if sign > 0 else "≤")
        thresholds.append(float(threshold))
        tp, qcd, top = (
            scales[name] * samples[name]["w"][sign * samples[name][discriminant] >= sign * thresholds[-1]].sum()
            for name in ("Y", "QCD", "top")
        )
        found = [float(shown(page, name)) for name in ("tp", "fp", "purity")]
        assert found == pytest.approx([tp, qcd + top, tp / (tp + qcd + top)], rel=6e-4)
    assert thresholds == sorted(set(thresholds))


def test_buttons_go_to_the_working_points(visit, search):
    page = visit(search.output)
    assert not page.is_visible("#few")
    page.get_by_role("button", name="empty").click()
    assert page.inner_text("#shown") == "≥ 4.5"
    assert shown(page, "inverse_background_efficiency").startswith("> ")
    assert page.is_visible("#few")


def test_names_stay_text(visit, awkward, awkward_names):
    page = visit(awkward.output)
    assert awkward_names.background[0] in page.text_content('[data-name="yields"]')
    assert page.locator("img").count() == 0
    for name in awkward_names.discriminants:
        page.select_option("#curve", label=name)
        assert float(shown(page, "tp")) >= 0


def test_figures_are_inside_and_the_page_fits_a_phone(visit, classes, tmp_path):
    image = b'<svg xmlns="http://www.w3.org/2000/svg" width="30" height="20"/>'
    figure = SimpleNamespace(name="roc", title='"ROC" <curve>', image=image, mime="image/svg+xml")
    (tmp_path / "report.html").write_text(report_html(classes.contents, classes.provenance, [figure], ""))
    page = visit(tmp_path)
    assert page.eval_on_selector("img", "image => [image.naturalWidth, image.alt]") == [30, figure.title]
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_a_regression_has_no_slider(visit, regression):
    assert visit(regression.output).locator("h2").all_inner_texts() == ["Summary", "Tables", "Provenance"]


def test_notebook_has_tables_and_no_script(referee):
    html = referee._repr_html_()
    assert 'data-name="working_points"' in html
    assert "Partial results" in html
    assert "<script" not in html
