"""Text files: their encoding, and CSV in any dialect."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet
import clevercsv
import pyarrow as pa
import pyarrow.csv

from fastrec.data.limits import check_lines
from fastrec.data.reading.grid import Grid, Row
from fastrec.data.reading.options import Options
from fastrec.data.reading.table import TEXT_CODES, Table

_HEAD_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 23
_ENCODINGS = (
    "utf-8 utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 "
    "cp1256 cp1257 cp874 cp932 cp949 gb18030 big5"
)
# A few accents fit many code pages about equally, and the Western one is by far the commonest.
_WESTERN_PRIOR = 0.02
_CELL = re.compile(rb'[^,;"\0-\x1f]+')
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?.?[\r\n]', re.IGNORECASE)


@dataclass
class TextFile:
    name: str
    path: Path
    compression: str | None = None
    given_encoding: str | None = None

    def binary(self) -> Any:
        return pa.input_stream(self.path, compression=self.compression, buffer_size=_HEAD_BYTES)

    @cached_property
    def head_bytes(self) -> bytes:
        with self.binary() as stream:
            return bytes(stream.read(_HEAD_BYTES))

    @cached_property
    def encoding(self) -> str:
        if self.given_encoding:
            return "utf-8-sig" if self.given_encoding == "utf-8" else self.given_encoding
        head = self.head_bytes
        if head.startswith(codecs.BOM_UTF8):
            return "utf-8-sig"
        wide = head.startswith((codecs.BOM_LE, codecs.BOM_BE)) or 8 * head.count(0) > len(head)
        sample = head[:1024] if wide else self._foreign_cells()
        if not sample:
            return "utf-8"
        guesses = chardet.detect_all(
            sample, ignore_threshold=True, include_encodings=_ENCODINGS.split(), compat_names=False
        )
        best = max(
            guesses, key=lambda g: g["confidence"] + _WESTERN_PRIOR * (g["encoding"] == "cp1252")
        )
        if best["encoding"] is None:
            raise ValueError(f"{self.name} is not CSV, Parquet, Excel or JSON")
        # UTF-8 with a few stray bytes is an error to report, not a reason to garble every accent.
        mixed = best["encoding"] == "cp1252" and re.search(rb"\xc3[\xa0-\xbf]|\xe2\x80", sample)
        return "utf-8" if mixed else best["encoding"]

    def _foreign_cells(self) -> bytes:
        """Distinct cells that are not ASCII, which may first come far down: the only evidence."""
        with io.BufferedReader(self.binary()) as stream:
            blocks = iter(lambda: stream.read(_HEAD_BYTES) + stream.readline(_HEAD_BYTES), b"")
            foreign = b"".join(islice((block for block in blocks if not block.isascii()), 8))
        lines = b"\n".join(line for line in foreign.splitlines() if not line.isascii())
        cells = list(dict.fromkeys(cell for cell in _CELL.findall(lines) if not cell.isascii()))[
            :200
        ]
        return b" ".join(cells) + b"\n" if cells else b""

    @cached_property
    def head(self) -> str:
        return self.head_bytes.decode(self.encoding, errors="ignore")

    def lines(self) -> Iterator[str]:
        stream: IO[bytes] = self.binary()
        try:
            with io.TextIOWrapper(stream, encoding=self.encoding, newline="") as text:
                yield from text
        except UnicodeError:
            raise ValueError(
                f"{self.name} is not all in the encoding {self.encoding}: save it again as UTF-8, "
                "or give the right one as encoding="
            ) from None

    def notes(self) -> list[str]:
        guessed = not self.given_encoding and not self.encoding.startswith("utf")
        return [f"the encoding seems to be {self.encoding} (encoding= overrides)"] * guessed


def csv_table(file: TextFile, options: Options, expect_baskets: bool) -> Table:
    if file.compression is None and (lines := file.head_bytes.count(b"\n")):
        check_lines(file.path.stat().st_size * lines // len(file.head_bytes), file.name)
    declared = _SEPARATOR_LINE.match(file.head)
    separator = options.get("separator") or (declared[1] if declared else _separator(file.head))
    grid = Grid(file.name, lambda: _rows(file, separator, skip=bool(declared)))
    table, start = grid.table(options, expect_baskets)
    table.notes += file.notes()
    # Arrow parses on all cores, but takes only regular rows whose quotes follow the separator.
    if len(table.header) > 1 and f'{separator} "' not in file.head:
        row_by_row = table.load

        def load(positions: list[int]) -> list:
            try:
                return _parse(file, separator, start, len(table.header), positions)
            except (pa.ArrowInvalid, UnicodeError):
                return row_by_row(positions)

        table.load = load
    return table


def _separator(head: str) -> str:
    sample = "".join(islice(io.StringIO(head.replace("\0", ""), newline=None), 50))
    if re.fullmatch(r"[\d \n]+", sample):
        return " "
    dialect = clevercsv.Sniffer().sniff(sample[:8192], delimiters=[",", ";", "\t", "|"])
    return (dialect and dialect.delimiter) or ","


def _rows(file: TextFile, separator: str, skip: bool) -> Iterator[Row]:
    reader = csv.reader(file.lines(), delimiter=separator, skipinitialspace=True)
    previous = 0
    try:
        for cells in reader:
            line = reader.line_num
            if line > previous + 1 and any(_swallows(c, separator, len(cells)) for c in cells):
                raise csv.Error("a quote is never closed")
            previous = line
            if cells and line > skip:
                yield line, cells
    except csv.Error as error:
        raise ValueError(
            f"{file.name}, line {previous + 1}: {error}. Look there for a stray quote"
        ) from None


def _swallows(cell: str, separator: str, width: int) -> bool:
    """Whether a cell of several lines holds what look like whole rows."""
    later = cell.splitlines()[1:]
    whole = sum(line.count(separator) >= max(width - 1, 1) for line in later)
    return whole > 0 and whole >= len(later) - 1 and (whole > 1 or cell[-1] in "\r\n")


def _may_cut_a_cell(file: TextFile) -> bool:
    """Whether a cell with a line break may lie where Arrow cuts the file into blocks.

    Arrow would then misread it in silence unless told to follow quotes, which it does serially.
    """
    if file.compression or not file.encoding.startswith("utf-8"):
        return True
    with file.path.open("rb") as stream:
        for cut in range(_BLOCK_BYTES, file.path.stat().st_size, _BLOCK_BYTES):
            stream.seek(max(cut - _HEAD_BYTES, 0))
            nearby = stream.read(min(cut, _HEAD_BYTES) + 2) + stream.readline(_HEAD_BYTES)
            whole_lines = nearby.splitlines()[1:]
            if not whole_lines or any(line.count(b'"') % 2 for line in whole_lines):
                return True
    return False


def _parse(file: TextFile, separator: str, start: int, width: int, positions: list[int]) -> list:
    names = [str(n) for n in range(width)]
    wanted = [names[n] for n in positions]
    breaks = _may_cut_a_cell(file)
    with file.binary() as stream:
        table = pyarrow.csv.read_csv(
            stream,
            pyarrow.csv.ReadOptions(
                skip_rows=start,
                column_names=names,
                block_size=_BLOCK_BYTES,
                encoding=file.encoding.removesuffix("-sig"),
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=breaks),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, TEXT_CODES)
            ),
        )
    for column in table.columns:
        for chunk in column.chunks:
            text = chunk.dictionary.buffers()[2]
            if text and (b"\n" in (raw := text.to_pybytes()) or b"\r" in raw):
                cells = chunk.dictionary.to_pylist()
                if any(_swallows(cell, separator, width) for cell in cells):
                    raise pa.ArrowInvalid("a quote is never closed")
    return list(table.columns)
