"""Which lines are purchases."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.grouping import first_of
from fastrec.data.reading.column import Column, matches
from fastrec.data.reading.headers import TOTAL
from fastrec.data.reading.identifiers import NO_VALUE
from fastrec.data.reading.lines import Lines

_UNDONE = (
    r"(?:wc-)?(?:cancell?ed|cancel|cancellation|refund(?:ed)?|return(?:ed)?|void(?:ed)?|failed|"
    r"declined|credit note|storniert|storno|retoure|annul[ée]e?|rembours[ée]e?|cancelad[oa]|"
    r"annullato|geannuleerd)"
)
_YES = r"true|t|yes|y|x|1|1\.0|ja|oui|s[ií]|wahr|vrai"
_NO = rf"false|f|no|n|0|0\.0+|nein|non|falsch|faux|na|nat|0000-00-00.*|{NO_VALUE}"
_DIGITS = r"[\d.,'\x{2019} ]*\d[.,]?(?:e[-+]?\d+)?"
_UNIT = r"[^-−–\d()]*"
_MINUS = "[-−–]"


def signs(column: Column) -> np.ndarray:
    """-1, 0 or 1 for each distinct value, NaN for one that is no number.

    Only the sign is ever needed, so 1.234 and 1,234 need not be told apart.
    """
    if not column.is_text or column.all_numbers:
        numbers = column.values.cast(pa.float64(), safe=False).to_numpy()
        return np.where(np.isfinite(numbers), np.sign(numbers), np.nan)
    text = pc.utf8_normalize(column.values, "NFKC")
    number = f"{_UNIT}{_DIGITS}{_UNIT}"
    negative = matches(
        text, rf"{_UNIT}{_MINUS}{number}|{number}{_MINUS}|{_UNIT}\({number}\){_UNIT}"
    )
    positive = matches(text, number)
    zero = matches(text, r"[^1-9]*(?:e[-+]?\d+)?")
    return np.select([~(negative | positive), zero, negative], [np.nan, 0, -1], 1)


def data_lines(lines: Lines) -> np.ndarray:
    """A mask without the blank rows, the totals and any header that comes again."""
    keep = np.ones(len(lines), dtype=bool)
    item = lines.columns["item"]
    others = [
        lines.columns[role] for role in ("basket", "time", "customer") if role in lines.columns
    ]
    bare = ~np.logical_or.reduce([column.filled for column in others]) if others else keep.copy()
    lines.leave_out(keep, bare & ~item.filled, "blank rows and remarks")

    for role in {"item", "basket", "time", "customer"} & set(lines.columns):
        column = lines.columns[role]
        if column.all_numbers:
            continue
        total = column.where(column.matches(TOTAL))
        if total.any():  # an item or a customer can be called Total, but not on a line of its own
            rest = [each.filled for each in others if each is not column]
            alone = ~np.logical_or.reduce(rest) if rest else ~item.filled | (role == "item")
            lines.leave_out(keep, total & (alone | (role in ("basket", "time"))), "totals")

    header = keep.copy()
    for role in {"item", "basket", "customer"} & set(lines.chosen):
        column = lines.columns[role]
        header &= column.where(pc.equal(column.text, lines.chosen[role]).to_numpy(False))
    if len(lines.chosen) > 1:
        lines.leave_out(keep, header, "repeated headers")
    return keep


def drop_returns(lines: Lines, keep: np.ndarray) -> None:
    role = next((role for role in ("quantity", "amount", "price") if role in lines.columns), None)
    if role is None:
        return
    column = lines.columns[role]
    sign = signs(column)
    if role != "quantity":
        lines.leave_out(keep, column.where(sign < 0), "returns: a negative amount")
        return
    if (unread := column.where(np.isnan(sign)) & keep).any():
        line = int(unread.argmax())
        problem = f"the quantity {column.at(line)!r:.60} is not a number"
        raise lines.error(line, f"{problem}: correct it, or give quantity=False")
    lines.leave_out(keep, column.where(sign <= 0), "returns: a quantity of 0 or less")


def undone(role: str, column: Column) -> np.ndarray:
    """For each value of a status or flag column, whether it says the sale did not stand."""
    if role == "status":
        return column.matches(_UNDONE)
    return column.matches(_YES) if role == "returned" else ~column.matches(_NO)


def drop_cancelled(lines: Lines, keep: np.ndarray, basket: np.ndarray, n_baskets: int) -> None:
    """A column that is only ever filled on an order's first line speaks for the whole order."""
    for role, column in lines.marks:
        marked = column.where(undone(role, column)) & (basket >= 0)
        if not marked.any():
            continue
        first = np.zeros(len(lines) + 1, dtype=bool)
        first[first_of(basket, n_baskets)] = True
        filled = column.filled & (basket >= 0)
        dated = role == "cancelled" and not column.matches(_YES).any()
        of_orders = "basket" in lines.columns and (dated or 2 * filled.sum() > n_baskets)
        if of_orders and not (filled & ~first[:-1]).any():
            whole = np.zeros(n_baskets + 1, dtype=bool)
            whole[basket[marked]] = True
            marked = whole[basket]
        lines.leave_out(keep, marked, "cancelled, refunded or returned")
