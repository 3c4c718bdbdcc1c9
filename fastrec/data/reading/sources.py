"""Opening any source as tables. A file's kind is told by its first bytes, never by its name."""

import glob
import io
import lzma
import os
import re
import tempfile
import zipfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from fastrec.data.limits import check_expansion, check_nesting
from fastrec.data.reading import typed
from fastrec.data.reading.dates import looks_like_date
from fastrec.data.reading.delimited import Dialect
from fastrec.data.reading.excel import excel_tables
from fastrec.data.reading.options import Options, named_columns
from fastrec.data.reading.table import HEAD_ROWS, SourceTable, listing, naming_errors
from fastrec.data.reading.text import TextFile

_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh\d1AY": "bz2",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"\x04\x22\x4d\x18": "lz4",
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_HIDDEN = (".", "_", "~$")
_DATA_NAME = re.compile(r"\.(csv|tsv|parquet|pq|jsonl?|ndjson|xlsx?|ods|inter)(\.\w+)?$", re.I)


class Opener:
    """Finds the tables in a source, whatever they hold. `cleanup` owns any temporary files."""

    def __init__(self, options: Options, cleanup: ExitStack, expect_baskets: bool = False) -> None:
        self.options, self.cleanup, self.expect_baskets = options, cleanup, expect_baskets
        self._dialects: list[Dialect] = []
        self._packed_bytes = self._unpacked_bytes = 0

    def tables(self, source: Any) -> list[SourceTable]:
        if isinstance(source, str | os.PathLike):
            return self._paths(source)
        if hasattr(source, "collect"):  # a lazy frame
            source = source.collect()
        if hasattr(source, "fetchall"):  # a database's cursor, or SQLAlchemy's result
            names = source.keys() if hasattr(source, "keys") else [c[0] for c in source.description]
            source = pd.DataFrame([*map(tuple, source.fetchall())], columns=[*names], dtype=object)
        if isinstance(source, dict) or (isinstance(source, np.ndarray) and source.ndim == 2):
            source = pd.DataFrame(source)
        if isinstance(source, pd.Series):
            source = source.to_frame(source.name or "items")
        if isinstance(source, pd.DataFrame):
            return [typed.frame_table(source)]
        if hasattr(source, "__arrow_c_stream__"):
            return [typed.arrow_table("the table", pa.table(source))]
        if isinstance(source, io.TextIOBase):
            copy = self._copy(io.BytesIO(source.read().encode()))
            return [self._text(TextFile("the stream", copy, "utf-8"))]
        if hasattr(source, "read"):
            return self._file("the stream", self._copy(source))
        if isinstance(source, bytes) or not hasattr(source, "__iter__"):
            raise TypeError(
                f"cannot read {type(source).__name__}: give a path, several paths, a frame, "
                "a database cursor or a list of baskets"
            )
        if not (parts := list(source)):
            raise ValueError("there is nothing to read: the list is empty")
        if isinstance(parts[0], str | os.PathLike | io.IOBase) or hasattr(parts[0], "columns"):
            return [table for part in parts for table in self.tables(part)]
        return [self._rows(parts)]

    def _rows(self, rows: list[Any]) -> SourceTable:
        """Records, baskets, or the rows of a table, as a query returns them."""
        first, head = rows[0], rows[:HEAD_ROWS]
        if not hasattr(first, "__len__"):
            raise TypeError(f"cannot read a list of {type(first).__name__}: give a list of baskets")
        if isinstance(first, dict | set | frozenset) or self.options.get("layout") == "baskets":
            return typed.records_table("the list", rows)
        names = first.keys() if hasattr(first, "keys") else getattr(first, "_fields", None)
        mixed = all(len({type(cell) for cell in row if cell is not None}) > 1 for row in head)
        dated = all(any(looks_like_date(str(cell)) for cell in row) for row in head)
        tabular = min(len(rows), len(first)) > 1 and (isinstance(first, tuple) or mixed or dated)
        if (names or tabular or named_columns(self.options)) and len({*map(len, rows)}) == 1:
            frame = pd.DataFrame([*map(tuple, rows)], columns=names, dtype=object)
            return typed.frame_table(frame, "the list")
        return typed.records_table("the list", rows)

    def _paths(self, source: str | os.PathLike[str]) -> list[SourceTable]:
        tables = []
        paths, others = _listed(source)
        for path in paths:
            with path.open("rb") as file:  # a pipe can be read only once
                found = self._file(str(path), path if path.is_file() else self._copy(file))
            folders = "" if path == Path(source) else path.parent.as_posix()
            tables += [_with_partitions(table, folders) for table in found]
        if others:
            tables[0].notes.append(
                f"not read, as their names are not those of data: {listing(others, 5)}"
            )
        return tables

    def _copy(self, stream: IO[bytes], archive: str = "", packed: IO[bytes] | None = None) -> Path:
        """A stream as a file. `packed` is the file of the archive that it comes out of."""
        folder = self.cleanup.enter_context(tempfile.TemporaryDirectory())
        with Path(folder, "copy").open("wb") as copy:
            while block := stream.read(1 << 20):
                self._unpacked_bytes += copy.write(block)
                if packed:
                    check_expansion(packed.tell(), copy.tell(), archive)
                    check_expansion(self._packed_bytes, self._unpacked_bytes, archive)
        return Path(copy.name)

    def _file(self, name: str, path: Path, depth: int = 0) -> list[SourceTable]:
        check_nesting(depth, name)
        self._packed_bytes += 0 if depth else path.stat().st_size
        with naming_errors(name), path.open("rb") as file:
            magic = file.read(262)
            file.seek(0)
            if magic.startswith(b"PAR1"):
                return [typed.parquet_table(name, path)]
            if magic.startswith(b"ARROW1"):
                return [typed.arrow_table(name, pa.ipc.open_file(str(path)).read_all())]
            if magic.startswith(b"PK\3\4"):
                return self._zip(name, path, file, depth)
            if magic.startswith(b"\xd0\xcf\x11\xe0"):
                return excel_tables(name, path, self.options, self.expect_baskets)
            if magic.endswith(b"ustar"):
                raise ValueError(f"{name} is a tar archive: unpack it first")
            codec = next((c for start, c in _COMPRESSIONS.items() if re.match(start, magic)), None)
            if codec or magic.startswith(b"\xfd7zXZ"):
                stream = pa.input_stream(file, codec) if codec else lzma.open(file)  # noqa: SIM115
                return self._file(name, self._copy(stream, name, file), depth + 1)
            return [self._text(TextFile(name, path, self.options.get("encoding")))]

    def _zip(self, name: str, path: Path, file: IO[bytes], depth: int) -> list[SourceTable]:
        with zipfile.ZipFile(file) as archive:
            if _WORKBOOK_PARTS.intersection(archive.namelist()):
                return excel_tables(name, path, self.options, self.expect_baskets)
            members, _ = _data_files(name, [m for m in archive.namelist() if not m.endswith("/")])
            tables = []
            for member in members:
                if archive.getinfo(member).flag_bits & 1:
                    raise ValueError(f"{name} is protected by a password: unpack it first")
                label = f"{name}/{member!r}" if len(members) > 1 else name
                with archive.open(member) as stream:
                    tables += self._file(label, self._copy(stream, name, file), depth + 1)
            return tables

    def _text(self, file: TextFile) -> SourceTable:
        if re.match(r"\s*<(!doctype|html|\?xml|table)|%pdf", file.head, re.IGNORECASE):
            raise ValueError(f"{file.name} is a web page, XML or PDF: export it as CSV or .xlsx")
        if file.head.startswith("```"):
            raise ValueError(f"{file.name} starts with a Markdown code fence: remove the ``` lines")
        if file.is_json:
            return typed.json_table(file)
        dialect = next((each for each in self._dialects[-8:] if each.fits(file)), None)
        if dialect is None:
            self._dialects.append(dialect := Dialect.of(file, self.options, self.expect_baskets))
        return dialect.table(file)


