"""What a publication committee looks for, and that a figure has the numbers of the tables."""

import numpy as np
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from plot.drawing import analysis_of, classes, drawn_texts, events, flaws, inspect, questions, search

from heppr import ConfigError, CutScan, plot
from heppr.config import load_config
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.heading import luminosity_of
from heppr.drawing.panel import Look, exactly
from heppr.drawing.ticks import set_ticks
from heppr.results.performance import areas_of

SIGNAL, LIGHT, CHARM = events(1, 2), events(2, 0), events(3, 0.7)


@pytest.fixture
def ax():
    return Figure().subplots()


def words(figure):
    return [each for each, _ in drawn_texts(figure)]


@pytest.mark.parametrize("signal_is", ["high", "low"])
def test_the_stacks_band_has_the_variations_and_its_lines_the_categories(ax, signal_is):
    sign, edges = 1 if signal_is == "high" else -1, np.arange(-3.0, 4)
    score = {"name": "x", "expression": f"{sign} * x", "signal_is": signal_is}
    unit = analysis_of(
        questions(discriminants=score, reference=None, split=None, plots={"binning": {"x": {"edges": list(edges)}}})
    ).discriminants["x"]
    artists = plot.yields(unit, ax=ax)
    x, w = np.append(LIGHT["x"], CHARM["x"]), np.append(2 * LIGHT["w"], 0.5 * CHARM["w"])
    nominal, squares, up = (np.histogram(sign * x, edges, weights=each)[0] for each in (w, w**2, w * 0.1 * abs(x)))
    corners = artists.bands["background"].get_paths()[0].vertices
    for expected in nominal + np.sqrt(squares + up**2):
        assert np.abs(corners[:, 1] / expected - 1).min() < 1e-3
    assert [artists.lines[f"category {n}"].get_xdata()[0] for n in (1, 2)] == list(unit.categories.edges)
    assert "loose" not in artists.lines


def test_signals_are_darker_than_every_layer_of_the_stack():
    signals = [{"name": f"s{n}", "data": SIGNAL, "scale": 1} for n in range(4)]
    backgrounds = [{"name": f"b{n}", "data": events(n, 0, 200), "scale": 1} for n in range(6)]
    unit = analysis_of(search(signal=signals, background=backgrounds, discriminants="x")).discriminants["x"]
    with plot.style():
        artists = plot.yields(unit, ax=Figure().subplots())
    lines = [np.dot(to_rgb(artists.lines[each["name"]].get_color()), [0.3, 0.59, 0.11]) for each in signals]
    layers = [np.dot(each.get_facecolor()[0, :3], [0.3, 0.59, 0.11]) for each in artists.areas.values()]
    assert max(lines) + 0.1 < min(layers)


@pytest.mark.parametrize("count", [3, 9])
def test_each_of_many_close_cuts_is_named(count):
    points = [{"name": f"point {n}", "signal_efficiency": 0.5 + n / 200} for n in range(count)]
    plots = {"figures": ["distribution_log", "thresholds"], "style": "ATLAS", "dpi": 60}
    found = inspect(analysis_of(search(working_points=points, plots=plots)), lambda each: (words(each), flaws(each)))
    for texts, wrong in found.values():
        assert ({each["name"] for each in points} <= set(texts), wrong) == (True, [])


def test_no_words_of_our_own_and_units_in_the_titles():
    scores = [{"name": "x", "label": "A mass with a long name [GeV]"}, "y"]
    plots = {"figures": ["rejection", "distribution"], "remarks": False, "binning": {"x": {"range": [0, 2], "bins": 4}}}
    found = inspect(analysis_of(search(discriminants=scores, reference="x", plots=plots)), words)
    text = " | ".join(found["rejection"] + found["distribution"])
    assert not [each for each in ("reference", "Random", "mathcal", "flow", "Cuts") if each in text]
    assert "Ratio to A mass with a long name [GeV]" in found["rejection"]
    assert "Fraction of entries / 0.5 GeV" in found["distribution"]


def test_a_ratio_of_under_three_stays_in_its_panel(ax):
    frame = Frame.on(ax, {})
    (panel,) = frame.add_ratios(["Ratio"])
    panel.steps("a", np.arange(6.0), exactly([0.75, 0.8, 0.9, 1.2, 2.45]), Look("red"))
    frame.finish(Axis("x", (0, 5)), Axis("y"))
    assert panel.ax.get_ylim()[1] > 2.45


def test_one_wild_ratio_is_an_arrow(ax):
    frame = Frame.on(ax, {})
    (panel,) = frame.add_ratios(["Ratio"])
    panel.points("a", np.arange(5.0), exactly([1.1, 0.9, 4000, 1.2, 1]), Look("red"))
    frame.finish(Axis("x", (-1, 5)), Axis("y"))
    assert 1.2 < panel.ax.get_ylim()[1] < 1.5
    assert [list(each.get_xdata()) for each in panel.ax.lines if each.get_marker() == "^"] == [[2]]


@pytest.mark.parametrize("scale", ["linear", "log", "logit"])
def test_every_axis_has_two_true_labels(ax, scale):
    rng = np.random.default_rng(0)
    ax.set(yscale=scale)
    for _ in range(40):
        ax.set_ylim(np.sort(rng.uniform(0, 1, 2) ** rng.choice([1, 3])))
        set_ticks(ax.yaxis, rng.uniform(20, 120), (True, True))
        ticks = ax.yaxis.get_majorticklocs()
        labels = ax.yaxis.get_major_formatter().format_ticks(list(ticks))
        assert len(set(labels)) == len(ticks) >= 2
        assert all(
            float(a.replace("−", "-")) == pytest.approx(b) for a, b in zip(labels, ticks, strict=True) if "$" not in a
        )


