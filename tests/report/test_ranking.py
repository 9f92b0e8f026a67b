"""Every table that people read has the scores in the order of the summary."""

import jobs
import pytest
from plot.drawing import events, regression, search

TRIGGER = search(
    background={"data": events(2, 0), "rate": 1000}, discriminants=["y", "x"], working_points=[{"rate": 50}]
)
REGRESSION = regression(
    predictions=[{"name": "y", "expression": "mass + 9 * y"}, {"name": "x", "expression": "mass + 20 + x"}]
)


@pytest.mark.parametrize(
    ("config", "name", "title", "key"),
    [(TRIGGER, "rates", "Rates", "discriminant"), (REGRESSION, "resolution", "Median and resolution", "prediction")],
)
def test_the_terminal_has_the_best_score_first_and_the_files_keep_their_order(config, name, title, key):
    results = jobs.run(config, None, output=False)
    lines = [line.text for line in results.summary_lines(100)]
    names = [line.split()[0] for line in lines[lines.index(title) :] if line.startswith(("x ", "y "))]
    assert names[:2] == ["x", "y"]
    assert list(results.table(name)[key]) == ["y", "x"]
