"""What each cut leaves of each process."""

from __future__ import annotations

from dataclasses import dataclass
from math import isfinite, nan
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.plain import plain
from heppr.columns import Floats
from heppr.metrics.intervals import ONE_SIGMA, Estimate, Side, ratio_interval, sum_interval
from heppr.remember import cached
from heppr.store import keys
from heppr.store.keys import Key
from heppr.store.processes import Process, samples_of
from heppr.studies.cutflow.requests import SUMS, key_of
from heppr.studies.cutflow.steps import REGION, SPLIT, START, steps_of, with_visible_data

_UNDEFINED = Estimate(nan)


@dataclass(frozen=True)
class CutFlowRow:
    """A process after a cut and all before it. What would tell of blind data is None or NaN.

    Attributes
    ----------
    origin
        Where the configuration gives the cut: ``sample``, ``top level``, ``best_candidate``, ``split`` or ``region``.
    expected
        The yield.
    efficiency
        The share of the weight of the row before that passes.
    n_minus_1
        The share that passes, of the weight that passes all other cuts.
    """

    name: str
    origin: str
    entries: int | None
    expected: Estimate
    efficiency: Estimate = _UNDEFINED
    n_minus_1: Estimate = _UNDEFINED

    def as_json(self) -> dict[str, Any]:
        """Return it as ``results.json`` has it."""
        counted = {"name": self.name, "origin": self.origin, "entries": self.entries, "yield": self.expected.value}
        return counted | {"efficiency": plain(self.efficiency), "n_minus_1": plain(self.n_minus_1)}


def processes_of(analysis: Analysis) -> tuple[Process, ...]:
    """Return the processes that have a cut flow."""
    return with_visible_data(analysis.config, analysis.processes)


@cached
def cutflow_of(analysis: Analysis) -> dict[str, list[CutFlowRow]]:
    """Return the rows of each process in a region, or nothing if the configuration does not ask for them."""
    if not analysis.config.cutflow:
        return {}
    return {process.name: _rows(analysis, process) for process in processes_of(analysis)}


def _rows(analysis: Analysis, process: Process) -> list[CutFlowRow]:
    whole, of_test_set = _sums(analysis, process, scales_test_set=False), _sums(analysis, process, scales_test_set=True)
    rows, before = [CutFlowRow(*START, *_count_and_yield(whole[0]))], whole[0]
    for position, step in enumerate(steps_of(analysis.config, process, analysis.region)):
        first = 1 + 3 * position
        after, passing_all, passing_others = whole[first : first + 3]
        shown = of_test_set[first] if step.origin in (SPLIT, REGION) else after
        # A region's efficiency is the ratio of the yields shown, also where the samples' test sets differ in size.
        efficiency = _efficiency(shown if step.origin == REGION else after, before)
        rows.append(CutFlowRow(*step, *_count_and_yield(shown), efficiency, _efficiency(passing_all, passing_others)))
        before = shown
    return rows


def _sums(analysis: Analysis, process: Process, *, scales_test_set: bool) -> Floats:
    """Return a row of normalised `SUMS` for each of the cuts that were asked for."""
    store, simulated = analysis.store, [sample.name for sample in analysis.config.all_samples]
    parts = []
    for sample in samples_of([process]):
        score = store.normalisation.counting_score(sample.name if sample.name in simulated else simulated[0])
        detail = keys.SELECTED if scales_test_set else keys.BEFORE_CUTS
        factor = store.normalisation.factor(Key(keys.TOTALS, sample.name, score, detail=detail))
        record = store.records[key_of(sample.name, score, analysis.region)]
        parts.append(np.stack([record[name] for name in SUMS], axis=1) * [factor, factor**2, 1])
    return np.sum(parts, axis=0)


def _side(sums: Floats, typical_weight: float = nan) -> Side:
    """Without entries of its own, a side takes the weight of one that it might have had from the others."""
    return Side(sums[:1], np.maximum(sums[1:2], 0), np.array([nan if sums[2] else typical_weight]))


def _count_and_yield(sums: Floats) -> tuple[int | None, Estimate]:
    weight, _, entries = sums.tolist()
    count = round(entries) if isfinite(entries) else None
    if not isfinite(weight):
        return count, _UNDEFINED
    low, high = sum_interval(_side(sums))
    return count, Estimate(weight, float(low[0]), float(high[0]))


def _efficiency(passing: Floats, total: Floats) -> Estimate:
    if not (np.isfinite([passing, total]).all() and total[0] > 0):
        return _UNDEFINED
    # Where no entry fails, the difference of two sums would be their rounding.
    failing = total - passing if total[2] > passing[2] else np.zeros(len(SUMS))
    typical_weight = total[1] / total[0]
    low, high = ratio_interval(_side(passing, typical_weight), _side(failing, typical_weight), ONE_SIGMA)
    value = float(passing[0] / (passing[0] + failing[0]))
    return Estimate(value, min(float(low[0]), value), max(float(high[0]), value))
