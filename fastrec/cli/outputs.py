"""Results as a table, CSV or JSON, and the checks on where they go."""

from __future__ import annotations

import csv
import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

from fastrec.cli.errors import MisuseError, missing_extra
from fastrec.cli.terminal import Columns, show_table
from fastrec.cli.text import for_spreadsheet, note, printable
from fastrec.data.files import atomic_write

RESULTS = "results.csv"
_SUFFIXES = {".csv": "csv", ".json": "json", ".parquet": "parquet"}


class _OnlyTryingError(Exception):
    """Abandons a write, which leaves the file as it was."""


def check_output(path: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, a path that cannot be written or that is an input."""
    if path is None:
        return
    if (target := path.expanduser()).is_file():
        for source in filter(None, inputs):
            if any(each.exists() and each.samefile(target) for each in _files_of(source)):
                raise MisuseError(f"{path} is one of the inputs: write to another path")
    with suppress(_OnlyTryingError), atomic_write(path):
        raise _OnlyTryingError


def _files_of(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    from fastrec.data.reading.sources import paths_of

    return paths_of(source)


def check_folder(folder: Path | None, inputs: Iterable[Path | None]) -> None:
    if folder is not None:
        if folder.is_file():
            raise MisuseError(f"{folder} is a file, and --out takes a folder")
        folder.expanduser().mkdir(parents=True, exist_ok=True)
        check_output(folder / RESULTS, inputs)


def can_draw() -> bool:
    if not (found := find_spec("matplotlib") is not None):
        note(f"no figures are drawn, as {missing_extra('matplotlib')}", "note")
    return found


def format_for(path: Path | None, format: str | None, default: str) -> str:
    """The format of an output, from its suffix or --format; `default` is for standard output."""
    if path is None:
        return format or default
    implied = _SUFFIXES.get(path.suffix.lower())
    if format == "table" or (implied and format and format != implied):
        raise MisuseError(f"--format {format} does not suit the file {path}: leave it out")
    if path.suffix and not (implied or format):
        raise MisuseError(f"cannot write {path}: end its name in {', '.join(_SUFFIXES)}")
    return implied or format or "csv"


@contextmanager
def opened(path: Path | None) -> Iterator[BinaryIO]:
    """A file that appears only once it is whole, or else standard output."""
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
    else:
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            yield file


def write(columns: Columns, format: str, path: Path | None = None) -> None:
    """A small result, without the cost of importing Arrow."""
    if format == "table":
        show_table(columns)
        return
    with opened(path) as file:
        if format == "csv":
            write_csv_rows([columns, *zip(*columns.values(), strict=True)], file)
        elif format == "json":
            file.write(json.dumps(records(columns), indent=2, default=repr).encode() + b"\n")
        else:
            import pyarrow as pa
            import pyarrow.parquet as pq

            pq.write_table(pa.table(columns), file)


def records(columns: Columns) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def csv_escape(file: BinaryIO) -> Callable[[str], str]:
    return (lambda text: printable(for_spreadsheet(text))) if file.isatty() else for_spreadsheet


def write_csv_rows(rows: Iterable[Iterable[Any]], file: BinaryIO) -> None:
    escape = csv_escape(file)
    for row in rows:
        # With its own line ending the writer quotes both kinds of line break.
        csv.writer(text := io.StringIO()).writerow(
            escape(cell) if isinstance(cell, str) else cell for cell in row
        )
        file.write(text.getvalue().removesuffix("\r\n").encode() + b"\n")
