"""What the functions take: scans and results, each with its name, label and look."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from heppr import config as models
from heppr.analysis.unit import NamedPoint, Unit
from heppr.errors import DataError
from heppr.metrics.names import METRICS
from heppr.metrics.scan import CutScan
from heppr.plot.frame import Frame, checked
from heppr.plot.panel import Look
from heppr.plot.text import SCORE, group_label, label_of, symbol
from heppr.store.processes import Process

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
    def performance(self) -> Unit | None:
        """Its first member, if that knows its processes and working points."""
        return self.members[0] if isinstance(self.members[0], Unit) else None

    @property
    def judged(self) -> Unit | None:
        """Its only member, if that is a unit of a job."""
        return self.members[0] if len(self.members) == 1 and isinstance(self.members[0], Unit) else None

    @property
    def median_label(self) -> str:
        """Its label, which for a group says what is drawn of it."""
        return f"{self.label} (median, 68% of {len(self.members)})" if len(self.members) > 1 else self.label

    @property
    def score_title(self) -> str:
        """The title of an axis of its score."""
        word = " score" if self.performance and not self.performance.is_discriminant else ""
        return f"{self.label}{word} {SCORE}" if self.label else f"Discriminant {SCORE}"

    def points(self, names: Sequence[str] | None) -> list[NamedPoint]:
        """Return the working points that exist, or those of them that are named."""
        points = self.performance.points if self.performance else ()
        return [each for each in points if each.point.exists and (names is None or each.name in names)]


def scan_of(source: Source) -> CutScan:
    """Return a source's scan."""
    return source if isinstance(source, CutScan) else source.scan


def look_of(item: models.Discriminant, among: Sequence[models.Discriminant]) -> Look:
    """Return a discriminant's look, which its place in the configuration fixes for every figure."""
    entries = list(dict.fromkeys((each.group, each.group or each.name) for each in among))
    shared = next((each.color for each in among if item.group and each.group == item.group and each.color), None)
    return Look.at(entries.index((item.group, item.group or item.name)), item.color or shared)


def process_label(process: Process) -> str:
    """Return a process's label."""
    return label_of(process)


def process_look(process: Process, performance: Unit) -> Look:
    """Return a process's look. Signals come after the backgrounds in the colours, but for the first, which is red."""
    config = performance.config
    names = list(dict.fromkeys(each.process for each in config.background + config.classes))
    signals = list(dict.fromkeys(each.process for each in config.signal))
    names[1:1] = signals[:1]
    return Look.at((names + signals[1:]).index(process.name), process.color)


def class_label(series: Series, role: str) -> str:
    """Return the label of the ``signal`` or the ``background``: the process's own if there is only one."""
    processes: Sequence[Process] = getattr(series.performance, role, ())
    return process_label(processes[0]) if len(processes) == 1 and processes[0].label != role else role.capitalize()


def metric_title(metric: str, series: Sequence[Series]) -> str:
    """Return an axis title with a metric's symbol, and the label of the class that it is of if all series share it."""
    role = "signal" if metric == "signal_efficiency" else "background"
    labels = {class_label(each, role) for each in series}
    owner = labels.pop() if len(labels) == 1 else role.capitalize()
    words = {
        "signal_efficiency": f"{owner} efficiency",
        "background_efficiency": f"{owner} efficiency",
        "background_rejection": f"{owner} rejection",
        "inverse_background_efficiency": f"{owner} rejection",
        "purity": "Purity (precision)",
    }
    return f"{words.get(metric, METRICS[metric].title)} {symbol(metric)}"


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
    pairs: list[tuple[str | None, Source]]
    if isinstance(sources, Mapping) and label is None:
        pairs = list(sources.items())
    else:
        listed: Any = sources if isinstance(sources, Sequence) else [sources]
        labels = [None] * len(listed) if label is None else [label] if isinstance(label, str) else list(label)
        if len(labels) != len(listed) or isinstance(sources, Mapping):
            raise DataError("Give a list of sources with one label for each, or a dict of sources by label.")
        pairs = list(zip(labels, listed, strict=True))
    if not pairs or not all(isinstance(source, Source) for _, source in pairs):
        raise DataError(
            "A figure is drawn of a CutScan or of results.discriminant(name), or of a list or dict of them."
        )
    found: dict[object, Series] = {}
    judged = [source for _, source in pairs if isinstance(source, Unit) and source.is_discriminant]
    differing = [role for role in ("signal", "background") if len({_names(each, role) for each in judged}) > 1]
    for given, source in pairs:
        key: object = len(found)
        name, text, look = f"scan {frame.series + 1}", "", Look.at(frame.series)
        if isinstance(source, Unit) and source.is_discriminant:
            item = source.discriminant
            name, text, look = item.name, label_of(item), look_of(item, source.config.discriminants)
            if groups and item.group and given is None and len(pairs) > 1:
                key = (item.group, *(_names(source, role) for role in differing))
                name, text = item.group, group_label(item.group)
            if differing:
                owners = [" + ".join(map(process_label, getattr(source, role))) for role in differing]
                name = " ".join([name, *(each for role in differing for each in _names(source, role))])
                text, look = ", ".join([text, *owners]), Look.at(frame.series)
        elif isinstance(source, Unit):
            # One class of several: against one other, it is known by that one, and against the rest by itself.
            process = source.background[0] if source.score.background else source.signal[0]
            name, text, look = process.name, process_label(process), process_look(process, source)
        if given is not None:
            name, text = given, checked(given)
        if key in found:
            found[key] = replace(found[key], members=(*found[key].members, source))
            continue
        if any(name == each.name for each in found.values()):
            looks = map(Look.at, range(frame.series, frame.series + len(found) + 1))
            name = f"{name} {frame.series + 1}"
            look = next((each for each in looks if all(each != other.look for other in found.values())), look)
        look = replace(look, color=color or look.color, linestyle=linestyle or look.linestyle)
        found[key] = Series(name, text, look, (source,))
        frame.series += 1
    return list(found.values())


def single(frame: Frame, source: Source, label: str | None, color: Any = None) -> Series:
    """Return the series of a figure that shows one score."""
    if not isinstance(source, Source):
        raise DataError("This figure is drawn of one CutScan, or of one results.discriminant(name).")
    return gather(frame, source, label, color)[0]


def _names(performance: Unit, role: str) -> tuple[str, ...]:
    return tuple(each.name for each in getattr(performance, role))


def ratio_title(judged: Unit) -> str:
    """Return the title of a panel of ratios to the reference, whose label is used if it is short."""
    reference = (judged.reference or judged).discriminant
    return f"Ratio to {label_of(reference) if len(reference.label) <= 12 else 'reference'}"


def mark_reference(series: list[Series]) -> list[Series]:
    """Say in its label which series is the reference, if the ratio panel's title cannot."""
    return [
        replace(each, label=f"{each.label} (reference)")
        if each.judged and each.judged.is_reference and ratio_title(each.judged).endswith(" reference")
        else each
        for each in series
    ]
