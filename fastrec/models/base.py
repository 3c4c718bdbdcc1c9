"""What all basket models share: fitting, saving, and the ways to ask for recommendations."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar, Unpack, cast

import numpy as np

from fastrec._kernels import native
from fastrec.data.baskets import Baskets
from fastrec.data.ids import as_list
from fastrec.engine import ranking
from fastrec.engine.cluster import on_ray
from fastrec.models import storage
from fastrec.models.catalogue import Catalogue
from fastrec.models.history import merge_customers
from fastrec.models.queries import Queries
from fastrec.models.related import (
    Evidence,
    ProductLists,
    Related,
    as_job,
    by_cart_of_one,
    or_else,
)
from fastrec.models.settings import Configurable
from fastrec.models.visits import Visits
from fastrec.options import OptionError
from fastrec.serving.answers import answer, scoring_job
from fastrec.serving.batches import QueryBatch
from fastrec.serving.boosts import Bonus, bonus_of
from fastrec.serving.item_sets import ItemSet
from fastrec.serving.request import Boost, Carts, Conditions, Id, ItemLists, Items, Options, Request
from fastrec.serving.results import Recommendations

if TYPE_CHECKING:
    import pandas as pd

# What a model learns is a record (see records.py), or simply arrays and numbers by name.
Learned = dict[str, Any]
State = TypeVar("State")
Scorer = Callable[[Queries], native.Scores]

_PLAIN_REQUEST = Request()


class Fitted(NamedTuple, Generic[State]):
    catalogue: Catalogue
    learned: State
    scorer: Scorer
    lists: ProductLists


@dataclass(eq=False, repr=False)
class Model(Configurable, Generic[State]):
    """A model defines `_learn` and `_scorer`, both on integer codes."""

    # Rough nanoseconds to score one item for one query, which sizes the chunks.
    _item_cost: ClassVar[float] = 0.4
    # Whether the item table's unsold items are among `items`, and so are scored.
    _scores_unsold: ClassVar[bool] = False
    # Whether the scorer answers a guest's empty cart. If not, popularity does.
    _scores_empty_queries: ClassVar[bool] = False
    # Whether scores are logs of odds, so that the model takes `boost`.
    _scores_log_odds: ClassVar[bool] = False

    def _learn(self, visits: Visits) -> State:
        """All that is saved of the model. Loading checks a file against the return annotation."""
        return cast(State, {})

    def _scorer(self, learned: State, catalogue: Catalogue) -> Scorer:
        """How to score a chunk of queries. The result is shared between threads."""
        raise NotImplementedError

    def _for_request(self, scorer: Scorer, request: Request) -> Scorer:
        """The scorer under the present serving settings and one request's options.

        `scorer` is shared, so it is wrapped or copied, and never changed.
        """
        return scorer

    def _bonus(self, boost: Boost) -> Bonus:
        """What `boost` adds to each score, which `_for_request` must then do."""
        if not self._scores_log_odds:
            problem = "multiplies odds, which only BasketRanker's scores are"
            raise OptionError("boost", f"{problem}, and this model is {type(self).__name__}")
        return bonus_of(self.catalogue, boost)

    def _lists(self, learned: State, scorer: Scorer, evidence: Evidence) -> ProductLists:
        """How the two lists of a product page score. Making them must cost a fit nothing."""
        similar = self._similar(learned, scorer, evidence)
        if evidence.catalogue.baskets is None:
            return ProductLists(similar, self._without_baskets(learned, scorer, evidence))
        return ProductLists(similar, evidence.bought_with)

    def _similar(self, learned: State, scorer: Scorer, evidence: Evidence) -> Related:
        """How `similar_items` scores."""
        return by_cart_of_one(scorer, evidence.n_items)

    def _without_baskets(self, learned: State, scorer: Scorer, evidence: Evidence) -> Related:
        """How `bought_with` scores in a file that holds no baskets."""
        return or_else(evidence.bought_with, self._similar(learned, scorer, evidence))

    def _describe(self, learned: State, visits: Visits) -> State:
        """The state with rows for the customers of other visits, in place of its own.

        Of a dict, only the entries that have a row for each customer.
        """
        return cast(State, {}) if isinstance(learned, dict) else learned

    def _axis_lengths(self) -> dict[str, int]:
        """The lengths that the settings give to named axes of the state's arrays."""
        return {}

    def __post_init__(self) -> None:
        super().__post_init__()
        self._fitted: Fitted[State] | None = None

    def _forget(self) -> None:
        self._fitted = None

    def _install(self, catalogue: Catalogue, learned: State) -> Self:
        scorer = self._scorer(learned, catalogue)
        lists = self._lists(learned, scorer, Evidence(catalogue))
        self._fitted = Fitted(catalogue, learned, scorer, lists)
        return self

    @property
    def _state(self) -> Fitted[State]:
        if self._fitted is None:
            raise ValueError(f"this {type(self).__name__} is not fitted: call fit(baskets) first")
        return self._fitted

    @property
    def catalogue(self) -> Catalogue:
        """The items and customers that the model knows."""
        return self._state.catalogue

    @property
    def items(self) -> np.ndarray:
        """The items' ids in the order of `score`'s columns: most popular first."""
        return self.catalogue.items.values

    @property
    def customers(self) -> np.ndarray:
        """The ids of the customers whose history the model has."""
        return self.catalogue.customers.values

    @property
    def products(self) -> pd.DataFrame:
        """A new frame by item id, most popular first: `name`, the attributes and `lines_sold`.

        An item that has no name is called by its telling attributes.

            cheap = model.item_set(model.products.query("price < 5").index)
        """
        return self.catalogue.products()

    @property
    def usual_stores(self) -> dict[Any, Any]:
        """By customer, the store of most of their last ten visits, where the orders name stores.

        To offer each what is in stock there:

            stock = {"north": model.item_set(["milk", "jam"]), "south": model.item_set(["tea"])}
            lists = {who: stock.get(store, []) for who, store in model.usual_stores.items()}
            model.recommend_batch(candidates=lists)
        """
        stores = self.catalogue.stores
        known = stores.codes >= 0
        usual = stores.ids.values[stores.codes[known]]
        return dict(zip(self.customers[known].tolist(), usual.tolist(), strict=True))

    def fit(self, train: Baskets, *, ray: str | None = None) -> Self:
        """Learn from baskets. If this fails, the model stays as it was.

        `ray`, a cluster's "host:port" or "local", spreads ALS and top-k similarity over it.
        """
        self._check_settings()
        check_baskets("train", train)
        catalogue, visits = Catalogue.of(train, self.threads, self._scores_unsold)
        with on_ray(ray):
            learned = self._learn(visits)
        return self._install(catalogue, learned)

    def score(self, baskets: Carts, customers: Iterable[Id] | None = None) -> np.ndarray:
        """A queries × items array, for a list of lists of item ids. Nothing is filtered out."""
        queries, _ = self.catalogue.queries(as_list(baskets, "baskets"), customers)
        return ranking.all_scores(self.job(queries), self.threads)

    def item_set(self, ids: Items) -> ItemSet:
        """A list of item ids, looked up once, that goes wherever a list of items goes.

        The ids that match nothing are in its `unknown`, and are not repeated in each result.

            stock = model.item_set(["milk", "bread", "jam"])
            model.recommend(["milk"], candidates=stock)
        """
        return ItemSet(ids, self.catalogue)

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
        """The best `n` items to offer, never one that is in the basket.

        `exclude` and `candidates` list items to leave out and to choose from. Either may be a
        mapping from customers to lists, in which a missing customer has an empty list. `repeats` is
        "allow", "exclude" (only items new to the customer) or "only". `sold_within` keeps to items
        sold in that many last days of the training data.

        `where` and `where_not` map attributes of `products` to the values to keep to and to leave
        out, and `max_per` maps them to the most items of a list that may share a value. `boost`,
        for the ranker, multiplies the odds by a numeric attribute, or by a factor for some items.

            model.recommend(["milk"], "00123", n=3, repeats="exclude").items
            model.recommend(["milk"], where_not={"brand": "Own"}, max_per={"category": 2})
        """
        if boost is not None:
            boost = self._bonus(boost)
        request = Request(
            (basket,), (customer,), n, exclude, candidates, repeats, sold_within,
            where, where_not, max_per, boost,
        )  # fmt: skip
        return answer((self._fitted or self._state).catalogue, request, self.job)

    def recommend_batch(
        self,
        baskets: Carts | None = None,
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
        """`recommend` for many queries: a frame of `query, customer, rank, item, score[, name]`.

        Without `baskets` the carts are empty, and without `customers` either, all are served.
        `exclude` and `candidates` may also be a list for each query.
        """
        request = Request(
            baskets, customers, n, exclude, candidates, repeats, sold_within,
            where, where_not, max_per, boost,
        )  # fmt: skip
        return QueryBatch(self, request).frame()

    def recommend_stream(
        self,
        baskets: Carts | None = None,
        customers: Iterable[Id] | None = None,
        n: int = 10,
        *,
        labels: Iterable[Id] | None = None,
        **options: Unpack[Options],
    ) -> Iterator[pd.DataFrame]:
        """The frame of `recommend_batch` in pieces of bounded size.

        `labels` replace the numbers in `query`.
        """
        return QueryBatch(self, Request(baskets, customers, n, **options), labels).frames()

    def recommend_parquet(
        self,
        folder: str | PathLike[str],
        baskets: Carts | None = None,
        customers: Iterable[Id] | None = None,
        n: int = 10,
        *,
        ray: str | None = None,
        labels: Iterable[Id] | None = None,
        **options: Unpack[Options],
    ) -> int:
        """Write those pieces as the Parquet files of a new folder, and return the number of rows.

        `ray` spreads them over a cluster.
        """
        batch = QueryBatch(self, Request(baskets, customers, n, **options), labels)
        return batch.write_folder(folder, ray)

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
        """The `n` items most like one item: what to offer instead of it.

        The options are those of `recommend`. An item for which there is no evidence is left out,
        so the list may be short.

            model.similar_items("spaghetti", 5).items
        """
        request = Request(
            [[item]], None, n, exclude, candidates, "allow", sold_within, where, where_not, max_per
        )
        return self._product_list(self._state.lists.similar, item, request)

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
        """The `n` items that go with one item: those that share its baskets, beyond chance.

        The options are those of `recommend`. An item for which there is no evidence is left out,
        so the list may be short.

            model.bought_with("spaghetti", 5).items
        """
        request = Request(
            [[item]], None, n, exclude, candidates, "allow", sold_within, where, where_not, max_per
        )
        return self._product_list(self._state.lists.bought_with, item, request)

    def _product_list(self, related: Related, item: Id, request: Request) -> Recommendations:
        catalogue = self.catalogue
        if (code := catalogue.items.code(item)) < 0:
            raise ValueError(f"the model does not know the item {item!r}")
        top = answer(catalogue, request, lambda *_: as_job(related(code)))
        # Items without evidence rank last under every rule, so they have taken no other's place.
        kept = slice(np.count_nonzero(top.scores > 0))
        names = top.names and top.names[kept]
        return Recommendations(top.items[kept], top.scores[kept], names, top.unknown)

    def with_history(self, baskets: Baskets, replace: bool = False) -> Self:
        """A copy that also knows the customers of `baskets`, without fitting again.

        With `replace`, these baskets become the whole history of a customer who is known already.
        Items that the model has never seen are skipped.
        """
        check_baskets("baskets", baskets)
        catalogue, learned, *_ = self._state
        labels = catalogue.items.codes(baskets.item_ids)
        table, n_items = catalogue.item_table, len(catalogue.items)
        visits = Visits.of(baskets, labels, n_items, table, self.threads)
        described = self._describe(learned, visits)
        merged = merge_customers(catalogue, learned, baskets, visits.history, described, replace)
        return type(self)(**self.get_params())._install(*merged)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `fastrec.load` reads. An earlier file survives a failure."""
        storage.save(path, self, self.catalogue, self._state.learned)

    def job(self, queries: Queries, request: Request = _PLAIN_REQUEST) -> ranking.Job:
        """Queries in the catalogue's codes, ready for `engine.ranking`."""
        catalogue, _, scorer, _ = self._fitted or self._state
        scorer, popularity = self._for_request(scorer, request), catalogue.popularity
        fallback = None if self._scores_empty_queries else popularity
        if request.boost is not None:
            bonus = self._bonus(request.boost)
            fallback = None if fallback is None else fallback * np.exp(bonus.scores)
        return scoring_job(scorer, queries, len(popularity), self._item_cost, fallback)

    def __getstate__(self) -> tuple[dict[str, Any], tuple[Catalogue, State] | None]:
        return self.get_params(), self._fitted and self._fitted[:2]

    def __setstate__(self, state: tuple[dict[str, Any], tuple[Catalogue, Any] | None]) -> None:
        settings, fitted = state
        vars(self).update(settings, _fitted=None)
        if fitted and hasattr(fitted[0], "item_table"):
            self._install(*fitted)
        elif fitted:  # pickled in the time of format version 1
            storage.restore(1, self, vars(fitted[0]), fitted[1])


def check_baskets(name: str, baskets: Any) -> None:
    if not isinstance(baskets, Baskets):
        raise TypeError(f"{name} must be Baskets from fastrec.read, not {type(baskets).__name__}")
    if not len(baskets):
        raise ValueError(f"{name} holds no baskets")
