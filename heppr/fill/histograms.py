"""Everything that was filled: what the analysis starts from, and what the output folder keeps."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from heppr.binning.counts import Bins, Counts, sum_between
from heppr.binning.keys import to_scores
from heppr.columns import Integers
from heppr.fill.requests import Key, Kind, Layout, Record

_COUNTED = ("weights", "squares", "entries", "negative", "negative_entries")


@dataclass
class Histograms:
    """Records by their requests' keys, with raw weights. Bins run from the highest score, and none is empty in all.

    Attributes
    ----------
    signatures
        For each record, the files as written and the expressions that it was filled with.
    files
        By origin and then by file: a stamp that changes when the file does, or None if there is none.
    skipped
        For each file that was passed over, the reason.
    entries
        With a limit on entries: for each sample and variant, how many were read and how many it has.
    """

    bins: dict[str, Bins] = field(default_factory=dict)
    records: dict[Key, Record] = field(default_factory=dict)
    signatures: dict[Key, str] = field(default_factory=dict)
    files: dict[str, dict[str, str | None]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    max_entries: int | None = None
    entries: dict[tuple[str, str], tuple[int, int]] = field(default_factory=dict)
    passes: int = 0
    versions: dict[str, str] = field(default_factory=dict)
    _lasting: dict[Key, Integers] = field(default_factory=dict)

    def only(self, keys: Collection[Key], origins: Collection[str]) -> Histograms:
        """Return a view of some records and the files behind them."""
        records = {key: record for key, record in self.records.items() if key in keys}
        read = {(key.sample, key.variant) for key in records}
        entries = {each: counts for each, counts in self.entries.items() if each in read}
        files = {origin: stamps for origin, stamps in self.files.items() if origin in origins} or self.files
        return replace(self, records=records, entries=entries, files=files)

    def counts(self, key: Key) -> Counts:
        """Return a record as counts."""
        record = self.records[key]
        return Counts(*(record.get(name) for name in _COUNTED))  # type: ignore[arg-type]

    def take(self, filled: Mapping[Key, Record], layout: Layout) -> None:
        """Add or replace the records of a pass, which must include all those of each axis that it used."""
        for score in {key.score for key in filled if key.kind is Kind.SCORE}:
            self._take_score(score, {key: record for key, record in filled.items() if key.score == score}, layout)
        for key, record in filled.items():
            if key.kind is Kind.MOMENTS:
                self.records[key] = record | {"pivots": np.array(layout.pivots[key.score])}
            elif key.kind is Kind.TOTALS:
                self.records[key] = record

    def _take_score(self, score: str, filled: Mapping[Key, Record], layout: Layout) -> None:
        fine = {key: record for key, record in filled.items() if key.kind is Kind.SCORE}
        kept = np.flatnonzero(sum(record["entries"] for record in fine.values()))[::-1]
        first, last = layout.axes[score].limits
        bits = int(np.bitwise_or.reduce([record.pop("bits")[0] for record in fine.values()], initial=1 << 48))
        # Every key is a multiple of this, which narrows the bins to what they can hold.
        step = bits & -bits
        lowest, highest = (first[kept] + step - 1) & -step, last[kept] & -step
        if tracked := [record for record in fine.values() if "lowest" in record]:
            lowest = np.min([record.pop("lowest")[kept] for record in tracked], axis=0)
            highest = np.max([record.pop("highest")[kept] for record in tracked], axis=0)
        self.bins[score] = Bins(*(np.where(kept > 0, to_scores(keys), np.nan) for keys in (lowest, highest)))
        starts = first[kept][::-1]

        def ends(edges: Integers) -> Integers:
            """A coarse bin ends after the kept bins that start at or above its first key."""
            return np.append(0, len(kept) - np.searchsorted(starts, edges[::-1]))

        for key, record in filled.items():
            if key.kind is Kind.SCORE:
                # Without weights, one array serves as several fields.
                taken = {id(values): values for values in record.values()}
                taken = {identity: values[kept] for identity, values in taken.items()}
                self.records[key] = {name: taken[id(record.pop(name))] for name in list(record)}
            elif coarse := layout.coarse.get((key.kind, score)):
                bounds, places = np.unique(ends(coarse.edges), return_index=True)
                self._lasting[key] = ends(coarse.lasting)
                self.records[key] = {name: sum_between(values[:, ::-1], places) for name, values in record.items()}
                self.records[key]["bounds"] = bounds
                if len(layout.edges):
                    self.records[key]["edges"] = layout.edges

    def prune(self, cuts: Mapping[str, Collection[int]]) -> None:
        """Join the coarse bins that were filled only to find the working points, which are now known to be `cuts`."""
        for key, lasting in self._lasting.items():
            record = self.records[key]
            places = np.flatnonzero(np.isin(record["bounds"], [*lasting, *cuts.get(key.score, ())]))
            if len(places) < len(record["bounds"]):
                record |= {name: sum_between(record[name], places) for name in ("weights", "squares")}
                record["bounds"] = record["bounds"][places]