def test_a_curve_above_one_stays_in_its_band(ax):
    weights = np.append(np.ones(300), -np.ones(9))
    scores = np.append(SIGNAL["x"][:300], np.full(9, -5.0))
    artists = plot.roc(
        CutScan.from_arrays(signal=scores, signal_weight=weights, background=LIGHT["x"]), ax=ax, label="a"
    )
    top = max(path.vertices[:, 1].max() for path in artists.bands["a"].get_paths())
    assert top >= artists.lines["a"].get_ydata().max() == pytest.approx(300 / 291)


def test_the_atlas_label_is_the_same_in_every_figure():
    def offsets(figure):
        boxes = dict(drawn_texts(figure))
        name, energy = boxes["ATLAS"], next(box for text, box in boxes.items() if "TeV" in text)
        return round(energy.x0 - name.x0), 20 < name.y0 - energy.y0 < 26

    plots = {"style": "ATLAS", "energy": 13, "figures": ["roc", "rejection", "summary", "confusion_matrix"], "dpi": 72}
    plots["options"] = {"roc": {"y_range": [0, 1]}}
    assert set(inspect(analysis_of(search(plots=plots)), offsets).values()) == {(0, True)}


@pytest.mark.parametrize(("years", "expected"), [((41.5, 59.8), 101.3), ((59.8, 59.8), None)])
def test_the_luminosity_of_the_samples(years, expected):
    def samples(name, luminosities):
        keys = {"group": name, "cross_section": 1, "sum_of_weights": 1}
        return [
            {"name": f"{name}{n}", "files": f"{name}{n}.root", "luminosity": each, **keys}
            for n, each in enumerate(luminosities)
        ]

    config = load_config(
        {"signal": samples("s", (41.5, 59.8)), "background": samples("b", years), "discriminants": "x"}
    )
    assert luminosity_of(config) == pytest.approx(expected)


@pytest.mark.parametrize("energy", [0.01058, "10.58 GeV"])
def test_belle_ii(energy):
    plots = {"style": "belle ii", "energy": energy, "figures": "roc"}
    assert {"Belle II", r"$\sqrt{s}$ = 10.58 GeV"} <= set(inspect(analysis_of(search(plots=plots)), words)["roc"])
    with pytest.raises(ConfigError, match=r"10\.58 GeV"):
        load_config(search(plots=plots | {"energy": 10.58}))


@pytest.mark.parametrize("guard", [None, 5, 200])
def test_the_significance_improvement_peaks_at_the_tables_maximum(ax, guard):
    optimize = {"optimize": {"min_entries": guard}} if guard else {}
    unit = analysis_of(search(discriminants="x", **optimize)).discriminants["x"]
    line = plot.significance_improvement(unit, ax=ax).lines["x"]
    assert np.nanmax(line.get_ydata()) == pytest.approx(areas_of(unit).max_significance_improvement.value, rel=1e-12)


@pytest.mark.parametrize("signal", [np.repeat([9.0, -1], [20, 10]), np.linspace(5, 9, 100)])
def test_one_lower_limit_for_table_and_curve(ax, signal):
    scan = CutScan.from_arrays(signal=signal, background=LIGHT["x"][:20])
    x, y = plot.rejection(scan, ax=ax, label="a").lines["a limit"].get_data()
    point = scan.at(signal_efficiency=x[-1])
    assert y[-1] == pytest.approx(point.estimate("inverse_background_efficiency").low)


def test_a_discrete_score_is_drawn_only_at_its_cuts(ax):
    unit = analysis_of(
        questions(discriminants={"name": "x", "expression": "x > 1"}, reference=None, split=None, optimize=None)
    ).discriminants["x"]
    artists = plot.rejection(unit, ax=ax)
    efficiency = np.average(SIGNAL["x"] > 1, weights=SIGNAL["w"])
    assert artists.lines["x"].get_linestyle() == "None"
    assert list(artists.lines["x"].get_xdata()) == pytest.approx([efficiency, 1])
    assert [np.ptp(each.vertices[:, 0]) < 0.03 for each in artists.bands["x systematic"].get_paths()] == [True, True]


def test_a_group_is_one_row_of_the_summary(ax):
    members = [{"name": f"d{n}", "expression": f"x + {n} * u", "group": "many"} for n in range(5)]
    units = list(analysis_of(search(discriminants=["y", *members])).discriminants.values())
    artists = plot.summary(units, ax=ax)
    assert len(ax.get_yticks()) == 2
    assert artists.lines["many auc"].get_xdata()[0] == np.median([each.scan.auc for each in units[1:]])


def test_classifiers_are_told_apart_by_colour_and_label(ax):
    configuration = classes(3)
    for each in configuration["classes"]:
        del each["score"]
    configuration["classifiers"] = [
        {"name": "A", "scores": "p{index}", "color": "green"},
        {"name": "B", "scores": "p{index}^2"},
    ]
    units = [each.class_units["c0"] for each in analysis_of(configuration).classifiers.values()]
    lines = plot.rejection(units, ax=ax).lines
    assert [(lines[name].get_label(), lines[name].get_color()) for name in "AB"] == [
        ("A", "#008000"),
        ("B", to_hex("C1")),
    ]
