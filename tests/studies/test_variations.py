"""The accuracy of shifts, the band without noise, and the tables of variations."""

import csv

import by_entry
import jobs
import numpy as np
import pytest
from matplotlib.figure import Figure

import heppr
from heppr.gather.answers import tables_of
from heppr.results.variations import band_of, varied_curves
from heppr.store.variations import on_own_axes
from heppr.studies.variations.figures import systematics
from heppr.studies.variations.findings import findings
from heppr.workflow.run import replot

GRID = np.linspace(0.1, 0.9, 17)


def drawn(rng, size, shift, randoms=0):
    columns = {"x": rng.normal(shift, 1, size), "pt": rng.exponential(1, size), "event": np.arange(size)}
    columns |= {"w": by_entry.weights_of("signed", size, rng), "r": rng.normal(size=size)}
    return columns | {f"r{k}": rng.normal(size=size) for k in range(randoms)}


def job(signal, background, variations, **more):
    samples = {"signal": {"name": "s", "data": signal}, "background": {"name": "b", "data": background}}
    return samples | {"weight": "w", "discriminants": "x", "variations": variations} | more


def in_files(folder, signal, background, variations, **more):
    paths = {
        name: jobs.write_root(folder / f"{name}.root", **trees) for name, trees in (("s", signal), ("b", background))
    }
    samples = {"signal": {"name": "s", "files": paths["s"]}, "background": {"name": "b", "files": paths["b"]}}
    return job(None, None, variations, tree="T", **more) | samples


SCORES = {
    "normal": lambda x, r: x,
    "steep": lambda x, r: np.tanh(3 * x).astype(np.float32).astype(float),
    "discrete": lambda x, r: np.round(2 * x) / 2,
    "sentinel": lambda x, r: np.where(r > 0.7, -999, np.where(r < -2, np.nan, x)),
}
CHANGES = {
    "weight": {"w": "w * (1 + 0.3 * r + 0.2 * (x > 1.23))"},
    "wild": {"w": "w * exp(r)"},
    "cut": {"pt": "pt * 0.7"},
    "scale": {"x": "x * 1.03 + 0.01"},
    "smear": {"x": "x + 0.2 * r"},
    "nudge": {"x": "x + 0.0001 * r"},
    "far": {"x": "x + 0.3 * r + 50"},
    "narrow": {"x": "(x + 0.3 * r) / 1000"},
}


@pytest.mark.parametrize(("score", "size"), [*((name, 30_000) for name in SCORES), ("normal", 150), ("steep", 3000)])
def test_shifts_are_within_a_quarter_of_the_statistical_error(score, size, tmp_path, monkeypatch):
    if size > 10_000:
        monkeypatch.setattr("heppr.workflow.layouts._SMALL", 0)
        monkeypatch.setattr("heppr.workflow.layouts._ENTRIES", 10_000)
    rng = np.random.default_rng(size)
    classes = [{tree: drawn(rng, size, shift) for tree in "TU"} for shift in (1.5, 0)]
    for columns in (each for trees in classes for each in trees.values()):
        columns["x"] = SCORES[score](columns["x"], rng.normal(size=size))
    variations = [{"name": name, "up": change} for name, change in (CHANGES | {"tree": {"tree": "U"}}).items()]
    points = [{"signal_efficiency": 0.1}, {"signal_efficiency": 0.7}, {"background_efficiency": 0.02}]
    points += [{"threshold": 0.777}, {"threshold": 0.5}]
    config = in_files(tmp_path, *classes, variations, cut="pt > 0.2", working_points=points)
    unit = jobs.analyse(config).discriminants["x"]

    def entries(variation):
        for trees in classes:
            own = trees["U" if variation == "tree" else "T"]
            own = own | {key: eval(text, {"exp": np.exp}, own) for key, text in CHANGES.get(variation, {}).items()}
            yield own["x"][own["pt"] > 0.2], own["w"][own["pt"] > 0.2]

    def auc(signal, background):
        return by_entry.auc(*by_entry.curve(signal[0], background[0], signal[1], background[1])[1:])

    before, misses = list(entries("")), []
    for name, directions in unit.variations.varied.items():
        found, after = directions["up"], list(entries(name))
        pulls = {"auc": (found.auc.shift - auc(*after) + auc(*before)) / unit.scan.auc_sigma}
        for point in found.points:
            exact = point.threshold in (0.777, 0.5)
            for role, process, old, new in zip(("signal", "background"), "sb", before, after, strict=True):
                passing = [w @ (x >= point.threshold) for x, w in (old, new)]
                shares = passing[0] / old[1].sum(), passing[1] / new[1].sum()
                kept = old[0] >= point.threshold
                sigma = max(np.linalg.norm(old[1] * (kept - shares[0])), 1) / old[1].sum()
                shift = getattr(point, f"{role}_efficiency").shift
                errors = (
                    (shift - shares[1] + shares[0]) / sigma,
                    (point.yields[process].shift - passing[1] + passing[0]) / max(np.linalg.norm(old[1][kept]), 1),
                )
                pulls[point.name, role] = max(map(abs, errors)) * (1e6 if exact else 1)
        misses += [(name, what, round(pull, 2)) for what, pull in pulls.items() if not abs(pull) <= 0.25]
    assert not misses
    if score == "normal":
        variant = next(each for each in unit.variations.variants if each.name == "far")
        assert variant in on_own_axes(unit.store, unit.axis).values()


