"""The bins of a figure have no say in a test or an interval."""

import jobs
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")


@pytest.mark.parametrize("size", [3000, 150_000])
def test_folds_and_comparisons_are_the_same_for_any_binning(size):
    rng = np.random.default_rng(0)

    def sample(mean):
        scores = {name: 0.3 * rng.normal(size=size) for name in ("a", "b", "c")}
        latent, event = rng.normal(mean, 1, size), np.arange(size)
        return {"data": {name: latent + noise for name, noise in scores.items()} | {"event": event}}

    config = {
        "signal": sample(1),
        "background": sample(0),
        "event_id": "event",
        "discriminants": [{"name": "s", "folds": {"index": "event % 2", "scores": ["a", "b"]}}, "c"],
        "reference": "c",
    }
    plain, binned = (
        jobs.run(config | keys, None, output=False, workers=1)["discriminants"]["s"]
        for keys in ({}, {"plots": {"binning": {"s": {"bins": 97, "range": [-3, 4]}}}})
    )
    for role in ("signal", "background"):
        assert binned["overtraining"][role]["p_value"] == plain["overtraining"][role]["p_value"]
    for own, other in zip(binned["folds"], plain["folds"], strict=True):
        assert own["auc"] == pytest.approx(other["auc"], rel=1e-6)
    first, second = (found["comparison"]["auc_difference"] for found in (binned, plain))
    assert first["high"] - first["low"] == pytest.approx(second["high"] - second["low"], rel=1e-6)
