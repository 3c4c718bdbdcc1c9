"""What every kind of source is reduced to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pyarrow as pa

HEAD_ROWS = 200

_ROWS_AT_ONCE = 1 << 16
TEXT_CODES = pa.dictionary(pa.int32(), pa.string())


@dataclass
class Table:
    """A header, and a way to load only the columns that turn out to be needed."""

    name: str
    header: list[str]
    samples: list[list[str]]  # each column's first values as text, without the blank ones
    load: Callable[[list[int]], list[Any]]  # positions -> Arrow arrays
    place: Callable[[int], str]  # a loaded row's position -> "line 7"
    notes: list[str] = field(default_factory=list)


def text_columns(rows: Iterable[Sequence[str]], n_columns: int) -> list[pa.ChunkedArray]:
    """Rows of equal length as dictionary-encoded columns, never all held as Python objects."""
    chunks: list[list[pa.Array]] = [[] for _ in range(n_columns)]
    rows = iter(rows)
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()).dictionary_encode())
    return [pa.chunked_array(column, TEXT_CODES) for column in chunks]


def text_lists(rows: Iterable[Sequence[str]]) -> pa.ChunkedArray:
    """Rows of any length as one column of lists."""
    kind, rows = pa.list_(pa.string()), iter(rows)
    batches = iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), [])
    return pa.chunked_array([pa.array(batch, kind) for batch in batches], kind)


def listing(names: Iterable[object], most: int = 40) -> str:
    """Names for a message: quoted, so that control characters stay harmless, and not too many."""
    shown = [repr(str(name)[:60]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")
