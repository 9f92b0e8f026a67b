"""Alternatives, merged repeats, shape-only variations and the forms of a normalisation, against sums over entries."""

import json
from functools import partial
from pathlib import Path

import awkward as ak
import by_entry
import numpy as np
import pyhf
import pytest
import uproot
from datacards import Card
from jobs import assert_same_numbers, run, write_root
from numpy.testing import assert_allclose
from random_models import pyhf_statistic

import heppr
from heppr.errors import ConfigError, DataError, InputError
from heppr.results.fit.fits import fits_of
from heppr.results.variation_bands import varied_bins
from heppr.results.variations import band_of, varied_curves
from heppr.workflow.run import replot

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::heppr.HepprWarning")

MEMBERS = 5
SHAPES = {
    "X": (3000, 1.5),
    "a": (6000, 0),
    "b": (5000, 0.2),
    "W": (4000, -0.4),
    "herwig": (7000, 0.5),
    "heavy": (5000, 0.1),
    "light": (4500, -0.9),
    "data": (900, 0),
}
CROSS_SECTIONS = {"X": 0.05, "a": 0.5, "b": 0.4, "W": 0.6}
PROCESSES = {"X": ["X"], "top": ["a", "b"], "W": ["W"]}
REGIONS = {"SR": lambda events: events["nb"] >= 1, "CR": lambda events: events["nb"] == 0}
THRESHOLD = 0.5


def drawn(size, shift, seed):
    """The score takes few values, so that every shift is exact at any cut."""
    rng = np.random.default_rng(seed)
    x = np.clip(np.round(2 * rng.normal(shift, 1, size)) / 2, -2, 2.5)
    nb, pt = rng.integers(0, 3, size), 20 + rng.exponential(40, size)
    slopes = np.array([0, 0.1, -0.06, 0.03, -0.12])
    members = (
        1 + np.outer(np.tanh(x) + 0.3 * nb + np.tanh(pt / 30 - 2), slopes) + np.outer(x**2, [0, 0, 0.02, -0.01, 0])
    )
    columns = {"x": x, "nb": nb, "pt": pt, "members": members}
    return columns | {"w": by_entry.weights_of("signed", size, rng) + 0.8, "event": np.arange(size) + 10**6 * seed}


EVENTS = {name: drawn(*shape, seed) for seed, (name, shape) in enumerate(SHAPES.items())}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    paths = {}
    for name, events in EVENTS.items():
        lists = ak.from_regular(ak.from_numpy(events["members"]))
        runs = {"sum": np.array([generated(name)])}
        paths[name] = write_root(folder / f"{name}.root", T=events | {"members": lists}, Runs=runs)
    return paths


def generated(name):
    return 2 * EVENTS[name]["w"].sum()


def search(files, variations=(), alternatives=None, **more):
    samples = {
        name: {"name": name, "files": files[name], "cross_section": size} for name, size in CROSS_SECTIONS.items()
    }
    for name, given in (alternatives or {}).items():
        samples[name]["alternatives"] = given
    return {
        "signal": samples["X"],
        "background": [samples["a"] | {"group": "top"}, samples["b"] | {"group": "top"}, samples["W"]],
        "tree": "T",
        "weight": "w",
        "cut": "pt > 30",
        "luminosity": 2,
        "sum_of_weights": {"tree": "Runs", "expression": "sum"},
        "discriminants": "x",
        "regions": [{"name": "SR", "cut": "nb >= 1"}, {"name": "CR", "cut": "nb == 0", "control": True}],
        "working_points": {"threshold": THRESHOLD},
        "optimize": {"categories": 3},
        "fit": {"smooth": False},
        "variations": list(variations),
    } | more


def version(sample, file=None, cross_section=None, member=None, least_pt=30):
    """A sample's selected entries, with their yields as ``w``."""
    events = EVENTS[file or sample]
    weights = events["w"] * 2000 * (cross_section or CROSS_SECTIONS[sample]) / generated(file or sample)
    if member is not None:
        weights = weights * events["members"][:, member]
    return {name: values[events["pt"] > least_pt] for name, values in (events | {"w": weights}).items()}


