"""What is written for awkward or RDataFrame gives awkward's result, or is refused with how to write it."""

import awkward as ak
import numpy as np
import pytest
from scipy.special import softmax

from heppr.columns import Jagged
from heppr.errors import ExpressionError
from heppr.expressions import Evaluator, parse, predicted, substitute
from heppr.expressions.providers import indexable


def as_column(array):
    if array.ndim == 1:
        return ak.to_numpy(array)
    return Jagged(np.concatenate([[0], np.cumsum(ak.to_numpy(ak.num(array)))]), as_column(ak.flatten(array)))


def as_array(column):
    return ak.unflatten(as_array(column.content), column.counts) if isinstance(column, Jagged) else ak.Array(column)


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(3)
    jets, muons = rng.integers(0, 5, (2, 300))
    size = jets.sum()
    hits = rng.integers(0, 4, size)
    of_jets = {
        "pt": rng.exponential(40, size),
        "eta": rng.normal(0, 1.5, size),
        "tag": rng.integers(0, 4, size),
        "good": rng.random(size) < 0.6,
        "good_int": rng.integers(0, 2, size, dtype=np.int32),
        "muonIdx": rng.integers(-1, 3, size),
        "hits": ak.unflatten(rng.normal(size=hits.sum()), hits),
    }
    fields = {name: ak.unflatten(values, jets) for name, values in of_jets.items()}
    tight = ak.unflatten(rng.random(muons.sum()) < 0.5, muons)
    return ak.Array(fields | {"tight": tight, "met": rng.exponential(40, 300)})


def evaluator_of(events):
    return Evaluator({name: as_column(events[name]) for name in events.fields}, len(events))


def assert_same(column, expected):
    found, expected = as_array(column), ak.fill_none(ak.values_astype(expected, float), np.nan)
    assert found.ndim == expected.ndim
    for axis in range(1, found.ndim):
        assert ak.num(found, axis).tolist() == ak.num(expected, axis).tolist()
    np.testing.assert_allclose(ak.to_numpy(ak.ravel(found)).astype(float), ak.to_numpy(ak.ravel(expected)), rtol=1e-12)


def at(lists, position):
    return ak.pad_none(lists, position + 1)[:, position]


def best(values, position):
    return ak.firsts(values[position])


def of_tight_muons(e):
    return ak.fill_none(e.tight[ak.mask(e.muonIdx, (e.muonIdx >= 0) & (e.muonIdx < ak.num(e.tight)))], False)


