"""What is said of a score against the reference."""

import jobs
import numpy as np
import pytest

from heppr.gather.answers import region_tables
from heppr.studies.comparison.findings import findings

RNG = np.random.default_rng(0)
SIGNAL = {"x": RNG.normal(1.5, 1, 8000), "wide": RNG.normal(2.4, 2, 8000), "pt": RNG.random(8000)}
BACKGROUND = {"x": RNG.normal(0, 1, 20_000), "wide": RNG.normal(0, 1, 20_000), "pt": RNG.random(20_000)}


def compared(reference, **keys):
    discriminants = ["x", {"name": "other", "expression": reference}]
    samples = {"signal": {"data": SIGNAL}, "background": {"data": BACKGROUND}}
    analysis = jobs.analyse(samples | {"discriminants": discriminants, "reference": "other"} | keys)
    return analysis, " ".join(each.text for each in findings(analysis))


def test_a_cut_based_reference_is_compared_only_at_its_cut():
    analysis, text = compared("wide > 1.5", versus={"name": "pt", "edges": [0, 0.5, 1]})
    unit, efficiency = analysis.discriminants["x"], np.mean(SIGNAL["wide"] > 1.5)
    threshold = np.sort(SIGNAL["x"])[-np.count_nonzero(SIGNAL["wide"] > 1.5)]
    expected = np.mean(BACKGROUND["wide"] > 1.5) / np.mean(BACKGROUND["x"] >= threshold)
    assert np.isnan(unit.point_ratios.value).all()
    (row,) = (each for each in region_tables(analysis)["comparison_points"].rows if np.isfinite(each["ratio"].value))
    assert (row["signal_efficiency"], row["ratio"].value) == pytest.approx((efficiency, expected))
    assert (f"at ε_s = {efficiency:.4g}" in text, "AUC" in text) == (True, False)
    assert [point.comparison for point in unit.versus["pt"].points] == [None] * len(unit.points)


def test_crossing_curves_are_named_with_who_wins_where():
    analysis, text = compared("wide")
    found = analysis.discriminants["x"].comparison
    assert found.worse[0][1] < found.better[0][0]
    assert f"cross: x rejects significantly more background at ε_s of {found.better[0][0]:g}" in text


def test_a_monotonic_map_is_no_better():
    _, text = compared("exp(x)")
    assert "do not differ significantly in AUC" in text
    assert "At no tested ε_s" in text