NOMINAL = {sample: version(sample) for sample in CROSS_SECTIONS}


def scaled(events, factor):
    return events | {"w": events["w"] * factor}


def shape_of(sample, events):
    return scaled(events, NOMINAL[sample]["w"].sum() / events["w"].sum())


def binned(versions, process, region, edges, of="x"):
    """A process's yields between some inner edges. Samples without a version are nominal."""
    total = 0
    for events in ((NOMINAL | versions)[sample] for sample in PROCESSES[process]):
        kept = REGIONS[region](events)
        total += np.histogram(events[of][kept], [-np.inf, *edges, np.inf], weights=events["w"][kept])[0]
    return total


def merge(method, nominal, repeats):
    shifts = np.array(repeats) - nominal
    if method == "envelope":
        return {"up": nominal + np.maximum(shifts.max(axis=0), 0), "down": nominal + np.minimum(shifts.min(axis=0), 0)}
    size = np.sqrt((shifts**2).mean(axis=0) if method == "rms" else (shifts**2).sum(axis=0))
    return {"up": nominal + size, "down": nominal - size}


def sides(**versions):
    """What `check` expects of a variation that is given by the versions of its samples in each direction."""
    return lambda measure: {direction: measure(own) for direction, own in versions.items()}


def merged(method, repeats):
    return lambda measure: merge(method, measure({}), [measure(own) for own in repeats])


def area(versions, region):
    scores, weights = [], []
    for samples in (["X"], ["a", "b", "W"]):
        own = [(NOMINAL | versions)[sample] for sample in samples]
        scores.append(np.concatenate([events["x"][REGIONS[region](events)] for events in own]))
        weights.append(np.concatenate([events["w"][REGIONS[region](events)] for events in own]))
    return by_entry.auc(*by_entry.curve(*scores, *weights)[1:])


def check(results, name, expected, regions=REGIONS):
    """Hold a variation's templates, and its shifts at the working point and of the AUC, against the entries."""
    (fit,) = fits_of(results.analysis.job)
    for region in REGIONS:
        wanted = expected if region in regions else lambda measure: dict.fromkeys(expected(measure), measure({}))
        bins, found = fit.regions[region], results.discriminant("x", region=region).variations.varied[name]
        for template in bins.channel.templates:
            for direction, yields in wanted(lambda own: binned(own, template.name, region, bins.boundaries)).items():  # noqa: B023
                if name in template.variations:
                    assert_allclose(getattr(template.variations[name], direction), yields, rtol=1e-9)
                else:
                    factors = [
                        own.factors
                        for own in fit.raw.normalisations
                        if own.name == name and own.scales(template.name, region)
                    ]
                    assert_allclose(template.yields * [*factors, (1, 1)][0][direction == "up"], yields, rtol=1e-9)
            for direction, passing in wanted(lambda own: binned(own, template.name, region, [THRESHOLD])[1]).items():  # noqa: B023
                assert found[direction].points[0].yields[template.name].value == pytest.approx(passing, rel=1e-9)
        for direction, auc in wanted(lambda own: area(own, region)).items():  # noqa: B023
            assert found[direction].auc.value == pytest.approx(auc, abs=1e-9)


def repeated(name, method, members=None, **more):
    each = {"i": members or {"from": 0, "to": MEMBERS - 1}}
    return {"name": name, "up": {"w": "w * members[{i}]"}, "each": each, "merge": method} | more


def under_member(member, samples=CROSS_SECTIONS):
    return {sample: version(sample, member=member) for sample in samples}


def with_alternatives(files):
    mass = {"up": files["heavy"], "down": {"files": files["light"], "cross_section": 0.7}}
    return {"a": {"shower": {"up": [files["herwig"]]}}, "W": {"mass": mass}}


def test_alternatives_are_normalised_by_their_own_sums(files, tmp_path):
    results = run(search(files, alternatives=with_alternatives(files)), tmp_path)
    check(results, "shower", sides(up={"a": version("a", "herwig")}))
    check(results, "mass", sides(up={"W": version("W", "heavy")}, down={"W": version("W", "light", 0.7)}))
    assert list(results.discriminant("x", region="SR").variations.varied["shower"]) == ["up"]
    assert_same_numbers(heppr.load(tmp_path / "out").to_dict(), results.to_dict())


