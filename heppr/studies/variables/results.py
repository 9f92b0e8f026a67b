"""How well each variable separates, and how the variables and the scores are correlated."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import isnan

import numpy as np

from heppr.analysis.analysis import Analysis, Job, Processes
from heppr.analysis.judgement import Judgement
from heppr.analysis.variable_bins import score_of
from heppr.binning.counts import Bins, Counts, total
from heppr.columns import Floats, Integers
from heppr.config import Variable
from heppr.metrics import events
from heppr.metrics.correlation import PairSums
from heppr.metrics.intervals import Estimate
from heppr.metrics.scan import CutScan
from heppr.metrics.shapes import is_sparse, separation
from heppr.metrics.significance import GUARD
from heppr.metrics.tails import Tails, unseen_weight
from heppr.remember import cached
from heppr.store import keys
from heppr.store.keys import Key
from heppr.store.processes import Process, samples_of

SHAPE, PAIRS = "shape", "pairs"


@dataclass(frozen=True)
class Power:
    """How one variable alone tells some signal from its background. An AUC below 0.5 means that signal is low.

    With `low_statistics`, much of the separation may be noise: a few entries give nearly 1, whatever their shape.
    """

    auc: Estimate
    separation: float
    low_statistics: bool


@dataclass(frozen=True)
class Ranked(Power):
    """A variable's power for all signals together or, among classes, for the `signal` that it separates best.

    `by_signal` has that for each of several signals, or for each class against the rest.
    """

    signal: str | None = None
    by_signal: dict[str, Power] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Shapes:
    """A variable's sums for each process. `cuts` says how many bins lie above each edge; the last bin holds NaN."""

    edges: Floats
    cuts: Integers
    counts: dict[str, Counts]


@dataclass(frozen=True, eq=False)
class Correlations:
    """Weighted Pearson coefficients. `labels` go with `names`, and `label` says which entries they are of."""

    names: list[str]
    matrix: Floats
    labels: list[str] = field(repr=False)
    label: str = field(repr=False)
    low_statistics: bool = field(repr=False)

    def pairs(self) -> dict[tuple[int, int], float]:
        """Return the coefficient of each pair that has one."""
        rows, columns = np.triu_indices(len(self.names), 1)
        found = zip(rows.tolist(), columns.tolist(), self.matrix[rows, columns].tolist(), strict=True)
        return {(row, column): value for row, column, value in found if not isnan(value)}


def _counts(analysis: Analysis, variable: Variable, processes: Sequence[Process]) -> Counts:
    key, store = Key(SHAPE, "", score_of(variable), analysis.region), analysis.store
    return Counts(store.summed(processes, key, "weights"), store.summed(processes, key, "squares", 2))


def shapes_of(analysis: Analysis, variable: Variable) -> Shapes:
    """Return what is drawn of a variable. A process without a positive weight has no shape."""
    record = analysis.store.records[
        Key(SHAPE, analysis.config.all_samples[0].name, score_of(variable), analysis.region)
    ]
    counts = {process.name: _counts(analysis, variable, [process]) for process in analysis.processes}
    filled = {name: sums for name, sums in counts.items() if sums.weights.sum() > 0}
    return Shapes(record["edges"], record["cuts"], filled)


def _power(
    counts: dict[str, tuple[Counts, Floats | None]], signal: Sequence[Process], background: Sequence[Process]
) -> Power | None:
    sides = []
    for processes in (signal, background):
        own, widenings = zip(*(counts[sample.name] for sample in samples_of(processes)), strict=True)
        totals = [sums.summed() for sums in own]
        sides.append(Tails(total(own), unseen_weight(totals)[0], events.combined(widenings, totals)))
    if not min(side.total for side in sides) > 0:
        return None
    # Only the order of the bins matters.
    order = -np.arange(len(sides[0].counts.weights), dtype=np.float64)
    scan = CutScan(Bins(order, order), signal=sides[0], background=sides[1])
    found = separation(*sides)
    return Power(scan.estimate("auc"), found.value, is_sparse(sides[0], sides[1], found.bins))


def _best_first(power: Power) -> tuple[bool, float]:
    return power.low_statistics, -round(power.separation, 12)


