"""Asking a model for the two lists of a product page."""

from collections.abc import Mapping

import numpy as np

from fastrec.data.ids import Id
from fastrec.models.methods.shop import ShopMethods
from fastrec.models.related import ProductLists, Related, as_job
from fastrec.serving.answers import answer
from fastrec.serving.request import Conditions, Items, Request
from fastrec.serving.results import Recommendations


class ProductPageMethods(ShopMethods):
    @property
    def _product_lists(self) -> ProductLists:
        raise NotImplementedError

    def similar_items(
        self,
        item: Id,
        n: int = 10,
        exclude: Items | None = None,
        candidates: Items | None = None,
        sold_within: float | None = None,
        *,
        where: Conditions | None = None,
        where_not: Conditions | None = None,
        max_per: Mapping[str, int] | None = None,
    ) -> Recommendations:
        """Find the items most like one item: what to offer instead of it.

        Parameters
        ----------
        item : id
            The item on the page. One that the model does not know is an error.
        exclude, candidates : iterable of ids, optional
            Items to leave out, and the only items that may be offered.
        n, sold_within, where, where_not, max_per
            As in `recommend`.

        Returns
        -------
        Recommendations
            An item for which there is no evidence is left out, so the list may be short.

        Examples
        --------
        >>> import fastrec as fr
        >>> baskets = fr.datasets.synthetic(customers=100, items=40, lines=3000)
        >>> top = fr.ItemCF().fit(baskets).similar_items(7, n=3)
        >>> len(top), 7 in top.items
        (3, False)
        """
        request = Request(
            [[item]], None, n, exclude, candidates, "allow", sold_within, where, where_not, max_per
        )
        return self._product_list(self._product_lists.similar, item, request)

    def bought_with(
        self,
        item: Id,
        n: int = 10,
        exclude: Items | None = None,
        candidates: Items | None = None,
        sold_within: float | None = None,
        *,
        where: Conditions | None = None,
        where_not: Conditions | None = None,
        max_per: Mapping[str, int] | None = None,
    ) -> Recommendations:
        """Find the items that go with one item: those that share its baskets, beyond chance.

        Parameters
        ----------
        item, n, exclude, candidates, sold_within, where, where_not, max_per
            As in `similar_items`.

        Returns
        -------
        Recommendations
            An item for which there is no evidence is left out, so the list may be short.

        Examples
        --------
        >>> import fastrec as fr
        >>> baskets = fr.read([["pasta", "pesto"], ["tea", "milk"]] * 5)
        >>> fr.BoughtTogether().fit(baskets).bought_with("pasta").items
        ['pesto']
        """
        request = Request(
            [[item]], None, n, exclude, candidates, "allow", sold_within, where, where_not, max_per
        )
        return self._product_list(self._product_lists.bought_with, item, request)

    def _product_list(self, related: Related, item: Id, request: Request) -> Recommendations:
        catalogue = self.catalogue
        if (code := catalogue.items.code(item)) < 0:
            raise ValueError(f"the model does not know the item {item!r}")
        top = answer(catalogue, request, lambda *_: as_job(related(code)))
        # Items without evidence rank last under every rule, so they have taken no other's place.
        kept = slice(np.count_nonzero(top.scores > 0))
        names = top.names and top.names[kept]
        return Recommendations(top.items[kept], top.scores[kept], names, top.unknown)
