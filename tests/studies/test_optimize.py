"""Where a best cut is looked for."""

import jobs


def test_nothing_is_optimised_in_a_control_region():
    config = {
        "signal": {"data": jobs.events(2000, 1.5, 1), "scale": 0.01},
        "background": {"data": jobs.events(4000, 0, 2), "scale": 1},
        "discriminants": "a",
        "regions": [{"name": "SR", "cut": "pt >= 50"}, {"name": "CR", "cut": "pt < 50", "control": True}],
        "optimize": {"figure_of_merit": "asimov"},
    }
    results = jobs.run(config, None, output=False, workers=1)
    assert results.discriminant("a", region="SR").best_cut.exists
    assert results.discriminant("a", region="CR").best_cut is None
