"""The figures of a tagger's study, by their artists' data and the boxes of their text."""

import jobs
import numpy as np
import pytest
from matplotlib.figure import Figure
from plot import drawing

from heppr.example.tagger import simulate_jets
from heppr.gather.answers import figure_for, findings_of
from heppr.gather.present import possible_sheets
from heppr.studies.reweight.figures import spectra
from heppr.studies.scan.figures import scan
from heppr.studies.scan.findings import findings
from heppr.studies.taggers.figures import probabilities, taggers

DATA = simulate_jets(8000)
CODES = {"b": 5, "c": 4, "u": 0}
SAMPLES = [{"name": name, "cut": f"flavour == {code}", "data": DATA} for name, code in CODES.items()]


def axes():
    return Figure().add_subplot()


def shape(values, name, edges):
    own = values[DATA["flavour"] == CODES[name]]
    return np.histogram(own, edges)[0] / len(own)


@pytest.fixture(scope="module")
def tagging():
    discriminants = {
        "name": "{tagger}",
        "expression": "log({tagger}_pb / (fc * {tagger}_pc + (1 - fc) * {tagger}_pu))",
        "scan": {"name": "fc", "value": 0.2, "range": [0.1, 0.9], "steps": 4},
        "each": {"tagger": ["GN2", "DL1"]},
    }
    return jobs.analyse(
        {
            "signal": SAMPLES[0],
            "background": SAMPLES[1:],
            "discriminants": discriminants,
            "working_points": [{"signal_efficiency": 0.85}, {"threshold": 1}],
            "reweight": {"to": "b", "variables": {"expression": "pt", "edges": [20, 60, 100, 140]}},
            "plots": {"figures": ["scan", "scan_rejection", "scan_efficiency", "reweight", "taggers"]},
        }
    )


def test_the_figures_are_legible(tagging):
    assert drawing.inspect(tagging) == {kind: [] for kind in tagging.config.plots.figures}


def test_the_cost_of_reweighting_leads_to_the_spectra_after_it(tagging):
    [cost] = [finding for finding in findings_of(tagging.job) if finding.text.startswith("Reweighting")]
    assert figure_for(cost, possible_sheets(tagging.job)).name == "reweight_pt_after"


def test_the_mark_of_a_scan_is_the_nominal_point(tagging):
    unit = tagging.discriminants["GN2"]
    mark = scan(unit, "c", "u", "sig 85%", ax=axes()).lines["GN2 chosen"].get_xydata()[0]
    nominal = [unit.by_background[name].point("sig 85%").inverse_background_efficiency for name in "cu"]
    assert mark == pytest.approx(nominal, rel=1e-12)
    assert list(findings(tagging))[1].text.startswith("With fc = 0.2, GN2 at 'sig 85%' rejects c by ")


def test_a_scan_says_what_its_parameter_trades(tagging):
    # A higher fc gives p_c more weight in the denominator, and p_u less.
    assert "a higher fc trades rejection of u for rejection of c" in next(findings(tagging)).text


def test_spectra_before_and_after(tagging):
    for after, like in ((False, "u"), (True, "b")):
        drawn = spectra(tagging, "pt", after=after, ax=axes()).lines["u"].get_ydata()[::2]
        assert drawn == pytest.approx(shape(DATA["pt"], like, [20, 60, 100, 140]))


def test_probabilities_of_two_taggers_with_their_ratio():
    classifiers = [{"name": name, "scores": name + "_p{class}"} for name in ("GN2", "DL1")]
    config = {"classes": SAMPLES, "classifiers": classifiers, "reference": "DL1"}
    results = jobs.run(config | {"plots": {"figures": ["taggers", "probabilities"]}}, None, output=False)
    assert "inverted" not in jobs.codes(results)
    edges = np.linspace(0, 1, 5)
    own, reference = (shape(DATA[f"{name}_pb"], "c", edges) for name in ("GN2", "DL1"))
    units = [unit for unit in results.analysis.shown if unit.score[2:] == ("b", "")]
    binning = {"edges": edges}
    for artists, name in (
        (taggers(units, ax=axes(), binning=binning), "GN2 c"),
        (probabilities(results.analysis, "c", ax=axes(), binning=binning), "GN2 b"),
    ):
        assert artists.lines[name].get_ydata()[::2] == pytest.approx(own, abs=1e-3)
        assert artists.lines[f"{name} ratio"].get_ydata()[::2] == pytest.approx(own / reference, rel=0.02)
    assert drawing.inspect(results.analysis) == {"taggers": [], "probabilities": []}
