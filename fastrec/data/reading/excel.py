"""Excel and OpenDocument workbooks."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from fastrec.data.limits import MAX_EMPTY_CELLS, check_expansion
from fastrec.data.reading.choice import roles_in
from fastrec.data.reading.grid import Grid, Row
from fastrec.data.reading.options import Options, as_texts
from fastrec.data.reading.table import SourceTable, listing
from fastrec.options import option

_EXACT_DIGITS = 15
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>')


def excel_tables(
    name: str, path: Path, options: Options, expect_baskets: bool
) -> list[SourceTable]:
    """The sheets asked for, or else the one with the lines and any that describe them."""
    if zipfile.is_zipfile(path):
        _check_extent(name, path)
    asked, tables = as_texts(options.get("sheet")), {}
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
                tables[title] = grid.table(grid.shape(options, expect_baskets))
    except CalamineError as error:
        raise ValueError(f"{name} cannot be read as a workbook: {error}") from None
    if not tables:
        raise ValueError(f"{name} is empty")
    if asked or len(tables) == 1:
        return list(tables.values())
    roles = {title: roles_in(table, options) for title, table in tables.items()}
    likely = [t for t in tables if "item" in roles[t] and roles[t] & {"basket", "customer"}]
    products = [title for title in tables if tables[title].lists_products and title not in likely]
    if not likely and products and options.get("layout") == "lines":
        return [tables[title] for title in products]
    if len(likely) != 1:
        raise ValueError(
            f"{name}: the orders could be in any of the sheets {listing(likely or tables)}. "
            f"Name one or several, as in {option('sheet', next(iter(likely or tables)))}"
        )
    return [
        tables[title] for title in tables if title in likely + products or "basket" in roles[title]
    ]


def _check_extent(name: str, path: Path) -> None:
    """A sheet is held in memory as a full rectangle, which one stray cell can make huge."""
    with zipfile.ZipFile(path) as archive:
        check_expansion(path.stat().st_size, sum(m.file_size for m in archive.infolist()), name)
        for member in (each for each in archive.namelist() if "worksheets/" in each):
            n_cells, height, width = 0, 0, 0
            with archive.open(member) as xml:
                while block := xml.read(1 << 22):
                    cells = _FILLED_CELL.findall(block) or [(b"A", b"0")]
                    letters = max({letters for letters, _ in cells}, key=lambda c: (len(c), c))
                    width = max(width, sum((c - 64) * 26**n for n, c in enumerate(letters[::-1])))
                    n_cells, height = n_cells + len(cells), max(height, int(cells[-1][1]))
            if height * width > MAX_EMPTY_CELLS + 20 * n_cells:
                raise ValueError(
                    f"{name}: a sheet reaches row {height:,} and column {width:,}, past the limit "
                    f"of {MAX_EMPTY_CELLS:,} empty cells. Delete the stray cell (Ctrl+End finds it)"
                )


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        yield number, [cell if type(cell) is str else _text(cell) for cell in cells]


def _text(cell: object) -> str:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        if abs(cell) >= 10**_EXACT_DIGITS:  # rounded by the spreadsheet, and refused as an id
            return f"{cell:.{_EXACT_DIGITS - 1}E}"
        return str(int(cell)) if float(cell).is_integer() else str(cell)
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell)
