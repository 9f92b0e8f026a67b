"""Many variations take little room, and their shifts keep their accuracy."""

import json

import by_entry
import jobs
import numpy as np
import pytest

import heppr
from heppr.store import keys
from heppr.store.variations import on_own_axes, passing_shifts

SCORES = {
    "continuous": lambda x: x,
    "rounded": lambda x: np.round(x, 2),
    "saturating": lambda x: np.tanh(3 * x).astype(np.float32).astype(float),
    "clipped": lambda x: np.clip(x, -1, 2),
}
SHIFTS = {"a": 1e-4, "b": -1e-4, "c": 1e-3, "d": -1e-3, "e": 5e-3, "f": -5e-3}


def drawn(rng, size, mean):
    return {"x": rng.normal(mean, 1, size), "w": by_entry.weights_of("signed", size, rng), "r": rng.normal(size=size)}


def auc(signal, background):
    return by_entry.auc(*by_entry.curve(signal["x"], background["x"], signal["w"], background["w"])[1:])


def passing(columns, threshold):
    return columns["w"][columns["x"] >= threshold]


def stored_bytes(folder):
    return (folder / "out/histograms.npz").stat().st_size


@pytest.mark.parametrize("score", SCORES)
def test_small_shifts_of_a_score(score, tmp_path):
    rng = np.random.default_rng(0)
    signal, background = drawn(rng, 10_000, 1.5), drawn(rng, 10_000, 0)
    for columns in (signal, background):
        columns["x"] = SCORES[score](columns["x"])
    config = {"signal": {"name": "s", "data": signal}, "background": {"name": "b", "data": background}}
    config |= {"weight": "w", "discriminants": "x"}
    jobs.run(config, tmp_path)
    nominal_bytes = stored_bytes(tmp_path)
    variations = [{"name": name, "samples": "s", "up": {"x": f"x + {shift}"}} for name, shift in SHIFTS.items()]
    jobs.run(config | {"variations": variations}, tmp_path)
    assert stored_bytes(tmp_path) - nominal_bytes < 150_000 * len(SHIFTS)

    unit = heppr.load(tmp_path / "out").discriminant("x")
    for name, shift in SHIFTS.items():
        found, moved = unit.variations.varied[name]["up"], signal | {"x": signal["x"] + shift}
        assert found.auc.value == pytest.approx(auc(moved, background), abs=unit.scan.auc_sigma / 4)
        for point in found.points:
            kept = passing(moved, point.threshold)
            assert point.yields["s"].value == pytest.approx(kept.sum(), abs=np.linalg.norm(kept) / 4)


def test_a_score_that_a_variation_piles_up_is_followed_at_any_cut():
    rng = np.random.default_rng(1)
    signal, background = drawn(rng, 10_000, 1.5), drawn(rng, 10_000, 0)
    config = {"signal": {"name": "s", "data": signal}, "background": {"name": "b", "data": background}}
    variation = {"name": "narrow", "up": {"x": "x / 1000"}}
    unit = jobs.analyse(config | {"weight": "w", "discriminants": "x", "variations": variation}).discriminants["x"]
    assert on_own_axes(unit.store, unit.axis)
    lowest = unit.scan.bins.lowest
    rows = np.flatnonzero(np.abs(lowest) < 0.005)
    shifts = passing_shifts(unit.store, unit.signal[0], unit.axis, rows + 1, lowest[rows])[0]
    moved = signal | {"x": signal["x"] / 1000}
    expected = [passing(moved, cut).sum() - passing(signal, cut).sum() for cut in lowest[rows]]
    assert len(rows) > 20
    assert shifts == pytest.approx(expected, abs=0.005 * signal["w"].sum())


WEIGHTS = {"tilt": "w * (1 + 0.1 * x)", "wild": "w * exp(r)", "half": "w * 0.5"}


def test_small_samples_among_many_keep_fewer_bins(tmp_path):
    rng = np.random.default_rng(2)
    signal, *parts = drawn(rng, 30_000, 1.5), *(drawn(rng, 2000, 0) for _ in range(33))
    samples = [
        {"name": f"n{index}", "files": jobs.write_root(tmp_path / f"{index}.root", T=columns)}
        for index, columns in enumerate([signal, *parts])
    ]
    variations = [{"name": name, "up": {"w": weight}} for name, weight in WEIGHTS.items()]
    config = {"signal": samples[0], "background": [sample | {"group": "b"} for sample in samples[1:]]}
    config |= {"weight": "w", "discriminants": "x"}
    config["working_points"] = [{"threshold": 0.777}, {"signal_efficiency": 0.5}, {"background_efficiency": 0.003}]
    # The second run fills the new rows alone, and joins them to the stored ones.
    jobs.run(config | {"variations": variations[:1]}, tmp_path)
    results = jobs.run(config | {"variations": variations}, tmp_path)

    unit = results.discriminant("x")
    large, small = (results.job.records[unit.key(keys.SHIFTS)._replace(sample=name)] for name in ("n0", "n1"))
    assert large["weights"].shape[1] > 5 * small["weights"].shape[1]

    background = {name: np.concatenate([part[name] for part in parts]) for name in signal}
    written = json.loads((tmp_path / "out/results.json").read_text())["discriminants"]["x"]["variations"]
    for name, weight in WEIGHTS.items():
        varied = [columns | {"w": eval(weight, {"exp": np.exp}, columns)} for columns in (signal, background)]
        found = written[name]["up"]
        assert found["auc"]["value"] == pytest.approx(auc(*varied), abs=unit.scan.auc_sigma / 4)
        for point in found["working_points"]:
            before, after = (passing(columns, point["threshold"]) for columns in (background, varied[1]))
            allowed = 1e-8 if point["threshold"] == 0.777 else np.linalg.norm(before) / 4
            assert point["yields"]["b"]["shift"] == pytest.approx(after.sum() - before.sum(), abs=allowed)
    assert written["half"]["up"]["effect"] == "rate only"
