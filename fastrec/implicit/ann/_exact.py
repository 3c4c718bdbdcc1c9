"""What the three wrappers share: every query goes to the wrapped model's exact search."""

from typing import NoReturn

from fastrec.engine.search import Ranked
from fastrec.implicit._types import Callback, File, Ids, IdSet, Sparse
from fastrec.implicit.cpu.matrix_factorization_base import MatrixFactorizationBase
from fastrec.implicit.recommender_base import RecommenderBase

_NO_FILES = (
    "a wrapper has no file of its own, here or in implicit: save its .model, "
    "and wrap that again after loading it"
)


class AbsentIndex:
    """Stands where `implicit` keeps an index, so that a program may set `nprobe` and the like."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"fastrec.implicit searches exactly and builds no index, so there is no {name!r}: "
            "call the model's recommend or similar_items"
        )


class ExactSearch(RecommenderBase):
    """A factor model behind the interface of an approximate index."""

    def __init__(
        self,
        model: MatrixFactorizationBase,
        approximate_similar_items: bool,
        approximate_recommend: bool,
    ) -> None:
        self.model = model
        self.approximate_similar_items = approximate_similar_items
        self.approximate_recommend = approximate_recommend
        self.similar_items_index: AbsentIndex | None = None
        self.recommend_index: AbsentIndex | None = None

    def fit(
        self, Cui: Sparse, show_progress: bool = True, callback: Callback | None = None
    ) -> None:
        """Fit the wrapped model. One that was fitted before it was wrapped needs no second fit.

        Parameters
        ----------
        Cui : sparse matrix
            Users × items, as the wrapped model's `fit` takes it.
        show_progress, callback
            Passed to the wrapped model's `fit`.
        """
        self.model.fit(Cui, show_progress, callback)
        self.similar_items_index = AbsentIndex() if self.approximate_similar_items else None
        self.recommend_index = AbsentIndex() if self.approximate_recommend else None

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
        return self.model.recommend(
            userid, user_items, N, filter_already_liked_items, filter_items, recalculate_user, items
        )

    def similar_users(
        self,
        userid: Ids,
        N: int = 10,
        filter_users: IdSet | None = None,
        users: IdSet | None = None,
    ) -> Ranked:
        return self.model.similar_users(userid, N, filter_users, users)

    def similar_items(
        self,
        itemid: Ids,
        N: int = 10,
        recalculate_item: bool = False,
        item_users: Sparse | None = None,
        filter_items: IdSet | None = None,
        items: IdSet | None = None,
    ) -> Ranked:
        return self.model.similar_items(
            itemid, N, recalculate_item, item_users, filter_items, items
        )

    def save(self, file: File) -> NoReturn:
        """Refused, as in `implicit`. Pickle the wrapper, or save its `model`."""
        raise NotImplementedError(_NO_FILES)

    @classmethod
    def load(cls, file: File) -> NoReturn:
        """Refused, as in `implicit`. Load the model and wrap it again."""
        raise NotImplementedError(_NO_FILES)

    @property
    def max_norm(self) -> float | None:
        """The length of the longest item vector, once `fit` has set `recommend_index`."""
        return None if self.recommend_index is None else float(self.model.item_norms.max())
