"""A few recent results, kept for the queries that ask for them again."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar, TypeVarTuple, cast

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

MOST_ENTRIES = 64


class Cache:
    """The last MOST_ENTRIES results. A pickle holds none.

    Its dict is replaced and never changed, so threads need no lock, and `fork` inherits none.
    Threads that race may each compute a result, or drop the other's.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, object] = {}

    def get(self, key: Hashable, make: Callable[[*Arguments], Result], *of: *Arguments) -> Result:
        """The result kept under `key`, or else `make(*of)`."""
        if (result := self._entries.get(key)) is None:
            result = make(*of)
            self._entries = dict([*self._entries.items(), (key, result)][-MOST_ENTRIES:])
        return cast("Result", result)

    def __len__(self) -> int:
        return len(self._entries)

    def __reduce__(self) -> tuple[type[Cache], tuple[()]]:
        return Cache, ()
