"""A column as its distinct values and a code per line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.grouping import compact
from fastrec.data.ids import Ids, trusted
from fastrec.data.reading.table import TEXT_CODES

Refuse = Callable[[np.ndarray, str], None]  # takes a mask of wrong values, and what is wrong

_PADDING = " \t\r\n\0\x1a\u00a0\u2007\u202f\u3000\u200b\ufeff"


@dataclass(frozen=True)
class Column:
    """`values` holds no blank and no null: such a line has the code -1. A table with one more
    entry than `values` can therefore be indexed by `codes`, its last entry serving the blanks."""

    codes: np.ndarray
    values: pa.Array

    @staticmethod
    def of(array: pa.Array | pa.ChunkedArray) -> Column:
        """Encode an Arrow array. Text loses the spaces around it, and NaN is blank."""
        array = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
        if pa.types.is_null(array.type) or not len(array):
            return Column.blank(len(array))
        if pa.types.is_dictionary(array.type):
            if array.type == TEXT_CODES and len(array) < 5_000 * (array.num_chunks - 1):
                with suppress(pa.ArrowInvalid):  # many short chunks, unless a value is null
                    array = pa.chunked_array([array.combine_chunks()])
            chunks = [(chunk.indices, chunk.dictionary) for chunk in array.chunks]
            return _joined([Column(_codes(at), values) for at, values in chunks])._cleaned()
        # Text is narrowed only once encoded, since a whole column of it can pass 2 GB.
        is_text = array.type in (pa.large_string(), pa.string_view())
        array = array.cast(pa.large_string()) if is_text else _plain(array)
        encoded = array.dictionary_encode()
        codes = np.concatenate([_codes(chunk.indices) for chunk in encoded.chunks])
        return Column(codes, encoded.chunks[-1].dictionary)._cleaned()

    @staticmethod
    def blank(length: int) -> Column:
        return Column(np.full(length, -1, dtype=np.int32), pa.array([], pa.string()))

    @staticmethod
    def concat(columns: Sequence[Column]) -> Column:
        """One column after another. If their types differ, all become text."""
        if len(columns) == 1:
            return columns[0]
        kinds = {column.values.type for column in columns if len(column.values)}
        kind = kinds.pop() if len(kinds) == 1 else pa.string()
        typed = [c.values.cast(kind) if len(c.values) else pa.array([], kind) for c in columns]
        return _joined([Column(c.codes, values) for c, values in zip(columns, typed, strict=True)])

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.values.type))

    @property
    def all_numbers(self) -> bool:
        """A quick way to rule out words."""
        return not self.is_text or pc.all(pc.ascii_is_decimal(self.values)).as_py() is not False

    @property
    def filled(self) -> np.ndarray:
        return self.codes >= 0

    @property
    def text(self) -> pa.Array:
        return self.values.cast(pa.string())

    @property
    def ids(self) -> Ids:
        """The values of a column of cleaned ids."""
        return trusted(self.values.to_numpy(zero_copy_only=False, writable=True))

    def matches(self, pattern: str) -> np.ndarray:
        """For each distinct value, whether the whole of it matches, in any letter case."""
        return matches(self.text, pattern)

    def spread(self, per_value: np.ndarray, blank: object = False) -> np.ndarray:
        """An entry per distinct value, as an entry per line."""
        table = np.append(per_value, np.array(blank, dtype=per_value.dtype))
        if (table == table[0]).all():
            return np.full(len(self), table[0])
        return table[self.codes]

    def where(self, per_value: np.ndarray) -> np.ndarray:
        """A mask of the lines that have one of the marked values."""
        return self.spread(per_value) if per_value.any() else np.zeros(len(self), dtype=bool)

    def used_by(self, lines: np.ndarray) -> np.ndarray:
        """A mask of the values that some lines have."""
        return compact(self.codes[lines], len(self.values))[1]

    def rows(self, lines: np.ndarray) -> Column:
        """Some lines, with all the values. The line -1 is blank."""
        return Column(np.append(self.codes, np.int32(-1))[lines], self.values)

    def take(self, lines: np.ndarray | slice) -> Column:
        """Some lines, with only the values that they have."""
        codes, used = compact(self.codes[lines], len(self.values))
        return Column(codes, self.values.filter(used))

    def mapped(self, values: pa.Array) -> Column:
        """With each value replaced. Values that become equal merge, and nulls become blank."""
        if not values.null_count and values.equals(self.values):
            return self
        encoded = values.dictionary_encode()
        return Column(self.spread(_codes(encoded.indices), -1), encoded.dictionary)

    def without(self, per_value: np.ndarray) -> Column:
        """With the marked values made blank."""
        return self.mapped(pc.if_else(per_value, None, self.values)) if per_value.any() else self

    def _cleaned(self) -> Column:
        values = _plain(self.values)
        if pa.types.is_string(values.type):
            values = pc.utf8_trim(values, _PADDING)
            values = pc.if_else(pc.equal(values, ""), None, values)
        elif pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_nan(values), None, values)
        return self.mapped(values)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    found = pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True)
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def rewritten(text: pa.Array, marked: np.ndarray, rewrite: Callable[[str], str]) -> pa.Array:
    """With a Python function applied to the marked values alone."""
    if not marked.any():
        return text
    new = pa.array([rewrite(value) for value in text.filter(marked).to_pylist()], text.type)
    return pc.replace_with_mask(text, marked, new)


def _codes(indices: pa.Array) -> np.ndarray:
    indices = indices.cast(pa.int32())
    return (indices.fill_null(-1) if indices.null_count else indices).to_numpy()


def _plain(array: pa.Array) -> pa.Array:
    """One type for all text."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_fixed_size_binary(kind):
        values = array.to_pylist()
        return pa.chunked_array([[None if v is None else _spelt(v) for v in values]], pa.string())
    if kind in (pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary()):
        return array.cast(pa.string())
    if pa.types.is_decimal(kind):
        with suppress(pa.ArrowInvalid):
            return array.cast(pa.int64())
        return array.cast(pa.string())
    return array


def _spelt(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _joined(columns: Sequence[Column]) -> Column:
    """Columns of one type end to end, over the union of their values."""
    values = pa.concat_arrays([column.values for column in columns]).dictionary_encode()
    new_codes = _codes(values.indices)
    codes = np.empty(sum(map(len, columns)), dtype=np.int32)
    line = value = 0
    for column in columns:
        table = np.append(new_codes[value : value + len(column.values)], np.int32(-1))
        table.take(column.codes, out=codes[line : line + len(column)], mode="wrap")
        line, value = line + len(column), value + len(column.values)
    return Column(codes, values.dictionary)


def is_list(array: pa.Array) -> bool:
    return hasattr(array.type, "value_field") and not pa.types.is_map(array.type)


def list_sizes(array: pa.Array) -> np.ndarray:
    return np.asarray(pc.list_value_length(array).fill_null(0))
