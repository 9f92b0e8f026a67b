"""All results of a job."""

from __future__ import annotations

from functools import cached_property

from heppr.analysis import keys
from heppr.analysis.binary import Judged, judge
from heppr.analysis.groups import Group
from heppr.analysis.multiclass import Multiclass
from heppr.analysis.regression import Regression
from heppr.analysis.samples import Samples, processes_of
from heppr.config import Config
from heppr.fill.histograms import Histograms


class Analysis:
    """A configuration's view of filled histograms.

    Attributes
    ----------
    signal, background, processes
        The processes of each role, and all of them, which for the other workflows are the classes or samples.
    discriminants, multiclass, regression
        The results of the configuration's workflow. The other two are empty or None.
    """

    def __init__(self, config: Config, histograms: Histograms) -> None:
        self.config, self.histograms = config, histograms
        self.signal, self.background = processes_of(config.signal), processes_of(config.background)
        self.processes = self.signal + self.background + processes_of(config.classes + config.samples)
        self.samples = Samples(config, histograms, main_scores(config))
        self.discriminants: dict[str, Judged] = judge(self.samples, self.signal, self.background)
        self.multiclass = Multiclass(self.samples, self.processes) if config.kind == "multiclass" else None
        self.regression = {each.name: Regression(self.samples, self.processes, each) for each in config.predictions}

    @property
    def normalised(self) -> bool:
        """Whether sums of weights are expected yields."""
        return self.config.all_samples[0].normalised

    @property
    def partial(self) -> bool:
        """Whether a limit on entries left some unread. Every output must then say so."""
        return any(read < present for read, present in self.histograms.entries.values())

    @cached_property
    def hypotheses(self) -> dict[str, list[Judged]]:
        """For each signal process, the discriminants that are judged against it. Tables and figures show these."""
        found: dict[str, list[Judged]] = {process.name: [] for process in self.signal}
        for judged in self.discriminants.values():
            for each in judged.by_signal.values() if len(judged.signal) > 1 else [judged]:
                found[each.signal[0].name].append(each)
        return {name: members for name, members in found.items() if members}

    @property
    def groups(self) -> list[Group]:
        """The groups of discriminants, for each signal process in turn."""
        return [
            Group(name, [each for each in members if each.discriminant.group == name])
            for members in self.hypotheses.values()
            for name in dict.fromkeys(each.discriminant.group for each in members if each.discriminant.group)
        ]

    @cached_property
    def imbalance(self) -> float:
        """The weight of the largest class over that of the smallest. From 10 on, accuracy says little."""
        if self.multiclass:
            weights = list(self.multiclass.matrix.sum(axis=1) + self.multiclass.unassigned)
            return float(max(weights) / min(weights))
        scans = [each.scan for members in self.hypotheses.values() for each in members]
        ratios = [scan.signal.total / scan.background.total for scan in scans]
        return max([1.0, *ratios, *(1 / ratio for ratio in ratios)])


def main_scores(config: Config) -> dict[str, str]:
    """Name the score by which each sample's entries are counted: the first that it is filled for."""
    if config.kind != "binary":
        score = keys.PREDICTION if config.kind == "multiclass" else keys.TARGET
        return dict.fromkeys((sample.name for sample in config.all_samples), score)
    return {
        sample.name: next(
            (
                each.name
                for each in config.discriminants
                if position >= len(config.signal) or each.signal in (None, sample.process)
            ),
            config.discriminants[0].name,
        )
        for position, sample in enumerate(config.all_samples)
    }
