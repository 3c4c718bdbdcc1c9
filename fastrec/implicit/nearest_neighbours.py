"""Item-to-item models: each item keeps its K most similar items."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix

from fastrec._kernels import native
from fastrec.engine.products import top_of_row, top_product
from fastrec.engine.search import Ranked, filter_of, item_mask
from fastrec.engine.similarity import operands
from fastrec.engine.sparse import Csr, CsrFields, as_csr, check, offsets_from, transpose
from fastrec.implicit import _archive, _lists, _neighbours
from fastrec.implicit._arguments import (
    INTEGERS,
    NotFittedError,
    candidates,
    count_of,
    finite_number,
    id_array,
    is_single,
    query_rows,
    threads_of,
    to_csr_matrix,
    whole_number,
)
from fastrec.implicit._progress import progress_bar
from fastrec.implicit._types import Callback, File, Ids, IdSet, Sparse
from fastrec.implicit._uncovered import refusing_class
from fastrec.implicit._weighting import bm25, bm25_weight, normalize, tfidf, tfidf_weight
from fastrec.implicit.recommender_base import RecommenderBase
from fastrec.implicit.utils import warn_unless_csr

__all__ = [
    "BM25Recommender",
    "CosineRecommender",
    "ItemItemRecommender",
    "TFIDFRecommender",
    "all_pairs_knn",
    "bm25_weight",
    "normalize",
    "tfidf_weight",
]

# A model needs no scorer: it follows its `similarity` by itself.
NearestNeighboursScorer = refusing_class("NearestNeighboursScorer")

# A saved similarity matrix's arrays, and the kinds of dtype that each may have.
_MATRIX_FIELDS = {"shape": "iu", "indptr": "iu", "indices": "iu", "data": "fiub"}


class ItemItemRecommender(RecommenderBase):
    """Two items' similarity is the dot product of their columns.

    A user's scores are the user's row times the similarity matrix.

    Parameters
    ----------
    K : int
        How many neighbours each item keeps, itself included.
    num_threads : int
        How many threads to use, or 0 for every core.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
    >>> model = ItemItemRecommender(K=2)
    >>> model.fit(likes)
    >>> model.recommend(2, likes[2])[0].tolist()
    [1]
    """

    _SETTINGS: tuple[str, ...] = ("K",)

    def __init__(self, K: int = 20, num_threads: int = 0) -> None:
        self.K, self.num_threads = K, num_threads
        self.scorer = None
        # A checked Csr until a caller sees or sets it. From then on it is the caller's SciPy
        # matrix, which may change at any time.
        self._similarity: Any = None

    @property
    def similarity(self) -> csr_matrix | None:
        """The items × items `csr_matrix`, or None before `fit`. It may be replaced or edited."""
        if isinstance(matrix := self._similarity, Csr):
            self._similarity = to_csr_matrix(matrix, np.float64)
        return self._similarity

    @similarity.setter
    def similarity(self, matrix: Sparse | None) -> None:
        self._similarity = matrix

    def fit(
        self, weighted: Sparse, show_progress: bool = True, callback: Callback | None = None
    ) -> None:
        if callback:
            raise NotImplementedError("item-item models have no iterations to call back after")
        warn_unless_csr(weighted)
        threads = threads_of(self.num_threads)
        left, right = self._operands(as_csr(weighted, threads), threads)
        self._similarity = _nearest(left, right, self.K, threads, show_progress)

    def _operands(self, matrix: Csr, threads: int | None) -> tuple[Csr, Csr]:
        """Two matrices whose product is the similarity."""
        return transpose(matrix, threads), matrix

    def recommend(
        self,
        userid: Ids,
        user_items: Sparse | None,
        N: int = 10,
        filter_already_liked_items: bool = True,
        filter_items: IdSet | None = None,
        recalculate_user: bool = False,
        items: IdSet | None = None,
    ) -> Ranked:
        if items is None and isinstance(userid, INTEGERS) and type(N) is int and N >= 0:
            row = native.plain_rows(user_items, 1, self._item_count())
            if row:  # the usual single query, spared microseconds that the general way would take
                return self._best_for_one(row, N, filter_already_liked_items, filter_items)
        single, threads = is_single(userid), threads_of(self.num_threads)
        rows = query_rows(user_items, count_of(userid), self._item_count(), threads, "user_items")
        return self._best(rows, single, N, filter_already_liked_items, filter_items, items, threads)

    def similar_users(
        self,
        userid: Ids,
        N: int = 10,
        filter_users: IdSet | None = None,
        users: IdSet | None = None,
    ) -> Ranked:
        raise NotImplementedError("item-item models do not compare users: use ALS")

    def similar_items(
        self,
        itemid: Ids,
        N: int = 10,
        recalculate_item: bool = False,
        item_users: Sparse | None = None,
        filter_items: IdSet | None = None,
        items: IdSet | None = None,
    ) -> Ranked:
        if recalculate_item:
            raise NotImplementedError("item-item models cannot recalculate an item: fit again")
        ids, width = id_array(itemid, "itemid"), self._item_count()
        known = (ids >= 0) & (ids < width)  # an unknown item has no neighbours
        columns = ids[known].astype(np.int32)
        rows = Csr(offsets_from(known), columns, np.ones(len(columns), np.float32), width)
        threads = threads_of(self.num_threads)
        return self._best(rows, is_single(itemid), N, False, filter_items, items, threads)

    def _item_count(self) -> int:
        if type(self._similarity) is Csr:
            return self._similarity[3]
        if self._similarity is None:
            raise NotFittedError("the model has no similarity yet: call fit first")
        return self._similarity.shape[0]

    def _best(
        self,
        rows: Csr,
        single: bool,
        n: int,
        without_own: bool,
        left_out: IdSet | None,
        chosen: IdSet | None,
        threads: int | None,
    ) -> Ranked:
        n, width = whole_number(n, "N"), rows.width
        if single and chosen is None:
            return self._best_for_one(rows, n, without_own, left_out)
        left, right = rows, self._similarity
        if not isinstance(right, Csr):
            left, right = map(Csr._make, _neighbours.live_operands(rows, right, threads))
        if chosen is not None:
            among = candidates(chosen, left_out, "items", width)
            last = rows if without_own else None
            ranked = _neighbours.best_among(among, left, right, n, last, threads)
            return _lists.shaped(*ranked, single, n)
        mask = None if left_out is None else _without(left_out, width)
        filter = filter_of(rows if without_own else None, mask)
        return _lists.shaped(*_neighbours.best(left, right, n, filter, threads), False, n)

    def _best_for_one(
        self, row: CsrFields, n: int, without_own: bool, left_out: IdSet | None
    ) -> Ranked:
        left = own = native.Lists(row)
        right = self._similarity
        if type(right) is not Csr:
            renumbered, right = _neighbours.live_operands(row, right, threads_of(self.num_threads))
            left = native.Lists(renumbered)
        mask = None if left_out is None else _without(left_out, row[3])
        return top_of_row(left, right, n, native.Filter((own,) if without_own else (), None, mask))

    def save(self, fileobj_or_path: File) -> None:
        fields = {name: getattr(self, name) for name in self._SETTINGS}
        if (matrix := self._similarity) is not None:
            if not isinstance(matrix, Csr):
                matrix = as_csr(matrix, None, np.float64)
            saved = to_csr_matrix(matrix, np.float64)
            fields |= {name: getattr(saved, name) for name in _MATRIX_FIELDS}
        _archive.write(fileobj_or_path, fields)

    def _restore(self, fields: dict[str, Any]) -> None:
        if "K" not in fields:
            raise ValueError("the file holds no item-item model: use the class that saved it")
        super()._restore({name: fields[name] for name in self._SETTINGS if name in fields})
        whole_number(self.K, "K")
        for name in self._SETTINGS[1:]:
            finite_number(getattr(self, name), name)
        arrays = {name: fields[name] for name in _MATRIX_FIELDS if name in fields}
        if not arrays:
            return
        for name, kinds in _MATRIX_FIELDS.items():
            if np.ndim(arrays.get(name, 0)) != 1 or arrays[name].dtype.kind not in kinds:
                raise ValueError(f"the file's similarity matrix is damaged: it has no valid {name}")
        arrays["shape"] = arrays["shape"].tolist()
        if len(arrays["shape"]) != 2 or min(arrays["shape"]) < 0:
            raise ValueError(f"the file's similarity matrix has the shape {arrays['shape']}")
        # SciPy would convert these arrays before anything had checked them.
        self._similarity = _neighbours.checked_square(SimpleNamespace(format="csr", **arrays), None)


class CosineRecommender(ItemItemRecommender):
    """Two items' similarity is the cosine of their columns.

    Parameters
    ----------
    K : int
        How many neighbours each item keeps, itself included.
    num_threads : int
        How many threads to use, or 0 for every core.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
    >>> model = CosineRecommender(K=2)
    >>> model.fit(likes)
    >>> model.recommend(2, likes[2])[0].tolist()
    [1]
    """

    def fit(
        self, counts: Sparse, show_progress: bool = True, callback: Callback | None = None
    ) -> None:
        super().fit(counts, show_progress, callback)

    def _operands(self, matrix: Csr, threads: int | None) -> tuple[Csr, Csr]:
        return operands(matrix, "cosine", 1, threads)


class TFIDFRecommender(ItemItemRecommender):
    """Similarity is the cosine after `tfidf_weight`, with items as the documents.

    Parameters
    ----------
    K : int
        How many neighbours each item keeps, itself included.
    num_threads : int
        How many threads to use, or 0 for every core.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1]])
    >>> model = TFIDFRecommender(K=2)
    >>> model.fit(likes)
    >>> model.recommend(2, likes[2])[0].tolist()
    [1]
    """

    def fit(
        self, counts: Sparse, show_progress: bool = True, callback: Callback | None = None
    ) -> None:
        super().fit(counts, show_progress, callback)

    def _operands(self, matrix: Csr, threads: int | None) -> tuple[Csr, Csr]:
        return operands(tfidf(matrix, True, threads), "cosine", 1, threads)


class BM25Recommender(ItemItemRecommender):
    """Similarity is the dot product after `bm25_weight`, with items as the documents.

    Parameters
    ----------
    K : int
        How many neighbours each item keeps, itself included.
    K1 : float
        How slowly a weight levels off as the value grows.
    B : float
        How much long documents are discounted, from 0 (not at all) to 1.
    num_threads : int
        How many threads to use, or 0 for every core.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> likes = csr_matrix([[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1]])
    >>> model = BM25Recommender(K=2)
    >>> model.fit(likes)
    >>> model.recommend(2, likes[2])[0].tolist()
    [1]
    """

    _SETTINGS = ("K", "K1", "B")

    def __init__(self, K: int = 20, K1: float = 1.2, B: float = 0.75, num_threads: int = 0) -> None:
        super().__init__(K, num_threads)
        self.K1, self.B = K1, B

    def fit(
        self, counts: Sparse, show_progress: bool = True, callback: Callback | None = None
    ) -> None:
        super().fit(counts, show_progress, callback)

    def _operands(self, matrix: Csr, threads: int | None) -> tuple[Csr, Csr]:
        return super()._operands(bm25(matrix, self.K1, self.B, True, threads), threads)


def all_pairs_knn(
    users: Sparse, K: int = 100, num_threads: int = 0, show_progress: bool = True
) -> coo_matrix:
    """Each item's K largest dot products with the items.

    Parameters
    ----------
    users : sparse matrix
        Users × items.
    K : int
        How many neighbours each item keeps, itself included.
    num_threads : int
        How many threads to use, or 0 for every core.
    show_progress : bool
        Whether to show a progress bar, in a terminal or a notebook.

    Returns
    -------
    coo_matrix
        Items × items, in float64: the K largest entries in each row of usersᵀ @ users.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> all_pairs_knn(csr_matrix([[1, 2], [0, 1]]), K=1).toarray().tolist()
    [[0.0, 2.0], [0.0, 5.0]]
    """
    warn_unless_csr(users)
    threads = threads_of(num_threads)
    matrix = as_csr(users, threads)
    nearest = _nearest(transpose(matrix, threads), matrix, K, threads, show_progress)
    return to_csr_matrix(nearest, np.float64).tocoo(copy=False)


def _without(left_out: IdSet, width: int) -> np.ndarray:
    """The mask for `filter_items`, in which unknown items do no harm."""
    ids = id_array(left_out, "filter_items")
    return item_mask(ids[(ids >= 0) & (ids < width)], width, False)


def _nearest(left: Csr, right: Csr, keep: int, threads: int | None, show_progress: bool) -> Csr:
    with progress_bar("similarity", show_progress):
        nearest = top_product(left, right, whole_number(keep, "K"), threads)
    check(nearest, threads)  # products of finite values can overflow
    return nearest
