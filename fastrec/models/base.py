"""The base of all basket models: what each must define, and how it is fitted and saved.

A model defines `_learn` and `_scorer`, both on integer codes. The ways to ask it are in methods/.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import numpy as np

from fastrec._kernels import native
from fastrec.data.baskets import Baskets
from fastrec.engine import ranking
from fastrec.engine.cluster import on_ray
from fastrec.models import storage
from fastrec.models.catalogue import Catalogue
from fastrec.models.history import merge_customers
from fastrec.models.methods.product_page import ProductPageMethods
from fastrec.models.methods.recommend import RecommendMethods
from fastrec.models.queries import Queries
from fastrec.models.related import Evidence, ProductLists, Related, by_cart_of_one, or_else
from fastrec.models.settings import Configurable
from fastrec.models.visits import Visits
from fastrec.options import OptionError
from fastrec.serving.answers import scoring_job
from fastrec.serving.boosts import bonus_of
from fastrec.serving.request import Bonus, Boost, Request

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
class Model(Configurable, RecommendMethods, ProductPageMethods, Generic[State]):
    """The methods and settings that every basket model has.

    Make a model such as `fastrec.BasketRanker`, `fit` it, and ask it with `recommend`.

    Parameters
    ----------
    threads : int, optional
        The threads to use. By default there is one for each core that the process may use. It can
        be changed on a fitted model, and is not saved.
    seed : int, default 0
        The seed of everything random. On one machine a seed gives one model, whatever the number
        of threads.

    Notes
    -----
    Every model keeps these promises.

    - A list never holds an item of the basket, an excluded item, a duplicate or a filler. With too
      few candidates it is shorter.
    - Ties go to the earlier item in `items`. The top 5 is the start of the top 20, and a batch
      equals its queries asked one by one.
    - Every id is matched one way. ``100205``, ``100205.0``, ``"100205"`` and ``"100205.0"`` are one
      id. So is text with its accents composed or not, or with the apostrophe that guards it in a
      CSV file, and an email address in any letter case. ``"00123"`` and ``123`` are two ids.
    - Your data is never changed. A fitted model can be shared between threads, works after
      ``fork``, and can be pickled.
    - Bad input raises ValueError, TypeError or OSError, and training that diverges raises
      FloatingPointError. The message names the value.

    Training whose cost is quadratic in a basket's size uses a seeded sample of 256 items from a
    larger basket. Serving uses the whole basket.

    Examples
    --------
    >>> import fastrec as fr
    >>> baskets = fr.read([["pasta", "pesto"], ["pasta", "pesto", "wine"], ["milk", "pasta"]])
    >>> fr.BoughtTogether(threads=1).fit(baskets).recommend(["pesto"], n=2).items
    ['pasta', 'wine']
    """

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
        """What the model knows of the shop, on integer codes. It may change in any release.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.Popularity().fit(fr.read([["jam", "tea"], ["tea"]])).catalogue.items.code("jam")
        1
        """
        return (self._fitted or self._state).catalogue  # every query comes this way

    @property
    def _product_lists(self) -> ProductLists:
        return self._state.lists

    def fit(self, train: Baskets, *, ray: str | None = None) -> Self:
        """Learn from baskets. If this fails, the model stays as it was.

        Parameters
        ----------
        train : Baskets
            The purchases, from `fastrec.read`.
        ray : str, optional
            A Ray cluster's ``"host:port"``, or ``"local"``. ALS and the pruned similarities of a
            large catalogue are spread over it.

        Returns
        -------
        Model
            The model itself.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.Popularity().fit(fr.read([["jam", "tea"], ["tea"]]))
        Popularity()
        """
        self._check_settings()
        check_baskets("train", train)
        catalogue, visits = Catalogue.of(train, self.threads, self._scores_unsold)
        with on_ray(ray):
            learned = self._learn(visits)
        return self._install(catalogue, learned)

    def with_history(self, baskets: Baskets, replace: bool = False) -> Self:
        """Make a copy that also knows the customers of more baskets, without fitting again.

        Parameters
        ----------
        baskets : Baskets
            Their purchases. Items that the model has never seen are skipped, and a customer who
            bought nothing else is served as a guest.
        replace : bool, default False
            Let these baskets become the whole history of a customer who is known already. Without
            it, such a customer is an error.

        Returns
        -------
        Model
            The copy. This model is unchanged.

        Examples
        --------
        >>> import fastrec as fr
        >>> orders = {"customer": ["ann", "ann", "bob"], "item": ["tea", "jam", "tea"]}
        >>> model = fr.PersonalFrequency().fit(fr.read(orders))
        >>> newer = model.with_history(fr.read({"customer": ["cy"], "item": ["jam"]}))
        >>> newer.recommend(customer="cy", n=1).items
        ['jam']
        """
        check_baskets("baskets", baskets)
        catalogue, learned, *_ = self._state
        codes = catalogue.items.codes(baskets.item_ids)
        table, n_items = catalogue.item_table, len(catalogue.items)
        visits = Visits.of(baskets, codes, n_items, table, self.threads)
        described = self._describe(learned, visits)
        merged = merge_customers(catalogue, learned, baskets, visits.history, described, replace)
        return type(self)(**self.get_params())._install(*merged)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to one file, which `fastrec.load` reads.

        The file holds no pickle. It does hold the customers' ids and what they bought.

        Parameters
        ----------
        path : str or path
            Where to write. An earlier file there survives a failure.

        Examples
        --------
        >>> import fastrec as fr
        >>> fr.Popularity().fit(fr.read([["jam", "tea"], ["tea"]])).save("shop.fastrec")
        >>> fr.load("shop.fastrec").recommend().items
        ['tea', 'jam']
        """
        storage.save(path, self, self.catalogue, self._state.learned)

    def job(self, queries: Queries, request: Request = _PLAIN_REQUEST) -> ranking.Job:
        """Prepare coded queries for the engine. It may change in any release.

        Parameters
        ----------
        queries : Queries
            Carts and customers in the codes of `catalogue`.
        request : Request, optional
            The options of `recommend`, of which some change the scores.

        Returns
        -------
        Job
            What the functions of ``fastrec.engine.ranking`` take.

        Examples
        --------
        >>> import fastrec as fr
        >>> from fastrec.engine.ranking import all_scores
        >>> model = fr.Popularity().fit(fr.read([["jam", "tea"], ["tea"]]))
        >>> queries, unknown = model.catalogue.queries([["jam"]], None)
        >>> all_scores(model.job(queries), 1).tolist()
        [[2.0, 1.0]]
        """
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


def check_baskets(name: str, baskets: object) -> None:
    if not isinstance(baskets, Baskets):
        raise TypeError(f"{name} must be Baskets from fastrec.read, not {type(baskets).__name__}")
    if not len(baskets):
        raise ValueError(f"{name} holds no baskets")
