"""A request's options as the lists and the mask that the search applies."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import compress, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.data.ids import Ids, as_list, id_key
from fastrec.engine.sparse import Csr, merge, take_rows
from fastrec.options import OptionError, check_choice, check_number
from fastrec.serving.request import Id, ItemLists, Request, SharedAndOwn

if TYPE_CHECKING:
    from fastrec.models.catalogue import Catalogue
    from fastrec.models.queries import Queries

REPEATS = ("allow", "exclude", "only")
# Shared candidates are scored as a list while they are this few, and this share of the items.
# Beyond that it is quicker to score everything under a mask.
_SHORT_LIST, _SHORT_SHARE = 2048, 0.25
_ALLOWED, _RULED_OUT = np.float32(np.inf), np.float32(-np.inf)

Unknown = dict[Id, None]  # an ordered set


class ListsByQuery(NamedTuple):
    """Query q has the items of row `rows[q]` of the matrix, or none if that is −1."""

    matrix: Csr
    rows: np.ndarray


class Restrictions(NamedTuple):
    """What may be offered to each query: none of `excluded`, only what is in `only`, and nothing
    whose `mask` is −∞."""

    excluded: tuple[ListsByQuery, ...] = ()
    only: ListsByQuery | None = None
    mask: np.ndarray | None = None

    def filter(self, queries: Queries, at: slice = slice(None)) -> native.Filter:
        """For the queries at some places of the request. It leaves out their carts too."""
        excluded, only = [queries.carts()], self.only
        for matrix, rows in self.excluded:
            excluded.append(native.Lists(matrix, rows[at]))
        allowed = None if only is None else native.Lists(only.matrix, only.rows[at])
        return native.Filter(excluded, allowed, self.mask)


UNRESTRICTED = Restrictions()


def restrictions_of(
    request: Request, catalogue: Catalogue, customers: np.ndarray, unknown: Unknown
) -> Restrictions:
    """`customers` has each query's customer's code. Ids that match nothing go to `unknown`."""
    width, count = len(catalogue.popularity), len(customers)
    excluded: list[ListsByQuery] = []
    only: ListsByQuery | None = None
    mask: np.ndarray | None = None
    if request.exclude is not None:
        shared, own = _split("exclude", request.exclude, request, catalogue, count, unknown)
        if own is not None:
            excluded.append(own)
        if shared is not None:
            excluded.append(_for_all(shared, catalogue, count, unknown))
    if request.candidates is not None:
        shared, only = _split("candidates", request.candidates, request, catalogue, count, unknown)
        if shared is not None:
            if only is not None:
                only = _with_shared(only, shared, catalogue, unknown)
            elif request.repeats != "only" and len(shared) <= min(
                _SHORT_LIST, _SHORT_SHARE * width
            ):
                only = _for_all(shared, catalogue, count, unknown)
            else:
                mask = _mask_of(shared, catalogue.items, unknown)
    if request.repeats != "allow":
        check_choice("repeats", request.repeats, REPEATS)
        bought = ListsByQuery(catalogue.history, customers)
        if request.repeats == "exclude":
            excluded.append(bought)
        else:
            only = bought if only is None else _in_both(bought, only)
    if (days := request.sold_within) is not None:
        check_number("sold_within", days, 0, 1e6)
        if (idle_days := catalogue.idle_days) is None:
            raise OptionError("sold_within", "needs times, and the model was fitted without any")
        mask = np.where(idle_days <= days, _ALLOWED if mask is None else mask, _RULED_OUT)
    return Restrictions(tuple(excluded), only, mask)


def _split(
    name: str,
    given: ItemLists,
    request: Request,
    catalogue: Catalogue,
    count: int,
    unknown: Unknown,
) -> tuple[list[Id] | None, ListsByQuery | None]:
    """The items that the option `name` gives to all `count` queries, and each query's own."""
    if isinstance(given, SharedAndOwn):
        return given.shared, _by_customer(name, given.own, request, catalogue, unknown)
    if isinstance(given, Mapping):
        return None, _by_customer(name, given, request, catalogue, unknown)
    entries = as_list(given)
    first = next((each for each in entries if each is not None), None)
    if not isinstance(first, Iterable) or isinstance(first, str | bytes):
        return entries, None
    if hasattr(given, "to_dict"):
        # A Series of lists could be meant by position or by its index, and a guess would leak.
        raise TypeError(
            f"for {name}, give a Series of lists as .to_dict() by customer or .tolist()"
        )
    if len(entries) != count:
        raise ValueError(f"got {count} baskets but {len(entries)} lists in {name}")
    return None, _distinct_lists(name, entries, catalogue, unknown)


