"""What the functions take: scans and results, each with its name, label and look."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
from matplotlib import rcParams

from heppr import config as models
from heppr.analysis.analysis import Analysis
from heppr.analysis.judgement import Judgement
from heppr.analysis.unit import NamedPoint, Unit
from heppr.drawing.frame import RATIO_TO, Frame, checked
from heppr.drawing.panel import Look
from heppr.drawing.pen import BACKGROUND_COLORS, COLORS, SIGNAL_COLORS
from heppr.drawing.text import before_noun, group_label, label_of, literal, parameter_text, percent, symbol
from heppr.errors import ConfigError, DataError, suggest
from heppr.metrics.names import METRICS
from heppr.metrics.points import WorkingPoint
from heppr.metrics.scan import CutScan
from heppr.store.processes import Process, processes_of

_FLAVOUR = re.compile(r"\$?[bs]\$?([ _-]?(jet|quark|tag).*)?|bottom.*")
_OF_ONE_CLASS = {
    "signal_efficiency": "efficiency",
    "background_efficiency": "efficiency",
    "background_rejection": "rejection",
    "inverse_background_efficiency": "rejection",
}

Source = CutScan | Unit
Sources = Source | Sequence[Source] | Mapping[str, Source]


@dataclass(frozen=True)
class Series:
    """One entry of a legend: a scan, a discriminant, or a group of discriminants."""

    name: str
    label: str
    look: Look
    members: tuple[Source, ...]

    @property
    def scan(self) -> CutScan:
        """The scan of its first member."""
        return scan_of(self.members[0])

    @property
    def first_unit(self) -> Unit | None:
        """Its first member, if that is a unit of a job. It gives the processes and working points."""
        return self.members[0] if isinstance(self.members[0], Unit) else None

    @property
    def config(self) -> models.Config | None:
        """The configuration of its job, if it is of one."""
        return self.first_unit.config if self.first_unit else None

    @property
    def unit(self) -> Unit | None:
        """Its only member, if that is a unit of a job. A group has none."""
        return self.members[0] if len(self.members) == 1 and isinstance(self.members[0], Unit) else None

    @property
    def median_label(self) -> str:
        """Its label, which for a group says what is drawn of it."""
        return f"{self.label} (median of {len(self.members)}, 68% band)" if len(self.members) > 1 else self.label

    @property
    def score_title(self) -> str:
        """The title of an axis of its score."""
        word = " score" if self.first_unit and not self.first_unit.is_discriminant else ""
        return self.label + word if self.label else "Discriminant"

    @property
    def each_member(self) -> list[Series]:
        """Each member as a series of its own."""
        return [replace(self, members=(member,)) for member in self.members]

    def points(self, names: Sequence[str] | None) -> list[NamedPoint]:
        """Return the working points that exist, or those of them that are named."""
        points = self.first_unit.points if self.first_unit else ()
        return [point for point in points if point.exists and (names is None or point.name in names)]


def scan_of(source: Source) -> CutScan:
    """Return a source's scan."""
    return source if isinstance(source, CutScan) else source.scan


def _legend_entry(item: models.Discriminant) -> tuple[object, ...]:
    return (item.group, item.parameter) if item.group else (item.name,)


def look_of(item: models.Discriminant, among: Sequence[models.Discriminant]) -> Look:
    """Return a discriminant's look, which its place in the configuration fixes for every figure."""
    entries = list(dict.fromkeys(map(_legend_entry, among)))
    shared = next((other.color for other in among if item.group and other.group == item.group and other.color), None)
    return Look.at(entries.index(_legend_entry(item)), item.color or shared)


