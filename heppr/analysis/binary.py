"""Signal against background: each discriminant with all the questions that the configuration asks of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from heppr import config as models
from heppr.analysis.performance import Performance
from heppr.analysis.samples import Process, Samples
from heppr.analysis.variations import Variations
from heppr.analysis.versus import Versus
from heppr.errors import DataError
from heppr.fill.requests import NOMINAL, TRAIN
from heppr.metrics.intervals import Band, Estimate
from heppr.metrics.paired import Comparison
from heppr.metrics.points import BestCut, Categories
from heppr.metrics.scan import CutScan
from heppr.metrics.shapes import Divergence, KolmogorovTest, kolmogorov_test, separation


@dataclass(frozen=True)
class Overtraining:
    """The training set's scan, and how each class differs between it and the test set."""

    train: CutScan
    signal: KolmogorovTest
    background: KolmogorovTest
    auc_gap: Estimate
    """The training AUC minus the test AUC."""
    separation: Divergence
    """That of the training set."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Judged(Performance):
    """A discriminant's performance. What the configuration does not ask for is None or empty."""

    discriminant: models.Discriminant

    @cached_property
    def by_background(self) -> dict[str, Judged]:
        """With several backgrounds: against each alone, at the same thresholds."""
        several = self.background if len(self.background) > 1 else ()
        return {each.name: replace(self, background=(each,), whole=self) for each in several if self.has_weight(each)}

    @cached_property
    def by_signal(self) -> dict[str, Judged]:
        """With several signals: for each alone, with thresholds of its own."""
        several = self.signal if len(self.signal) > 1 and not self.whole else ()
        return {each.name: replace(self, signal=(each,)) for each in several if self.has_weight(each)}

    def walk(self) -> list[Judged]:
        """Return it and everything under `by_background` and `by_signal`."""
        return [self, *self.by_background.values(), *(each for one in self.by_signal.values() for each in one.walk())]

    @cached_property
    def best_cut(self) -> BestCut | None:
        """The cut that `optimize` asks for."""
        optimize = self.samples.config.optimize
        if optimize is None or self.whole:
            return None
        return self.scan.best_cut(optimize.figure_of_merit, background_uncertainty=optimize.background_uncertainty)

    @cached_property
    def categories(self) -> Categories | None:
        """The categories that `optimize` asks for, if the background allows that many."""
        optimize = self.samples.config.optimize
        if optimize is None or not optimize.categories or self.whole:
            return None
        try:
            return self.scan.categories(optimize.categories, background_uncertainty=optimize.background_uncertainty)
        except DataError:
            return None

    @cached_property
    def comparison(self) -> Comparison | None:
        """It against the reference, on the same processes."""
        config = self.samples.config
        reference = next((each for each in config.discriminants if each.name == config.reference), None)
        if reference is None or reference is self.discriminant:
            return None
        if reference.signal and [process.name for process in self.signal] != [reference.signal]:
            return None
        other = Performance(self.samples, reference.name, self.signal, self.background, signal_is=reference.signal_is)
        return Comparison(self.blocked, other.blocked)

    @cached_property
    def point_ratios(self) -> Band | None:
        """Its 1/ε_b over the reference's, at the signal efficiency of each working point."""
        if self.comparison is None:
            return None
        efficiencies = np.array([each.point.signal_efficiency for each in self.points])
        defined = (efficiencies > 0) & (efficiencies <= 1)
        band = self.comparison.ratio(np.where(defined, efficiencies, 1))
        return Band(*(np.where(defined, values, np.nan) for values in vars(band).values()))

    @cached_property
    def overtraining(self) -> Overtraining | None:
        """The training set against the test set."""
        config = self.samples.config
        samples = [sample for process in self.signal + self.background for sample in process.samples]
        if self.whole or not (config.split or any(sample.train for sample in samples)):
            return None
        train, test = self.scan_of(TRAIN), self.scan
        tests = []
        for processes in (self.signal, self.background):
            # A sample that was not trained on is the same in both sets, and would dilute the test.
            trained = [replace(p, samples=tuple(s for s in p.samples if s.train or config.split)) for p in processes]
            pair = [
                self.counts(chosen, variant)
                for variant in (TRAIN, NOMINAL)
                if (chosen := [p for p in trained if p.samples])
            ]
            valid = pair and all(each.weights.sum() > 0 for each in pair)
            tests.append(kolmogorov_test(*pair) if valid else KolmogorovTest(np.nan, np.nan))
        gap = Estimate.symmetric(train.auc - test.auc, np.hypot(train.auc_sigma, test.auc_sigma))
        return Overtraining(train, tests[0], tests[1], gap, separation(train.signal.counts, train.background.counts))

    @cached_property
    def versus(self) -> dict[str, Versus]:
        """The working points in bins of each `versus` variable."""
        return {variable.name: Versus(self, variable) for variable in self.samples.config.versus}

    @cached_property
    def variations(self) -> Variations | None:
        """The systematic variations."""
        return Variations(self) if self.samples.config.variations else None


def judge(samples: Samples, signal: tuple[Process, ...], background: tuple[Process, ...]) -> dict[str, Judged]:
    """Set up each discriminant of the configuration."""
    judged = {}
    for each in samples.config.discriminants:
        own = tuple(process for process in signal if each.signal in (None, process.name))
        requests = tuple(point for point in samples.config.working_points if point.discriminant in (None, each.name))
        judged[each.name] = Judged(samples, each.name, own, background, requests, each.signal_is, discriminant=each)
    return judged
