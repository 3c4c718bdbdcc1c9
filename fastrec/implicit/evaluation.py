"""Splits, and ranking metrics by the definitions of `implicit`.

All the metrics follow from each test entry's rank in its user's list.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fastrec._kernels import native
from fastrec.engine import ranking
from fastrec.engine.progress import steps
from fastrec.engine.sparse import Csr, as_csr, take_rows
from fastrec.implicit import _search
from fastrec.implicit._arguments import (
    factor_array,
    fitted_to,
    ids_within,
    threads_of,
    whole_number,
)
from fastrec.implicit._progress import progress_bar
from fastrec.implicit._splits import leave_k_out_split, train_test_split
from fastrec.implicit.cpu.matrix_factorization_base import MatrixFactorizationBase
from fastrec.implicit.nearest_neighbours import ItemItemRecommender

__all__ = [
    "AUC_at_k",
    "leave_k_out_split",
    "mean_average_precision_at_k",
    "ndcg_at_k",
    "precision_at_k",
    "ranking_metrics_at_k",
    "train_test_split",
]

_LABEL = "evaluating"
_PLACES_A_BATCH = 2**20
# Another package's model may hold a whole users × items array for a batch.
_FOREIGN_BATCH = 1000
# Counting a rank is a pass over the user's scores. Past this many, selecting the top K is cheaper.
_MOST_COUNTED = 2


def ranking_metrics_at_k(
    model: Any,
    train_user_items: Any,
    test_user_items: Any,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> dict[str, float]:
    """`precision`, `map`, `ndcg` and `auc` of the top K, over the users who have test entries.

    The model is anything with `recommend`, and leaves out each user's training items. Its own
    `num_threads` applies, as in `implicit`, and not this function's.
    """
    k, threads = whole_number(K, "K", 1), threads_of(getattr(model, "num_threads", 0))
    train, test = as_csr(train_user_items, threads), as_csr(test_user_items, threads)
    users = np.flatnonzero(test.lengths).astype(np.int32)
    if not len(users):
        raise EmptyTestError("test_user_items has no entries: there is nothing to measure")
    if users[-1] >= train.height:
        raise IndexError(f"user {users[-1]} is tested, but train_user_items has no such row")
    test = test._replace(offsets=np.append(test.offsets[users], test.offsets[-1]))
    k = min(k, max(train.width, test.width))
    recommend = getattr(model.recommend, "__func__", None)
    by_factors = recommend is MatrixFactorizationBase.recommend
    counted = by_factors and len(test.columns) <= _MOST_COUNTED * len(users)
    batch = max(_PLACES_A_BATCH // k, 1)
    if not (by_factors or recommend is ItemItemRecommender.recommend):
        batch = min(batch, _FOREIGN_BATCH)
        train = as_csr(train_user_items, threads, getattr(train_user_items, "dtype", np.float64))
    liked, sums = csr_matrix(train.to_scipy()), np.zeros(5)
    with progress_bar(_LABEL, show_progress):
        for start in steps(range(0, len(users), batch), _LABEL):
            ids, targets = users[start : start + batch], test.rows(start, start + batch)
            if counted:
                hits = _counted_hits(model, ids, train, targets, k, threads)
            else:
                hits = _listed_hits(model, ids, liked, targets, k)
            sums += _metric_sums(*hits, targets.lengths, k, test.width)
    found, findable, *per_user = sums.tolist()
    # Rounding must not lift a perfect score above 1.
    average_precision, ndcg, auc = (min(total / len(users), 1.0) for total in per_user)
    return {"precision": found / findable, "map": average_precision, "ndcg": ndcg, "auc": auc}


def precision_at_k(
    model: Any,
    train_user_items: Any,
    test_user_items: Any,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> float:
    """All users' hits in the top K, over the sum of min(K, the user's test entries)."""
    return ranking_metrics_at_k(model, train_user_items, test_user_items, K, show_progress)[
        "precision"
    ]


def mean_average_precision_at_k(
    model: Any,
    train_user_items: Any,
    test_user_items: Any,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> float:
    """The mean over users of Σ precision at each hit / min(K, the user's test entries)."""
    return ranking_metrics_at_k(model, train_user_items, test_user_items, K, show_progress)["map"]


def ndcg_at_k(
    model: Any,
    train_user_items: Any,
    test_user_items: Any,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> float:
    """The mean over users of Σ 1 / log₂(1 + rank) at each hit, over its best possible value."""
    return ranking_metrics_at_k(model, train_user_items, test_user_items, K, show_progress)["ndcg"]


def AUC_at_k(
    model: Any,
    train_user_items: Any,
    test_user_items: Any,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> float:
    """The mean over users of the area under the ROC curve, with all items past K tied."""
    return ranking_metrics_at_k(model, train_user_items, test_user_items, K, show_progress)["auc"]


class EmptyTestError(ValueError, ZeroDivisionError):
    """`implicit` raises the latter."""


def _counted_hits(
    model: Any, users: np.ndarray, train: Csr, targets: Csr, k: int, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and ranks of the targets in the top k, by row and then by rank."""
    vectors = factor_array(model.user_factors, "user_factors")
    factors = factor_array(model.item_factors, "item_factors")
    _search.check_depths(vectors, factors)
    liked = take_rows(train, users, threads)
    liked = fitted_to(liked, len(users), len(factors), "train_user_items")
    job = _search.packed_job(vectors, ids_within(users, "test_user_items", len(vectors)), factors)
    known = targets._replace(columns=np.where(targets.columns < len(factors), targets.columns, -1))
    ranks = ranking.ranks(job, known, native.Filter([native.Lists(liked)]), threads)
    hit = (ranks > 0) & (ranks <= k)
    rows, ranks = targets.row_of_entries()[hit], ranks[hit]
    return rows, ranks[np.lexsort((ranks, rows))]


def _listed_hits(
    model: Any, users: np.ndarray, train: Any, targets: Csr, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The same from the model's own lists."""
    ids = np.asarray(model.recommend(users, train[users], N=k)[0])[:, :k]
    wanted = targets.row_of_entries().astype(np.int64) * targets.width + targets.columns
    offered = np.arange(len(users))[:, None] * targets.width + ids
    places = wanted.searchsorted(offered)
    hit = (wanted.take(places, mode="clip") == offered) & (ids >= 0) & (ids < targets.width)
    rows, columns = hit.nonzero()
    # A model that repeats an item finds it only once.
    first = np.sort(np.unique(places[hit], return_index=True)[1])
    return rows[first], columns[first] + 1


def _metric_sums(
    rows: np.ndarray, ranks: np.ndarray, liked: np.ndarray, k: int, items: int
) -> np.ndarray:
    """Hits, possible hits, and the sums over users of average precision, NDCG and AUC."""
    hits, possible = np.bincount(rows, minlength=len(liked)), np.minimum(liked, k)
    nth = np.arange(1, len(rows) + 1) - (hits.cumsum() - hits)[rows]
    gains = 1 / np.log2(np.arange(2, k + 2))
    average_precision = (nth / ranks / possible[rows]).sum()
    ndcg = (gains[ranks - 1] / gains.cumsum()[possible[rows] - 1]).sum()
    # AUC is the share of (liked, other) pairs in the right order; two items past the list count ½.
    others = items - liked
    misses = np.minimum(k - hits, others)
    in_list = np.bincount(rows, np.maximum(misses[rows] - (ranks - nth), 0), len(liked))
    right = in_list + (hits + liked) / 2 * (others - misses)
    auc = np.divide(right, liked * others, out=np.ones(len(liked)), where=others > 0).sum()
    return np.array([len(rows), possible.sum(), average_precision, ndcg, auc])
