"""CSV in any dialect: parsed by Arrow, or row by row where Arrow cannot say what is wrong."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from fastrec.data.limits import MAX_LINE_BYTES
from fastrec.data.reading.column import matches, rewritten
from fastrec.data.reading.grid import REMARKS, Grid, Row, Shape
from fastrec.data.reading.lists import BRACKETED, entries_of
from fastrec.data.reading.options import Options
from fastrec.data.reading.table import TEXT_CODES, SourceTable
from fastrec.data.reading.text import UNUSED, TextFile
from fastrec.data.reading.words import roles_of

Unwrap = Callable[[str], list[str]]  # splits a line that is all one cell

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?.?[\r\n]', re.IGNORECASE)


@dataclass
class Dialect:
    """How a CSV file is laid out. Files that begin alike share one, which is found only once."""

    separator: str
    unwrap: Unwrap | None
    shape: Shape
    header_line: list[str]

    @staticmethod
    def of(file: TextFile, options: Options, expect_baskets: bool) -> "Dialect":
        declared = _SEPARATOR_LINE.match(file.head)
        separator = options.get("separator") or (declared[1] if declared else _separator(file.head))
        unwrap = _unwrapper(file, options.get("item_separator"), expect_baskets)
        quoting = not _has_bare_quotes(file, separator)
        grid = Grid(file.name, partial(_rows, file, separator, quoting, unwrap))
        shape = grid.shape(options, expect_baskets)
        if declared and not shape.start:
            shape.start = shape.titles = 1
        return Dialect(separator, unwrap, shape, file.head.splitlines()[shape.titles : shape.start])

    def fits(self, file: TextFile) -> bool:
        lines, shape = file.head.splitlines() or [""], self.shape
        if self.header_line:
            return self.header_line == lines[shape.titles : shape.start] and bool(shape.head)
        headed = any(map(roles_of, lines[0].split(self.separator)))
        plain = not (shape.header or shape.start or shape.numbered or self.unwrap or headed)
        return plain and self.separator in file.head

    def table(self, file: TextFile) -> SourceTable:
        quoting = not _has_bare_quotes(file, self.separator)
        rows = partial(_rows, file, self.separator, quoting, self.unwrap)
        table = Grid(file.name, rows).table(self.shape)
        table.notes, table.is_csv, row_by_row = table.notes + file.notes, True, table.load

        def load(positions: list[int]) -> list[pa.ChunkedArray]:
            with suppress(pa.ArrowInvalid):  # row by row, the line can be named
                if self.shape.header is None and not self.unwrap:
                    return [self._baskets(file)]
                if not self.unwrap and f'{self.separator} "' not in file.head:
                    columns, table.left_out[REMARKS] = self._columns(file, quoting, positions)
                    return columns
            return row_by_row(positions)

        table.load, table.is_small = load, file.is_small
        return table

    def _columns(
        self, file: TextFile, quoting: bool, positions: list[int]
    ) -> tuple[list[pa.ChunkedArray], int]:
        """Some columns, and the number of remarks that were passed over."""
        shape, remarks = self.shape, []
        width = len(shape.header or ())

        def irregular(row: arrow_csv.InvalidRow) -> str:
            remarks.append(row.number)
            return "skip" if shape.is_remark(_cells(row.text, self.separator)) else "error"

        dialect = arrow_csv.ParseOptions(
            delimiter=self.separator,
            quote_char=quoting and '"',
            newlines_in_values=quoting and file.may_cut_a_cell(self.separator),
            ignore_empty_lines=False,
            invalid_row_handler=irregular,
        )
        columns = file.parse(dialect, shape.start, width, dict.fromkeys(positions, TEXT_CODES))
        merged = shape.start + len(columns[0]) + len(remarks) != file.n_lines
        if merged and file.has_quotes and _quote_opens_in_a_row(file, self.separator, width):
            raise pa.ArrowInvalid("a quote may never be closed")
        return columns, len(remarks)

    def _baskets(self, file: TextFile) -> pa.ChunkedArray:
        def unquoted(line: str) -> str:
            if line.count('"') % 2:
                raise pa.ArrowInvalid("a cell may span lines")
            return UNUSED.join(_cells(line, self.separator))

        lines, separator = file.line_array(self.shape.start), self.separator
        if file.has_quotes:
            quoted = np.asarray(pc.match_substring(lines, '"'))
            plain = pc.if_else(quoted, lines, pc.replace_substring(lines, separator, UNUSED))
            lines, separator = rewritten(plain, quoted, unquoted), UNUSED
        lists = pc.split_pattern(lines, separator)
        return pa.chunked_array([pc.list_slice(lists, 1) if self.shape.numbered else lists])


def _separator(head: str) -> str:
    sample = "".join(islice(io.StringIO(head.replace("\0", ""), newline=None), 50))
    if re.fullmatch(r"[\d \n]+", sample):
        return " "
    dialect = clevercsv.Sniffer().sniff(sample[:8192], delimiters=[",", ";", "\t", "|"])
    return (dialect and dialect.delimiter) or ","


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _unwrapper(file: TextFile, separator: str | None, expect_baskets: bool) -> Unwrap | None:
    """How to split lines such as ['tea', 'jam'] or "tea,jam", if the file is made of them."""
    lines = [line for line in file.head.splitlines()[:50] if line.strip()]
    lines = lines[:-1] if len(lines) > 2 else lines  # the last may be cut
    if lines and all(re.fullmatch(f'"?(?:{BRACKETED})"?', line) for line in lines):
        return lambda line: entries_of(_one_cell(line))
    if not all(re.fullmatch(r'"(?:[^"]|"")*"|[^",;|\t]*', line) for line in lines):
        return None
    inner = "\n".join(map(_one_cell, lines))
    if separator:
        return lambda line: _one_cell(line).split(separator)
    if file.has_quotes and not expect_baskets and (mark := _separator(inner)) in inner:
        return lambda line: _cells(_one_cell(line), mark)
    return None


def _one_cell(line: str) -> str:
    return "".join(_cells(line, UNUSED))


def _has_bare_quotes(file: TextFile, separator: str) -> bool:
    """Reports between tabs or bars, such as Amazon's, may write a quote like any character."""
    if separator not in "\t|" or not file.has_quotes:
        return False
    width = 1 + max(line.count(separator) for line in file.head.splitlines()[:50])
    return _quote_opens_in_a_row(file, separator, width)


