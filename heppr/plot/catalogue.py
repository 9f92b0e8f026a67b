"""Which figures a job has: each kind, and the calls of `heppr.plot` that make it."""

from __future__ import annotations

import hashlib
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

from heppr import plot
from heppr.analysis.analysis import Analysis
from heppr.analysis.binary import Judged
from heppr.analysis.multiclass import Multiclass
from heppr.plot.frame import RATIO_HEIGHT
from heppr.plot.matrices import chosen_point
from heppr.plot.series import process_label

DEFAULT_LIMIT = 10
"""The most figures of a kind that are drawn unless the kind is asked for by name."""

_MOST_PANELS = 4

KINDS = {
    "binary": {
        "rejection": "1/ε_b against ε_s",
        "roc": "ε_s against ε_b",
        "background_rejection": "1 − ε_b against ε_s",
        "mistag": "ε_b of each background against ε_s",
        "significance_improvement": "Significance improvement against ε_s",
        "precision_recall": "Precision against recall",
        "summary": "The main metrics",
        "rejection_by_background": "1/ε_b of one background against ε_s",
        "comparison": "1/ε_b of each background, and its ratio to the reference",
        "distribution": "Normalised distribution",
        "distribution_log": "Normalised distribution, logarithmic",
        "yields": "Stacked distribution",
        "yields_log": "Stacked distribution, logarithmic",
        "thresholds": "Efficiencies and purity against the threshold",
        "confusion_matrix": "Confusion matrix",
        "figure_of_merit": "Figure of merit against the threshold",
        "overtraining": "Training and test distributions",
        "systematics": "Systematic variations of 1/ε_b",
        "versus_efficiency": "ε_s at one threshold",
        "versus_rejection": "1/ε_b at one threshold",
        "versus_flat": "1/ε_b at a flat ε_s",
        "versus_rejection_by_background": "1/ε_b of one background at one threshold",
        "versus_flat_by_background": "1/ε_b of one background at a flat ε_s",
        "sculpting": "The background's spectrum before and after the cuts",
    },
    "multiclass": {
        "confusion_matrix": "Confusion matrix",
        "confusion_efficiency": "Confusion matrix, normalised by true class",
        "confusion_purity": "Confusion matrix, normalised by predicted class",
        "roc": "ε_s against ε_b, each class against the rest",
        "rejection": "1/ε_b of each other class against ε_s",
        "distribution_log": "Normalised distribution of a class's score",
    },
    "regression": {
        "residual": "Distribution of the residual",
        "residual_median": "Median residual against the target",
        "residual_resolution": "Resolution of the residual against the target",
        "response": "Distribution of the response",
        "response_median": "Median response against the target",
        "response_resolution": "Resolution of the response against the target",
    },
}
"""For each workflow, the kinds of figure in their order, with their captions."""

_TABLES = r"summary|confusion_\w+"
_REJECTIONS = r"rejection\w*|comparison|systematics"
# The kinds on which an option has an effect, where that is not all of them.
_USED_BY = {
    **dict.fromkeys(("x_range", "y_range", "x_scale", "y_scale", "legend"), rf"(?!{_TABLES}).*"),
    **dict.fromkeys(("x_label", "y_label"), "(?!summary).*"),
    "bands": "(?!confusion).*",
    "ratio_range": rf"{_REJECTIONS}|overtraining|versus\w+|sculpting",
    "min_entries": rf"{_REJECTIONS}|mistag|significance_improvement|precision_recall|thresholds",
    "working_points": "(?!overtraining|figure_of_merit).*",
}


