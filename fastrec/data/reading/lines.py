"""The lines of all the tables, with one column chosen for each role."""

from collections import Counter
from contextlib import ExitStack
from functools import partial

import numpy as np
import pyarrow as pa

from fastrec.data.grouping import factorize_pairs, first_of
from fastrec.data.limits import check_lines
from fastrec.data.reading.choice import GIVEN, MARKS, refusal
from fastrec.data.reading.column import Column
from fastrec.data.reading.identifiers import cleaned_ids, one_case_for_addresses, without_guests
from fastrec.data.reading.lists import Candidate
from fastrec.data.reading.options import Options, Source
from fastrec.data.reading.parts import Part, load_parts
from fastrec.data.reading.sources import Opener
from fastrec.data.reading.table import SourceTable, column_error, listing
from fastrec.data.reading.words import key, roles_of
from fastrec.engine.sparse import offsets_from
from fastrec.options import option

_ID_ROLES = ("item", "basket", "customer")
_DETAILS = (
    "name",
    "quantity",
    "total",
    "amount",
    "price",
    "store",
    "till",
    "visit",
    "line",
    "parent",
)


class NoLinesError(ValueError):
    """A table that is well formed, and empty."""


class Lines:
    """One table's lines after another's. `chosen` has the name behind each of `columns`."""

    def __init__(self, parts: list[Part], opened: list[SourceTable], options: Options) -> None:
        self.parts, self.tables = parts, [table for part in parts for table in part.tables]
        self.options, self.source = options, self.tables[0].name
        self.source += f" and {len(self.tables) - 1} more" if len(self.tables) > 1 else ""
        self.file_offsets = offsets_from(np.concatenate([part.sizes for part in parts]))
        check_lines(len(self), self.source)
        self.notes = [*dict.fromkeys(n for table in self.tables for n in table.notes)]
        self.left_out = sum((table.left_out for table in opened), Counter[str]())
        self.n_read = len(self) + self.left_out.total()
        self.keep = np.ones(len(self), dtype=bool)  # the lines that are not left out so far
        self.columns: dict[str, Column] = {}
        self.chosen: dict[str, str] = {}
        self.marks = [(role, each) for role in MARKS for each in _across(parts, role)]
        self.attributes = _across(parts, "attribute")  # the items' categories and brands
        self.beside: list[SourceTable] = []  # tables that hold no orders, and are not read so far

    def __len__(self) -> int:
        return int(self.file_offsets[-1])

    @property
    def unused_columns(self) -> list[str]:
        names = dict.fromkeys(name for table in self.tables for name in table.header)
        across = " ... " in self.chosen.get("item", "")
        unused = [name for name in names if name and name not in self.chosen.values()]
        return [name for name in unused if not across or roles_of(name).keys() - {"numbered"}]

    def leave_out(self, unwanted: np.ndarray, reason: str) -> None:
        if n := int(np.count_nonzero(unwanted & self.keep)):
            self.left_out[reason] += n
            self.keep &= ~unwanted

    def error(self, line: int, problem: str) -> ValueError:
        offsets = offsets_from(np.array([part.sizes.sum() for part in self.parts]))
        at = int(np.searchsorted(offsets, line, side="right")) - 1
        return ValueError(f"{self.parts[at].place(int(line - offsets[at]))}: {problem}")

    def refuse(self, column: Column, noun: str, wrong: np.ndarray, problem: str) -> None:
        """Raise an error for the first line that is kept and has one of the `wrong` values."""
        if wrong.any() and (lines := column.where(wrong) & self.keep).any():
            value = column.values[int(column.codes[line := int(lines.argmax())])].as_py()
            raise self.error(line, f"the {noun} {value!r:.60} {problem}")

    def clean_ids(self, of_orders: bool) -> None:
        """`of_orders` says that the lines have order numbers, beside which 0 may be a guest."""
        from_csv = any(table.is_csv for table in self.tables)
        for role in (role for role in _ID_ROLES if role in self.columns):
            refuse = partial(self.refuse, self.columns[role], f"{role} id")
            self.columns[role] = cleaned_ids(self.columns[role], refuse, from_csv)
        if known := self.columns.get("customer"):
            known = without_guests(known, self.options.get("guests"), of_orders, self.notes)
            self.columns["customer"] = one_case_for_addresses(known)


def load_lines(source: Source, options: Options, cleanup: ExitStack, carts: bool = False) -> Lines:
    tables, notes = Opener(options, cleanup, expect_baskets=carts).tables(source), list[str]()
    parts, beside = load_parts(tables, options, carts, notes)
    if not parts:
        raise NoLinesError(f"{tables[0].name} has a header but no lines")
    lines = Lines(parts, tables, options)
    lines.notes, lines.beside = lines.notes + notes, beside
    baskets = [each.column for each in _across(parts, "basket") if len(each.column.values)]
    for role in (*_ID_ROLES, "time", "clock", *_DETAILS):
        if role == "store" and carts and not baskets:
            continue  # in a list of items, it is left to the caller
        found = [each for each in _across(parts, role) if len(each.column.values)]
        if role == "item" and len(found) > 1:
            found = _likely_items(lines, found, baskets[0] if baskets else None)
        if found := [each for each in found if each.rank == GIVEN or _suits(lines, role, each)]:
            _, lines.chosen[role], lines.columns[role] = _surest(lines, role, found)
    lines.chosen = {role: name for role, name in lines.chosen.items() if name}
    if not carts and not {"basket", "customer"} & lines.columns.keys():
        raise refusal(lines.tables[0], options, "basket")
    for part in parts:
        part.found.clear()
    pa.default_memory_pool().release_unused()
    return lines


