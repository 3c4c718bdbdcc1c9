"""Carts and customers to score, as integer codes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.engine.sparse import Csr, merge, stack, take_rows


class Queries(NamedTuple):
    """Query q is customer `customers[q]` (−1 if unknown) with a cart of `sizes[q]` items: row
    `rows[q]` of `baskets`, less the item `hidden[q]` if that is not −1. An empty cart hides none.
    """

    baskets: Csr
    rows: np.ndarray
    hidden: np.ndarray | None
    sizes: np.ndarray
    customers: np.ndarray

    @classmethod
    def of(cls, baskets: Csr, customers: np.ndarray) -> Queries:
        """One query for each row."""
        return cls(
            baskets, np.arange(len(customers), dtype=np.int32), None, baskets.lengths, customers
        )

    def carts(self) -> native.Lists:
        return native.Lists(self.baskets, self.rows, self.hidden)

    def part(self, start: int, stop: int) -> Queries:
        if stop - start == len(self.rows):
            return self
        at = slice(start, stop)
        hidden = None if self.hidden is None else self.hidden[at]
        return Queries(self.baskets, self.rows[at], hidden, self.sizes[at], self.customers[at])

    def carts_or(self, history: Csr) -> native.Lists:
        """The carts, with the customer's row of `history` standing in for an empty one."""
        if self.sizes.all():
            return self.carts()
        if not self.sizes.any():
            return native.Lists(history, self.customers)
        empty = self.sizes == 0
        used, places = np.unique(self.rows[~empty], return_inverse=True)
        rows = np.empty_like(self.rows)
        rows[~empty], rows[empty] = places, len(used) + np.arange(empty.sum())
        both = stack([take_rows(self.baskets, used), take_rows(history, self.customers[empty])])
        return native.Lists(both, rows, self.hidden)

    def carts_plus(self, history: Csr) -> Csr:
        """Each cart added to its customer's row of `history`."""
        return merge(self.carts(), native.Lists(history, self.customers), history.width)
