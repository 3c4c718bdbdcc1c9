"""Sources whose columns have types and may nest: frames, Arrow, Parquet and JSON."""

from __future__ import annotations

import datetime
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastrec.data.ids import EXACT_FLOAT_LIMIT, id_text
from fastrec.data.limits import check_lines
from fastrec.data.reading.table import HEAD_ROWS, Table
from fastrec.data.reading.text import TextFile
from fastrec.engine.sparse import offsets_from

_RECORDS_AT_ONCE = 1 << 15
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def arrow_table(name: str, table: pa.Table, unit: str = "row") -> Table:
    return _table(
        name,
        table.column_names,
        table.slice(0, HEAD_ROWS).columns,
        lambda positions: [table.column(at) for at in positions],
        unit,
    )


def frame_table(frame: Any) -> Table:
    levels = [level for level in frame.index.names if level is not None and level not in frame]
    if levels:
        frame = frame.reset_index(level=levels)

    def columns(rows: slice, positions: Iterable[int]) -> list[Any]:
        return [_to_arrow(frame.iloc[rows, at]) for at in positions]

    head = columns(slice(HEAD_ROWS), range(frame.shape[1]))
    return _table(
        "the frame", [*map(str, frame.columns)], head, lambda at: columns(slice(None), at)
    )


def parquet_table(name: str, path: Path) -> Table:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(path)
    check_lines(file.metadata.num_rows, name)
    schema = file.schema_arrow
    head = next(file.iter_batches(HEAD_ROWS), schema.empty_table())

    def load(positions: list[int]) -> list[Any]:
        names = [schema.names[at] for at in positions]
        table = pq.ParquetFile(path, read_dictionary=names).read(names)
        return [table.column(each) for each in names]

    return _table(name, schema.names, head.columns, load)


def records_table(name: str, records: Iterable[Any], unit: str = "row") -> Table:
    """Records are mappings, or lists of items."""
    records, batches = iter(records), []
    while batch := list(islice(records, _RECORDS_AT_ONCE)):
        batch = [each if isinstance(each, dict) else {"items": each} for each in batch]
        names = dict.fromkeys(name for record in batch for name in record)
        columns = {str(name): _to_arrow([record.get(name) for record in batch]) for name in names}
        batches.append(pa.table(columns))
    if not batches:
        raise ValueError(f"{name} is empty")
    return arrow_table(name, pa.concat_tables(batches, promote_options="permissive"), unit)


def json_table(file: TextFile) -> Table:
    table = records_table(file.name, _json_records(file), unit="record")
    table.notes += file.notes()
    return table


def _json_records(file: TextFile) -> Iterator[Any]:
    """JSON Lines, or one document. Numbers stay text, so that no long id is rounded."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
    lines = ((n, line) for n, line in enumerate(file.lines(), start=1) if line.strip())
    first = [line for _, line in islice(lines, 2)]
    line = 1
    try:
        if len(first) == 2 and first[0].rstrip()[-1] in "]}" and first[1].lstrip()[0] in "[{":
            for line, text in enumerate(file.lines(), start=1):  # noqa: B007 (named in the error)
                if text.strip():
                    yield decode(text.rstrip())
            return
        document = decode("".join(file.lines()))
    except json.JSONDecodeError as error:
        at = line + error.lineno - 1
        raise ValueError(f"{file.name}, line {at}: not valid JSON ({error.msg})") from None
    if isinstance(document, dict) and len(document) == 1:  # {"orders": [...]}
        (inner,) = document.values()
        document = inner if isinstance(inner, list) else document
    nested = isinstance(document, list) and all(isinstance(each, dict | list) for each in document)
    yield from document if nested else [document]


def _to_arrow(values: Any) -> Any:
    """A column of mixed types, or of numbers too large for Arrow, becomes text."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        cells = list(values)
    if any(isinstance(cell, _COLLECTIONS) for cell in cells):
        lists = [cell if isinstance(cell, _COLLECTIONS) else [cell] for cell in cells]
        return pa.array([[*map(_text, cell)] for cell in lists], pa.list_(pa.string()))
    return pa.array([*map(_text, cells)], pa.string())


def _text(cell: object) -> str | None:
    if isinstance(cell, float) and abs(cell) >= EXACT_FLOAT_LIMIT:
        return f"{cell:E}"  # so that it is refused as an id
    return id_text(cell)


def _table(
    name: str,
    names: list[str],
    head: list[Any],
    fetch: Callable[[list[int]], list[Any]],
    unit: str = "row",
) -> Table:
    leaves = [
        (at, leaf, array) for at, top in enumerate(names) for leaf, array in _leaves(top, head[at])
    ]

    def load(positions: list[int]) -> list[Any]:
        origins = sorted({leaves[at][0] for at in positions})
        loaded = {
            (origin, leaf): array
            for origin, column in zip(origins, fetch(origins), strict=True)
            for leaf, array in _leaves(names[origin], column)
        }
        return [loaded[leaves[at][:2]] for at in positions]

    header = [leaf for _, leaf, _ in leaves]
    samples = [_sample(array) for _, _, array in leaves]
    return Table(name, header, samples, load, lambda row: f"{unit} {row + 1}")


def is_list(array: Any) -> bool:
    return hasattr(array.type, "value_field") and not pa.types.is_map(array.type)


def list_sizes(array: Any) -> np.ndarray:
    return np.asarray(pc.list_value_length(array).fill_null(0))


def _leaves(name: str, array: Any) -> Iterator[tuple[str, Any]]:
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


def _sample(array: Any) -> list[str]:
    if pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
        return [datetime.date.min.isoformat()]
    values = (pc.list_flatten(array) if is_list(array) else array).to_pylist()
    return [text for value in values if (text := id_text(value))]
