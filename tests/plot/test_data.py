"""What the artists hold, against numbers worked out from the entries."""

import boost_histogram as bh
import numpy as np
import pytest
from matplotlib.figure import Figure
from plot.drawing import analysis_of, classes, events, questions, regression, search
from sklearn import metrics

from heppr import ConfigError, CutScan, DataError, plot

SIGNAL, LIGHT, CHARM = events(1, 2), events(2, 0), events(3, 0.7)


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def judged():
    return analysis_of(questions()).discriminants


@pytest.fixture(scope="module")
def scan():
    return CutScan.from_arrays(signal=SIGNAL["x"], background=LIGHT["x"])


def histogram(line):
    x, y = line.get_data()
    return np.append(x[::2], x[-1]), y[::2]


def texts(ax):
    return [each.get_text() for each in ax.findobj(lambda artist: hasattr(artist, "get_text"))]


def test_roc_points_are_real_cuts(scan, ax):
    x, y = plot.roc(scan, ax=ax, label="GNN").lines["GNN"].get_data()
    false, true, _ = metrics.roc_curve(
        [1] * 3000 + [0] * 3000, np.append(SIGNAL["x"], LIGHT["x"]), drop_intermediate=False
    )
    assert set(zip(x.round(9), y.round(9), strict=True)) <= set(zip(false.round(9), true.round(9), strict=True))
    assert np.trapezoid(y, x) == pytest.approx(scan.auc, abs=2e-4)


@pytest.mark.parametrize(("options", "entries"), [({}, 10), ({"min_entries": 100}, 100)])
def test_rejection_and_its_axis_end_with_the_statistics(scan, ax, options, entries):
    artists = plot.rejection(scan, ax=ax, label="a", **options)
    assert np.nanmax(artists.lines["a"].get_ydata()) == pytest.approx(3000 / entries)
    assert ax.get_ylim()[1] < 3 * 3000 / entries
    assert "a" in artists.bands


def test_no_background_gives_a_limit(ax):
    scan = CutScan.from_arrays(signal=[1] * 9 + [0] * 15, background=[0] * 36)
    x, y = plot.rejection(scan, ax=ax, label="tag").lines["tag limit"].get_data()
    assert (x[0], y[0]) == pytest.approx((9 / 24, 1 / (1 - 0.15865 ** (1 / 36))), rel=1e-3)


@pytest.mark.parametrize("signal_is", ["high", "low"])
@pytest.mark.parametrize("binning", [{}, {"bins": 30, "range": [-0.3, 2.7]}, {"edges": [-1, 0.1, 0.3, 4]}])
def test_drawn_bins_are_exact_sums(ax, binning, signal_is):
    signal = events(1, 2, 200_000)
    configuration = search(discriminants={"name": "x", "signal_is": signal_is}, plots={"binning": {"x": binning}})
    configuration["signal"]["data"] = signal
    edges, heights = histogram(plot.distribution(analysis_of(configuration).discriminants["x"], ax=ax).lines["sig"])
    expected = np.histogram(signal["x"], edges, weights=signal["w"])[0] / signal["w"].sum()
    assert heights == pytest.approx(expected / (np.diff(edges) if "edges" in binning else 1), rel=1e-9, abs=1e-15)
    assert np.ptp(np.diff(edges)) < 1e-12 or list(edges) == binning["edges"]


def test_sentinels_are_left_out_and_stated(ax):
    scores = np.concatenate([np.linspace(0, 1, 700), [-1] * 100, [-999] * 100])
    artists = plot.distribution(CutScan.from_arrays(signal=scores[:700], background=scores), ax=ax)
    assert ax.get_xlim() == (0, 1)
    assert histogram(artists.lines["signal"])[1].sum() == pytest.approx(1)
    assert "Underflow: 22.2% of background" in texts(ax)


def test_logit_bins(ax):
    signal, background = (1 / (1 + np.exp(-4 * each["x"])) for each in (SIGNAL, LIGHT))
    scan = CutScan.from_arrays(signal=signal, background=background)
    edges, heights = histogram(plot.distribution(scan, ax=ax, binning={"scale": "logit"}).lines["signal"])
    assert (ax.get_xscale(), edges[-1] > 0.999999) == ("logit", True)
    assert heights == pytest.approx(np.histogram(signal, edges)[0] / 3000)


