"""The item-based collaborative filtering of Huynh (2019), after Li et al. (2009)."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from fastrec._kernels import native
from fastrec.data.shapes import Shape
from fastrec.engine import products
from fastrec.engine.dense import absolute_sums
from fastrec.engine.index import PackedVectors
from fastrec.engine.products import Matrix
from fastrec.engine.ranking import as_array
from fastrec.engine.similarity import SIMILARITIES, column_sums, operands
from fastrec.engine.sparse import Csr, diagonal, inverse_power, row_sums, scaled, transpose
from fastrec.engine.walk import multiply_in_place, walk_matrix
from fastrec.models.als import ALS
from fastrec.models.base import Model, Scorer
from fastrec.models.catalogue import Catalogue
from fastrec.models.queries import Queries
from fastrec.models.random_walk import check_walk
from fastrec.models.records import ItemsByItems
from fastrec.models.related import Evidence, Related, by_cart_of_one
from fastrec.models.vectors import by_cosine
from fastrec.models.visits import Visits
from fastrec.options import check_choice, check_flag, check_number

_PRUNED_WALK = 32  # entries a row of the walk that is applied to a pruned similarity


@dataclass(frozen=True, eq=False)
class FactoredSimilarity:
    """The similarity `cart_factors @ target_factors.T`, which is never formed."""

    cart_factors: Annotated[np.ndarray, Shape("items", "factors")]
    target_factors: Annotated[np.ndarray, Shape("items", "factors")]


@dataclass(frozen=True, eq=False)
class WeightedSimilarity:
    similarity: ItemsByItems | FactoredSimilarity  # S over its column sums, after any walk
    personal_weights: ItemsByItems  # Wᵀ
    guest_weights: Annotated[np.ndarray, Shape("items")]


@dataclass(eq=False, repr=False)
class ItemCF(Model[WeightedSimilarity]):
    """Item-based collaborative filtering with a personal weight, after Huynh (2019).

    Item j scores ``(e · S)[j] / Σ_i |S[i, j]| × w_c[j]``, where e is 1 on the cart and S is the
    similarity. The personal weight is ``w_c = W A[c]``, where W is the matrix of `RandomWalk`,
    ``A = R / (row sum)^α`` and ``R = log(1 + lines)``. A guest gets the mean of A's rows, and an
    empty cart scores w_c.

    Parameters
    ----------
    similarity : {"cosine", "conditional", "bipartite"} or ALS, default "cosine"
        S. For an `ALS` it is ``V Vᵀ``, V being the item factors.
    walk : bool, default False
        Spread the cart by the random walk first, so that ``e · W`` stands for e.
    alpha : float, default 0.7
        α, from 0 to 2: how much a customer who buys a lot is discounted.
    damping : float, default 0.1
        As in `RandomWalk`.
    conditional_alpha : float, default 1.0
        The conditional similarity's own α, from 0 to 2.
    threads, seed
        As for every model: see `~fastrec.models.base.Model`.

    Examples
    --------
    >>> import fastrec as fr
    >>> baskets = fr.read([["pasta", "pesto"], ["pasta", "pesto", "wine"], ["milk", "pasta"]])
    >>> fr.ItemCF().fit(baskets).recommend(["wine"], n=2, exclude=["pasta"]).items
    ['pesto', 'milk']

    The hybrid of Huynh's study:

    >>> hybrid = fr.ItemCF(fr.ALS(factors=10), walk=True).fit(baskets)
    """

    similarity: str | ALS = "cosine"
    walk: bool = False
    alpha: float = 0.7
    damping: float = 0.1
    conditional_alpha: float = 1.0

    def _check_settings(self) -> None:
        super()._check_settings()
        if not isinstance(self.similarity, ALS):
            check_choice("similarity, unless it is an ALS,", self.similarity, SIMILARITIES)
        check_flag("walk", self.walk)
        check_walk(self.alpha, self.damping)
        check_number("conditional_alpha", self.conditional_alpha, 0, 2)

    def _learn(self, visits: Visits) -> WeightedSimilarity:
        purchases, threads = visits.sampled(self.seed).purchases(), self.threads
        weights = walk_matrix(purchases, self.alpha, self.damping, "auto", True, threads)
        mean = row_sums(transpose(self._shares(purchases), threads), threads) / purchases.height
        everyone = diagonal(mean)._replace(offsets=np.array([0, len(mean)]))
        guest = products.dense_product(everyone, weights, threads)[0]
        if isinstance(self.similarity, ALS):
            als = replace(self.similarity, threads=threads, seed=self.similarity.seed or self.seed)
            factors = als._similarity_factors(purchases)
            targets = factors * inverse_power(absolute_sums(factors, threads))[:, None]
            walked = self._walked(factors, weights)
            assert isinstance(walked, np.ndarray)
            factored = FactoredSimilarity(walked, targets.astype(np.float32))
            return WeightedSimilarity(factored, weights, guest)
        alpha = self.conditional_alpha if self.similarity == "conditional" else self.alpha
        left, right = operands(purchases, self.similarity, alpha, threads)
        # Pruning keeps what matters most to the final score, so it sees a typical weight too.
        typical = guest if isinstance(weights, Csr) else np.ones(len(guest))
        right = scaled(
            right, None, typical * inverse_power(column_sums(left, right, threads)), threads
        )
        evidence = self._walked(products.item_product(left, right, threads), weights)
        if isinstance(evidence, Csr):
            evidence = scaled(evidence, None, inverse_power(typical), threads)
        return WeightedSimilarity(evidence, weights, guest)

    def _walked(self, evidence: Matrix, weights: Matrix) -> Matrix:
        """With the walk, W @ evidence, so that serving costs no more for it. `weights` is Wᵀ."""
        if not self.walk:
            return evidence
        if isinstance(weights, np.ndarray):
            assert isinstance(evidence, np.ndarray)
            multiply_in_place(weights.T, evidence, self.threads)
            return evidence
        walk = transpose(weights, self.threads)
        if isinstance(evidence, np.ndarray):
            return products.dense_product(walk, evidence, self.threads)
        identity = diagonal(np.ones(walk.height))
        walk = products.top_product(identity, walk, _PRUNED_WALK, self.threads)
        return products.item_product(walk, evidence, self.threads)

    def _shares(self, purchases: Csr) -> Csr:
        by_row = inverse_power(row_sums(purchases, self.threads), self.alpha)
        return scaled(purchases, by_row, None, self.threads)

    def _scorer(self, learned: WeightedSimilarity, catalogue: Catalogue) -> Scorer:
        shares = self._shares(catalogue.log_history(self.threads))
        weights = native.Table(learned.personal_weights, learned.guest_weights)
        cart_scores = self._cart_scorer(learned)
        return lambda queries: native.Weighted(
            cart_scores(queries), native.Sums(native.Lists(shares, queries.customers), weights)
        )

    def _cart_scorer(self, learned: WeightedSimilarity) -> Scorer:
        """The score before the personal weight, which is 1 for an empty cart."""
        similarity, ones = learned.similarity, np.ones_like(learned.guest_weights)
        if not isinstance(similarity, FactoredSimilarity):
            table = native.Table(similarity, ones)
            return lambda queries: native.Sums(queries.carts(), table)
        vectors = native.Table(similarity.cart_factors)
        targets = PackedVectors(similarity.target_factors, self.threads)

        def scores(queries: Queries) -> native.Scores:
            summed = as_array(native.Sums(queries.carts(), vectors))
            empty = (queries.sizes == 0).view(np.uint8)
            return native.Patched(targets.products(summed), empty, ones)

        return scores

    def _similar(self, learned: WeightedSimilarity, scorer: Scorer, evidence: Evidence) -> Related:
        if isinstance(learned.similarity, FactoredSimilarity):
            return by_cosine(learned.similarity.target_factors, evidence)
        return by_cart_of_one(self._cart_scorer(learned), evidence.n_items)
