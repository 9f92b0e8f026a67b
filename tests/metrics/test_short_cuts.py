"""Printed cuts have few digits, and select the entries that were counted."""

import jobs
import numpy as np


def test_a_threshold_that_is_moved_to_an_edge_is_short_and_selects_the_same_entries():
    rng = np.random.default_rng(0)
    signal, background = rng.normal(1, 1, 300_000), rng.normal(0, 1, 300_000)
    samples = {"signal": {"data": {"x": signal}}, "background": {"data": {"x": background}}}
    scan = jobs.analyse(samples | {"discriminants": "x"}).discriminants["x"].scan
    points = [(scan.at(threshold=asked), asked) for asked in np.sort(signal)[-40:]]
    moved = [point for point, asked in points if point.threshold != asked]
    assert moved
    assert all(point.short_threshold == asked for point, asked in points if point.threshold == asked)
    # Between two filled bins that touch, only the edge itself is known to select the same entries.
    assert np.median([len(repr(point.short_threshold)) for point in moved]) < 10
    for point in moved:
        assert [(scores >= point.short_threshold).sum() for scores in (signal, background)] == [point.tp, point.fp]