def process_look(process: Process, source: Unit | Analysis) -> Look:
    """Return a process's look. Signals have deep colours, the first of them red, and backgrounds lighter ones."""
    config = source.config
    names = list(dict.fromkeys(sample.process for sample in config.background + config.classes + config.samples))
    signals = list(dict.fromkeys(sample.process for sample in config.signal))
    place = (names[:1] + signals[:1] + names[1:] + signals[1:]).index(process.name)
    if not signals or rcParams["axes.prop_cycle"].by_key().get("color") != list(COLORS):
        return Look.at(place, process.color)
    own, colors = (signals, SIGNAL_COLORS) if process.name in signals else (names, BACKGROUND_COLORS)
    return Look.at(place, process.color or colors[own.index(process.name) % len(colors)])


def _has_flavours(config: models.Config) -> bool:
    """Return whether a class is of b or s quarks, so that the indices of ε_b and ε_s would be read as flavours."""
    for samples, initial in ((config.signal, "s"), (config.background, "b"), (config.classes, "")):
        labels = [process.label or process.name for process in processes_of(samples)]
        # A background that is simply called b is what the index stands for.
        if any(_FLAVOUR.fullmatch(label) for label in labels if label != initial):
            return True
    return False


def symbol_in(config: models.Config | None, metric: str) -> str:
    """Return a metric's symbol in a job's figures. If a class is of b or s quarks, the indices are sig and bkg."""
    if config and _has_flavours(config):
        return symbol(metric).replace("_s", r"_\mathrm{sig}").replace("_b", r"_\mathrm{bkg}")
    return symbol(metric)


def real_efficiency(point: WorkingPoint, asked: float | None, config: models.Config | None) -> str:
    """Write a working point's signal efficiency, if ties keep it from the one that was asked for."""
    missed = asked and abs(point.signal_efficiency - asked) > 0.01
    return f"{symbol_in(config, 'signal_efficiency')} = {percent(point.signal_efficiency)}" if missed else ""


def point_label(name: str, source: Series | models.Config, *, is_met: bool = True) -> str:
    """Return a working point's name, which stays text, or the efficiency that it asks for if it was given none.

    That is written as a bound unless it `is_met`.
    """
    config = source.config if isinstance(source, Series) else source
    point = next((point for point in config.working_points if point.name == name), None) if config else None
    if not config or not point or point.threshold is not None or point.rate is not None:
        return literal(name)
    if point.model_copy(update={"name": ""}).resolved().name != name:
        return literal(name)
    metric, bound = ("signal_efficiency", "≥") if point.signal_efficiency else ("background_efficiency", "≤")
    processes = processes_of(config.background + config.classes)
    whose = [label_of(process) for process in processes if process.name == point.background]
    written = symbol_in(config, metric) + "".join(f"({label})" for label in whose)
    scope = literal(", ".join(filter(None, (point.discriminant, point.signal))))
    asked = f"{written} {'=' if is_met else bound} {100 * getattr(point, metric):.12g}%"
    return f"{asked} ({scope})" if scope else asked


def score_title(judgement: Judgement) -> str:
    """Return the title of an axis of a discriminant, or of a classifier's score for one class."""
    if not judgement.score.signal:
        return label_of(judgement.item)
    return f"{label_of(judgement.item)} {label_of(judgement.signal[0])} score".strip()


def class_label(series: Series, role: str) -> str:
    """Return the label of the ``signal`` or the ``background``: the process's own if there is only one."""
    processes: Sequence[Process] = getattr(series.first_unit, role, ())
    label = label_of(processes[0]) if len(processes) == 1 else role
    return role.capitalize() if label == role else label


def metric_title(metric: str, series: Sequence[Series]) -> str:
    """Return an axis title with a metric's symbol, and the label of the class that it is of if all series share it."""
    role = "signal" if metric == "signal_efficiency" else "background"
    labels = {class_label(one, role) for one in series}
    owner = labels.pop() if len(labels) == 1 else role.capitalize()
    config = next((one.config for one in series if one.config), None)
    if metric in _OF_ONE_CLASS:
        return class_title(metric, owner, config)
    return f"{'Purity (precision)' if metric == 'purity' else METRICS[metric].title} {symbol_in(config, metric)}"


