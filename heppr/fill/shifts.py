"""All variations of a selection's weight, filled at once."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import boost_histogram as bh
import numpy as np

from heppr.columns import Floats
from heppr.digest import digest
from heppr.expressions import Expression, factors, fingerprint, number, product
from heppr.fill.coarse import Binned
from heppr.fill.requests import DESCRIBES, Record, new_histogram
from heppr.fill.selection import Selection, Weights

_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True, kw_only=True, eq=False)
class Shifts(Binned):
    """The varied minus the nominal Σw, in a row for each of the `varied` weights, which `names` name.

    ``noise`` has Σδ² and Σδ·w of each row, for the change δ of each entry's weight w. A stored record is reused row by
    row, so that a new variation fills only its own.
    """

    varied: tuple[Expression, ...] = field(metadata=DESCRIBES)
    names: tuple[tuple[str, str], ...] = field(metadata=DESCRIBES)
    steps: int = 1024

    @cached_property
    def _digests(self) -> tuple[str, ...]:
        return _fingerprints(self.varied)

    @property
    def rows(self) -> dict[str, str]:
        return {
            f"variation {' '.join(name)!r}": text[:12] for name, text in zip(self.names, self._digests, strict=True)
        }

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
            changes = first._changes(selection, rows, nominal)
            noise = np.array([np.einsum("ij,ij->i", changes, changes), np.einsum("ij,j->i", changes, nominal)]).T
            if not np.isfinite(noise).all():
                first._refuse(selection, int(np.argmin(np.isfinite(noise).all(axis=1))))
            by_entry = np.ascontiguousarray(changes.T)
            for (_, (histogram, noises)), own in zip(filled, bins, strict=True):
                histogram.fill(own[rows], weight=by_entry)
                noises += noise

    def _changes(self, selection: Selection, rows: slice, nominal: Floats) -> Floats:
        """Where one factor varies, the product of the others comes from running products, which needs no division."""
        values, scale = selection.evaluator_of(rows), selection.block.weight
        own, replaced = _replaced_factors(self.weight, self.varied)
        changes = np.empty((len(self.varied), len(nominal)))
        with np.errstate(all="ignore"):
            columns = [values(each) for each in own] if any(place is not None for place in replaced) else []
            for place, others in _products_of_others(columns, scale):
                for row, factor in replaced.get(place, ()):
                    np.subtract(values(factor), columns[place], out=changes[row])
                    changes[row] *= others
            for row, whole in replaced.get(None, ()):
                np.subtract(values(whole) * scale, nominal, out=changes[row])
        return changes

    def _refuse(self, selection: Selection, row: int) -> None:
        weight, variant = self.varied[row], " ".join(self.names[row])
        what = f"The weight '{weight}' of {self.sample!r} in the variation {variant!r}"
        selection.require_finite(selection.values(weight), what, "Mend the weight, or remove such entries with a cut.")

    def record(self, sums: tuple[bh.Histogram[Any], Floats]) -> Record:
        return {"weights": np.asarray(sums[0].view()).reshape(len(self.varied), -1), "noise": sums[1]}

    def finished(self, record: Record) -> Record:
        return {**super().finished({"weights": record["weights"]}), "noise": record["noise"], **self._labels}

    @property
    def _labels(self) -> Record:
        return {"rows": np.array(self._digests, "S32"), "names": np.array(self.names)}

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


@lru_cache(maxsize=64)
def _fingerprints(varied: tuple[Expression, ...]) -> tuple[str, ...]:
    return tuple(digest(fingerprint(each)) for each in varied)


@lru_cache(maxsize=64)
def _replaced_factors(
    weight: Expression | None, varied: tuple[Expression, ...]
) -> tuple[tuple[Expression, ...], dict[int | None, list[tuple[int, Expression]]]]:
    """Return the weight's factors and, by the one replaced or else by None, the rows and what they put there."""
    own = factors(weight or number(1))
    replaced: dict[int | None, list[tuple[int, Expression]]] = {}
    for row, each in enumerate(varied):
        other = factors(each)
        same = next((at for at, pair in enumerate(zip(own, other, strict=False)) if pair[0] != pair[1]), len(own))
        place = min(same, len(own) - 1, len(other) - 1)
        after = own[place + 1 :]
        middle = other[place : len(other) - len(after)]
        if len(other) >= len(own) and other[len(other) - len(after) :] == after and (factor := product(*middle)):
            replaced.setdefault(place, []).append((row, factor))
        else:
            replaced.setdefault(None, []).append((row, each))
    return own, replaced


def _products_of_others(columns: list[Floats], scale: float) -> Iterator[tuple[int, Floats | float]]:
    before: list[Floats | float] = [scale]
    for column in columns[:-1]:
        before.append(before[-1] * column)
    after: Floats | float = 1.0
    for place in reversed(range(len(columns))):
        others = before.pop()
        others *= after
        yield place, others
        after *= columns[place]