@pytest.mark.parametrize("signal_is", ["high", "low"])
def test_stored_histograms_keep_their_uneven_bins(ax, signal_is):
    signal, background = (bh.Histogram(bh.axis.Variable([-1, 1, 1.5, 4])).fill(each["x"]) for each in (SIGNAL, LIGHT))
    scan = CutScan.from_histograms(signal=signal, background=background, signal_is=signal_is)
    edges, heights = histogram(plot.distribution(scan, ax=ax).lines["signal"])
    assert edges == pytest.approx([-1, 1, 1.5, 4])
    assert heights == pytest.approx(signal.values() / 3000 / [2, 0.5, 2.5])
    assert ax.get_ylabel() == "Fraction of entries / unit"


def test_the_stack_holds_the_yields(ax, scan):
    judged = analysis_of(search()).discriminants["x"]
    artists = plot.yields(judged, ax=ax, binning={"edges": [-8, 0, 8]}, y_scale="log")
    expected = sum(scale * each["w"][each["x"] >= 0].sum() for scale, each in ((2, LIGHT), (0.5, CHARM)))
    assert artists.areas["light"].get_paths()[0].vertices[:, 1].max() == pytest.approx(expected)
    assert ax.get_ylabel() == "Expected events / 8"
    assert plot.yields(scan, ax=Figure().subplots()).axes[0].get_ylabel().startswith("Sum of weights")


@pytest.mark.parametrize("signal_is", ["high", "low"])
def test_efficiency_against_the_threshold(ax, signal_is):
    scan = CutScan.from_arrays(signal=SIGNAL["x"], background=LIGHT["x"], signal_is=signal_is)
    x, y = plot.thresholds(scan, ax=ax).lines["signal_efficiency"].get_data()
    passes = SIGNAL["x"] >= x[:, None] if signal_is == "high" else SIGNAL["x"] <= x[:, None]
    assert y == pytest.approx(passes.mean(axis=1), abs=1.01 / 3000)


def test_the_best_cut_tops_the_guarded_curve(judged, ax):
    lines = plot.figure_of_merit(judged["x"], ax=ax).lines
    x, y = lines["x"].get_data()
    assert np.nanmax(y) == pytest.approx(lines["best cut"].get_ydata()[0])
    assert lines["best cut"].get_xdata()[0] == judged["x"].best_cut.threshold
    assert [lines[f"category {n}"].get_xdata()[0] for n in (1, 2)] == list(judged["x"].categories.edges)
    assert np.nanmax(x[np.isfinite(lines["unguarded"].get_ydata())]) > x[np.isfinite(y)].max()


def test_a_ratio_panel_for_each_background(judged, ax):
    artists = plot.comparison(list(judged.values()), ax=ax)
    assert [each.get_ylabel().strip() for each in artists.axes[1:]] == ["light ratio", "charm ratio"]
    own, reference, ratio = (artists.lines[name].get_data() for name in ("y charm", "x charm", "y charm ratio"))
    assert np.interp(0.7, *ratio) == pytest.approx(np.interp(0.7, *own) / np.interp(0.7, *reference), rel=0.02)
    assert {"y charm ratio", "y light systematic"} <= set(artists.bands)


def test_versus_counts_each_bin_and_leaves_an_empty_one_out(judged, ax):
    values = plot.versus(judged["x"], metric="signal_efficiency", ax=ax).lines["x"].get_ydata()
    inside = (SIGNAL["u"] < 0.6) & (SIGNAL["mass"] < 50)
    passes = SIGNAL["x"][inside] >= judged["x"].points[0].point.threshold
    assert values[0] == pytest.approx(np.average(passes, weights=SIGNAL["w"][inside]))
    assert np.isnan(values[-1])


def test_versus_divides_by_the_member_that_is_the_reference(ax):
    members = [{"name": f"t{n}", "expression": f"x + {n} * y", "group": "G"} for n in (0, 2, 5)]
    units = analysis_of(questions(discriminants=[*members, "y"], reference="t0")).discriminants
    artists = plot.versus(list(units.values()), ax=ax)
    ratios = {
        name: unit.versus["mass"].points[0].comparison.fixed.inverse_background_efficiency.value[:3]
        for name, unit in units.items()
        if name != "t0"
    }
    assert artists.lines["y ratio"].get_ydata()[:3] == pytest.approx(ratios["y"])
    median = np.median([np.ones(3), ratios["t2"], ratios["t5"]], axis=0)
    assert artists.lines["G ratio"].get_ydata()[:3] == pytest.approx(median)
    assert artists.axes[1].get_ylabel() == "Ratio to t0"