def test_a_side_that_only_another_process_has_is_mirrored(files):
    alternatives = {"a": {"tune": files["herwig"]}, "W": {"tune": {"up": files["heavy"], "down": files["light"]}}}
    (fit,) = fits_of(run(search(files, alternatives=alternatives), None, output=False).analysis.job)
    _, top, bosons = fit.regions["SR"].channel.templates
    up = binned({"a": version("a", "herwig")}, "top", "SR", fit.regions["SR"].boundaries)
    assert_allclose([top.variations["tune"].up, top.variations["tune"].down], [up, 2 * top.yields - up])
    assert_allclose(
        bosons.variations["tune"].down, binned({"W": version("W", "light")}, "W", "SR", fit.regions["SR"].boundaries)
    )


@pytest.mark.parametrize(
    ("nominal", "own", "factor"),
    [
        ({}, {}, 1),
        ({"scale": 3}, {}, 3),
        ({"scale": 3}, {"scale": 2}, 2),
        ({"expected_yield": 50}, {}, 50 / EVENTS["a"]["w"].sum()),
        ({"expected_yield": 50}, {"expected_yield": 60}, 60 / EVENTS["herwig"]["w"].sum()),
        ({"cross_section": 1, "sum_of_weights": 400}, {"sum_of_weights": 500}, 2),
        ({"cross_section": 1, "sum_of_weights": {"expression": "w"}}, {}, 1000 / EVENTS["herwig"]["w"].sum()),
    ],
)
@pytest.mark.parametrize("more", [{}, {"split": {"test": "event % 3 == 0", "train": "event % 3 != 0"}}])
def test_each_way_to_normalise_an_alternative(nominal, own, factor, more):
    def arrays(name):
        return {key: EVENTS[name][key] for key in ("x", "w", "event")}

    background = {"data": arrays("a"), "alternatives": {"shower": {"up": {"data": arrays("herwig")} | own}}} | nominal
    signal = {"data": arrays("X")} | ({"scale": 1} if nominal else {})
    config = {"signal": signal, "background": background, "weight": "w", "discriminants": "x", "luminosity": 1}
    results = run(config | more | {"working_points": {"threshold": -9}}, None, output=False)
    found = results.discriminant("x").variations.varied["shower"]["up"].points[0].yields["background"]
    assert found.value == pytest.approx(factor * EVENTS["herwig"]["w"].sum())


@pytest.mark.parametrize("normalised", [{"scale": 2}, {"expected_yield": 50}])
def test_a_limit_on_entries_scales_an_alternative_to_its_whole(normalised):
    rng = np.random.default_rng(0)
    signal, nominal, other = ({"x": rng.normal(size=size)} for size in (500, 1000, 3000))
    background = {"data": nominal, "alternatives": {"shower": {"up": {"data": other}}}} | normalised
    config = {"signal": {"data": signal, "scale": 1}, "background": background, "discriminants": "x"}
    results = run(config | {"working_points": {"threshold": -9}}, None, output=False, max_entries=400)
    found = results.discriminant("x").variations.varied["shower"]["up"].points[0].yields["background"]
    assert found.value == pytest.approx(3 * (found.value - found.shift))


def test_an_alternative_of_the_same_physics_is_noise_and_a_real_one_is_kept():
    rng = np.random.default_rng(3)
    signal, nominal, same, moved = ({"x": rng.normal(shift, 1, 20_000)} for shift in (1.5, 0, 0, 0.1))
    alternatives = {"same": {"up": {"data": same}}, "moved": {"up": {"data": moved}}}
    samples = {"signal": {"data": signal}, "background": {"data": nominal, "alternatives": alternatives}}
    config = samples | {"discriminants": "x", "working_points": {"threshold": 1}}
    found = run(config, None, output=False).discriminant("x").variations.varied
    assert (found["same"]["up"].effect, found["moved"]["up"].effect) == ("noise", "real")
    shift = found["same"]["up"].points[0].yields["background"]
    assert shift.smoothed == 0 != shift.shift
    assert shift.error == pytest.approx(np.sqrt(2 * (nominal["x"] >= 1).sum()), rel=0.35)


