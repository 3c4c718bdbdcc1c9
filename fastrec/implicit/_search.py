"""Top-N by factors.

Programs edit a model's factors in place, so nothing here is kept between calls: a few queries read
the array as it stands, and a batch packs it afresh, at about the cost of a few queries.
"""

import numpy as np

from fastrec._kernels import native
from fastrec.engine.ranking import Job, product_job, top_n
from fastrec.engine.sparse import Csr
from fastrec.engine.threads import cut, run, serial_blas
from fastrec.implicit import _lists
from fastrec.implicit.recommender_base import Ranked

_FEW_QUERIES = 16
_WORTH_SORTING = 512  # queries
# Below this many multiplications, neither packing nor a second thread repays its cost.
_SMALL_WORK = 2**21
_HEAD_START = 2**20
_FLOAT32 = np.dtype(np.float32)


def norms_of(factors: np.ndarray, threads: int | None) -> np.ndarray:
    """The rows' lengths, with a tiny one for a zero row so that its cosines are 0."""
    norms = np.empty(len(factors), np.result_type(factors, np.float32))

    def measure(start: int, stop: int) -> None:
        part = factors[start:stop].astype(norms.dtype, copy=False)
        np.sqrt(np.einsum("ij,ij->i", part, part), out=norms[start:stop])

    run(measure, cut(len(factors), row_ns=5 + factors.shape[1] / 4), threads)
    norms[norms == 0] = 1e-10
    return norms


def best(
    vectors: np.ndarray,
    rows: np.ndarray | None,
    factors: np.ndarray,
    n: int,
    liked: Csr | None,
    ceiling: np.ndarray | None,
    threads: int | None,
    cosine: bool = False,
) -> Ranked:
    """The top n of vectors[rows] @ factors.T, padded with −1. No rows means all.

    Left out are each query's row of `liked`, and the items whose `ceiling` is −∞.
    With `cosine`, each score is divided by the length of its row of `factors`.
    """
    if vectors.shape[1] != factors.shape[1]:
        depths = f"{vectors.shape[1]} and {factors.shape[1]}"
        raise ValueError(f"users and items need the same number of factors, not {depths}")
    count = len(vectors if rows is None else rows)
    if count <= _FEW_QUERIES or count * factors.size <= _SMALL_WORK:
        chosen = vectors if rows is None else vectors[rows]
        ids, scores = _best_for_few(chosen, factors, n, _filter(liked, ceiling), cosine, threads)
    elif cosine or count < _WORTH_SORTING or len(factors) < max(_WORTH_SORTING * 8, 64 * n):
        items = factors / norms_of(factors, threads)[:, None] if cosine else factors
        ids, scores = top_n(_packed_job(vectors, rows, items), n, _filter(liked, ceiling), threads)
    else:
        ids, scores = _longest_first(vectors, rows, factors, n, liked, ceiling, threads)
    if factors.itemsize == 8:
        return _in_double(ids, vectors if rows is None else vectors[rows], factors, cosine, threads)
    return ids, scores


def _filter(
    liked: Csr | None, ceiling: np.ndarray | None, rows: np.ndarray | None = None
) -> native.Filter:
    return native.Filter(() if liked is None else (native.Lists(liked, rows),), None, ceiling)


def _longest_first(
    vectors: np.ndarray,
    rows: np.ndarray | None,
    factors: np.ndarray,
    n: int,
    liked: Csr | None,
    ceiling: np.ndarray | None,
    threads: int | None,
) -> Ranked:
    """The same lists from items sorted by length, which lets most searches stop early.

    Sorting upsets the tie rule, so a query with a tie, even at the cut, is asked again without it.
    """
    order = np.argsort(-norms_of(factors, threads)).astype(np.int32)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    moved = liked and liked._replace(columns=places.take(liked.columns))
    filter = _filter(moved, None if ceiling is None else ceiling[order])
    ids, scores = top_n(_packed_job(vectors, rows, factors.take(order, 0)), n + 1, filter, threads)
    tied = ((scores[:, 1:] == scores[:, :-1]) & (ids[:, 1:] >= 0)).any(axis=1)
    ids, scores = np.append(order, np.int32(-1)).take(ids[:, :n]), scores[:, :n].copy()
    if len(again := np.flatnonzero(tied).astype(np.int32)):
        job = _packed_job(vectors, again if rows is None else rows[again], factors)
        ids[again], scores[again] = top_n(job, n, _filter(liked, ceiling, again), threads)
    return ids, scores


def _packed_job(vectors: np.ndarray, rows: np.ndarray | None, factors: np.ndarray) -> Job:
    return product_job(vectors, native.Panels(np.require(factors, _FLOAT32, "A")), rows)


