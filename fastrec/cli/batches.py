"""Recommendations for many queries, written as they are made."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from fastrec.cli.outputs import csv_escape, opened, write_csv_rows
from fastrec.cli.terminal import show_table
from fastrec.cli.text import FORMULA
from fastrec.data.reading import Carts
from fastrec.engine.progress import steps
from fastrec.models.base import Model

QUERIES_AT_ONCE = 25_000
_ROWS_AS_OBJECTS = 20_000


def offers(model: Model, carts: Carts | None, n: int, **limits: Any) -> Iterator[pa.Table]:
    """Tables of one schema, for the carts or else for every customer."""
    customers = model.customers if carts is None else carts.customers
    keys = {"customer": _as_arrow(customers)}
    if carts is not None:
        keys = {"cart": _as_arrow(_cart_ids(carts))} | keys
    types = {
        "rank": pa.int32(),
        "item": _as_arrow(model.items[:1]).type,
        "name": pa.string(),
        "score": pa.float32(),
    }
    for start in steps(range(0, len(customers), QUERIES_AT_ONCE), "recommending"):
        stop = start + QUERIES_AT_ONCE
        baskets = None if carts is None else carts.baskets(start, stop)
        for frame in model.recommend_stream(baskets, customers[start:stop], n, **limits):
            queries = frame["query"].to_numpy() + start
            yield pa.table(
                {name: ids.take(queries) for name, ids in keys.items()}
                | {name: pa.array(frame[name]).cast(types[name]) for name in types if name in frame}
            )


def write_folder(model: Model, carts: Carts | None, folder: Path, **options: Any) -> int:
    """The same as partitioned Parquet, with the carts' ids in `query`."""
    if carts is None:
        return model.recommend_parquet(folder, **options)
    labels = _cart_ids(carts)
    return model.recommend_parquet(
        folder, carts.baskets(), carts.customers, labels=labels, **options
    )


def _cart_ids(carts: Carts) -> np.ndarray:
    return carts.ids if carts.ids.dtype.hasobject else carts.ids + 1


def _as_arrow(ids: np.ndarray) -> pa.Array:
    array = pa.array(ids)
    return array.cast(pa.string()) if pa.types.is_null(array.type) else array


def write_tables(tables: Iterator[pa.Table], format: str, path: Path | None) -> int:
    """Returns the number of rows."""
    first, rows = next(tables), 0  # a bad option fails here, before a header is written

    def tallied() -> Iterator[pa.Table]:
        nonlocal rows
        for table in chain([first], tables):
            rows += len(table)
            yield table

    with opened(path) as file:
        _WRITERS[format](tallied(), first.schema, file)
    return rows


def _write_csv(tables: Iterable[pa.Table], schema: pa.Schema, file: BinaryIO) -> None:
    write_csv_rows([schema.names], file)
    escape, suspect = csv_escape(file), "" if file.isatty() else FORMULA
    options = pyarrow.csv.WriteOptions(include_header=False, batch_size=16_384)
    for table in tables:
        columns = [_escaped(column.combine_chunks(), suspect, escape) for column in table.columns]
        pyarrow.csv.write_csv(pa.table(columns, schema.names), file, options)


def _escaped(column: pa.Array, suspect: str, escape: Callable[[str], str]) -> pa.Array:
    """`escape` is called once for each distinct text that matches `suspect`."""
    if column.type != pa.string():
        return column
    encoded = column.dictionary_encode()
    distinct = encoded.dictionary
    marked = pc.match_substring_regex(distinct, suspect)
    if not marked.true_count:
        return column
    safe = pa.array(map(escape, distinct.filter(marked).to_pylist()), pa.string())
    return pc.replace_with_mask(distinct, marked, safe).take(encoded.indices)


def _write_parquet(tables: Iterable[pa.Table], schema: pa.Schema, file: BinaryIO) -> None:
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for table in tables:
            writer.write_table(table)


def _write_json(tables: Iterable[pa.Table], schema: pa.Schema, file: BinaryIO) -> None:
    file.write(b"[")
    for at, part in enumerate(_small_parts(tables)):
        file.write(b",\n" * bool(at) + json.dumps(part.to_pylist())[1:-1].encode())
    file.write(b"]\n")


def _show(tables: Iterable[pa.Table], schema: pa.Schema, file: BinaryIO) -> None:
    for part in _small_parts(tables):
        show_table(part.to_pydict())


def _small_parts(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        # By way of text, a single-precision 0.1 stays 0.1.
        scores = table["score"].cast(pa.string()).cast(pa.float64())
        widened = table.drop_columns("score").append_column("score", scores)
        for start in range(0, len(table), _ROWS_AS_OBJECTS):
            yield widened.slice(start, _ROWS_AS_OBJECTS)


_WRITERS = {"csv": _write_csv, "parquet": _write_parquet, "json": _write_json, "table": _show}
