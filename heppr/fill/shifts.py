"""All variations of a selection's weight, filled at once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import boost_histogram as bh
import numpy as np

from heppr.columns import Floats, Integers
from heppr.digest import digest
from heppr.expressions import Expression, factors, fingerprint, number, product
from heppr.fill.coarse import Binned
from heppr.fill.forms import form_of
from heppr.fill.requests import DESCRIBES, Record, new_histogram
from heppr.fill.selection import Selection, Weights

_CELLS_AT_ONCE = 1 << 18
_ONE_THREAD = 10_000  # OpenBLAS starts threads for a longer product


@dataclass(frozen=True, kw_only=True, eq=False)
class Shifts(Binned):
    """The varied minus the nominal Σw, in a row for each of the `varied` weights, which `names` name.

    ``noise`` has Σδ² and Σδ·w of each row, for the change δ of each entry's weight w. A stored record is reused row by
    row, so that a new variation fills only its own.
    """

    varied: tuple[Expression, ...] = field(metadata=DESCRIBES)
    names: tuple[tuple[str, str], ...] = field(metadata=DESCRIBES)
    steps: int = 1024

    @property
    def _digests(self) -> tuple[str, ...]:
        return _described(self.names, self.varied).digests

    @property
    def rows(self) -> dict[str, str]:
        return _described(self.names, self.varied).rows

    @property
    def working_bins(self) -> str:
        return digest(self._digests)

    @property
    def size(self) -> int:
        return 8 * len(self.varied) * self.bin_count

    @property
    def companions(self) -> Hashable:
        return self.weight, self.varied

    def start(self) -> tuple[bh.Histogram[Any], Floats]:
        return new_histogram(self.bin_count, bh.storage.MultiCell(len(self.varied))), np.zeros((len(self.varied), 2))

    def fill(self, sums: Any, selection: Selection, weights: Weights) -> None:
        self.fill_together([(self, sums)], selection, weights)

    @classmethod
    def fill_together(cls, filled: Sequence[tuple[Self, Any]], selection: Selection, weights: Weights) -> None:
        first = filled[0][0]
        bins = [request.located(selection).astype(np.int32) for request, _ in filled]
        step = max(_CELLS_AT_ONCE // len(first.varied), 1024)
        step = -(-selection.length // -(-selection.length // step))
        for start in range(0, selection.length, step):
            rows = slice(start, start + step)
            nominal = weights.values[rows]
            with np.errstate(all="ignore"):
                changes = first._changes(selection, rows, nominal)
                noise = np.array([_dot(changes, changes), _dot(changes, nominal)]).T
            if not (is_finite := np.isfinite(noise).all(axis=1)).all():
                first._refuse(selection, int(np.argmin(is_finite[first._arranged.places])))
            by_entry = np.ascontiguousarray(changes.T)
            for (_, (histogram, noises)), own in zip(filled, bins, strict=True):
                histogram.fill(own[rows], weight=by_entry)
                noises += noise

    @cached_property
    def _arranged(self) -> _Arranged:
        return _arranged(self.weight, self.varied)

    def _changes(self, selection: Selection, rows: slice, nominal: Floats) -> Floats:
        """Return the change of each entry's weight, with the rows in the order of the groups."""
        changes, start = np.empty((len(self.varied), len(nominal))), 0
        stacked = selection.stacker(rows)
        replaced: tuple[Expression, ...] = ()
        for group in self._arranged.groups:
            own, start = changes[start : start + len(group.after)], start + len(group.after)
            after = stacked(group.after)
            if not group.before:
                np.subtract(after * selection.block.weight, nominal, out=own)
                continue
            if group.before != replaced:
                replaced, before = group.before, stacked(group.before)
                others = self._others(selection, rows, nominal, before)
            np.subtract(after, before, out=own)
            own *= others
        return changes

    def _others(self, selection: Selection, rows: slice, nominal: Floats, factor: Floats) -> Floats:
        """Return the product of all factors but each of these. One that is 0 cannot be divided out of the weight."""
        others = nominal / factor
        if len(empty := np.flatnonzero(nominal == 0)):
            every = np.array([selection.values(each)[rows][empty] for each in factors(self.weight or number(1))])
            rest = np.where(every == 0, 1, every).prod(axis=0) * selection.block.weight
            others[:, empty] = np.where((factor[:, empty] == 0) & ((every == 0).sum(axis=0) == 1), rest, 0)
        return others

    def _refuse(self, selection: Selection, row: int) -> None:
        weight, variant = self.varied[row], " ".join(self.names[row])
        what = f"The weight '{weight}' of {self.sample!r} in the variation {variant!r}"
        selection.require_finite(selection.values(weight), what, "Mend the weight, or remove such entries with a cut.")

    def record(self, sums: tuple[bh.Histogram[Any], Floats]) -> Record:
        weights, places = np.asarray(sums[0].view()).reshape(len(self.varied), -1), self._arranged.places
        return {"weights": weights[places], "noise": sums[1][places]}

    def finished(self, record: Record) -> Record:
        return {**super().finished({"weights": record["weights"]}), "noise": record["noise"], **self._labels}

    @property
    def _labels(self) -> Record:
        return _described(self.names, self.varied).labels

    def lacking(self, stored: Record) -> Self | None:
        known = set(stored["rows"].astype(str).tolist())
        new = [row for row, text in enumerate(self._digests) if text not in known]
        varied, names = tuple(self.varied[row] for row in new), tuple(self.names[row] for row in new)
        return replace(self, varied=varied, names=names) if new else None

    def completed(self, stored: Record, lacking: Record | None) -> Record:
        if all(np.array_equal(stored[name], values) for name, values in self._labels.items()):
            return stored
        parts = [stored] if lacking is None else [stored, lacking]
        joined = {name: np.concatenate([part[name] for part in parts]) for name in ("rows", "weights", "noise")}
        places = {text: row for row, text in enumerate(joined.pop("rows").astype(str).tolist())}
        rows = [places[text] for text in self._digests]
        return {name: values[rows] for name, values in joined.items()} | {"lowest": stored["lowest"], **self._labels}


