"""Implicit matrix factorization (Hu, Koren and Volinsky 2008)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from fastrec._kernels import native
from fastrec.data.shapes import Shape
from fastrec.engine.als import MAX_FACTORS, FoldIn, Solver
from fastrec.engine.als_rows import solve_rows
from fastrec.engine.dense import fill_normal, pad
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
    """Factors the purchases with confidence 1 + `confidence` × log(1 + lines).

    A query's vector is solved afresh from the customer's history with the cart added to it, and
    an item's score is its product with the item's vector.

    Left as None, `confidence` is 2 and `regularization` grows with the data, as √(entries) / 25.
    As the similarity of an `ItemCF` they are Huynh's 40 and 0.1 instead, which suit that use but
    on their own rank worse than popularity.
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

    def similarity_factors(self, purchases: Csr) -> np.ndarray:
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
        whitened, panels = pad(learned.whitened_factors), native.Panels(learned.whitened_factors)

        def scores(queries: Queries) -> native.Scores:
            rows = queries.carts_plus(catalogue.history)
            native.als_confidences(rows.values, learned.confidence)
            return native.Products(solve_rows(rows, whitened), panels)

        return scores

    def _similar(self, learned: Factorization, scorer: Scorer, evidence: Evidence) -> Related:
        return by_cosine(learned.item_factors, evidence)
