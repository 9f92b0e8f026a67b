"""The report in real browsers: Chromium through Playwright, and Firefox through its own Marionette protocol."""

import json
import re
import shutil
import socket
import subprocess
import time
from base64 import b64decode
from urllib.parse import unquote

import numpy as np
import pytest

from heppr.expressions import parse
from heppr.metrics.intervals import Estimate
from heppr.report.html import MARKER
from heppr.report.rounding import round_estimate

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
FIREFOX_OFFLINE = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "fission.autostart": False,
}


class Chromium:
    def __init__(self, browser):
        self.page, self.trouble = browser.new_page(offline=True), []
        self.page.on("pageerror", lambda error: self.trouble.append(error))
        self.page.on(
            "request", lambda request: request.url.endswith((".html", MARKER)) or self.trouble.append(request.url)
        )
        self.goto, self.back, self.click = self.page.goto, self.page.go_back, self.page.click

    def run(self, script, *arguments):
        return self.page.evaluate(f"given => (function () {{ {script} }})(...given)", list(arguments))

    def double_click(self, selector):
        self.page.locator(selector).first.dblclick()

    def paste(self):
        self.page.keyboard.press("ControlOrMeta+V")

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": 800})

    def pdf(self):
        return self.page.pdf(format="A4", margin=dict.fromkeys(("left", "right"), "1cm"))


