"""Opening any source as tables. A file's kind is told by its first bytes, never by its name."""

import io
import lzma
import os
import re
import tempfile
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, cast
from urllib.parse import unquote

import pyarrow as pa

from fastrec.data.limits import check_expansion, check_nesting
from fastrec.data.reading import in_memory, typed
from fastrec.data.reading.delimited import Dialect
from fastrec.data.reading.excel import excel_tables
from fastrec.data.reading.json_files import json_table
from fastrec.data.reading.options import LazyFrame, Options
from fastrec.data.reading.paths import data_files, files_of
from fastrec.data.reading.table import SourceTable, listing, naming_errors
from fastrec.data.reading.text import TextFile

_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh\d1AY": "bz2",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"\x04\x22\x4d\x18": "lz4",
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


class Opener:
    """Finds the tables in a source, whatever they hold. `cleanup` owns any temporary files."""

    def __init__(self, options: Options, cleanup: ExitStack, expect_baskets: bool = False) -> None:
        self.options, self.cleanup, self.expect_baskets = options, cleanup, expect_baskets
        self._dialects: list[Dialect] = []
        self._packed_bytes = self._unpacked_bytes = 0

    def tables(self, source: object) -> list[SourceTable]:
        if isinstance(source, str | os.PathLike):
            return self._paths(source)
        if (table := in_memory.table_of(source, self.options)) is not None:
            return [table]
        if isinstance(source, LazyFrame):
            return self.tables(source.collect())
        if isinstance(source, io.TextIOBase):
            copy = self._copy(io.BytesIO(source.read().encode()))
            return [self._text(TextFile("the stream", copy, "utf-8"))]
        if hasattr(source, "read"):
            return self._file("the stream", self._copy(cast(IO[bytes], source)))
        if isinstance(source, bytes) or not isinstance(source, Iterable):
            raise TypeError(
                f"cannot read {type(source).__name__}: give a path, several paths, a frame, "
                "a database cursor or a list of baskets"
            )
        if not (parts := list(source)):
            raise ValueError("there is nothing to read: the list is empty")
        if isinstance(parts[0], str | os.PathLike | io.IOBase) or in_memory.is_table(parts[0]):
            in_memory.check_cursors_differ(parts)
            return [table for part in parts for table in self.tables(part)]
        return [in_memory.table_of_rows(parts, self.options)]

    def _paths(self, source: str | os.PathLike[str]) -> list[SourceTable]:
        tables = []
        paths, others = files_of(source)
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
            members, _ = data_files(name, [m for m in archive.namelist() if not m.endswith("/")])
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
            return json_table(file)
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
