"""Files of carts to recommend for, and of customers with items."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from fastrec.data.grouping import first_of
from fastrec.data.reading.column import Column
from fastrec.data.reading.lines import NoLinesError, load_lines
from fastrec.data.reading.options import Options, checked
from fastrec.data.reading.orders import group_runs
from fastrec.data.reading.purchases import drop_remarks, take_returns
from fastrec.data.reading.runs import find_runs
from fastrec.engine.sparse import offsets_from


@dataclass(frozen=True, eq=False)
class Carts:
    """Carts in the file's order. Cart c holds `items[offsets[c]:offsets[c + 1]]`, and may be empty.

    `ids` has the file's own cart ids, or else counts from 0. A guest's customer is None.
    `unused_columns` names the file's columns that filled no role.
    """

    ids: np.ndarray
    customers: np.ndarray
    offsets: np.ndarray
    items: np.ndarray
    unused_columns: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.ids)

    def baskets(self, start: int = 0, stop: int | None = None) -> list[list[Any]]:
        """The items of some carts or of all, as `recommend_batch` takes them."""
        return [
            self.items[self.offsets[c] : self.offsets[c + 1]].tolist()
            for c in range(len(self))[start:stop]
        ]

    def by_customer(self) -> dict[Any, list[Any]]:
        """Each known customer's items, from all their carts."""
        items: dict[Any, list[Any]] = {}
        for customer, basket in zip(self.customers.tolist(), self.baskets(), strict=True):
            if customer is not None:
                items.setdefault(customer, []).extend(basket)
        return items


def read_carts(source: Any, **options: Unpack[Options]) -> Carts:
    """Read carts, with the sources and options of `read`. Times are ignored.

    A file with no header has a cart on each line. Otherwise lines are grouped by the cart column,
    or by the customer if there is none, which also serves for customer and item pairs. With
    neither, each line stands alone, as in a stock list.
    """
    options = checked({**options, "time": False, "name": False, "status": False})
    with ExitStack() as cleanup:
        try:
            lines = load_lines(source, options, cleanup, carts=True)
        except NoLinesError:
            nothing = np.empty(0, object)
            return Carts(nothing, nothing, np.zeros(1, np.int64), nothing)
        if not {"basket", "customer"} & set(lines.columns):
            lines.columns["basket"] = Column.of(pa.array(np.arange(len(lines))))
        lines.columns.setdefault("item", Column.blank(len(lines)))
        drop_remarks(lines)
        real = lines.keep.copy()
        lines.clean_ids(of_orders=False)
        lines.leave_out(~lines.columns["item"].filled, "no item")
        take_returns(lines)
        runs, keep = find_runs(lines, real), lines.keep
        cart = group_runs(lines, runs)

    first = first_of(np.where(runs.real, cart, -1), n := int(cart.max()) + 1)
    present = first < len(runs)
    first = first[present]
    carts = cart[runs.of_line[keep]]
    item_codes = lines.columns["item"].codes[keep][np.argsort(carts, kind="stable")]

    def spelt(role: str, codes: np.ndarray) -> np.ndarray:
        values = lines.columns[role].values.to_pylist() if role in lines.columns else []
        return np.array([*values, None], dtype=object)[codes]

    ids = spelt("basket", runs.order[first]) if "basket" in lines.chosen else np.arange(len(first))
    return Carts(
        ids=ids,
        customers=spelt("customer", runs.customer[first]),
        offsets=offsets_from(np.bincount(carts, minlength=n)[present]),
        items=spelt("item", item_codes),
        unused_columns=lines.unused_columns,
    )