def _quote_opens_in_a_row(file: TextFile, separator: str, width: int) -> bool:
    """Whether a quoted cell runs on from one line that is a whole row to another."""
    lines = file.line_array()
    lines = lines.filter(pc.not_equal(lines, ""))
    whole = np.append(np.asarray(pc.count_substring(lines, separator)) >= width - 1, True)
    opens = matches(lines, f'(?:.*[{separator}])?"(?:[^"]|"")*')
    return bool((opens & whole[:-1] & whole[1:]).any())


def _rows(file: TextFile, separator: str, quoting: bool, unwrap: Unwrap | None) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))  # Python has only one
    if unwrap:
        yield from enumerate((unwrap(line.strip()) for line in file.lines()), start=1)
        return
    quote = '"' if quoting else None
    reader = csv.reader(file.lines(), delimiter=separator, skipinitialspace=True, quotechar=quote)
    previous, declared = 0, bool(_SEPARATOR_LINE.match(file.head))
    try:
        for cells in reader:
            line = reader.line_num
            if line > previous + 1 and any(_swallows(c, separator, len(cells)) for c in cells):
                raise csv.Error("a quote is never closed")
            previous = line
            if line > declared:
                yield line, cells
    except csv.Error as error:
        raise ValueError(
            f"{file.name}, line {previous + 1}: {error}. Look there for a stray quote"
        ) from None


def _swallows(cell: str, separator: str, width: int) -> bool:
    """Whether a cell of several lines holds what look like whole rows."""
    first, *later = cell.splitlines() or [""]
    whole = sum(line.count(separator) >= max(width - 1, 1) for line in later)
    two_rows = len(later) == 1 and separator in first and cell.count(separator) == width - 1 > 2
    return two_rows or (whole >= max(len(later) - 1, 1) and (whole > 1 or cell[-1] in "\r\n"))
