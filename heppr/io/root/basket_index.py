"""Where a branch's baskets lie, and which entries they hold."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from heppr.io.root.compression import PIECE_BYTES

_LARGEST_UNDIVIDED = 64 << 20


@dataclass(frozen=True)
class Baskets:
    """The baskets of a branch that have records of their own. Basket ``i`` holds entries ``edges[i]:edges[i + 1]``.

    Any further ones are stored within uproot's ``branch``.
    """

    positions: list[int]
    sizes: list[int]
    edges: list[int]
    entry_bytes: float
    branch: Any

    def count_entries(self) -> int:
        """The entries in all baskets. Raises ValueError unless they follow on and add up to the branch's own count."""
        first_entry = self.branch.member("fFirstEntry", none_if_missing=True) or 0
        if self.edges[0] not in (0, first_entry) or self.edges != sorted(self.edges):
            raise ValueError(f"the list of baskets of the branch {self.branch.name!r} is corrupt")
        held = self.edges[-1] - self.edges[0] + sum(basket.num_entries for basket in self.branch.embedded_baskets)
        if held != self.branch.num_entries:
            raise ValueError(
                f"the baskets of the branch {self.branch.name!r} hold {held:,} entries, "
                f"but it states {self.branch.num_entries:,}"
            )
        return held

    def covering(self, start: int, stop: int) -> range:
        """The baskets that hold any of these entries."""
        return range(bisect_right(self.edges, start) - 1, min(bisect_left(self.edges, stop), len(self.positions)))

    def length(self, index: int) -> int:
        """The number of entries in a basket."""
        return self.edges[index + 1] - self.edges[index]


def baskets_of(branch: Any) -> Baskets:
    """Where a branch's baskets lie."""
    positions = branch.member("fBasketSeek")[: branch.member("fWriteBasket")].tolist()
    count = [*positions, 0].index(0)
    edges = branch.member("fBasketEntry")[: count + 1].tolist() if count else [0]
    entry_bytes = branch.member("fTotBytes") / max(branch.member("fEntries"), 1)
    return Baskets(positions[:count], branch.member("fBasketBytes")[:count].tolist(), edges, entry_bytes, branch)


def cheap_edges(branches: Sequence[list[int]], entry_bytes: Sequence[float]) -> list[int]:
    """The entries at which to divide a tree, given the edges of each branch's baskets.

    A basket that straddles the division is unpacked twice. Within a cluster, branches often miss each other's edges by
    a few entries, so an edge that wastes much is kept only where there is no better one for a long way.
    """
    if all(own == branches[0] for own in branches):
        return branches[0]
    # The edges of the largest baskets include the clusters' edges, and waste least where there are no clusters.
    candidates = np.array(min(branches, key=len))
    waste = np.zeros(len(candidates))
    for own, size in zip(map(np.array, branches), entry_bytes, strict=True):
        after = np.searchsorted(own, candidates)
        waste += np.where(own[after] == candidates, 0, (own[after] - own[after - 1]) * size)
    cheap = candidates[waste <= PIECE_BYTES]
    gaps = cheap[np.searchsorted(cheap, candidates)] - cheap[np.searchsorted(cheap, candidates, side="right") - 1]
    return candidates[(gaps == 0) | (gaps * sum(entry_bytes) > _LARGEST_UNDIVIDED)].tolist()
