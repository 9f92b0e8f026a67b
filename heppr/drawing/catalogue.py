"""Kinds of figure, the single figures that studies offer, and which of those a configuration has drawn."""

from __future__ import annotations

import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.config import Config, Plots
from heppr.drawing.frame import RATIO_HEIGHT
from heppr.drawing.panel import Artists
from heppr.drawing.series import process_label

DEFAULT_LIMIT = 10
"""The most figures of a kind that are drawn unless the kind is asked for by name."""

BINARY = ("binary",)
MULTICLASS = ("multiclass",)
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
    """

    caption: str
    axes: bool = True
    titles: bool = True
    bands: bool = True
    ratio: bool = False
    curves: bool = False
    points: bool = True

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
        Whether it is left out of the default set.
    names_signal
        Whether a note must say which of several signals it is for, since neither axes nor legend do.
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
    is_one_of_more: bool = False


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
        found.setdefault(tuple(filter(None, unit.score[2:])), []).append(unit)
    return found


def _for_signal(sheet: Sheet, names: tuple[str, ...], unit: Unit, *own: str) -> Sheet:
    note = f"Signal: {process_label(unit.signal[0])}" if names and sheet.names_signal else sheet.note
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


def _file_name(sheet: Sheet, taken: set[str]) -> str:
    """Return a name that is safe on any file system, also one that ignores letter case."""
    parts = [re.sub(r"[^A-Za-z0-9_-]+", "_", subject.replace(".", "p")).strip("_")[:40] for subject in sheet.subjects]
    name = "_".join(filter(None, [sheet.kind, *parts]))
    if name.lower() in taken or not all(parts):
        name += "_" + hashlib.sha256(repr((sheet.kind, sheet.subjects)).encode()).hexdigest()[:8]
    taken.add(name.lower())
    return name


def _within_limit(sheets: list[Sheet]) -> list[Sheet]:
    """Return as many as the default allows, in their order.

    The first subjects take turns, and within each of those the second, so that every region and signal has its share.
    """
    order = list(range(len(sheets)))
    for depth in (2, 1):
        counts: defaultdict[tuple[str, ...], Iterator[int]] = defaultdict(itertools.count)
        turns = {place: next(counts[sheets[place].subjects[:depth]]) for place in order}
        order.sort(key=turns.__getitem__)
    return [sheets[place] for place in sorted(order[:DEFAULT_LIMIT])]


def chosen_sheets(possible: Sequence[Sheet], kinds: Mapping[str, Kind], plots: Plots) -> list[Sheet]:
    """Return the figures that the configuration asks for, in the order of their kinds, with names and titles."""
    asked, chosen = plots.figures, []
    taken: set[str] = set()
    for kind, about in kinds.items():
        sheets = [replace(sheet, name=_file_name(sheet, taken)) for sheet in possible if sheet.kind == kind]
        if kind not in asked and "all" not in asked:
            sheets = [sheet for sheet in sheets if not sheet.optional and "default" in asked]
            sheets = [replace(sheet, is_one_of_more=len(sheets) > DEFAULT_LIMIT) for sheet in _within_limit(sheets)]
        chosen += [
            replace(sheet, title=": ".join(filter(None, [about.caption, ", ".join(sheet.subjects)])))
            for sheet in sheets
        ]
    return chosen
