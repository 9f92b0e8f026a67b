"""Each kind of request against NumPy, however the entries are divided."""

from functools import reduce

import jobs
import numpy as np
import pytest

from heppr import io
from heppr.binning.axis import FineAxis
from heppr.binning.keys import to_keys, to_scores
from heppr.binning.layout import Coarse
from heppr.expressions import parse
from heppr.fill.coarse import Blocks, Histogram, Slices
from heppr.fill.engine import weigh
from heppr.fill.fine import Fine
from heppr.fill.selection import Block
from heppr.fill.shifts import Shifts
from heppr.fill.subsample import Subsample
from heppr.fill.totals import Totals

COLUMNS = jobs.events(3000, 0, 5) | {"sf": np.where(np.arange(3000) % 7, 1.1, 0.0)}
COLUMNS |= {"tag": np.where(np.arange(3000) % 5, COLUMNS["a"], 0), "count": np.arange(3000) % 3}
KEPT = {name: values[COLUMNS["pt"] > 30].astype(np.float64) for name, values in COLUMNS.items()}
WEIGHTS = KEPT["w"] * KEPT["sf"]
EDGES = (-1.0, 0.0, 0.5, 2.0)
COMMON = {"cut": parse("pt > 30"), "weight": parse("w * sf"), "value": parse("b")}
BINNED = COMMON | {"edges": EDGES, "bins": Coarse.of_edges(EDGES)}


@pytest.fixture(params=[(0, 3000), (0, 1, 1, 1700, 3000)], ids=["whole", "in pieces"])
def filled(request):
    def fill(wanted):
        records = []
        for start, stop in zip(request.param, request.param[1:], strict=False):
            chunk = io.Chunk(start, stop - start, {name: values[start:stop] for name, values in COLUMNS.items()})
            sums, (selection, weights) = wanted.start(), weigh(Block(chunk, "file"), wanted)
            if selection.length:
                wanted.fill(sums, selection, weights)
            records.append(wanted.record(sums))
        return wanted.finished(reduce(wanted.merged, records))

    return fill


def binned(weights, rows=slice(None)):
    """From the overflow to the underflow, and then NaN."""
    return np.append(np.histogram(KEPT["b"][rows], [-np.inf, *EDGES, np.inf], weights=weights[rows])[0][::-1], 0)


def test_totals(filled):
    record = filled(Totals(**COMMON))
    found = [record[name][0] for name in ("weights", "squares", "entries", "negative_entries")]
    assert found == pytest.approx([WEIGHTS.sum(), WEIGHTS @ WEIGHTS, len(WEIGHTS), (WEIGHTS < 0).sum()])


@pytest.fixture(params=[0, 1200, 10_000], ids=["in bins", "in bins at last", "as entries"])
def _few_entries(request, monkeypatch):
    monkeypatch.setattr("heppr.fill.fine.FEW_ENTRIES", request.param)


@pytest.mark.usefixtures("_few_entries")
@pytest.mark.parametrize("weight", [None, COMMON["weight"]])
def test_a_fine_histogram_has_each_bins_sums_and_extremes(filled, weight):
    record = filled(Fine(**COMMON | {"weight": weight}, axis=FineAxis.of_values(to_keys(np.array(EDGES)))))
    weights = WEIGHTS if weight else np.ones(len(WEIGHTS))
    terms = {"weights": weights, "squares": weights**2, "entries": weights**0}
    terms |= {"negative": np.maximum(-weights, 0), "negative_entries": 1.0 * (weights < 0)} if weight else {}
    for name, values in terms.items():
        assert record.get(name, record["weights"]) == pytest.approx(binned(values)[:-1]), name
    inside = [KEPT["b"][np.digitize(KEPT["b"], EDGES) == row] for row in reversed(range(5))]
    assert to_scores(record["lowest"]).tolist() == list(map(min, inside))
    assert to_scores(record["highest"]).tolist() == list(map(max, inside))


