"""The items whose vectors have the largest products with each query's vector.

Of two equal scores, the lower item ranks first.
"""

from __future__ import annotations

import numpy as np

from fastrec._kernels import native
from fastrec.engine import ranking
from fastrec.engine.blas import serial_blas
from fastrec.engine.dense import row_norms, unit_rows
from fastrec.engine.index import ItemIndex
from fastrec.engine.sparse import Csr
from fastrec.engine.threads import cut, run

# Each query's items and their scores, best first. A short row is padded with −1 and −∞.
Ranked = tuple[np.ndarray, np.ndarray]

_FEW_QUERIES = 16
# Below this many multiplications, neither packing nor a second thread repays its cost.
_SMALL_WORK = 2**21
_HEAD_START = 2**20  # the multiplications that the caller does while other threads wake
_MANY_QUERIES = 64  # repay an index that is made for them alone
_FLOAT32 = np.dtype(np.float32)


class ItemVectors:
    """A row of `vectors` for each item, to be searched by product or by `cosine`.

    The array is read as it stands: a few queries copy nothing, and a batch packs or indexes it.
    Whoever knows that the vectors have not changed may pass an `index` of them.
    """

    def __init__(
        self, vectors: np.ndarray, cosine: bool = False, index: ItemIndex | None = None
    ) -> None:
        self.vectors, self.cosine, self._index = vectors, cosine, index

    def top_n(
        self,
        queries: np.ndarray,
        n: int,
        excluded: Csr | None = None,
        mask: np.ndarray | None = None,
        threads: int | None = None,
        rows: np.ndarray | None = None,
    ) -> Ranked:
        """The best `n` items for each row of `queries`, or for the given `rows` of it.

        Left out are each query's row of `excluded`, and the items whose `mask` is −∞.
        """
        vectors, count = self.vectors, len(queries if rows is None else rows)
        if queries.shape[1] != vectors.shape[1]:
            depths = f"{queries.shape[1]} and {vectors.shape[1]}"
            raise ValueError(f"queries and items need the same number of factors, not {depths}")
        filter, index = filter_of(excluded, mask), None
        if count and 0 < n * native.ITEMS_FOR_A_PLACE <= len(vectors):
            index = self._index or (
                ItemIndex.of(vectors, threads) if count >= _MANY_QUERIES else None
            )
        if index:
            ranked = ranking.top_n(self._indexed_job(index, queries, rows), n, filter, threads)
        elif count <= _FEW_QUERIES or count * vectors.size <= _SMALL_WORK or not n:
            ranked = self._for_few(queries if rows is None else queries[rows], n, filter, threads)
        else:
            job = ranking.product_job(queries, self._pack(), rows)
            ranked = ranking.top_n(job, n, filter, threads)
        if vectors.itemsize == 8:
            return self._in_double(ranked[0], queries if rows is None else queries[rows], threads)
        return ranked

    def _indexed_job(
        self, index: ItemIndex, queries: np.ndarray, rows: np.ndarray | None
    ) -> ranking.Job:
        def part(start: int, stop: int) -> native.Scores:
            chosen = queries[start:stop] if rows is None else queries[rows[start:stop]]
            chosen = np.ascontiguousarray(chosen, _FLOAT32)
            scores = native.UnpackedProducts(chosen, index.vectors, self.cosine)
            return native.Indexed(scores, chosen, index.codes, self.cosine)

        count, width = len(queries if rows is None else rows), len(index.vectors)
        row_ns = 2000 + index.vectors.size / 200
        return ranking.Job(part, cut(count, row_ns, multiple=48) if count > 1 else [0, 1], width)

    def _pack(self) -> native.Panels:
        vectors = unit_rows(self.vectors) if self.cosine else self.vectors
        return native.Panels(np.require(vectors, _FLOAT32, "A"))

    def _for_few(
        self, queries: np.ndarray, n: int, filter: native.Filter, threads: int | None
    ) -> Ranked:
        """The threads share out the items, in parts that a few queries can read from cache."""
        vectors, count = self.vectors, len(queries)
        if not (count and n and len(vectors)):
            shape = count, min(n, len(vectors))
            return np.empty(shape, np.int32), np.empty(shape, _FLOAT32)
        if vectors.dtype != _FLOAT32 or not vectors.flags.c_contiguous:
            return _select(native.Precomputed(self._by_blas(queries, threads), count), n, filter)
        queries = np.ascontiguousarray(queries, _FLOAT32)

        def select(start: int, stop: int) -> Ranked:
            scores = native.UnpackedProducts(queries, vectors, self.cosine)
            return _select(scores, n, filter, start, stop)

        if count * vectors.size <= _SMALL_WORK:
            return select(0, len(vectors))
        parts = run(select, self._item_bounds(queries), threads)
        ids, scores = (np.concatenate(each, axis=1) for each in zip(*parts, strict=True))
        places, scores = _select(native.Precomputed(scores, count), n, ranking.NO_FILTER)
        return np.where(places < 0, places, ids[np.arange(count)[:, None], places]), scores

    def _by_blas(self, queries: np.ndarray, threads: int | None) -> np.ndarray:
        """All scores, for vectors that the kernels cannot read as they lie."""
        scores = np.empty((len(queries), len(self.vectors)), _FLOAT32)

        def fill(start: int, stop: int) -> None:
            part, out = self.vectors[start:stop], scores[:, start:stop]
            # One query at a time, since BLAS rounds a row differently in a batch.
            for query, row in zip(queries, out, strict=True):
                row[:] = part @ query.astype(np.result_type(part, np.float32))
            if self.cosine:
                out /= row_norms(part, 1)

        with serial_blas():
            run(fill, self._item_bounds(queries), threads)
        return scores

    def _item_bounds(self, queries: np.ndarray) -> list[int]:
        """The first part is the caller's, and longer."""
        lead = min(_HEAD_START // queries.size, len(self.vectors))
        rest = len(self.vectors) - lead
        parts = 2 * -(-rest * queries.size // (4 * _SMALL_WORK))
        inner = ((lead + rest * part // parts) // 64 * 64 for part in range(1, parts))
        return sorted({0, len(self.vectors), *inner})

    def _in_double(self, ids: np.ndarray, queries: np.ndarray, threads: int | None) -> Ranked:
        """The kernels choose in float32. This scores and orders their choice in float64."""
        scores, vectors = np.empty(ids.shape), self.vectors

        def rescore(start: int, stop: int) -> None:
            chosen = ids[start:stop]
            exact = np.vecdot(vectors[chosen], queries[start:stop, None], dtype=np.float64)
            if self.cosine:
                exact /= row_norms(vectors[chosen.ravel()], 1).reshape(chosen.shape)
            exact[chosen < 0] = -np.inf
            order = np.arange(stop - start)[:, None], np.lexsort((chosen, -exact))
            ids[start:stop], scores[start:stop] = chosen[order], exact[order]

        run(rescore, cut(len(ids), row_ns=ids.shape[1] * (30 + vectors.shape[1])), threads)
        return ids, scores


def item_mask(ids: np.ndarray, width: int, allowed: bool) -> np.ndarray:
    """A filter's mask that allows only these items, or all but them."""
    listed = np.inf if allowed else -np.inf
    mask = np.full(width, -listed, np.float32)
    mask[ids] = listed
    return mask


def filter_of(excluded: Csr | None, mask: np.ndarray | None) -> native.Filter:
    """Leaves out each query's row of `excluded`, and the items whose `mask` is −∞."""
    return native.Filter(() if excluded is None else (native.Lists(excluded),), None, mask)


def fill_up(
    ranked: Ranked, width: int, filter: native.Filter, score: float, threads: int | None
) -> None:
    """Fill the rows' free places with the lowest items that pass `filter`, all with one score."""
    ids, scores = ranked
    free = ids < 0
    if not free.any():
        return
    level, bounds = np.zeros((1, width), np.float32), cut(len(ids), row_ns=width)
    job = ranking.Job(lambda start, stop: native.Precomputed(level, stop - start), bounds, width)
    extra, _ = ranking.top_n(job, ids.shape[1], filter, threads)
    ids[free] = extra[free[:, ::-1]]  # free places end a row, and take the start of its extras
    scores[free] = score


def _select(
    scores: native.Scores, n: int, filter: native.Filter, start: int = 0, stop: int | None = None
) -> Ranked:
    """The best among the items start..stop, on the calling thread."""
    stop = scores.width if stop is None else stop
    shape = scores.count, min(n, stop - start)
    ids, values = np.empty(shape, np.int32), np.empty(shape, _FLOAT32)
    native.top_rows(scores, filter, 0, ids, values, start, stop)
    return ids, values
