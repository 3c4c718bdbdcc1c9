"""A request's options as the lists and the mask that the search applies."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.data.ids import Id, Ids, as_list, id_key
from fastrec.engine.sparse import Csr, merge, stack, take_rows
from fastrec.options import OptionError, check_choice
from fastrec.serving.attributes import Quotas, quotas_of
from fastrec.serving.item_sets import CodedItems, ItemSet
from fastrec.serving.masks import mask_of
from fastrec.serving.request import ItemLists, Items, Request, SharedAndOwn

if TYPE_CHECKING:
    from fastrec.models.catalogue import Catalogue
    from fastrec.models.queries import Queries

REPEATS = ("allow", "exclude", "only")
# Shared candidates are scored as a list while they are this few, and this share of the items.
# Beyond that it is quicker to score everything under a mask.
_SHORT_LIST, _SHORT_SHARE = 2048, 0.25
_FEW_EXCLUDED = 256  # a longer prepared list is left out by the mask, and not item by item

Unknown = dict[Id, None]  # an ordered set


class ListsByQuery(NamedTuple):
    """Query q has the items of row `rows[q]` of the matrix, or none if that is −1."""

    matrix: Csr
    rows: np.ndarray


class Restrictions(NamedTuple):
    """What may be offered to each query: none of `excluded`, only what is in `only`, nothing
    whose `mask` is −∞, and no more of a kind than `quotas` allow."""

    excluded: tuple[ListsByQuery, ...] = ()
    only: ListsByQuery | None = None
    mask: np.ndarray | None = None
    quotas: Quotas | None = None

    def filter(self, queries: Queries, at: slice = slice(None)) -> native.Filter:
        """For the queries at some places of the request. It leaves out their carts too."""
        lists, only, mask, quotas = self
        excluded = [queries.carts()]
        for matrix, rows in lists:
            excluded.append(native.Lists(matrix, rows[at]))
        allowed = None if only is None else native.Lists(only.matrix, only.rows[at])
        return native.Filter(excluded, allowed, mask, quotas and native.Caps(*quotas))


UNRESTRICTED = Restrictions()


def restrictions_of(
    request: Request, catalogue: Catalogue, customers: np.ndarray, unknown: Unknown
) -> Restrictions:
    """`customers` has each query's customer's code. Ids that match nothing go to `unknown`."""
    count = len(customers)
    excluded: list[ListsByQuery] = []
    only: ListsByQuery | None = None
    # Long lists for all the queries, which become part of the mask.
    banned: CodedItems | None = None
    stocked: CodedItems | None = None
    listed: CodedItems | None = None
    if request.exclude is not None:
        shared, own = _split("exclude", request.exclude, request, catalogue, count, unknown)
        if own is not None:
            excluded.append(own)
        if isinstance(shared, ItemSet) and len(shared) > _FEW_EXCLUDED:
            banned = shared.coded(catalogue)
        elif shared is not None:
            excluded.append(_for_all(shared, catalogue, count, unknown))
    if request.candidates is not None:
        shared, only = _split("candidates", request.candidates, request, catalogue, count, unknown)
        if shared is not None:
            if only is not None:
                only = _with_shared(only, shared, catalogue, unknown)
            elif request.repeats != "only" and is_short(len(shared), catalogue):
                only = _for_all(shared, catalogue, count, unknown)
            elif isinstance(shared, ItemSet):
                stocked = shared.coded(catalogue)
            else:
                listed = CodedItems(shared, catalogue)
                unknown.update(dict.fromkeys(listed.unknown))
    if request.repeats != "allow":
        check_choice("repeats", request.repeats, REPEATS)
        bought = ListsByQuery(catalogue.history, customers)
        if request.repeats == "exclude":
            excluded.append(bought)
        else:
            only = bought if only is None else _in_both(bought, only)
    mask = mask_of(request, catalogue, stocked, banned)
    if listed is not None:  # seen once, so not worth a place in the cache
        mask = listed.only_these if mask is None else np.minimum(mask, listed.only_these)
    quotas = None if request.max_per is None else quotas_of(catalogue, request.max_per)
    return Restrictions(tuple(excluded), only, mask, quotas)


def is_short(length: int, catalogue: Catalogue) -> bool:
    """Whether so many candidates are quicker to score as a list than under a mask."""
    return length <= _SHORT_LIST and length <= _SHORT_SHARE * len(catalogue.popularity)


def _split(
    name: str,
    given: ItemLists,
    request: Request,
    catalogue: Catalogue,
    count: int,
    unknown: Unknown,
) -> tuple[list[Id] | ItemSet | None, ListsByQuery | None]:
    """The items that the option `name` gives to all `count` queries, and each query's own."""
    if isinstance(given, ItemSet):
        return given, None
    if isinstance(given, SharedAndOwn):
        own = _by_customer(name, given.own, request, catalogue, unknown)
        return given.shared, _distinct_lists(name, own, catalogue, unknown)
    if isinstance(given, Mapping):
        entries: list[Any] = _by_customer(name, given, request, catalogue, unknown)
    else:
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
    if count == 1 and isinstance(entries[0], ItemSet):
        return entries[0], None
    return None, _distinct_lists(name, entries, catalogue, unknown)


