"""What is asked of a model, in the shop's own ids."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

Id = Hashable  # a whole number or text, in any of its spellings
Items = Iterable[Id]
# One list for all the queries, a list for each query, or a list for each customer.
ItemLists = Items | Iterable[Items | None] | Mapping[Any, Items]


class Request(NamedTuple):
    """One query or many. The options are those of `Model.recommend`.

    Without `baskets` the carts are empty, and without `customers` they are guests'.
    """

    baskets: Iterable[Items | None] | None = None
    customers: Iterable[Id] | None = None
    n: int = 10
    exclude: ItemLists | None = None
    candidates: ItemLists | None = None
    repeats: str = "allow"
    sold_within: float | None = None