def uses(kind: str, option: str) -> bool:
    """Return whether an option has an effect on a kind of figure."""
    return bool(re.fullmatch(_USED_BY.get(option, ".*"), kind))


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
    """

    kind: str
    subjects: tuple[str, ...]
    draw: Callable[..., plot.Artists]
    stretch: tuple[float, float] = (1, 1)
    note: str = ""
    optional: bool = False
    name: str = ""
    title: str = ""


def _with_panels(count: int) -> tuple[float, float]:
    return 1, (0.9 + RATIO_HEIGHT * count if count else 1)


def _by_background(members: list[Judged]) -> dict[str, list[Judged]]:
    return {
        name: [each.by_background[name] for each in members if name in each.by_background]
        for name in members[0].by_background
    }


def _together(members: list[Judged]) -> Iterator[Sheet]:
    compared = any(each.comparison and not each.discriminant.group for each in members)
    yield Sheet("rejection", (), partial(plot.rejection, members), _with_panels(compared))
    for kind in ("roc", "background_rejection", "significance_improvement", "precision_recall"):
        yield Sheet(kind, (), partial(getattr(plot, kind), members))
    yield Sheet("mistag", (), partial(plot.mistag, members), optional=True)
    yield Sheet(
        "summary", (), partial(plot.summary, members), (1.45, 0.15 + 0.11 * len(members)), optional=len(members) < 2
    )
    for name, alone in _by_background(members).items():
        yield Sheet("rejection_by_background", (name,), partial(plot.rejection, alone), _with_panels(compared))
    if compared and (count := len(members[0].by_background)):
        yield Sheet(
            "comparison", (), partial(plot.comparison, members), _with_panels(count), optional=count > _MOST_PANELS
        )


def _against_variables(members: list[Judged], analysis: Analysis) -> Iterator[Sheet]:
    kinds: dict[str, dict[str, Any]] = {
        "versus_efficiency": {"metric": "signal_efficiency"},
        "versus_rejection": {},
        "versus_flat": {"flat": True},
        "versus_rejection_by_background": {},
        "versus_flat_by_background": {"flat": True},
    }
    owners: dict[str, set[str]] = {}
    for judged in members:
        for each in judged.points:
            if each.point.exists:
                owners.setdefault(each.name, set()).add(judged.discriminant.group or judged.score)
    variables = [each.name for each in analysis.config.versus]
    for kind, arguments in kinds.items():
        wanted = getattr(analysis.config.plots.options.get(kind), "working_points", None)
        apart = kind.endswith("_by_background")
        sources = _by_background(members) if apart else {"": members}
        for place, point in enumerate(each for each in owners if wanted is None or each in wanted):
            # By default a working point comes with all of its figures or with none.
            optional = apart and (place + 1) * len(variables) * len(sources) > DEFAULT_LIMIT
            for variable, (name, chosen) in product(variables, sources.items()):
                draw = partial(plot.versus, chosen, variable, point=point, **arguments)
                subjects = (variable, point, name) if apart else (variable, point)
                yield Sheet(kind, subjects, draw, _with_panels(len(owners[point]) > 1), optional=optional)


def _alone(judged: Judged, analysis: Analysis) -> Iterator[Sheet]:
    for kind in ("distribution", "yields"):
        yield Sheet(kind, (), partial(getattr(plot, kind), judged))
        yield Sheet(f"{kind}_log", (), partial(getattr(plot, kind), judged, y_scale="log"))
    yield Sheet("thresholds", (), partial(plot.thresholds, judged))
    if chosen_point(judged, getattr(analysis.config.plots.options.get("confusion_matrix"), "working_points", None)):
        yield Sheet("confusion_matrix", (), partial(plot.confusion_matrix, judged), (0.9, 0.8))
    if judged.best_cut:
        yield Sheet("figure_of_merit", (), partial(plot.figure_of_merit, judged))
    if judged.overtraining:
        yield Sheet("overtraining", (), partial(plot.overtraining, judged), _with_panels(1))
    if judged.variations:
        yield Sheet("systematics", (), partial(plot.systematics, judged), _with_panels(1))
    for variable in judged.versus:
        yield Sheet("sculpting", (variable,), partial(plot.sculpting, judged, variable), _with_panels(1))


def _binary(analysis: Analysis) -> Iterator[Sheet]:
    several = len(analysis.hypotheses) > 1
    for signal, members in analysis.hypotheses.items():
        prefix = (signal,) if several else ()
        note = f"Signal: {process_label(members[0].signal[0])}" if several else ""
        for sheet in (*_together(members), *_against_variables(members, analysis)):
            named = sheet.kind.startswith(("summary", "versus_rejection", "versus_flat"))
            yield replace(sheet, subjects=prefix + sheet.subjects, note=note if named else "")
        groups = set()
        for judged in members:
            group = judged.discriminant.group
            for sheet in _alone(judged, analysis):
                named = sheet.kind in ("figure_of_merit", "sculpting")
                subjects = (*prefix, judged.score, *sheet.subjects)
                yield replace(sheet, subjects=subjects, note=note if named else "", optional=group in groups)
            groups |= {group} - {None}


def _multiclass(source: Multiclass) -> Iterator[Sheet]:
    side = min(max(1, len(source.classes) / 9), 2.5)
    draw = partial(plot.class_matrix, source)
    yield Sheet("confusion_matrix", (), draw, (side, side))
    yield Sheet("confusion_efficiency", (), partial(draw, normalize="true"), (side, side))
    yield Sheet("confusion_purity", (), partial(draw, normalize="predicted"), (side, side))
    if source.has_scores:
        yield Sheet(
            "roc", (), partial(plot.roc, list(source.one_against_rest.values())), note="Each class against the rest"
        )
    for name, performance in source.one_against_rest.items():
        if pairs := [pair for (own, _), pair in source.pairs.items() if own == name]:
            yield Sheet("rejection", (name,), partial(plot.rejection, pairs), note=r"$\mathcal{D} = p_s/(p_s + p_b)$")
        yield Sheet("distribution_log", (name,), partial(plot.distribution, performance, y_scale="log"))


def _regression(analysis: Analysis) -> Iterator[Sheet]:
    sources = list(analysis.regression.values())
    for quantity in ("residual", "response") if all(each.response for each in sources) else ("residual",):
        for suffix, function in (("", "spread"), ("_median", "median"), ("_resolution", "resolution")):
            yield Sheet(quantity + suffix, (), partial(getattr(plot, function), sources, quantity))


def _file_name(sheet: Sheet, taken: set[str]) -> str:
    """Return a name that is safe on any file system, also one that ignores letter case."""
    parts = [re.sub(r"[^A-Za-z0-9_-]+", "_", each.replace(".", "p")).strip("_")[:40] for each in sheet.subjects]
    name = "_".join(filter(None, [sheet.kind, *parts]))
    if name.lower() in taken or not all(parts):
        name += "_" + hashlib.sha256(repr((sheet.kind, sheet.subjects)).encode()).hexdigest()[:8]
    taken.add(name.lower())
    return name


def sheets_of(analysis: Analysis) -> list[Sheet]:
    """Return the figures that the configuration asks for, in the order of `KINDS`."""
    config = analysis.config
    if analysis.multiclass:
        possible = list(_multiclass(analysis.multiclass))
    else:
        possible = list(_regression(analysis) if analysis.regression else _binary(analysis))
    asked, chosen, cut_short = config.plots.figures, [], []
    taken: set[str] = set()
    for kind, caption in KINDS[config.kind].items():
        sheets = [replace(each, name=_file_name(each, taken)) for each in possible if each.kind == kind]
        if kind not in asked and "all" not in asked:
            sheets = [each for each in sheets if not each.optional and "default" in asked]
            if len(sheets) > DEFAULT_LIMIT:
                cut_short.append(kind)
            sheets = sheets[:DEFAULT_LIMIT]
        chosen += [replace(each, title=": ".join(filter(None, [caption, ", ".join(each.subjects)]))) for each in sheets]
    if cut_short:
        message = "Only the first %d figures are drawn of each of: %s. For all of a kind, name it under plots.figures."
        logging.getLogger(__name__).warning(message, DEFAULT_LIMIT, ", ".join(cut_short))
    return chosen
