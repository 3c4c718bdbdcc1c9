"""Which lines are purchases, as far as their ids and quantities tell."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.grouping import factorize, factorize_pairs, first_of
from fastrec.data.reading.column import Column, matches
from fastrec.data.reading.grid import REMARKS
from fastrec.data.reading.lines import Lines
from fastrec.data.reading.runs import Runs
from fastrec.data.reading.words import TOTAL
from fastrec.options import option

_DIGITS = r"[\d.,'\x{2019} ]*\d[.,]?(?:e[-+]?\d+)?"
_UNIT = r"[^-−–\d()]*"
_MINUS = "[-−–]"


def numbers(column: Column) -> np.ndarray:
    """Each distinct value as a number, or NaN. They are compared only with one another."""
    if column.all_numbers:
        values = column.values.cast(pa.float64(), safe=False).to_numpy()
        return np.where(np.isfinite(values), values, np.nan)
    text = pc.utf8_normalize(column.values, "NFKC")
    number = f"{_UNIT}{_DIGITS}{_UNIT}"
    negative = matches(
        text, rf"{_UNIT}{_MINUS}{number}|{number}{_MINUS}|{_UNIT}\({number}\){_UNIT}"
    )
    digits = pc.replace_substring_regex(text, r"^[^\d]*[^\d.,]|\D+$|[' \x{2019}]", "")
    decimal_comma = matches(digits, r".*,(\d\d?|\d{4,})|0,.*|.*\..*,.*").any()
    point, thousands = (",", ".") if decimal_comma else (".", ",")
    digits = pc.replace_substring(pc.replace_substring(digits, thousands, ""), point, ".")
    sizes = np.nan_to_num(pd.to_numeric(digits.to_pandas(), errors="coerce"), nan=1.0)
    return np.select([negative, matches(text, number)], [-sizes, sizes], np.nan)


def drop_remarks(lines: Lines) -> None:
    """Leave out the blank rows, the totals and any header that comes again."""
    item = lines.columns["item"]
    others = [lines.columns[role] for role in {"basket", "time", "customer"} & set(lines.columns)]
    bare = ~np.logical_or.reduce([column.filled for column in others], initial=False)
    lines.leave_out(bare & ~item.filled, REMARKS)

    for role in {"item", "basket", "time", "customer"} & set(lines.columns):
        column = lines.columns[role]
        # An item or a customer can be called Total, but not on a line of its own.
        if not column.all_numbers and (total := column.where(column.matches(TOTAL))).any():
            rest = [each.filled for each in others if each is not column]
            alone = ~np.logical_or.reduce(rest) if rest else ~item.filled | (role == "item")
            lines.leave_out(total & (alone | (role in ("basket", "time"))), "totals")

    header = lines.keep.copy()
    for role in {"item", "basket", "customer"} & set(lines.chosen):
        column = lines.columns[role]
        header &= column.where(pc.equal(column.text, lines.chosen[role]).to_numpy(False))
    if len(lines.chosen) > 1:
        lines.leave_out(header, "repeated headers")


def drop_components(lines: Lines) -> None:
    """Magento writes a product's variant, or a bundle's parts, as lines under the product's own."""
    parent, line = (lines.columns.pop(role, None) for role in ("parent", "line"))
    lines.chosen.pop("line", None)
    if parent and line and (basket := lines.columns.get("basket")):
        ids = Column.concat([line, parent])
        ids = ids.mapped(pc.replace_substring_regex(ids.text, r"\.0$", ""))
        own, above = factorize_pairs(np.tile(basket.codes, 2), ids.codes)[0].reshape(2, -1)
        parts = np.isin(above, own) & (above != own) & parent.filled
        lines.leave_out(parts, "parts of another line")


def _measure(lines: Lines) -> str:
    """The role of the column whose sign tells a return, or "" if there is none."""
    roles = ("quantity", "total", "amount", "price")
    return next((role for role in roles if role in lines.columns), "")