def _for_all(items: list[Id], catalogue: Catalogue, count: int, unknown: Unknown) -> ListsByQuery:
    return ListsByQuery(catalogue.coded([items], unknown)[0], np.zeros(count, np.int32))


def _mask_of(items: list[Id], known: Ids, unknown: Unknown) -> np.ndarray:
    codes, mask = known.codes(items), np.full(len(known), _RULED_OUT)
    if len(found := codes[codes >= 0]) < len(codes):
        unknown.update(dict.fromkeys(compress(items, (codes < 0).tolist())))
    mask[found] = _ALLOWED
    return mask


def _distinct_lists(
    name: str, lists: list[Any], catalogue: Catalogue, unknown: Unknown
) -> ListsByQuery:
    """A list that is given many times, such as one store's stock, is coded once."""
    distinct = dict(zip(map(id, lists), lists, strict=True))
    if name == "candidates" and id(None) in distinct:
        raise OptionError(name, "has None for a list: give [] for nothing, or model.items for all")
    row_of = dict(zip(distinct, range(len(distinct)), strict=True))
    rows = np.fromiter(map(row_of.get, map(id, lists)), np.int32, len(lists))
    return ListsByQuery(catalogue.coded([*distinct.values()], unknown)[0], rows)


def _by_customer(
    name: str, lists: Mapping[Any, Any], request: Request, catalogue: Catalogue, unknown: Unknown
) -> ListsByQuery:
    """A customer whom the mapping lacks has an empty list, and the key None stands for guests."""
    if request.customers is None:
        raise OptionError(name, "has lists by customer, but the queries name no customers")
    asking = _identities(request.customers, catalogue.customers)
    wanted, keys = set(asking), [*lists]
    found: dict[int | str | None, Any] = {}
    for key, who, items in zip(
        keys, _identities(keys, catalogue.customers), lists.values(), strict=True
    ):
        if who in found:  # under another spelling
            found[who] = [*as_list(found[who]), *as_list(items)]
        elif who in wanted:
            found[who] = items
        elif isinstance(who, str):
            unknown[key] = None
    matrix, rows = _distinct_lists(name, [*found.values()], catalogue, unknown)
    row_of = dict(zip(found, rows.tolist(), strict=True))
    return ListsByQuery(
        matrix, np.fromiter(map(row_of.get, asking, repeat(-1)), np.int32, len(asking))
    )


def _identities(customers: Any, known: Ids) -> list[int | str | None]:
    """Equal for two spellings of one customer: a code, a stranger's `id_key`, or a guest's None."""
    codes = known.codes(customers)
    identities = codes.tolist()
    for at in np.flatnonzero(codes < 0).tolist():
        identities[at] = id_key(customers[at])
    return identities


def _with_shared(
    own: ListsByQuery, shared: list[Id], catalogue: Catalogue, unknown: Unknown
) -> ListsByQuery:
    width, height = own.matrix.width, own.matrix.height
    rows = np.arange(-1, height, dtype=np.int32)  # the first is for those with no list
    everyone = _for_all(shared, catalogue, len(rows), unknown)
    both = merge(native.Lists(own.matrix, rows), native.Lists(*everyone), width)
    return ListsByQuery(both, own.rows + 1)


def _in_both(short: ListsByQuery, long: ListsByQuery) -> ListsByQuery:
    """Each query's items that are in both its lists, in memory that grows with `short` alone."""
    items, width = take_rows(*short), long.matrix.width
    asked = long.rows[items.row_of_entries()].astype(np.int64) * width + items.columns
    held = long.matrix.row_of_entries().astype(np.int64) * width + long.matrix.columns
    found = held.searchsorted(asked, "right") > held.searchsorted(asked, "left")
    return ListsByQuery(items.where(found), np.arange(items.height, dtype=np.int32))
