"""A model's factors, which callers may edit in place, and the search index that goes with them."""

from __future__ import annotations

import threading
import weakref

import numpy as np

from fastrec.engine.index import ItemIndex

# An index takes about as long to make as this many queries take without one.
_QUERIES_AN_INDEX = 16


class Factors:
    """An array that is either the caller's, or our `own`.

    An edit leaves no trace, so nothing is kept of an array that a caller could edit. Our own is
    lent out as a view, and is ours again once that view and all that were made from it are gone.
    """

    def __init__(self, array: np.ndarray | None = None, own: bool = False) -> None:
        self.array, self._own = array, own
        self._loan: weakref.ref[np.ndarray] | None = None
        self._lending = threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._stamp, self._queries = object(), 0
        self._index: tuple[object, ItemIndex | None] | None = None  # with the stamp that it is for

    def lend(self) -> np.ndarray | None:
        if not self._own or self.array is None:
            return self.array
        with self._lending:
            if self._loan is None or (view := self._loan()) is None:
                # Made from a buffer, a view stays the base of its own views, which keep it alive.
                view = np.asarray(self.array.data)
                self._loan = weakref.ref(view)
        self._forget()  # after the loan, so that no thread sees the new stamp without it
        return view

    @property
    def stamp(self) -> object | None:
        """Stays the same for as long as the array surely does. None while it could change.

        Take it before reading the array, which another thread may borrow meanwhile.
        """
        stamp = self._stamp
        return stamp if self._own and (self._loan is None or self._loan() is None) else None

    def index(self, queries: int, threads: int | None) -> ItemIndex | None:
        """The index for so many more queries, once there have been enough to pay for it."""
        stamp, made = self.stamp, self._index
        if made and made[0] is stamp:
            return made[1]
        if stamp is None or self.array is None:
            return None
        before, self._queries = self._queries, self._queries + queries
        if not before < _QUERIES_AN_INDEX <= before + queries:
            return None
        index = ItemIndex.of(self.array, threads)
        self._index = stamp, index
        return index
