"""All variations of a selection's weight, filled at once."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import boost_histogram as bh
import numpy as np

from heppr.binning.layout import Coarse, Layout
from heppr.columns import Floats
from heppr.digest import digest
from heppr.expressions import Expression, fingerprint
from heppr.fill.coarse import CoarseRequest
from heppr.fill.fine import FEW_ENTRIES
from heppr.fill.kernels.adding import cells_of, new_histogram
from heppr.fill.kernels.varying import Terms, add_changes
from heppr.fill.replacements import Changes, changes_of
from heppr.fill.requests import CHOSEN, DESCRIBES, Record
from heppr.fill.selection import Selection, Weights, factors_of
from heppr.remember import cached_property

_CELLS_AT_ONCE = 1 << 21
_MANY_SAMPLES = 32
_FEW_STEPS = 128


@dataclass
class _ShiftSums:
    histogram: bh.Histogram[Any]
    noise: Floats
    entries: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Shifts(CoarseRequest):
    """The varied minus the nominal Σw, in a row for each of the `varied` weights, which `names` name.

    ``noise`` has Σδ² and Σδ·w of each row, for the change δ of each entry's weight w. A stored record is reused row by
    row, so that a new variation fills only its own.

    In a job of many samples these records are most of what is stored, so one with few entries keeps only `few_bins`.
    """

    varied: tuple[Expression, ...] = field(metadata=DESCRIBES)
    names: tuple[tuple[str, str], ...] = field(metadata=DESCRIBES)
    steps: int = 1024
    few_bins: Coarse | None = field(default=None, metadata=CHOSEN)

    def laid_out(self, *layouts: Layout) -> Self:
        found = super().laid_out(*layouts)
        if self.edges or layouts[0].samples <= _MANY_SAMPLES:
            return found
        return replace(found, few_bins=layouts[0].coarse(_FEW_STEPS))

    @property
    def _digests(self) -> tuple[str, ...]:
        return _described(self.names, self.varied).digests

    @cached_property
    def _changes(self) -> Changes:
        return changes_of(factors_of(self.weight), self.varied)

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
    def batch_key(self) -> Hashable:
        return self.weight, self.varied

    def start(self) -> _ShiftSums:
        filled = len(self._changes.filled.replaced)
        return _ShiftSums(new_histogram(self.bin_count, bh.storage.MultiCell(filled)), np.zeros((filled, 2)))

    def fill(self, sums: Any, selection: Selection, weights: Weights) -> None:
        self.fill_together([(self, sums)], selection, weights)

    @classmethod
    def fill_together(cls, filled: Sequence[tuple[Self, Any]], selection: Selection, weights: Weights) -> None:
        first = filled[0][0]
        replacements, sources, rows, _ = first._changes
        factors = selection.factor_table(first.weight)
        histograms = [(cells_of(sums.histogram), request.located(selection)) for request, sums in filled]
        step = max(_CELLS_AT_ONCE // max(len(sources), 1), 1024)
        for start in range(0, selection.length, step):
            others = selection.table(sources, slice(start, start + step))
            terms = Terms(weights.values, factors, selection.block.weight, others, start)
            noise = add_changes(histograms, replacements, terms)
            for row in np.flatnonzero(~np.isfinite(noise[rows]).all(axis=1)).tolist():
                first._refuse(selection, row)
            for _, sums in filled:
                sums.noise += noise
        for _, sums in filled:
            sums.entries += selection.length

    def _refuse(self, selection: Selection, row: int) -> None:
        weight, variant = self.varied[row], " ".join(self.names[row])
        what = f"The weight '{weight}' of {self.sample!r} in the variation {variant!r}"
        selection.require_finite(selection.values(weight), what, "Mend the weight, or remove such entries with a cut.")

    def record(self, sums: _ShiftSums) -> Record:
        rows, multiples = self._changes.rows, self._changes.multiples[:, None]
        weights = cells_of(sums.histogram).T.take(rows, axis=0) * multiples
        noise = sums.noise[rows] * np.hstack([multiples**2, multiples])
        return {"weights": weights, "noise": noise, "entries": np.array([sums.entries])}

    def finished(self, record: Record) -> Record:
        weights, bins = record["weights"], self.bins
        if self.few_bins and record["entries"][0] <= FEW_ENTRIES:
            weights = np.add.reduceat(weights, np.searchsorted(bins.edges, self.few_bins.edges), axis=1)
            bins = self.few_bins
        return {"weights": weights[:, ::-1], "lowest": bins.lowest, "noise": record["noise"], **self._labels}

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
    digests = tuple(digest(fingerprint(weight)) for weight in varied)
    rows = {f"variation {' '.join(name)!r}": text[:12] for name, text in zip(names, digests, strict=True)}
    return _Described(digests, rows, {"rows": np.array(digests, "S32"), "names": np.array(names)})
