"""What every model can do."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fastrec.engine.search import Ranked
from fastrec.implicit import _archive
from fastrec.implicit._types import Callback, File, Ids, IdSet, Sparse


class ModelFitError(ValueError):
    """Fitting could not give finite factors."""


class RecommenderBase(ABC):
    """Users and items are numbered by the rows and columns of the matrix given to `fit`.

    Queries take one id or a list, and return `(ids, scores)`, best first. For one id these are 1-D
    and may be shorter than N. For a list they have a row for each id, and a short row is padded
    with the id −1 and the lowest finite float32.
    """

    @abstractmethod
    def fit(
        self, user_items: Sparse, show_progress: bool = True, callback: Callback | None = None
    ) -> None:
        """Learn from what the users like.

        Parameters
        ----------
        user_items : sparse matrix
            Users × items, best in CSR format. It is left unchanged.
        show_progress : bool
            Whether to show a progress bar, in a terminal or a notebook.
        callback : callable, optional
            A factor model calls it after each iteration. Item-item models take none.

        Examples
        --------
        >>> from scipy.sparse import csr_matrix
        >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
        >>> from fastrec.implicit.nearest_neighbours import CosineRecommender
        >>> model = CosineRecommender()
        >>> model.fit(likes)
        >>> model.similarity.shape
        (3, 3)
        """

    @abstractmethod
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
        """The N best items for each user.

        Parameters
        ----------
        userid : int or array of int
            One user or several.
        user_items : csr_matrix
            The items that these users like, with one row for each id, as in `matrix[userid]`.
        N : int
            The most items to return for a user.
        filter_already_liked_items : bool
            Whether to leave out the items in `user_items`.
        filter_items : array of int, optional
            More items to leave out.
        recalculate_user : bool
            Whether `user_items` replaces what the model knows of the user, as a new user needs.
        items : array of int, optional
            The only items to rank; the liked ones among them come last. Give either this or
            `filter_items`.

        Returns
        -------
        ids, scores : ndarray
            Best first, with a row for each id if several were given.

        Examples
        --------
        >>> from scipy.sparse import csr_matrix
        >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
        >>> from fastrec.implicit.nearest_neighbours import CosineRecommender
        >>> model = CosineRecommender()
        >>> model.fit(likes)
        >>> ids, scores = model.recommend(2, likes[2], N=1)
        >>> ids.tolist()
        [1]
        """

    @abstractmethod
    def similar_users(
        self,
        userid: Ids,
        N: int = 10,
        filter_users: IdSet | None = None,
        users: IdSet | None = None,
    ) -> Ranked:
        """The N users most like each user, by the cosine of their factors.

        Parameters
        ----------
        userid : int or array of int
            One user or several.
        N : int
            The most users to return for each. A user counts as like itself.
        filter_users : array of int, optional
            Users to leave out.
        users : array of int, optional
            The only users to rank. Give either this or `filter_users`.

        Returns
        -------
        ids, scores : ndarray
            Best first, with a row for each id if several were given.

        Examples
        --------
        >>> from scipy.sparse import csr_matrix
        >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
        >>> from fastrec.implicit.als import AlternatingLeastSquares
        >>> model = AlternatingLeastSquares(factors=3, random_state=0)
        >>> model.fit(likes)
        >>> model.similar_users(0, N=1, filter_users=[0])[0].tolist()
        [1]
        """

    @abstractmethod
    def similar_items(
        self,
        itemid: Ids,
        N: int = 10,
        recalculate_item: bool = False,
        item_users: Sparse | None = None,
        filter_items: IdSet | None = None,
        items: IdSet | None = None,
    ) -> Ranked:
        """The N items most like each item.

        Parameters
        ----------
        itemid : int or array of int
            One item or several.
        N : int
            The most items to return for each. An item counts as like itself.
        recalculate_item : bool
            Whether `item_users` replaces what the model knows of the item. Only ALS can do this.
        item_users : csr_matrix, optional
            The users who like these items, with one row for each id.
        filter_items : array of int, optional
            Items to leave out.
        items : array of int, optional
            The only items to rank. Give either this or `filter_items`.

        Returns
        -------
        ids, scores : ndarray
            Best first, with a row for each id if several were given.

        Examples
        --------
        >>> from scipy.sparse import csr_matrix
        >>> likes = csr_matrix([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
        >>> from fastrec.implicit.nearest_neighbours import CosineRecommender
        >>> model = CosineRecommender()
        >>> model.fit(likes)
        >>> ids, scores = model.similar_items(0, N=2)
        >>> ids.tolist(), scores.round(2).tolist()
        ([0, 1], [1.0, 0.82])
        """

    @abstractmethod
    def save(self, file: File) -> None:
        """Write the model as an `.npz` file, which `load` reads, here or in `implicit`.

        Parameters
        ----------
        file : path or binary file
            A path gains the suffix `.npz` if it lacks it.
        """

    @classmethod
    def load(cls, fileobj_or_path: File) -> Self:
        """Read a model that `save` wrote, here or in `implicit`.

        Parameters
        ----------
        fileobj_or_path : path or binary file
            A path gains the suffix `.npz` if it lacks it.

        Returns
        -------
        RecommenderBase
            A model of this class.

        Examples
        --------
        >>> import io
        >>> from fastrec.implicit.nearest_neighbours import CosineRecommender
        >>> file = io.BytesIO()
        >>> CosineRecommender(K=5).save(file)
        >>> CosineRecommender.load(io.BytesIO(file.getvalue())).K
        5
        """
        model, fields = cls(), _archive.read(fileobj_or_path)
        try:
            model._restore(fields)
        except (TypeError, ValueError) as error:
            raise ValueError(f"cannot load this file as {cls.__name__}: {error}") from None
        return model

    def _restore(self, fields: dict[str, Any]) -> None:
        """Take a file's fields, and raise if they would make a later call fail."""
        for name in fields:
            if name.startswith(("_", "fit_callback")) or callable(getattr(self, name, None)):
                raise ValueError(f"a model has no saved field {name!r:.60}")
        vars(self).update(fields)

    def rank_items(
        self,
        userid: Ids,
        user_items: Sparse,
        selected_items: Sequence[int] | np.ndarray,
        recalculate_user: bool = False,
    ) -> Ranked:
        """Deprecated: use `recommend` with `items`."""
        warnings.warn("use recommend(items=...), not rank_items", DeprecationWarning, stacklevel=2)
        return self.recommend(
            userid, user_items, len(selected_items), False, None, recalculate_user, selected_items
        )
