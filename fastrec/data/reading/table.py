"""What every kind of source is reduced to."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from errno import EINVAL
from functools import cached_property

import pyarrow as pa

from fastrec.data.damage import UNPACKING_ERRORS
from fastrec.data.reading.words import is_a

HEAD_ROWS = 200
TEXT_CODES = pa.dictionary(pa.int32(), pa.string())


@dataclass(eq=False)
class SourceTable:
    """A header, and a way to load only the columns that turn out to be needed."""

    name: str
    header: list[str]
    peek: Callable[[], list[list[str]]]  # the first rows as text
    load: Callable[[list[int]], list[pa.ChunkedArray]]  # the columns at some positions
    place: Callable[[int], str]  # a loaded row's position -> "line 7"
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # lines that `load` passes over
    is_csv: bool = False
    is_small: bool = False  # whether `load` keeps to one thread, and may run beside others

    @cached_property
    def head(self) -> list[list[str]]:
        with naming_errors(self.name):
            return self.peek()

    @property
    def title(self) -> str:
        """The name of its file or sheet, without folders."""
        return re.split(r"[/\\]|, sheet", self.name)[-1]

    @property
    def lists_products(self) -> bool:
        """Whether it is called products.csv, olist_products_dataset.csv or the like."""
        words = re.findall(r"[^\W\d_]+", self.title.partition(".")[0])
        return is_a("products", "".join(words[-2:])) or is_a("products", "".join(words))

    def arrays(self, positions: list[int]) -> list[pa.ChunkedArray]:
        with naming_errors(self.name):
            return self.load(positions)

    def sample(self, at: int) -> list[str]:
        """A column's first values, without the blank ones."""
        return [row[at] for row in self.head if len(row) > at and row[at]]


@contextmanager
def naming_errors(name: str) -> Iterator[None]:
    """Turn a library's complaint about a file into one line that names the file."""
    try:
        yield
    except (pa.ArrowException, *UNPACKING_ERRORS) as error:
        # A damaged zip file makes `zipfile` seek to before its start, which is EINVAL.
        if isinstance(error, MemoryError) or getattr(error, "errno", None) not in (None, EINVAL):
            raise
        cause = str(error).strip().partition("\n")[0][:200]
        raise ValueError(f"{name} cannot be read; is it damaged or cut short? ({cause})") from None


def listing(names: Iterable[object], most: int = 40) -> str:
    """Names for a message: quoted, so that control characters stay harmless, and not too many."""
    shown = [repr(str(name)[:60]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def column_error(source: str, problem: str, header: list[str]) -> ValueError:
    return ValueError(f"{source}: {problem}. The columns are {listing(header)}")
