"""Rows of text, from a CSV file or a spreadsheet: where the table starts, and what shape it has."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

from fastrec.data.reading.dates import looks_like_date
from fastrec.data.reading.headers import TOTAL, positions_named, roles_of
from fastrec.data.reading.options import Options, named_columns
from fastrec.data.reading.table import HEAD_ROWS, Table, text_columns, text_lists

Row = tuple[int, list[str]]  # the line on which it ends, and its cells

_TITLE_ROWS = 50
_REMARK = re.compile(r"# .*|.*:|.*: \d+[-/.]\d+[-/.]\d+.*")
_NOT_AN_ITEM = re.compile(r"[-+.,\d]*|true|false|yes|no|[tfyn?]", re.IGNORECASE)


@dataclass
class Grid:
    name: str
    rows: Callable[[], Iterator[Row]]  # from the start each time, without the empty lines
    unit: str = "line"

    def table(self, options: Options, expect_baskets: bool = False) -> tuple[Table, int]:
        """The table in these rows, and the last line before its data."""
        head = [
            (n, [cell.strip() for cell in cells]) for n, cells in islice(self.rows(), HEAD_ROWS)
        ]
        head = [row for row in head if any(row[1])]
        if not head:
            raise ValueError(f"{self.name} is empty")
        named = list(named_columns(options).values())
        by_name = [name for name in named if not re.fullmatch(r"#\d+", name)]
        scores = [_header_score(cells, by_name) for _, cells in head[:_TITLE_ROWS]]
        at, score = scores.index(max(scores)), max(scores)

        layout = options.get("layout")
        if layout is None and not named:
            rows = [cells for _, cells in head]
            if expect_baskets:
                layout = "lines" if _heads_carts(rows[at], at, score) else "baskets"
            elif not _names_item_and_more(rows[at]) and _are_baskets(rows):
                layout = "baskets"
        if layout == "baskets":
            return self._basket_table(head), 0

        widths = [len(cells) for _, cells in head]
        if score == 0 or (score == 1 and widths[at] < max(widths)):
            filled = [sum(map(bool, cells)) for _, cells in head]
            at = next(row for row, n in enumerate(filled) if 2 * n > max(filled))
        start, header = head[at]
        body = [cells for _, cells in head[at + 1 :]]
        if named and not by_name and not score and _is_data(header, body):
            start, body = head[at - 1][0] if at else 0, [header, *body]
            header = [f"#{n + 1}" for n in range(len(header))]
        samples = [[row[n] for row in body if len(row) > n and row[n]] for n in range(len(header))]

        def load(positions: list[int]) -> list:
            return text_columns(self._cells(start, header, positions), len(positions))

        return Table(self.name, header, samples, load, self._placer(start)), start

    def _after(self, start: int) -> Iterator[Row]:
        return (row for row in self.rows() if row[0] > start)

    def _placer(self, start: int) -> Callable[[int], str]:
        return lambda row: f"{self.unit} {next(islice(self._after(start), row, None))[0]}"

    def _cells(self, start: int, header: list[str], positions: list[int]) -> Iterator[list[str]]:
        """The wanted cells of each row. A row may stop short of the columns it can do without."""
        width = len(header)
        vital = [n for n in positions if {"item", "basket", "time"} & set(roles_of(header[n]))]
        needed = max(vital, default=0) + 1
        for line, cells in self._after(start):
            if len(cells) != width:
                said = [cell for cell in map(str.strip, cells) if cell]
                remark = len(said) < 2 or re.fullmatch(TOTAL, said[0], re.IGNORECASE)
                if remark and len(cells) < needed:
                    cells = []
                elif len(cells) < needed or any(cell.strip() for cell in cells[width:]):
                    raise ValueError(
                        f"{self.name}, {self.unit} {line}: {len(cells)} fields where the header "
                        f"has {width}. Is the line cut short, or a separator in it not quoted?"
                    )
                cells = cells + [""] * (width - len(cells))
            yield [cells[n] for n in positions]

    def _basket_table(self, head: list[Row]) -> Table:
        start, numbered = self._basket_start(head)
        notes = ["each row is a basket, and each of its items counts as a line"]
        if start:
            notes.append(f"the baskets start after {self.unit} {start}")

        def load(_: list[int]) -> list:
            return [text_lists(cells[numbered:] for _, cells in self._after(start))]

        return Table(self.name, ["items"], [[]], load, self._placer(start), notes)

    def _basket_start(self, head: list[Row], after: int = 0) -> tuple[int, bool]:
        """The last line of any title or header, and whether a first column only counts things."""
        remarks = list(takewhile(lambda row: _REMARK.fullmatch(row[1][0]), head[:-1]))
        if remarks:
            return self._basket_start(head[len(remarks) :], remarks[-1][0])
        line, first = head[0]
        said = [cell for cell in first if cell]
        counting = [str(n) for n in range(len(said) + 1)]
        if all({"item", "numbered"} & set(roles_of(cell)) for cell in said) or (
            len(said) > 2 and said in (counting[:-1], counting[1:]) and _has_words(head[1:])
        ):
            return line, all(cells[0].isdigit() for _, cells in head[1:]) and _has_words(head[1:])
        # A title is set off by the only blank line, and is never seen again as an item.
        gaps = [n for n in range(1, len(head)) if head[n][0] > head[n - 1][0] + 1]
        if len(gaps) == 1 and gaps[0] <= min(5, len(head) // 3):
            line, titles = head[gaps[0] - 1][0], {cells[0] for _, cells in head[: gaps[0]]}
            if sum(map(bool, first)) == 1 and not any(
                titles.intersection(map(str.strip, cells)) for _, cells in self._after(line)
            ):
                return line, False
        return after, False


def _has_words(rows: list[Row]) -> bool:
    return any(not _NOT_AN_ITEM.fullmatch(cell) for _, cells in rows for cell in cells)


def _roles(cells: list[str]) -> list[set[str]]:
    return [roles for cell in cells[:500] if (roles := set(roles_of(cell)))]


def _header_score(cells: list[str], named: list[str]) -> int:
    kinds = {frozenset(roles) for roles in _roles(cells)}
    return len(kinds) + 2 * sum(bool(positions_named(name, cells)) for name in named)


def _names_item_and_more(cells: list[str]) -> bool:
    roles = _roles(cells)
    return len(roles) > 1 and bool(set().union(*roles) & {"basket", "customer"})


def _heads_carts(cells: list[str], at: int, score: int) -> bool:
    roles = set().union(*_roles(cells))
    # "sku,shelf" heads a table, but "item,item" or "items" alone heads lists of items.
    beside_item = "item" in roles and len(_roles(cells)) < sum(map(bool, cells))
    return score > 1 or beside_item or (at == 0 and bool(roles & {"basket", "customer"}))


def _is_data(first: list[str], body: list[list[str]]) -> bool:
    later = {cell for row in body for cell in row}
    return any(re.search(r"\d", cell) or cell in later for cell in first if cell)


def _are_baskets(rows: list[list[str]]) -> bool:
    """Whether each row lists a basket's items. A table with unknown names must not pass."""
    filled = [[cell for cell in row if cell] for row in rows]
    holes = sum(row[: len(said)] != said for row, said in zip(rows, filled, strict=True))
    dated = sum(any(map(looks_like_date, row[:20])) for row in filled)
    if 10 * holes > len(rows) or 2 * dated >= len(rows):
        return False
    # In a table no word moves between the first columns, and nearly all rows are equally long.
    places = {(cell, n) for row in filled for n, cell in enumerate(row[:2])}
    if any(n and (cell, 0) in places and not _NOT_AN_ITEM.fullmatch(cell) for cell, n in places):
        return True
    sizes = Counter(map(len, filled))
    if len(sizes) > 2 and 5 * max(sizes.values()) < 3 * len(rows):
        return True
    later = {cell for row in filled[1:] for cell in row}
    return len(set(map(len, rows))) > 1 and not later.isdisjoint(filled[0])
