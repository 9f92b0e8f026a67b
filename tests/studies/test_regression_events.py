"""A regression on entries that share events."""

import awkward as ak
import jobs
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")


def widths(samples, **keys):
    config = {"samples": samples, "target": "t", "predictions": "p", **keys}
    found = jobs.run(config, None, output=False, workers=1).analysis.regression["p"]
    estimates = list(found.estimates.values())
    for spread in found.spreads.values():
        estimates += [spread.median, spread.resolution]
    return np.array([estimate.high - estimate.low for estimate in estimates])


@pytest.mark.parametrize("is_jagged", [False, True])
def test_entries_listed_three_times_know_no_more_than_once(is_jagged):
    rng, once, thrice = np.random.default_rng(0), [], []
    for name, size, bias, scale in (("light", 20_000, 0, 0.1), ("heavy", 2000, 2, 3)):
        target = rng.uniform(50, 100, size)
        data = {"t": target, "p": target + rng.normal(bias, 1, size), "event": np.arange(size)}
        once.append({"name": name, "data": data, "scale": scale})
        repeated = {key: np.repeat(values, 3) for key, values in data.items()}
        if is_jagged:
            repeated = {key: ak.unflatten(repeated[key], np.full(size, 3)) for key in ("t", "p")}
        thrice.append({"name": name, "data": repeated, "scale": scale})
    assert widths(thrice, **({} if is_jagged else {"event_id": "event"})) == pytest.approx(widths(once), rel=0.03)
