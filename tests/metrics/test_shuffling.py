from functools import partial

import pytest
from coverage_toys import events, shares


@pytest.mark.parametrize("case", events.JETS)
def test_the_interval_of_a_loss_covers(case):
    for title, (share,) in shares(partial(events.importance, case), 500).items():
        assert share == pytest.approx(0.68, abs=0.055), title