def _with_partitions(table: SourceTable, folders: str) -> SourceTable:
    """With a column for each folder such as status=paid, as Spark and Arrow write them."""
    pairs = re.findall(r"([^/=]+)=([^/]*)", folders.replace("__HIVE_DEFAULT_PARTITION__", ""))
    if not (keys := {name: unquote(value) for name, value in pairs if name not in table.header}):
        return table
    width, values = len(table.header), list(keys.values())

    def load(positions: list[int]) -> list[pa.ChunkedArray]:
        own = table.load([at for at in positions if at < width])
        added = [pa.repeat(values[at - width], len(own[0])) for at in positions if at >= width]
        return own + [pa.chunked_array([column]) for column in added]

    def peek() -> list[list[str]]:
        return [row + values for row in table.head if len(row) == width]

    return replace(table, header=[*table.header, *keys], peek=peek, load=load)


def paths_of(source: str | os.PathLike[str]) -> list[Path]:
    """A file, the data files under a folder, or those that match a pattern."""
    return _listed(source)[0]


def _listed(source: str | os.PathLike[str]) -> tuple[list[Path], list[str]]:
    path = Path(source).expanduser()
    if path.is_dir():
        found = glob.glob("**", root_dir=path, recursive=True)  # noqa: PTH207
        names = [Path(name).as_posix() for name in found if (path / name).is_file()]
        data, others = _data_files(f"the folder {path}", names)
        return [path / name for name in data], others
    found = [] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
    return [Path(n) for n in sorted(found, key=_natural) if "/~$" not in f"/{n}"] or [path], []


def _data_files(source: str, names: list[str]) -> tuple[list[str], list[str]]:
    """The names of data files, or all if none is named as one. Also the names passed over."""
    names = [name for name in names if not any(p.startswith(_HIDDEN) for p in name.split("/"))]
    if not names:
        raise FileNotFoundError(f"{source} holds no CSV, Parquet, Excel or JSON file")
    others = [name for name in names if not _DATA_NAME.search(name)]
    data = sorted(set(names) - set(others) or names, key=_natural)
    return data, others if len(others) < len(names) else []


def _natural(name: str) -> list[str | int]:
    """part2 before part10, since without times the files' order is the baskets' order."""
    return [int(s) if n % 2 else s for n, s in enumerate(re.split(r"([0-9]+)", name))]
