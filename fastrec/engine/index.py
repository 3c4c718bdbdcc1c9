"""An index of item vectors, with which a search reads few of them and is still exact."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.engine.dense import row_norms
from fastrec.engine.threads import cut, run

_FEWEST_ITEMS = 4096
_MOST_FACTORS = 512  # beyond this, codes are too coarse to rule much out
_LONGEST, _SHORTEST = 1e15, 1e-15  # products of such lengths neither overflow nor underflow


class ItemIndex(NamedTuple):
    """The vectors in float32, which must not change, and their 8-bit codes."""

    vectors: np.ndarray
    codes: native.ItemCodes

    @classmethod
    def of(cls, vectors: np.ndarray, threads: int | None) -> ItemIndex | None:
        """None for vectors that are better searched without an index."""
        if len(vectors) < _FEWEST_ITEMS or vectors.shape[1] > _MOST_FACTORS:
            return None
        vectors = np.ascontiguousarray(vectors, np.float32)
        lengths = np.hypot(row_norms(vectors, threads), np.float32(_SHORTEST))
        if not lengths.max() < _LONGEST:
            return None
        longest_first = np.argsort(-lengths).astype(np.int32)
        codes = native.ItemCodes(vectors, longest_first, lengths[longest_first])
        run(codes.encode, cut(len(vectors), row_ns=10 + vectors.shape[1], multiple=64), threads)
        return cls(vectors, codes)


class PackedVectors:
    """A fitted model's item vectors. A query scores the same to the last digit alone, in a batch,
    and in a search of any kind."""

    def __init__(self, vectors: np.ndarray, threads: int | None) -> None:
        self._panels, self._index = native.Panels(vectors), ItemIndex.of(vectors, threads)

    def products(self, queries: np.ndarray) -> native.Scores:
        scores = native.Products(queries, self._panels)
        return native.Indexed(scores, queries, self._index.codes) if self._index else scores
