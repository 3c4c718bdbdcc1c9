"""Rows that hold a whole basket, as a list, as joined text or over numbered columns."""

from __future__ import annotations

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.grouping import gather_rows
from fastrec.data.limits import check_lines
from fastrec.data.reading.choice import Candidates
from fastrec.data.reading.column import Column
from fastrec.data.reading.headers import names_a_list
from fastrec.data.reading.table import Table
from fastrec.data.reading.typed import is_list, list_sizes
from fastrec.engine.sparse import offsets_from

_BRACKETED = r"\[.*\]|\{.*\}"
_LIST_ENTRY = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,'"][^,]*)""")


@dataclass
class Loaded:
    found: dict[str, list[tuple[int, str, Column]]]  # role -> (rank, name, column)
    length: int
    rows: np.ndarray | None  # the table's row behind each line, if they differ


def one_item_a_line(
    table: Table, found: Candidates, arrays: dict[int, Any], separator: str | None
) -> Loaded:
    """Encode the loaded arrays, which are used up, giving each item of a row its own line."""
    n_rows = len(next(iter(arrays.values())))
    sizes = {at: list_sizes(array) for at, array in arrays.items() if is_list(array)}

    def encode(at: int) -> Column:
        array = arrays.pop(at)
        return Column.of(pc.list_flatten(array) if at in sizes else array)

    positions = list(arrays)
    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
        columns = dict(zip(positions, pool.map(encode, positions), strict=True))

    item = found["item"][0][1] if "item" in found else None
    if numbered := [at for _, at in found.pop("numbered", [])]:
        item, stacked = numbered[0], Column.concat([columns.pop(at) for at in numbered])
        by_row = stacked.codes.reshape(len(numbered), n_rows).T.ravel()
        columns[item], sizes[item] = Column(by_row, stacked.values), np.full(n_rows, len(numbered))
        found["item"] = [(0, item)]
    elif item is not None and item not in sizes:
        basket = columns[found["basket"][0][1]] if "basket" in found else None
        if lists := _split(columns[item], table.header[item], basket, separator):
            columns[item], sizes[item] = lists
            table.notes.append(f"{table.header[item]!r} lists several items on a line")

    rows = None
    if item in sizes:
        aligned = {at for at in sizes if np.array_equal(sizes[at], sizes[item])}
        rows, entries = _entries(sizes[item], [columns[at] for at in aligned])
        for at in aligned:
            columns[at] = Column(np.append(columns[at].codes, np.int32(-1)), columns[at].values)
        columns = {
            at: column.take(entries if at in sizes else rows)
            for at, column in columns.items()
            if at in aligned or at not in sizes
        }
        for role in {"item", "name", "quantity"} & set(found):
            found[role] = [each for each in found[role] if each[1] in aligned]
    else:
        columns = {at: column for at, column in columns.items() if at not in sizes}
        if "count" in found:
            rows = _repeats(columns.pop(found.pop("count")[0][1]), table.name)
            columns = (
                {at: column.take(rows) for at, column in columns.items()}
                if len(rows) > n_rows
                else columns
            )

    named = {
        role: [(rank, table.header[at], columns[at]) for rank, at in each if at in columns]
        for role, each in found.items()
    }
    if item in sizes and rows is not None and not named.get("basket"):
        said = np.logical_or.reduce([column.filled for column in columns.values()])
        named["basket"] = [(0, "", Column(np.where(said, rows, -1), pa.array(np.arange(n_rows))))]
    return Loaded(named, n_rows if rows is None else len(rows), rows)


def _entries(sizes: np.ndarray, columns: list[Column]) -> tuple[np.ndarray, np.ndarray]:
    """The row and the position of each entry that is not blank. An empty row gets the entry -1."""
    entries = np.flatnonzero(np.logical_or.reduce([column.filled for column in columns]))
    rows = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[entries]
    empty = np.flatnonzero(np.bincount(rows, minlength=len(sizes)) == 0)
    before = np.searchsorted(rows, empty)
    return np.insert(rows, before, empty), np.insert(entries, before, -1)


def _split(
    column: Column, name: str, basket: Column | None, separator: str | None
) -> tuple[Column, np.ndarray] | None:
    """The items in cells such as "milk, bread" or "['milk', 'bread']", and how many each has."""
    if not column.is_text or not len(column.values):
        return None
    if separator:
        lists = pc.split_pattern(column.values, separator)
    elif not names_a_list(name):
        return None
    elif column.matches(_BRACKETED).all():
        entries = [_LIST_ENTRY.findall(cell[1:-1]) for cell in column.values.to_pylist()]
        lists = pa.array([[*map("".join, each)] for each in entries], pa.list_(pa.string()))
    else:
        if basket is not None and np.count_nonzero(basket.filled) > len(basket.values):
            return None  # orders span lines, so a comma is part of a name
        marks = [mark for mark in "|;," if column.matches(f".*[{mark}].*").any()]
        if not marks:
            return None
        lists = pc.split_pattern(column.values, marks[0])
        if (
            basket is None
            and len(pc.unique(pc.utf8_trim_whitespace(lists.flatten())))
            == len(lists.flatten())
            > 20
        ):
            return None  # no part ever recurs, so these are names too
    items = Column.of(lists.flatten())
    offsets = offsets_from(np.append(list_sizes(lists), 1))
    cells = np.where(column.filled, column.codes, len(lists))
    offsets, (codes,) = gather_rows(offsets, cells, np.append(items.codes, np.int32(-1)))
    return Column(codes, items.values), np.diff(offsets)


def _repeats(counts: Column, source: str) -> np.ndarray:
    """Each row as often as `Baskets.to_frame` counted it."""
    if not counts.matches(r"[1-9]\d{0,8}").all():
        raise ValueError(f"{source}: the column 'count' must hold whole numbers from 1 up")
    times = counts.spread(counts.values.cast(pa.int64()).to_numpy(), 1)
    check_lines(int(times.sum()), source)
    return np.repeat(np.arange(len(counts), dtype=np.int32), times)
