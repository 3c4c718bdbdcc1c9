"""What every model can do."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

from fastrec.engine.search import Ranked
from fastrec.implicit import _archive


class ModelFitError(ValueError):
    """Fitting could not give finite factors."""


class RecommenderBase(ABC):
    """Users and items are numbered by the rows and columns of the matrix given to `fit`.

    Queries take one id or a list, and return `(ids, scores)`, best first. For one id these are 1-D
    and may be shorter than N. For a list they have a row for each id, and a short row is padded
    with the id −1 and the lowest finite float32.
    """

    @abstractmethod
    def fit(self, user_items: Any, show_progress: bool = True, callback: Any = None) -> None:
        """Learn from a users × items sparse matrix, which is left unchanged."""

    @abstractmethod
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
        """The N best items for each user.

        `user_items` is CSR, with one row for each id in `userid`. Its entries are the liked items,
        which are left out by default, and with `recalculate_user` they replace what the model knows
        of the user. Either `filter_items` names more items to leave out, or `items` names the only
        ones to rank, in which case the liked ones among them come last.
        """

    @abstractmethod
    def similar_users(
        self, userid: Any, N: int = 10, filter_users: Any = None, users: Any = None
    ) -> Ranked:
        """The N users most like each user, not in `filter_users` or else only from `users`."""

    @abstractmethod
    def similar_items(
        self,
        itemid: Any,
        N: int = 10,
        recalculate_item: bool = False,
        item_users: Any = None,
        filter_items: Any = None,
        items: Any = None,
    ) -> Ranked:
        """The N items most like each item, not in `filter_items` or else only from `items`.

        With `recalculate_item`, each item is described by its row of `item_users`.
        """

    @abstractmethod
    def save(self, file: Any) -> None:
        """Write an `.npz` file to a path or an open file. A path gains that suffix if needed."""

    @classmethod
    def load(cls, fileobj_or_path: Any) -> Self:
        """Read a model that `save` wrote, here or in `implicit`."""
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
        self, userid: Any, user_items: Any, selected_items: Any, recalculate_user: bool = False
    ) -> Ranked:
        """Deprecated: use `recommend` with `items`."""
        warnings.warn("use recommend(items=...), not rank_items", DeprecationWarning, stacklevel=2)
        return self.recommend(
            userid, user_items, len(selected_items), False, None, recalculate_user, selected_items
        )
