"""What can be asked of the engine, and what it gives back. Each kind of request says how it is filled."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self, TypeAlias

from heppr.binning.layout import Layout
from heppr.columns import Array
from heppr.digest import digest
from heppr.expressions import Expression, fingerprint, names
from heppr.expressions.candidates import event_ids_in
from heppr.fill.selection import Selection, Weights
from heppr.remember import cached_property

Record: TypeAlias = Mapping[str, Array]
"""Named arrays, which are never written to."""

CHOSEN = {"role": "chosen"}
"""Marks a field that `Request.laid_out` takes from a layout. It is in the fingerprint, and not in the signature."""
DESCRIBES = {"role": "describes"}
"""Marks a field that changes no sum, or that `Request.lacking` sees to. It is in neither."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Request(ABC):
    """Accumulate something of `value`, for the entries that pass `cut`.

    If the value is a list in each event, the entries are objects. Every field that is not marked otherwise is in the
    signature, so a new one cannot be forgotten when stored sums are reused.
    """

    cut: Expression | None
    weight: Expression | None
    value: Expression
    sample: str = field(default="", metadata=DESCRIBES)

    needs_finite_weights: ClassVar[bool] = True

    def like(self, kind: type[Any], **more: Any) -> Any:
        """Return a request of another kind for the same entries, weights and value."""
        return kind(**{"cut": self.cut, "weight": self.weight, "value": self.value, "sample": self.sample} | more)

    @cached_property
    def expressions(self) -> tuple[Expression, ...]:
        """All that it evaluates."""
        return tuple(found for item in fields(self) for found in _expressions_in(getattr(self, item.name)))

    @cached_property
    def columns(self) -> frozenset[str]:
        """The names that it reads."""
        return frozenset().union(*map(names, self.expressions))

    @cached_property
    def uses_position(self) -> bool:
        """Whether it needs the number of the entry."""
        return any(expression.uses_position for expression in self.expressions)

    @cached_property
    def event_ids(self) -> frozenset[Expression]:
        """What tells events apart, if it needs all rows of an event in one block."""
        return frozenset().union(*map(event_ids_in, self.expressions))

    @cached_property
    def signature(self) -> dict[str, str]:
        """A digest of each thing that the configuration says of it."""
        return {item.name: _digest(getattr(self, item.name)) for item in fields(self) if not item.metadata}

    @cached_property
    def fingerprint(self) -> str:
        """Text that is the same only for requests that give the same record from the same entries."""
        chosen = [_digest(getattr(self, item.name)) for item in fields(self) if item.metadata == CHOSEN]
        return digest(type(self).__name__, self.signature, chosen)

    @property
    def rows(self) -> dict[str, str]:
        """A digest of each part that is reused by itself, and so is not in the signature."""
        return {}

    @property
    def working_bins(self) -> str:
        """An extra key that must match to resume a fill, such as a digest of edges that the record does not keep."""
        return ""

    def laid_out(self, *layouts: Layout) -> Self:
        """Return it with the bins that it takes from the layouts of its axes."""
        return self

    @property
    def size(self) -> int:
        """Roughly the most bytes that its sums take, also before it is laid out."""
        return 0

    @property
    def batch_key(self) -> Hashable | None:
        """Requests of one kind on one selection go to `fill_together` if they have the same key, other than None."""
        return None

    @abstractmethod
    def start(self) -> Any:
        """Return empty sums."""

    @abstractmethod
    def fill(self, sums: Any, selection: Selection, weights: Weights) -> None:
        """Add the selected entries."""

    @classmethod
    def fill_together(cls, filled: Sequence[tuple[Self, Any]], selection: Selection, weights: Weights) -> None:
        """Add the selected entries to the sums of all requests with one `batch_key`."""
        for request, sums in filled:
            request.fill(sums, selection, weights)

    @abstractmethod
    def record(self, sums: Any) -> Record:
        """Return the sums as arrays."""

    def merged(self, first: Record, second: Record) -> Record:
        """Add the records of different entries."""
        return {name: first[name] + second[name] for name in first}

    def finished(self, record: Record) -> Record:
        """Return the record of all entries as it is stored."""
        return record

    def entries_in(self, record: Record) -> Record | None:
        """Return the entries themselves, if an unfinished record has them. Other bins then need no file."""
        return None

    def of_entries(self, entries: Record) -> Record:
        """Return the `record` of what `entries_in` gave to a request with this signature."""
        raise NotImplementedError

    def lacking(self, stored: Record) -> Self | None:
        """Return the request for whatever a stored record with its fingerprint does not hold."""
        return None

    def completed(self, stored: Record, lacking: Record | None) -> Record:
        """Join a stored record and that of `lacking`."""
        return stored


def _expressions_in(value: object) -> Iterator[Expression]:
    if isinstance(value, Expression):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _expressions_in(item)


def _digest(value: Any) -> str:
    if isinstance(value, Expression):
        return digest(fingerprint(value))
    if isinstance(value, tuple):
        return digest(*map(_digest, value))
    return getattr(value, "fingerprint", None) or digest(value)
