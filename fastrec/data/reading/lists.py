"""Rows that hold a whole basket: as a list, as joined text or across the columns."""

import ast
import json
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.grouping import gather_rows
from fastrec.data.ids import id_text
from fastrec.data.limits import check_lines
from fastrec.data.reading.choice import Positions, names_a_list
from fastrec.data.reading.column import Column, is_list, list_sizes, matches
from fastrec.data.reading.table import SourceTable
from fastrec.data.reading.words import any_of, roles_of
from fastrec.engine import threads
from fastrec.engine.sparse import offsets_from

BRACKETED = r"""\[.*\]|\{.*\}|\(['"].*\)"""

_LIST_ENTRY = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,'"][^,]*)""")
_RECORD = r"(?s)[\w ]+:[^|]*\|.*"


class Candidate(NamedTuple):
    rank: int
    name: str
    column: Column


Candidates = dict[str, list[Candidate]]  # for each role, the surest first


def one_item_a_line(
    table: SourceTable, found: Positions, arrays: dict[int, pa.ChunkedArray], separator: str | None
) -> tuple[Candidates, np.ndarray | None]:
    """The encoded arrays, which are used up, and the row behind each line if rows hold several."""
    found, n_rows = dict(found), len(next(iter(arrays.values())))
    sizes = {at: list_sizes(array) for at, array in arrays.items() if is_list(array)}

    positions, header = list(arrays), list(table.header)

    def encode(start: int, stop: int) -> Column:
        array = arrays.pop(at := positions[start])
        return Column.of(pc.list_flatten(array) if at in sizes else array)

    encoded = threads.run(encode, range(len(positions) + 1), min(threads.thread_count(None), 4))
    columns = dict(zip(positions, encoded, strict=True))

    for _, at in found.get("ticked", []):
        ticked = columns[at].where(columns[at].matches(rf"{any_of('yes')}|0*[1-9]\d*(\.\d+)?"))
        columns[at] = Column(ticked.astype(np.int32) - 1, pa.array([header[at]]))
    item = found["item"][0][1] if "item" in found else None
    if across := [at for _, at in found.pop("numbered", []) + found.pop("ticked", [])]:
        item, stacked = across[0], Column.concat([columns.pop(at) for at in across])
        by_row = stacked.codes.reshape(len(across), n_rows).T.ravel()
        columns[item], sizes[item] = Column(by_row, stacked.values), np.full(n_rows, len(across))
        found["item"], header[item] = [(0, item)], f"{header[item]} ... {header[across[-1]]}"
    elif item is not None and item not in sizes:
        basket = columns[found["basket"][0][1]] if "basket" in found else None
        if lists := _split(columns[item], header[item], basket, separator):
            columns[item], sizes[item] = lists
            table.notes.append(f"{header[item]!r} lists several items on a line")

    rows = None
    if item in sizes:
        aligned = {at for at in sizes if np.array_equal(sizes[at], sizes[item])}
        rows, entries = _entries(sizes[item], [columns[at] for at in aligned])
        columns = {
            at: (column.rows(entries).take(slice(None)) if at in sizes else column.take(rows))
            for at, column in columns.items()
            if at in aligned or at not in sizes
        }
        money = found.get("amount", []) + found.get("price", [])
        found["total"] = [each for each in money if each[1] not in aligned]  # of the whole basket
        for role in {"item", "name", "quantity", "amount", "price", "attribute"} & set(found):
            found[role] = [each for each in found[role] if each[1] in aligned]
    else:
        columns = {at: column for at, column in columns.items() if at not in sizes}
        if "count" in found:
            rows = _repeats(columns.pop(found.pop("count")[0][1]), table.name)
            columns = {at: column.take(rows) for at, column in columns.items()}

    named = {
        role: [Candidate(rank, header[at], columns[at]) for rank, at in each if at in columns]
        for role, each in found.items()
    }
    if item in sizes and rows is not None and not named.get("basket"):
        said = np.logical_or.reduce([column.filled for column in columns.values()])
        numbers = Column(np.where(said, rows, -1), pa.array(np.arange(n_rows)))
        named["basket"] = [Candidate(0, "", numbers)]
    return named | (_unpacked(named["item"][0]) if named.get("item") else {}), rows


def _entries(sizes: np.ndarray, columns: list[Column]) -> tuple[np.ndarray, np.ndarray]:
    """The row and the position of each entry that is not blank. An empty row gets the entry -1."""
    entries = np.flatnonzero(np.logical_or.reduce([column.filled for column in columns]))
    rows = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[entries]
    empty = np.flatnonzero(np.bincount(rows, minlength=len(sizes)) == 0)
    before = np.searchsorted(rows, empty)
    return np.insert(rows, before, empty), np.insert(entries, before, -1)


def entries_of(cell: str) -> list[str]:
    """The entries of text such as "['tea', 'jam']" or "{'tea': 2}". Records come out packed."""
    if not re.fullmatch(BRACKETED, cell, re.DOTALL):
        return [cell]
    for parse in (json.loads, ast.literal_eval) if ":" in cell or "\\" in cell else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(cell)
            is_record = isinstance(value, dict) and any("item" in roles_of(str(k)) for k in value)
            entries = [value] if is_record else value
            return [_packed(each) if isinstance(each, dict) else str(each) for each in entries]
    return [*map("".join, _LIST_ENTRY.findall(cell[1:-1]))]


def _packed(record: dict[str, object]) -> str:
    return "".join(f"{field}:{id_text(value) or ''}|" for field, value in record.items())


def _unpacked(item: Candidate) -> Candidates:
    """The fields of items that are written as records, such as name:Tea|sku:T1|quantity:2."""
    column, found = item.column, Candidates()
    if not matches(column.values[:1].cast(pa.string()), _RECORD).any():
        return found
    cells = column.values.to_pylist()
    records = [dict(field.partition(":")[::2] for field in cell.split("|")) for cell in cells]
    for field in dict.fromkeys(name for record in records for name in record):
        roles = roles_of(f"items.{field}")
        for role in roles.keys() & {"item", "name", "quantity"}:
            values = Column.of(pa.array([each.get(field) for each in records], pa.string()))
            lines = Column(column.spread(values.codes, -1), values.values)
            found.setdefault(role, []).append(Candidate(roles[role], field, lines))
    return {role: sorted(each, key=lambda one: one.rank) for role, each in found.items()}


def _split(
    column: Column, name: str, basket: Column | None, separator: str | None
) -> tuple[Column, np.ndarray] | None:
    """The items in cells such as "milk, bread" or "['milk', 'bread']", and how many each has."""
    if not column.is_text or not len(column.values):
        return None
    if separator:
        lists = pc.split_pattern(column.values, separator)
    elif column.values[0].as_py()[0] in "[{(" and column.matches(BRACKETED).mean() > 0.5:
        lists = pa.array([*map(entries_of, column.values.to_pylist())], pa.list_(pa.string()))
    elif not names_a_list(name):
        return None
    elif basket is not None and np.count_nonzero(basket.filled) > len(basket.values):
        return None  # orders span lines, so a comma is part of a name
    else:
        marks = ";" if column.matches(_RECORD).all() else "|;,"
        if not (mark := next((m for m in marks if column.matches(f".*[{m}].*").any()), None)):
            return None
        lists = pc.split_pattern(column.values, mark)
        parts = pc.utf8_trim_whitespace(lists.flatten())
        if basket is None and len(pc.unique(parts)) == len(parts) > 20:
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