def _for_all(
    items: list[Id] | ItemSet, catalogue: Catalogue, count: int, unknown: Unknown
) -> ListsByQuery:
    if isinstance(items, ItemSet):
        return ListsByQuery(items.coded(catalogue).row, np.zeros(count, np.int32))
    return ListsByQuery(catalogue.coded([items], unknown)[0], np.zeros(count, np.int32))


def _distinct_lists(
    name: str, lists: list[Any], catalogue: Catalogue, unknown: Unknown
) -> ListsByQuery:
    """A list that is given many times, such as one store's stock, is coded and held once."""
    distinct = dict(zip(map(id, lists), lists, strict=True))
    if name == "candidates" and id(None) in distinct:
        raise OptionError(name, "has None for a list: give [] for nothing, or model.items for all")
    prepared = {key: each for key, each in distinct.items() if type(each) is ItemSet}
    for key in prepared:
        del distinct[key]
    matrix = catalogue.coded([*distinct.values()], unknown)[0]
    if prepared:
        matrix = stack([matrix, *(each.coded(catalogue).row for each in prepared.values())])
    row_of = dict(zip([*distinct, *prepared], range(matrix.height), strict=True))
    return ListsByQuery(matrix, np.fromiter(map(row_of.get, map(id, lists)), np.int32, len(lists)))


def _by_customer(
    name: str, lists: Mapping[Id, Items], request: Request, catalogue: Catalogue, unknown: Unknown
) -> list[Items]:
    """Each query's list. It is empty if the mapping lacks the customer; guests are under None."""
    if request.customers is None:
        raise OptionError(name, "has lists by customer or store, but the queries name no customers")
    asking = _identities(request.customers, catalogue.customers)
    wanted, keys = set(asking), [*lists]
    found: dict[int | str | None, Items] = {}
    for key, who, items in zip(
        keys, _identities(keys, catalogue.customers), lists.values(), strict=True
    ):
        if who in found:  # under another spelling
            found[who] = [*as_list(found[who]), *as_list(items)]
        elif who in wanted:
            found[who] = items
        elif isinstance(who, str):
            unknown[key] = None
    return [*map(found.get, asking, repeat(()))]


def _identities(customers: Any, known: Ids) -> list[int | str | None]:
    """Equal for two spellings of one customer: a code, a stranger's `id_key`, or a guest's None."""
    codes = known.codes(customers)
    identities = codes.tolist()
    for at in np.flatnonzero(codes < 0).tolist():
        identities[at] = id_key(customers[at])
    return identities


def _with_shared(
    own: ListsByQuery, shared: list[Id] | ItemSet, catalogue: Catalogue, unknown: Unknown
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
