"""Which discriminants and signals make up each curve against the parameter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from heppr.analysis.analysis import Job
from heppr.config import Discriminant
from heppr.remember import cached
from heppr.store.processes import Process


@dataclass(frozen=True)
class ScanPoint:
    """A discriminant and a signal at one value of the parameter."""

    parameter: float
    discriminant: Discriminant
    signal: Process

    @property
    def family(self) -> tuple[str | None, str | None, str | None]:
        """What stays the same along its curve: the discriminant or its group, and the signal."""
        item = self.discriminant
        is_specific = item.parameter is not None or item.signal is not None
        signal = None if self.signal.parameter == self.parameter or item.signal else self.signal.name
        return (None, item.group, signal) if is_specific else (item.name, None, signal)


@cached
def series_of(job: Job) -> dict[str, list[ScanPoint]]:
    """Return the places of each curve by rising parameter. Of two alike at one value, the second starts another."""
    seen: Counter[object] = Counter()
    curves: dict[object, list[ScanPoint]] = {}
    for place in _places(job):
        seen[place.family, place.parameter] += 1
        curves.setdefault((place.family, seen[place.family, place.parameter]), []).append(place)
    ordered = [sorted(curve, key=lambda place: place.parameter) for curve in curves.values()]
    names = [curve[0].family[1] or _span([place.discriminant.name for place in curve]) for curve in ordered]
    found: dict[str, list[ScanPoint]] = {}
    for name, places in zip(names, ordered, strict=True):
        own = name if names.count(name) == 1 else f"{name} for {_span([place.signal.name for place in places])}"
        while own in found:
            own += "′"
        found[own] = places
    return found


def _places(job: Job) -> Iterator[ScanPoint]:
    """Pair each discriminant that has a parameter with the signals of that value, if there are any."""
    for item in job.config.discriminants:
        signals = [process for process in job.processes.signal if item.signal in (None, process.name)]
        if item.parameter is None:
            yield from (ScanPoint(signal.parameter, item, signal) for signal in signals if signal.parameter is not None)
        else:
            matching = [signal for signal in signals if signal.parameter == item.parameter]
            yield from (ScanPoint(item.parameter, item, signal) for signal in matching or signals)


def _span(names: Sequence[str]) -> str:
    return names[0] if names[0] == names[-1] else f"{names[0]} to {names[-1]}"
