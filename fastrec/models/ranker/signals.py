"""The ranker's statistics laid out for the kernels, and the names of the signals in their order."""

from functools import cached_property

import numpy as np

from fastrec._kernels import native
from fastrec.engine.products import top_product
from fastrec.engine.sparse import Csr, diagonal, log1p
from fastrec.models.queries import Queries
from fastrec.models.ranker.audiences import profiles
from fastrec.models.ranker.items import SHARE_OF_SALES, UNSOLD
from fastrec.models.ranker.statistics import Statistics
from fastrec.models.ranker.vectors import unit_rows

# For each mask of the last three visits, their weights of 1, ½ and ¼, summed.
_LATELY = np.array([0, 1, 0.5, 1.5, 0.25, 1.25, 0.75, 1.75], np.float32)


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
        parts = [name.partition(": ") for name in self.links]
        rows = {over: _rows(over, history, statistics, threads) for over in {p[0] for p in parts}}
        links: list[native.Link] = []
        groups: np.ndarray | None = None
        for over, _, name in parts:
            table = statistics.tables[name]
            if table.groups is None or groups is None or not np.array_equal(table.groups, groups):
                groups = table.groups  # neighbours that share one array are looked up together
            links.append(native.Link(native.Table(table.matrix), rows[over], groups))
        histories = native.Histories(
            history, memory.masks, memory.long_run, memory.ages, self.log_shares
        )
        self._native = native.SignalSources(histories, links, self.items)

    @cached_property
    def average_item(self) -> list[float]:
        """The mean of each item signal, over the items that have sold."""
        return self.items[self.is_sold].mean(axis=0, dtype=float).tolist()

    def reader(self, queries: Queries) -> native.QueryReader:
        return native.QueryReader(self._native, queries.carts(), queries.customers)


def _rows(over: str, history: Csr, statistics: Statistics, threads: int | None) -> Csr | None:
    """Customers × items: the weights with which a kind of link sums a table's rows."""
    match over:
        case "cart":
            return None
        case "history":
            return statistics.customers.long_run
        case "profile":
            return profiles(history, threads)
        case "taste":
            weights = log1p(history, threads)
        case "lately":
            masks = statistics.customers.masks
            by_mask = _LATELY.take(masks.values.astype(np.int32) & len(_LATELY) - 1)
            weights = masks.with_values(by_mask).where(by_mask > 0, threads)
        case _:
            raise ValueError(f"no link is summed over {over!r}")
    if weights.lengths.max(initial=0) > statistics.taste_items:
        identity = diagonal(np.ones(history.width))
        weights = top_product(weights, identity, statistics.taste_items, threads)
    return unit_rows(weights, threads)
