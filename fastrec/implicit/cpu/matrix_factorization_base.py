"""Queries on a model whose score is a user's factors times an item's."""

import warnings
from typing import Any

import numpy as np

from fastrec.engine.dense import row_norms, unit_rows
from fastrec.engine.search import ItemVectors, Ranked, item_mask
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
from fastrec.implicit._factors import Factors
from fastrec.implicit._types import Ids, IdSet, Sparse
from fastrec.implicit.recommender_base import RecommenderBase


class MatrixFactorizationBase(RecommenderBase):
    """A model whose score is the product of a user's factors and an item's.

    Queries are quickest, through an index, while no variable of yours holds the factors.

    Parameters
    ----------
    num_threads : int
        How many threads to use, or 0 for every core.

    Examples
    --------
    >>> from fastrec.implicit.als import AlternatingLeastSquares
    >>> model = AlternatingLeastSquares()
    >>> model.user_factors, model.item_factors = np.eye(2), np.eye(2)
    >>> model.recommend(1, None, 1, filter_already_liked_items=False)[0].tolist()
    [1]
    """

    _users, _items = Factors(), Factors()

    def __init__(self, num_threads: int = 0) -> None:
        self.num_threads = num_threads

    @property
    def user_factors(self) -> np.ndarray | None:
        """A row for each user, or None before `fit`. It may be replaced, or edited in place."""
        return self._users.lend()

    @user_factors.setter
    def user_factors(self, factors: np.ndarray | None) -> None:
        self._users = Factors(factors)

    @property
    def item_factors(self) -> np.ndarray | None:
        """A row for each item, or None before `fit`. It may be replaced, or edited in place."""
        return self._items.lend()

    @item_factors.setter
    def item_factors(self, factors: np.ndarray | None) -> None:
        self._items = Factors(factors)

    def _own_factors(self, users: np.ndarray | None, items: np.ndarray | None) -> None:
        """Take arrays that no caller holds."""
        self._users, self._items = Factors(users, own=True), Factors(items, own=True)

    def __getstate__(self) -> dict[str, Any]:
        state = {
            name: value for name, value in vars(self).items() if not isinstance(value, Factors)
        }
        return state | {"user_factors": self._users.array, "item_factors": self._items.array}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        sides = (vars(self).pop(name) for name in ("user_factors", "item_factors"))
        # Copied, since whatever came in the same pickle, or made a shallow copy, may share them.
        self._own_factors(*(None if each is None else np.array(each) for each in sides))

    def _restore(self, fields: dict[str, Any]) -> None:
        sides = {name: fields.pop(name, None) for name in ("user_factors", "item_factors")}
        super()._restore(fields)
        saved = {name: factor_array(each, name) for name, each in sides.items() if each is not None}
        for name, factors in saved.items():
            if not np.isfinite(factors).all():
                raise ValueError(f"the file's {name} hold NaN or infinity: fit the model again")
        if len({factors.shape[1] for factors in saved.values()}) > 1:
            raise ValueError("users and items differ in their number of factors")
        self._own_factors(*sides.values())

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
        factors = factor_array(self._items.array, "item_factors")
        n, threads, single = whole_number(N, "N"), threads_of(self.num_threads), is_single(userid)
        liked, count = None, 1 if single else np.size(userid)
        if filter_already_liked_items or recalculate_user:
            liked = query_rows(user_items, count, len(factors), threads, "user_items")
        if recalculate_user:
            vectors, rows = _one_row_each(self.recalculate_user(userid, user_items), userid), None
            liked = liked if filter_already_liked_items else None
        else:
            vectors, rows = _select(self._users.array, "user_factors", userid, "userid")
        if items is not None:
            among = candidates(items, filter_items, "items", len(factors))
            n = min(n, len(among))
            ids, scores = _lists.top_among(
                among, ItemVectors(factors), vectors, n, liked, threads, rows
            )
        else:
            mask = _without(filter_items, "filter_items", len(factors))
            searched = ItemVectors(factors, index=self._items.index(count, threads))
            ids, scores = searched.top_n(vectors, n, liked, mask, threads, rows)
        return _lists.shaped(ids, scores, single, n)

    def recommend_all(
        self,
        user_items: Sparse,
        N: int = 10,
        recalculate_user: bool = False,
        filter_already_liked_items: bool = True,
        filter_items: IdSet | None = None,
        users_items_offset: int = 0,
    ) -> np.ndarray:
        """Deprecated: give `recommend` an array of ids."""
        warnings.warn("use recommend(ids, ...), not recommend_all", DeprecationWarning, 2)
        userids = users_items_offset + np.arange(user_items.shape[0])
        options = filter_already_liked_items, filter_items, recalculate_user
        return self.recommend(userids, as_scipy_csr(user_items), N, *options)[0]

    def recalculate_user(self, userid: Ids, user_items: Sparse) -> np.ndarray:
        """Of the built-in models, only ALS can fit new users' factors."""
        raise NotImplementedError(f"{type(self).__name__} cannot recalculate users")

    def recalculate_item(self, itemid: Ids, item_users: Sparse) -> np.ndarray:
        """Of the built-in models, only ALS can fit new items' factors."""
        raise NotImplementedError(f"{type(self).__name__} cannot recalculate items")

    def similar_users(
        self,
        userid: Ids,
        N: int = 10,
        filter_users: IdSet | None = None,
        users: IdSet | None = None,
    ) -> Ranked:
        vectors, rows = _select(self._users.array, "user_factors", userid, "userid")
        vectors = vectors if rows is None else vectors[rows]
        ranked = self._nearest(vectors, self._users, N, "users", filter_users, users)
        return _lists.shaped(*ranked, is_single(userid), whole_number(N, "N"))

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
            vectors = _one_row_each(self.recalculate_item(itemid, item_users), itemid)
        else:
            vectors, rows = _select(self._items.array, "item_factors", itemid, "itemid")
            vectors = vectors if rows is None else vectors[rows]
        ranked = self._nearest(vectors, self._items, N, "items", filter_items, items)
        return _lists.shaped(*ranked, is_single(itemid), whole_number(N, "N"))

    def _nearest(
        self,
        vectors: np.ndarray,
        held: Factors,
        n: int,
        side: str,
        left_out: IdSet | None,
        chosen: IdSet | None,
    ) -> Ranked:
        """The top n by cosine."""
        n, threads = whole_number(n, "N"), threads_of(self.num_threads)
        factors = factor_array(held.array, f"{side[:-1]}_factors")
        vectors = unit_rows(vectors)
        if chosen is not None:
            among = candidates(chosen, left_out, side, len(factors))
            return _lists.top_among(among, ItemVectors(factors, True), vectors, n, None, threads)
        mask = _without(left_out, f"filter_{side}", len(factors))
        searched = ItemVectors(factors, True, held.index(len(vectors), threads))
        return searched.top_n(vectors, n, None, mask, threads)

    @property
    def user_norms(self) -> np.ndarray:
        """The length of each user's factors."""
        factors = factor_array(self._users.array, "user_factors")
        return row_norms(factors, threads_of(self.num_threads))

    @property
    def item_norms(self) -> np.ndarray:
        """The length of each item's factors."""
        factors = factor_array(self._items.array, "item_factors")
        return row_norms(factors, threads_of(self.num_threads))


def _select(
    factors: np.ndarray | None, name: str, ids: Ids, id_name: str
) -> tuple[np.ndarray, Any]:
    """Factors and the rows of them that `ids` names, or None for all. A batch is not copied."""
    factors = factor_array(factors, name)
    if isinstance(ids, INTEGERS) and 0 <= (row := int(ids)) < len(factors):
        return factors[row : row + 1], None
    return factors, ids_within(ids, id_name, len(factors))


def _one_row_each(vectors: np.ndarray, ids: Ids) -> np.ndarray:
    """A subclass may recalculate in its own way, so the shape is checked."""
    vectors = np.atleast_2d(vectors)
    if vectors.shape[:-1] != (np.size(ids),):
        raise ValueError(f"recalculated factors of shape {vectors.shape} for {np.size(ids)} ids")
    return vectors


def _without(ids: IdSet | None, name: str, count: int) -> np.ndarray | None:
    return None if ids is None else item_mask(ids_within(ids, name, count), count, False)
