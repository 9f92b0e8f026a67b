"""The kernels against NumPy, and the variations of a weight against each weight worked out by itself."""

import subprocess
import sys

import numpy as np
import pytest

from heppr import io
from heppr.binning.axis import FineAxis
from heppr.binning.design import Presample, design_axis
from heppr.binning.keys import to_keys
from heppr.binning.layout import Coarse
from heppr.columns import Jagged
from heppr.errors import DataError
from heppr.expressions import parse
from heppr.fill.engine import weigh
from heppr.fill.kernels.locating import bins_between, locate
from heppr.fill.selection import Block
from heppr.fill.shifts import Shifts
from heppr.io.column_buffer import offsets_of

EVENTS, MEMBERS = 2500, 5
EDGES = (-1.0, 0.0, 0.5)
SPECIAL = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, -5e-324, 1.7e308, -1.7e308, *EDGES]

rng = np.random.default_rng(0)
SCORES = np.concatenate([SPECIAL, rng.normal(size=5000), 0.3 + 1e-9 * rng.random(5000)])
JETS = rng.poisson(1.5, EVENTS)
PDF = rng.normal(1, 0.1, (EVENTS, MEMBERS)).astype(np.float32)
NUMBERS = {
    "x": rng.normal(size=EVENTS).astype(np.float32),
    "w": rng.normal(1, 1, EVENTS).astype(np.float32),
    "sf": rng.choice([0, 0.9, 1.1], EVENTS),
    "tag": rng.integers(0, 3, EVENTS, np.int16),
}
JET_X = rng.normal(size=JETS.sum())
COLUMNS = NUMBERS | {
    "pdf": Jagged(np.arange(EVENTS + 1) * MEMBERS, PDF.ravel()),
    "jet_x": Jagged(np.append(0, JETS.cumsum()), JET_X),
}
VARIED = [
    *(f"w * pdf[{member}] * sf * tag" for member in range(MEMBERS)),
    *("w * pdf[3] * tag", "w * sf * tag * (2 * pdf[1] - 1)", "w * (1 - 0.5 * sf) * tag", "w * (sf * 3 + 1) * tag"),
    *("1.1 * w * sf * tag", "w * sf * (tag - 4)", "w * tag", "w * w * sf * tag", "w * (x * x + sf) * tag", "x", "2"),
    # These change the weight by multiples of what others do.
    *("w * (3 - 2 * sf) * tag", "w * (1.1 * sf - 0.1) * tag", "w * (0.9 * sf + 0.1) * tag", "w * (sf * 5 + 2) * tag"),
    *("w * sf * tag * (1 + x)", "w * sf * tag * (1 - x)", "w * sf * tag * (3 - 2 * pdf[1])", "w * sf * tag * (1 - sf)"),
    *("w * sf * tag * (1 + sf)", "w * sf * tag", "0.9 * w * sf * tag", "w * (1 + x) * tag", "w * (1 - x) * tag"),
]


def designed():
    presample = Presample(to_keys(SCORES), np.ones(len(SCORES)), False)
    return design_axis(signal=[presample], background=[presample], areas=True, focus=[], edges=EDGES)


@pytest.mark.parametrize(
    "make",
    [
        designed,
        lambda: FineAxis.of_values(to_keys(SCORES[::3])).with_edges(SCORES[1:60:3][1:]),
        lambda: Coarse.of_edges(()).axis,
    ],
)
def test_each_score_lands_in_the_bin_that_holds_it(make):
    axis = make()
    keys, slots = locate(SCORES, axis)
    np.testing.assert_array_equal(keys, to_keys(SCORES))
    np.testing.assert_array_equal(axis.positions(slots), np.searchsorted(axis.first_keys, keys, side="right") - 1)


def test_bins_between_edges():
    expected = np.where(np.isnan(SCORES), len(EDGES) + 1, np.digitize(SCORES, EDGES))
    np.testing.assert_array_equal(bins_between(SCORES, EDGES), expected)


@pytest.mark.parametrize("counts", [[], [0, 0], [0, 2, 0, 0, 1, 0], JETS])
def test_objects_know_their_events(counts):
    lists = Jagged(np.cumsum([0, *counts]), np.zeros(sum(counts)))
    expected = [event for event, count in enumerate(counts) for _ in range(count)]
    assert lists.owners.tolist() == lists.with_content(lists.content + 1).owners.tolist() == expected


def test_a_damaged_counter_never_reaches_the_kernels():
    with pytest.raises(ValueError, match="negative length"):
        offsets_of(np.array([1000, -999], np.int32))


