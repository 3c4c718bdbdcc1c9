"""Excel and OpenDocument workbooks."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from fastrec.data.reading.grid import Grid, Row
from fastrec.data.reading.headers import positions_named, roles_of
from fastrec.data.reading.options import Options, named_columns
from fastrec.data.reading.table import Table, listing

_EXACT_DIGITS = 15


def excel_tables(name: str, path: Path, options: Options, expect_baskets: bool) -> list[Table]:
    """The sheets asked for, or else the one sheet that holds orders."""
    asked = options.get("sheet")
    asked = [asked] if isinstance(asked, str) else list(asked or ())
    tables = {}
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        for title in asked or workbook.sheet_names:
            if title not in workbook.sheet_names:
                sheets = listing(workbook.sheet_names)
                raise ValueError(f"{name} has no sheet {title!r}. Its sheets are {sheets}")
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            if sheet.height:
                label = name if len(workbook.sheet_names) == 1 else f"{name}, sheet {title!r}"
                grid = Grid(label, partial(_rows, sheet), unit="row")
                tables[title] = grid.table(options, expect_baskets)[0]
    except CalamineError as error:
        raise ValueError(f"{name} cannot be read as a workbook: {error}") from None
    if not tables:
        raise ValueError(f"{name} is empty")
    if asked or len(tables) == 1:
        return list(tables.values())
    likely = [title for title, table in tables.items() if _holds_orders(table, options)]
    if len(likely) != 1:
        raise ValueError(
            f"{name}: the orders could be in any of the sheets {listing(likely or tables)}. "
            "Name one or several with sheet="
        )
    return [tables[likely[0]]]


def _holds_orders(table: Table, options: Options) -> bool:
    roles = {role for name in table.header for role in roles_of(name)}
    named = named_columns(options)
    roles |= {role for role, name in named.items() if positions_named(name, table.header)}
    return "item" in roles and bool(roles & {"basket", "customer"})


def _rows(sheet: Any) -> Iterator[Row]:
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        yield number, [cell if type(cell) is str else _text(cell) for cell in cells]


def _text(cell: object) -> str:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        if abs(cell) >= 10**_EXACT_DIGITS:
            return (
                f"{cell:.{_EXACT_DIGITS - 1}E}"  # rounded by the spreadsheet, and refused as an id
            )
        return str(int(cell)) if float(cell).is_integer() else str(cell)
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell)
