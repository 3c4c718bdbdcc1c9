"""Finding a shop's table of products, reading it, and matching its ids to the orders'."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.attributes import attribute_of, blanked
from fastrec.data.grouping import first_of
from fastrec.data.ids import Ids, id_key
from fastrec.data.items import ItemTable
from fastrec.data.reading.choice import all_differ
from fastrec.data.reading.column import Column, is_list, list_sizes
from fastrec.data.reading.identifiers import cleaned_ids, in_natural_order
from fastrec.data.reading.lines import Lines
from fastrec.data.reading.names import as_names, descriptions
from fastrec.data.reading.sources import Opener
from fastrec.data.reading.table import SourceTable, column_error, listing
from fastrec.data.reading.words import TOTAL, is_a, key, roles_of, spellings
from fastrec.options import option

_LEAST_MATCHED = 0.05  # of the sold items
# A column's rank as the one with the ids, where the lowest is the surest. The usual names of items'
# ids rank from 0, and columns that only look like ids rank after the names.
_AS_IN_THE_ORDERS, _PLAIN_ID, _NAME = -1, 99, 100
_INDEX = "the index"
_ROW_NUMBERS = re.compile(r"|Unnamed: \d+|__index_level_\d+__")


@dataclass(frozen=True)
class ProductTable:
    """A shop's table of products, with the name of its file and of the column of ids."""

    items: ItemTable
    source: str
    id_column: str


def find_products(lines: Lines, sold: Ids, cleanup: ExitStack) -> ProductTable | None:
    """The table that the caller gave, or else one that lies beside the orders."""
    source, item_column = lines.options.get("products"), lines.chosen.get("item", "")
    if source is False or not len(sold):
        return None
    if source is not None:
        if isinstance(source, pd.DataFrame | pd.Series) and _may_hold_ids(source.index, sold):
            source = pd.DataFrame(source).assign(**{_INDEX: source.index})
        tables = Opener({"layout": "lines"}, cleanup).tables(source)
        tables = [table for table in tables if table.lists_products] or tables
        lines.beside = [each for each in lines.beside if each.name != tables[0].name]
        return _read(tables, sold, item_column)
    if lines.options.get("item") is not None and "item" not in roles_of(item_column):
        return None  # the items are categories or brands, which a table of products does not list
    groups = [list(group) for _, group in groupby(lines.beside, lambda table: table.header)]
    groups.sort(key=lambda group: (not group[0].lists_products, -len(group[0].header)))
    for group in groups:
        if group[0].lists_products:
            try:
                found = _read(group, sold, item_column)
            except ValueError as error:
                advice = f"To do without this table, give {option('products', False)}"
                raise ValueError(f"{error}. {advice}") from None
        else:  # it may as well list stock or reviews, so it is taken only if it fits
            found = None
            with suppress(ValueError):
                if any("item" in roles_of(name) for name in group[0].header):
                    found = _read(group, sold, item_column)
        if found:
            lines.beside = [table for table in lines.beside if table not in group]
            return found
    return None


def _may_hold_ids(index: pd.Index, sold: Ids) -> bool:
    """For an index with no name. 0, 1, 2, ... only counts the rows, unless it has every item."""
    counts_rows = index.equals(pd.RangeIndex(len(index)))
    return index.names == [None] and (not counts_rows or bool(sold.mask(index).all()))


def _read(tables: list[SourceTable], sold: Ids, item_column: str) -> ProductTable:
    first = tables[0]
    if (other := next((each for each in tables if each.header != first.header), None)) is not None:
        raise ValueError(f"{first.name} and {other.name} differ in columns: give one product table")
    loaded = [table.arrays(list(range(len(first.header)))) for table in tables]
    arrays: dict[str, list[pa.ChunkedArray]] = {}
    # A document such as {"products": [...]} is one record, whose fields are products.id and so on.
    wrapper = first.header[0].partition(".")[0] + "." if len(loaded[0][0]) == 1 else ""
    for at, name in enumerate(first.header):
        name = name.removeprefix(wrapper)
        arrays[f"{name} #{at + 1}" if name in arrays else name] = [each[at] for each in loaded]
    if not sum(len(each[0]) for each in loaded):
        raise ValueError(f"the product table {first.name} has a header but no rows")

    id_column, ids = _id_column(first, arrays, sold, item_column)
    codes, items = in_natural_order(ids)
    _check_match(first, id_column, items, sold)
    id_arrays = arrays.pop(id_column)
    columns = {
        name: blanked(Column.concat([*map(_beside, id_arrays, parts)]))
        for name, parts in arrays.items()
        if name != _INDEX and not _ROW_NUMBERS.fullmatch(name)
    }
    for name, column in _with_variants_filled(columns).items():
        columns[name] = _once_each(column, name, codes, items, first.name)
    columns = {name: column for name, column in columns.items() if len(column.values)}

    names = None
    if named := [n for n in columns if "name" in roles_of(n) and not columns[n].all_numbers]:
        # In a table of products, a description beside a name or title is a long text.
        column = columns.pop(min(named, key=lambda n: ("desc" in key(n), roles_of(n)["name"])))
        names = as_names(column)
    attributes = {name: attribute_of(name, column) for name, column in columns.items()}
    return ProductTable(ItemTable(items, names, attributes), first.name, id_column)