def test_repeats_are_merged_in_each_bin_of_each_process(files, tmp_path):
    methods = ("envelope", "rms", "quadrature")
    variations = [repeated(method, method) for method in methods] + [repeated("two", "envelope", [1, 3], samples="a")]
    variations.append({"name": "cut", "up": {"pt": "pt + {step}"}, "each": {"step": [-4, 2, 7]}, "merge": "rms"})
    results = run(search(files, variations, exports=["root", "pyhf"]), tmp_path, no_plots=True)
    members = [under_member(member) for member in range(MEMBERS)]
    for method in methods:
        check(results, method, merged(method, members))
    check(results, "two", merged("envelope", [under_member(member, ["a"]) for member in (1, 3)]))
    cuts = [{sample: version(sample, least_pt=30 - step) for sample in CROSS_SECTIONS} for step in (-4, 2, 7)]
    check(results, "cut", merged("rms", cuts))
    assert list(fits_of(results.analysis.job)[0].model.variations) == [*methods, "cut", "two"]
    assert_same_numbers(heppr.load(tmp_path / "out").to_dict(), results.to_dict())

    with uproot.open(tmp_path / "out" / "histograms.root") as file:
        (path,) = (key for key in file.keys(cycle=False) if "SR" in key and key.endswith("variations/top/rms_down"))
        values, edges = file[path].to_numpy()
    assert_allclose(values, merged("rms", members)(lambda own: binned(own, "top", "SR", edges[1:-1]))["down"])

    unit, edges = results.discriminant("x", region="SR"), np.array([-2, 0, 1, 3.0])
    stack = varied_bins(unit, edges, np.array([(unit.scan.bins.lowest >= edge).sum() for edge in edges]))
    wanted = merged("envelope", members)
    up = sum(wanted(lambda own: binned(own, process, "SR", edges[1:-1]))["up"] for process in ("top", "W"))  # noqa: B023
    assert_allclose(stack[1], up)


def test_the_band_of_a_merged_variation_is_merged_from_its_curves(files):
    unit = run(search(files, [repeated("pdf", "quadrature")]), None, output=False).discriminant("x", region="SR")
    grid = np.linspace(0.3, 0.9, 7)
    nominal, curves = varied_curves(unit, grid)
    assert len(curves) == MEMBERS
    band, wanted = band_of(unit, grid), merge("quadrature", nominal, list(curves.values()))
    assert_allclose([band.low, band.high], [wanted["down"], wanted["up"]])
    assert (band.high > nominal).all()


def test_shape_only_keeps_each_samples_sum_over_the_regions(files):
    variations = [
        {"name": "shower", "shape_only": True},
        {"name": "tilt", "up": {"w": "w * members[1]"}, "down": {"w": "w * members[4]"}, "shape_only": True},
        {"name": "cut", "up": {"pt": "pt + 5"}, "shape_only": True},
        {"name": "flat", "up": {"w": "1.2 * w"}, "shape_only": True},
        {"name": "local", "up": {"w": "w * members[1]"}, "shape_only": True, "regions": "SR", "samples": "W"},
        repeated("scale", "envelope", shape_only=True),
    ]
    results = run(search(files, variations, with_alternatives(files)), None, output=False)
    members = [{name: shape_of(name, own) for name, own in under_member(member).items()} for member in range(MEMBERS)]
    check(results, "shower", sides(up={"a": shape_of("a", version("a", "herwig"))}))
    check(results, "tilt", sides(up=members[1], down=members[4]))
    check(results, "cut", sides(up={name: shape_of(name, version(name, least_pt=25)) for name in CROSS_SECTIONS}))
    check(results, "scale", merged("envelope", members))
    local = version("W", member=1)
    factor = binned({}, "W", "SR", [])[0] / binned({"W": local}, "W", "SR", [])[0]
    check(results, "local", sides(up={"W": scaled(local, factor)}), regions=["SR"])
    found = results.discriminant("x", region="SR").variations.varied
    assert (found["flat"]["up"].effect, found["tilt"]["up"].effect) == ("none", "real")