@pytest.mark.usefixtures("_few_entries")
def test_a_fine_histogram_keeps_only_the_bins_with_entries(filled):
    record, order = filled(Fine(**COMMON, axis=FineAxis.of_values(to_keys(COLUMNS["b"])))), np.argsort(-KEPT["b"])
    assert record["weights"] == pytest.approx(WEIGHTS[order])
    assert record["squares"] == pytest.approx(WEIGHTS[order] ** 2)
    assert record["negative"] == pytest.approx(np.maximum(-WEIGHTS[order], 0))


def test_a_plain_histogram(filled):
    record = filled(Histogram(**BINNED))
    assert record["weights"] == pytest.approx(binned(WEIGHTS))
    assert record["squares"] == pytest.approx(binned(WEIGHTS**2))


def test_slices(filled):
    record = filled(Slices(**BINNED, variable=parse("pt"), variable_edges=(40.0, 80.0)))
    rows = np.digitize(KEPT["pt"], [40, 80])
    assert record["weights"] == pytest.approx(np.array([binned(WEIGHTS, rows == row) for row in range(4)]))


def test_blocks_share_out_the_events_evenly(filled):
    weights = filled(Blocks(**BINNED | {"weight": None}, identity=parse("event")))["weights"]
    assert weights.sum(axis=0) == pytest.approx(binned(np.ones(len(WEIGHTS))))
    assert weights.sum(axis=1).var() == pytest.approx(weights.sum(axis=1).mean(), rel=0.6)


def test_shifts_hold_where_a_factor_is_zero(filled):
    varied = {"w * (sf + 1)": KEPT["w"] * (KEPT["sf"] + 1), "a * sf": KEPT["a"] * KEPT["sf"], "pt": KEPT["pt"]}
    record = filled(Shifts(**BINNED, varied=tuple(map(parse, varied)), names=tuple((name, "up") for name in varied)))
    changes = [each - WEIGHTS for each in varied.values()]
    assert record["weights"] == pytest.approx(np.array(list(map(binned, changes))))
    assert record["noise"] == pytest.approx(np.array([[each @ each, each @ WEIGHTS] for each in changes]))


def test_shifts_of_one_form_keep_their_rows_with_several_zeros_and_any_type(filled):
    own = ["w", "sf", "tag", "count"]
    forms = ["2 * {} - 1", "{} + pt / a", "{} + a / a", "b", "count + 1", "{} * pi"]
    varied = [
        " * ".join(f"({form.format(name)})" if name == replaced else name for name in own)
        for replaced in own
        for form in forms
    ]
    shifts = BINNED | {"weight": parse(" * ".join(own)), "varied": tuple(map(parse, varied))}
    record = filled(Shifts(**shifts, names=tuple((text, "up") for text in varied)))
    nominal, *after = (eval(text, {"pi": np.pi}, KEPT) for text in (" * ".join(own), *varied))
    assert record["weights"] == pytest.approx(np.array([binned(each - nominal) for each in after]), abs=1e-7)
    assert record["noise"][:, 0] == pytest.approx([np.square(each - nominal).sum() for each in after])


def test_a_subsample_is_bounded_and_keeps_events_whole(filled):
    record = filled(Subsample(**COMMON, limit=300, identity=parse("floor(event / 4)"), more=(parse("event"),)))
    events = record["values"][1]
    assert 120 < len(events) <= 300
    assert sorted(events) == sorted(KEPT["event"][np.isin(KEPT["event"] // 4, events // 4)])


def test_every_field_that_changes_the_sums_changes_the_fingerprint():
    base = BINNED | {"variable": parse("pt"), "variable_edges": (1.0, 2.0)}
    changes = [{name: parse("a")} for name in ("cut", "weight", "value", "variable")]
    changes += [{}, {"variable_edges": (1.0, 3.0)}, {"bins": Coarse.of_edges((0.0, 1.0))}]
    assert len({Slices(**base | change).fingerprint for change in changes}) == len(changes)
    assert Slices(**base, sample="other").fingerprint == Slices(**base).fingerprint
