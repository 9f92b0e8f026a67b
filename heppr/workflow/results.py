"""What `heppr.run` and `heppr.load` return."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from heppr.analysis.analysis import Analysis
from heppr.analysis.binary import Judged
from heppr.analysis.document import Document, document_of
from heppr.analysis.notices import Notice, notices_of
from heppr.analysis.performance import Performance
from heppr.config import Config
from heppr.errors import DataError, suggest
from heppr.metrics.scan import CutScan
from heppr.version import __version__
from heppr.workflow.store import FORMAT

T = TypeVar("T")


class Results:
    """The outcome of a job. It prints as the command's summary, and shows as tables in a notebook.

    Attributes
    ----------
    output
        The folder that holds it.
    reused
        Whether it came from stored histograms, with no entry read.
    """

    def __init__(self, analysis: Analysis, output: Path, *, reused: bool) -> None:
        self.analysis, self.output, self.reused = analysis, output, reused

    @property
    def config(self) -> Config:
        """The resolved configuration."""
        return self.analysis.config

    @cached_property
    def notices(self) -> list[Notice]:
        """What a reader of the numbers must know, each with a `code` and a `message`."""
        return notices_of(self.analysis)

    def discriminant(
        self, name: str | None = None, *, signal: str | None = None, background: str | None = None
    ) -> Judged:
        """Return all that is known of a discriminant, by default for all signals and all backgrounds.

        It has `scan`, `points`, `best_cut`, `categories`, `comparison`, `overtraining`, `versus` and `variations`.
        The name may be left out if there is only one.
        """
        judged = _choose(self.analysis.discriminants, name, "discriminant")
        if signal is not None:
            judged = _choose(judged.by_signal or {judged.signal[0].name: judged}, signal, "signal")
        if background is not None:
            judged = _choose(judged.by_background or {judged.background[0].name: judged}, background, "background")
        return judged

    def performance(
        self, name: str | None = None, *, signal: str | None = None, background: str | None = None
    ) -> Performance:
        """Return a score's `scan` and working `points`. See `scan` for the arguments."""
        multiclass = self.analysis.multiclass
        if multiclass is None:
            return self.discriminant(name, signal=signal, background=background)
        own = _choose(multiclass.one_against_rest, name or signal, "class with a score")
        if background is None:
            return own
        pairs = {other: pair for (first, other), pair in multiclass.pairs.items() if first == own.signal[0].name}
        return _choose(pairs, background, "other class")

    def scan(self, name: str | None = None, *, signal: str | None = None, background: str | None = None) -> CutScan:
        """Return every cut on a discriminant, for one signal or background process if that is named.

        With `classes`, the name is a class's. Alone it gives that class's score against the rest, and with a
        `background` class p_i/(p_i + p_j).
        """
        return self.performance(name, signal=signal, background=background).scan

    @cached_property
    def document(self) -> Document:
        """The contents of ``results.json``."""
        histograms = self.analysis.histograms
        files = dict.fromkeys(name for stamps in histograms.files.values() for name in stamps)
        return {
            "format": FORMAT,
            "notices": [vars(notice) for notice in self.notices],
            **document_of(self.analysis),
            "provenance": {
                "versions": histograms.versions | {"heppr": __version__},
                "configuration": self.config.to_json(),
                "files": [name for name in files if not any(_is_of(name, path) for path in histograms.skipped)],
                "skipped_files": [{"path": path, "reason": reason} for path, reason in histograms.skipped.items()],
                "max_entries": histograms.max_entries,
                "passes": histograms.passes,
            },
        }

    def to_dict(self) -> Document:
        """Return a copy of the contents of ``results.json``."""
        return copy.deepcopy(self.document)

    def __getitem__(self, key: str) -> Any:
        return self.document[key]

    def __repr__(self) -> str:
        from heppr.report.terminal import summary_text

        return summary_text(self.analysis)

    def _repr_html_(self) -> str:
        from heppr.report.html import notebook_html

        return notebook_html(self.analysis, self.notices)


def _is_of(description: str, path: str) -> bool:
    return description == path or description.startswith((f"{path}:", f"{path} + "))


def _choose(options: Mapping[str, T], name: str | None, what: str) -> T:
    if name is None and len(options) == 1:
        return next(iter(options.values()))
    if name is None or name not in options:
        problem = f"Name a {what}." if name is None and options else f"These results have no {what} {name!r}."
        raise DataError(problem + suggest(name or "", options))
    return options[name]