def take_returns(lines: Lines) -> np.ndarray:
    """Leave out the lines that sell nothing. Returns a mask of those that give something back."""
    if not (role := _measure(lines)):
        return np.zeros(len(lines), dtype=bool)
    column = lines.columns[role]
    size = numbers(column)
    returns = column.where(size < 0) & lines.keep
    if role == "quantity":
        problem = f"is not a number: correct it, or give {option('quantity', False)}"
        lines.refuse(column, "quantity", np.isnan(size), problem)
        lines.leave_out(column.where(size <= 0), "returns: a quantity of 0 or less")
    lines.leave_out(returns, "returns: a negative amount")
    return returns


def returned_in_full(lines: Lines, sold: np.ndarray, returns: np.ndarray, runs: Runs) -> np.ndarray:
    """A mask of the lines sold of which nothing is left, in their order or with their customer."""
    item = lines.columns["item"]
    came_back = item.where(item.used_by(returns))
    at = np.flatnonzero((sold | returns) & came_back)
    run, back, size = runs.of_line[at], returns[at], np.ones(len(at))
    if column := lines.columns.get(_measure(lines)):
        size = np.append(np.nan_to_num(np.abs(numbers(column)), nan=1.0), 1.0)[column.codes[at]]

    # First within each order: an entry is one item of one basket.
    entry, n = factorize_pairs(runs.basket[run], item.codes[at])
    net = np.bincount(entry, np.where(back, -size, size)).round(6)
    bought, first = np.bincount(entry, ~back) > 0, first_of(entry, n)
    gone = (net <= 0) & (np.bincount(entry, back) > 0)
    # Then over time. A guest is known only by the order's number.
    run = run[first]
    who = np.where(runs.customer[run] >= 0, runs.customer[run], -2 - runs.order[run])
    owner = factorize_pairs(who, item.codes[at[first]])[0]
    when = first if runs.moments is None else runs.utc[run]
    order = np.lexsort((~bought, when, owner))
    change = np.where(bought | (who == -1), net.clip(0), net)[order]
    balance = pd.Series(change).groupby(owner[order]).cumsum().round(6)
    # The customer has none left whenever the balance is back at its lowest so far.
    empty = (balance <= balance.groupby(owner[order]).cummin().clip(upper=0)) & (change < 0)
    gone[order] |= empty[::-1].groupby(owner[order][::-1]).cummax().to_numpy()[::-1]
    mask = np.zeros(len(lines), dtype=bool)
    mask[at] = gone[entry] & ~back
    return mask


def in_another_file(lines: Lines, among: np.ndarray, runs: Runs) -> np.ndarray:
    """A mask of the copies: a basket's item counts from the file that has most lines of it."""
    copies, visit = np.zeros(len(lines), dtype=bool), runs.basket
    if not runs.from_several_files or ("basket" not in lines.chosen and runs.moments is None):
        return copies
    n = int(visit.max()) + 1
    shared = np.zeros(n, dtype=bool)
    shared[visit[runs.file != runs.file[first_of(visit, n)][visit]]] = True
    at = np.flatnonzero(shared[visit][runs.of_line] & among)
    run = runs.of_line[at]
    entry, n_entries = factorize_pairs(visit[run], lines.columns["item"].codes[at])
    again = np.bincount(entry)[entry] > 1  # a basket's only line of an item is no copy
    at, run, entry = at[again], run[again], entry[again]
    if "basket" not in lines.chosen:  # two visits on one day are not an overlap
        entry, n_entries = factorize_pairs(entry, factorize(runs.utc[run])[0])
    copy, _ = factorize_pairs(entry, runs.file[run])
    # Most lines win, and then the earliest file.
    merit = (np.bincount(copy)[copy] << 32) - runs.file[run]
    best = np.zeros(n_entries, dtype=np.int64)
    np.maximum.at(best, entry, merit)
    copies[at[merit < best[entry]]] = True
    return copies
