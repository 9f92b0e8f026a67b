"""Kinds of figure, and the single figures that studies offer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.config import Config
from heppr.drawing.frame import RATIO_HEIGHT
from heppr.drawing.panel import Artists
from heppr.drawing.text import label_of
from heppr.report.words import signal_names

ESSENTIAL, USUAL, IF_ROOM = range(3)
"""The ranks of kinds of figure."""

BINARY = ("binary",)
MULTICLASS = ("multiclass",)
REGRESSION = ("regression",)
CLASSIFICATION = BINARY + MULTICLASS


@dataclass(frozen=True)
class Kind:
    """A kind of figure: its caption, and which options have an effect on it.

    Attributes
    ----------
    axes
        Whether it has ranges, scales and a legend.
    ratio, curves, points
        Whether it can have a ratio panel, curves that stop where the background does, and marked working points.
    rank
        Its place in the default set, among the kinds of its study.
    shows_data
        Whether it shows observed data. By default, a control region has only such figures.
    """

    caption: str
    axes: bool = True
    titles: bool = True
    bands: bool = True
    ratio: bool = False
    curves: bool = False
    points: bool = True
    rank: int = USUAL
    shows_data: bool = False

    def uses(self, option: str) -> bool:
        """Return whether an option has an effect."""
        uses = dict.fromkeys(("x_range", "y_range", "x_scale", "y_scale", "legend"), self.axes)
        uses |= {"x_label": self.titles, "y_label": self.titles, "bands": self.bands, "ratio_range": self.ratio}
        return (uses | {"min_entries": self.curves, "working_points": self.points}).get(option, True)


def kinds_for(jobs: Sequence[str], **kinds: Kind) -> Callable[[Config], dict[str, Kind]]:
    """Return the `Figures.kinds` of a study that has these kinds of figure in some sorts of job, such as `BINARY`."""
    return lambda config: kinds if config.kind in jobs else {}


@dataclass(frozen=True)
class Sheet:
    """One figure to draw.

    Attributes
    ----------
    subjects
        The names that tell it from the others of its kind.
    stretch
        The width and height of its axes, over the style's.
    optional
        Whether it is left out of the default set, unless it is the evidence of an opening finding.
    names_signal
        Whether a note must say which of several signals it is for, since neither axes nor legend do.
    name, title, question, region
        A study leaves these out. They are added when all figures are gathered.
    """

    kind: str
    subjects: tuple[str, ...]
    draw: Callable[..., Artists]
    stretch: tuple[float, float] = (1, 1)
    note: str = ""
    optional: bool = False
    names_signal: bool = False
    name: str = ""
    title: str = ""
    question: str = ""
    region: str = ""


def points_wanted(config: Config, kind: str) -> tuple[str, ...] | None:
    """Return the working points that the configuration names for a kind of figure. None stands for all."""
    return config.plots.options[kind].working_points if kind in config.plots.options else None


def with_panels(count: int) -> tuple[float, float]:
    """Return the stretch of a figure with that many ratio panels."""
    return 1, (0.9 + RATIO_HEIGHT * count if count else 1)


def by_background(members: Sequence[Unit]) -> dict[str, list[Unit]]:
    """Return, for each of several backgrounds, the units against it alone."""
    return {
        name: [unit.by_background[name] for unit in members if name in unit.by_background]
        for name in members[0].by_background
    }


def rivals(analysis: Analysis) -> dict[tuple[str, ...], list[Unit]]:
    """Return the units that share a figure, by the names of its signal or classes, where there are several."""
    if analysis.hypotheses:
        has_several = len(analysis.hypotheses) > 1
        return {(name,) if has_several else (): members for name, members in analysis.hypotheses.items()}
    found: dict[tuple[str, ...], list[Unit]] = {}
    for unit in analysis.shown:
        found.setdefault(signal_names(unit), []).append(unit)
    return found


def _for_signal(sheet: Sheet, names: tuple[str, ...], unit: Unit, *own: str) -> Sheet:
    note = f"Signal: {label_of(unit.signal[0])}" if names and sheet.names_signal else sheet.note
    return replace(sheet, subjects=(*names, *own, *sheet.subjects), note=note)


def for_each_signal(analysis: Analysis, offer: Callable[[list[Unit]], Iterable[Sheet]]) -> Iterator[Sheet]:
    """Yield the figures that show all scores of one signal together."""
    for names, members in rivals(analysis).items():
        yield from (_for_signal(sheet, names, members[0]) for sheet in offer(members))


def for_each_unit(analysis: Analysis, offer: Callable[[Unit], Iterable[Sheet]]) -> Iterator[Sheet]:
    """Yield the figures of single scores. Those of a group's later members are optional."""
    for names, members in rivals(analysis).items():
        groups: set[str | None] = set()
        for unit in members:
            for sheet in offer(unit):
                own = _for_signal(sheet, names, unit, *filter(None, [unit.name]))
                yield replace(own, optional=sheet.optional or unit.discriminant.group in groups)
            if unit.discriminant.group is not None:
                groups.add(unit.discriminant.group)