IDIOMS = {
    "pt[good]": lambda e: e.pt[e.good],
    "pt[~good]": lambda e: e.pt[~e.good],
    "pt[good_int == 1]": lambda e: e.pt[e.good_int == 1],
    "Sum$(pt[abs(eta) < 1])": lambda e: ak.sum(e.pt[abs(e.eta) < 1], axis=1),
    "Sum(pt[pt > 30 && good_int])": lambda e: ak.sum(e.pt[(e.pt > 30) & (e.good_int == 1)], axis=1),
    "pt[(pt > met) | ~(eta > 0) & good]": lambda e: e.pt[(e.pt > e.met) | ~(e.eta > 0) & e.good],
    "pt[pt > 30][0]": lambda e: at(e.pt[e.pt > 30], 0),
    "pt[good][:, 1]": lambda e: at(e.pt[e.good], 1),
    "pt[good][-1]": lambda e: at(e.pt[e.good][:, ::-1], 0),
    "pt[:, -2]": lambda e: at(e.pt[:, ::-1], 1),
    "pt[good][eta[good] > 0]": lambda e: e.pt[e.good & (e.eta > 0)],
    "Length$(pt[good][1])": lambda e: ak.sum(e.good, axis=1) > 1,
    "Alt$(pt[good][1], -1)": lambda e: ak.fill_none(at(e.pt[e.good], 1), -1),
    "pt[tight[muonIdx]]": lambda e: e.pt[of_tight_muons(e)],
    "len(tight[muonIdx][good])": lambda e: ak.sum(e.good, axis=1),
    "pt[good].size()": lambda e: ak.num(e.pt[e.good]),
    "ak.num(pt[good]) + ak.num(hits, axis=1)": lambda e: ak.num(e.pt[e.good]) + ak.num(e.hits, axis=1),
    "hits[good]": lambda e: e.hits[e.good],
    "hits[hits > 0]": lambda e: e.hits[e.hits > 0],
    "hits[:, :, 0]": lambda e: ak.firsts(e.hits, axis=2),
    "pt[argmax(tag)]": lambda e: best(e.pt, ak.argmax(e.tag, axis=1, keepdims=True)),
    "pt[good][ArgMin(eta[good])]": lambda e: best(e.pt[e.good], ak.argmin(e.eta[e.good], axis=1, keepdims=True)),
    "ak.argmin(tag, axis=1)": lambda e: ak.argmin(e.tag, axis=1),
    "argmax(good)": lambda e: ak.argmax(e.good, axis=1),
    "argmax(sqrt(eta))": lambda e: ak.argmax(ak.mask(e.eta, e.eta > 0), axis=1),
    "argmin(met, 30)": lambda e: e.met > 30,
    "softmax(eta)": lambda e: np.exp(e.eta) / ak.sum(np.exp(e.eta), axis=1),
    "softmax(eta + 1000)[0]": lambda e: ak.Array([softmax(row + 1000)[0] if len(row) else None for row in e.eta]),
    "ak.sum(pt > 30, axis=-1)": lambda e: ak.sum(e.pt > 30, axis=-1),
    "ROOT::VecOps::Max(eta)": lambda e: ak.max(e.eta, axis=1),
    "np.min(tag, axis=1)": lambda e: ak.min(e.tag, axis=1),
    "ak.mean(pt, axis=1)": lambda e: ak.mean(e.pt, axis=1),
    "Any(pt > 50)": lambda e: ak.any(e.pt > 50, axis=1),
    "~ak.all(good_int, axis=1)": lambda e: ~ak.all(e.good_int, axis=1),
    "Where(good, pt, 0)": lambda e: ak.where(e.good, e.pt, 0),
    "pt[int(good_int * 0)]": lambda e: e.pt[0 * e.tag],
    "pt[int(pt < 0)]": lambda e: e.pt[0 * e.tag],
    "pt[(tag & 2) != 0]": lambda e: e.pt[(e.tag & 2) != 0],
    "pt[clip(muonIdx[good], 0, 0)]": lambda e: e.pt[0 * e.tag[e.good]],
    "Take(pt, 0 * tag)": lambda e: e.pt[0 * e.tag],
}


@pytest.mark.parametrize("text", IDIOMS)
def test_an_idiom_gives_what_awkward_does(text, events):
    expression = parse(text)
    assert parse(str(expression)) is expression
    assert_same(evaluator_of(events)(expression), IDIOMS[text](events))
    # What a block happens to hold must not change the meaning.
    whole = as_array(evaluator_of(events)(expression))
    for start, stop in [(0, 0), *((event, event + 1) for event in range(6))]:
        assert_same(evaluator_of(events[start:stop])(expression), whole[start:stop])


