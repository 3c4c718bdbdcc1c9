"""What is asked of a model, in the shop's own ids."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np

from fastrec.data.ids import Id

Items = Iterable[Id]
CartItems = Iterable[Items | None]  # the items of each of several carts


@dataclass(frozen=True, eq=False)
class Bonus:
    """A boost once it is looked up: the log of each item's factor, and the ids that match none."""

    scores: np.ndarray
    unknown: list[Id]


@dataclass(frozen=True)
class SharedAndOwn:
    """Items that hold for every query, and more for some customers."""

    shared: list[Id]
    own: Mapping[Any, Items]

    def distinct_own(self) -> dict[int, Items]:
        """The customers' lists by their `id()`: one store's list serves many, and comes once."""
        return {id(items): items for items in self.own.values()}


# A mapping's keys are ids too, but `Mapping[Id, ...]` would refuse a `dict[str, ...]`.
# One list for all the queries, a list for each query, or a list for each customer.
ItemLists = Items | Iterable[Items | None] | Mapping[Any, Items] | SharedAndOwn
# For each of some attributes, one value or a list of them. None stands for a missing value.
Conditions = Mapping[str, object]
# A numeric attribute, or a factor for each of some items; or either, once it is looked up.
Boost = str | Mapping[Any, float] | Bonus


class Request(NamedTuple):
    """One query or many, with the options of `Model.recommend`.

    Without `baskets` the carts are empty, and without `customers` they are guests'.
    """

    baskets: CartItems | None = None
    customers: Iterable[Id] | None = None
    n: int = 10
    exclude: ItemLists | None = None
    candidates: ItemLists | None = None
    repeats: str = "allow"
    sold_within: float | None = None
    where: Conditions | None = None
    where_not: Conditions | None = None
    max_per: Mapping[str, int] | None = None
    boost: Boost | None = None


class RecommendOptions(TypedDict, total=False):
    """The options of a `Request`, as keyword arguments."""

    exclude: ItemLists | None
    candidates: ItemLists | None
    repeats: str
    sold_within: float | None
    where: Conditions | None
    where_not: Conditions | None
    max_per: Mapping[str, int] | None
    boost: Boost | None
