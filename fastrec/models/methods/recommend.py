"""Asking a model what to offer, for one cart or for many."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Unpack

import numpy as np

from fastrec.data.ids import Id, as_list
from fastrec.engine import ranking
from fastrec.models.methods.shop import ShopMethods
from fastrec.models.queries import Queries
from fastrec.serving.answers import answer
from fastrec.serving.batches import QueryBatch
from fastrec.serving.request import (
    Bonus,
    Boost,
    CartItems,
    Conditions,
    ItemLists,
    Items,
    RecommendOptions,
    Request,
)
from fastrec.serving.results import Recommendations

if TYPE_CHECKING:
    import pandas as pd


class RecommendMethods(ShopMethods):
    threads: int | None

    def job(self, queries: Queries, request: Request) -> ranking.Job:
        raise NotImplementedError

    def _bonus(self, boost: Boost) -> Bonus:
        raise NotImplementedError

    def recommend(
        self,
        basket: Items | None = (),
        customer: Id = None,
        n: int = 10,
        exclude: ItemLists | None = None,
        candidates: ItemLists | None = None,
        repeats: str = "allow",
        sold_within: float | None = None,
        *,
        where: Conditions | None = None,
        where_not: Conditions | None = None,
        max_per: Mapping[str, int] | None = None,
        boost: Boost | None = None,
    ) -> Recommendations:
        """Find the best items to offer to one customer with one cart.

        An unknown customer is served from the cart alone, and an empty cart from the customer
        alone. With neither, the list is of best sellers: recent ones from `fastrec.BasketRanker`
        and `fastrec.Trending`.

        Parameters
        ----------
        basket : iterable of ids, default empty
            The items in the cart, which are never offered. Unknown ones are skipped.
        customer : id, optional
            Whose cart it is. None is a guest.
        n : int, default 10
            The length of the list. It is shorter if too few items qualify.
        exclude : iterable of ids, or mapping, optional
            Items to leave out: a list, an `item_set`, or a mapping from customers to either. In a
            mapping, the key None stands for guests.
        candidates : iterable of ids, or mapping, optional
            The only items that may be offered, in the same forms. A customer whom a mapping lacks
            is offered nothing.
        repeats : {"allow", "exclude", "only"}, default "allow"
            What to do with the items that the customer has bought before.
        sold_within : float, optional
            Offer only items that sold in this many last days of the training data.
        where, where_not : mapping, optional
            For attributes of `products`, a value or a list of values. An item must meet every
            condition of `where`, and none of `where_not`. None stands for a missing value.
        max_per : mapping of str to int, optional
            For attributes of `products`, the most items of the list that may share a value.
        boost : str or mapping, optional
            Multiplies the items' odds: by the numeric attribute of this name, or by a factor for
            each item of a mapping. Only `fastrec.BasketRanker` takes it.

        Returns
        -------
        Recommendations
            The items, best first, with their scores and names, and the ids that matched nothing.

        Examples
        --------
        >>> import fastrec as fr
        >>> baskets = fr.read([["pasta", "pesto"], ["pasta", "pesto", "wine"], ["milk", "pasta"]])
        >>> model = fr.BoughtTogether().fit(baskets)
        >>> top = model.recommend(["pesto", "caviar"], n=2)
        >>> top.items, top.unknown
        (['pasta', 'wine'], ['caviar'])
        >>> model.recommend(["pesto"], n=1, exclude=["pasta"]).items
        ['wine']
        """
        if boost is not None:
            boost = self._bonus(boost)
        request = Request(
            (basket,), (customer,), n, exclude, candidates, repeats, sold_within,
            where, where_not, max_per, boost,
        )  # fmt: skip
        return answer(self.catalogue, request, self.job)

    def recommend_batch(
        self,
        baskets: CartItems | None = None,
        customers: Iterable[Id] | None = None,
        n: int = 10,
        exclude: ItemLists | None = None,
        candidates: ItemLists | None = None,
        repeats: str = "allow",
        sold_within: float | None = None,
        *,
        where: Conditions | None = None,
        where_not: Conditions | None = None,
        max_per: Mapping[str, int] | None = None,
        boost: Boost | None = None,
    ) -> pd.DataFrame:
        """Recommend for many queries at once, on all the threads.

        With neither `baskets` nor `customers`, every known customer is served.

        Parameters
        ----------
        baskets : iterable of lists of ids, optional
            Each query's cart. By default the carts are empty.
        customers : iterable of ids, optional
            Each query's customer, or None for a guest. By default the carts are guests'.
        exclude, candidates : optional
            As in `recommend`, or a list for each query. A list that several customers share, such
            as a store's stock, is looked up once.
        n, repeats, sold_within, where, where_not, max_per, boost
            As in `recommend`.

        Returns
        -------
        pandas.DataFrame
            A row for each offer: ``query`` (from 0), ``customer``, ``rank`` (from 1), ``item``,
            ``score``, and ``name`` where names are known. Its ``attrs["unknown"]`` is like the
            ``unknown`` of `fastrec.Recommendations`.

        Examples
        --------
        >>> import fastrec as fr
        >>> orders = {"customer": ["ann", "ann", "bob"], "item": ["tea", "jam", "tea"]}
        >>> fr.Popularity().fit(fr.read(orders)).recommend_batch(repeats="exclude")
           query customer  rank item  score
        0      1      bob     1  jam    1.0
        """
        request = Request(
            baskets, customers, n, exclude, candidates, repeats, sold_within,
            where, where_not, max_per, boost,
        )  # fmt: skip
        return QueryBatch(self, request).frame()

    def recommend_stream(
        self,
        baskets: CartItems | None = None,
        customers: Iterable[Id] | None = None,
        n: int = 10,
        *,
        labels: Iterable[Id] | None = None,
        **options: Unpack[RecommendOptions],
    ) -> Iterator[pd.DataFrame]:
        """Give the frame of `recommend_batch` in pieces, so that it need not fit in memory.

        Parameters
        ----------
        baskets, customers, n
            As in `recommend_batch`.
        labels : iterable of ids, optional
            A label for each query, to replace its number in the column ``query``.
        **options
            The other options of `recommend_batch`.

        Returns
        -------
        iterator of pandas.DataFrame
            At least one frame. Each holds whole lists, up to about 500,000 rows.

        Examples
        --------
        >>> import fastrec as fr
        >>> baskets = fr.read([["pasta", "pesto"], ["pasta", "pesto", "wine"], ["milk", "pasta"]])
        >>> model = fr.BoughtTogether().fit(baskets)
        >>> for frame in model.recommend_stream([["milk"], ["wine"]], n=1, labels=["A", "B"]):
        ...     print(frame["query"].tolist(), frame["item"].tolist())
        ['A', 'B'] ['pasta', 'pesto']
        """
        return QueryBatch(self, Request(baskets, customers, n, **options), labels).frames()

    def recommend_parquet(
        self,
        folder: str | PathLike[str],
        baskets: CartItems | None = None,
        customers: Iterable[Id] | None = None,
        n: int = 10,
        *,
        ray: str | None = None,
        labels: Iterable[Id] | None = None,
        **options: Unpack[RecommendOptions],
    ) -> int:
        """Write the pieces of `recommend_stream` as the Parquet files of a new folder.

        Parameters
        ----------
        folder : str or path
            The folder to make. It appears only once it is complete.
        baskets, customers, n, labels, **options
            As in `recommend_stream`.
        ray : str, optional
            A Ray cluster to spread the pieces over: ``"host:port"`` or ``"local"``.

        Returns
        -------
        int
            The number of rows written.

        Examples
        --------
        >>> import fastrec as fr
        >>> import pandas as pd
        >>> orders = {"customer": ["ann", "ann", "bob"], "item": ["tea", "jam", "tea"]}
        >>> fr.Popularity().fit(fr.read(orders)).recommend_parquet("offers", n=1)
        2
        >>> pd.read_parquet("offers")["customer"].tolist()
        ['ann', 'bob']
        """
        batch = QueryBatch(self, Request(baskets, customers, n, **options), labels)
        return batch.write_folder(folder, ray)

    def score(self, baskets: CartItems, customers: Iterable[Id] | None = None) -> np.ndarray:
        """Score every item for each query. Nothing is left out, not even the cart's items.

        Parameters
        ----------
        baskets : iterable of lists of ids
            Each query's cart.
        customers : iterable of ids, optional
            Each query's customer, or None for a guest.

        Returns
        -------
        numpy.ndarray
            A row for each query, and a column for each of `items`.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.Popularity().fit(fr.read([["jam", "tea"], ["tea"]])).score([["jam"]]).tolist()
        [[2.0, 1.0]]
        """
        queries, _ = self.catalogue.queries(as_list(baskets, "baskets"), customers)
        return ranking.all_scores(self.job(queries, Request()), self.threads)
