"""What all basket models share: ids, filters, top-N, batches and saving."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import numpy as np

from fastrec._kernels import native
from fastrec.data.baskets import Baskets
from fastrec.data.ids import as_list
from fastrec.engine import ranking
from fastrec.engine.cluster import on_ray
from fastrec.engine.sparse import offsets_from
from fastrec.engine.threads import cut
from fastrec.models import storage
from fastrec.models.batches import Batch, listed, write_parquet
from fastrec.models.catalogue import Catalogue
from fastrec.models.history import merge_customers
from fastrec.models.queries import Queries
from fastrec.models.results import Recommendations
from fastrec.models.settings import Configurable
from fastrec.models.visits import Visits
from fastrec.options import check_whole
from fastrec.serving.request import Request

if TYPE_CHECKING:
    import pandas as pd

# What a model learns is a record (see records.py), or simply arrays and numbers by name.
Learned = dict[str, Any]
State = TypeVar("State")
Scorer = Callable[[Queries], native.Scores]

_MAX_N = 2**31 - 1
_PLAIN_REQUEST = Request()


class Fitted(NamedTuple, Generic[State]):
    catalogue: Catalogue
    learned: State
    scorer: Scorer
    similar: Scorer


@dataclass(eq=False, repr=False)
class Model(Configurable, Generic[State]):
    """A model defines `_learn` and `_scorer`, both on integer codes."""

    # Rough nanoseconds to score one item for one query, which sizes the chunks.
    _item_cost: ClassVar[float] = 0.4
    # Whether the item table's unsold items are among `items`, and so are scored.
    _scores_unsold: ClassVar[bool] = False
    # Whether the scorer answers a guest's empty cart. If not, popularity does.
    _scores_empty_queries: ClassVar[bool] = False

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

    def _similar(self, learned: State, scorer: Scorer) -> Scorer:
        """How `similar_items` scores a guest's cart of one item."""
        return scorer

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
        self._fitted = Fitted(catalogue, learned, scorer, self._similar(learned, scorer))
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

    def score(self, baskets: Iterable[Iterable[Any]], customers: Any = None) -> np.ndarray:
        """A queries × items array, for a list of lists of item ids. Nothing is filtered out."""
        queries, _ = self.catalogue.queries(as_list(baskets, "baskets"), customers)
        return ranking.all_scores(self.job(queries), self.threads)

    def recommend(
        self,
        basket: Iterable[Any] = (),
        customer: Any = None,
        n: int = 10,
        exclude: Any = None,
        candidates: Iterable[Any] | None = None,
        repeats: str = "allow",
        sold_within: float | None = None,
    ) -> Recommendations:
        """The best `n` items to offer, never one that is in the basket.

        `exclude` and `candidates` list items to leave out and to choose from. `repeats` is
        "allow", "exclude" (only items new to the customer) or "only". `sold_within` keeps to items
        sold in that many last days of the training data.
        """
        options = exclude, candidates, repeats, sold_within
        codes, scores, unknown = self._top((basket,), (customer,), n, *options)
        return Recommendations.of(self._state.catalogue, codes[0], scores[0], unknown)

    def recommend_batch(
        self,
        baskets: Iterable[Iterable[Any]] | None = None,
        customers: Iterable[Any] | None = None,
        n: int = 10,
        exclude: Any = None,
        candidates: Iterable[Any] | None = None,
        repeats: str = "allow",
        sold_within: float | None = None,
    ) -> pd.DataFrame:
        """`recommend` for many queries: a frame of `query, customer, rank, item, score[, name]`.

        Without `baskets` the carts are empty, and without `customers` either, all are served.
        `exclude` may also be a list for each query, or a mapping from customers to lists.
        """
        batch = self._batch(baskets, customers, exclude)
        return self._answer(batch, n, candidates, repeats, sold_within)

    def recommend_stream(
        self, baskets: Any = None, customers: Any = None, n: int = 10, **options: Any
    ) -> Iterator[pd.DataFrame]:
        """The frame of `recommend_batch` in pieces of bounded size."""
        return map(*self._in_pieces(baskets, customers, n, **options))

    def recommend_parquet(
        self,
        folder: str | PathLike[str],
        baskets: Any = None,
        customers: Any = None,
        n: int = 10,
        *,
        ray: str | None = None,
        **options: Any,
    ) -> int:
        """Write those pieces as the Parquet files of a new folder, and return the number of rows.

        `ray` spreads them over a cluster, and `labels=` replaces the numbers in `query`.
        """
        return write_parquet(folder, *self._in_pieces(baskets, customers, n, **options), ray)

    def similar_items(
        self,
        item: Any,
        n: int = 10,
        exclude: Iterable[Any] | None = None,
        candidates: Iterable[Any] | None = None,
        sold_within: float | None = None,
    ) -> Recommendations:
        """The items most like one item. The options are those of `recommend`."""
        catalogue = self.catalogue
        queries, unknown = catalogue.queries([[item]], None)
        if unknown:
            raise ValueError(f"the model does not know the item {item!r}")
        check_whole("n", n, 1, _MAX_N)
        job = ranking.Job(lambda *_: self._state.similar(queries), [0, 1], len(catalogue.items))
        filter = catalogue.filter(queries, None, exclude, candidates, sold_within=sold_within)
        codes, scores = ranking.top_n(job, n, filter)
        return Recommendations.of(catalogue, codes[0], scores[0], [])

    def with_history(self, baskets: Baskets, replace: bool = False) -> Self:
        """A copy that also knows the customers of `baskets`, without fitting again.

        With `replace`, these baskets become the whole history of a customer who is known already.
        Items that the model has never seen are skipped.
        """
        check_baskets("baskets", baskets)
        catalogue, learned, *_ = self._state
        labels = catalogue.items.codes(baskets.items)
        table, n_items = catalogue.item_table, len(catalogue.items)
        visits = Visits.of(baskets, labels, n_items, table, self.threads)
        described = self._describe(learned, visits)
        merged = merge_customers(
            catalogue, learned, baskets.customers, visits.history, described, replace
        )
        return type(self)(**self.get_params())._install(*merged)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `fastrec.load` reads. An earlier file survives a failure."""
        storage.save(path, self, self.catalogue, self._state.learned)

    def job(self, queries: Queries, request: Request = _PLAIN_REQUEST) -> ranking.Job:
        """Queries in the catalogue's codes, ready for `engine.ranking`."""
        catalogue, _, scorer, _ = self._state
        scorer, scores_all = self._for_request(scorer, request), self._scores_empty_queries
        count, width = len(queries.rows), len(catalogue.popularity)

        def part(start: int, stop: int) -> native.Scores:
            some = queries.part(start, stop)
            if scores_all or (count == 1 and (some.sizes.item() or some.customers.item() >= 0)):
                return scorer(some)
            cold = (some.sizes == 0) & (some.customers < 0)
            return native.Patched(scorer(some), cold.view(np.uint8), catalogue.popularity)

        if count == 1:
            return ranking.Job(part, [0, 1], width)
        per_query = 500 + width * self._item_cost
        together = 48 if count >= 384 else 6  # item vectors are read once for this many queries
        bounds = cut(offsets_from(queries.sizes), per_query, 30, 2_000_000, together)
        return ranking.Job(part, bounds, width)

    def _top(
        self, baskets: Any, customers: Any, n: int, *options: Any
    ) -> tuple[np.ndarray, np.ndarray, list[Any]]:
        if type(n) is not int or n < 1:
            check_whole("n", n, 1, _MAX_N)
        catalogue = self._state.catalogue
        queries, unknown = catalogue.queries(baskets, customers)
        filter = catalogue.filter(queries, customers, *options)
        return *ranking.top_n(self.job(queries), n, filter, self.threads), unknown

    def _batch(self, baskets: Any, customers: Any, exclude: Any, labels: Any = None) -> Batch:
        everyone = baskets is None and customers is None
        if everyone and not len(self.customers):
            raise ValueError("the model's orders named no customers: give the baskets to serve")
        return Batch.of(baskets, self.customers if everyone else customers, exclude, labels)

    def _answer(
        self,
        batch: Batch,
        n: int,
        candidates: Any = None,
        repeats: str = "allow",
        sold_within: float | None = None,
    ) -> pd.DataFrame:
        options = batch.exclude, candidates, repeats, sold_within
        return batch.frame(self.catalogue, *self._top(batch.baskets, batch.customers, n, *options))

    def _in_pieces(
        self, baskets: Any, customers: Any, n: int, exclude: Any = None, **options: Any
    ) -> tuple[Callable[[Batch], pd.DataFrame], Iterator[Batch]]:
        check_whole("n", n, 1, _MAX_N)
        batch = self._batch(baskets, customers, exclude, options.pop("labels", None))
        options["candidates"] = listed("candidates", options.get("candidates"))
        return partial(self._answer, n=n, **options), batch.pieces(min(n, len(self.items)))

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
