"""Loading the chosen columns of one or more tables as a line per purchase."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from fastrec.data.limits import check_lines
from fastrec.data.reading.choice import candidates
from fastrec.data.reading.column import Column
from fastrec.data.reading.headers import ROLES, STOCK_KEYS, column_error, key
from fastrec.data.reading.identifiers import cleaned_ids
from fastrec.data.reading.lists import Loaded, one_item_a_line
from fastrec.data.reading.options import Options
from fastrec.data.reading.sources import Opener, naming_errors
from fastrec.data.reading.table import Table, listing
from fastrec.engine.sparse import offsets_from

_ID_ROLES = ("item", "basket", "customer")
_TOGETHER = ("status", "cancelled", "returned")  # every such column counts, not only the surest


class NoLinesError(ValueError):
    """A table that is well formed, and empty."""


@dataclass
class Lines:
    """The lines of all the tables, one table after another."""

    source: str
    header: list[str]
    file_offsets: np.ndarray
    place: Callable[[int], str]
    columns: dict[str, Column] = field(default_factory=dict)
    marks: list[tuple[str, Column]] = field(default_factory=list)
    chosen: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return int(self.file_offsets[-1])

    def leave_out(self, keep: np.ndarray, unwanted: np.ndarray, reason: str) -> None:
        """Clear `keep` where `unwanted`, and count those lines under `reason`."""
        if n := int(np.count_nonzero(unwanted & keep)):
            self.left_out[reason] = self.left_out.get(reason, 0) + n
            keep &= ~unwanted

    def error(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.place(int(line))}: {problem}")

    def clean_ids(self, keep: np.ndarray) -> None:
        for role in _ID_ROLES:
            if role in self.columns:
                self.columns[role] = cleaned_ids(self.columns[role], role, keep, self.error)


def load_lines(
    source: Any, options: Options, cleanup: ExitStack, carts: bool = False, prices: bool = False
) -> Lines:
    tables = Opener(options, cleanup, expect_baskets=carts).tables(source)
    loads = [_load(table, options, carts, prices) for table in tables]
    parts = [(table, load) for table, load in zip(tables, loads, strict=True) if load.length]
    names = tables[0].name if len(tables) == 1 else f"{tables[0].name} and {len(tables) - 1} more"
    if not parts:
        raise NoLinesError(f"{names} has a header but no lines")
    offsets = offsets_from(np.array([load.length for _, load in parts]))
    check_lines(int(offsets[-1]), names)
    origins = [(table, load.rows) for table, load in parts]

    def place(line: int) -> str:
        file = int(np.searchsorted(offsets, line, side="right")) - 1
        (table, rows), row = origins[file], line - int(offsets[file])
        return f"{table.name}, {table.place(row if rows is None else int(rows[row]))}"

    lines = Lines(names, tables[0].header, offsets, place)
    lines.notes += dict.fromkeys(note for table in tables for note in table.notes)
    for role in (*ROLES, "clock"):
        found = _across(parts, role)
        if role in _TOGETHER:
            lines.marks += [(role, column) for _, _, column in found]
            lines.chosen[role] = ", ".join(name for _, name, _ in found)
        elif choice := _choose(lines, role, found):
            lines.chosen[role], lines.columns[role] = choice
    lines.chosen = {role: name for role, name in lines.chosen.items() if name}
    pa.default_memory_pool().release_unused()
    return lines


def _load(table: Table, options: Options, carts: bool, prices: bool) -> Loaded:
    stock = [name for name in table.header if key(name) in STOCK_KEYS] if carts else []
    if stock and options.get("quantity") is None:
        options = {**options, "quantity": stock[0]}
    found = candidates(table, options, prices)
    if not {"item", "numbered", *(["customer"] if carts else [])} & set(found):
        problem = (
            "no column has a usual name for the item: name it with item=, or give "
            "layout='baskets' if each line lists a basket's items"
        )
        raise column_error(table.name, problem, table.header)
    positions = sorted({at for columns in found.values() for _, at in columns})
    with naming_errors(table.name):
        arrays = dict(zip(positions, table.load(positions), strict=True))
        return one_item_a_line(table, found, arrays, options.get("item_separator"))


def _across(parts: list[tuple[Table, Loaded]], role: str) -> list[tuple[int, str, Column]]:
    """A role's candidates over all the tables: those they share, or else each one's surest."""
    each = [load.found.get(role, []) for _, load in parts]
    if len(parts) == 1 or not any(each):
        return each[0]
    if role in (*_ID_ROLES, "time") and not all(each):
        lacking = next(table for (table, _), found in zip(parts, each, strict=True) if not found)
        problem = f"unlike the other files it has no {role} column; {role}=False ignores theirs"
        raise column_error(lacking.name, problem, lacking.header)
    keyed = [{key(name): column for _, name, column in found} for found in each]
    pool = list({key(one[1]): one for found in each for one in found}.values())
    shared = [one for one in pool if all(key(one[1]) in names for names in keyed if names)]

    def joined(columns: list[Column | None]) -> Column:
        lengths = [load.length for _, load in parts]
        return Column.concat([c or Column.blank(n) for c, n in zip(columns, lengths, strict=True)])

    if role in _TOGETHER or shared:
        return [
            (rank, name, joined([names.get(key(name)) for names in keyed]))
            for rank, name, _ in (pool if role in _TOGETHER else shared)
        ]
    names = " or ".join(dict.fromkeys(found[0][1] for found in each if found))
    return [(0, names, joined([found[0][2] if found else None for found in each]))]


def _choose(
    lines: Lines, role: str, found: list[tuple[int, str, Column]]
) -> tuple[str, Column] | None:
    """The surest column that has values. Equally sure ones that differ are an error."""
    found = [one for one in found if len(one[2].values)]
    if role == "name":
        found = [one for one in found if one[1] not in lines.chosen.values()]
    if role == "item" and len(found) > 1:
        blanks = [len(lines) - int(np.count_nonzero(column.filled)) for _, _, column in found]
        allowed = min(blanks) + min(max(2, len(lines) // 20), (len(lines) - 1) // 2)
        if blanks[0] > allowed:
            lines.notes.append(
                f"{found[0][1]!r} is blank on {blanks[0]:,} lines, so is not the item"
            )
        found = [one for one, blank in zip(found, blanks, strict=True) if blank <= allowed]
    if not found:
        return None
    rank, name, column = found[0]
    rivals = [one[1] for one in found if one[0] == rank and not _same(one[2], column)]
    if rivals and role in (*_ID_ROLES, "time", "quantity"):
        problem = f"the {role} could be any of {listing([name, *rivals])}: choose with {role}="
        raise column_error(lines.source, problem, lines.header)
    return name, column


def _same(a: Column, b: Column) -> bool:
    return a is b or (a.values.equals(b.values) and np.array_equal(a.codes, b.codes))