class _Described(NamedTuple):
    digests: tuple[str, ...]
    rows: dict[str, str]
    labels: Record


@lru_cache(maxsize=64)
def _described(names: tuple[tuple[str, str], ...], varied: tuple[Expression, ...]) -> _Described:
    """Hundreds of samples and scores have the same variations."""
    digests = tuple(digest(fingerprint(each)) for each in varied)
    rows = {f"variation {' '.join(name)!r}": text[:12] for name, text in zip(names, digests, strict=True)}
    return _Described(digests, rows, {"rows": np.array(digests, "S32"), "names": np.array(names)})


class _Group(NamedTuple):
    """Factors of one form, and what replaces each of them. With none `before`, the whole weight is replaced."""

    before: tuple[Expression, ...]
    after: tuple[Expression, ...]


class _Arranged(NamedTuple):
    """The varied weights in groups that are evaluated as one, and the place that this gives to each."""

    groups: list[_Group]
    places: Integers


@lru_cache(maxsize=64)
def _arranged(weight: Expression | None, varied: tuple[Expression, ...]) -> _Arranged:
    own = factors(weight or number(1))
    replaced = [_replaced(own, each) for each in varied]
    rows: dict[Hashable, list[int]] = {}
    seen: Counter[Hashable] = Counter()
    for row, (before, after) in enumerate(replaced):
        forms = before and form_of(before).steps, form_of(after).steps
        # Up and down go into two groups, which then share the factors that they replace.
        rows.setdefault((forms, seen[forms, before] % 2), []).append(row)
        seen[forms, before] += 1
    groups = [
        _Group(tuple(filter(None, (replaced[row][0] for row in each))), tuple(replaced[row][1] for row in each))
        for each in rows.values()
    ]
    return _Arranged(groups, np.argsort([row for each in rows.values() for row in each]))


def _replaced(own: tuple[Expression, ...], varied: Expression) -> tuple[Expression | None, Expression]:
    """Return the one factor that a varied weight replaces and what it puts there, or else None and all of it."""
    other = factors(varied)
    same = next((at for at, pair in enumerate(zip(own, other, strict=False)) if pair[0] != pair[1]), len(own))
    place = min(same, len(own) - 1, len(other) - 1)
    after = own[place + 1 :]
    middle = other[place : len(other) - len(after)]
    if len(other) >= len(own) and other[len(other) - len(after) :] == after and (factor := product(*middle)):
        return own[place], factor
    return None, varied


def _dot(first: Floats, second: Floats) -> Floats:
    parts = [slice(start, start + _ONE_THREAD) for start in range(0, first.shape[-1], _ONE_THREAD)]
    return np.sum([np.vecdot(first[..., part], second[..., part]) for part in parts], axis=0)
