"""Results as CSV, JSON or Parquet, written a piece at a time.

A large piece is an Arrow table. A small one is plain columns, and needs Arrow only for Parquet.
"""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

from fastrec.data.spreadsheet import FORMULA, guarded

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Columns = Mapping[str, Sequence[object]]
Piece: TypeAlias = "Columns | pa.Table"
Escape = Callable[[str], str]

_ROWS_AS_OBJECTS = 20_000


def write(
    pieces: Iterable[Piece], format: str, file: BinaryIO, escape: Escape | None = None
) -> int:
    """Write one or more pieces that have the same columns, and return the number of rows.

    In CSV, text is guarded against spreadsheets, and then goes through `escape` if there is one.
    """
    pieces, rows = iter(pieces), 0
    first = next(pieces)  # if this fails, nothing has been written

    def tallied() -> Iterator[Piece]:
        nonlocal rows
        for piece in chain([first], pieces):
            rows += len(next(iter(piece.values())) if isinstance(piece, Mapping) else piece)
            yield piece

    if format == "csv":
        _write_csv(tallied(), file, escape)
    elif format == "json":
        _write_json(tallied(), file, indent=2 if isinstance(first, Mapping) else None)
    else:
        _write_parquet(tallied(), file)
    return rows


def as_table(frame: pd.DataFrame) -> pa.Table:
    """A batch's frame with the same types in every piece, even an empty one."""
    import pyarrow as pa

    frame.attrs = {}
    text = [name for name in frame if frame[name].dtype == object]
    table = pa.Table.from_pandas(frame.astype(dict.fromkeys(text, "string")), preserve_index=False)
    fields = [f.with_type(pa.string()) if f.type == pa.large_string() else f for f in table.schema]
    return table.cast(pa.schema(fields, table.schema.metadata))


def as_columns(piece: Piece) -> Iterator[Columns]:
    """A piece as Python's own values, in parts that are small enough for that."""
    if isinstance(piece, Mapping):
        yield piece
        return
    # By way of text, a single-precision 0.1 stays 0.1.
    scores = piece["score"].cast("string").cast("float64")
    piece = piece.set_column(piece.column_names.index("score"), "score", scores)
    for start in range(0, len(piece), _ROWS_AS_OBJECTS):
        yield piece.slice(start, _ROWS_AS_OBJECTS).to_pydict()


def _write_csv(pieces: Iterable[Piece], file: BinaryIO, escape: Escape | None) -> None:
    def safe(text: str) -> str:
        return escape(guarded(text)) if escape else guarded(text)

    def write_row(row: Iterable[object]) -> None:
        # With its own line ending the writer quotes both kinds of line break.
        line = io.StringIO()
        csv.writer(line).writerow(safe(cell) if isinstance(cell, str) else cell for cell in row)
        file.write(line.getvalue().removesuffix("\r\n").encode() + b"\n")

    for number, piece in enumerate(pieces):
        if number == 0:
            write_row(piece if isinstance(piece, Mapping) else piece.column_names)
        if isinstance(piece, Mapping):
            for row in zip(*piece.values(), strict=True):
                write_row(row)
        else:
            _write_csv_table(piece, file, "" if escape else FORMULA, safe)


def _write_csv_table(table: pa.Table, file: BinaryIO, suspect: str, safe: Escape) -> None:
    """`safe` is called once for each distinct text that matches the pattern `suspect`."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    for place, name in enumerate(table.column_names):
        if table[name].type == pa.string():
            encoded = table[name].combine_chunks().dictionary_encode()
            marked = pc.match_substring_regex(encoded.dictionary, suspect)
            if marked.true_count:
                texts = pa.array(map(safe, encoded.dictionary.filter(marked).to_pylist()))
                distinct = pc.replace_with_mask(encoded.dictionary, marked, texts)
                table = table.set_column(place, name, distinct.take(encoded.indices))
    options = pyarrow.csv.WriteOptions(include_header=False, batch_size=16_384)
    pyarrow.csv.write_csv(table, file, options)


def _write_json(pieces: Iterable[Piece], file: BinaryIO, indent: int | None) -> None:
    file.write(b"[")
    for number, part in enumerate(chain.from_iterable(map(as_columns, pieces))):
        records = [dict(zip(part, row, strict=True)) for row in zip(*part.values(), strict=True)]
        inside = json.dumps(records, indent=indent, default=repr)[1:-1]
        file.write(b",\n" * bool(number) + inside.encode())
    file.write(b"]\n")


def _write_parquet(pieces: Iterable[Piece], file: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    tables = (pa.table(piece) if isinstance(piece, Mapping) else piece for piece in pieces)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
