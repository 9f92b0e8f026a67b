"""The accumulator against entry-by-entry references."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score, roc_curve

from heppr import Accumulator, CutScan, DataError, HepprWarning, ml
from heppr.ml import ranges
from heppr.ml.gathered import EXACT_ENTRIES

pytestmark = pytest.mark.filterwarnings("error::heppr.HepprWarning")


def simulate(count, share=0.3):
    rng = np.random.default_rng(count)
    labels = (rng.random(count) < share).astype(int)
    return labels, rng.normal(1.5 * labels - 0.7), rng.uniform(0.5, 1.5, count)


def gather(*columns, size=4096, **options):
    meter = Accumulator(**options)
    for start in range(0, len(columns[0]), size):
        meter.update(*(column[start : start + size] for column in columns))
    return meter


@pytest.fixture(scope="module")
def many():
    return simulate(600_000)


@pytest.mark.parametrize("count", [50, EXACT_ENTRIES])
def test_few_entries_are_exact(count):
    labels, scores, weights = simulate(count)
    weights[::9] *= -1
    signal = labels == 1
    expected = CutScan.from_arrays(
        signal=scores[signal],
        background=scores[~signal],
        signal_weight=weights[signal],
        background_weight=weights[~signal],
    )
    merged = gather(labels[:20], scores[:20], weights[:20], size=1) + gather(labels[20:], scores[20:], weights[20:])
    scan = pickle.loads(pickle.dumps(merged)).scan()
    assert merged.entries == count
    assert scan.binning_error == 0
    np.testing.assert_array_equal(scan.thresholds, expected.thresholds)
    assert vars(scan.estimate("auc")) == pytest.approx(vars(expected.estimate("auc")), abs=1e-12)


SHAPES = {
    "logits": lambda scores: scores,
    "saturated": lambda scores: expit(12 * scores).astype(np.float32),
    "narrow": lambda scores: 1000 + 1e-3 * scores,
    "discrete": lambda scores: scores.round(1),
    "spike": lambda scores: np.where(np.arange(len(scores)) % 3, scores, 0.3),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_many_entries_keep_the_auc_and_real_cuts(many, shape):
    labels, scores, weights = many
    scores = SHAPES[shape](scores).astype(float)
    scan = gather(labels, scores, weights).scan()
    assert (
        abs(scan.auc - ml.roc_auc_score(labels, scores, sample_weight=weights)) <= scan.binning_error + 1e-12 < 1.2e-5
    )
    point = scan.at(signal_efficiency=0.6)
    assert point.fp == pytest.approx(weights[(scores >= point.threshold) & (labels == 0)].sum(), rel=1e-10)


def test_the_tail_is_resolved(many):
    labels, scores, weights = many
    scan = gather(*many).scan()
    false, true, _ = roc_curve(labels, scores, sample_weight=weights, drop_intermediate=False)
    assert scan.auc == pytest.approx(roc_auc_score(labels, scores, sample_weight=weights), abs=1e-6)
    for target in (0.02, 0.3, 0.9):
        found = scan.at(signal_efficiency=target).background_efficiency
        assert found == pytest.approx(false[true.searchsorted(target)], rel=0.01)


@pytest.mark.parametrize("order", ["as drawn", "by class", "by score"])
def test_merged_parts_equal_the_whole(many, order, monkeypatch):
    monkeypatch.setattr(ranges, "_MOST_RANGES", 50_000)
    labels, scores, weights = many
    weights = np.where(np.arange(len(weights)) % 10, weights, -weights)
    rows = np.argsort({"as drawn": np.arange(len(labels)), "by class": labels, "by score": scores}[order])
    parts = [gather(labels[part], scores[part], weights[part]) for part in np.split(rows, [280_000, 590_000])]
    before = [pickle.dumps(part) for part in parts]
    scan = sum(map(pickle.loads, before)).scan()
    assert abs(scan.auc - ml.roc_auc_score(labels, scores, sample_weight=weights)) < min(scan.binning_error, 1e-5)
    assert scan.signal.passing.squares[-1] == pytest.approx((weights[labels == 1] ** 2).sum())
    assert (parts[0] + parts[1]).entries == 590_000
    assert [part.entries for part in parts] == [280_000, 310_000, 10_000]


def test_a_rare_signal():
    labels, scores, weights = simulate(800_000, share=4e-4)
    expected = ml.roc_auc_score(labels, scores, sample_weight=weights)
    assert gather(labels, scores, weights).scan().auc == pytest.approx(expected, abs=1e-6)


def test_memory_is_bounded_while_the_scores_move():
    labels, scores, weights = simulate(EXACT_ENTRIES)
    meter = Accumulator()
    for step in range(12):
        meter.update(labels, scores + 20 * step, weights)
        assert len(pickle.dumps(meter)) < 32e6
    # Pairs from different steps are in the right order half of the time.
    within = ml.roc_auc_score(labels, scores, sample_weight=weights)
    assert meter.scan().auc == pytest.approx((within + 11 / 2) / 12, abs=1e-5)


def test_scores_that_crowd_into_an_old_bin_are_reported(many):
    labels, scores, weights = many
    scores = np.append(scores[:EXACT_ENTRIES], scores[0] + 1e-11 * scores[EXACT_ENTRIES:])
    scores[1:3] = scores[0] + [-1e-9, 1e-9]
    with pytest.warns(HepprWarning, match="certain only to"):
        scan = gather(labels, scores, weights).scan()
    assert 1e-3 < abs(scan.auc - ml.roc_auc_score(labels, scores, sample_weight=weights)) <= scan.binning_error


@pytest.mark.parametrize("count", [1000, 600_000])
def test_low_signal_with_nan_and_infinite_scores(many, count):
    labels, scores, _ = (column[:count].copy() for column in many)
    scores[::7], scores[1::11], scores[2::13] = np.nan, np.inf, -np.inf
    meter = gather(np.array(["qcd", "top"])[labels], -scores, pos_label="top", signal_is="low")
    with pytest.warns(HepprWarning, match="NaN"):
        scan = copy.deepcopy(meter).scan()
    ranked = np.nan_to_num(scores, nan=-99, neginf=-50, posinf=50)
    assert scan.auc == pytest.approx(ml.roc_auc_score(labels, ranked), abs=1e-6)
    point = scan.at(signal_efficiency=0.5)
    assert point.tp == np.sum((-scores <= point.threshold) & (labels == 1))


def test_batches_are_copied_and_reset_forgets():
    meter, scores = Accumulator(), np.array([0.1, 0.9])
    meter.update([-1, 1], scores)
    meter.update([], [], [])
    scores[:] = 0.9, 0.1
    assert meter.scan().auc == 1
    meter.reset()
    meter.update([False, True], scores[:, None], 2)
    assert (meter.scan().auc, meter.scan().signal.total) == (0, 2)


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (([0, 2], [0, 1]), "pos_label"),
        ((["a", "b"], [0, 1]), "pos_label"),
        (([-1, 1], [0, 1]), "-1 in one batch"),
        (([0.2, 0.7], [0, 1]), "swapped"),
        (([0, 1], np.eye(2)), r"y_score\[:, 1\]"),
        ((np.eye(2), [0, 1]), "argmax"),
        (([0, 1], [0]), "y_true has 2 and y_score has 1"),
        (([0, 1], [0, 1], [1, 1j]), "complex"),
        (([0, 1], [0, 1], [1, np.nan]), "finite"),
        (([0, 1], [2**60, 2**60 + 1]), "lose their order"),
        ((None, None), "y_score must be an array"),
    ],
)
def test_a_refused_batch_changes_nothing(batch, message):
    meter = gather([0, 1], [0.2, 0.8])
    with pytest.raises(DataError, match=message):
        meter.update(*batch)
    assert (meter.entries, meter.scan().auc) == (2, 1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Accumulator().scan(), "no entries"),
        (lambda: gather([0, 0], [1, 2]).scan(), "any signal"),
        (lambda: gather([0, 1], [1, 2], [1, 1e200]).scan(), "Rescale"),
        (lambda: Accumulator() + [1], "Batches go to update"),  # noqa: RUF005
        (lambda: Accumulator() + Accumulator(signal_is="low"), "cannot be added"),
        (lambda: Accumulator(pos_label=[1]), "pos_label"),
        (lambda: Accumulator(signal_is=1), "signal_is"),
    ],
)
def test_mistakes(mistake, message):
    with warnings.catch_warnings(action="error"), pytest.raises(DataError, match=message):
        mistake()


def test_accumulators_with_different_background_labels_are_not_added():
    first, second = Accumulator(), Accumulator()
    first.update([0, 1], [0.2, 0.5])
    second.update([-1, 1], [0.3, 0.6])
    with pytest.raises(DataError, match="-1 in one batch and 0 in another"):
        first + second
