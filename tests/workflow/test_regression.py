import by_entry
import jobs
import numpy as np
import pytest
from sklearn import metrics

import heppr


def config_of(target, prediction, weight):
    return {"data": {"y": target, "p": prediction, "w": weight}, "weight": "w", "target": "y", "predictions": "p"}


def expected(target, prediction, weight):
    target, error = (target - target[0]).astype(np.longdouble), (prediction - target).astype(np.longdouble)

    def mean(values):
        return (weight * values).sum() / weight.sum()

    mse, mae, deviation = mean(error**2), mean(np.abs(error)), target - mean(target)
    values = {"mse": mse, "rmse": mse**0.5, "mae": mae, "rae": mae / mean(np.abs(deviation))}
    return values | {"r2": 1 - mse / mean(deviation**2), "bias": mean(error)}


TARGETS = {
    "normal": lambda rng, size: rng.normal(100, 20, size),
    "offset": lambda rng, size: 1e9 + rng.normal(0, 1, size),
    "sorted": lambda rng, size: np.sort(rng.lognormal(3, 1, size)),
    "outlier": lambda rng, size: np.append(rng.normal(0, 1, size - 1), 1e7),
    "integers": lambda rng, size: rng.poisson(3, size) * 1.0,
}


@pytest.mark.parametrize("model", ["log-normal", "signed"])
@pytest.mark.parametrize("shape", TARGETS)
def test_streamed_values_equal_those_in_extended_precision(shape, model, tmp_path, monkeypatch):
    monkeypatch.setattr("heppr.workflow.layouts._SMALL", 0)
    rng = np.random.default_rng(0)
    target = TARGETS[shape](rng, 400_000)
    arrays = (
        target,
        target + rng.normal(0.1, 0.5, len(target)),
        np.append(by_entry.weights_of(model, len(target) - 1, rng), 1),
    )
    results = jobs.run(config_of(*arrays), tmp_path)
    found = results["regression"]["p"]
    for name, value in expected(*arrays).items():
        assert found[name]["value"] == pytest.approx(float(value), rel=1e-6 if name == "rae" else 1e-10), name
    assert found["residual"]["median"]["value"] == pytest.approx(0.1, abs=0.01)
    assert ("outliers" in jobs.codes(results)) == (shape == "outlier")
    assert (found["response"] is None) == (target.min() < 0)


def test_quantiles_overall_and_against_the_target(tmp_path):
    rng = np.random.default_rng(1)
    target = rng.lognormal(4, 0.7, 500_000)
    prediction = target * rng.normal(0.9, 1 / np.sqrt(target))
    found = jobs.run(config_of(target, prediction, np.ones(len(target))), tmp_path)["regression"]["p"]
    assert found["r2"]["value"] == pytest.approx(metrics.r2_score(target, prediction))
    for name, values in (("residual", prediction - target), ("response", prediction / target)):
        profile = found[name]["versus_target"]
        rows = np.digitize(target, profile["edges"]) - 1
        assert len(profile["median"]) == 14
        cases = [(values, found[name]["median"], found[name]["resolution"])]
        cases += [(values[rows == row], profile["median"][row], profile["resolution"][row]) for row in range(14)]
        for chosen, median, resolution in cases:
            low, middle, high = np.percentile(chosen, [25, 50, 75])
            assert median["value"] == pytest.approx(middle, abs=max(2e-3, 3 / len(chosen)) * (high - low))
            assert resolution["value"] == pytest.approx(
                (high - low) / 1.34898 / (middle if name == "response" else 1), rel=max(3e-3, 5 / len(chosen))
            )


def test_intervals_match_the_spread_of_toys():
    rng, rows = np.random.default_rng(2), []
    for _ in range(200):
        target = rng.gamma(8, 5, 3000)
        arrays = target, target * rng.normal(1.1, 0.2, 3000), by_entry.weights_of("signed", 3000, rng)
        found = jobs.analyse(config_of(*arrays)).regression["p"]
        estimates = [
            *found.estimates.values(),
            *(each for spread in (found.residual, found.response) for each in (spread.median, spread.resolution)),
        ]
        rows.append([(each.value, (each.high - each.low) / 2) for each in estimates])
    values, widths = np.transpose(rows)
    np.testing.assert_allclose(widths.mean(axis=1), values.std(axis=1), rtol=0.16)


def test_a_constant_target_has_no_r2_and_a_nan_is_refused(tmp_path):
    found = jobs.run(config_of(np.full(3, 0.1), np.array([0.1, 1.1, 2.1]), np.ones(3)), tmp_path)["regression"]["p"]
    assert (found["r2"]["value"], found["rae"]["value"], found["mae"]["value"]) == (None, None, pytest.approx(1))
    with pytest.raises(heppr.DataError, match="prediction 'p' is nan in entry 1"):
        jobs.run(config_of(np.ones(3), np.array([1, np.nan, 2]), np.ones(3)), tmp_path)


def test_the_response_leaves_out_targets_of_zero(tmp_path):
    rng = np.random.default_rng(3)
    target = rng.exponential(50, 20_001) * (np.arange(20_001) < 14_001)
    prediction = target * 1.04 + rng.normal(3, 1, len(target))
    results = jobs.run(config_of(target, prediction, np.ones(len(target))), tmp_path)
    response = results["regression"]["p"]["response"]
    assert response["median"]["value"] == pytest.approx(np.median(prediction[:14_001] / target[:14_001]))
    assert response["versus_target"]["outside"] == pytest.approx(
        (target >= response["versus_target"]["edges"][-1]).mean()
    )
    assert "zero_targets" in jobs.codes(results)
