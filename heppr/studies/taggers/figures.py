"""Several taggers' distributions in one figure, and all probabilities that they give to one class."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.config import Config
from heppr.config.plots import BinningConfig
from heppr.drawing.catalogue import CLASSIFICATION, MULTICLASS, Kind, Sheet, kinds_for, with_panels
from heppr.drawing.drawn_bins import automatic_edges, chosen_binning, drawn_bins
from heppr.drawing.frame import RATIO_TO, Frame
from heppr.drawing.histograms import finish_histogram
from heppr.drawing.panel import Artists, Look, exactly
from heppr.drawing.pen import GREY
from heppr.drawing.series import process_look
from heppr.drawing.text import label_of, percent
from heppr.errors import DataError, suggest
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.store.processes import Process

_MOST_TAGGERS = 4
_MOST_PARTS = 5
_MOST_BANDS = 6
_LEAST_SHARED = 0.55
_ROUGH = 0.3  # a bin with a larger relative error says nothing, and would set the range of the ratios


class _ScoreOf(NamedTuple):
    """A unit's score for some processes. `part` is what its colour stands for."""

    unit: Unit
    processes: tuple[Process, ...]
    part: str
    label: str
    look: Look


def kinds(config: Config) -> dict[str, Kind]:
    """Return its kinds of figure."""
    of_any = kinds_for(CLASSIFICATION, taggers=Kind("Distributions of several scores", ratio=True, points=False))
    of_classes = kinds_for(MULTICLASS, probabilities=Kind("All scores of one true class", ratio=True, points=False))
    return of_any(config) | of_classes(config)


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield, for each true class, the figure of all its scores."""
    units = _class_units(analysis)
    count = len({unit.name for unit in units})
    for process in analysis.processes:
        if units and units[0].has_weight(process):
            optional = count > _MOST_TAGGERS or len(analysis.processes) > _MOST_PARTS
            draw = partial(probabilities, analysis, process.name)
            yield Sheet("probabilities", (process.name,), draw, with_panels(count > 1), optional=optional)


def signal_sheets(members: list[Unit]) -> Iterator[Sheet]:
    """Yield the figures that show all scores of a signal together."""
    if len(members) > 1 and not members[0].score.background:
        optional = len(members) > _MOST_TAGGERS or not _can_share_an_axis(members)
        yield Sheet("taggers", (), partial(taggers, members), with_panels(1), optional=optional)


def _can_share_an_axis(members: list[Unit]) -> bool:
    """The scores of a class can. Discriminants that are not said to be rivals may well have different scales."""
    config = members[0].config
    if config.classes:
        return True
    are_rivals = bool(config.reference) or any(unit.discriminant.scan for unit in members)
    return are_rivals and _share_range(members)


def _class_units(analysis: Analysis) -> list[Unit]:
    """Return each class's own score, of each classifier."""
    return [unit for unit in analysis.shown if unit.score.role == "class"]


def _share_range(members: list[Unit]) -> bool:
    """Whether all scores fill much the same range, as one from −1 to 1 and a probability do not."""
    curves = [_ScoreOf(unit, (*unit.signal, *unit.background), "", "", Look(GREY)) for unit in members]
    lows, highs = np.array([_common_edges([curve], BinningConfig())[[0, -1]] for curve in curves]).T
    return bool(highs.min() - lows.max() > _LEAST_SHARED * (highs.max() - lows.min()))


def taggers(sources: Sequence[Unit], *, ax: Axes | None = None, binning: Any = None, **options: Any) -> Artists:
    """Draw each process's distribution of several scores, with the ratios to the reference or else to the first.

    `sources` is a list of ``results.discriminant(name)``. The other arguments are those of `distribution`.
    """
    if not isinstance(sources, Sequence) or not sources or not all(isinstance(source, Unit) for source in sources):
        raise DataError("This figure is drawn of a list of results.discriminant(name).")
    curves = []
    for unit in sources:
        for role, processes in (("signal", unit.signal), ("background", unit.background)):
            if len(processes) < _MOST_PARTS:
                curves += [
                    _ScoreOf(unit, (process,), process.name, label_of(process), process_look(process, unit))
                    for process in processes
                ]
            else:
                curves.append(_ScoreOf(unit, processes, role, role.capitalize(), process_look(processes[0], unit)))
    first = sources[0]
    title = "Discriminant" if first.is_discriminant else f"{label_of(first.signal[0])} score"
    return _draw(Frame.on(ax, options), curves, title, binning)


