"""Queries on a model whose score is a user's factors times an item's."""

import warnings
from typing import Any

import numpy as np

from fastrec.engine.search import ItemVectors, Ranked, item_mask, row_norms
from fastrec.implicit import _lists
from fastrec.implicit._arguments import (
    INTEGERS,
    as_scipy_csr,
    candidates,
    factor_array,
    ids_within,
    is_single,
    query_rows,
    threads_of,
    whole_number,
)
from fastrec.implicit.recommender_base import RecommenderBase


class MatrixFactorizationBase(RecommenderBase):
    """`user_factors` and `item_factors` may be replaced or edited: queries read them as they are.

    `num_threads` is how many threads to use, or 0 for every core.
    """

    def __init__(self, num_threads: int = 0) -> None:
        self.item_factors: Any = None
        self.user_factors: Any = None
        self.num_threads = num_threads

    def recommend(
        self,
        userid: Any,
        user_items: Any,
        N: int = 10,
        filter_already_liked_items: bool = True,
        filter_items: Any = None,
        recalculate_user: bool = False,
        items: Any = None,
    ) -> Ranked:
        factors = factor_array(self.item_factors, "item_factors")
        n, threads, single = whole_number(N, "N"), threads_of(self.num_threads), is_single(userid)
        liked = None
        if filter_already_liked_items or recalculate_user:
            count = 1 if single else len(userid)
            liked = query_rows(user_items, count, len(factors), threads, "user_items")
        if recalculate_user:
            vectors, rows = _one_row_each(self.recalculate_user(userid, user_items), userid), None
            liked = liked if filter_already_liked_items else None
        else:
            vectors, rows = _select(self.user_factors, "user_factors", userid, "userid")
        searched = ItemVectors(factors)
        if items is not None:
            among = candidates(items, filter_items, "items", len(factors))
            n = min(n, len(among))
            ids, scores = _lists.top_among(among, searched, vectors, n, liked, threads, rows)
        else:
            mask = _without(filter_items, "filter_items", len(factors))
            ids, scores = searched.top_n(vectors, n, liked, mask, threads, rows)
        return _lists.shaped(ids, scores, single, n)

    def recommend_all(
        self,
        user_items: Any,
        N: int = 10,
        recalculate_user: bool = False,
        filter_already_liked_items: bool = True,
        filter_items: Any = None,
        users_items_offset: int = 0,
    ) -> np.ndarray:
        """Deprecated: give `recommend` an array of ids."""
        warnings.warn("use recommend(ids, ...), not recommend_all", DeprecationWarning, 2)
        userids = users_items_offset + np.arange(user_items.shape[0])
        options = filter_already_liked_items, filter_items, recalculate_user
        return self.recommend(userids, as_scipy_csr(user_items), N, *options)[0]

    def recalculate_user(self, userid: Any, user_items: Any) -> np.ndarray:
        raise NotImplementedError(f"{type(self).__name__} cannot recalculate users")

    def recalculate_item(self, itemid: Any, item_users: Any) -> np.ndarray:
        raise NotImplementedError(f"{type(self).__name__} cannot recalculate items")

    def similar_users(
        self, userid: Any, N: int = 10, filter_users: Any = None, users: Any = None
    ) -> Ranked:
        vectors, rows = _select(self.user_factors, "user_factors", userid, "userid")
        vectors = vectors if rows is None else vectors[rows]
        ranked = self._nearest(vectors, self.user_factors, N, "users", filter_users, users)
        return _lists.shaped(*ranked, is_single(userid), N)

    def similar_items(
        self,
        itemid: Any,
        N: int = 10,
        recalculate_item: bool = False,
        item_users: Any = None,
        filter_items: Any = None,
        items: Any = None,
    ) -> Ranked:
        if recalculate_item:
            vectors = _one_row_each(self.recalculate_item(itemid, item_users), itemid)
        else:
            vectors, rows = _select(self.item_factors, "item_factors", itemid, "itemid")
            vectors = vectors if rows is None else vectors[rows]
        ranked = self._nearest(vectors, self.item_factors, N, "items", filter_items, items)
        return _lists.shaped(*ranked, is_single(itemid), N)

    def _nearest(
        self, vectors: np.ndarray, factors: Any, n: int, side: str, left_out: Any, chosen: Any
    ) -> Ranked:
        """The top n by cosine."""
        n, threads = whole_number(n, "N"), threads_of(self.num_threads)
        factors = factor_array(factors, f"{side[:-1]}_factors")
        vectors = vectors / row_norms(vectors, threads)[:, None]
        searched = ItemVectors(factors, cosine=True)
        if chosen is not None:
            among = candidates(chosen, left_out, side, len(factors))
            return _lists.top_among(among, searched, vectors, n, None, threads)
        mask = _without(left_out, f"filter_{side}", len(factors))
        return searched.top_n(vectors, n, None, mask, threads)

    @property
    def user_norms(self) -> np.ndarray:
        factors = factor_array(self.user_factors, "user_factors")
        return row_norms(factors, threads_of(self.num_threads))

    @property
    def item_norms(self) -> np.ndarray:
        factors = factor_array(self.item_factors, "item_factors")
        return row_norms(factors, threads_of(self.num_threads))


def _select(factors: Any, name: str, ids: Any, id_name: str) -> tuple[np.ndarray, Any]:
    """Factors and the rows of them that `ids` names, or None for all. A batch is not copied."""
    factors = factor_array(factors, name)
    if isinstance(ids, INTEGERS) and 0 <= (row := int(ids)) < len(factors):
        return factors[row : row + 1], None
    return factors, ids_within(ids, id_name, len(factors))


def _one_row_each(vectors: np.ndarray, ids: Any) -> np.ndarray:
    """A subclass may recalculate in its own way, so the shape is checked."""
    vectors = np.atleast_2d(vectors)
    if vectors.shape[:-1] != (np.size(ids),):
        raise ValueError(f"recalculated factors of shape {vectors.shape} for {np.size(ids)} ids")
    return vectors


def _without(ids: Any, name: str, count: int) -> np.ndarray | None:
    return None if ids is None else item_mask(ids_within(ids, name, count), count, False)