def _ranked(analysis: Analysis, variable: Variable) -> Ranked | None:
    counts, processes = {}, analysis.processes
    for process in processes:
        for sample in process.samples:
            widening = analysis.store.records[Key(keys.WIDENING, sample.name, score_of(variable), analysis.region)]
            own = _counts(analysis, variable, [replace(process, samples=(sample,))])
            counts[sample.name] = own, widening.get("widening")
    sides = {signal.name: ([signal], _others(analysis, signal)) for signal in analysis.signal or processes}
    by_signal = {name: power for name, both in sides.items() if len(sides) > 1 and (power := _power(counts, *both))}
    if analysis.signal:
        whole = _power(counts, analysis.signal, analysis.background)
        return Ranked(**vars(whole), by_signal=by_signal) if whole else None
    # Classes have no signal as a whole, so the one that is separated best ranks the variable.
    best = min(by_signal, key=lambda name: _best_first(by_signal[name]), default=None)
    return None if best is None else Ranked(**vars(by_signal[best]), signal=best, by_signal=by_signal)


def _others(analysis: Analysis, signal: Process) -> Sequence[Process]:
    """Return what a signal or a class is told apart from."""
    return analysis.background or [other for other in analysis.processes if other is not signal]


@cached
def variables_of(analysis: Analysis) -> dict[str, Ranked]:
    """Return each variable's power, by falling separation, and last those of low statistics.

    A regression, or a region without signal, has none.
    """
    if not analysis.config.is_classification:
        return {}
    found = {item.name: ranked for item in analysis.config.variables if (ranked := _ranked(analysis, item))}
    return dict(sorted(found.items(), key=lambda item: _best_first(item[1])))


def ranking_of(analysis: Analysis) -> dict[str, Ranked]:
    """Return the variables that have enough entries to be ranked, the best first."""
    return {name: power for name, power in variables_of(analysis).items() if not power.low_statistics}


def correlated_scores(judgements: Sequence[Judgement]) -> dict[str, Judgement]:
    """Return the discriminants, or each class's score, by their names in the matrices."""
    return {
        str(judgement.score) if judgement.score.name else f"score: {judgement.score}": judgement
        for judgement in judgements
        if judgement.areas
    }


def _labels(job: Job) -> dict[str, str]:
    config = job.config
    labels = {variable.name: variable.label for variable in config.variables}
    for name, judgement in correlated_scores(job.judgements).items():
        own = judgement.score.signal and judgement.signal[0].label
        labels.setdefault(name, f"{judgement.item.label or 'score'}: {own}" if own else judgement.item.label)
    if config.target:
        labels.setdefault(config.target, config.target_label or config.target)
    return labels | {
        prediction.name: prediction.label for prediction in config.predictions if prediction.name not in labels
    }


def _sides(processes: Processes) -> dict[str, tuple[str, Sequence[Process]]]:
    if not processes.signal:
        return {process.name: (process.label, [process]) for process in processes.simulated}
    sides = {"signal": processes.signal, "background": processes.background}
    return {
        role: (own[0].label if len(own) == 1 and own[0].label != role else role.capitalize(), own)
        for role, own in sides.items()
    }


@cached
def correlations_of(analysis: Analysis) -> dict[str, Correlations]:
    """Return the matrices of ``signal`` and ``background``, or of each class, or of each sample of a regression."""
    store, labels, found = analysis.store, _labels(analysis.job), {}
    place = {name: position for position, name in enumerate(labels)}
    sides = _sides(analysis.job.processes) if analysis.config.variables else {}
    for role, (label, processes) in sides.items():
        whole = PairSums.empty(len(labels))
        for sample in samples_of(processes):
            record = store.records[key := Key(PAIRS, sample.name, region=analysis.region)]
            rows, places = np.array([(at, place[name]) for at, name in enumerate(record["names"]) if name in place]).T
            own = PairSums(record["pivots"], record["sums"]).only(rows).placed(places, len(labels))
            whole += own.scaled(store.normalisation.factor(key))
        if (whole.sums[0] > 0).any():
            entries = max(_counts(analysis, item, processes).summed().effective for item in analysis.config.variables)
            is_few = bool(entries < GUARD)
            found[role] = Correlations(list(labels), whole.correlations, list(labels.values()), label, is_few)
    return found