def test_shape_only_has_the_errors_of_the_scaled_weights():
    rng = np.random.default_rng(5)
    signal, background = ({"x": rng.normal(shift, 1, 4000), "r": rng.lognormal(0.3, 0.2, 4000)} for shift in (1, 0))
    by_hand = {"w": f"r / {background['r'].mean()}"}
    variations = [{"name": "key", "up": {"w": "r"}, "shape_only": True}, {"name": "by hand", "up": by_hand}]
    config = {"signal": {"data": signal}, "background": {"data": background}, "discriminants": "x", "weight": "w"}
    config |= {"aliases": {"w": 1}, "variations": [variation | {"samples": "background"} for variation in variations]}
    found = run(config, None, output=False).discriminant("x").variations.varied
    first, second = (found[name]["up"].points[1].yields["background"] for name in ("key", "by hand"))
    assert vars(first) == pytest.approx(vars(second), rel=1e-6)


NORMALISATIONS = [
    {"name": "year", "samples": ["X", "top"], "normalisation": 0.05},
    {"name": "year", "label": "Year", "samples": "W", "normalisation": 0.2},
    {"name": "uneven", "samples": "top", "normalisation": [-0.4, 0.1]},
    {"name": "extrapolation", "samples": "W", "regions": "SR", "normalisation": 0.3},
    {"name": "extrapolation", "samples": "W", "regions": "CR", "normalisation": [0.1, -0.05]},
    {"name": "parts", "samples": "a", "normalisation": 0.1},
    {"name": "parts", "samples": "b", "normalisation": [-0.2, 0.3]},
    {"name": "mixed", "samples": "top", "up": {"w": "w * members[1]"}, "down": {"w": "w * members[2]"}},
    {"name": "mixed", "samples": "W", "normalisation": 0.1},
    {"name": "local", "regions": "CR", "up": {"pt": "pt + 5"}},
]


def by_factors(**factors):
    return {sample: scaled(NOMINAL[sample], factor) for sample, factor in factors.items()}


def test_one_name_is_one_uncertainty_with_a_size_for_each_sample_and_region(files, tmp_path):
    results = run(search(files, NORMALISATIONS, exports=["pyhf", "combine"]), tmp_path)
    up, down = by_factors(X=1.05, a=1.05, b=1.05, W=1.2), by_factors(X=1 / 1.05, a=1 / 1.05, b=1 / 1.05, W=1 / 1.2)
    check(results, "year", sides(up=up, down=down))
    check(results, "uneven", sides(up=by_factors(a=1.1, b=1.1), down=by_factors(a=0.6, b=0.6)))
    in_signal_region = NOMINAL["W"]["nb"] >= 1
    up, down = (by_factors(W=np.where(in_signal_region, *pair)) for pair in ((1.3, 0.95), (1 / 1.3, 1.1)))
    check(results, "extrapolation", sides(up=up, down=down))
    check(results, "parts", sides(up=by_factors(a=1.1, b=1.3), down=by_factors(a=1 / 1.1, b=0.8)))
    up, down = under_member(1, "ab") | by_factors(W=1.1), under_member(2, "ab") | by_factors(W=1 / 1.1)
    check(results, "mixed", sides(up=up, down=down))
    check(results, "local", sides(up={name: version(name, least_pt=25) for name in CROSS_SECTIONS}), regions=["CR"])

    (fit,) = fits_of(results.analysis.job)
    assert fit.labels["year"] == "Year"
    spec = json.loads((tmp_path / "out" / "workspace.json").read_bytes())
    factors = {
        (modifier["name"], channel["name"], sample["name"]): (modifier["data"]["lo"], modifier["data"]["hi"])
        for channel in spec["channels"]
        for sample in channel["samples"]
        for modifier in sample["modifiers"]
        if modifier["type"] == "normsys"
    }
    wanted = {("extrapolation", "SR", "W"): (1 / 1.3, 1.3), ("extrapolation", "CR", "W"): (1.1, 0.95)}
    for region in REGIONS:
        wanted |= {("year", region, name): (1 / size, size) for name, size in (("X", 1.05), ("top", 1.05), ("W", 1.2))}
        wanted["uneven", region, "top"] = 0.6, 1.1
    assert factors == wanted

    card = Card(next((tmp_path / "out" / "combine").glob("*.txt")))
    for name in ("year", "uneven", "extrapolation"):
        kind, *cells = card.uncertainties[name]
        assert kind == "lnN"
        for column, cell in zip(card.columns, cells, strict=True):
            assert (cell != "-") == ((name, *column) in wanted)
            if cell != "-":
                numbers = list(map(float, cell.split("/")))
                assert_allclose(numbers if "/" in cell else [1 / numbers[0], numbers[0]], wanted[name, *column])