@pytest.mark.parametrize(
    ("change", "own_axis"), [("x - 1e-7", True), ("floor(20 * x) / 20", True), ("x + 0.02 * r * (x > -900)", False)]
)
def test_ties_that_move_within_a_bin_get_an_axis_of_their_own(change, own_axis):
    rng = np.random.default_rng(6)
    signal, background = (drawn(rng, 150_000, shift) | {"w": np.ones(150_000)} for shift in (1.5, 0))
    for columns in (signal, background):
        columns["x"][rng.random(150_000) < 0.2] = -999
    unit = jobs.analyse(job(signal, background, {"name": "v", "samples": "b", "up": {"x": change}})).discriminants["x"]
    assert (0 in on_own_axes(unit.store, unit.axis)) == own_axis
    found, moved = unit.variations.varied["v"]["up"], eval(change, {"floor": np.floor}, background)
    expected = by_entry.auc(*by_entry.curve(signal["x"], moved)[1:])
    assert found.auc.value == pytest.approx(expected, abs=unit.scan.auc_sigma / 4)
    for point in found.points:
        share = np.mean(moved >= point.threshold)
        assert point.background_efficiency.value == pytest.approx(share, abs=(share * (1 - share) / 150_000) ** 0.5 / 4)


def widths(unit):
    """The mean half-widths of the band, and of the plain sum in quadrature, in statistical errors."""
    scan, band = unit.scan, band_of(unit, GRID)
    sigma = scan.background.sigma(scan.signal.tightest_reaching(GRID))
    nominal, curves = varied_curves(unit, GRID, smooth=False)
    shifts = np.array(list(curves.values())) - nominal
    plain = sum(np.hypot.reduce(np.maximum(each, 0)) for each in (shifts, -shifts))
    return np.mean((band.high - band.low) / sigma / 2), np.mean(plain / sigma / 2)


NULLS = {
    "weights": lambda k: {"w": f"w * (1 + 0.3 * r{k})"},
    "smearing": lambda k: {"x": f"x + 0.02 * r{k}"},
    "cut": lambda k: {"pt": f"pt * (1 + 0.5 * r{k})"},
}


@pytest.mark.parametrize("kind", NULLS)
def test_noise_is_not_counted_as_an_effect(kind):
    rng, count = np.random.default_rng(1), 20
    classes = [drawn(rng, 20_000, shift, count) for shift in (1.5, 0)]
    nulls = [{"name": f"null{k}", "up": NULLS[kind](k)} for k in range(count)]
    band, plain = widths(jobs.analyse(job(*classes, nulls, cut="pt > 0.5")).discriminants["x"])
    assert band < 0.25 * plain
    for change in ({"w": "w * (1 + 0.01 * x)"}, {"x": "x + 0.08"}):
        real = [{"name": "real", "samples": "b", "up": change}]
        alone, among = (
            widths(jobs.analyse(job(*classes, each, cut="pt > 0.5")).discriminants["x"])
            for each in (real, real + nulls)
        )
        assert alone[0] == pytest.approx(alone[1], rel=0.1)
        assert 0.9 * alone[1] < among[0] < alone[1] + 0.25 * plain


def test_a_tree_of_other_events_is_noise_and_one_of_the_same_is_not(tmp_path):
    rng = np.random.default_rng(2)
    classes = [{tree: drawn(rng, 10_000, shift) for tree in "TABCDEFGH"} for shift in (1.5, 0)]
    for trees, shift in zip(classes, (0, 0.03), strict=True):
        for tree in "ABCDEFGH":
            trees[tree]["event"] += 10**6 * ord(tree)
        order = rng.permutation(10_000)
        trees["Same"] = {key: each[order] for key, each in trees["T"].items()}
        trees["Same"]["x"] += shift
    others = [{"name": tree, "up": {"tree": tree}} for tree in "ABCDEFGH"]
    for more in ({}, {"event_id": "event"}):
        band, plain = widths(jobs.analyse(in_files(tmp_path, *classes, others, **more)).discriminants["x"])
        assert band < 0.3 * plain
        same = {"name": "same", "up": {"tree": "Same"}}
        band, plain = widths(jobs.analyse(in_files(tmp_path, *classes, same, weight="1", **more)).discriminants["x"])
        assert plain < 1
        assert band > 0.5 * plain