def test_legends_give_the_tests(judged):
    first, second = Figure().subplots(2)
    training = plot.overtraining(judged["x"], ax=first).lines["signal train"]
    assert f"= {judged['x'].overtraining.signal.p_value:.2g})" in training.get_label()
    divergence = judged["x"].versus["mass"].points[0].jensen_shannon
    label = plot.sculpting(judged["x"], ax=second).lines["loose"].get_label()
    assert label == f"loose: JSD {divergence.value:.3g}, $p$ = {divergence.p_value:.2g}"


def test_a_group_is_one_curve_between_its_members(ax):
    members = [{"name": f"t{n}", "expression": f"x + {n} * y", "group": "G"} for n in (0, 2, 5)]
    judged = list(analysis_of(search(discriminants=members)).discriminants.values())
    artists = plot.rejection(judged, ax=ax)
    assert set(artists.lines) == {"G", "random"}
    median = np.median([each.scan.at(signal_efficiency=0.7).inverse_background_efficiency for each in judged])
    x, y = artists.lines["G"].get_data()
    assert y[np.nanargmin(abs(x - 0.7))] == pytest.approx(median, rel=0.01)


def test_a_discriminant_keeps_its_colour(judged):
    first, second = Figure().subplots(2)
    together, alone = (
        plot.roc(list(judged.values()), ax=first).lines,
        plot.precision_recall(judged["y"], ax=second).lines,
    )
    assert together["y"].get_color() == alone["y"].get_color() != together["x"].get_color()


@pytest.mark.parametrize(("ours", "theirs"), [("true", "true"), ("predicted", "pred")])
def test_class_matrix(ax, ours, theirs):
    configuration = classes(3)
    data = configuration["data"]
    predicted = np.argmax([data[f"p{n}"] for n in range(3)], axis=0)
    mesh = plot.class_matrix(analysis_of(configuration).multiclass, normalize=ours, ax=ax).lines["matrix"]
    np.testing.assert_allclose(mesh.get_array(), metrics.confusion_matrix(data["truth"], predicted, normalize=theirs))


def test_confusion_matrix(ax):
    plot.confusion_matrix(CutScan.from_arrays(signal=[1, 1, 1, 0], background=[1, 0]).at(threshold=1), ax=ax)
    assert [each.get_text().split("\n")[1] for each in ax.texts] == ["TP = 3", "FN = 1", "FP = 1", "TN = 1"]


def test_residuals(ax):
    source = analysis_of(regression(predictions={"name": "a", "expression": "mass + 20 + 5 * x"})).regression["a"]
    edges, heights = histogram(plot.spread(source, ax=ax).lines["a"])
    assert heights == pytest.approx(np.histogram(5 * events(5, 0)["x"], edges)[0] / 3000)
    assert plot.resolution(source, ax=Figure().subplots()).lines["a"].get_ydata() == pytest.approx(5, rel=0.25)


def test_options(scan, ax):
    artists = plot.roc(scan, ax=ax, x_scale="log", x_range=(1e-3, None), y_label="Mine", legend="none", bands=False)
    assert (ax.get_xscale(), ax.get_xlim(), ax.get_ylabel()) == ("log", (1e-3, 1), "Mine")
    assert (artists.legend, artists.bands) == (None, {})


@pytest.mark.parametrize(
    ("options", "words"),
    [({"xrange": (0, 1)}, "Did you mean 'x_range'"), ({"y_range": (1, 0)}, "larger"), ({"label": "$a_b_c$"}, "maths")],
)
def test_bad_options(scan, ax, options, words):
    with pytest.raises(ConfigError, match=words):
        plot.roc(scan, ax=ax, **options)


def test_bad_sources(scan, ax):
    for function, source in ((plot.roc, [1, 2]), (plot.overtraining, scan), (plot.versus, scan), (plot.spread, scan)):
        with pytest.raises(DataError):
            function(source, ax=ax)


def test_what_a_script_sets_is_kept(scan, ax):
    plot.rejection(scan, ax=ax)
    ax.set(ylim=(2, 50), xlabel="Mine")
    plot.experiment_label("CMS", ax=ax)
    assert (ax.get_ylim(), ax.get_xlabel()) == ((2, 50), "Mine")
