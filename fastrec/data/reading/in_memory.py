"""Sources that a program already holds: frames, columns, database results and lists of rows."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from fastrec.data.reading import typed
from fastrec.data.reading.dates import looks_like_date
from fastrec.data.reading.options import ArrowStream, Cursor, LazyFrame, Options, named_columns
from fastrec.data.reading.table import HEAD_ROWS, SourceTable


def table_of(source: object, options: Options) -> SourceTable | None:
    """The table of a frame, a column or a query's result, and None for anything else."""
    if isinstance(source, dict) or (isinstance(source, np.ndarray) and source.ndim == 2):
        source = pd.DataFrame(source)
    if isinstance(source, pd.Series):
        return typed.frame_table(source.to_frame(source.name or "items"))
    if isinstance(source, pd.DataFrame):
        return typed.frame_table(source)
    if isinstance(source, ArrowStream):  # before cursors, since a DuckDB relation is both
        return typed.arrow_table("the table", _from_stream(source, options))
    if isinstance(source, Cursor) or hasattr(source, "execute"):
        return _query_result(source)
    return None


def is_table(part: object) -> bool:
    """Whether an entry of a list is a whole table, and not a basket or a row."""
    return isinstance(part, LazyFrame | Cursor) or hasattr(part, "columns")


def check_cursors_differ(parts: Sequence[object]) -> None:
    """`execute` often returns the object that it was called on, without its earlier rows."""
    cursors = [id(part) for part in parts if isinstance(part, Cursor) and hasattr(part, "execute")]
    if len(set(cursors)) < len(cursors):
        raise ValueError(
            "the list holds one cursor several times, and that has only its last query's rows: "
            "give each query its own, as in connection.cursor().execute(query)"
        )


def table_of_rows(rows: Sequence[Collection[object]], options: Options) -> SourceTable:
    """Records, baskets, or the rows of a table, as a query returns them."""
    first, head = rows[0], rows[:HEAD_ROWS]
    if not hasattr(first, "__len__"):
        raise TypeError(f"cannot read a list of {type(first).__name__}: give a list of baskets")
    if isinstance(first, dict | set | frozenset) or options.get("layout") == "baskets":
        return typed.records_table("the list", rows)
    names = [*(first.keys() if hasattr(first, "keys") else getattr(first, "_fields", ()))]
    mixed = all(len({type(cell) for cell in row if cell is not None}) > 1 for row in head)
    dated = all(any(looks_like_date(str(cell)) for cell in row) for row in head)
    tabular = min(len(rows), len(first)) > 1 and (isinstance(first, tuple) or mixed or dated)
    if (names or tabular or named_columns(options)) and len({*map(len, rows)}) == 1:
        return typed.frame_table(_frame(rows, names), "the list")
    return typed.records_table("the list", rows)


def _from_stream(source: ArrowStream, options: Options) -> pa.Table:
    """A frame streams records. A single column, such as a polars Series, holds the items."""
    column = pa.chunked_array(source)
    if pa.types.is_struct(column.type):
        return pa.table(column.flatten(), names=column.type.names)
    return pa.table({named_columns(options).get("item", "items"): column})


def _query_result(source: object) -> SourceTable:
    if hasattr(source, "keys"):  # SQLAlchemy's result, which has no description
        names = [*source.keys()] if getattr(source, "returns_rows", True) else []
    else:
        names = [column[0] for column in getattr(source, "description", None) or ()]
    if not names or not isinstance(source, Cursor):
        raise TypeError(
            f"this {type(source).__name__} holds no query's result: run a query, and give what "
            'it returns, as in read(connection.execute("select * from orders"))'
        )
    return typed.frame_table(_frame(source.fetchall(), names), "the query's result")


def _frame(rows: Iterable[Iterable[object]], names: list[str]) -> pd.DataFrame:
    cells = [[*map(row.get, names)] if isinstance(row, Mapping) else tuple(row) for row in rows]
    return pd.DataFrame(cells, columns=names or None, dtype=object)
