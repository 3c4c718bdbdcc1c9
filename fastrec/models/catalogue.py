"""What every fitted model knows about the shop, and the way from its ids to codes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from fastrec._kernels import native
from fastrec.data.baskets import Baskets
from fastrec.data.ids import Ids, as_list, id_text
from fastrec.data.items import ItemTable
from fastrec.data.shapes import Shape
from fastrec.engine.sparse import Csr, log1p
from fastrec.models.queries import Queries
from fastrec.models.visits import Visits, days_of, lines_of
from fastrec.options import check_choice, check_number

REPEATS = ("allow", "exclude", "only")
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

    def __post_init__(self) -> None:
        if self.history.height != len(self.customers):
            raise ValueError("the customers and their histories differ in number")
        if not 0 < len(self.popularity) <= len(self.item_table):
            raise ValueError("the items and their sales differ in number")

    @classmethod
    def of(
        cls, baskets: Baskets, threads: int | None, with_unsold: bool = False
    ) -> tuple[Catalogue, Visits]:
        lines, last_sold = lines_of(baskets).totals(days_of(baskets), threads)
        order = np.argsort(-lines, kind="stable")
        names = None if baskets.names is None else baskets.names[order].astype(object)
        table = ItemTable(baskets.items.take(order), names)
        if baskets.item_table is not None:
            table = baskets.item_table.starting_with(table)
        n_items = len(table if with_unsold else order)
        visits = Visits.of(baskets, np.argsort(order), n_items, table, threads)
        unsold = 0, n_items - len(order)
        popularity, idle_days = np.pad(lines[order].astype(np.float32), unsold), None
        if visits.days is not None:
            idle_days = last_sold.max() - last_sold[order]
            idle_days = np.pad(idle_days, unsold, constant_values=_NEVER_SOLD)
        return cls(table, popularity, idle_days, baskets.customers, visits.history), visits

    @cached_property
    def items(self) -> Ids:
        """The ids of the items that are scored."""
        ids, count = self.item_table.ids, len(self.popularity)
        return ids if count == len(ids) else ids.take(np.arange(count))

    @cached_property
    def names(self) -> np.ndarray | None:
        """The names of those items, if any are known."""
        names = self.item_table.names
        return None if names is None else names[: len(self.popularity)]

    def log_history(self, threads: int | None = None) -> Csr:
        """Customers × items log(1 + lines)."""
        return log1p(self.history, threads)

    def queries(self, baskets: Any, customers: Any) -> tuple[Queries, list[Any]]:
        """The queries for lists of item ids, and the ids among them that are unknown."""
        unknown: dict[Any, None] = {}
        matrix, rows, sizes = self._coded(baskets, unknown)
        codes = np.full_like(rows, -1) if customers is None else self.customers.codes(customers)
        if len(codes) != len(rows):
            raise ValueError(f"got {len(rows)} baskets but {len(codes)} customers")
        return Queries(matrix, rows, None, sizes, codes), [*unknown]

    def _coded(
        self, lists: Iterable[Iterable[Any]], unknown: dict[Any, None]
    ) -> tuple[Csr, np.ndarray, np.ndarray]:
        """Lists of item ids as a matrix, and its rows' numbers and lengths."""
        tuples = []
        for items in lists:
            if type(items) is not list and type(items) is not tuple:
                items = () if items is None else as_list(items)
            tuples.append(tuple(items))
        ids = self.items
        offsets, columns, ones, rows, sizes = native.code_lists(
            tuples, ids.lookup, ids.code, unknown
        )
        return Csr(offsets, columns, ones, len(self.popularity)), rows, sizes

    def filter(
        self,
        queries: Queries,
        customers: Sequence[Any] | None = None,
        exclude: Any = None,
        candidates: Any = None,
        repeats: str = "allow",
        sold_within: float | None = None,
    ) -> native.Filter:
        """What may not be offered: the cart's own items, and whatever the options rule out."""
        excluded, only, ceiling = [queries.carts()], None, None
        if repeats != "allow":
            check_choice("repeats", repeats, REPEATS)
            bought = native.Lists(self.history, queries.customers)
            if repeats == "only":
                only = bought
            else:
                excluded.append(bought)
        if exclude is not None:
            excluded.append(self._exclusions(exclude, customers, len(queries.rows)))
        if candidates is not None or sold_within is not None:
            ceiling = self._ceiling(candidates, sold_within)
        return native.Filter(excluded, only, ceiling)

    def _exclusions(self, exclude: Any, customers: Any, count: int) -> native.Lists:
        if is_per_query(exclude := exclusions_by_query(exclude, customers, count)):
            return native.Lists(self._coded(exclude, {})[0])
        return native.Lists(self._coded([exclude], {})[0], np.zeros(count, np.int32))

    def _ceiling(self, candidates: Any, sold_within: float | None) -> np.ndarray:
        ceiling = np.full(len(self.items), np.inf if candidates is None else -np.inf, np.float32)
        if candidates is not None:
            codes = self.items.codes(as_list(candidates))
            ceiling[codes[codes >= 0]] = np.inf
        if sold_within is not None:
            check_number("sold_within", sold_within, 0, 1e6)
            if self.idle_days is None:
                raise ValueError("sold_within needs times, and the model was fitted without any")
            ceiling[self.idle_days > sold_within] = -np.inf
        return ceiling


def lines_sold(baskets: Baskets) -> np.ndarray:
    return lines_of(baskets).totals(None, 1)[0]


class _ByCustomer(dict[str | None, list[Any]]):
    """Lists of items under each customer's id as text."""


def by_customer(exclude: Mapping[Any, Any]) -> Mapping[Any, list[Any]]:
    """Make a mapping ready for look-ups; doing so again costs nothing."""
    if isinstance(exclude, _ByCustomer):
        return exclude
    result = _ByCustomer()
    for customer, items in exclude.items():
        result.setdefault(id_text(customer), []).extend(as_list(items))
    return result


def exclusions_by_query(exclude: Any, customers: Any, count: int) -> list[Any]:
    """A list of items that holds for every query, or a list of such lists, one for each."""
    if hasattr(exclude, "to_dict") and is_per_query(as_list(exclude)):
        # A Series of lists could be meant by position or by its index, and a guess would leak.
        raise TypeError(
            "for exclude, give a Series of lists as .to_dict() by customer or .tolist()"
        )
    if isinstance(exclude, Mapping):
        if customers is None:
            raise ValueError("exclusions by customer need the customers of the queries")
        by_text = by_customer(exclude)
        return [by_text.get(id_text(customer), ()) for customer in customers]
    if is_per_query(exclude := as_list(exclude)) and len(exclude) != count:
        raise ValueError(f"got {count} baskets but {len(exclude)} lists to exclude")
    return exclude


def is_per_query(exclude: Sequence[Any]) -> bool:
    first = next((each for each in exclude if each is not None), None)
    return isinstance(first, Iterable) and not isinstance(first, str | bytes)
