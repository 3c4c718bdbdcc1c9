"""Purchases, grouped into baskets."""

from __future__ import annotations

import datetime
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np

from fastrec.data.erasure import customers_to_drop
from fastrec.data.grouping import compact, gather_rows, group_pairs
from fastrec.data.ids import Id, Ids, one_or_more
from fastrec.data.items import ItemTable
from fastrec.data.report import Report, counted
from fastrec.engine.sparse import offsets_from
from fastrec.options import OptionError, check_whole, option

if TYPE_CHECKING:
    import pandas as pd

Moment = str | datetime.date | np.datetime64

_MAX_COUNT = 2**63 - 1


@dataclass(frozen=True, eq=False, repr=False)
class Baskets:
    """A shop's purchases, as `fastrec.read` gives them: baskets in order of time.

    They never change: each method returns new ones, which hold only the items and customers that
    occur in them. ``len()`` counts the baskets, of which none is empty. The repr shows what reading
    chose and left out.

    Attributes
    ----------
    basket_ids : numpy.ndarray
        Each basket's order number, or its place if the orders had none.
    times : numpy.ndarray or None
        Each basket's time, as ``datetime64[s]``.
    names : numpy.ndarray or None
        What the orders call each of `items`.
    report : Report
        What reading chose and left out.
    offsets, item_codes, counts : numpy.ndarray
        Basket b holds ``item_codes[offsets[b]:offsets[b + 1]]``, which are places in `items`,
        ascending and distinct. `counts` has the number of lines behind each.
    customer_codes : numpy.ndarray
        Each basket's place in `customers`, or −1 for a guest.
    item_ids, customer_ids : Ids
        `items` and `customers` as tables in which to look ids up.
    item_table : ItemTable or None
        Names and attributes, in an order of its own. It may hold unsold items, and lack sold ones.
    stores, store_codes : Ids and numpy.ndarray, or None
        The stores that the orders name, and each basket's place among them, or −1 for none.

    Examples
    --------
    >>> import fastrec as fr
    >>> orders = {"customer": ["ann", "ann", "bob"], "item": ["tea", "jam", "tea"]}
    >>> baskets = fr.read(orders)
    >>> len(baskets), baskets.n_customers, baskets.n_items
    (2, 2, 2)
    """

    offsets: np.ndarray
    item_codes: np.ndarray
    counts: np.ndarray
    customer_codes: np.ndarray
    item_ids: Ids
    customer_ids: Ids
    basket_ids: np.ndarray
    times: np.ndarray | None = None
    names: np.ndarray | None = None
    report: Report = field(default_factory=Report)
    item_table: ItemTable | None = None
    stores: Ids | None = None
    store_codes: np.ndarray | None = None

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            if isinstance(value, np.ndarray):
                view = value.view()
                view.setflags(write=False)
                object.__setattr__(self, name, view)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def items(self) -> np.ndarray:
        """The ids of the items that occur, as a read-only array.

        Numbers come first, by value, and then text. A model has its own, most popular first.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.read([["tea", "jam"], ["tea"]]).items.tolist()
        ['jam', 'tea']
        """
        return self.item_ids.values

    @property
    def customers(self) -> np.ndarray:
        """The ids of the customers that occur, as a read-only array. A guest has none.

        Examples
        --------
        >>> import fastrec as fr
        >>> orders = {"order_id": [1, 2], "customer": ["ann", None], "item": ["tea", "jam"]}
        >>> fr.read(orders).customers.tolist()
        ['ann']
        """
        return self.customer_ids.values

    @property
    def n_customers(self) -> int:
        """The number of customers. Guests are not counted.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.read({"customer": ["ann", "ann"], "item": ["tea", "jam"]}).n_customers
        1
        """
        return len(self.customer_ids)

    @property
    def n_items(self) -> int:
        """The number of distinct items.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.read([["tea", "jam"], ["tea"]]).n_items
        2
        """
        return len(self.item_ids)

    @property
    def n_lines(self) -> int:
        """The number of order lines in all the baskets, whatever their quantities.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.read([["tea", "jam"], ["tea"]]).n_lines
        3
        """
        return int(self.counts.sum(dtype=np.int64))

    @property
    def sizes(self) -> np.ndarray:
        """The number of distinct items in each basket, as an array.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.read([["tea", "jam"], ["tea", "tea"]]).sizes.tolist()
        [2, 1]
        """
        return np.diff(self.offsets)

    def take(self, which: slice | Sequence[int] | np.ndarray) -> Baskets:
        """Take some of the baskets by their places.

        Parameters
        ----------
        which : slice, mask or positions
            The baskets to take. Positions are taken in the order given.

        Returns
        -------
        Baskets
            Those baskets.

        Examples
        --------
        >>> import fastrec as fr
        >>> baskets = fr.read([["tea", "jam"], ["milk"], ["tea"]])
        >>> baskets.take(baskets.sizes == 1).items.tolist()
        ['milk', 'tea']
        """
        if not isinstance(which, slice):
            which = np.asarray(which) if len(which) else slice(0)
        try:
            rows = np.arange(len(self))[which]
        except IndexError as error:
            raise ValueError(f"cannot take these from {len(self):,} baskets: {error}") from None
        offsets, (items, counts) = gather_rows(self.offsets, rows, self.item_codes, self.counts)
        return self._derive(rows, offsets, items, counts)

    def split(self, test_size: float = 0.2, at: Moment | None = None) -> tuple[Baskets, Baskets]:
        """Split into earlier baskets to train on and later ones to test on.

        Parameters
        ----------
        test_size : float or int, default 0.2
            The share of the baskets to test on, or their number.
        at : str, date or datetime, optional
            Test instead on the baskets from this moment on, such as ``"2011-11-01"``.

        Returns
        -------
        train, test : Baskets
            The two parts. If either would be empty, that is an error.

        Examples
        --------
        >>> import fastrec as fr
        >>> baskets = fr.datasets.synthetic(customers=100, items=40, lines=3000)
        >>> train, test = baskets.split(0.2)
        >>> len(train), len(test)
        (400, 100)
        >>> train, test = baskets.split(at="2024-12-01")
        """
        if at is not None:
            in_test = self._known_times("at") >= _moment(at, "at")
        elif isinstance(test_size, Integral) and test_size >= 1:
            in_test = np.arange(len(self), 0, -1) <= test_size
        elif isinstance(test_size, Real) and 0 < test_size < 1:
            in_test = np.arange(len(self), 0, -1) <= round(test_size * len(self))
        else:
            problem = f"must be a share between 0 and 1 or a count, not {test_size!r}"
            raise OptionError("test_size", problem)
        if in_test.all() or not in_test.any():
            setting = option("test_size", test_size) if at is None else option("at", at)
            raise ValueError(
                f"{setting} leaves nothing to {'train' if in_test.all() else 'test'} on: "
                f"there are {len(self):,} baskets{self._period()}"
            )
        return self.take(~in_test), self.take(in_test)

    def filter(
        self,
        *,
        items: Iterable[Id] | None = None,
        drop_items: Iterable[Id] | None = None,
        customers: Iterable[Id] | None = None,
        drop_customers: Iterable[Id] | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        min_item_buyers: int = 1,
        min_basket_size: int = 1,
        max_basket_size: int | None = None,
        min_customer_baskets: int = 1,
    ) -> Baskets:
        """Keep the baskets and items that pass each test.

        The tests are applied once, in the order below. An item that is left out by its id or for
        its few buyers leaves the table of products too.

        Parameters
        ----------
        items : iterable of ids, optional
            The only items to keep.
        drop_items : iterable of ids, optional
            Items to leave out. An id that is not in the data gets a warning.
        customers : iterable of ids, optional
            The only customers to keep. Guests go too.
        drop_customers : iterable of ids, optional
            People to leave out, with all that is known of an item that nobody else bought. An id
            that matches nobody is an error. To erase someone, give this to `fastrec.read` instead:
            by now their lines have had a say in the names and prices of other items.
        since, until : str, date or datetime, optional
            The first and the last moment to keep. A date covers its whole day.
        min_item_buyers : int, default 1
            Leave out items with fewer buyers. Each guest's basket is a buyer.
        min_basket_size, max_basket_size : int, optional
            Leave out baskets with fewer or more distinct items.
        min_customer_baskets : int, default 1
            Leave out customers with fewer baskets. A guest has one.

        Returns
        -------
        Baskets
            What is left, which may be nothing.

        Examples
        --------
        >>> import fastrec as fr
        >>> baskets = fr.read([["tea", "jam", "POST"], ["milk", "POST"]])
        >>> baskets.filter(drop_items=["POST"], min_basket_size=2).items.tolist()
        ['jam', 'tea']
        """
        check_whole("min_item_buyers", min_item_buyers, 0, _MAX_COUNT)
        check_whole("min_basket_size", min_basket_size, 0, _MAX_COUNT)
        check_whole("min_customer_baskets", min_customer_baskets, 0, _MAX_COUNT)
        known = known_items(self).ids
        unwanted = np.zeros(len(known), dtype=bool)
        if items is not None:
            unwanted |= ~known.mask(items)
        if drop_items is not None:
            unwanted |= items_to_drop(known, drop_items)
        keep = np.ones(len(self), dtype=bool)
        if drop_customers is not None:
            keep &= ~baskets_to_drop(self, drop_customers)
            unwanted |= known.mask(self._items_only_in(~keep))
        if customers is not None:
            keep &= np.append(self.customer_ids.mask(customers), False)[self.customer_codes]
        if since is not None:
            keep &= self._known_times("since") >= _moment(since, "since")
        if until is not None:
            last = _moment(until, "until")
            unit, _ = np.datetime_data(last.dtype)  # a month, a day or a second, say
            one_more = np.array(1, f"m8[{unit}]")
            keep &= self._known_times("until") < last + one_more

        result = self._where(keep)._without(known.take(unwanted))
        if min_item_buyers > 1:
            result = result._without(result.item_ids.take(result._buyers() < min_item_buyers))
        keep = result.sizes >= min_basket_size
        if max_basket_size is not None:
            check_whole("max_basket_size", max_basket_size, 0, _MAX_COUNT)
            keep &= result.sizes <= max_basket_size
        if min_customer_baskets > 1:
            visits = np.bincount(result.customer_codes[keep] + 1, minlength=result.n_customers + 1)
            visits[0] = 1
            keep &= visits[result.customer_codes + 1] >= min_customer_baskets
        return result._where(keep)

    def to_frame(self) -> pd.DataFrame:
        """Give the purchases as a frame, which `fastrec.read` takes back.

        Returns
        -------
        pandas.DataFrame
            A row for each item of each basket: ``basket``, ``customer``, ``item``, ``time``, and
            ``count``, the number of lines.

        Examples
        --------
        >>> import fastrec as fr
        >>> orders = {"order_id": [7, 7], "item": ["tea", "tea"], "date": ["2024-03-01"] * 2}
        >>> fr.read(orders).to_frame()[["basket", "item", "time", "count"]]
           basket item       time  count
        0       7  tea 2024-03-01      2
        """
        import pandas as pd

        rows = np.repeat(np.arange(len(self)), self.sizes)
        customers = pd.Series(self.customers)
        if customers.dtype == np.int64 and (self.customer_codes < 0).any():
            customers = customers.astype("Int64")  # NaN would turn long ids into inexact floats
        return pd.DataFrame(
            {
                "basket": self.basket_ids[rows],
                "customer": customers.array.take(self.customer_codes[rows], allow_fill=True),
                "item": self.items[self.item_codes],
                "time": np.datetime64("NaT", "s") if self.times is None else self.times[rows],
                "count": self.counts,
            }
        )

    def _derive(
        self, rows: np.ndarray, offsets: np.ndarray, item_codes: np.ndarray, counts: np.ndarray
    ) -> Baskets:
        item_codes, sold = compact(item_codes, self.n_items)
        customer_codes, seen = compact(self.customer_codes[rows], self.n_customers)
        stores, store_codes = self.stores, self.store_codes
        if stores is not None and store_codes is not None:
            store_codes, visited = compact(store_codes[rows], len(stores))
            stores = stores.take(visited)
        return replace(
            self,
            offsets=offsets,
            item_codes=item_codes,
            counts=counts,
            customer_codes=customer_codes,
            item_ids=self.item_ids.take(sold),
            customer_ids=self.customer_ids.take(seen),
            basket_ids=self.basket_ids[rows],
            times=None if self.times is None else self.times[rows],
            names=None if self.names is None else self.names[sold],
            stores=stores,
            store_codes=store_codes,
        )

    def _where(self, keep: np.ndarray) -> Baskets:
        return self if keep.all() else self.take(keep)

    def _without(self, items: Ids) -> Baskets:
        """Left in the item table, these items would pass for unsold ones, and might be offered."""
        if not len(items):
            return self
        keep = ~self.item_ids.mask(items)[self.item_codes]
        sizes = np.add.reduceat(keep, self.offsets[:-1], dtype=np.int32)
        rows = np.flatnonzero(sizes)
        result = self._derive(
            rows, offsets_from(sizes[rows]), self.item_codes[keep], self.counts[keep]
        )
        if (table := self.item_table) is not None:
            table = table.where(~table.ids.mask(items))
        return replace(result, item_table=table)

    def _items_only_in(self, chosen: np.ndarray) -> Ids:
        """The items that are in no basket outside a mask."""
        elsewhere = self.item_codes[np.repeat(~chosen, self.sizes)]
        return self.item_ids.take(np.bincount(elsewhere, minlength=self.n_items) == 0)

    def _buyers(self) -> np.ndarray:
        own_row = self.n_customers + np.arange(len(self), dtype=np.int32)
        buyer = np.where(self.customer_codes < 0, own_row, self.customer_codes)
        n_rows = self.n_customers + len(self)
        offsets, _, _ = group_pairs(
            self.item_codes, np.repeat(buyer, self.sizes), self.n_items, n_rows
        )
        return np.diff(offsets)

    def _known_times(self, name: str) -> np.ndarray:
        if self.times is None:
            raise OptionError(name, "needs times, and these baskets were read without any")
        return self.times

    def _period(self) -> str:
        if self.times is None or not len(self):
            return ""
        return f", from {self.times.min().astype('M8[D]')} to {self.times.max().astype('M8[D]')}"

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Baskets, tuple(getattr(self, each.name) for each in fields(self))

    def __repr__(self) -> str:
        guests = int((self.customer_codes < 0).sum())
        head = (
            f"Baskets: {counted(len(self), 'basket')}{f' ({guests:,} by guests)' * bool(guests)}, "
            f"{counted(self.n_customers, 'customer')}, {counted(self.n_items, 'item')}"
            f"{self._period()}"
        )
        return "\n  ".join([head, *str(self.report).splitlines()])