def _suits(lines: Lines, role: str, candidate: Candidate) -> bool:
    _, name, column = candidate
    if role == "time" and key(name) == "day" and column.all_numbers:
        # Small numbers that go up and down are days of the week or of the month.
        days = column.spread(column.values.cast(pa.float64(), safe=False).to_numpy(), 0)
        return bool(days.max() > 31 or (np.diff(days[column.filled]) >= 0).all())
    return role != "name" or not (name in lines.chosen.values() or column.all_numbers)


def _across(parts: list[Part], role: str) -> list[Candidate]:
    """A role's candidates over all the parts: those they share, or else each one's surest."""
    each = [part.found.get(role, []) for part in parts]
    if len(parts) == 1 or not any(each):
        return each[0]
    if role in (*_ID_ROLES, "time") and not all(each):
        lacking = parts[each.index([])].tables[0]
        problem = f"unlike the others it has no {role} column; {option(role, False)} ignores theirs"
        raise column_error(lacking.name, problem, lacking.header)
    keyed = [{key(name): column for _, name, column in found} for found in each]
    pool = list({key(one.name): one for found in each for one in found}.values())
    shared = [one for one in pool if all(key(one.name) in names for names in keyed if names)]

    def joined(columns: list[Column | None]) -> Column:
        blanks = (Column.blank(int(part.sizes.sum())) for part in parts)
        return Column.concat([c or blank for c, blank in zip(columns, blanks, strict=True)])

    if (every := role in (*MARKS, "attribute")) or shared:
        return [
            one._replace(column=joined([names.get(key(one.name)) for names in keyed]))
            for one in (pool if every else shared)
        ]
    names = " or ".join(dict.fromkeys(found[0].name for found in each if found))
    return [Candidate(0, names, joined([found[0].column if found else None for found in each]))]


def _likely_items(lines: Lines, found: list[Candidate], basket: Column | None) -> list[Candidate]:
    """Without the columns that only number the lines, and those that are blank too often."""
    fullest = max(found, key=lambda each: (np.count_nonzero(each.column.filled), each.rank))
    numbering = [each for each in found if _numbers_lines(each.column, fullest.column, basket)]
    lines.notes += [f"{each.name!r} numbers the lines, so is not the item" for each in numbering]
    found = [each for each in found if each.name not in [one.name for one in numbering]]
    blanks = [len(lines) - int(np.count_nonzero(each.column.filled)) for each in found]
    allowed = min(blanks) + min(max(2, len(lines) // 20), len(lines) // 4)
    if blanks[0] > allowed:
        lines.notes.append(f"{found[0].name!r} is blank on {blanks[0]:,} lines, so is not the item")
    return [each for each, blank in zip(found, blanks, strict=True) if blank <= allowed]


def _numbers_lines(column: Column, other: Column, basket: Column | None) -> bool:
    """Whether a column counts the lines of each order, or of the file, whatever their items."""
    if column is other or basket is None:
        return False
    head = slice(10_000)
    column, other, basket = column.take(head), other.take(head), basket.take(head)
    if not (digits := column.matches(r"\d{1,9}")).any() or digits.mean() < 0.5:
        return False
    span = np.ptp(column.text.filter(digits).cast(pa.int64()).to_numpy())
    if len(column.values) == len(column) > max(2 * len(other.values), span / 10):
        return True
    opens = first_of(np.where(column.filled, basket.codes, -1), len(basket.values))
    firsts = column.where(column.matches("0*(?:0|1|10|10000)"))[opens[opens < len(column)]]
    mixed = factorize_pairs(column.codes, other.codes)[1] > len(column.values)
    return len(firsts) > 1 and firsts.mean() > 0.8 and mixed


def _surest(lines: Lines, role: str, found: list[Candidate]) -> Candidate:
    """Equally sure columns that differ are an error."""
    best, column = found[0], found[0].column
    rivals = [name for rank, name, each in found if rank == best.rank and _differ(each, column)]
    if rivals and role in (*_ID_ROLES, "time", "quantity"):
        names, choice = listing([best.name, *rivals]), option(role, best.name)
        problem = f"the {role} could be any of {names}: choose, as in {choice}"
        raise column_error(lines.source, problem, lines.tables[0].header)
    return best


def _differ(a: Column, b: Column) -> bool:
    return a is not b and not (a.values.equals(b.values) and np.array_equal(a.codes, b.codes))
