"""Ids as files spell them, and their natural order."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.grouping import run_starts
from fastrec.data.ids import ADDRESS, Ids, one_spelling, trusted
from fastrec.data.limits import MAX_ID_LENGTH
from fastrec.data.reading.column import Column, Refuse, matches, rewritten
from fastrec.data.reading.words import any_of
from fastrec.data.spreadsheet import unguarded
from fastrec.options import option

_EXPONENT = r"-?\d(?:[.,]\d+)?e\+\d{1,3}"
_SPREADSHEET_SHORTENS = 10**11
_ROUNDED = "has lost digits, as long numbers do in spreadsheets and floats: export it as text"


def cleaned_ids(column: Column, refuse: Refuse = lambda *_: None, from_csv: bool = False) -> Column:
    """The column as int64 or as text, with one spelling for each id."""
    values = column.values
    if pa.types.is_floating(values.type):
        numbers = values.to_numpy()
        refuse(np.isinf(numbers), "is not a number: remove that line")
        rounded = np.abs(numbers) >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
        refuse(rounded, _ROUNDED)
        numbers = np.where(rounded, 0, numbers)
        whole = (numbers == np.floor(numbers)).all()
        return column.mapped(pa.array(numbers.astype(np.int64)) if whole else column.text)
    if pa.types.is_integer(values.type) and (pc.max(values).as_py() or 0) < 2**63:
        return Column(column.codes, values.cast(pa.int64()))

    text = column.text
    if pc.all(pc.ascii_is_alnum(text)).as_py() and pc.max(pc.binary_length(text)).as_py() < 100:
        return Column(column.codes, text)
    too_long = pc.greater(pc.utf8_length(text), MAX_ID_LENGTH).to_numpy(zero_copy_only=False)
    refuse(too_long, f"is longer than the limit of {MAX_ID_LENGTH:,} characters")
    text = pc.replace_substring_regex(text, r'^="(.*)"$', r"\1")  # how exports guard their zeros
    text = rewritten(text, np.asarray(pc.starts_with(text, "'")) & from_csv, unguarded)
    text = rewritten(text, matches(text, _EXPONENT), _without_exponent)
    refuse(matches(text, _EXPONENT), _ROUNDED)
    text = rewritten(text, ~pc.string_is_ascii(text).to_numpy(zero_copy_only=False), one_spelling)
    return column.mapped(_without_point_zero(text))


def _without_exponent(text: str) -> str:
    """1e+05 as 100000, but 4.7102E+12 as it is: its last digits are gone."""
    number = Decimal(text.replace(",", "."))
    complete = int(number.as_tuple().exponent) <= 0 and abs(number) < 10**15
    exact = (complete or abs(number) < _SPREADSHEET_SHORTENS) and number == int(number)
    return str(int(number)) if exact else text


def _without_point_zero(text: pa.Array) -> pa.Array:
    """17850.0 as 17850, unless the column has real decimals such as 1.5 and so 1.0 is a code."""
    pointed = matches(text, r"-?(?:0|[1-9]\d*)[.,]0{1,2}")
    if not pointed.any() or (matches(text, r"-?\d+[.,]\d+") & ~pointed).any():
        return text
    return pc.if_else(pointed, pc.replace_substring_regex(text, r"[.,]0+$", ""), text)


def in_natural_order(column: Column) -> tuple[np.ndarray, Ids]:
    """The column's codes and ids, renumbered: numbers by value, then the other ids as text."""
    values = column.values
    order = _natural_order(column) if column.is_text else np.argsort(values.to_numpy())
    rank = np.empty(len(order), dtype=np.int32)
    rank[order] = np.arange(len(order), dtype=np.int32)
    ids = values.take(order).to_numpy(zero_copy_only=False, writable=True)
    return column.spread(rank, -1), trusted(ids)


def _natural_order(column: Column) -> np.ndarray:
    numbers = text = column.values
    longest = pc.max(pc.binary_length(text)).as_py() or 0
    if longest > 38 or not column.all_numbers:
        numbers = pc.if_else(matches(text, r"-?\d{1,38}"), text, None)
    numbers = numbers.cast(pa.int64() if longest < 19 else pa.decimal128(38, 0))
    if longest < 19 and not numbers.null_count:
        order = np.argsort(keys := numbers.to_numpy())
        if run_starts(keys[order]).all():  # as is usual, no 007 beside a 7
            return order
    table = pa.table({"number": numbers, "text": text})
    return pc.sort_indices(table, [("number", "ascending"), ("text", "ascending")]).to_numpy()


def one_case_for_addresses(column: Column) -> Column:
    """Ann@example.com as ann@example.com, if the column has the address in several cases."""
    if column.all_numbers or not (address := column.matches(ADDRESS.pattern)).any():
        return column
    lower = pc.if_else(address, pc.utf8_lower(column.values), column.values)
    codes = lower.dictionary_encode().indices.to_numpy()
    return column.mapped(pc.if_else(np.bincount(codes)[codes] > 1, lower, column.values))


def without_guests(column: Column, guests: object, of_orders: bool, notes: list[str]) -> Column:
    """The customers, with the ids that stand for nobody in particular made blank."""
    if guests is not None:
        return column.without(column.ids.mask(guests))
    nobody = np.zeros(len(column.values), dtype=bool)
    if not column.all_numbers:
        nobody = column.matches(f"{any_of('missing', 'guest')}|na")
    if nobody.any():
        # Among names or free codes, NA or Nan can be somebody. Among numbers or addresses not.
        regular = column.matches(r".*\d.*|.*@.*")
        somebody = column.matches("na") & (np.count_nonzero(regular) < 5)
        somebody |= column.matches("na|nan|nat|none|nil|null") & ~(regular | nobody).all()
        nobody &= ~somebody
    digits = pc.utf8_ltrim(column.text, "0")
    for code in np.flatnonzero(pc.is_in(digits, pa.array(["", "-1"]))):
        lines = np.bincount(column.codes + 1, minlength=len(column.values) + 2)[1:]
        dominant = lines[code] >= 10 * max(np.delete(lines, code).max(), 2) and len(lines) > 6
        low = [str(n) for n in range(1, min(len(digits), 20))]
        counted = 2 * np.count_nonzero(pc.is_in(digits, pa.array(low, pa.string()))) > len(low)
        counted |= len(digits) == 1 and lines[code] < 100  # one customer's own history
        nobody[code] = dominant or (of_orders and not (counted and digits[code].as_py() == ""))
    if nobody.any():
        ids = column.values.filter(nobody).to_pylist()
        notes.append(f"the customer ids {ids} stand for guests (see the option {option('guests')})")
    return column.without(nobody)
