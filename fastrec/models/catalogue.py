"""What every fitted model knows about the shop, and the way from its ids to codes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from fastrec._kernels import native
from fastrec.data.baskets import Baskets
from fastrec.data.ids import Id, Ids, as_list
from fastrec.data.items import ItemTable, TextAttribute
from fastrec.data.shapes import Shape
from fastrec.engine.sparse import Csr, log1p
from fastrec.models.kept_baskets import KeptBaskets
from fastrec.models.queries import Queries
from fastrec.models.stores import UsualStores
from fastrec.models.visits import Visits, days_of, lines_of
from fastrec.serving.cache import Cache

if TYPE_CHECKING:
    import pandas as pd

_PLAIN_LISTS = frozenset({list, tuple})
_NEVER_SOLD = 1e9  # idle days


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Items come most popular first, so that the kernels' tie rule, the lower column, is ours.

    The table's unsold items follow the sold ones. The items that the model scores are its first
    rows: the sold ones, or all.
    """

    item_table: ItemTable
    popularity: Annotated[np.ndarray, Shape("items", low=0)]  # lines sold
    # From an item's last sale to the end of the data.
    idle_days: Annotated[np.ndarray, Shape("items", dtype=np.float64, low=0)] | None
    customers: Ids
    history: Annotated[Csr, Shape("customers", "items", low=1)]  # lines
    stores: UsualStores
    baskets: KeptBaskets | None  # format version 1 kept none

    def __post_init__(self) -> None:
        if self.history.height != len(self.customers):
            raise ValueError("the customers and their histories differ in number")
        if not 0 < len(self.popularity) <= len(self.item_table):
            raise ValueError("the items and their sales differ in number")
        if self.baskets is not None:
            self.baskets.check(len(self.popularity))

    @classmethod
    def of(
        cls, baskets: Baskets, threads: int | None, with_unsold: bool = False
    ) -> tuple[Catalogue, Visits]:
        lines, last_sold = lines_of(baskets).totals(days_of(baskets), threads)
        order = np.argsort(-lines, kind="stable")
        names = None if baskets.names is None else baskets.names[order].astype(object)
        table = ItemTable(baskets.item_ids.take(order), names)
        if baskets.item_table is not None:
            table = baskets.item_table.starting_with(table)
        n_items = len(table if with_unsold else order)
        visits = Visits.of(baskets, np.argsort(order), n_items, table, threads)
        unsold = 0, n_items - len(order)
        popularity, idle_days = np.pad(lines[order].astype(np.float32), unsold), None
        if visits.days is not None:
            idle_days = last_sold.max() - last_sold[order]
            idle_days = np.pad(idle_days, unsold, constant_values=_NEVER_SOLD)
        customers, history = baskets.customer_ids, visits.history
        stores, kept = UsualStores.of(baskets), KeptBaskets.of(visits.baskets)
        return cls(table, popularity, idle_days, customers, history, stores, kept), visits

    @cached_property
    def items(self) -> Ids:
        """The ids of the items that are scored."""
        ids, count = self.item_table.ids, len(self.popularity)
        return ids if count == len(ids) else ids.take(np.arange(count))

    @cached_property
    def names(self) -> np.ndarray | None:
        """What a person is shown for those items, if anything is known: the table's labels."""
        labels = self.item_table.labels[: len(self.popularity)]
        return labels if self.item_table.names is not None or labels.any() else None

    @cached_property
    def cache(self) -> Cache:
        """The masks, quotas and bonuses of recent requests."""
        return Cache()

    def products(self) -> pd.DataFrame:
        import pandas as pd

        table = self.item_table
        columns: dict[str, np.ndarray] = {"name": table.labels}
        for name, column in table.attributes.items():
            if isinstance(column, TextAttribute):
                column = np.array([*column.values, None], object)[column.codes]
            columns[name] = column
        unsold = 0, len(table) - len(self.popularity)
        columns["lines_sold"] = np.pad(self.popularity.astype(np.int64), unsold)
        return pd.DataFrame(columns, pd.Index(table.ids.values, name="item"), copy=True)

    def log_history(self, threads: int | None = None) -> Csr:
        """Customers × items log(1 + lines)."""
        return log1p(self.history, threads)

    def queries(self, baskets: Any, customers: Iterable[Id] | None) -> tuple[Queries, list[Id]]:
        """The queries for lists of item ids, and the ids among them that are unknown."""
        unknown: dict[Id, None] = {}
        matrix, rows, sizes = self.coded(baskets, unknown)
        codes = np.full_like(rows, -1) if customers is None else self.customers.codes(customers)
        if len(codes) != len(rows):
            raise ValueError(f"got {len(rows)} baskets but {len(codes)} customers")
        return Queries(matrix, rows, None, sizes, codes), [*unknown]

    def coded(
        self, lists: Sequence[Any], unknown: dict[Id, None]
    ) -> tuple[Csr, np.ndarray, np.ndarray]:
        """Lists of item ids as a matrix, and its rows' numbers and lengths."""
        if not _PLAIN_LISTS.issuperset(map(type, lists)):
            lists = [() if items is None else as_list(items) for items in lists]
        ids = self.items
        offsets, columns, ones, rows, sizes = native.code_lists(
            [*map(tuple, lists)], ids.lookup, ids.code, unknown
        )
        return Csr(offsets, columns, ones, len(self.popularity)), rows, sizes


def lines_sold(baskets: Baskets) -> np.ndarray:
    return lines_of(baskets).totals(None, 1)[0]