def class_title(metric: str, label: str, config: models.Config | None) -> str:
    """Return the axis title of one class's efficiency or rejection."""
    return f"{before_noun(label)} {_OF_ONE_CLASS[metric]} {symbol_in(config, metric)}"


def _labelled(sources: Any, label: Any) -> list[tuple[str | None, Source]]:
    """Return each source of a call with the label that it is given."""
    if isinstance(sources, Mapping):
        if label is not None:
            raise DataError("A dict of sources has its keys as labels. Leave out label, or give a list.")
        pairs = [(str(key), source) for key, source in sources.items()]
    else:
        listed = list(sources) if not isinstance(sources, Source) and np.iterable(sources) else [sources]
        is_one = isinstance(label, str) or not np.iterable(label)
        labels = [None] * len(listed) if label is None else [label] if is_one else list(label)
        if len(labels) != len(listed) and all(isinstance(source, Source) for source in listed):
            raise DataError("Give a list of sources with one label for each, or a dict of sources by label.")
        pairs = [(text if text is None else str(text), source) for text, source in zip_longest(labels, listed)]  # type: ignore[misc]
    if not pairs or not all(isinstance(source, Source) for _, source in pairs):
        raise DataError(
            "A figure is drawn of a CutScan or of results.discriminant(name), or of a list or dict of them."
        )
    return list(pairs)


def _class_of(unit: Unit) -> Process:
    """Return the class that a unit is known by: the one that it is against, or else, against the rest, its own."""
    return unit.background[0] if unit.score.background else unit.signal[0]


def _of_class(unit: Unit, among: Sequence[Unit], group: str | None) -> tuple[str, str, Look]:
    """Return a class unit's name, label and look. Colours tell classifiers apart, and then dashes the classes."""
    process = _class_of(unit)
    if len({other.name for other in among}) < 2:
        return process.name, label_of(process), process_look(process, unit)
    classes = list(dict.fromkeys(_class_of(other).name for other in among))
    name, label = (group, group_label(group)) if group else (unit.name, label_of(unit.discriminant))
    look = _classifier_look(unit)
    if len(classes) == 1:
        return name, label, look
    look = Look.at(classes.index(process.name), look.color)
    return f"{name} {process.name}", f"{label}, {label_of(process)}", look


def _group_of(unit: Unit) -> str | None:
    """Return the group of a class unit's classifier."""
    return next((classifier.group for classifier in unit.config.classifiers if classifier.name == unit.name), None)


def _classifier_look(unit: Unit) -> Look:
    """Return the look of a class unit's classifier, which its place in the configuration fixes for every figure."""
    classifiers = unit.config.classifiers
    place = next((place for place, classifier in enumerate(classifiers) if classifier.name == unit.name), 0)
    return Look.at(place, classifiers[place].color if classifiers else None)


def require_points(frame: Frame, sources: Iterable[Source]) -> None:
    """Raise `ConfigError` if the options name a working point that no source has."""
    known = [point.name for source in sources if isinstance(source, Unit) for point in source.config.working_points]
    for name in frame.asked_points:
        if name not in known:
            hint = suggest(name, dict.fromkeys(known)) or " Give the names of a configuration's working points."
            raise ConfigError(f"working_points: There is no working point {name!r}.{hint}")


def gather(
    frame: Frame,
    sources: Sources,
    label: str | Sequence[str] | None,
    color: Any = None,
    linestyle: Any = None,
    *,
    groups: bool = True,
) -> list[Series]:
    """Return the series of a call. Discriminants of one group become one, unless `groups` is false."""
    series = _series_of(frame, sources, label, color, linestyle, groups=groups)
    if len(frame.pen.colors) not in (0, 1, len(series)):
        raise ConfigError(
            f"color: There are {len(frame.pen.colors)} colours for {len(series)} to draw. Give one, or one each."
        )
    colors = frame.pen.colors_for([one.look.color for one in series])
    dashes = frame.pen.properties.get("linestyle")
    return [
        replace(one, look=replace(one.look, color=own, linestyle=dashes or one.look.linestyle))
        for one, own in zip(series, colors, strict=True)
    ]


