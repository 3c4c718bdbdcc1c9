"""Loading tables: those with one header as one part, with their orders' own table joined on."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.grouping import compact
from fastrec.data.reading.choice import MARKS, candidates, kind_of, refusal
from fastrec.data.reading.identifiers import cleaned_ids
from fastrec.data.reading.lists import Candidates, one_item_a_line
from fastrec.data.reading.options import Options, named_columns
from fastrec.data.reading.table import SourceTable, listing, naming_errors
from fastrec.data.reading.words import VALUES, key, positions_named
from fastrec.engine import threads
from fastrec.engine.sparse import offsets_from

_OF_THE_ORDER = ("customer", "time", "clock", "store", "till", "visit")


@dataclass
class Part:
    tables: list[SourceTable]
    found: Candidates
    row_offsets: np.ndarray  # of each table
    rows: np.ndarray | None  # the row behind each line, if they differ

    @property
    def sizes(self) -> np.ndarray:
        """Each table's number of lines."""
        if self.rows is None:
            return np.diff(self.row_offsets)
        return np.diff(np.searchsorted(self.rows, self.row_offsets.astype(self.rows.dtype)))

    def place(self, line: int) -> str:
        row = line if self.rows is None else int(self.rows[line])
        at = int(np.searchsorted(self.row_offsets, row, side="right")) - 1
        return f"{self.tables[at].name}, {self.tables[at].place(row - int(self.row_offsets[at]))}"


def load_parts(
    tables: list[SourceTable], options: Options, carts: bool, notes: list[str]
) -> tuple[list[Part], list[SourceTable]]:
    """The tables of lines, loaded, and the tables of products, customers and so on beside them."""
    groups = [list(group) for _, group in groupby(tables, lambda table: table.header)]
    kinds = [kind_of(_sampled(group), options) for group in groups]
    if carts or "lines" not in kinds:
        kinds = ["lines"] * len(groups)
    of_kind: dict[str, list[SourceTable]] = defaultdict(list)
    for kind, group in zip(kinds, groups, strict=True):
        of_kind[kind] += group
    lines, orders = of_kind["lines"], of_kind["orders"]
    named, headers = named_columns(options), [table.header for table in orders]
    of_orders = {role for role in named if any(positions_named(named[role], h) for h in headers)}
    parts = list(_load(lines, options, of_orders, carts, "item"))
    for part in _load(orders, options, set(named), False, "basket"):
        matched = [_join(each, part) for each in parts if each.found.get("basket")]
        names = titles(part.tables)
        if not any(each.any() for each in matched):
            raise ValueError(f"{names} has no items, and none of the other tables' order numbers")
        idle = np.count_nonzero(~np.logical_or.reduce(matched))
        notes.append(f"{names} is joined on by order number; {idle:,} of its rows are not used")
    return parts, of_kind["other"]


def titles(tables: list[SourceTable]) -> str:
    return listing((table.name.rpartition("/")[2] for table in tables), 10)


def _sampled(group: list[SourceTable]) -> SourceTable:
    return next((table for table in group if table.head), group[0])


def _load(
    tables: list[SourceTable], options: Options, optional: set[str], carts: bool, need: str
) -> Iterator[Part]:
    """A table may lack the named columns for the roles in `optional`."""
    for header, alike in groupby(tables, lambda table: table.header):
        group, named = list(alike), named_columns(options)
        absent = {role: None for role in optional if not positions_named(named[role], header)}
        own = cast(Options, {**options, **absent})
        if carts and own.get("quantity") is None:
            own["quantity"] = next((name for name in header if key(name) in VALUES["stock"]), None)
        found = candidates(first := _sampled(group), own)
        names_shoppers = carts and "customer" in found
        if not ({need, "numbered", "ticked"} & found.keys() or names_shoppers):
            raise refusal(first, own, need)
        if carts:
            found.pop("attribute", None)
        positions = sorted({at for columns in found.values() for _, at in columns})
        loaded = [p for p in zip(group, _arrays(group, positions), strict=True) if len(p[1][0])]
        for _, same in groupby(loaded, lambda each: [array.type for array in each[1]]):
            stacked, columns = zip(*same, strict=True)
            offsets = offsets_from(np.array([len(each[0]) for each in columns]))
            arrays = {
                at: pa.chunked_array([chunk for each in columns for chunk in each[n].chunks])
                for n, at in enumerate(positions)
            }
            for each in columns:
                each.clear()
            with naming_errors(stacked[0].name):
                lines, rows = one_item_a_line(stacked[0], found, arrays, own.get("item_separator"))
            yield Part(list(stacked), lines, offsets, rows)


def _arrays(tables: list[SourceTable], at: list[int]) -> list[list[pa.ChunkedArray]]:
    if all(table.is_small for table in tables):
        with suppress(ValueError):  # raised again below: the first file's, in the caller's spelling
            return threads.run(lambda n, _: tables[n].arrays(at), range(len(tables) + 1), None)
    return [table.arrays(at) for table in tables]


def _join(lines: Part, orders: Part) -> np.ndarray:
    """Give lines the customer, time and status of their order. Returns the orders' rows used."""
    pairs = [(a, b) for a in lines.found["basket"] for b in orders.found["basket"]]
    pair = max(pairs, key=lambda pair: key(pair[0].name) == key(pair[1].name))
    ours, theirs = (cleaned_ids(each.column) for each in pair)
    order = pc.index_in(ours.text, theirs.text).fill_null(-1).to_numpy()
    last_row = np.full(len(theirs.values) + 1, -1)
    last_row[theirs.codes] = np.arange(len(theirs))
    rows = ours.spread(np.where(order < 0, -1, last_row[order]), -1)
    # A table of a few orders, such as the returns, does not date them.
    details = _OF_THE_ORDER if 2 * np.count_nonzero(rows >= 0) >= len(rows) else ()
    for role in orders.found.keys() & {*details, *MARKS}:
        joined = [each._replace(column=each.column.rows(rows)) for each in orders.found[role]]
        own = lines.found.get(role, [])
        own = [each for each in own if role in MARKS or each.rank != joined[0].rank]
        lines.found[role] = sorted(joined + own, key=lambda each: each.rank)
    return compact(rows, len(theirs))[1]