class Firefox:
    trouble = ()

    def __init__(self, port):
        self.stream = socket.create_connection(("127.0.0.1", port), timeout=120).makefile("rwb")
        self.receive()
        self.send("NewSession")

    def receive(self):
        return json.loads(self.stream.read(int(b"".join(iter(lambda: self.stream.read(1) or b":", b":")))))

    def send(self, command, module="WebDriver", **parameters):
        message = json.dumps([0, 1, f"{module}:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self.receive()
        assert error is None, error
        return result.get("value") if isinstance(result, dict) else result

    def act(self, kind, *actions):
        self.send("PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def goto(self, url):
        self.send("Navigate", url=url)

    def back(self):
        self.send("Back")

    def run(self, script, *arguments):
        return self.send("ExecuteScript", script=script, args=arguments, sandbox=None)

    def click(self, selector, times=1):
        target = self.send("FindElement", using="css selector", value=selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", target)
        press = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self.act("pointer", {"type": "pointerMove", "origin": target, "x": 0, "y": 0}, *press * times)

    def double_click(self, selector):
        self.click(selector, 2)

    def paste(self):
        self.act("key", *({"type": way, "value": key} for way in ("keyDown", "keyUp") for key in ("\ue009", "v")))

    def resize(self, width):
        # Its window cannot be as narrow as a phone, but zooming in leaves the page just as few pixels.
        zoom = 2 if width < 500 else 1
        self.send("SetWindowRect", width=width * zoom, height=900)
        self.send("SetContext", "Marionette", value="chrome")
        self.run("gBrowser.selectedBrowser.fullZoom = arguments[0]", zoom)
        self.send("SetContext", "Marionette", value="content")

    def pdf(self):
        return b64decode(self.send("Print", page={"width": 21.0, "height": 29.7}, shrinkToFit=False))


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield Chromium(driver.chromium.launch(executable_path=program, args=QUIET))


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not installed")
    profile = tmp_path_factory.mktemp("firefox")
    lines = (f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in FIREFOX_OFFLINE.items())
    (profile / "user.js").write_text("".join(lines))
    command = [
        program,
        "--headless",
        "--marionette",
        "--remote-allow-system-access",
        "--no-remote",
        "--profile",
        profile,
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            until(lambda: port.exists() and port.read_text(), seconds=120)
            yield Firefox(int(port.read_text()))
        finally:
            process.terminate()


def until(condition, seconds=20):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


class Page:
    """What the tests do in either browser."""

    def __init__(self, browser):
        self.browser = browser

    def __getattr__(self, name):
        return getattr(self.browser, name)

    def open(self, results, width=1280):
        self.goto("about:blank")
        self.goto((results.output / "report.html").as_uri())
        self.resize(width)
        until(lambda: self.run("return innerWidth") == width)
        self.run("dispatchEvent(new Event('resize'))")

    def each(self, selector, expression):
        """Evaluate something for each visible element."""
        found = "[...document.querySelectorAll(arguments[0])].filter(each => each.checkVisibility())"
        return self.run(f"return {found}.map(each => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "each.textContent")

    def value(self, name):
        return self.texts(f'[data-value="{name}"]')[0].replace("−", "-")

    def set(self, selector, script, *arguments):
        events = "for (const kind of ['input', 'change']) each.dispatchEvent(new Event(kind))"
        self.run(f"const each = document.querySelector('{selector}'); {script}; {events}", *arguments)

    def choose(self, selector, label):
        self.set(selector, "[...each.options].find(option => option.text === arguments[0]).selected = true", label)

    def slide(self, position):
        self.set("#cut", f"each.value = {position}")

    def press(self, point):
        self.click(f"#points button:nth-child({self.texts('#points button').index(point) + 1})")

    def unfold(self):
        self.run("for (const each of document.querySelectorAll('.table')) each.open = true")
        self.run("dispatchEvent(new Event('resize'))")


@pytest.fixture(params=["chromium", "firefox"])
def any_page(request):
    browser = request.getfixturevalue(request.param)
    yield Page(browser)
    assert not browser.trouble


@pytest.fixture
def page(chromium):
    """A page that must run without errors, and ask for no other file."""
    yield Page(chromium)
    assert not chromium.trouble


@pytest.fixture(scope="module")
def regions(run, search_config, tmp_path_factory):
    config = search_config | {
        "exports": [],
        "regions": [{"name": "CR", "cut": "pt < 50", "control": True}, {"name": "SR", "cut": "pt >= 50"}],
        "discriminants": [{"name": "a", "label": "Network"}, {"name": "twice", "expression": "2 * b"}, "distance"],
        "plots": {"figures": ["figure_of_merit"], "dpi": 40},
    }
    results = run(config)
    results.write(tmp_path_factory.mktemp("regions"), workers=1)
    return results


@pytest.mark.parametrize(("discriminant", "sign"), [("a", 1), ("distance", -1)])
def test_slider_shows_what_its_cut_selects(page, search, samples, scales, discriminant, sign):
    page.open(search)
    page.choose("#curve", f"{discriminant} for Y")
    thresholds = []
    for position in (40, 90, 140):
        page.slide(position)
        name, relation, threshold = page.texts("#shown")[0].split()
        assert (name, relation) == (discriminant, ">=" if sign > 0 else "<=")
        thresholds.append(float(threshold))
        tp, qcd, top = (
            scales[name] * samples[name]["w"][sign * samples[name][discriminant] >= sign * thresholds[-1]].sum()
            for name in ("Y", "QCD", "top")
        )
        assert [float(page.value(name)) for name in ("tp", "fp")] == pytest.approx([tp, qcd + top], rel=6e-4)
        point = search.scan(discriminant, signal="Y").at(threshold=thresholds[-1])
        for name in ("purity", "inverse_background_efficiency", "mcc"):
            assert page.value(name) == round_estimate(point.estimate(name)).text()
    assert thresholds == sorted(set(thresholds))


def test_the_script_rounds_as_the_tables_do(page, search):
    rng = np.random.default_rng(1)
    values = rng.choice([-1, 1, 1], 1500) * 10 ** rng.uniform(-9, 9, 1500)
    up = np.abs(values) * 10 ** rng.uniform(-5, 0.5, 1500)
    down = up * rng.choice([1, 1, 0.95, 0.5, 3, 1e-3, 0, -0.2], 1500)
    cases = [*zip(values, values - down, values + up, strict=True), *zip(values, values, values, strict=True)]
    cases += [(value, abs(low), np.inf) for low in values[:50] for value in (np.nan, 2 * abs(low))]
    cases += [(np.nan,) * 3, (0, 0, 0), (0, 0, 0.01), (1, 0.99, 1), (0.125, 0.075, 0.175), (1234.5,) * 3, (2.5, -3, 8)]
    page.open(search)
    texts = [[repr(float(each)).replace("inf", "Infinity") for each in case] for case in cases]
    found = page.run("return arguments[0].map(each => rounding.estimate(...each.map(Number)))", texts)
    assert found == [round_estimate(Estimate(*map(float, case))).text() for case in cases]


def test_buttons_go_to_the_working_points_and_show_the_numbers_of_the_tables(page, search):
    page.open(search)
    assert page.each("#few", "each.style.visibility") == ["hidden"]
    page.press("empty")
    assert page.texts("#shown") == ["a >= 4.5"]
    assert page.value("inverse_background_efficiency").startswith("> ")
    assert page.each("#few", "each.style.visibility") == ["visible"]
    page.press("best cut")
    best = search["discriminants"]["a"]["by_signal"]["X"]["best_cut"]
    assert page.value("figure_of_merit") == round_estimate(Estimate(**best["figure_of_merit"])).text()
    page.press("tight")
    page.choose("#curve", "distance for X")
    assert page.texts('#points [aria-pressed="true"]') == ["tight"]
    tight = search.discriminant("distance", signal="X").point("tight")
    assert page.value("signal_efficiency") == round_estimate(tight.estimate("signal_efficiency")).text()


def test_going_back_keeps_names_and_numbers_together(any_page, regions, tmp_path):
    page, state = any_page, ("#shown", "[data-value]", '[data-name="summary"] td')
    page.open(regions)
    page.choose("#signal", "Y")
    page.choose("#curve", "twice for Y in SR")
    page.slide(77)
    before = [page.texts(each) for each in state]
    assert before[0][0].startswith("(2 * b) >= ")
    (tmp_path / "other.html").write_text("Another page")
    page.goto((tmp_path / "other.html").as_uri())
    page.back()
    assert [page.texts(each) for each in state] == before
    assert page.each("#curve, #signal", "each.selectedOptions[0].text") == ["Y", "twice for Y in SR"]
    assert page.each("#cut", "each.value") == ["77"]


def test_a_negative_cut_is_copied_with_its_sign(any_page, run, samples):
    config = {"signal": {"data": samples["X"]}, "background": {"data": samples["QCD"]}, "discriminants": "a"}
    page = any_page
    page.open(run(config | {"working_points": {"threshold": -0.12317}}))
    page.double_click('[data-name="working_points"] .cut')
    assert page.run("return String(getSelection())") == "-0.12317"
    page.click("#copy")
    page.run("document.body.appendChild(document.createElement('textarea')).focus()")
    page.paste()
    assert page.each("textarea", "each.value") == ["a >= -0.12317"]


@pytest.mark.parametrize(
    "score",
    [
        {"folds": {"index": "event % 3", "scores": ["a", "a + 1", "a > 0 ? b : -b"]}},
        {"expression": "a - f * b", "signal_is": "low", "scan": {"name": "f", "value": 9, "range": [0, 9], "steps": 2}},
    ],
)
def test_the_copied_cut_selects_the_same_entries_in_a_configuration(page, run, samples, score):
    config = {"signal": {"name": "X", "data": samples["X"]}, "background": {"data": samples["QCD"]}}
    page.open(run(config | {"discriminants": {"name": "score", **score}}))
    again = run(config | {"discriminants": "a", "cut": page.texts("#shown")[0]})
    assert again["samples"]["X"]["entries"] == float(page.value("tp"))


def test_the_cut_on_a_class_is_an_expression_too(page, classes):
    page.open(classes)
    assert re.fullmatch(r"p0 >= 0\.\d+", str(parse(page.texts("#shown")[0])))


def test_a_phone_keeps_the_values_and_the_row_names_in_sight(any_page, regions):
    page = any_page
    page.open(regions, 390)
    page.unfold()
    assert page.run("return document.documentElement.scrollWidth") <= 390
    edges = page.each("[data-value], #shown, #cut, nav select", "each.getBoundingClientRect().right")
    assert len(edges) > 15
    assert max(edges) <= 390
    assert max(page.each(".wide", "(each.scrollLeft = 9999, each.scrollLeft)")) > 100
    names = page.each(".scrolls tbody th", "[each.textContent, each.getBoundingClientRect().left]")
    assert any(text == "SR · X · Network · loose" for text, _ in names)
    assert all(0 <= left < 20 for _, left in names)


def test_a_laptop_shows_every_digit(any_page, regions):
    any_page.open(regions)
    any_page.unfold()
    assert set(any_page.each(".wide", "each.scrollWidth - each.clientWidth")) == {0}


def test_print_has_every_column_of_every_table(any_page, regions, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    any_page.open(regions)
    (tmp_path / "report.pdf").write_bytes(any_page.pdf())
    command = ["pdftotext", "-raw", tmp_path / "report.pdf", "-"]
    printed = "".join(subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout.split())
    any_page.unfold()
    cells = any_page.texts(".wide tbody td:last-child")
    assert len(cells) > 50
    assert not [number for cell in cells for number in re.findall(r"[\d.]+", cell) if number not in printed]


def test_it_opens_with_the_findings_and_then_has_a_section_for_each_question(page, referee):
    page.open(referee)
    first = page.each("header > .findings li", "each.firstChild.textContent")
    assert referee.findings[0].text.startswith(first[0].strip())
    assert page.each("header > .findings", "each.getBoundingClientRect().top")[0] < 300
    section = page.each('[data-name="overtraining"]', "each.closest('section').querySelector('h2').textContent")
    assert section == ["Is it overtrained?"]


def test_a_choice_narrows_tables_figures_and_slider(page, regions):
    page.open(regions)
    assert page.each("nav select", "each.selectedOptions[0].text") == ["SR", "all", "all"]
    page.choose("#signal", "Y")
    page.choose("#discriminant", "Network")
    assert page.texts('[data-name="summary"] td.name') == ["SR", "Y", "Network"]
    assert page.each("#curve", "each.value") == ["Network for Y in SR"]
    titles = page.each("main img", "each.alt")
    assert titles
    assert all("SR, Y" in title and "twice" not in title for title in titles)
    page.choose("#region", "CR")
    assert len(page.texts(".nothing")) >= 1


def test_a_figure_is_enlarged_and_every_link_leads_somewhere(page, regions):
    page.open(regions)
    small = page.each("main img", "each.clientWidth")[0]
    page.click("figure:not([hidden]) button")
    assert page.each("dialog img", "each.clientWidth")[0] > 2 * small
    assert "PDF" in page.texts("dialog a")
    links = page.run("return [...document.links].map(each => each.getAttribute('href'))")
    assert {link.rpartition(".")[2] for link in links} >= {"pdf", "tex", "csv"}
    for link in links:
        assert page.each(link, "1") if link.startswith("#") else (regions.output / unquote(link)).is_file()


def test_a_finding_leads_to_its_evidence_whatever_is_chosen(page, regions):
    page.open(regions)
    for position in range(len(page.texts("header > .findings a"))):
        for menu, label in (("#region", "CR"), ("#signal", "Y"), ("#discriminant", "twice")):
            page.choose(menu, label)
        page.run("document.querySelectorAll('header > .findings a')[arguments[0]].click()", position)
        assert page.texts(":target img, :target tbody")
    assert position > 3


def test_back_closes_an_enlarged_figure(page, regions):
    page.open(regions)
    for close in (page.back, lambda: page.click("dialog form button")):
        page.click("figure:not([hidden]) button")
        assert page.texts("dialog")
        close()
        until(lambda: not page.texts("dialog") and not page.run("return history.state.enlarged"))
        assert page.texts("h1")


def test_sent_alone_it_has_no_link_to_another_file(page, search, tmp_path):
    files = "return [...document.links].filter(link => !link.hash).length"
    page.open(search)
    assert "histograms.root" in page.texts(".setup a")
    shutil.copy(search.output / "report.html", tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    until(lambda: page.run(files) == 0)
    assert "histograms.root" in page.texts(".setup")[0]


def test_it_states_its_regions_and_the_way_to_more_figures(page, regions):
    page.open(regions)
    assert page.texts(".setup li")[0].startswith("CR is a control region")
    assert page.texts(".setup li")[1].endswith("with the cut pt >= 50.")
    assert "figures: all" in page.texts("header")[0]
    assert "Try a cut" in page.texts(".contents a")


@pytest.mark.parametrize("width", [718, 801, 900])
def test_the_slider_fits_a_narrow_page(page, search, width):
    page.open(search, width)
    assert max(page.each("#slider table", "each.getBoundingClientRect().right")) <= width
    assert set(page.each("#slider .panels > *, #slider td", "each.scrollWidth > each.clientWidth + 1")) == {False}


def test_names_stay_text(page, awkward, awkward_names):
    page.open(awkward)
    page.unfold()
    assert awkward_names.background[0] in page.texts('[data-name="yields"]')[0]
    assert page.run("return document.images.length") == 0
    for name in awkward_names.discriminants:
        page.choose("#curve", name)
        assert float(page.value("tp")) >= 0


def test_a_regression_has_no_slider(page, regression):
    page.open(regression)
    assert page.texts("h2")[0] == "How good is the prediction?"
    assert page.texts("#slider") == []


@pytest.mark.parametrize("has_folds", [False, True])
def test_the_cut_on_a_class_of_logits_is_on_their_softmax(run, classes_config, has_folds):
    config = classes_config([500, 400, 300])
    data = config["data"] | {"event": np.arange(1200)}
    logits = [{f"class{i}": f"log(p{i}) + {shift}" for i in range(3)} for shift in (2, 5)]
    scores = {"folds": {"index": "event % 2", "scores": logits}} if has_folds else {"scores": logits[0]}
    classes = [{"name": one["name"], "cut": one["cut"]} for one in config["classes"]]
    results = run({"data": data, "classes": classes, "classifiers": [{"name": "net", "softmax": True, **scores}]})
    score = json.loads(re.search(r'"score":("[^"]*")', (results.output / "report.html").read_text())[1])
    again = run({"data": data, "signal": classes[0], "background": classes[1], "discriminants": "p0",
                 "cut": f"{score} >= 0.5"})  # fmt: skip
    assert again["samples"]["class0"]["entries"] == np.sum(data["p0"][:500] >= 0.5)
