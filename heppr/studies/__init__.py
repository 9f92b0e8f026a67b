"""One folder for each question. Its ``__init__`` declares a `Study`, which `heppr.gather.studies` lists.

No study imports another, or changes the stored sums. A result is a frozen value that depends only on those sums and
on the configuration, so any process can work it out. docs/contributing.md has a whole example.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from pathlib import Path

    from heppr.analysis.analysis import Analysis, Job, Processes
    from heppr.analysis.judgement import Judgement
    from heppr.analysis.needs import Needs
    from heppr.analysis.notices import Finding, Notice
    from heppr.analysis.plan import Plan
    from heppr.analysis.unit import Unit
    from heppr.columns import Floats
    from heppr.config import Config
    from heppr.drawing.catalogue import Kind, Sheet
    from heppr.report.screen import Section
    from heppr.report.table import Table
    from heppr.store.records import RecordChanges

Subject = TypeVar("Subject")


def _do_nothing(*arguments: object) -> None:
    return None


def _no_items(*arguments: object) -> list[Any]:
    return []


def _no_entries(*arguments: object) -> dict[Any, Any]:
    return {}


@dataclass(frozen=True, kw_only=True)
class Answers(Generic[Subject]):
    """What a study says of one unit, of one region or of the whole job.

    Attributes
    ----------
    results
        Frozen values, by their keys in ``results.json``. None is left out.
    notices
        What a reader of the numbers must know.
    findings
        What the numbers say, in plain sentences.
    tables
        Its tables. Those without rows are left out.
    sections
        What the terminal shows of the tables, which it gets by name.
    """

    results: Callable[[Subject], Mapping[str, Any]] = _no_entries
    notices: Callable[[Subject], Iterable[Notice]] = _no_items
    findings: Callable[[Subject], Iterable[Finding]] = _no_items
    tables: Callable[[Subject], Iterable[Table]] = _no_items
    sections: Callable[[Subject, dict[str, Table]], Iterable[Section]] = _no_items


@dataclass(frozen=True, kw_only=True)
class Figures:
    """The figures that a study offers.

    Attributes
    ----------
    kinds
        Its kinds of figure, by name. `heppr.drawing.catalogue.kinds_for` makes this function.
    of_unit, of_signal
        The figures of one unit, and those that show all units of one signal together. Each is named after these.
    of_region, of_job
        The figures of a region, and of the whole job.
    """

    kinds: Callable[[Config], Mapping[str, Kind]] = _no_entries
    of_unit: Callable[[Unit], Iterable[Sheet]] = _no_items
    of_signal: Callable[[list[Unit]], Iterable[Sheet]] = _no_items
    of_region: Callable[[Analysis], Iterable[Sheet]] = _no_items
    of_job: Callable[[Job], Iterable[Sheet]] = _no_items


@dataclass(frozen=True, kw_only=True)
class Passes:
    """For the few studies that one pass over the files does not serve. A run calls these in this order.

    Attributes
    ----------
    prepare
        Before any request: asks for sums that the rest of the plan depends on, and sets `Plan.waiting` until they
        are `Plan.known`.
    required_splits
        After a pass: into how many parts each of a unit's bins must be split, for each rule of accuracy.
    precompute
        If no bin must be split: calls cached functions of a unit, while its fine histograms are still in memory.
    refine
        After a pass: adds other changes of a region's bins to the `Needs`, or raises if the sums show a mistake.
    follow_up
        Once the bins are good enough: adds the requests that could not be known before. It may return records to
        store, for results that need something that a loaded folder lacks. ``of_unit.results`` also runs before these
        requests are filled, unless the study has `trim_records`. ``of_region`` and ``of_job`` run only after.
    trim_records
        After the last pass: returns smaller records to store. If a study has this, its results wait for it.
    """

    prepare: Callable[[Plan], None] = _do_nothing
    required_splits: Callable[[Unit], Iterable[Floats]] = _no_items
    precompute: Callable[[Unit], None] = _do_nothing
    refine: Callable[[Analysis, Needs], None] = _do_nothing
    follow_up: Callable[[Plan, Job], RecordChanges | None] = _do_nothing
    trim_records: Callable[[Job], RecordChanges] | None = None


@dataclass(frozen=True, kw_only=True)
class Study:
    """One question, and the functions that answer it. Whatever is left out does nothing.

    Attributes
    ----------
    question
        The title of its section in the report.
    is_asked
        Whether a configuration asks for it.
    request
        Adds to the plan what the pass over the files must fill.
    of_unit, of_region, of_job
        What it says of each. Of a unit there are only results and, if the unit is shown, notices.
    figures
        A function that imports the study's figures, so that matplotlib loads only when some are drawn.
    judgements
        The scores that it wants judged. Each becomes a `Unit` in every region.
    passes
        What it needs before and after the pass, if anything.
    write_files
        Writes files of its own into the output folder. It gets the tables of all studies.
    """

    question: str
    is_asked: Callable[[Config], bool]
    request: Callable[[Plan], None] = _do_nothing
    of_unit: Answers[Unit] = Answers()
    of_region: Answers[Analysis] = Answers()
    of_job: Answers[Job] = Answers()
    figures: Callable[[], Figures] = Figures
    judgements: Callable[[Config, Processes], Sequence[Judgement]] = _no_items
    passes: Passes = Passes()
    write_files: Callable[[Job, Mapping[str, Table], Path], None] = _do_nothing

    def unit_results(self, unit: Unit) -> Mapping[str, Any]:
        """Return its results for a unit. The floors below reach them through `Job.studies`."""
        return self.of_unit.results(unit)

    def __post_init__(self) -> None:
        if self.of_unit != Answers(results=self.of_unit.results, notices=self.of_unit.notices):
            raise TypeError("Findings, tables and sections belong in `of_region`, which has the units as `shown`.")
