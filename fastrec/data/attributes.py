"""A column as an attribute of items: text or a number, and one value for all an item's lines."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.grouping import factorize_pairs, first_of, group_pairs
from fastrec.data.ids import id_text, one_spelling
from fastrec.data.items import NumericAttribute, TextAttribute
from fastrec.data.reading.column import Column
from fastrec.data.reading.names import commonest
from fastrec.data.reading.purchases import numbers
from fastrec.data.reading.words import VALUES, any_of, is_a, key, roles_of

_AGREEING = 0.8  # of an item's further lines, for a column to describe items and not orders


def blanked(column: Column) -> Column:
    """Without the texts, such as N/A, that stand for no value."""
    return column if column.all_numbers else column.without(column.matches(any_of("missing")))


def attribute_of(name: str, column: Column) -> TextAttribute | NumericAttribute:
    """Numbers if the column measures something. Whole numbers are codes, unless named otherwise."""
    if (values := _measures(name, column)) is not None:
        return np.append(values, np.nan)[column.codes]
    texts = [one_spelling(id_text(value) or "") for value in column.values.to_pylist()]
    column = column.mapped(pa.array(texts, pa.string()))
    return TextAttribute(column.codes, tuple(column.values.to_pylist()))


def _measures(name: str, column: Column) -> np.ndarray | None:
    words = [*map(key, re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])", name))]
    is_code = is_a("attribute", name) or "item" in roles_of(name) or {*words} & {*VALUES["codes"]}
    if is_code or not (column.is_text or pa.types.is_primitive(column.values.type)):
        return None
    if pa.types.is_temporal(column.values.type) or pa.types.is_boolean(column.values.type):
        return None
    if "price" in roles_of(name) or any(w.endswith(tuple(VALUES["measures"])) for w in words):
        # 500 g and 1 kg cannot be compared as they stand. A few words such as "on request" can go.
        values = numbers(column)
        units = pc.replace_substring_regex(column.text.filter(~np.isnan(values)), r"[-\d.,\s]", "")
        worded = column.where(np.isnan(values) & ~column.matches("na"))
        mostly = column.where(~np.isnan(values)).sum() > worded.sum()
        return values if mostly and len({*units.to_pylist()} - {""}) < 2 else None
    if not column.matches(r"-?\d+(?:[.,]\d+)?(?:e-?\d+)?|na").all():
        return None
    values = numbers(column)
    return values if (values % 1 > 0).any() else None


def of_items(column: Column, item_codes: np.ndarray, n_items: int) -> Column:
    """Each item's commonest value, or blanks if an item's lines often differ."""
    per_item, agreeing = commonest(item_codes, n_items, column)
    firsts = per_item.filled.sum()  # an item's first line cannot but agree
    steady = agreeing - firsts >= _AGREEING * (column.filled.sum() - firsts)
    return per_item.take(slice(None)) if steady else Column.blank(n_items)


def median_prices(
    columns: dict[str, Column], keep: np.ndarray, item_codes: np.ndarray, n_items: int
) -> np.ndarray:
    """Each item's median price of one unit, over the lines that were paid for, or NaN."""
    medians = np.full(n_items, np.nan)
    if price := columns.get("price"):
        codes, prices = price.codes[keep], np.append(numbers(price), np.nan)
    elif (amount := columns.get("amount")) and (quantity := columns.get("quantity")):
        paid, units = amount.codes[keep], quantity.codes[keep]
        codes, n = factorize_pairs(paid, units)
        first = first_of(codes, n)
        prices = np.append(numbers(amount), np.nan)[paid[first]]
        prices /= np.append(numbers(quantity), 1)[units[first]]
    else:
        return medians
    # Prices that are zero or missing sort last, under the highest rank.
    levels, ranks = np.unique(np.where(prices > 0, prices, np.inf), return_inverse=True)
    offsets, ranks, counts = group_pairs(
        item_codes, ranks.astype(np.int32)[codes], n_items, len(levels)
    )
    lines_before = np.append(0, np.cumsum(counts * np.isfinite(levels)[ranks]))
    low, high = lines_before[offsets[:-1]], lines_before[offsets[1:]]
    middle = np.searchsorted(lines_before, (low + high + 1) // 2) - 1
    medians[high > low] = levels[ranks[middle[high > low]]]
    return medians