@pytest.mark.parametrize(
    ("text", "mend"),
    [
        ("pt[good_int]", "x[good != 0]"),
        ("pt[(pt > 30) * good]", "x[good != 0]"),
        ("pt[good_int & (pt > 30)]", "x[good != 0]"),
        ("ak.sum(pt[met > 30], axis=1)", "under 'cut'"),
        ("pt[tight]", "different lengths in entry"),
        ("pt[good] * eta", "the same mask"),
        ("pt[hits > 0]", "same dimensions"),
        ("hits[][good]", "same dimensions"),
        ("ak.sum(pt)", "axis=1"),
        ("np.max(pt, axis=0)", "axis=1"),
        ("ak.num(hits, axis=2)", "not available"),
        ("ak.sum(hits, axis=-1)", "list of lists"),
        ("argmax(hits)", "list of lists"),
        ("argmax(met)", "acts on a list"),
        ("softmax(met)", "acts on a list"),
        ("pt[ak.argmax(tag, axis=1, keepdims=True)]", "Leave out keepdims"),
        ("ak.max(pt, axis=1, initial=0)", "initial=0"),
        ("Take(pt, 2)", "x[0] + x[1]"),
        ("pt[:, :2]", "no slices"),
        ("pt[1:]", "no slices"),
        ("pt[:, good]", "write x[i]"),
        ("pt[..., 0]", "Write x[0]"),
        ("Take(pt, Argsort(eta))", "x[argmax(y)]"),
        ("ak.fill_none(pt[0], 0)", "Alt$"),
        ("ak.firsts(pt)", "x[0]"),
        ("pt.at(0, -1)", "Alt$(x[i], default)"),
        ("ROOT::VecOps::DeltaR(eta, eta, pt, pt)", "Mind the order"),
        ("DeltaPhi(eta, eta)", "Mind the sign"),
        ("Sum$(tag = 2)", "write =="),
        ("pt[pt > 30 & eta < 1]", "Add brackets"),
    ],
)
def test_any_other_is_refused_with_how_to_write_it(text, mend, events):
    with pytest.raises(ExpressionError) as caught:
        evaluator_of(events)(parse(text))
    assert mend in str(caught.value)


@pytest.mark.parametrize("inside", ["good_int", "tag", "tag & 2", "(pt > 30) + good", "eta", "good_int[muonIdx]"])
def test_a_list_of_numbers_is_refused_whatever_a_block_holds(inside, events):
    for start, stop in [(0, 0), (0, len(events)), *((event, event + 1) for event in range(20))]:
        with pytest.raises(ExpressionError, match="mask to RDataFrame"):
            evaluator_of(events[start:stop])(parse(f"Sum$(pt[{inside}])"))


@pytest.mark.parametrize("name", ["Jet_genJetIdx", "link.m_persIndex", "indices"])
def test_a_branch_named_as_an_index_gives_positions_even_where_it_looks_like_a_mask(name):
    events = ak.Array({"pt": [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0, 7.0]], name: [[1, 1], [0, 0], [2, 0]]})
    for block in (events, events[:1], events[:2]):
        assert_same(evaluator_of(block)(parse(f"pt[{name}]")), block.pt[block[name]])


def test_half_floats_are_never_positions_unasked():
    events = ak.Array({"pt": [[1.0, 2.0, 3.0]], "half": ak.unflatten(np.array([2, 0, 1], np.float16), [3])})
    with pytest.raises(ExpressionError, match="mask to RDataFrame"):
        evaluator_of(events)(parse("pt[half]"))
    assert_same(evaluator_of(events)(parse("pt[int(half)]")), ak.Array([[3, 1, 2]]))


class Multiples:
    name = fingerprint = "net"

    def predict(self, columns):
        return np.outer(columns[0], [1, -1, 0.5])


@pytest.mark.parametrize("text", ["pt[net > 0]", "softmax(net)", "net[good]", "pt[argmax(net)]", "pt * Mean(net)"])
def test_a_model_sees_whole_lists_where_it_must(text, events):
    expression = substitute(parse(text), {"net": predicted(Multiples(), 0, [parse("eta")])})
    expected = as_array(evaluator_of(events)(parse(text.replace("net", "eta"))))
    evaluator = evaluator_of(events)
    outline = evaluator.outline(expression)
    places = np.arange(len(ak.ravel(as_array(outline))))[::3]
    found = evaluator.selected(expression, places, outline if isinstance(outline, Jagged) else None)
    assert_same(found, ak.ravel(expected)[::3])


def test_the_outputs_of_a_model_are_a_list_to_softmax_and_argmax(events):
    net = {"net": indexable("net", [predicted(Multiples(), output, [parse("met - 30")]) for output in range(3)])}
    outputs = Multiples().predict([ak.to_numpy(events.met) - 30])
    assert_same(evaluator_of(events)(substitute(parse("softmax(net)[2]"), net)), softmax(outputs, axis=1)[:, 2])
    assert_same(evaluator_of(events)(substitute(parse("argmin(net)"), net)), outputs.argmin(axis=1))
