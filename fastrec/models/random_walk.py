"""The basket-sensitive random walk of Li, Dias, Jarman, El-Deredy and Lisboa (2009)."""

from dataclasses import dataclass

from fastrec._kernels import native
from fastrec.engine.walk import SOLVERS, walk_matrix
from fastrec.models.base import Model, Scorer
from fastrec.models.catalogue import Catalogue
from fastrec.models.records import ItemsByItems
from fastrec.models.related import Evidence, Related, by_rows, or_else
from fastrec.models.visits import Visits
from fastrec.options import check_choice, check_number


@dataclass(frozen=True, eq=False)
class Walk:
    walk_matrix: ItemsByItems


@dataclass(eq=False, repr=False)
class RandomWalk(Model[Walk]):
    """The basket-sensitive random walk of Li, Dias, Jarman, El-Deredy and Lisboa (2009).

    The scores are ``e · W``, where e is 1 on the cart and ``W = (1 − d)(I − dP)⁻¹``. P steps from
    an item through its buyers to their other items. An empty cart starts from the customer's
    history instead.

    Parameters
    ----------
    alpha : float, default 0.7
        From 0 to 2: how much a step discounts a customer who buys a lot.
    damping : float, default 0.1
        d, from 0 to 0.99: the weight of each further step.
    solver : {"auto", "inverse", "iterative"}, default "auto"
        "inverse" inverts the matrix. "iterative" sums the series of P's powers, as "auto" does for
        a large catalogue.
    threads, seed
        As for every model: see `~fastrec.models.base.Model`.

    Examples
    --------
    >>> import fastrec as fr
    >>> baskets = fr.read([["pasta", "pesto"], ["pasta", "pesto", "wine"], ["milk", "pasta"]])
    >>> fr.RandomWalk().fit(baskets).recommend(["milk"], n=1).items
    ['pasta']
    """

    alpha: float = 0.7
    damping: float = 0.1
    solver: str = "auto"

    def _check_settings(self) -> None:
        super()._check_settings()
        check_walk(self.alpha, self.damping)
        check_choice("solver", self.solver, SOLVERS)

    def _learn(self, visits: Visits) -> Walk:
        purchases = visits.sampled(self.seed).purchases()
        walk = walk_matrix(purchases, self.alpha, self.damping, self.solver, threads=self.threads)
        return Walk(walk)

    def _scorer(self, learned: Walk, catalogue: Catalogue) -> Scorer:
        table, history = native.Table(learned.walk_matrix), catalogue.log_history(self.threads)
        return lambda queries: native.Sums(queries.carts_or(history), table)

    def _without_baskets(self, learned: Walk, scorer: Scorer, evidence: Evidence) -> Related:
        walks, sales = by_rows(learned.walk_matrix), evidence.catalogue.popularity
        cosines = evidence.beyond_chance(lambda item: walks(item) / (sales + 1) ** 0.5)
        return or_else(evidence.bought_with, cosines)


def check_walk(alpha: float, damping: float) -> None:
    check_number("alpha", alpha, 0, 2)
    check_number("damping", damping, 0, 0.99)