def _best_for_few(
    vectors: np.ndarray,
    factors: np.ndarray,
    n: int,
    filter: native.Filter,
    cosine: bool,
    threads: int | None,
) -> Ranked:
    n = min(n, len(factors))
    if not (len(vectors) and n):
        return np.empty((len(vectors), n), np.int32), np.empty((len(vectors), n), _FLOAT32)
    if factors.dtype != _FLOAT32 or not factors.flags.c_contiguous:
        scores = _by_blas(vectors, factors, cosine, threads)
        return _select(native.Given(scores, len(vectors)), n, filter, 0, len(factors))
    vectors = np.ascontiguousarray(vectors, _FLOAT32)
    if len(vectors) * factors.size > _SMALL_WORK:
        return _best_of_parts(vectors, factors, n, filter, cosine, threads)
    return _select(native.Dots(vectors, factors, cosine), n, filter, 0, len(factors))


def _select(scores: native.Scores, n: int, filter: native.Filter, start: int, stop: int) -> Ranked:
    """The best among the items start..stop, on the calling thread."""
    shape = scores.count, min(n, stop - start)
    ids, values = np.empty(shape, np.int32), np.empty(shape, _FLOAT32)
    native.top_rows(scores, filter, 0, ids, values, start, stop)
    return ids, values


def _best_of_parts(
    vectors: np.ndarray,
    factors: np.ndarray,
    n: int,
    filter: native.Filter,
    cosine: bool,
    threads: int | None,
) -> Ranked:
    """The threads share out the items, in parts that a few queries can read from cache."""

    def select(start: int, stop: int) -> Ranked:
        return _select(native.Dots(vectors, factors, cosine), n, filter, start, stop)

    parts = run(select, _item_bounds(vectors, factors), threads)
    ids, scores = (np.concatenate(each, axis=1) for each in zip(*parts, strict=True))
    best = np.arange(len(ids))[:, None], (-scores).argsort(kind="stable")[:, :n]
    return ids[best], scores[best]


def _by_blas(
    vectors: np.ndarray, factors: np.ndarray, cosine: bool, threads: int | None
) -> np.ndarray:
    """All scores, for factors that the kernels cannot read as they lie."""
    scores = np.empty((len(vectors), len(factors)), _FLOAT32)

    def fill(start: int, stop: int) -> None:
        part, out = factors[start:stop], scores[:, start:stop]
        # One query at a time, since BLAS rounds a row differently in a batch.
        for vector, row in zip(vectors, out, strict=True):
            row[:] = part @ vector.astype(np.result_type(part, np.float32))
        if cosine:
            out /= norms_of(part, 1)

    with serial_blas():
        run(fill, _item_bounds(vectors, factors), threads)
    return scores


def _item_bounds(vectors: np.ndarray, factors: np.ndarray) -> list[int]:
    """The caller's part is longer, since it starts while the other threads are still waking."""
    lead = min(_HEAD_START // vectors.size, len(factors))
    rest = len(factors) - lead
    parts = 2 * -(-rest * vectors.size // (4 * _SMALL_WORK))
    inner = ((lead + rest * part // parts) // 64 * 64 for part in range(1, parts))
    return sorted({0, len(factors), *inner})


def _in_double(
    ids: np.ndarray,
    vectors: np.ndarray,
    factors: np.ndarray,
    cosine: bool,
    threads: int | None,
) -> Ranked:
    """The kernels choose in float32. This scores and orders their choice in float64."""
    scores = np.empty(ids.shape)

    def rescore(start: int, stop: int) -> None:
        chosen = ids[start:stop]
        exact = np.vecdot(factors[chosen], vectors[start:stop, None], dtype=np.float64)
        if cosine:
            exact /= norms_of(factors[chosen.ravel()], 1).reshape(chosen.shape)
        exact[chosen < 0] = -np.inf
        order = np.arange(stop - start)[:, None], np.argsort(-exact, kind="stable")
        ids[start:stop], scores[start:stop] = chosen[order], exact[order]

    run(rescore, cut(len(ids), row_ns=ids.shape[1] * (30 + factors.shape[1])), threads)
    return ids, scores


def best_among(
    among: np.ndarray,
    vectors: np.ndarray,
    rows: np.ndarray | None,
    factors: np.ndarray,
    n: int,
    last: Csr | None,
    threads: int | None,
    cosine: bool = False,
) -> Ranked:
    """The same for the sorted ids `among` alone, with each query's row of `last` at the end."""
    if last is not None:
        last = last.where(np.isin(last.columns, among))
        last = last._replace(columns=among.searchsorted(last.columns).astype(np.int32))
    ranked = ids, scores = best(vectors, rows, factors[among], n, last, None, threads, cosine)
    if last is not None:
        only = native.Filter(only=native.Lists(last))
        _lists.append(ranked, len(among), only, _lists.LOWEST, threads)
    return np.where(ids < 0, -1, among[ids]), scores