def test_the_fit_of_uneven_and_regional_normalisations_is_that_of_pyhf(files, tmp_path):
    results = run(search(files, NORMALISATIONS[:5], exports="pyhf"), tmp_path)
    model = pyhf.Workspace(json.loads((tmp_path / "out" / "workspace.json").read_bytes())).model()
    found = fits_of(results.analysis.job)[0].result.asymptotic
    assert found.significance == pytest.approx(np.sqrt(pyhf_statistic(model, 1, 0)), rel=1e-3)
    assert np.sqrt(pyhf_statistic(model, 0, found.limit[2])) == pytest.approx(1.96, rel=1e-3)


def test_the_band_of_the_data_holds_every_form_on_the_visible_entries(files):
    variations = [repeated("pdf", "quadrature", shape_only=True), NORMALISATIONS[2], NORMALISATIONS[3]]
    config = search(files, variations, {"W": {"rate": {"up": {"cross_section": 0.9}}}})
    config |= {"observed": {"files": files["data"], "blind": "pt > 100"}}
    config |= {"variables": {"expression": "pt", "edges": [30, 50, 70, 100]}}
    results = run(config, None, output=False)
    members = [{name: shape_of(name, own) for name, own in under_member(member).items()} for member in range(MEMBERS)]
    for region in REGIONS:

        def visible(versions, process, region=region):
            return binned(versions, process, region, [50, 70, 100], of="pt")[:-1]

        top, bosons = visible({}, "top"), visible({}, "W")
        pdf = sum(merged("quadrature", members)(lambda own: visible(own, name))["up"] for name in ("top", "W"))  # noqa: B023
        found = results.region(region).agreement["pt"]
        statistical = found.statistical.high - found.statistical.value
        shifts = [statistical, pdf - top - bosons, 0.1 * top, 0.5 * bosons, 0.3 * bosons * (region == "SR")]
        assert_allclose(found.expected.high - found.expected.value, np.hypot.reduce(shifts), rtol=1e-6)


def test_an_alternative_cannot_read_blind_entries(files):
    observed = {"observed": {"files": files["data"], "blind": "x > 0"}}
    with pytest.raises(ConfigError, match="alternative 'shower' of 'a' reads the entries of 'observed'"):
        run(search(files, alternatives={"a": {"shower": files["data"]}}, **observed), None, output=False)

    config = search(files, **observed) | {"observed": observed["observed"] | {"cut": "pt > 50"}}
    alternatives = {"loose": {"up": {"cut": "pt > 40"}}}
    fakes = {"name": "fakes", "files": files["data"], "cut": "pt < 50", "scale": 1, "weight": 1}
    config["background"].append(fakes | {"alternatives": alternatives})
    found = run(config, None, output=False).discriminant("x", region="SR").variations.varied["loose"]["up"]
    data = EVENTS["data"]
    not_hidden = (data["pt"] > 40) & (data["pt"] <= 50) & (data["nb"] >= 1) & (data["x"] >= THRESHOLD)
    assert found.points[0].yields["fakes"].value == pytest.approx(not_hidden.sum())


def test_they_go_through_models_and_folds(files):
    variations = [repeated("pdf", "rms"), {"name": "shower", "shape_only": True}]
    config = search(files, variations, with_alternatives(files), event_id="event")
    config["models"] = {"net": {"function": lambda inputs: inputs[:, 0] - inputs[:, 1], "inputs": ["x + nb", "nb"]}}
    config["discriminants"] = {"name": "x", "folds": {"index": "event % 2", "scores": ["net", "net + 0 * pt"]}}
    results = run(config, None, output=False)
    check(results, "pdf", merged("rms", [under_member(member) for member in range(MEMBERS)]))
    check(results, "shower", sides(up={"a": shape_of("a", version("a", "herwig"))}))


