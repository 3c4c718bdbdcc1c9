"""Training data as models see it: matrices over a catalogue's integer codes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastrec.data.baskets import Baskets
from fastrec.data.items import ItemTable
from fastrec.engine.counts import Counts
from fastrec.engine.products import top_product
from fastrec.engine.sparse import Csr, log1p, members_of, stack, take_rows

# Training that is quadratic in a basket's size sees at most this many of its items.
SAMPLED_ITEMS = 256


@dataclass(frozen=True)
class Visits:
    """Baskets × items counts of lines in time order, with each basket's customer (−1 for a
    guest) and its time in days since 1970, if there are times.

    Column j is row j of `item_table`, which may go on with unsold items.
    """

    baskets: Csr
    customers: np.ndarray
    days: np.ndarray | None
    n_customers: int
    threads: int | None
    item_table: ItemTable

    @classmethod
    def of(
        cls,
        baskets: Baskets,
        codes: np.ndarray,
        n_items: int,
        table: ItemTable,
        threads: int | None,
    ) -> Visits:
        """`codes` has the catalogue's code for each item of `baskets`, or −1."""
        matrix, days = lines_of(baskets).relabelled(codes, n_items, threads), days_of(baskets)
        return cls(matrix, baskets.customer_codes, days, baskets.n_customers, threads, table)

    @property
    def n_items(self) -> int:
        return self.baskets.width

    @cached_property
    def by_customer(self) -> Csr:
        """Customers × baskets: 1 where the basket is the customer's."""
        return members_of(self.customers, self.n_customers, self.threads)

    @cached_property
    def history(self) -> Csr:
        """Customers × items counts of lines."""
        return top_product(self.by_customer, self.baskets, self.n_items, self.threads)

    def purchases(self) -> Csr:
        """R = log(1 + count), with a row for each customer and then for each guest's basket."""
        counts, guests = self.history, np.flatnonzero(self.customers < 0)
        if len(guests):
            counts = stack([counts, take_rows(self.baskets, guests, self.threads)])
        return log1p(counts, self.threads)

    def sampled(self, seed: int) -> Visits:
        """The same visits, with each large basket cut to a random SAMPLED_ITEMS of its items."""
        sizes = self.baskets.lengths
        large = np.flatnonzero(sizes > SAMPLED_ITEMS)
        if not len(large):
            return self
        generator, keep = np.random.default_rng(seed), np.ones(len(self.baskets.columns), bool)
        for start, size in zip(self.baskets.offsets[large], sizes[large], strict=True):
            keep[start + generator.permutation(size)[SAMPLED_ITEMS:]] = False
        return replace(self, baskets=self.baskets.where(keep, self.threads))


def lines_of(baskets: Baskets) -> Counts:
    return Counts(baskets.offsets, baskets.item_codes, baskets.counts, baskets.n_items)


def days_of(baskets: Baskets) -> np.ndarray | None:
    return None if baskets.times is None else baskets.times.view(np.int64) / 86_400