def probabilities(
    analysis: Analysis, name: str, *, ax: Axes | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw the score for every class that each classifier gives to the entries of the true class `name`.

    `analysis` is ``results.analysis``. The other arguments are those of `distribution`.
    """
    units = _class_units(analysis)
    known = {process.name: process for process in analysis.processes if units and units[0].has_weight(process)}
    if name not in known:
        raise DataError(f"There is no class {name!r} with entries and scores.{suggest(name, known)}")
    curves = [
        _ScoreOf(unit, (known[name],), scored.name, f"{label_of(scored)} score", process_look(scored, unit))
        for unit in units
        for scored in unit.signal
    ]
    return _draw(Frame.on(ax, options), curves, f"Score given to true {label_of(known[name])}", binning)


def _draw(frame: Frame, curves: list[_ScoreOf], title: str, binning: Any) -> Artists:
    curves = [curve for curve in curves if curve.unit.store.weight(curve.processes, curve.unit.axis) > 0]
    units = {curve.unit.name: curve.unit for curve in curves}
    reference = next((unit for unit in units.values() if unit.is_reference), curves[0].unit)
    chosen = chosen_binning(binning, reference.config.plots.binning.get(reference.judgement.binning_name))
    edges = np.array(chosen.chosen_edges()) if chosen.chosen_edges() else _common_edges(curves, chosen)
    if not reference.is_discriminant:
        frame.prefer(y_scale="log")
    # Colours tell the processes apart, and dashes the scores. The reference is solid.
    dashes = {name: Look.at(place).linestyle for place, name in enumerate(dict.fromkeys([reference.name, *units]))}
    drawn, outside = {}, 0.0
    for curve in curves:
        unit, counts = curve.unit, curve.unit.counts(curve.processes)
        bins = drawn_bins(unit.store.bins(unit.axis), [counts], unit.judgement.sign, chosen, edges)
        # Each score has moved the edges to its own bins, so its sums are shared out among the common ones.
        summed = bins.summed(counts)
        weights, squares = (
            np.diff(np.interp(edges, bins.edges, np.append(0, np.cumsum(sums))))
            for sums in (summed.weights, summed.squares)
        )
        bins, total = replace(bins, edges=edges), counts.weights.sum()
        scale = 1 / total / (1.0 if bins.even else bins.widths)
        value, sigma = weights * scale, np.sqrt(squares) * scale
        outside = max(outside, abs(1 - weights.sum() / total))
        look = replace(curve.look, linestyle=dashes[unit.name]) if len(units) > 1 else curve.look
        shape = Band(value, value - sigma, value + sigma) if len(curves) <= _MOST_BANDS else exactly(value)
        is_filled = len(units) > 1 and unit is reference
        line = frame.main.steps(f"{unit.name} {curve.part}".strip(), edges, shape, look, filled=is_filled)
        drawn[unit.name, curve.part] = value, np.where(sigma < _ROUGH * value, value, np.nan), look
        if len(units) == 1:
            frame.enter(line, curve.label)
        else:
            frame.keys[curve.label] = Patch(color=line.get_color(), linewidth=0)
    if len(units) > 1:
        panel = frame.add_ratios([RATIO_TO + label_of(reference.discriminant)])[0]
        for unit in units.values():
            frame.enter_style(label_of(unit.discriminant), color="black", linestyle=dashes[unit.name])
        for (name, part), (_, known, look) in drawn.items():
            if name != reference.name and (reference.name, part) in drawn:
                panel.steps(f"{name} {part}", edges, exactly(divide(known, drawn[reference.name, part][1])), look)
    frame.note(f"Outside the bins: up to {percent(outside)} of a class" if outside >= 1e-4 else "")
    return finish_histogram(frame, bins, title, "Fraction of entries", [heights for heights, _, _ in drawn.values()])


def _common_edges(curves: list[_ScoreOf], binning: BinningConfig) -> Floats:
    """Return edges that suit all the scores, whichever end their signal is at."""
    scores = []
    for curve in curves:
        bins, sign = curve.unit.store.bins(curve.unit.axis), curve.unit.judgement.sign
        # A bin that reaches across zero is no sign that a probability can be negative.
        places = np.where((bins.lowest < 0) & (bins.highest >= 0), 0, bins.lowest)
        scores.append((replace(bins, lowest=sign * places), curve.unit.counts(curve.processes)))
    return automatic_edges(scores, 1.0, binning)
