"""How many entries there are, and which values their labels have."""

import json
import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from heppr.expressions import Expression
from heppr.fill.requests import Record, Request
from heppr.fill.selection import Selection, Weights

_MOST_VALUES = 8
_VALUES_KEPT = _MOST_VALUES + 1
"""One more than is shown, to know that there are others."""


@dataclass
class LabelCounts:
    """The entries, and for each label the entries with each value. Only the lowest values are kept."""

    entries: int = 0
    values: dict[str, Counter[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, record: Record) -> "LabelCounts":
        """Read what `Labels` has stored."""
        values = json.loads(record["values"].tobytes())
        return cls(int(record["entries"][0]), {label: Counter(counts) for label, counts in values.items()})

    def add(self, label: str, counts: Counter[str]) -> None:
        """Count more values of a label."""
        total = self.values.get(label, Counter()) + counts
        self.values[label] = Counter({value: total[value] for value in sorted(total, key=_rank)[:_VALUES_KEPT]})

    def sentence(self) -> str:
        """Return the values in a sentence that follows one about these entries, or nothing."""
        parts = []
        for label, counts in self.values.items():
            shown = [f"{value} ({count:,})" for value, count in list(counts.items())[:_MOST_VALUES]]
            if shown:
                parts.append(f"{label} is {', '.join(shown)}{' and others' if len(counts) > _MOST_VALUES else ''}")
        return f" Among them, {'; '.join(parts)}." if parts else ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Labels(Request):
    """Counts the entries, and the values of some `labels`, which may be text."""

    labels: tuple[Expression, ...] = ()

    def start(self) -> LabelCounts:
        return LabelCounts(values={str(label): Counter() for label in self.labels})

    def fill(self, sums: LabelCounts, selection: Selection, weights: Weights) -> None:
        sums.entries += selection.length
        if not selection.length:
            return
        for label in self.labels:
            values, counts = np.unique(selection.pick(selection.block.evaluate(label), label), return_counts=True)
            if values.dtype.kind in "iuf":
                # A measured number has as many values as entries.
                values, counts = values[:_VALUES_KEPT], counts[:_VALUES_KEPT]
            sums.add(str(label), Counter(dict(zip(map(_shown, values.tolist()), counts.tolist(), strict=True))))

    def record(self, sums: LabelCounts) -> Record:
        values = np.frombuffer(json.dumps(sums.values).encode(), np.uint8)
        return {"entries": np.array([sums.entries]), "values": values}

    def merged(self, first: Record, second: Record) -> Record:
        total, more = LabelCounts.of(first), LabelCounts.of(second)
        total.entries += more.entries
        for label, counts in more.values.items():
            total.add(label, counts)
        return self.record(total)


def _shown(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return repr(value).removesuffix(".0")


def _rank(shown: str) -> tuple[float, str]:
    """Sorts numbers by their size, and then NaN and texts by the alphabet."""
    try:
        return (math.inf if shown == "nan" else float(shown)), shown
    except ValueError:
        return math.inf, shown
