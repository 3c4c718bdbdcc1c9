"""A model and its stock lists, and the answers that they give."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass, field
from itertools import compress, islice
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import msgspec
import numpy as np

from fastrec.data.ids import Id
from fastrec.data.items import TextAttribute
from fastrec.options import OptionError
from fastrec.serving.http import messages
from fastrec.serving.http.messages import CartQuery, ItemQuery, Offers, Reason, RefusalError
from fastrec.serving.http.parsing import rules_in_pairs
from fastrec.serving.http.stock import Stock
from fastrec.serving.reasons import reasons_for
from fastrec.serving.request import Items
from fastrec.serving.results import Recommendations

if TYPE_CHECKING:
    from fastrec.models.base import Model
    from fastrec.models.ranker import BasketRanker

_QUICK_LIST = 100
_REMEMBERED_RULES = 32  # fewer than the model's own cache holds
_EXAMPLE_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)


class SavedModel(NamedTuple):
    """A model, with its file's time and size."""

    model: Model
    written: float
    size: int


@dataclass(eq=False)
class Shop:
    """A worker has one for life, so a request sees one model and one stock throughout."""

    saved: SavedModel
    stock: dict[str, Stock]
    _prepared_rules: set[bytes] = field(default_factory=set)

    def warm_up(self) -> None:
        """Work out now what the first requests would wait for, and each worker would repeat."""
        model = self.saved.model
        item, customer = model.items.item(0), next(iter(model.customers[:1].tolist()), None)
        model.recommend([item], customer)
        model.similar_items(item)
        model.bought_with(item)
        for stock in self.stock.values():
            stock.of_customer(customer)
            for items in stock.lists:
                model.recommend([item], candidates=items)

    def is_quick(self, query: CartQuery) -> bool:
        """A rule's first use goes through the catalogue, as does a search for a misspelt value."""
        if query.n > _QUICK_LIST or query.explain:
            return False
        return (rules := _rules_of(query)) is None or rules in self._prepared_rules

    def remember(self, query: CartQuery) -> None:
        """Note that this query has been answered, so that the model has its rules ready."""
        if (rules := _rules_of(query)) is not None and rules not in self._prepared_rules:
            if len(self._prepared_rules) >= _REMEMBERED_RULES:
                self._prepared_rules.clear()
            self._prepared_rules.add(rules)

    def recommend(self, query: CartQuery) -> Offers:
        if query.explain:
            self._check_explainable(query)
        top = self.saved.model.recommend(
            query.basket,
            query.customer,
            query.n,
            query.exclude,
            query.candidates if query.stock is None else self._in_stock(query, query.customer),
            query.repeats,
            query.sold_within,
            where=query.where,
            where_not=query.where_not,
            max_per=query.max_per,
            boost=query.boost,
        )
        return _offers(top, self._reasons(query, top) if query.explain else None)

    def similar(self, query: ItemQuery) -> Offers:
        return _offers(self.saved.model.similar_items(query.item, **self._item_options(query)))

    def bought_with(self, query: ItemQuery) -> Offers:
        return _offers(self.saved.model.bought_with(query.item, **self._item_options(query)))

    def products(self, query: messages.ProductQuery) -> messages.Products:
        """An exact id, then the best sellers in whose name or id each of the words starts one."""
        catalogue = self.saved.model.catalogue
        ids, names = catalogue.items.values, catalogue.names
        starts = "".join(rf"(?=.*(?<![a-z]){re.escape(word)})" for word in query.q.split())
        matches = re.compile(starts, re.IGNORECASE | re.DOTALL).match
        texts = map(str, ids) if names is None else map("{} {}".format, names, ids)
        found = islice((code for code, text in enumerate(texts) if matches(text)), query.n)
        in_order = dict.fromkeys([catalogue.items.code(query.q), *found])
        codes = [code for code in in_order if code >= 0][: query.n]
        return messages.Products(
            ids[codes].tolist(),
            None if names is None else names[codes].tolist(),
            catalogue.popularity[codes].astype(int).tolist(),
        )

    def customers(self, query: messages.CustomerQuery) -> messages.Customers:
        """The one who is asked for, or else always the same few, from light buyers to heavy."""
        catalogue = self.saved.model.catalogue
        bought, codes = catalogue.history.lengths, []
        if query.customer is not None:
            codes = [code] if (code := catalogue.customers.code(query.customer)) >= 0 else []
        elif len(bought):
            places = np.unique(np.multiply(_EXAMPLE_QUANTILES, len(bought)).astype(int))
            codes = np.argsort(bought, kind="stable")[places].tolist()
        ids = catalogue.customers.values
        return messages.Customers(ids[codes].tolist(), bought[codes].tolist())

    def facts(self) -> messages.ModelFacts:
        model, written, size = self.saved
        attributes = model.catalogue.item_table.attributes
        return messages.ModelFacts(
            kind=type(model).__name__,
            age_seconds=round(time.time() - written, 1),
            bytes=size,
            items=len(model.items),
            customers=len(model.customers),
            explains=hasattr(model, "explain"),
            attributes=[k for k, v in attributes.items() if isinstance(v, TextAttribute)],
            stock=[*self.stock],
        )

    def _item_options(self, query: ItemQuery) -> dict[str, Any]:
        if query.item not in self.saved.model.catalogue.items:
            raise RefusalError(404, "item", f"item {query.item!r:.60} is unknown to the model")
        rules = rules_in_pairs(where=query.where, where_not=query.where_not, max_per=query.max_per)
        return {
            "n": query.n,
            "exclude": query.exclude,
            "candidates": query.candidates if query.stock is None else self._in_stock(query, None),
            "sold_within": query.sold_within,
            "where": rules.where,
            "where_not": rules.where_not,
            "max_per": rules.max_per,
        }

    def _in_stock(self, query: CartQuery | ItemQuery, customer: Id) -> Items:
        """The stock list, or those of the query's candidates that are in it."""
        if query.stock not in self.stock:
            choices = ", ".join(map(repr, self.stock)) or "none"
            raise OptionError("stock", f"is {query.stock!r:.60}, but the lists are: {choices}")
        stocked = self.stock[query.stock].of_customer(customer)
        if query.candidates is None:
            return stocked
        catalogue = self.saved.model.catalogue
        codes = catalogue.items.codes(query.candidates)
        # Unknown ids stay, so that the answer names them.
        keep = (codes < 0) | (stocked.coded(catalogue).only_these[codes] > 0)
        return [*compress(query.candidates, keep.tolist())]

    def _check_explainable(self, query: CartQuery) -> None:
        if not hasattr(model := self.saved.model, "explain"):
            raise OptionError("explain", f"needs a BasketRanker, not {type(model).__name__}")
        if query.n > messages.EXPLAINED_ITEMS:
            raise OptionError("n", f"may be at most {messages.EXPLAINED_ITEMS} with explain")

    def _reasons(self, query: CartQuery, top: Recommendations) -> list[list[Reason]]:
        model = cast("BasketRanker", self.saved.model)
        reasons = reasons_for(model, query.basket or [], query.customer, top.items, query.boost)
        return [[Reason(*reason) for reason in each] for each in reasons]


def _offers(top: Recommendations, reasons: list[list[Reason]] | None = None) -> Offers:
    unknown = cast("list[int | float | str]", top.unknown)  # they came in as JSON
    return Offers(top.items, top.scores.tolist(), top.names, unknown, reasons)


def _rules_of(query: CartQuery) -> bytes | None:
    boost = query.boost
    if query.where or query.where_not or query.max_per or boost is not None:
        rules = query.where, query.where_not, query.max_per, boost, query.sold_within, query.stock
        return msgspec.json.encode(rules)
    return None