def test_a_score_that_an_alternative_takes_far_away_keeps_its_normalisation(files):
    far = {"files": files["herwig"], "aliases": {"score": "x + 40"}}
    variations = [
        {"name": "far", "samples": "a", "shape_only": True},
        {"name": "far", "samples": "W", "normalisation": 0.2},
    ]
    config = search(
        files,
        variations,
        {"a": {"far": {"up": far, "down": far}}, "b": {"far": {"up": {"weight": "w"}, "down": {"weight": "w"}}}},
    )
    config |= {"aliases": {"score": "x"}, "discriminants": {"name": "x", "expression": "score"}}
    moved = shape_of("a", version("a", "herwig"))
    moved = {"a": moved | {"x": moved["x"] + 40}}
    check(
        run(config, None, output=False), "far", sides(up=moved | by_factors(W=1.2), down=moved | by_factors(W=1 / 1.2))
    )


def test_classes_take_them(files):
    classes = [
        {"name": name, "files": files[name], "score": score} for name, score in (("X", "exp(x)"), ("a", "exp(-x)"))
    ]
    classes[1]["alternatives"] = {"shower": files["herwig"]}
    variations = [{"name": "shower", "shape_only": True}, repeated("scale", "envelope")]
    config = {"classes": classes, "tree": "T", "weight": "w", "variations": variations}
    unit = next(unit for unit in run(config, None, output=False).analysis.shown if unit.score.signal == "X")

    def auc(other, member=0):
        pair = EVENTS["X"], EVENTS[other]
        return by_entry.pair_auc(*(own["x"] for own in pair), *(own["w"] * own["members"][:, member] for own in pair))

    assert unit.variations.varied["shower"]["up"].auc.value == pytest.approx(auc("herwig"))
    assert unit.variations.varied["scale"]["down"].auc.value == pytest.approx(min(auc("a", i) for i in range(MEMBERS)))


def test_how_sums_are_combined_can_change_without_the_files(files, tmp_path):
    first = search(
        files,
        [repeated("scale", "envelope"), NORMALISATIONS[2]],
        with_alternatives(files),
        plots={"figures": "systematics", "formats": "png"},
    )
    run(first, tmp_path)
    alternatives = with_alternatives(files)
    alternatives["W"]["mass"]["down"]["cross_section"] = 0.5
    variations = [repeated("scale", "rms", shape_only=True), {"name": "shower", "shape_only": True}, NORMALISATIONS[3]]
    second = search(files, variations, alternatives, plots=first["plots"])
    fresh = run(second, None, output=False).to_dict()
    assert_same_numbers(replot(second, output=tmp_path / "out", workers=1).to_dict(), fresh)
    again = run(second, tmp_path)
    assert again.reused
    assert_same_numbers(again.to_dict(), fresh)

    for changed in (
        search(files, variations, alternatives | {"a": {"shower": files["light"]}}),
        search(files, [repeated("scale", "rms", regions="SR")], alternatives),
        search(files, [repeated("scale", "rms", [1, 2])], alternatives),
    ):
        with pytest.raises(ConfigError, match="Use heppr run"):
            replot(changed, output=tmp_path / "out")


def test_a_changed_alternative_is_read_again(files, tmp_path):
    path = tmp_path / "other.root"
    config = search(files, alternatives={"a": {"shower": str(path)}})
    for name in ("herwig", "light"):
        path.write_bytes(Path(files[name]).read_bytes())
        check(run(config, tmp_path), "shower", sides(up={"a": version("a", name)}))


def test_faults_that_only_the_files_show(files):
    config = search(files, alternatives={"a": {"shower": files["herwig"]}})
    config["background"][0]["files"] = [files["a"], files["herwig"]]
    with pytest.raises(InputError, match="is in both 'a' and its alternative 'shower'"):
        run(config, None, output=False)
    emptied = {"name": "none", "samples": "W", "up": {"pt": "0"}, "shape_only": True}
    with pytest.raises(DataError, match="'W' under 'none up' sum to 0, which shape_only cannot scale"):
        run(search(files, [emptied]), None, output=False)


