"""`BasketRanker` on the shared base class."""

from dataclasses import dataclass, replace
from typing import ClassVar

from fastrec.models.base import Model, Scorer
from fastrec.models.catalogue import Catalogue
from fastrec.models.ranker.customers import CustomerMemory
from fastrec.models.ranker.explanation import Explanation, explain
from fastrec.models.ranker.product_page import ProductPage
from fastrec.models.ranker.products import ProductFacts
from fastrec.models.ranker.scorer import RankerScorer
from fastrec.models.ranker.state import RankerState
from fastrec.models.ranker.statistics import Statistics, link_tables
from fastrec.models.ranker.tables import TOGETHER
from fastrec.models.ranker.training import learn
from fastrec.models.related import Evidence, ProductLists, by_rows
from fastrec.models.visits import Visits
from fastrec.options import check_number
from fastrec.serving.request import Id, Items, Request

_ITEM_NS, _TWO_STAGE_QUERY_NS = 15, 50_000  # rough costs, which size a batch's chunks


@dataclass(eq=False, repr=False)
class BasketRanker(Model[RankerState]):
    """The recommended model: small networks over signals that it counts in the baskets.

    The signals say what sells now, what the customer buys again, and what goes with the cart and
    with their history. One network ranks for a cart, and another for a customer without one. Both
    learn to predict later baskets from signals counted on earlier ones, which are then counted on
    everything. A guest with an empty cart gets what sells now.

    Parameters
    ----------
    long_tail : float, default 0
        How far to favour items that sell less, from 0 to 2. A score is a log of relative odds,
        less `long_tail` × the log of the item's share of sales. It can be changed on a fitted
        model. In a large catalogue, stay at about 0.5 or less.
    threads, seed
        As for every model: see `~fastrec.models.base.Model`.

    Notes
    -----
    Times, customers and a product table are all optional. Above 4,096 items, a network ranks a
    shortlist of a few hundred.

    Examples
    --------
    >>> import fastrec as fr
    >>> orders = [["pasta", "pesto"], ["milk", "oats"], ["milk", "tea"]] * 50
    >>> model = fr.BasketRanker().fit(fr.read(orders))
    >>> model.recommend(["pasta"], n=1).items
    ['pesto']

    Items that are new to a customer, as for an e-mail:

    >>> model = fr.BasketRanker().fit(fr.datasets.synthetic(200, 100, 5000))
    >>> len(model.recommend(customer=model.customers[0], n=5, repeats="exclude"))
    5
    """

    long_tail: float = 0.0

    _serving_settings: ClassVar[frozenset[str]] = Model._serving_settings | {"long_tail"}
    _scores_unsold: ClassVar[bool] = True
    _scores_log_odds: ClassVar[bool] = True

    @property
    def _item_cost(self) -> float:  # type: ignore[override]
        catalogue, learned, *_ = self._state
        is_large = learned.for_carts.first_stage is not None
        return _TWO_STAGE_QUERY_NS / len(catalogue.popularity) if is_large else _ITEM_NS

    @property
    def _scores_empty_queries(self) -> bool:  # type: ignore[override]
        return self._state.learned.for_guests is not None

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("long_tail", self.long_tail, 0, 2)

    def _learn(self, visits: Visits) -> RankerState:
        products = ProductFacts.of(visits)
        rankers = learn(visits, products, self.seed)
        statistics = Statistics.of(visits, products, link_tables(visits, products, self.seed))
        return RankerState(statistics, *rankers)

    def _describe(self, learned: RankerState, visits: Visits) -> RankerState:
        customers = CustomerMemory.of(visits, learned.statistics.today)
        return replace(learned, statistics=replace(learned.statistics, customers=customers))

    def _scorer(self, learned: RankerState, catalogue: Catalogue) -> Scorer:
        return RankerScorer(learned, catalogue.history, self.threads)

    def _for_request(self, scorer: Scorer, request: Request) -> Scorer:
        assert isinstance(scorer, RankerScorer)
        boost = None if request.boost is None else self._bonus(request.boost)
        return scorer.adjusted(self.long_tail, boost) if self.long_tail or boost else scorer

    def _lists(self, learned: RankerState, scorer: Scorer, evidence: Evidence) -> ProductLists:
        together = learned.statistics.tables[TOGETHER].matrix
        page = ProductPage(evidence, together)
        if evidence.catalogue.baskets is None:
            return ProductLists(page.alternatives, evidence.beyond_chance(by_rows(together)))
        return ProductLists(page.alternatives, page.complements)

    def explain(self, basket: Items, customer: Id, item: Id) -> Explanation:
        """Why `item` gets its score for this basket and customer.

        Parameters
        ----------
        basket : list of ids
            The cart, which may be empty.
        customer : id or None
            None for a guest.
        item : id
            An item that the model knows, and that is not in the cart.

        Returns
        -------
        Explanation
            The `score`, and `reasons` that add up to it from a `baseline`.

        Examples
        --------
        >>> import fastrec as fr
        >>> orders = [["pasta", "pesto"], ["milk", "oats"], ["milk", "tea"]] * 50
        >>> model = fr.BasketRanker().fit(fr.read(orders))
        >>> model.explain(["pasta"], None, "pesto").reasons[0].text
        "goes with 'pasta'"
        """
        catalogue, learned, scorer, _ = self._state
        query, _ = catalogue.queries([basket], [customer])
        if (code := catalogue.items.code(item)) < 0:
            raise ValueError(f"the model does not know the item {item!r}")
        if code in query.baskets.columns:
            raise ValueError(f"{item!r} is in the basket, so it is never offered: take it out")
        assert isinstance(scorer, RankerScorer)
        return explain(item, query, catalogue, learned, scorer.signals, self.long_tail)
