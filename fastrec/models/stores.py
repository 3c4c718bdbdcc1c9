"""The store where each customer usually shops."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from fastrec.data.baskets import Baskets
from fastrec.data.grouping import compact, places_in_runs, run_starts
from fastrec.data.ids import Ids, joined
from fastrec.data.shapes import Shape

LAST_VISITS = 10


@dataclass(frozen=True, eq=False)
class UsualStores:
    """Customer c usually shops at `ids[codes[c]]`. The code is −1 if no order says where."""

    ids: Ids
    codes: Annotated[np.ndarray, Shape("customers", dtype=np.int32, low=-1)]

    def __post_init__(self) -> None:
        if self.codes.max(initial=-1) >= len(self.ids):
            raise ValueError(f"there are {len(self.ids)} stores, but a higher code")

    @classmethod
    def of(cls, baskets: Baskets) -> UsualStores:
        """The store of most of each customer's LAST_VISITS. The later visit breaks a tie."""
        usual = np.full(baskets.n_customers, -1, np.int32)
        if baskets.stores is None or baskets.store_codes is None:
            return cls(Ids([]), usual)
        visits = np.flatnonzero((baskets.customer_codes >= 0) & (baskets.store_codes >= 0))[::-1]
        visits = visits[np.argsort(baskets.customer_codes[visits], kind="stable")]
        visits = visits[places_in_runs(baskets.customer_codes[visits]) < LAST_VISITS]
        customers, stores = baskets.customer_codes[visits], baskets.store_codes[visits]
        pairs = customers.astype(np.int64) * len(baskets.stores) + stores
        _, latest, times = np.unique(pairs, return_index=True, return_counts=True)
        ranked = latest[np.lexsort((latest, -times, customers[latest]))]
        best = ranked[run_starts(customers[ranked])]
        usual[customers[best]] = stores[best]
        usual, used = compact(usual, len(baskets.stores))
        return cls(baskets.stores.take(used), usual)

    def followed_by(self, new: UsualStores, places: np.ndarray) -> UsualStores:
        """These customers and then `new`'s, each of whom is also at `places` here, or −1.

        A known customer whose new orders name no store keeps their store.
        """
        ids = joined(self.ids, new.ids.take(self.ids.codes(new.ids) < 0))
        recoded = np.append(ids.codes(new.ids), -1)[new.codes]
        codes = np.where(new.codes < 0, np.append(self.codes, -1)[places], recoded)
        return UsualStores(ids, np.concatenate([self.codes, codes]).astype(np.int32))
