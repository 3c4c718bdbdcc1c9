"""Sources whose columns have types and may nest: frames, Arrow, Parquet and lists of records."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.ids import EXACT_FLOAT_LIMIT, id_text
from fastrec.data.limits import check_columns, check_lines, check_nesting
from fastrec.data.reading.choice import names_a_list
from fastrec.data.reading.column import is_list, list_sizes
from fastrec.data.reading.table import HEAD_ROWS, SourceTable
from fastrec.data.reading.words import roles_of
from fastrec.engine.sparse import offsets_from

_RECORDS_AT_ONCE = 1 << 15
_MOST_FIELDS = 500
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def arrow_table(name: str, table: pa.Table, unit: str = "row") -> SourceTable:
    head = table.slice(0, HEAD_ROWS).columns
    return _table(name, table.schema, lambda: head, lambda at: table.select(at).columns, unit)


def frame_table(frame: pd.DataFrame, name: str = "the frame") -> SourceTable:
    check_columns(frame.shape[1], name)
    if levels := [level for level in frame.index.names if level is not None and level not in frame]:
        frame = frame.reset_index(level=levels)

    def columns(rows: slice, positions: Iterable[int]) -> list[pa.Array]:
        return [_to_arrow(frame.iloc[rows, at], name) for at in positions]

    head = columns(slice(HEAD_ROWS), range(frame.shape[1]))
    for at in (at for at, each in enumerate(head) if pa.types.is_null(each.type)):
        head[at] = columns(slice(None), [at])[0][:HEAD_ROWS]  # its type shows only further down
    schema = pa.schema(zip(map(str, frame.columns), (each.type for each in head), strict=True))
    return _table(name, schema, lambda: head, lambda at: columns(slice(None), at))


def parquet_table(name: str, path: Path) -> SourceTable:
    import pyarrow.parquet as pq  # it takes memory that a CSV file has no use for

    file = pq.ParquetFile(path)
    metadata, schema = file.metadata, file.schema_arrow
    check_lines(metadata.num_rows, name)

    def head() -> list[pa.Array]:
        batches = pq.ParquetFile(path).iter_batches(HEAD_ROWS)
        return list(next(batches, schema.empty_table()).columns)

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        names = [schema.names[at] for at in positions]
        table = pq.ParquetFile(path, metadata=metadata, read_dictionary=names).read(names)
        return [table.column(each) for each in names]

    return _table(name, schema, head, load)


def records_table(name: str, records: Iterable[object], unit: str = "row") -> SourceTable:
    """Records are mappings, or lists of items."""
    records, batches = iter(records), []
    while batch := list(islice(records, _RECORDS_AT_ONCE)):
        mappings = [each if isinstance(each, dict) else {"items": each} for each in batch]
        fields = _fields(mappings, name, depth=1).items()
        batches.append(pa.table(dict(leaf for field in fields for leaf in _leaves(*field))))
    if not batches:
        raise ValueError(f"{name} is empty")
    return arrow_table(name, pa.concat_tables(batches, promote_options="permissive"), unit)


def _fields(records: list[dict[Any, object]], source: str, depth: int) -> dict[str, pa.Array]:
    """A column for each key. Of very many keys, those that few records share are passed over."""
    counts = Counter(chain.from_iterable(records))
    fewest = 1 if len(counts) <= _MOST_FIELDS else 2 + len(records) // 100
    names = [name for name in counts if counts[name] >= fewest or roles_of(str(name))]
    check_columns(len(names), source)
    columns: dict[str, list[Any]] = {
        str(name): [each.get(name) for each in records] for name in names
    }
    for name in filter(names_a_list, columns):
        columns[name] = [[*v] if _counts_items(v) else v for v in columns[name]]
    return {name: _to_arrow(values, source, depth) for name, values in columns.items()}


def _counts_items(value: object) -> bool:
    """Whether a value is like {"tea": 2, "jam": 1}."""
    if not isinstance(value, dict) or any("item" in roles_of(f"items.{key}") for key in value):
        return False
    return all(str(units).isdigit() for units in value.values())


def _to_arrow(values: Any, source: str, depth: int = 0) -> pa.Array:
    """Values of mixed types become text. Beside records or lists, [], "" and False mean none."""
    check_nesting(depth, source)
    if getattr(values, "dtype", object) != np.dtype(object):
        is_sparse = isinstance(values.dtype, pd.SparseDtype)
        return pa.array(np.asarray(values) if is_sparse else values, from_pandas=True)
    kinds = set(map(type, values))
    if any(issubclass(kind, _COLLECTIONS) for kind in kinds):
        lists = [v if isinstance(v, _COLLECTIONS) else [None if v is False else v] for v in values]
        if any(isinstance(v, _COLLECTIONS) and len(v) for v in values):
            entries = _to_arrow(list(chain.from_iterable(lists)), source, depth + 1)
            offsets = offsets_from(np.array([*map(len, lists)]))
            return pa.LargeListArray.from_arrays(offsets, entries)
        values = [None if isinstance(v, _COLLECTIONS) else v for v in values]
    if any(issubclass(kind, dict) for kind in kinds):
        fields = _fields([*map(_as_record, values)], source, depth + 1)
        fields = fields or {"id": pa.nulls(len(values))}
        return pa.StructArray.from_arrays([*fields.values()], [*fields])
    if bool not in kinds:
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return pa.array(values, from_pandas=True)
    return pa.array([*map(_text, values)], pa.string())


def _as_record(value: object) -> dict[Any, object]:
    if isinstance(value, dict):
        return value
    return {"id": value} if value is not False and _text(value) else {}


def _text(cell: object) -> str | None:
    if isinstance(cell, float) and abs(cell) >= EXACT_FLOAT_LIMIT:
        return f"{cell:E}"  # so that it is refused as an id
    return id_text(cell)


def _table(
    name: str,
    schema: pa.Schema,
    head: Callable[[], list[pa.Array]],
    fetch: Callable[[list[int]], list[pa.ChunkedArray]],
    unit: str = "row",
) -> SourceTable:
    check_columns(len(schema), name)
    names = schema.names
    leaves = [
        (at, leaf)
        for at, field in enumerate(schema)
        for leaf, _ in _leaves(field.name, pa.nulls(0, field.type))
    ]

    def peek() -> list[list[str]]:
        columns = [_sample(array) for top in head() for _, array in _leaves("", top)]
        return [list(row) for row in zip_longest(*columns, fillvalue="")]

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        origins = sorted({leaves[at][0] for at in positions})
        loaded = {
            (origin, leaf): pa.chunked_array(getattr(array, "chunks", [array]), array.type)
            for origin, column in zip(origins, fetch(origins), strict=True)
            for leaf, array in _leaves(names[origin], column)
        }
        return [loaded[leaves[at]] for at in positions]

    return SourceTable(
        name, [leaf for _, leaf in leaves], peek, load, lambda row: f"{unit} {row + 1}"
    )


def _leaves(name: str, array: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    """A column's nested fields as columns of their own: customer.id, line_items.sku."""
    if pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from _leaves(f"{name}.{field.name}", child)
    elif is_list(array) and pa.types.is_nested(array.type.value_type):
        offsets = offsets_from(list_sizes(array))
        for leaf, child in _leaves(name, pc.list_flatten(array)):
            if not is_list(child):
                flat = child.combine_chunks() if isinstance(child, pa.ChunkedArray) else child
                yield leaf, pa.LargeListArray.from_arrays(offsets, flat)
    elif not pa.types.is_nested(array.type) or is_list(array):
        yield name, array


def _sample(array: pa.Array) -> list[str]:
    if pa.types.is_duration(array.type):
        return ["00:00"] * len(array)
    values = (pc.list_flatten(array)[:HEAD_ROWS] if is_list(array) else array).to_pylist()
    return [id_text(value) or "" for value in values]
