"""`BasketRanker` on the shared base class."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from fastrec._kernels import native
from fastrec.engine.ranking import all_scores
from fastrec.models.base import Learned, Model, Scorer
from fastrec.models.catalogue import Catalogue
from fastrec.models.queries import Queries
from fastrec.models.ranker.customers import last_visits
from fastrec.models.ranker.explanation import Explanation, Facts, Reason, share_out
from fastrec.models.ranker.signals import Signals, Weights, count
from fastrec.models.ranker.training import learn_weights
from fastrec.models.visits import Visits
from fastrec.options import check_number
from fastrec.serving.request import Request


@dataclass
class _Scorer:
    signals: Signals
    weights: Weights
    long_tail: float = 0

    def __call__(self, queries: Queries) -> native.Network:
        return self.signals.network(queries, self.weights, self.long_tail)


@dataclass(eq=False, repr=False)
class BasketRanker(Model):
    """A small network over counted signals: what sells now, what the customer buys again, and
    what goes with the cart and with their history.

    It learns to predict later baskets from signals counted on earlier ones, and then counts them
    on everything. A score is a log of relative odds, less `long_tail` × the log of the item's share
    of sales. `long_tail` can be changed on a fitted model.
    """

    long_tail: float = 0.0

    _serving_settings: ClassVar[frozenset[str]] = Model._serving_settings | {"long_tail"}
    _item_cost: ClassVar[float] = 10

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("long_tail", self.long_tail, 0, 2)

    def _learn(self, visits: Visits) -> Learned:
        return learn_weights(visits, self.seed)._asdict() | count(visits, self.seed)

    def _describe(self, learned: Learned, visits: Visits) -> Learned:
        return last_visits(visits, learned["today"])

    def _scorer(self, learned: Learned, catalogue: Catalogue) -> Scorer:
        signals = Signals(learned, catalogue.history, self.threads)
        return _Scorer(signals, Weights(learned["units"], learned["output"]))

    def _similar(self, learned: Learned, scorer: Scorer) -> Scorer:
        table = native.Table(learned["together"])
        return lambda queries: native.Sums(queries.carts(), table)

    def _for_request(self, scorer: Scorer, request: Request) -> _Scorer:
        assert isinstance(scorer, _Scorer)
        return _Scorer(scorer.signals, scorer.weights, self.long_tail)

    def explain(self, basket: Iterable[Any], customer: Any, item: Any) -> Explanation:
        """Why `item` gets its score for this basket and customer (None for a guest)."""
        catalogue, learned, *_ = self._state
        query, _ = catalogue.queries([basket], [customer])
        if (code := catalogue.items.code(item)) < 0:
            raise ValueError(f"the model does not know the item {item!r}")
        if code in query.baskets.columns:
            raise ValueError(f"{item!r} is in the basket, so it is never offered: take it out")
        scorer = self._for_request(self._state.scorer, Request())
        score = float(all_scores(self.job(query), 1)[0, code])
        if query.sizes[0] or query.customers[0] >= 0:
            items = learned["items"]
            parts = share_out(scorer.weights, scorer(query).signals(0, code), items)
            parts["long tail"] = self.long_tail * float(items[0].mean() - items[0, code])
        else:
            parts = {"popularity": score}
        facts = Facts(catalogue, learned, query, code)
        reasons = [Reason(name, facts.text(name), part) for name, part in parts.items() if part]
        reasons.sort(key=lambda reason: -reason.contribution)
        return Explanation(item, score, score - sum(parts.values()), reasons)
