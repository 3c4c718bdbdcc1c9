"""Opening whatever was given. A file's kind is told by its first bytes, never by its name."""

from __future__ import annotations

import glob
import io
import lzma
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from fastrec.data.reading.options import Options
from fastrec.data.reading.table import Table
from fastrec.data.reading.text import TextFile, csv_table
from fastrec.data.reading.typed import (
    arrow_table,
    frame_table,
    json_table,
    parquet_table,
    records_table,
)

_COMPRESSIONS = {
    b"\x1f\x8b": "gzip",
    b"BZh91AY": "bz2",
    **{b"BZh%d1AY" % level: "bz2" for level in range(1, 9)},
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_DATA_NAME = re.compile(r"[^._].*\.(csv|tsv|parquet|pq|jsonl?|ndjson|xlsx?|ods)(\.\w+)?", re.I)
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*(["{\[\]]|\d+\s*[,\]]))')


@contextmanager
def naming_errors(name: str) -> Iterator[None]:
    """Turn a library's complaint about a file into one line that names the file."""
    damage = (pa.ArrowException, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, OSError)
    try:
        yield
    except damage as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        cause = str(error).strip().partition("\n")[0][:200]
        raise ValueError(f"{name} cannot be read; is it damaged or cut short? ({cause})") from None


class Opener:
    """Finds the tables in a source. `cleanup` owns the temporary files behind them."""

    def __init__(self, options: Options, cleanup: ExitStack, expect_baskets: bool) -> None:
        self.options, self.cleanup, self.expect_baskets = options, cleanup, expect_baskets

    def tables(self, source: Any) -> list[Table]:
        if isinstance(source, str | os.PathLike):
            return [table for path in paths_of(source) for table in self._path(path)]
        if hasattr(source, "iloc"):
            frame = source.to_frame(source.name or "items") if source.ndim == 1 else source
            return [frame_table(frame)]
        if hasattr(source, "__arrow_c_stream__"):
            return [arrow_table("the table", pa.table(source))]
        if isinstance(source, io.TextIOBase):
            copy = self._copy(io.BytesIO(source.read().encode()))
            return self._text(TextFile("the stream", copy, None, "utf-8"))
        if hasattr(source, "read"):
            return self._file("the stream", self._copy(source))
        if isinstance(source, dict):
            import pandas as pd

            return [frame_table(pd.DataFrame(source))]
        if isinstance(source, bytes) or not hasattr(source, "__iter__"):
            raise TypeError(
                f"cannot read {type(source).__name__}: give a path, several paths, a pandas "
                "frame, an Arrow table or a list of baskets"
            )
        parts = list(source)
        if not parts:
            raise ValueError("there is nothing to read: the list is empty")
        if isinstance(parts[0], dict | list | tuple | set | frozenset):
            return [records_table("the list", parts)]
        return [table for part in parts for table in self.tables(part)]

    def _path(self, path: Path) -> list[Table]:
        with path.open("rb") as file:  # a pipe can be read only once
            return self._file(str(path), path if path.is_file() else self._copy(file))

    def _copy(self, stream: IO[bytes]) -> Path:
        copy = self.cleanup.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, copy, 1 << 20)
        copy.flush()
        return Path(copy.name)

    def _file(self, name: str, path: Path) -> list[Table]:
        with naming_errors(name):
            with path.open("rb") as file:
                magic = file.read(8)
            if magic.startswith(b"PAR1"):
                return [parquet_table(name, path)]
            if magic.startswith(b"ARROW1"):
                return [arrow_table(name, pa.ipc.open_file(pa.memory_map(str(path))).read_all())]
            if magic.startswith(b"\xfd7zXZ"):
                with lzma.open(path) as stream:
                    return self._file(name, self._copy(stream))
            if magic.startswith(b"PK\3\4"):
                return self._zip(name, path)
            if magic.startswith(b"\xd0\xcf\x11\xe0"):
                return self._workbook(name, path)
            codec = next((c for start, c in _COMPRESSIONS.items() if magic.startswith(start)), None)
            return self._text(TextFile(name, path, codec, self.options.get("encoding")))

    def _zip(self, name: str, path: Path) -> list[Table]:
        with zipfile.ZipFile(path) as archive:
            if _WORKBOOK_PARTS.intersection(archive.namelist()):
                return self._workbook(name, path)
            files = [member for member in archive.infolist() if not member.is_dir()]
            data = [each for each in files if _DATA_NAME.fullmatch(Path(each.filename).name)]
            if not data and len(files) != 1:
                raise ValueError(f"{name} holds no CSV, Parquet, Excel or JSON file")
            tables = []
            for member in sorted(data or files, key=lambda each: _natural(each.filename)):
                if member.flag_bits & 1:
                    raise ValueError(f"{name} is protected by a password: unpack it first")
                label = f"{name}/{member.filename!r}" if len(data) > 1 else name
                with archive.open(member) as stream:
                    tables += self._file(label, self._copy(stream))
            return tables

    def _workbook(self, name: str, path: Path) -> list[Table]:
        from fastrec.data.reading.excel import excel_tables

        return excel_tables(name, path, self.options, self.expect_baskets)

    def _text(self, file: TextFile) -> list[Table]:
        if file.head_bytes[257:262] == b"ustar":
            raise ValueError(f"{file.name} is a tar archive: unpack it first")
        if re.match(r"\s*<(!doctype|html|\?xml|table)|%pdf", file.head, re.IGNORECASE):
            raise ValueError(f"{file.name} is a web page, XML or PDF: export it as CSV or .xlsx")
        if file.head.startswith("```"):
            raise ValueError(f"{file.name} starts with a Markdown code fence: remove the ``` lines")
        if _JSON_START.match(file.head):
            return [json_table(file)]
        return [csv_table(file, self.options, self.expect_baskets)]


def paths_of(source: str | os.PathLike[str]) -> list[Path]:
    """A file, the data files under a folder, or those that match a pattern."""
    path = Path(source).expanduser()
    if path.is_dir():
        found = [p for p in path.rglob("*") if _DATA_NAME.fullmatch(p.name) and p.is_file()]
        if not found:
            raise FileNotFoundError(f"the folder {path} holds no CSV, Parquet, Excel or JSON file")
    else:
        found = [] if path.exists() else [Path(each) for each in glob.glob(str(path))]  # noqa: PTH207
    return sorted(found, key=lambda each: _natural(str(each))) or [path]


def _natural(name: str) -> list[Any]:
    """part2 before part10, since without times the files' order is the baskets' order."""
    return [int(s) if n % 2 else s for n, s in enumerate(re.split(r"([0-9]+)", name))]
