"""The histogram of a score or variable under a variation that moves entries, with what shows the noise of that move."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Self

import boost_histogram as bh
import numpy as np

from heppr.binning.layout import Coarse, Layout
from heppr.expressions import Expression
from heppr.fill.coarse import Histogram
from heppr.fill.kernels.adding import add_weights, new_histogram, no_extremes, widen_extremes
from heppr.fill.requests import CHOSEN, Record
from heppr.fill.selection import Selection, Weights
from heppr.metrics.jackknife import QUANTILE_BLOCKS

_BLOCK_STEPS = 128
_ALL_KEYS = np.array([[np.iinfo(np.int64).min], [np.iinfo(np.int64).max]])


@dataclass(frozen=True, kw_only=True, eq=False)
class WithBlocks(Histogram):
    """A histogram that also has ``blocks``: Σw by block of events, in a few bins whose edges are ``block_lowest``.

    An event is in the same block under every variation, so the blocks' differences show the noise of a shift. Where
    scores have ties, ``extremes`` has each bin's lowest and highest key, which shows whether those have moved.
    Only a bin of one score needs its keys for that. Others get the widest range there is, which takes no room on disk.
    """

    # Stored plain histograms that lack the blocks still serve for figures, so this is not in the signature.
    identity: Expression | None = field(default=None, metadata=CHOSEN)
    block_bins: Coarse = field(default=None, metadata=CHOSEN)  # type: ignore[assignment]

    def laid_out(self, *layouts: Layout) -> Self:
        if self.edges:
            found = super().laid_out(*layouts)
            return replace(found, block_bins=found.bins)
        layout = layouts[0]
        bins = layout.coarse(min(self.steps, layout.moved_steps))
        return replace(self, bins=bins, block_bins=layout.coarse(_BLOCK_STEPS))

    @property
    def size(self) -> int:
        return super().size + 8 * QUANTILE_BLOCKS * (self.bin_count if self.edges else _BLOCK_STEPS)

    def start(self) -> Any:
        extremes = no_extremes(self.bin_count) if self.bins.axis.track else None
        return (
            super().start(),
            new_histogram(len(self.block_bins.edges) * QUANTILE_BLOCKS, bh.storage.Double()),
            extremes,
        )

    def fill(self, sums: Any, selection: Selection, weights: Weights) -> None:
        super().fill(sums[0], selection, weights)
        cells = selection.event_blocks(self.identity, QUANTILE_BLOCKS) * np.int32(len(self.block_bins.edges))
        cells += selection.binned(self.value, self.block_bins)
        add_weights(sums[1], cells, weights.values)
        if sums[2] is not None:
            keys, _ = selection.located(self.value, self.bins.axis)
            widen_extremes(sums[2], self.located(selection), keys)

    def record(self, sums: Any) -> Record:
        found = {**super().record(sums[0]), "blocks": np.asarray(sums[1].view()).reshape(QUANTILE_BLOCKS, -1)}
        return found if sums[2] is None else found | {"extremes": sums[2].T.copy()}

    def merged(self, first: Record, second: Record) -> Record:
        found = {name: first[name] + second[name] for name in first if name != "extremes"}
        if "extremes" in first:
            both = np.array([first["extremes"], second["extremes"]])
            found["extremes"] = np.array([both[:, 0].min(axis=0), both[:, 1].max(axis=0)])
        return found

    def finished(self, record: Record) -> Record:
        if "extremes" in record:
            lowest, highest = record["extremes"]
            record = {**record, "extremes": np.where(lowest < highest, _ALL_KEYS, record["extremes"])}
        return {**super().finished(record), "block_lowest": self.block_bins.lowest}
