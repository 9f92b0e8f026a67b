"""Every function, with tensors, extreme numbers and wrong arguments."""

import contextlib
import inspect

import numpy as np
import pandas as pd
import pytest

from heppr import Accumulator, CutScan, DataError, ml

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")

RNG = np.random.default_rng(0)
TRUE = RNG.integers(2, size=120)
SCORES = 1 / (1 + np.exp(-RNG.normal(TRUE - 0.5)))
WEIGHTS = RNG.integers(1, 4, 120)
WEIGHTED = [name for name in ml.__all__ if name != "auc"]
WRONG = [
    None, "text", b"bytes", 3, -1.5, 1e300, np.nan, 1j, [], [1], [[1, 2], [3]], [[]], {"a": 1}, {1, 2}, object(), len,
    np.eye(2), np.ones((120, 2, 2)), TRUE + 0j, TRUE.astype("M8[s]"), TRUE.astype(str), [None] * 120, [{}] * 120,
    [10**400] * 120, np.zeros(120, "f8,f8"), pd.NA, pd.Series([[0]] * 120), iter([0, 1]), np.ma.masked, SCORES,
]  # fmt: skip


def arguments(name):
    first, second, *others = inspect.signature(getattr(ml, name)).parameters
    predicts_classes = second in ("y_pred", "y2") and "multioutput" not in others
    given = {
        first: np.sort(SCORES) if name == "auc" else TRUE,
        second: 1 * (SCORES > 0.5) if predicts_classes else SCORES,
    }
    return given | ({"beta": 2} if name == "fbeta_score" else {})


def numbers(name, **changes):
    """The results that do not depend on the scale of the weights."""
    options = {
        "confusion_matrix": {"normalize": "all"},
        "classification_report": {"output_dict": True},
        "roc_curve": {"drop_intermediate": False},
    }.get(name, {})
    found = getattr(ml, name)(**arguments(name) | options | changes)
    if name == "classification_report":
        return np.array([found["accuracy"], found["weighted avg"]["f1-score"]])
    return np.hstack(found[:3]) if isinstance(found, tuple) else found


class Tensor:
    """As in PyTorch, NumPy can read it only off its graph and off its device."""

    def __init__(self, values, needs=("detach", "cpu")):
        self.values, self.needs = values, needs

    def detach(self):
        return Tensor(self.values, [each for each in self.needs if each != "detach"])

    def cpu(self):
        return Tensor(self.values, [each for each in self.needs if each != "cpu"])

    def __array__(self, dtype=None, copy=None):
        if self.needs:
            raise RuntimeError(f"Call {self.needs[0]} first.")
        return self.values


class Exchanged:
    """It offers DLPack and nothing else."""

    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


@pytest.mark.parametrize("name", ml.__all__)
def test_a_wrong_argument_gives_no_error_but_a_data_error(name):
    function = getattr(ml, name)
    for parameter in inspect.signature(function).parameters:
        for value in WRONG:
            with contextlib.suppress(DataError), np.errstate(over="ignore"):
                function(**arguments(name) | {parameter: value})
        if parameter != "y_pred" or name != "log_loss":
            with pytest.raises(DataError, match=parameter):
                function(**arguments(name) | {parameter: object()})


@pytest.mark.parametrize("parameter", ["y_true", "y_score", "sample_weight"])
def test_nor_does_a_wrong_batch(parameter):
    meter, refused = Accumulator(), 0
    for value in WRONG:
        try:
            meter.update(**{"y_true": TRUE, "y_score": SCORES} | {parameter: value})
        except DataError:
            refused += 1
    assert meter.entries == len(TRUE) * (len(WRONG) - refused) <= len(TRUE) * 6


@pytest.mark.parametrize("name", WEIGHTED)
def test_the_scale_of_weights_changes_nothing(name):
    expected = numbers(name, sample_weight=WEIGHTS)
    # The last are integers whose sum, and whose squares, would wrap.
    for factor in (1e-300, 1e-90, 1e150, 1e300, 2**61):
        np.testing.assert_allclose(numbers(name, sample_weight=WEIGHTS * factor), expected, rtol=1e-9)
    with pytest.raises(DataError, match="complex"):
        numbers(name, sample_weight=WEIGHTS + 0j)


def test_weights_of_both_extremes_at_once():
    cells, weights = ([1, 1, 0, 0], [1, 0, 1, 0]), [3e-90, 1e-90, 1e-90, 1e150]
    assert ml.matthews_corrcoef(*cells, sample_weight=weights) == pytest.approx(0.75)
    assert ml.cohen_kappa_score(*cells, sample_weight=weights) == pytest.approx(0.75)


def test_huge_integer_weights_do_not_wrap():
    assert ml.confusion_matrix([0, 0, 1], [0, 0, 1], sample_weight=[2**62, 2**62, 1]).tolist() == [[2**63, 0], [0, 1]]
    scan = CutScan.from_arrays(signal=[1, 2], background=[0], signal_weight=np.array([2**62 + 1] * 2))
    assert scan.signal.total == 2.0**63


@pytest.mark.parametrize("dtype", [np.int64, np.uint64, object])
def test_whole_number_scores_keep_their_order_or_are_refused(dtype):
    assert ml.roc_auc_score([0, 1], np.array([2**60, 2**61], dtype)) == 1
    close = np.array([2**53, 2**53 + 1], dtype)
    with pytest.raises(DataError, match="lose their order"):
        ml.roc_auc_score([0, 1], close)
    with pytest.raises(DataError, match="lose their order"):
        CutScan.from_arrays(signal=close[1:], background=close[:1])


@pytest.mark.parametrize("wrap", [Tensor, Exchanged, memoryview])
def test_tensors(wrap):
    for name in WEIGHTED:
        wrapped = {key: wrap(value) for key, value in arguments(name).items() if key != "beta"}
        found = numbers(name, **wrapped, sample_weight=wrap(WEIGHTS))
        np.testing.assert_array_equal(found, numbers(name, sample_weight=WEIGHTS))
    meter = Accumulator()
    meter.update(wrap(TRUE), wrap(SCORES), wrap(WEIGHTS))
    assert meter.scan().auc == pytest.approx(numbers("roc_auc_score", sample_weight=WEIGHTS))
