"""What a study is: one question, with what it needs filled, its frozen results, notices, tables and figures."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import MappingProxyType, ModuleType
from typing import Any

from heppr.analysis.analysis import Analysis, Job, Processes
from heppr.analysis.judgement import Judgement
from heppr.analysis.needs import Needs
from heppr.analysis.notices import Notice
from heppr.analysis.plan import Plan
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.config import Config


class Study:
    """The hooks of a study, in the order in which a run calls them. Each does nothing by default.

    The study in the folder ``name`` is the class ``NameStudy``.

    Its folder may also hold these modules, which are imported only when they are needed:

    ``tables``
        ``tables(analysis)``, and perhaps ``sections(analysis, tables)`` for the terminal.
    ``figures``
        ``kinds(config)`` and ``sheets(analysis)``.
    ``findings``
        ``findings(analysis)``: what it found, in plain sentences.

    For what is of all regions together, they may have ``job_tables``, ``job_sheets`` and ``job_findings`` of the job.

    Attributes
    ----------
    question
        The title of its section in the report.
    unit_attributes, analysis_attributes
        The results that users get as attributes of ``results.discriminant(name)`` and of ``results.analysis``.
    answers_early
        Whether `of_unit` may be called before `settle`, while the unit's fine histograms are at hand.
    """

    question = ""
    unit_attributes: Mapping[str, Callable[[Unit], Any]] = MappingProxyType({})
    analysis_attributes: Mapping[str, Callable[[Analysis], Any]] = MappingProxyType({})
    answers_early = True

    def judgements(self, config: Config, processes: Processes) -> Sequence[Judgement]:
        """Return the units of judgement that it brings."""
        return ()

    def prepare(self, plan: Plan) -> None:
        """Ask for sums on which the rest of the plan depends, and set `Plan.waiting`; or use `Plan.known`."""

    def request(self, plan: Plan) -> None:
        """Ask for what it needs filled."""

    def parts(self, unit: Unit) -> Iterable[Floats]:
        """Return into how many parts each of a unit's bins must be divided, for each rule of accuracy."""
        return ()

    def refine(self, analysis: Analysis, needs: Needs) -> None:
        """Add whatever else another pass must change, or refuse what the sums show to be wrong."""

    def more(self, plan: Plan, job: Job) -> None:
        """Add requests that the sums so far show to be needed."""

    def settle(self, job: Job) -> None:
        """Trim its records, once nothing more is read."""

    def of_unit(self, unit: Unit) -> Mapping[str, Any]:
        """Return its results for a unit, by their keys in JSON. None is left out."""
        return {}

    def before_writing(self, unit: Unit) -> None:
        """Work out what only the output folder needs of a unit that is shown, while its fine histograms are at hand."""

    def of_region(self, analysis: Analysis) -> Mapping[str, Any]:
        """Return its results for a region, likewise."""
        return {}

    def of_job(self, job: Job) -> Mapping[str, Any]:
        """Return its results for all regions together, likewise."""
        return {}

    def job_notices(self, job: Job) -> Iterable[Notice]:
        """Return what a reader must know, whatever the region."""
        return ()

    def notices(self, analysis: Analysis) -> Iterable[Notice]:
        """Return what a reader must know of a region."""
        return ()

    def unit_notices(self, unit: Unit) -> Iterable[Notice]:
        """Return what a reader must know of a unit that is shown."""
        return ()

    def write(self, job: Job, folder: Path) -> None:
        """Write files of its own into the output folder."""

    def module(self, name: str) -> ModuleType | None:
        """Return its ``tables``, ``figures`` or ``findings``, if it has any."""
        path = f"{type(self).__module__}.{name}"
        return import_module(path) if find_spec(path) else None