def known_items(baskets: Baskets) -> ItemTable:
    """The sold items, by their codes, and then the item table's unsold ones."""
    sold = ItemTable(baskets.item_ids, baskets.names)
    return sold if baskets.item_table is None else baskets.item_table.starting_with(sold)


def baskets_to_drop(baskets: Baskets, customers: Id | Iterable[Id]) -> np.ndarray:
    """A mask of these customers' baskets."""
    dropped = customers_to_drop(baskets.customer_ids, customers)
    return np.append(dropped, False)[baskets.customer_codes]


def items_to_drop(items: Ids, chosen: Iterable[Id]) -> np.ndarray:
    """A mask over `items`. A mistyped id would leave its item in, so unknown ones get a warning."""
    chosen = [*one_or_more(chosen)]
    if unknown := [each for each in chosen if each not in items]:
        problem = f"lists ids that are not in the data: {unknown[:5]}"
        warnings.warn(f"{option('drop_items')} {problem}", stacklevel=3)
    return items.mask(chosen)


def _moment(value: Moment, name: str) -> np.datetime64:
    """A date or time, in the precision it was given in. One with a time zone becomes UTC."""
    try:
        moment = value
        if isinstance(value, str):
            dated = re.fullmatch(r"\d{4}(-\d\d){0,2}", value)
            moment = np.datetime64(value) if dated else datetime.datetime.fromisoformat(value)
        if isinstance(moment, datetime.datetime) and moment.tzinfo is not None:
            moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
        if isinstance(moment, datetime.date | np.datetime64):
            result = np.datetime64(moment)
            if not np.isnat(result):
                return result.astype("M8[s]") if result.dtype == "M8[ns]" else result
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"{option(name, value)} is not a date: write it year first, as in '2011-11-01'"
    )
