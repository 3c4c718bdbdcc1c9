"""Implicit matrix factorization (Hu, Koren and Volinsky 2008)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from fastrec._kernels import native
from fastrec.data.shapes import Shape
from fastrec.engine.als import MAX_FACTORS, FoldIn, Solver
from fastrec.engine.als_rows import solve_rows
from fastrec.engine.dense import fill_normal, pad
from fastrec.engine.index import PackedVectors
from fastrec.engine.progress import steps
from fastrec.engine.sparse import Csr
from fastrec.models.base import Model, Scorer
from fastrec.models.catalogue import Catalogue
from fastrec.models.queries import Queries
from fastrec.models.related import Evidence, Related
from fastrec.models.vectors import by_cosine
from fastrec.models.visits import Visits
from fastrec.options import check_number, check_whole


@dataclass(frozen=True, eq=False)
class Factorization:
    item_factors: Annotated[np.ndarray, Shape("items", "factors")]
    # The same in the basis in which a query's vector is solved: see `FoldIn`.
    whitened_factors: Annotated[np.ndarray, Shape("items", "factors")]
    confidence: float

    def __post_init__(self) -> None:
        check_number("confidence", self.confidence, 0, 1e4)


@dataclass(eq=False, repr=False)
class ALS(Model[Factorization]):
    """Learns a vector for each item from who buys it, by alternating least squares.

    A query's vector is solved afresh from the customer's history with the cart added to it, and
    an item's score is its product with the item's vector.

    Parameters
    ----------
    factors : int
        The length of a vector.
    regularization : float, optional
        The L2 penalty. By default it grows with the data, as √(customer-item pairs) / 25.
    confidence : float, optional
        A purchase counts 1 + `confidence` × log(1 + lines) times as much as an item never bought.
        By default it is 2. As the similarity of an `ItemCF`, these two default to Huynh's 0.1 and
        40, which suit that use but on their own rank worse than popularity.
    sweeps : int
        How many times to solve the customers and then the items.
    threads, seed
        As for every model: see `~fastrec.models.base.Model`.

    Examples
    --------
    >>> import fastrec as fr
    >>> orders = {"customer": [1, 1, 2, 2, 3, 3], "item": ["jam", "tea"] * 2 + ["gin", "ice"]}
    >>> fr.ALS(factors=2).fit(fr.read(orders)).recommend(["gin"], n=1).items
    ['ice']
    """

    factors: int = 64
    regularization: float | None = None
    confidence: float | None = None
    sweeps: int = 10

    def _check_settings(self) -> None:
        super()._check_settings()
        check_whole("factors", self.factors, 1, MAX_FACTORS)
        if self.regularization is not None:
            check_number("regularization", self.regularization, 0, 1e6)
        if self.confidence is not None:
            check_number("confidence", self.confidence, 0, 1e4)
        check_whole("sweeps", self.sweeps, 1, 10_000)

    def _axis_lengths(self) -> dict[str, int]:
        return {"factors": self.factors}

    def _or_else(self, confidence: float, regularization: float) -> tuple[float, float]:
        return (
            float(confidence if self.confidence is None else self.confidence),
            float(regularization if self.regularization is None else self.regularization),
        )

    def _similarity_factors(self, purchases: Csr) -> np.ndarray:
        """The item factors that `ItemCF` uses, for a matrix of log(1 + lines)."""
        return self._item_factors(purchases, *self._or_else(40, 0.1))

    def _item_factors(self, purchases: Csr, confidence: float, regularization: float) -> np.ndarray:
        items = np.empty((purchases.width, self.factors), np.float32)
        fill_normal(items, 0.01, self.seed, self.threads)
        confidences = purchases.with_values(1 + confidence * purchases.values)
        solver = Solver(confidences, items, None, regularization, threads=self.threads)
        for _ in steps(range(self.sweeps), "ALS sweeps"):
            solver.sweep()
        return solver.item_factors()

    def _learn(self, visits: Visits) -> Factorization:
        purchases = visits.purchases()
        confidence, regularization = self._or_else(2, len(purchases.values) ** 0.5 / 25)
        factors = self._item_factors(purchases, confidence, regularization)
        whitened = FoldIn.of(factors, regularization, self.threads).whitened[:, : self.factors]
        return Factorization(factors, whitened, confidence)

    def _scorer(self, learned: Factorization, catalogue: Catalogue) -> Scorer:
        whitened = pad(learned.whitened_factors)
        items = PackedVectors(whitened, self.threads)

        def scores(queries: Queries) -> native.Scores:
            rows = queries.carts_plus(catalogue.history)
            native.als_confidences(rows.values, learned.confidence)
            return items.products(solve_rows(rows, whitened))

        return scores

    def _similar(self, learned: Factorization, scorer: Scorer, evidence: Evidence) -> Related:
        return by_cosine(learned.item_factors, evidence)
