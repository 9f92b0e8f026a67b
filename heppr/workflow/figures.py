"""Any figure of the command, from results in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from typing import Any, cast

import matplotlib
from matplotlib.figure import Figure

from heppr.analysis.analysis import Job
from heppr.analysis.notices import listed
from heppr.config.plots import FigureOptions, Plots
from heppr.drawing.catalogue import Sheet
from heppr.drawing.frame import validated
from heppr.drawing.render import laid_out
from heppr.errors import ConfigError, suggest
from heppr.gather.present import kinds_of, possible_sheets
from heppr.gather.views import job_of
from heppr.report.html import Picture

_PREVIEW_DPI = 110
_PREVIEWS = 4
_NOT_OF_A_STYLE = ("backend", "backend_fallback", "interactive")


class StyledFigure(Figure):
    """A figure that keeps its own style. matplotlib reads fonts, ticks and formats anew whenever it draws."""

    settings: Any

    def draw(self, renderer: Any) -> None:
        """Draw it in its style."""
        with matplotlib.rc_context(self.settings):
            super().draw(renderer)

    def get_tightbbox(self, *arguments: Any, **options: Any) -> Any:
        """Measure it in its style."""
        with matplotlib.rc_context(self.settings):
            return super().get_tightbbox(*arguments, **options)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Save it in its style, which also says how a PDF embeds its fonts."""
        with matplotlib.rc_context(self.settings):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=_PREVIEW_DPI)
        return image.getvalue()


def figure_of(job: Job, kind: str, names: Sequence[str], options: dict[str, Any]) -> StyledFigure:
    """Draw the one figure of a kind that has those names."""
    sheet, about = _find(possible_sheets(job), kind, names), kinds_of(job.config)[kind]
    if "ax" in options:
        raise ConfigError("results.figure makes a figure of its own. To draw on your axes, use heppr.plot.")
    for option in options:
        if option in FigureOptions.model_fields and not about.uses(option):
            raise ConfigError(f"{option} has no effect on {kind}. Remove it.")
    if "size" in options or "style" in options:
        job = _restyled(job, kind, options.pop("size", None), options.pop("style", None))
    return _drawn(replace(sheet, draw=lambda **configured: sheet.draw(**configured | options)), job)


def previews(job: Job) -> list[Picture]:
    """Draw the first figure of each of the first few questions."""
    firsts: dict[str, Sheet] = {}
    kinds = kinds_of(job.config)
    for sheet in possible_sheets(job):
        if not sheet.optional:
            firsts.setdefault(sheet.question, sheet)
            if sheet.kind == "distribution":
                firsts.setdefault(sheet.kind, sheet)
    return [
        Picture(", ".join([sheet.kind, *sheet.subjects]), kinds[sheet.kind].caption, _drawn(sheet, job)._repr_png_())
        for sheet in list(firsts.values())[:_PREVIEWS]
    ]


def _drawn(sheet: Sheet, job: Job) -> StyledFigure:
    with laid_out(sheet, job) as made:
        made.__class__ = StyledFigure
        figure = cast(StyledFigure, made)
        # Asking for the backend would import pyplot, and no style has a say in it.
        figure.settings = {key: matplotlib.rcParams[key] for key in matplotlib.rcParams if key not in _NOT_OF_A_STYLE}
    return figure


def _restyled(job: Job, kind: str, size: Any, style: Any) -> Job:
    """Return the job with the two settings that apply before anything is drawn."""
    plots = job.config.plots
    if style is not None:
        plots = plots.model_copy(update={"style": validated(Plots, {"style": str(style)}).style})
    if size is not None:
        own = plots.options.get(kind, FigureOptions())
        own = own.model_copy(update={"size": validated(FigureOptions, {"size": size}).size})
        plots = plots.model_copy(update={"options": {**plots.options, kind: own}})
    return job_of(job.config.model_copy(update={"plots": plots}), job.records)


def _find(sheets: list[Sheet], kind: str, names: Sequence[str]) -> Sheet:
    kinds = dict.fromkeys(sheet.kind for sheet in sheets)
    if not isinstance(kind, str) or kind not in kinds:
        hint = suggest(str(kind), kinds)
        raise ConfigError(f"These results have no figure {kind!r}.{hint} results.figures() lists them all.")
    own = [sheet for sheet in sheets if sheet.kind == kind]
    found = [sheet for sheet in own if sheet.subjects == tuple(names)]
    found = found or [sheet for sheet in own if all(name in sheet.subjects for name in names)]
    if len(found) == 1:
        return found[0]
    calls = listed([f"figure({', '.join(map(repr, (kind, *sheet.subjects)))})" for sheet in found or own])
    problem = f"There are {len(found)} such figures" if found else f"No {kind} is of {', '.join(map(repr, names))}"
    raise ConfigError(f"{problem}. Choose from {calls}.")
