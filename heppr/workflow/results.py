"""What `heppr.run` and `heppr.load` return."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pydantic_core import from_json

from heppr.analysis.analysis import Job
from heppr.analysis.notices import Notice, abridged
from heppr.analysis.plain import as_json
from heppr.analysis.sources import without_secrets
from heppr.config import Config
from heppr.errors import DataError, suggest
from heppr.fill.machine import default_workers
from heppr.gather.answers import Statement, findings_of, foremost, notices_of, results_of, tables_of
from heppr.gather.present import possible_sheets, summary_of
from heppr.gather.views import RegionResults, UnitResults
from heppr.metrics.scan import CutScan
from heppr.remember import cached, cached_property
from heppr.report.delimited import to_columns
from heppr.version import __version__
from heppr.workflow import output
from heppr.workflow.folder import owning

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from heppr.report.screen import Line
    from heppr.workflow.receipt import Receipt

_FINDINGS_IN_A_NOTEBOOK = 8

T = TypeVar("T")

_JSON_FORMAT = 2
"""The format of ``results.json``, which new keys do not change. The stored sums have a number of their own."""


class Results:
    """The outcome of a job. It prints as the command's summary, and shows its findings and figures in a notebook.

    Attributes
    ----------
    output
        The folder that holds it, or None if it has not been written.
    reused
        Whether it came from stored sums, with no entry read.
    """

    _receipt: Receipt | None = None

    def __init__(
        self,
        job: Job,
        output: Path | None,
        *,
        reused: bool,
        remarks: Sequence[Notice] = (),
        receipt: Receipt | None = None,
    ) -> None:
        self.job, self.output, self.reused, self._remarks = job, output, reused, remarks
        if receipt:
            self.notices, self._receipt = receipt.notices, receipt

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("job", "output", "reused", "_remarks")}

    @cached_property
    def config(self) -> Config:
        """The resolved configuration, without any secret of a URL."""
        return without_secrets(self.job.config)

    @property
    def analysis(self) -> RegionResults:
        """The job, or its first region that is not a control region. It has `multiclass` and `regression`."""
        return cast(RegionResults, self.job.main)

    def region(self, name: str | None = None) -> RegionResults:
        """Return the `analysis` of one region."""
        return self.analysis if name is None else cast(RegionResults, _choose(self.job.regions, name, "region"))

    @cached_property
    def notices(self) -> list[Notice]:
        """What a reader of the numbers must know, each with a `code` and a `message`."""
        return [*self._remarks, *notices_of(self.job)]

    @property
    def findings(self) -> list[Statement]:
        """What the numbers say, the most important first. Each has a `text`, `rank`, `question` and `region`."""
        return list(findings_of(self.job))

    def tables(self) -> list[str]:
        """List the names of the tables."""
        return list(tables_of(self.job))

    def table(self, name: str) -> dict[str, list[Any]]:
        """Return a table as a dict of columns, for ``pandas.DataFrame``. They are those of its CSV file."""
        return to_columns(_choose(tables_of(self.job), name, "table"))

    def figures(self) -> list[tuple[str, ...]]:
        """List every figure, also those that the command draws only on request, as the arguments of `figure`."""
        return [(sheet.kind, *sheet.subjects) for sheet in possible_sheets(self.job)]

    def figure(self, kind: str, *names: str, **options: Any) -> Figure:
        """Draw one of the command's figures, to go on with or to save. Nothing is written.

        Parameters
        ----------
        kind
            Such as ``"rejection"``.
        *names
            As many of its region, signal, discriminant and variable as tell it from the others of its kind.
        **options
            Those of ``plots.options``, which they override, and ``style``.
        """
        from heppr.workflow.figures import figure_of

        return figure_of(self.job, kind, names, options)

    def discriminant(
        self,
        name: str | None = None,
        *,
        signal: str | None = None,
        background: str | None = None,
        region: str | None = None,
    ) -> UnitResults:
        """Return all that is known of a discriminant, by default for all signals and all backgrounds.

        It has `scan`, `points`, `best_cut`, `categories`, `comparison`, `overtraining`, `versus` and `variations`.
        The name may be left out if there is only one.
        """
        unit = cast(UnitResults, _choose(self.region(region).discriminants, name, "discriminant"))
        if signal is not None:
            unit = _choose(unit.by_signal or {unit.signal[0].name: unit}, signal, "signal")
        if background is not None:
            unit = _choose(unit.by_background or {unit.background[0].name: unit}, background, "background")
        return unit

    def performance(
        self,
        name: str | None = None,
        *,
        signal: str | None = None,
        background: str | None = None,
        region: str | None = None,
        classifier: str | None = None,
    ) -> UnitResults:
        """Return a score's `scan` and working `points`. See `scan` for the arguments."""
        if not self.config.classes:
            return self.discriminant(name, signal=signal, background=background, region=region)
        multiclass = _choose(self.region(region).classifiers, classifier, "classifier")
        own = _choose(multiclass.class_units, name or signal, "class with a score")
        if background is None:
            return cast(UnitResults, own)
        pairs = {other: pair for (first, other), pair in multiclass.pair_units.items() if first == own.score.signal}
        return cast(UnitResults, _choose(pairs, background, "other class"))

    def scan(
        self,
        name: str | None = None,
        *,
        signal: str | None = None,
        background: str | None = None,
        region: str | None = None,
        classifier: str | None = None,
    ) -> CutScan:
        """Return every cut on a discriminant, for one signal or background process if that is named.

        With `classes`, the name is a class's. Alone it gives that class's score against the rest, and with a
        `background` class p_i/(p_i + p_j).
        """
        return self.performance(name, signal=signal, background=background, region=region, classifier=classifier).scan

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The versions, configuration and files that it came from, without any secret of a URL."""
        records = self.job.records
        files = dict.fromkeys(name for stamps in records.files.values() for name in stamps)
        return {
            "versions": records.versions | {"heppr": __version__},
            "configuration": self.config.to_json(),
            "files": [name for name in files if not any(_is_of(name, path) for path in records.skipped)],
            "skipped_files": [{"path": path, "reason": reason} for path, reason in records.skipped.items()],
            "max_entries": records.max_entries,
            "passes": records.passes,
        }

    @property
    def everything(self) -> dict[str, Any]:
        """The frozen results, in the shape of ``results.json``."""
        numbers = results_of(self.job)
        said = {"findings": self.findings, "notices": self.notices}
        return {"format": _JSON_FORMAT, **said, **numbers, "provenance": self.provenance}

    @cached_property
    def document(self) -> dict[str, Any]:
        """The contents of ``results.json``."""
        return self.to_dict()

    def to_dict(self) -> dict[str, Any]:
        """Return a copy of the contents of ``results.json``."""
        return from_json(as_json(self.everything))

    def __getitem__(self, key: str) -> Any:
        if not isinstance(key, str):
            raise DataError("Results are no list. Take a part, such as results.discriminant(name).")
        return self.document[key]

    def write(self, folder: str | os.PathLike[str], *, no_plots: bool = False, workers: int | None = None) -> None:
        """Write the output folder, as `heppr.run` does unless it is given ``output=False``."""
        target = Path(folder).expanduser()
        output.check_output(self.config, target, plots=not no_plots)
        with owning(target):
            output.write(
                self, target, plots=not no_plots, workers=workers or default_workers(), progress=lambda *_: None
            )
        self.output = target

    @cached
    def summary_lines(self, width: int) -> list[Line]:
        """Return what the command prints in a terminal of that width."""
        if self._receipt and self._receipt.width == width:
            return self._receipt.summary
        from heppr.report.terminal import summary_lines

        return summary_lines(summary_of(self.job), width, self.notices)

    def __repr__(self) -> str:
        from heppr.report.terminal import WIDTH, summary_lines

        if self.output:
            return "\n".join(line.text for line in self.summary_lines(WIDTH))
        lines = summary_lines(replace(summary_of(self.job), is_written=False), WIDTH, self.notices)
        return "\n".join([*(line.text for line in lines), "No file is written until results.write(folder)."])

    def _repr_html_(self) -> str:
        from heppr.report.columns import headline
        from heppr.report.html import notebook_html
        from heppr.workflow.figures import previews

        return notebook_html(
            headline(self.analysis),
            list(tables_of(self.job).values()),
            partial=self.job.partial_note,
            findings=foremost(self.findings, _FINDINGS_IN_A_NOTEBOOK),
            notices=abridged(self.notices),
            pictures=previews(self.job),
        )


def _is_of(description: str, path: str) -> bool:
    return description == path or description.startswith((f"{path}:", f"{path} + "))


def _choose(options: Mapping[str, T], name: str | None, what: str) -> T:
    if name is None and len(options) == 1:
        return next(iter(options.values()))
    if not isinstance(name, str) or name not in options:
        problem = f"Name a {what}." if name is None and options else f"These results have no {what} {name!r}."
        raise DataError(problem + suggest(str(name or ""), filter(None, options)))
    return options[name]