def _series_of(frame: Frame, sources: Any, label: Any, color: Any, linestyle: Any, *, groups: bool) -> list[Series]:
    if label is None:
        label, frame.label = frame.label, None
    pairs = _labelled(sources, label)
    frame.pen.take({"color": color, "linestyle": linestyle})
    require_points(frame, (source for _, source in pairs))
    units = [source for _, source in pairs if isinstance(source, Unit)]
    discriminants = [unit for unit in units if unit.is_discriminant]
    differing = [role for role in ("signal", "background") if len({_names(unit, role) for unit in discriminants}) > 1]
    # Sources with the same key become one series.
    found: dict[object, Series] = {}
    for given, source in pairs:
        key: object = len(found)
        name, text, look = f"scan {frame.series + 1}", "", Look.at(frame.series)
        may_join = groups and given is None
        if isinstance(source, Unit) and source.is_discriminant:
            item = source.discriminant
            is_joined = may_join and bool(item.group) and len(pairs) > 1
            if is_joined:
                key = (item.group, item.parameter, *(_names(source, role) for role in differing))
            name, text = _of_discriminant(source, differing, as_group=is_joined)
            look = look if differing else look_of(item, source.config.discriminants)
        elif isinstance(source, Unit):
            group = _group_of(source) if may_join else None
            if group:
                key = (group, source.score.signal, source.score.background)
            name, text, look = _of_class(source, [unit for unit in units if not unit.is_discriminant], group)
        if given is not None:
            name, text = given, checked(given)
        if key in found:
            found[key] = replace(found[key], members=(*found[key].members, source))
        else:
            found[key] = _unlike(Series(name, text, look, (source,)), list(found.values()), frame.series)
            frame.series += 1
    return list(found.values())


def _of_discriminant(unit: Unit, differing: list[str], *, as_group: bool) -> tuple[str, str]:
    """Return the name and label of a discriminant or its group, with the processes of the `differing` roles."""
    item = unit.discriminant
    name, label = item.name, label_of(item)
    if as_group and item.group:
        name, label = item.group, group_label(item.group)
        if item.parameter is not None:
            name += f" {item.parameter:g}"
            label += f", {parameter_text(unit.config.parameter_label, item.parameter)}"
    for role in differing:
        name += " " + " ".join(_names(unit, role))
        label += ", " + " + ".join(map(label_of, getattr(unit, role)))
    return name, label


def _unlike(series: Series, others: list[Series], position: int) -> Series:
    """Return a series with a name and a look that none of the others has. `position` is its place in the figure."""
    taken = [other.look for other in others]
    looks = [series.look, *map(Look.at, range(position, position + len(others) + 1))]
    is_name_taken = any(series.name == other.name for other in others)
    name = f"{series.name} {position + 1}" if is_name_taken else series.name
    return replace(series, name=name, look=next((look for look in looks if look not in taken), series.look))


def single(frame: Frame, source: Source, label: str | None, color: Any = None) -> Series:
    """Return the series of a figure that shows one score. A list of colours is for its lines, in their order."""
    if not isinstance(source, Source):
        raise DataError("This figure is drawn of one CutScan, or of one results.discriminant(name).")
    (series,) = _series_of(frame, source, label, color, None, groups=False)
    frame.subjects[-1] = series.label
    return series


def _names(unit: Unit, role: str) -> tuple[str, ...]:
    return tuple(process.name for process in getattr(unit, role))


def ratio_title(unit: Unit) -> str:
    """Return the title of a panel of ratios to the reference."""
    return RATIO_TO + label_of((unit.reference or unit).discriminant)