def _id_column(
    table: SourceTable, arrays: dict[str, list[pa.ChunkedArray]], sold: Ids, item_column: str
) -> tuple[str, Column]:
    """Of the columns that may hold ids, the surest of those that match the orders well."""

    def rank_of(name: str) -> int | None:
        roles, own = roles_of(name), key(name.rpartition(".")[2])
        if key(name) == key(item_column):
            return _AS_IN_THE_ORDERS
        if "item" in roles and "name" not in roles:
            return roles["item"]
        if own in spellings("ID|NUMBER|sku"):
            return _PLAIN_ID
        return _NAME if "name" in roles else None

    ranks = {name: rank for name in arrays if (rank := rank_of(name)) is not None}
    if unnamed := min(ranks.values(), default=_NAME) == _NAME:  # none is named as an id
        for at, name in enumerate(arrays):
            describes = is_a("attribute", name) or roles_of(name) or _ROW_NUMBERS.fullmatch(name)
            if not describes and (at == 0 or all_differ(table.sample(at))):
                ranks[name] = _NAME + 1 + at
        ranks = ranks or {next(iter(arrays)): 0}
    columns, matched, errors = {}, {}, []
    for name in sorted(ranks, key=ranks.__getitem__):
        try:
            columns[name] = _ids(table, name, arrays[name])
        except ValueError as error:
            errors.append(error)
        else:
            matched[name] = np.count_nonzero(columns[name].ids.codes(sold) >= 0)
    if errors and not any(matched.values()):
        raise errors[0]
    if not any(matched.values()):
        return min(columns.items(), key=lambda each: ranks[each[0]] == _NAME)
    enough = max(matched.values()) / (1 if unnamed else 2)
    return next(each for each in columns.items() if matched[each[0]] >= enough)


def _ids(table: SourceTable, name: str, parts: list[pa.ChunkedArray]) -> Column:
    column = Column.concat([*map(_beside, parts, parts)])
    column = column.without(column.matches(f"{TOTAL}|{re.escape(name)}"))  # footers and headers

    def refuse(wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            id = listing(column.values.filter(wrong)[:1])
            raise ValueError(f"{table.name}: the {name!r} {id} {problem}")

    return cleaned_ids(column, refuse, table.is_csv)


def _beside(ids: pa.ChunkedArray, array: pa.ChunkedArray) -> Column:
    """A value for each id. A record may list several ids, such as those of its variants."""
    sizes = list_sizes(ids) if is_list(ids) else None
    if is_list(array):
        if sizes is not None and np.array_equal(sizes, list_sizes(array)):
            return Column.of(pc.list_flatten(array))
        array = pc.binary_join(array.cast(pa.list_(pa.string())), ", ")  # such as tags
    column = Column.of(array)
    return column if sizes is None else Column(np.repeat(column.codes, sizes), column.values)


def _with_variants_filled(columns: dict[str, Column]) -> dict[str, Column]:
    """Shopify writes a product's title, vendor and type only on the first row of its handle."""
    filled = dict(columns)
    if handle := columns.get("Handle"):
        own = np.arange(len(handle))
        first = np.append(first_of(handle.codes, len(handle.values)), -1)[handle.codes]
        first = np.where(handle.filled, first, own)
        for name, column in columns.items():
            if not name.startswith("Variant") and not column.filled[first != own].any():
                filled[name] = column.rows(first)
    return filled


def _once_each(column: Column, name: str, codes: np.ndarray, items: Ids, source: str) -> Column:
    """The column with a row for each item. A blank disagrees with nothing."""
    offsets, values, _ = descriptions(codes, len(items), column.codes)
    if len(several := np.flatnonzero(np.diff(offsets) > 1)):
        texts = column.text.take(values[offsets[several[0]] :][:2]).to_pylist()
        raise ValueError(
            f"{source}: the product {listing(items.values[several[:1]])} is repeated with another "
            f"{name!r} ({listing(texts)}), as are {len(several) - 1:,} more: keep one row for each"
        )
    per_item = np.full(len(items), -1, np.int32)
    per_item[np.diff(offsets) > 0] = values
    return Column(per_item, column.values).take(slice(None))


def without_zeros(id: object) -> str:
    return (id_key(id) or "").lstrip("0")


def _without_case(id: object) -> str:
    return key(str(id))


def alike(ids: Ids, others: Ids, spelling: Callable[[object], str]) -> np.ndarray:
    """A mask of the ids that are among the others, once both are spelt more loosely."""
    if not (loose := set(map(spelling, others))):
        return np.zeros(len(ids), bool)
    return np.array([spelling(id) in loose for id in ids], bool)


def _check_match(table: SourceTable, id_column: str, listed: Ids, sold: Ids) -> None:
    matched = np.count_nonzero(listed.codes(sold) >= 0)
    if matched and (matched >= _LEAST_MATCHED * len(sold) or 2 * matched > len(listed)):
        return
    cause = "If it is the right table, name its column of ids as the orders do"
    if np.count_nonzero(alike(sold, listed, without_zeros)) > 2 * matched:
        cause = "One side has lost its leading zeros: save the ids as text"
    elif np.count_nonzero(alike(sold, listed, _without_case)) > 2 * matched:
        cause = "They differ in letter case or punctuation: write them alike"
    problem = (
        f"the product table has only {matched:,} of the {len(sold):,} sold items. Its "
        f"{id_column!r} has ids such as {listing(listed.values[:3])}, and the orders have "
        f"{listing(sold.values[:3])}. {cause}"
    )
    raise column_error(table.name, problem, [name for name in table.header if name != _INDEX])
