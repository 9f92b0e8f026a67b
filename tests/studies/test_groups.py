"""The significance improvement of groups of trainings."""

import by_entry
import jobs
import numpy as np
import pytest

from heppr.gather.answers import tables_of
from heppr.studies.groups import STUDY


def test_medians_against_the_background_and_a_parameter(tmp_path):
    rng, shifts = np.random.default_rng(0), {100: 0.5, 300: 1.5, 1000: 3}
    names = {(count, k): f"t{count}_{k}" for count in shifts for k in range(5)}
    signal = {name: rng.normal(shifts[count] + 0.05 * k, 1, 2000) for (count, k), name in names.items()}
    background = {name: rng.normal(0, 1, 5000) for name in names.values()}
    members = {"name": "t{n}_{k}", "group": "CWoLa", "parameter": "{n}", "each": {"n": list(shifts), "k": [*range(5)]}}
    config = {"signal": {"data": signal}, "background": {"data": background}, "discriminants": members}
    config |= {
        "parameter_label": "Injected events",
        "plots": {"figures": ["group_improvement", "group_parameter"], "formats": ["png"]},
    }
    results = jobs.run(config, tmp_path, no_plots=False, workers=1)
    assert [group["parameter"] for group in results["groups"]] == list(shifts)
    for group, row in zip(results["groups"], tables_of(results.job)["groups_maximum"].rows, strict=True):
        curves = [by_entry.curve(signal[name], background[name])[1:] for name in group["members"]]
        curves = [
            (true[false > 0] / 2000 / np.sqrt(false[false > 0] / 5000), false[false > 0]) for true, false in curves
        ]
        most = group["max_significance_improvement"]
        assert most["value"] == pytest.approx(
            np.median([values[false >= 25].max() for values, false in curves]), rel=1e-3
        )
        assert most["low"] < most["value"] == row["max_significance_improvement"].value < most["high"]
        curve = group["against_background"]
        at = curve["background_efficiency"].index(0.1)
        assert curve["significance_improvement"][at]["value"] == pytest.approx(
            np.median([values[false <= 500][-1] for values, false in curves]), rel=3e-3
        )
        assert curve["low_statistics"] == [5000 * each < 25 for each in curve["background_efficiency"]]
    assert [group["max_significance_improvement"]["at_guard"] for group in results["groups"]][::2] == [False, True]
    assert len(list((tmp_path / "out").rglob("group_*.png"))) == 2
    assert "statistics limit" in list(STUDY.of_region.findings(results.analysis))[-1].text