@pytest.mark.parametrize("score", ["x", "floor(x)"])
def test_a_variation_that_empties_a_region_has_no_curve_there(score):
    rng = np.random.default_rng(7)
    config = job(drawn(rng, 3000, 1), drawn(rng, 3000, 0), {"name": "v", "up": {"pt": "0 * pt"}}, discriminants=score)
    regions = [{"name": "hard", "cut": "pt > 1"}, {"name": "soft", "cut": "pt <= 1"}]
    unit = jobs.analyse(config | {"regions": regions}).shown[0]
    found, band = unit.variations.varied["v"]["up"], band_of(unit, GRID)
    assert np.isnan([found.auc.value, found.points[0].signal_efficiency.value]).all()
    assert found.points[0].yields["s"].value == 0
    assert band.high == pytest.approx(band.low)


def test_tables_are_ranked_in_percent_and_csv_is_as_configured(tmp_path):
    rng = np.random.default_rng(3)
    variations = [
        {"name": "small", "samples": "b", "normalisation": 0.02},
        {"name": "tilt", "label": "Tilt", "samples": "b", "up": {"w": "w * (1 + 0.05 * tanh(x))"}},
        {"name": "large", "samples": "s", "normalisation": 0.25},
    ]
    config = job(drawn(rng, 5000, 1), drawn(rng, 5000, 0), variations, discriminants=["x", "x + r"])
    results = jobs.run(config | {"working_points": {"name": "half", "signal_efficiency": 0.5}}, tmp_path)
    table = tables_of(results.job)["variations_points"]
    assert [row["variation"].name for row in table.rows[:5]] == ["large", "large", "tilt", "small", "small"]
    column = next(each for each in table.columns if each.key == "yield_shift_smoothed[s]")
    assert [cell.text() for cell in column.show(table)[:3]] == ["+25", "-20", "0"]
    rows = list(csv.DictReader((tmp_path / "out/tables/variations_points.csv").read_text().splitlines()))
    assert [row["variation"] for row in rows] == ["small", "small", "tilt", "large", "large"] * 2
    passing = results["discriminants"]["x"]["working_points"][0]["yields"]["s"]["value"]
    assert float(rows[3]["yield_shift[s]"]) == pytest.approx(0.25 * passing)
    assert "large (up): it changes the yield of s at 'half' by +25%" in next(findings(results.analysis)).text
    colors = set()
    for unit in heppr.load(tmp_path / "out").analysis.shown:
        artists = systematics(unit, ax=Figure().subplots())
        colors.add(artists.lines["tilt up ratio"].get_color())
        assert "Tilt" in [text.get_text() for text in artists.legend.get_texts()]
    assert len(colors) == 1


def three_classes():
    rng = np.random.default_rng(4)
    truth = rng.integers(3, size=6000)
    scores = np.exp(rng.normal(size=(3, 6000)) + (np.arange(3)[:, None] == truth))
    data = {"truth": truth, "w": rng.lognormal(0, 0.3, 6000)} | {f"p{n}": each for n, each in enumerate(scores)}
    classes = [{"name": f"c{n}", "cut": f"truth == {n}", "score": f"p{n}"} for n in range(3)]
    return {"data": data, "weight": "w", "classes": classes}


def test_variations_of_named_classes(tmp_path):
    config = three_classes() | {"plots": {"figures": ["systematics"], "formats": ["png"]}, "against": "c0"}
    config["variations"] = [
        {"name": "rate", "samples": "c1", "normalisation": 0.5},
        {"name": "score", "samples": "c0", "up": {"p0": "1.2 * p0"}},
    ]
    results = jobs.run(config, tmp_path, no_plots=False, workers=1)
    unit, data = results.analysis.shown[0], config["data"]

    def auc(score, weight):
        own = data["truth"] == 0
        return by_entry.auc(*by_entry.curve(score[own], score[~own], weight[own], weight[~own])[1:])

    found, within = unit.variations.varied, unit.scan.auc_sigma / 50
    assert found["rate"]["up"].auc.value == pytest.approx(
        auc(data["p0"], data["w"] * (1 + (data["truth"] == 1) / 2)), abs=within
    )
    assert found["score"]["up"].auc.value == pytest.approx(
        auc(data["p0"] * (1 + (data["truth"] == 0) / 5), data["w"]), abs=within
    )
    assert len(list((tmp_path / "out").rglob("systematics*.png"))) == 5
    assert "largest systematic" in next(findings(results.analysis)).text


