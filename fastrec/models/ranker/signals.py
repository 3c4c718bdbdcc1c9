"""The ranker's statistics laid out for the kernels, and the names of the signals in their order."""

from functools import cached_property

import numpy as np

from fastrec._kernels import native
from fastrec.engine.products import top_product
from fastrec.engine.sparse import Csr, diagonal, inverse_power, log1p, row_sums, scaled
from fastrec.models.queries import Queries
from fastrec.models.ranker.items import SHARE_OF_SALES, UNSOLD
from fastrec.models.ranker.statistics import Statistics


class Signals:
    """An item's signals are its links to the query, the customer's own purchases of it, and those
    of the item alone. `names` lists them, and then the query's. Threads can share it."""

    def __init__(self, statistics: Statistics, history: Csr, threads: int | None) -> None:
        memory, by_name = statistics.customers, statistics.item_signals
        self.links, self.item_names = statistics.links, tuple(by_name)
        self.names = (*self.links, *native.OWN_SIGNALS, *self.item_names, *native.QUERY_SIGNALS)
        self.items = np.stack([*by_name.values()], axis=1)
        self.log_shares, self.is_sold = by_name[SHARE_OF_SALES], by_name[UNSOLD] == 0
        self.has_attributes = any(name.startswith("history") for name in self.links)
        self.rows = {"taste": _tastes(history, statistics, threads), "history": memory.long_run}
        links = []
        for name in self.links:
            summed_over, _, table_name = name.partition(": ")
            table = statistics.tables[table_name]
            rows = None if summed_over == "cart" else self.rows[summed_over]
            links.append(native.Link(native.Table(table.matrix), rows, table.groups))
        histories = native.Histories(
            history, memory.masks, memory.long_run, memory.ages, self.log_shares
        )
        self._native = native.Signals(histories, links, self.items)

    @cached_property
    def average_item(self) -> list[float]:
        """The mean of each item signal, over the items that have sold."""
        return self.items[self.is_sold].mean(axis=0, dtype=float).tolist()

    def reader(self, queries: Queries) -> native.QueryReader:
        return native.QueryReader(self._native, queries.carts(), queries.customers)


def _tastes(history: Csr, statistics: Statistics, threads: int | None) -> Csr:
    """Customers × items, in rows of length 1: log(1 + lines), of the items with most lines."""
    if history.lengths.max(initial=0) > statistics.taste_items:
        identity = diagonal(np.ones(history.width))
        history = top_product(history, identity, statistics.taste_items, threads)
    weights = log1p(history, threads)
    norms = inverse_power(row_sums(weights, threads, squared=True), 0.5)
    return scaled(weights, norms, None, threads)
