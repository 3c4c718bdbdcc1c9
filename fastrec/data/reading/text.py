"""Text files: their encoding and their lines."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, filterfalse, islice
from pathlib import Path

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from fastrec.data.limits import MAX_LINE_BYTES, check_lines
from fastrec.options import option

UNUSED = "\x1f"  # a separator that no text holds
_HEAD_BYTES = 1 << 14
_ENCODINGS = (
    "utf-8 utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 "
    "cp1256 cp1257 cp874 cp932 cp949 gb18030 big5"
)
_JSON_START = rb'[\s\xef\xbb\xbf\xfe\xff]*(\{\s*["}]|\[\s*(["{\[\]]|\d+\s*[,\]]))'


class TextFile:
    """What one quick pass over a file's bytes shows."""

    def __init__(self, name: str, path: Path, encoding: str | None) -> None:
        self.name, self.path, self.n_lines, self.has_quotes = name, path, 1, False
        with path.open("rb") as file:
            block = file.read(MAX_LINE_BYTES)
            head, foreign, unended = block[:_HEAD_BYTES], list[bytes](), 0
            self.is_json = bool(re.match(_JSON_START, head.replace(b"\0", b"")))
            check_lines(path.stat().st_size * head.count(b"\n") // max(len(head), 1), name)
            while block := block + file.readline(_HEAD_BYTES):
                breaks = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                first_end = re.search(rb"[\r\n]|$", block)
                if first_end and unended + first_end.start() > MAX_LINE_BYTES and not self.is_json:
                    raise ValueError(f"{name} has a line over the limit, {MAX_LINE_BYTES:,} bytes")
                unended = len(block) - 1 - max(block.rfind(b"\n"), block.rfind(b"\r"))
                if len(foreign) < 20 and not block.isascii():  # only these tell encodings apart
                    foreign += islice(filterfalse(bytes.isascii, io.BytesIO(block)), 200)
                self.has_quotes |= b'"' in block
                ended, block = block.endswith(b"\n"), file.read(MAX_LINE_BYTES)
                self.n_lines += breaks - (ended and not block)
        self.is_small = self.n_lines <= 10_000  # too small to share between threads
        self.encoding = encoding or _encoding(name, head, foreign)
        self.head = head.decode(self.encoding, errors="ignore").lstrip("\ufeff")
        note = f"the encoding seems to be {self.encoding} (see the option {option('encoding')})"
        self.notes = [] if encoding or self.encoding.startswith("utf") else [note]

    def lines(self) -> Iterator[str]:
        with self._decoding(), self.path.open(encoding=self.encoding, newline="") as text:
            yield from chain([text.readline().lstrip("\ufeff")], text)

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise ValueError(
                f"{self.name} is not all in the encoding {self.encoding}: save it again as UTF-8, "
                f"or name the right one with the option {option('encoding')}"
            ) from None

    def parse(
        self, dialect: arrow_csv.ParseOptions, skip: int, width: int, wanted: dict[int, pa.DataType]
    ) -> list[pa.ChunkedArray]:
        types = {str(at): kind for at, kind in wanted.items()}
        reading = arrow_csv.ReadOptions(
            skip_rows=skip,
            column_names=[*map(str, range(width))],
            block_size=MAX_LINE_BYTES,  # a line must fit, and Arrow holds many blocks at once
            encoding=self.encoding.removesuffix("-sig"),
            use_threads=not self.is_small,
        )
        converting = arrow_csv.ConvertOptions(include_columns=[*types], column_types=types)
        with self._decoding(), pa.OSFile(str(self.path)) as stream:
            return list(arrow_csv.read_csv(stream, reading, dialect, converting).columns)

    def may_cut_a_cell(self, separator: str) -> bool:
        """Whether a quoted cell may be open at a line's end beside one of Arrow's block bounds.

        Arrow must then follow every quote from the start, on one core. No cell is open if the
        line's last quote comes right after text, whatever went before.
        """
        if self.is_small or not self.has_quotes or not self.encoding.startswith("utf-8"):
            return self.has_quotes
        closed = re.compile(rf'[^"{re.escape(separator)}]"[^"]*$'.encode())
        for cut in range(MAX_LINE_BYTES, self.path.stat().st_size, MAX_LINE_BYTES):
            with self.path.open("rb") as file:
                file.seek(cut - _HEAD_BYTES)
                before = file.read(_HEAD_BYTES).splitlines(keepends=True)[-2:]
                near = b"".join([*before, file.readline(MAX_LINE_BYTES)]).splitlines()
            if len(before) < 2 or not all(map(closed.search, near)):
                return True
        return False

    def line_array(self, skip: int = 0) -> pa.Array:
        whole = arrow_csv.ParseOptions(delimiter=UNUSED, quote_char=False, ignore_empty_lines=False)
        return self.parse(whole, skip, 1, {0: pa.large_string()})[0].combine_chunks()


def _encoding(name: str, head: bytes, foreign: list[bytes]) -> str:
    """UTF-8 if the text starts out as that, and otherwise chardet's guess."""
    sample = head
    if b"\0" not in head:
        with suppress(UnicodeError):
            b"".join(foreign[:1]).decode()
            return "utf-8"
        sample = b"".join([*head.splitlines(keepends=True)[:2], *foreign])
    guess = chardet.detect(sample, include_encodings=_ENCODINGS.split(), compat_names=False)
    if guess["encoding"] is None:
        raise ValueError(f"{name} is not CSV, Parquet, Excel or JSON")
    return guess["encoding"]
