"""What every kind of source is reduced to."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

HEAD_ROWS = 200
TEXT_CODES = pa.dictionary(pa.int32(), pa.string())


@dataclass
class Table:
    """A header, and a way to load only the columns that turn out to be needed."""

    name: str
    header: list[str]
    peek: Callable[[], list[list[str]]]  # the first rows as text
    load: Callable[[list[int]], list[pa.ChunkedArray]]  # the columns at some positions
    place: Callable[[int], str]  # a loaded row's position -> "line 7"
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # lines that `load` passes over
    is_csv: bool = False

    @cached_property
    def head(self) -> list[list[str]]:
        return self.peek()

    def sample(self, at: int) -> list[str]:
        """A column's first values, without the blank ones."""
        return [row[at] for row in self.head if len(row) > at and row[at]]


def listing(names: Iterable[object], most: int = 40) -> str:
    """Names for a message: quoted, so that control characters stay harmless, and not too many."""
    shown = [repr(str(name)[:60]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def column_error(source: str, problem: str, header: list[str]) -> ValueError:
    return ValueError(f"{source}: {problem}. The columns are {listing(header)}")
