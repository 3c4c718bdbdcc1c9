"""Results as a table, CSV or JSON, and the checks on where they go."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from fastrec.cli.errors import MisuseError, missing_extra
from fastrec.cli.terminal import show_table
from fastrec.cli.text import note, printable
from fastrec.data.files import atomic_write
from fastrec.serving import writers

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
            if any(each.exists() and each.samefile(target) for each in _input_files(source)):
                raise MisuseError(f"{path} is one of the inputs: write to another path")
    with suppress(_OnlyTryingError), atomic_write(path):
        raise _OnlyTryingError


def _input_files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    from fastrec.data.reading.paths import files_of

    return files_of(source)[0]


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


def write(columns: writers.Columns, format: str, path: Path | None = None) -> None:
    """A small result, without the cost of importing Arrow."""
    write_pieces([columns], format, path)


def write_pieces(pieces: Iterable[writers.Piece], format: str, path: Path | None) -> int:
    """To a file that appears only once it is whole, or to standard output. Returns the rows."""
    if format == "table":
        rows = 0
        for part in chain.from_iterable(map(writers.as_columns, pieces)):
            show_table(part)
            rows += len(next(iter(part.values())))
        return rows
    with _opened(path) as file:
        return writers.write(pieces, format, file, printable if file.isatty() else None)


@contextmanager
def _opened(path: Path | None) -> Iterator[BinaryIO]:
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
    else:
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            yield file
