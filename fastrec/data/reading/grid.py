"""Rows of text, from a CSV file or a spreadsheet: where the table starts, and what shape it has."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, takewhile

import pyarrow as pa

from fastrec.data.limits import check_columns
from fastrec.data.reading.dates import looks_like_date
from fastrec.data.reading.options import Options, named_columns
from fastrec.data.reading.table import HEAD_ROWS, TEXT_CODES, SourceTable
from fastrec.data.reading.words import TOTAL, any_of, positions_named, roles_of

Row = tuple[int, list[str]]  # the line on which it ends, and its cells

REMARKS = "blank rows and remarks"
NOT_AN_ITEM = re.compile(rf"[-+.,\d]*|{any_of('yes', 'no')}", re.IGNORECASE)

_TITLE_ROWS = 50
_HEAD_CELLS = 200_000
_ROWS_AT_ONCE = 1 << 16
_REMARK = re.compile(r"# .*|.*:|.*: \d+[-/.]\d+[-/.]\d+.*")


@dataclass
class Shape:
    start: int  # the last line before the data
    titles: int  # how many of those lines are not the header
    header: list[str] | None  # None if each row lists a basket's items
    head: list[list[str]]
    numbered: bool = False  # whether a basket's first cell only counts the rows

    @cached_property
    def fewest_cells(self) -> int:
        """A row may stop short of the columns that it can do without."""
        roles = [set(roles_of(name)) for name in self.header or ()]
        vital = [at for at, each in enumerate(roles) if each & {"item", "basket", "time"}]
        return 1 + max(vital, default=0)

    def is_remark(self, cells: list[str]) -> bool:
        """Whether a short row is a total or a footer, and not a line that lacks some fields."""
        said = [cell for cell in map(str.strip, cells) if cell]
        if not cells or len(cells) >= len(self.header or ()):
            return False
        prose = cells[0].count(" ") > 2 and all(" " not in row[0] for row in self.head[:2])
        labelled = len(said) < 2 or re.match(rf"(?i){TOTAL}(?!\w)|.*:( |$)", said[0])
        return prose or (len(cells) < self.fewest_cells and bool(labelled))


@dataclass
class Grid:
    name: str
    rows: Callable[[], Iterator[Row]]  # from the start each time
    unit: str = "line"

    def shape(self, options: Options, expect_baskets: bool) -> Shape:
        head = self._head()
        rows = [cells for _, cells in head]
        named = list(named_columns(options).values())
        by_name = [name for name in named if not re.fullmatch(r"#\d+", name)]
        scores = [_header_score(rows, at, by_name) for at in range(len(rows[:_TITLE_ROWS]))]
        at, score = scores.index(max(scores)), max(scores)

        layout = options.get("layout")
        if layout is None and not named:
            roles = _roles(rows[at])
            of_orders = any({"basket", "customer"} & each for each in roles)
            indexed = len(rows) > 1 and rows[0][:2] == ["", "0"]  # as pandas heads such a frame
            if expect_baskets:
                # "sku,shelf" heads a table, but "item,item" or "items" alone heads lists of items.
                beside = any("item" in each for each in roles) and len(roles) < _filled(rows[at])
                layout = "lines" if score > 1 or beside or (at == 0 and of_orders) else "baskets"
            elif not (of_orders and len(roles) > 1) and are_baskets(rows[indexed:]):
                layout = "baskets"
        if layout == "baskets":
            start = self._basket_start(head)
            body = [cells for line, cells in head if line > start]
            # A list of ids with their names is no list of numbered carts.
            may_count = not expect_baskets or len({*map(_filled, body)}) > 1
            return Shape(start, start, None, [], may_count and are_numbered(body))

        if not score:
            most = max(map(_filled, rows))
            at = next(at for at, cells in enumerate(rows) if 2 * _filled(cells) > most)
        (line, header), body = head[at], rows[at + 1 :]
        check_columns(len(header), self.name)
        above = line - 1 - sum(cell.count("\n") for cell in header)
        if not score and _is_data(header, body):
            return Shape(above, above, [f"#{n + 1}" for n in range(len(header))], rows[at:])
        return Shape(line, above, header, body)

    def table(self, shape: Shape) -> SourceTable:
        """The rows as a table that is loaded one row at a time."""
        left_out = Counter({"titles above the data": shape.titles})

        def load(positions: list[int]) -> list[pa.ChunkedArray]:
            rows = (cells for _, cells in self._body(shape, positions, left_out))
            batches = iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), [])
            if shape.header is None:
                kind = pa.list_(pa.string())
                return [pa.chunked_array([pa.array(batch, kind) for batch in batches], kind)]
            chunks = [[pa.array(c, TEXT_CODES) for c in zip(*b, strict=True)] for b in batches]
            columns = list(zip(*chunks, strict=True)) or [()] * len(positions)
            return [pa.chunked_array(column, TEXT_CODES) for column in columns]

        def place(row: int) -> str:
            return f"{self.unit} {next(islice(self._body(shape, [], Counter()), row, None))[0]}"

        notes = [] if shape.header else ["each row is a basket, and each item counts as a line"]
        if shape.numbered:
            notes.append("the first cell of each row is its number, and no item")
        header = shape.header or ["items"]
        return SourceTable(self.name, header, lambda: shape.head, load, place, notes, left_out)

    def _head(self) -> list[Row]:
        head, size = [], 0
        for line, cells in islice(self.rows(), 50 * HEAD_ROWS):
            if any(stripped := [cell.strip() for cell in cells]):
                head.append((line, stripped))
                size += len(cells)
            if len(head) == HEAD_ROWS or size > _HEAD_CELLS:
                break
        if not head:
            raise ValueError(f"{self.name} is empty")
        return head

    def _body(self, shape: Shape, positions: list[int], left_out: Counter[str]) -> Iterator[Row]:
        """The wanted cells of each row of data."""
        width, fewest = len(shape.header or ()), shape.fewest_cells
        for line, cells in self.rows():
            if line <= shape.start:
                continue
            if shape.header is None:
                yield line, cells[shape.numbered :]
            elif len(cells) < width and shape.is_remark(cells):
                left_out[REMARKS] += 1
            elif 0 < len(cells) < fewest or any(map(str.strip, cells[width:])):
                raise ValueError(
                    f"{self.name}, {self.unit} {line}: {len(cells)} fields where the header "
                    f"has {width}. Is the line cut short, or a separator in it not quoted?"
                )
            else:
                yield line, [cells[at] if at < len(cells) else "" for at in positions]

    def _basket_start(self, head: list[Row], after: int = 0) -> int:
        """The last line of any title or header."""
        if remarks := list(takewhile(lambda row: _REMARK.fullmatch(row[1][0]), head[:-1])):
            return self._basket_start(head[len(remarks) :], remarks[-1][0])
        line, first = head[0]
        said = [cell for cell in first if cell]
        counting = [str(n) for n in range(len(said) + 1)]
        worded = not first[0] or _has_words([cells for _, cells in head[1:]])
        if all({"item", "numbered"} & set(roles_of(cell)) for cell in said) or (
            len(said) > 2 and said in (counting[:-1], counting[1:]) and worded
        ):
            return line
        # A title is set off by the only blank line, and is never seen again as an item.
        gaps = [n for n in range(1, len(head)) if head[n][0] > head[n - 1][0] + 1]
        if len(gaps) == 1 and gaps[0] <= min(5, len(head) // 3) and len(said) == 1:
            line, titles = head[gaps[0] - 1][0], {cells[0] for _, cells in head[: gaps[0]]}
            if all(
                titles.isdisjoint(map(str.strip, cells)) for n, cells in self.rows() if n > line
            ):
                return line
        return after


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _has_words(rows: list[list[str]]) -> bool:
    return any(not NOT_AN_ITEM.fullmatch(cell) for cells in rows for cell in cells)


def _roles(cells: list[str]) -> list[set[str]]:
    return [roles for cell in cells[:500] if (roles := set(roles_of(cell)))]


def _header_score(rows: list[list[str]], at: int, named: list[str]) -> int:
    """How much a row looks like the header. An item that is called Basket does not make it one."""
    cells = rows[at]
    score = len({frozenset(roles) for roles in _roles(cells)})
    score += 2 * sum(bool(positions_named(name, cells)) for name in named)
    peers = sum(_filled(above) >= _filled(cells) for above in rows[:at])
    doubtful = peers or len(cells) < max(map(len, rows)) or any(map(looks_like_date, cells[:20]))
    return 0 if score == 1 and doubtful else score


def _is_data(first: list[str], body: list[list[str]]) -> bool:
    """Whether a row is like those below it, and so is no header."""
    later = {re.sub(r"\d+", "0", cell) for row in body if row != first for cell in row[:50]}
    ticks = {cell for row in body for cell in row[:50]} <= {"0", "1", "True", "False", ""}
    alike = [
        re.sub(r"\d+", "0", cell) in later or looks_like_date(cell) for cell in first[:50] if cell
    ]
    return any(alike) and not (ticks and len(set(first)) > 2)


def are_numbered(rows: list[list[str]]) -> bool:
    """Whether the first cells count the rows, as 0, 1, 2 or T100, T200 do."""
    firsts = [re.fullmatch(r"(\D{0,3})(\d{1,18})", cells[0]) for cells in rows]
    numbers = [int(first[2]) for first in firsts if first]
    steps = {b - a for a, b in pairwise(numbers)}
    if len(numbers) < len(rows) or min(steps, default=0) < 1 or max(map(_filled, rows)) < 2:
        return False
    alike = any(re.fullmatch(r"\D{0,3}\d+", cell) for cells in rows for cell in cells[1:])
    return (not alike) + (steps == {1}) + (len(rows) > 3) >= 2


def are_baskets(rows: list[list[str]]) -> bool:
    """Whether each row lists a basket's items. A table with unknown names must not pass."""
    rows = [cells[1:] for cells in rows] if are_numbered(rows) else rows
    filled = [[cell for cell in row if cell] for row in rows]
    holes = sum(row[: len(said)] != said for row, said in zip(rows, filled, strict=True))
    dated = sum(any(map(looks_like_date, row[:20])) for row in filled)
    if 10 * holes > len(rows) or 2 * dated >= len(rows):
        return False
    # In a table no word moves between the first columns, and nearly all rows are equally long.
    places = {(cell, n) for row in filled for n, cell in enumerate(row[:2])}
    if any(n and (cell, 0) in places and not NOT_AN_ITEM.fullmatch(cell) for cell, n in places):
        return True
    sizes = Counter(map(len, filled))
    if len(sizes) > 2 and 5 * max(sizes.values()) < 3 * len(rows):
        return True
    later = {cell for row in filled[1:] for cell in row}
    return len(set(map(len, rows))) > 1 and not later.isdisjoint(filled[0])
