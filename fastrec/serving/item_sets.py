"""Lists of items that are looked up once and used for many queries."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from fastrec.data.ids import as_list, id_key
from fastrec.engine.sparse import Csr

if TYPE_CHECKING:
    from fastrec.models.catalogue import Catalogue

# A mask holds, for each item, the highest score that it may keep.
ALLOWED, RULED_OUT = np.float32(np.inf), np.float32(-np.inf)


class CodedItems:
    """Items as one catalogue's codes, ascending, in the forms that the search takes."""

    def __init__(self, ids: list[Hashable], catalogue: Catalogue) -> None:
        codes, self.width = catalogue.items.codes(ids), len(catalogue.popularity)
        self.codes = np.unique(codes[codes >= 0])
        missed = dict.fromkeys(compress(ids, (codes < 0).tolist()))
        self.unknown = [id for id in missed if id_key(id) is not None]

    @cached_property
    def row(self) -> Csr:
        """A matrix with these items as its one row."""
        offsets = np.array([0, len(self.codes)], np.int64)
        return Csr(offsets, self.codes, np.ones(len(self.codes), np.float32), self.width)

    @cached_property
    def only_these(self) -> np.ndarray:
        """The mask that allows these items alone."""
        mask = np.full(self.width, RULED_OUT)
        mask[self.codes] = ALLOWED
        return mask


class ItemSet:
    """A list of items that has been looked up, as a model's `item_set` gives it.

    It has a length, and iterates over the ids that it was given. Another model can use it too, and
    looks the ids up for itself, once.

    Attributes
    ----------
    unknown : list of ids
        The ids that the model which made it does not know.

    Examples
    --------
    >>> import fastrec as fr
    >>> fr.Popularity().fit(fr.read([["jam", "tea"]])).item_set(["jam", "caviar"])
    ItemSet: 2 ids, 1 unknown
    """

    def __init__(self, ids: Iterable[Hashable], catalogue: Catalogue) -> None:
        self._ids = [*as_list(ids)]
        self._coded: WeakKeyDictionary[Catalogue, CodedItems] = WeakKeyDictionary()
        self.unknown = [*self.coded(catalogue).unknown]

    def coded(self, catalogue: Catalogue) -> CodedItems:
        # Threads that race here make equal values, so there is no lock.
        if (coded := self._coded.get(catalogue)) is None:
            coded = self._coded[catalogue] = CodedItems(self._ids, catalogue)
        return coded

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._ids)

    def __getstate__(self) -> tuple[list[Hashable], list[Hashable]]:
        return self._ids, self.unknown

    def __setstate__(self, state: tuple[list[Hashable], list[Hashable]]) -> None:
        self._ids, self.unknown = state
        self._coded = WeakKeyDictionary()

    def __repr__(self) -> str:
        return f"ItemSet: {len(self):,} ids, {len(self.unknown):,} unknown"