def shifts(value, cut, varied):
    common = {"edges": EDGES, "bins": Coarse.of_edges(EDGES), "names": tuple((text, "up") for text in varied)}
    weights = {"weight": parse("w * sf * tag"), "varied": tuple(map(parse, varied))}
    return Shifts(value=parse(value), cut=cut and parse(cut), **weights, **common)


@pytest.mark.parametrize("tree_weight", [1.0, 0.3])
@pytest.mark.parametrize("cut", [None, "x < 1"])
@pytest.mark.parametrize("score", ["x", "jet_x"])
def test_every_kind_of_varied_weight(monkeypatch, score, cut, tree_weight):
    monkeypatch.setattr("heppr.fill.shifts._CELLS_AT_ONCE", 1)
    requests = [shifts(f"{score} + {offset}", cut, VARIED) for offset in np.arange(6) / 8]
    filled = [(request, request.start()) for request in requests]
    Shifts.fill_together(filled, *weigh(Block(io.Chunk(0, EVENTS, COLUMNS), "file", tree_weight), requests[0]))

    events = np.arange(EVENTS) if score == "x" else np.repeat(np.arange(EVENTS), JETS)
    passes = NUMBERS["x"][events] < (1 if cut else np.inf)
    values, events = (NUMBERS["x"] if score == "x" else JET_X)[passes].astype(float), events[passes]
    names = {name: column[events].astype(float) for name, column in NUMBERS.items()} | {
        "pdf": PDF[events].T.astype(float)
    }
    nominal, *varied = (tree_weight * eval(text, {}, names) for text in ("w * sf * tag", *VARIED))
    changes = [weight - nominal for weight in varied]
    for (request, sums), offset in zip(filled, np.arange(6) / 8, strict=True):
        record, bins = request.record(sums), 1 + np.digitize(values + offset, EDGES)
        assert record["weights"] == pytest.approx(np.array([np.bincount(bins, change) for change in changes]))
        assert record["noise"] == pytest.approx(np.array([[change @ change, change @ nominal] for change in changes]))


@pytest.mark.parametrize("after_totals", [False, True])
@pytest.mark.parametrize("score", ["x", "jet_x"])
@pytest.mark.parametrize("text", ["w * tag", "w * sf * tag" + " * x * pdf[1] * 1.1" * 3])
def test_a_weight_is_the_same_whether_it_is_multiplied_before_or_after_the_cut(text, score, after_totals):
    block, weight = Block(io.Chunk(0, EVENTS, COLUMNS), "file", 0.5), parse(text)
    names = {name: column.astype(float) for name, column in (NUMBERS | {"pdf": PDF.T}).items()}
    expected = 0.5 * eval(text, {}, names)
    if after_totals:
        np.testing.assert_array_equal(block.select(None, weight).weights(weight).values, expected)
        block.forget()
    events = np.arange(EVENTS) if score == "x" else np.repeat(np.arange(EVENTS), JETS)
    found = block.select(parse("x < 1"), parse(score)).weights(weight).values
    np.testing.assert_array_equal(found, expected[events[NUMBERS["x"][events] < 1]])


def test_a_member_beyond_the_end_of_the_list_is_refused():
    request = shifts("x", None, ["w * sf * tag * pdf[0]", f"w * sf * tag * pdf[{MEMBERS}]"])
    with pytest.raises(DataError, match=rf"pdf\[{MEMBERS}\].* is nan in entry 0 of file"):
        request.fill(request.start(), *weigh(Block(io.Chunk(0, EVENTS, COLUMNS), "file"), request))


def test_what_fills_nothing_does_not_load_numba(tmp_path):
    program = """if True:
        import sys, awkward, numpy, pathlib, uproot
        import heppr, heppr.ml
        from heppr.cli import main

        scores = numpy.linspace(0, 1, 100_000)
        heppr.ml.roc_auc_score(scores > 0.5, scores, sample_weight=scores)
        with uproot.recreate("jets.root") as file:
            file["Events"] = {"w": [1.0, 2.0], "x": awkward.Array([[0.5], [0.1, 0.7]])}
        pathlib.Path("job.yaml").write_text(
            "{files: jets.root, signal: {cut: x > 0.4}, background: {cut: x < 0.4}, weight: w * w, discriminants: x}"
        )
        for arguments in (["check", "job.yaml"], ["inspect", "jets.root"]):
            sys.argv[1:] = arguments
            try:
                main()
            except SystemExit as ending:
                assert not ending.code
        print("numba" in sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.split()[-1] == "False"