def test_an_alternative_takes_the_reweighting_of_its_sample(files):
    def arrays(name):
        return {key: EVENTS[name][key] for key in ("x", "nb")}

    background = {"data": arrays("a"), "alternatives": {"shower": {"up": {"data": arrays("herwig")}}}}
    config = {"signal": {"data": arrays("X")}, "background": background, "discriminants": "x"}
    config |= {"reweight": {"to": "signal", "variables": {"expression": "nb", "edges": [0, 1, 2, 3]}}}
    results = run(config | {"working_points": {"threshold": THRESHOLD}}, None, output=False)
    signal, nominal = (np.bincount(EVENTS[name]["nb"]) / len(EVENTS[name]["nb"]) for name in ("X", "a"))
    weights = (signal / nominal)[EVENTS["herwig"]["nb"]]
    found = results.discriminant("x").variations.varied["shower"]["up"].points[0].yields["background"]
    assert found.value == pytest.approx(weights @ (EVENTS["herwig"]["x"] >= THRESHOLD))


def test_each_of_several_signals_has_its_own_alternative(files):
    signal = {"name": "{name}", "files": "{file}", "cross_section": 0.05, "alternatives": {"tune": "{other}"}}
    rows = [("X", files["X"], files["herwig"]), ("Y", files["heavy"], files["light"])]
    signal["each"] = [dict(zip(("name", "file", "other"), row, strict=True)) for row in rows]
    fits = fits_of(run(search(files) | {"signal": signal}, None, output=False).analysis.job)
    for fit, other in zip(fits, ("herwig", "light"), strict=True):
        bins = fit.regions["SR"]
        assert_allclose(
            bins.channel.signal.variations["tune"].up, binned({"X": version("X", other)}, "X", "SR", bins.boundaries)
        )


def test_a_skipped_file_of_an_alternative_leaves_its_sum_of_weights_too(files, tmp_path):
    (tmp_path / "bad.root").write_text("damaged")
    listed = [files["herwig"], str(tmp_path / "bad.root")]
    config = search(files, alternatives={"a": {"shower": {"up": listed}}}, skip_bad_files=True)
    check(run(config, None, output=False), "shower", sides(up={"a": version("a", "herwig")}))
    config["background"][0]["alternatives"]["shower"]["up"] = {"files": listed, "sum_of_weights": 5}
    with pytest.raises(InputError, match="It cannot be skipped"):
        run(config, None, output=False)


def test_they_act_in_the_analysts_bins_and_a_validation_region_adds_nothing_to_the_sum(files):
    regions = [
        {"name": "SR", "cut": "nb >= 1", "fit": {"edges": [-1, 0.25, 1.25, 2]}},
        {"name": "CR", "cut": "nb == 0", "control": True, "fit": {"expression": "pt", "edges": [40, 60, 90]}},
        {"name": "VR", "cut": "pt > 80", "fit": False},
    ]
    variations = [repeated("pdf", "quadrature", shape_only=True), {"name": "shower", "shape_only": True}]
    config = search(files, [*variations, NORMALISATIONS[3]], with_alternatives(files), regions=regions)
    del config["optimize"]
    (fit,) = fits_of(run(config, None, output=False).analysis.job)
    members = [{name: shape_of(name, own) for name, own in under_member(member).items()} for member in range(MEMBERS)]
    expected = {"pdf": merged("quadrature", members), "shower": sides(up={"a": shape_of("a", version("a", "herwig"))})}
    for region, edges, of in (("SR", [0.25, 1.25], "x"), ("CR", [60], "pt")):
        top = fit.regions[region].channel.backgrounds[0]
        for name, wanted in expected.items():
            yields = wanted(partial(binned, process="top", region=region, edges=edges, of=of))
            assert_allclose(top.variations[name].up, yields["up"], rtol=1e-9)
    assert [(factor.processes, factor.channels) for factor in fit.model.normalisations] == [(("W",), ("SR",))]
