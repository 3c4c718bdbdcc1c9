"""What the lists of a product page share: every item's score for one subject item."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastrec._kernels import native
from fastrec.engine.ranking import Job, as_array
from fastrec.engine.sparse import Csr
from fastrec.models.catalogue import Catalogue
from fastrec.models.pairs import SMOOTHING, Pairs, chance_penalty, weighted_sum
from fastrec.models.queries import Queries

# From an item's code to a new float32 array of all items' scores. Evidence is a score above 0.
Related = Callable[[int], np.ndarray]

_BASKET_SHARE = 0.15  # sharing baskets says less of likeness than sharing buyers does


class ProductLists(NamedTuple):
    similar: Related
    bought_with: Related


class Evidence:
    """A catalogue's pairs of items, indexed when a list first needs them.

    Threads that race to do so make equal values, so there is no lock.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self.n_items = catalogue, len(catalogue.popularity)

    @cached_property
    def baskets(self) -> Pairs | None:
        kept = self.catalogue.baskets
        return None if kept is None else Pairs(kept.matrix(self.n_items))

    @cached_property
    def customers(self) -> Pairs:
        return Pairs(self.catalogue.history.ones())

    @cached_property
    def has_company(self) -> np.ndarray:
        """Whether each item ever shared a basket or a customer with another, as far as is known."""
        history, kept = self.catalogue.history, self.catalogue.baskets
        found = np.full(self.n_items, kept is None)
        found[history.columns[np.repeat(history.lengths > 1, history.lengths)]] = True
        if kept is not None:
            found[kept.items[np.repeat(kept.sizes > 1, kept.sizes)]] = True
        return found

    def bought_with(self, item: int) -> np.ndarray:
        """By the baskets, or in a file that has none, by the customers' histories."""
        return (self.baskets or self.customers).affinities(item)

    def same_buyers(self, item: int) -> np.ndarray:
        """By the customers' histories and the baskets, which speak for guests."""
        scores = self.customers.affinities(item)
        if self.baskets:
            scores += _BASKET_SHARE * self.baskets.affinities(item)
        return scores

    def beyond_chance(self, cosines: Related) -> Related:
        """Cosines that a model has saved, marked down where chance explains them."""

        def scores(item: int) -> np.ndarray:
            lines = self.catalogue.popularity
            seen, usual = np.maximum(cosines(item), 0), np.sqrt(lines)
            seen[item] = usual[item] = 0
            expected = usual * (seen.sum() / max(usual.sum(), 1))
            return seen / chance_penalty(seen, expected) * (lines / (lines + SMOOTHING)) ** 0.5

        return scores


def by_rows(matrix: np.ndarray | Csr) -> Related:
    """The rows of an items × items matrix."""
    table = native.Table(matrix)
    return lambda item: weighted_sum(table, np.array([item]), np.ones(1))


def or_else(first: Related, second: Related) -> Related:
    """`second` answers for the items of which `first` knows nothing."""
    return lambda item: scores if (scores := first(item)).any() else second(item)


def by_cart_of_one(scorer: Callable[[Queries], native.Scores], n_items: int) -> Related:
    """The scores of a guest whose cart holds the item alone."""

    def scores(item: int) -> np.ndarray:
        cart = Csr(np.arange(2), np.array([item], np.int32), np.ones(1, np.float32), n_items)
        return as_array(scorer(Queries.of(cart, np.full(1, -1, np.int32))))[0]

    return scores


def as_job(scores: np.ndarray) -> Job:
    """One query's scores, ready for the search."""
    return Job(lambda *_: native.Precomputed(scores[None], 1), [0, 1], len(scores))
