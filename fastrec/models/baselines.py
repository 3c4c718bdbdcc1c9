"""What any other model has to beat."""

from dataclasses import dataclass

import numpy as np

from fastrec._kernels import native
from fastrec.engine.similarity import similarity
from fastrec.engine.sparse import diagonal
from fastrec.models.base import Learned, Model, Scorer, State
from fastrec.models.catalogue import Catalogue
from fastrec.models.records import ItemsByItems
from fastrec.models.related import Evidence, Related, by_rows
from fastrec.models.visits import Visits


@dataclass(eq=False, repr=False)
class IgnoresCart(Model[State]):
    """A model whose scores say nothing of how items relate. Similar items have the same buyers."""

    def _similar(self, learned: State, scorer: Scorer, evidence: Evidence) -> Related:
        return evidence.same_buyers


@dataclass(eq=False, repr=False)
class Popularity(IgnoresCart[Learned]):
    """Offers the best sellers: an item's score is its number of training lines.

    Parameters
    ----------
    threads, seed
        As for every model: see `~fastrec.models.base.Model`.

    Examples
    --------
    >>> import fastrec as fr
    >>> fr.Popularity().fit(fr.read([["jam", "tea"], ["tea"]])).recommend().items
    ['tea', 'jam']
    """

    def _scorer(self, learned: Learned, catalogue: Catalogue) -> Scorer:
        return lambda queries: native.Precomputed(catalogue.popularity[None], len(queries.rows))


@dataclass(eq=False, repr=False)
class PersonalFrequency(IgnoresCart[Learned]):
    """Offers what the customer buys most: an item's score is their own lines of it.

    A guest is offered the best sellers.

    Parameters
    ----------
    threads, seed
        As for every model: see `~fastrec.models.base.Model`.

    Examples
    --------
    >>> import fastrec as fr
    >>> orders = {"customer": ["ann", "bob", "cy"], "item": ["jam", "tea", "tea"]}
    >>> fr.PersonalFrequency().fit(fr.read(orders)).recommend(customer="ann").items
    ['jam', 'tea']
    """

    def _scorer(self, learned: Learned, catalogue: Catalogue) -> Scorer:
        identity = native.Table(diagonal(np.ones(len(catalogue.items))), catalogue.popularity)
        return lambda queries: native.Sums(
            native.Lists(catalogue.history, queries.customers), identity
        )


@dataclass(frozen=True, eq=False)
class Cosines:
    similarity: ItemsByItems


@dataclass(eq=False, repr=False)
class BoughtTogether(Model[Cosines]):
    """Offers what shares baskets with the items in the cart.

    An item's score is the sum, over the cart, of the cosine similarity of the two items as sets of
    baskets. For an empty cart the sum is over the customer's history, weighted by log(1 + lines).

    Parameters
    ----------
    threads, seed
        As for every model: see `~fastrec.models.base.Model`.

    Examples
    --------
    >>> import fastrec as fr
    >>> baskets = fr.read([["pasta", "pesto"], ["pasta", "pesto", "wine"], ["milk", "pasta"]])
    >>> fr.BoughtTogether().fit(baskets).recommend(["wine"], n=1).items
    ['pesto']
    """

    def _learn(self, visits: Visits) -> Cosines:
        baskets = visits.sampled(self.seed).baskets.ones(self.threads)
        return Cosines(similarity(baskets, "cosine", threads=self.threads))

    def _scorer(self, learned: Cosines, catalogue: Catalogue) -> Scorer:
        table, history = native.Table(learned.similarity), catalogue.log_history(self.threads)
        return lambda queries: native.Sums(queries.carts_or(history), table)

    def _without_baskets(self, learned: Cosines, scorer: Scorer, evidence: Evidence) -> Related:
        return evidence.beyond_chance(by_rows(learned.similarity))
