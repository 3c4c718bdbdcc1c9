"""Files of carts to recommend for, and of customers with items."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np
import pyarrow as pa

from fastrec.data.grouping import first_of
from fastrec.data.ids import StoredId
from fastrec.data.reading.column import Column
from fastrec.data.reading.lines import NoLinesError, load_lines
from fastrec.data.reading.options import Options, Source, checked
from fastrec.data.reading.orders import group_runs
from fastrec.data.reading.purchases import drop_remarks, take_returns
from fastrec.data.reading.runs import find_runs
from fastrec.engine.sparse import offsets_from


@dataclass(frozen=True, eq=False)
class Carts:
    """Carts to recommend for, as `read_carts` gives them. ``len()`` counts them.

    Attributes
    ----------
    ids : numpy.ndarray
        The source's own cart ids, or else numbers from 0.
    customers : numpy.ndarray
        Each cart's customer, or None for a guest.
    offsets, items : numpy.ndarray
        Cart c holds ``items[offsets[c]:offsets[c + 1]]``, and may be empty.
    unused_columns : list of str
        The source's columns that filled no role.

    Examples
    --------
    >>> from fastrec.data.reading import read_carts
    >>> read_carts({"cart": ["B", "B", "A"], "item": ["tea", "jam", "tea"]}).ids.tolist()
    ['B', 'A']
    """

    ids: np.ndarray
    customers: np.ndarray
    offsets: np.ndarray
    items: np.ndarray
    unused_columns: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.ids)

    def baskets(self, start: int = 0, stop: int | None = None) -> list[list[StoredId]]:
        """List the items of some carts, or of all.

        Parameters
        ----------
        start, stop : int, optional
            The range of the carts, as in a slice.

        Returns
        -------
        list of lists of ids
            The carts as a model's ``recommend_batch`` takes them.

        Examples
        --------
        >>> from fastrec.data.reading import read_carts
        >>> read_carts([["tea", "jam"], ["milk"]]).baskets(1)
        [['milk']]
        """
        return [
            self.items[self.offsets[c] : self.offsets[c + 1]].tolist()
            for c in range(len(self))[start:stop]
        ]

    def by_customer(self) -> dict[StoredId, list[StoredId]]:
        """Gather each customer's items, from all their carts.

        Returns
        -------
        dict
            A list of items for each customer, as ``exclude`` takes them. Guests are left out.

        Examples
        --------
        >>> from fastrec.data.reading import read_carts
        >>> read_carts({"customer": ["ann", "ann"], "item": ["tea", "jam"]}).by_customer()
        {'ann': ['tea', 'jam']}
        """
        items: dict[StoredId, list[StoredId]] = {}
        for customer, basket in zip(self.customers.tolist(), self.baskets(), strict=True):
            if customer is not None:
                items.setdefault(customer, []).extend(basket)
        return items


def read_carts(source: Source, **options: Unpack[Options]) -> Carts:
    """Read carts to recommend for, in the order of the source.

    A file with no header has a cart on each line. Otherwise lines are grouped by the cart column,
    or by the customer if there is none, which also serves for customer and item pairs. With
    neither, each line stands alone, as in a stock list.

    Parameters
    ----------
    source, **options
        As in `fastrec.read`. Times, names and statuses are ignored.

    Returns
    -------
    Carts
        The carts, with their ids and customers.

    Examples
    --------
    >>> from fastrec.data.reading import read_carts
    >>> read_carts({"cart": ["B", "B", "A"], "item": ["tea", "jam", "tea"]}).baskets()
    [['tea', 'jam'], ['tea']]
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
