"""The training baskets as a model keeps them: their items, without customers, times or counts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from fastrec.data.shapes import Shape
from fastrec.engine.sparse import Csr, offsets_from

# The latest baskets are kept, up to this many entries, or this many an item if that is more.
_MOST_ENTRIES, _ENTRIES_AN_ITEM = 4_000_000, 100


@dataclass(frozen=True, eq=False)
class KeptBaskets:
    """Each basket's `sizes[b]` items follow those of the basket before.

    This takes less room than a table of pairs, costs a fit nothing, and leaves no pair out.
    """

    sizes: Annotated[np.ndarray, Shape("kept baskets", dtype=np.int32, low=0)]
    items: Annotated[np.ndarray, Shape("kept entries", dtype=np.int32, low=0)]

    @classmethod
    def of(cls, baskets: Csr) -> KeptBaskets:
        surplus = len(baskets.columns) - max(_MOST_ENTRIES, _ENTRIES_AN_ITEM * baskets.width)
        if surplus <= 0:
            return cls(baskets.lengths.astype(np.int32), baskets.columns)
        latest = baskets.rows(int(baskets.offsets.searchsorted(surplus)), baskets.height)
        return cls(latest.lengths.astype(np.int32), latest.columns.copy())

    def check(self, n_items: int) -> None:
        if self.sizes.sum() != len(self.items) or self.items.max(initial=0) >= n_items:
            raise ValueError("the baskets do not fit their sizes or the items")

    def matrix(self, n_items: int) -> Csr:
        """Baskets × items: 1 where the basket holds the item."""
        ones = np.ones(len(self.items), np.float32)
        return Csr(offsets_from(self.sizes), self.items, ones, n_items)
