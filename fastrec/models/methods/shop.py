"""What a model tells of the shop's items, customers and stores."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fastrec.data.ids import StoredId
from fastrec.models.catalogue import Catalogue
from fastrec.serving.item_sets import ItemSet
from fastrec.serving.request import Items

if TYPE_CHECKING:
    import pandas as pd


class ShopMethods:
    @property
    def catalogue(self) -> Catalogue:
        raise NotImplementedError

    @property
    def items(self) -> np.ndarray:
        """The ids of the items that the model can offer, as a read-only array.

        They come most popular first, which is the order of the columns of `score`.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.Popularity().fit(fr.read([["jam", "tea"], ["tea"]])).items.tolist()
        ['tea', 'jam']
        """
        return self.catalogue.items.values

    @property
    def customers(self) -> np.ndarray:
        """The ids of the customers whose history the model has, as a read-only array.

        Examples
        --------
        >>> import fastrec as fr
        >>> orders = {"customer": ["ann", "ann", "bob"], "item": ["tea", "jam", "tea"]}
        >>> fr.Popularity().fit(fr.read(orders)).customers.tolist()
        ['ann', 'bob']
        """
        return self.catalogue.customers.values

    @property
    def products(self) -> pd.DataFrame:
        """A new frame of the products by item id, most popular first.

        Its columns are ``name``, the attributes and ``lines_sold``. An item that has no name is
        called by its id, with its kind, brand and size.

        Examples
        --------
        >>> import fastrec as fr
        >>> table = {"item": ["tea", "jam"], "price": [2.5, 6.0]}
        >>> model = fr.Popularity().fit(fr.read([["jam", "tea"], ["tea"]], products=table))
        >>> model.products.query("price < 5").index.tolist()
        ['tea']
        """
        return self.catalogue.products()

    @property
    def usual_stores(self) -> dict[StoredId, StoredId]:
        """A new dict from each customer to the store of most of their last ten visits.

        It lacks the customers whose orders name no store.

        Examples
        --------
        >>> import fastrec as fr
        >>> orders = {"customer": ["ann", "bob"], "item": ["tea", "jam"], "store": ["N", "S"]}
        >>> model = fr.Popularity().fit(fr.read(orders))
        >>> model.usual_stores
        {'ann': 'N', 'bob': 'S'}

        To offer each customer what is in stock there:

        >>> stock = {"N": ["jam"], "S": ["tea"]}
        >>> lists = {who: stock[store] for who, store in model.usual_stores.items()}
        >>> model.recommend_batch(candidates=lists)["item"].tolist()
        ['jam', 'tea']
        """
        stores = self.catalogue.stores
        known = stores.codes >= 0
        usual = stores.ids.values[stores.codes[known]]
        return dict(zip(self.customers[known].tolist(), usual.tolist(), strict=True))

    def item_set(self, ids: Items) -> ItemSet:
        """Look up a list of items once, to use it in many queries.

        Parameters
        ----------
        ids : iterable of ids
            The items, such as those in stock.

        Returns
        -------
        ItemSet
            It goes wherever a list of items goes. The ids that match nothing are in its
            ``unknown``, and are not repeated in each result.

        Examples
        --------
        >>> import fastrec as fr
        >>> model = fr.Popularity().fit(fr.read([["jam", "tea"], ["tea"]]))
        >>> stock = model.item_set(["jam", "caviar"])
        >>> model.recommend(candidates=stock).items, stock.unknown
        (['jam'], ['caviar'])
        """
        return ItemSet(ids, self.catalogue)
