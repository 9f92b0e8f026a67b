"""All of a job's claims of one kind share their 5% of false alarms, whatever the score, signal, region or bin."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import isnan

from heppr.analysis.analysis import Analysis, Job
from heppr.remember import cached

FALSE_ALARMS = 0.05
"""The share of jobs that may make a claim of one kind although there is nothing to find."""

PValues = Callable[[Analysis], Iterable[float]]


@dataclass(frozen=True)
class Claims:
    """So many tests of one kind. Each gets an equal part of the false alarms, which is Bonferroni's rule.

    The rule holds however the tests depend on each other, as those of one job do through their shared events.

    Examples
    --------
    >>> Claims(1).is_significant(0.01), Claims(10).is_significant(0.01)
    (True, False)
    """

    count: int

    @property
    def level(self) -> float:
        """The largest p-value that is significant."""
        return FALSE_ALARMS / max(self.count, 1)

    def is_significant(self, p_value: float) -> bool:
        """Return whether one of the tests supports a claim. NaN never does."""
        return bool(p_value <= self.level)


@cached
def claims_of(job: Job, p_values: PValues) -> Claims:
    """Count the tests of one kind over all regions of a job.

    `p_values` gives those of one region, where NaN stands for a test that could not be made. The count is kept under
    that function, so pass the same one each time.
    """
    tests = [p_value for analysis in job.regions.values() for p_value in p_values(analysis)]
    return Claims(sum(not isnan(p_value) for p_value in tests))


@cached
def claims_against_reference(job: Job) -> Claims:
    """Count the tests of scores against the ``reference``, without making them.

    Each score has one test of its curve, and one of its AUC if that is reported. A classifier of several classes also
    has those of its accuracy and its mean AUC.
    """
    count = 0
    for analysis in job.regions.values():
        count += sum(2 if unit.judgement.areas else 1 for unit in analysis.shown if unit.reference)
        count += sum(2 for classifier in job.config.classifiers if classifier.name != job.config.reference)
    return Claims(count)


@cached
def claims_against_chance(job: Job) -> Claims:
    """Count the tests of an AUC against 0.5, without making them."""
    return Claims(sum(unit.judgement.areas for analysis in job.regions.values() for unit in analysis.shown))
