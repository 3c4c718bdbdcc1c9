"""Splits, and ranking metrics by the definitions of `implicit`.

All the metrics follow from each test entry's rank in its user's list.
"""

from typing import Protocol

import numpy as np
from scipy.sparse import csr_matrix

from fastrec._kernels import native
from fastrec.engine.progress import steps
from fastrec.engine.search import Ranked
from fastrec.engine.sparse import Csr, as_csr
from fastrec.engine.threads import cut, run
from fastrec.implicit._arguments import threads_of, whole_number
from fastrec.implicit._progress import progress_bar
from fastrec.implicit._splits import leave_k_out_split, train_test_split
from fastrec.implicit._types import Sparse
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


class Recommender(Protocol):
    """What the metrics need of a model, which may be another package's."""

    def recommend(self, userid: np.ndarray, user_items: csr_matrix, /, *, N: int) -> Ranked: ...


def ranking_metrics_at_k(
    model: Recommender,
    train_user_items: Sparse,
    test_user_items: Sparse,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> dict[str, float]:
    """Four measures of the top K, over the users who have test entries.

    Parameters
    ----------
    model : RecommenderBase
        A fitted model, or anything else with its `recommend`.
    train_user_items : sparse matrix
        Users × items. A user's entries here are left out of the user's list.
    test_user_items : sparse matrix
        Users × items. Every entry is an item that the list should hold.
    K : int
        The length of the lists.
    show_progress : bool
        Whether to show a progress bar, in a terminal or a notebook.
    num_threads : int
        Has no effect: the model's own `num_threads` applies, as in `implicit`.

    Returns
    -------
    dict
        "precision", "map", "ndcg" and "auc", each from 0 to 1. `precision_at_k` and the
        functions beside it define them.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
    >>> from fastrec.implicit.nearest_neighbours import CosineRecommender
    >>> model = CosineRecommender()
    >>> model.fit(likes)
    >>> held_out = csr_matrix([[0, 0, 0], [0, 0, 0], [0, 1, 0], [0, 0, 0]])
    >>> ranking_metrics_at_k(model, likes, held_out, K=1)
    {'precision': 1.0, 'map': 1.0, 'ndcg': 1.0, 'auc': 1.0}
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
    batch = max(_PLACES_A_BATCH // k, 1)
    if recommend not in (MatrixFactorizationBase.recommend, ItemItemRecommender.recommend):
        batch = min(batch, _FOREIGN_BATCH)
        train = as_csr(train_user_items, threads, getattr(train_user_items, "dtype", np.float64))
    liked, sums = csr_matrix(train.to_scipy()), np.zeros(5)
    with progress_bar(_LABEL, show_progress):
        for start in steps(range(0, len(users), batch), _LABEL):
            ids, targets = users[start : start + batch], test.rows(start, start + batch)
            offered = np.asarray(model.recommend(ids, liked[ids], N=k)[0])[:, :k]
            hits = _hits(offered, targets, threads)
            sums += _metric_sums(*hits, targets.lengths, k, test.width)
    found, findable, *per_user = sums.tolist()
    # Rounding must not lift a perfect score above 1.
    average_precision, ndcg, auc = (min(total / len(users), 1.0) for total in per_user)
    return {"precision": found / findable, "map": average_precision, "ndcg": ndcg, "auc": auc}


def precision_at_k(
    model: Recommender,
    train_user_items: Sparse,
    test_user_items: Sparse,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> float:
    """All users' hits in the top K, over the sum of min(K, the user's test entries).

    Parameters
    ----------
    model, train_user_items, test_user_items, K, show_progress, num_threads
        As in `ranking_metrics_at_k`.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
    >>> from fastrec.implicit.nearest_neighbours import CosineRecommender
    >>> model = CosineRecommender()
    >>> model.fit(likes)
    >>> held_out = csr_matrix([[0, 0, 0], [0, 0, 0], [0, 1, 0], [0, 0, 0]])
    >>> precision_at_k(model, likes, held_out, K=1)
    1.0
    """
    return ranking_metrics_at_k(model, train_user_items, test_user_items, K, show_progress)[
        "precision"
    ]


def mean_average_precision_at_k(
    model: Recommender,
    train_user_items: Sparse,
    test_user_items: Sparse,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> float:
    """The mean over users of Σ precision at each hit / min(K, the user's test entries).

    Parameters
    ----------
    model, train_user_items, test_user_items, K, show_progress, num_threads
        As in `ranking_metrics_at_k`.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
    >>> from fastrec.implicit.nearest_neighbours import CosineRecommender
    >>> model = CosineRecommender()
    >>> model.fit(likes)
    >>> held_out = csr_matrix([[0, 0, 0], [0, 0, 0], [0, 1, 0], [0, 0, 0]])
    >>> mean_average_precision_at_k(model, likes, held_out, K=1)
    1.0
    """
    return ranking_metrics_at_k(model, train_user_items, test_user_items, K, show_progress)["map"]


def ndcg_at_k(
    model: Recommender,
    train_user_items: Sparse,
    test_user_items: Sparse,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> float:
    """The mean over users of Σ 1 / log₂(1 + rank) at each hit, over its best possible value.

    Parameters
    ----------
    model, train_user_items, test_user_items, K, show_progress, num_threads
        As in `ranking_metrics_at_k`.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
    >>> from fastrec.implicit.nearest_neighbours import CosineRecommender
    >>> model = CosineRecommender()
    >>> model.fit(likes)
    >>> held_out = csr_matrix([[0, 0, 0], [0, 0, 0], [0, 1, 0], [0, 0, 0]])
    >>> ndcg_at_k(model, likes, held_out, K=1)
    1.0
    """
    return ranking_metrics_at_k(model, train_user_items, test_user_items, K, show_progress)["ndcg"]


def AUC_at_k(
    model: Recommender,
    train_user_items: Sparse,
    test_user_items: Sparse,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> float:
    """The mean over users of the area under the ROC curve, with all items past K tied.

    Parameters
    ----------
    model, train_user_items, test_user_items, K, show_progress, num_threads
        As in `ranking_metrics_at_k`.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
    >>> from fastrec.implicit.nearest_neighbours import CosineRecommender
    >>> model = CosineRecommender()
    >>> model.fit(likes)
    >>> held_out = csr_matrix([[0, 0, 0], [0, 0, 0], [0, 1, 0], [0, 0, 0]])
    >>> AUC_at_k(model, likes, held_out, K=1)
    1.0
    """
    return ranking_metrics_at_k(model, train_user_items, test_user_items, K, show_progress)["auc"]


class EmptyTestError(ValueError, ZeroDivisionError):
    """`implicit` raises the latter."""


def _hits(offered: np.ndarray, targets: Csr, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The rows and ranks of the targets that were offered, by row and then by rank."""
    if len(offered) != targets.height:
        raise ValueError(f"the model gave {len(offered)} lists for {targets.height} users")
    ids = np.ascontiguousarray(offered.clip(-1, targets.width), np.int32)
    places, lists = np.empty(ids.shape, np.int64), native.Lists(targets)
    run(
        lambda start, stop: native.find_columns(lists, ids, start, stop, places),
        cut(len(ids), row_ns=5 * ids.shape[1]),
        threads,
    )
    hits = np.flatnonzero(places >= 0)
    # A model that repeats an item finds it only once.
    first = np.sort(np.unique(places.take(hits), return_index=True)[1])
    rows, columns = np.divmod(hits[first], max(ids.shape[1], 1))
    return rows, columns + 1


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