@pytest.mark.parametrize("key", ["variations", "train"])
def test_a_predicted_class_alone_is_refused(key, tmp_path):
    config = three_classes()
    config = config | {
        "prediction": "p1 > p0",
        "files": jobs.write_root(tmp_path / "a.root", T=config["data"], U=config.pop("data")),
        "tree": "T",
    }
    config.pop("data", None)
    config["classes"] = [{"name": each["name"], "cut": each["cut"]} for each in config["classes"]]
    given = {"variations": {"name": "v", "up": {"w": "2 * w"}}, "train": {"tree": "U"}}
    with pytest.raises(heppr.ConfigError, match=f"`{key}` has no meaning .* only a `prediction`"):
        jobs.analyse(config | {key: given[key]})


def test_a_normalisation_of_stored_histograms(tmp_path):
    import uproot

    rng, edges = np.random.default_rng(5), np.linspace(-4, 5, 46)
    counts = {
        name: np.histogram(rng.normal(shift, 1, 20_000), edges)[0]
        for name, shift in zip("sbc", (1.5, 0, 1), strict=True)
    }
    with uproot.recreate(tmp_path / "h.root") as file:
        for name, each in counts.items():
            file[name] = each.astype(float), edges
    signal, *background = ({"name": name, "files": str(tmp_path / "h.root"), "histogram": name} for name in counts)
    variation = {"name": "rate", "samples": "c", "normalisation": 0.5}
    unit = jobs.analyse({"signal": signal, "background": background, "variations": variation}).shown[0]
    expected = by_entry.pair_auc(edges[1:], edges[1:], counts["s"], counts["b"] + 1.5 * counts["c"])
    assert unit.variations.varied["rate"]["up"].auc.value == pytest.approx(expected)
    band = band_of(unit, GRID)
    assert (band.low < band.value).all()
    assert (band.value < band.high).all()


STRONG = {
    "tail": {"w": "w * exp(x)"},
    "wild": {"w": "w * exp(r)"},
    "shift": {"x": "x + 1"},
    "flip": {"x": "-x"},
    "mild": {"w": "w * (1 + 0.05 * r)"},
}


@pytest.mark.parametrize("score", ["normal", "steep"])
@pytest.mark.filterwarnings("ignore::heppr.HepprWarning")
def test_strong_variations_are_counted_again_at_tight_points(score, tmp_path, monkeypatch):
    monkeypatch.setattr("heppr.workflow.layouts._SMALL", 0)
    rng = np.random.default_rng(5)
    classes = [drawn(rng, 100_000, shift) for shift in (1.5, 0)]
    for columns in classes:
        columns["x"] = SCORES[score](columns["x"], None)
    points = [{"signal_efficiency": 0.02}, {"background_efficiency": 1e-3}, {"background_efficiency": 0.02}]
    variations = [{"name": name, "up": change} for name, change in STRONG.items()]
    config = in_files(tmp_path, *({"T": each} for each in classes), variations, working_points=points)
    results = jobs.run(config | {"plots": {"figures": []}}, tmp_path)
    for name, directions in results.discriminant("x").variations.varied.items():
        for point in directions["up"].points:
            for process, old in zip("sb", classes, strict=True):
                new = old | {key: eval(text, {"exp": np.exp}, old) for key, text in STRONG[name].items()}
                before, after = (each["w"][each["x"] >= point.threshold] for each in (old, new))
                expected = pytest.approx(after.sum() - before.sum(), abs=np.linalg.norm(before) / 4)
                assert point.yields[process].shift == expected, (name, point.name, process)
    again = jobs.run(config, tmp_path)
    assert again.reused
    replotted = replot(config | {"plots": {"figures": []}}, output=tmp_path / "out")
    for other in (again, replotted, heppr.load(tmp_path / "out")):
        jobs.assert_same_numbers(results.document, other.document)


def test_mild_variations_take_no_second_read():
    rng = np.random.default_rng(8)
    changes = {"weight": STRONG["mild"], "scale": {"x": "x * 1.01"}, "cut": {"pt": "pt * 0.97"}}
    variations = [{"name": name, "up": change} for name, change in changes.items()]
    config = job(drawn(rng, 200_000, 1.5), drawn(rng, 400_000, 0), variations, cut="pt > 0.2")
    assert jobs.analyse(config | {"working_points": [{"signal_efficiency": 0.5}]}).job.records.passes == 1
